// Programs and devices, as the command line names them. A failure is left for command_fail.
#ifndef AMBI_CLI_LOAD_H
#define AMBI_CLI_LOAD_H

#include "cli/command.h"

// `file` is a path, `-` or `std`.
bool load_quietly(Command *command, const char *file, ambi_program **program);
// Also prints the program's warnings.
bool load_program(Command *command, const char *file, ambi_program **program);
// As messages call it.
const char *load_name(const char *file);
ambi_math load_math_mode(const Command *command);

// NULL, with a suggestion, if the program has no such entry.
const ambi_declaration *load_entry(Command *command, const ambi_program *program,
                                   const char *entry);
// Each --entry, or else every entry that needs no compile-time argument.
Words load_chosen_entries(Command *command, const ambi_program *program);
// That each --entry exists.
bool load_check_entries(Command *command, const ambi_program *program);
// That `path`, unless NULL, can be written, and is no source file.
bool load_check_output(Command *command, const ambi_program *program, const char *path);
// The same of both, and that they are two files. `second` may be NULL.
bool load_check_outputs(Command *command, const ambi_program *program, const char *first,
                        const char *second);
// The flags of each --assume.
uint32_t load_assumptions(const Command *command);

// Opens --device or the best one, and says so if that is only `sim`.
bool load_device(Command *command, ambi_device **device);
const char *load_device_id(const ambi_device *device);
// With all of the device's properties.
bool load_target_of(Command *command, const ambi_device *device, ambi_target **target);

#endif
