// The header that `ambi emit --launcher` writes, from the reflection of the emitted source.
#ifndef AMBI_CLI_LAUNCHER_LAUNCHER_H
#define AMBI_CLI_LAUNCHER_LAUNCHER_H

#include "cli/command.h"
#include "cli/json.h"

// How a launcher reaches the host API of one language.
typedef struct {
    const char *target;
    const char *parameters; // the first of each function
    const char *context;    // the same as arguments
    const char *memory;     // the type of device memory, or NULL if that is a typed pointer
    const char *kernel;     // an expression for a kernel, in which `@` is its symbol
    const char *includes;
    const char *support; // C that defines what the functions call, in which `@` is the target
} HostApi;

typedef struct {
    Arena *arena;
    const char *prefix;
    const HostApi *api;
    const json_t *reflection;
    json_t *names;      // that are taken at the top level
    json_t *type_names; // of the vectors and structs that have been defined
    Text types;
    const json_t *kernel; // the one that is being written
    const char *unknown;  // what the first formula that C cannot evaluate has in it
} Launcher;

// A failure is left for command_fail.
bool launcher_write(Command *command, const ambi_output *output, const char *prefix, Text *out);

// ---- Between the files of this folder

extern const char LAUNCHER_SUPPORT[];
const HostApi *launcher_api(const char *target);

// A member of a JSON object; empty if it is no string.
const char *launcher_text(const json_t *object, const char *key);
// The item of a list that has this `name`, or NULL.
const json_t *launcher_find(const json_t *list, const char *name);
// The C name of a parameter or a size.
const char *launcher_local(const Launcher *launcher, const char *name);
// A C expression, which refuses the launch if a step overflows its type in Ambi.
const char *launcher_formula(Launcher *launcher, const json_t *formula);
// The formula as a person would write it.
const char *launcher_describe(Launcher *launcher, const json_t *formula);
// Writes the function that launches `launcher->kernel` and any that finishes its work.
void launcher_put_function(Launcher *launcher, Text *out, const char *name);
// `prefix_name`, with underscores after it if that is taken.
const char *launcher_claim(Launcher *launcher, const char *name);
// Of an array, its innermost element's. It defines a vector or a struct when first asked.
const char *launcher_type(Launcher *launcher, const json_t *type);
// Puts the text with `word` in place of each `@`.
void launcher_fill_in(Text *out, const char *text, const char *word);

#endif
