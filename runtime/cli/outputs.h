// The several files that one command writes.
#ifndef AMBI_CLI_OUTPUTS_H
#define AMBI_CLI_OUTPUTS_H

#include "cli/command.h"

// That each path but a NULL can be written, is no source file, and is none of the others.
bool outputs_check(Command *command, const ambi_program *program, const char *const *paths,
                   size_t count);

#endif
