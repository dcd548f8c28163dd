// The rule that tells make, Ninja or CMake which files an output was made from.
#ifndef AMBI_CLI_DEPFILE_H
#define AMBI_CLI_DEPFILE_H

#include "cli/command.h"

// A failure is left for command_fail.
bool depfile_write(Command *command, const ambi_program *program, const char *depfile,
                   const char *output);

#endif
