// The several files that one command writes.
#include "cli/outputs.h"
#include "cli/load.h"

bool outputs_check(Command *command, const ambi_program *program, const char *const *paths,
                   size_t count) {
    for (size_t i = 0; i < count; i++)
        for (size_t k = i + 1; paths[i] && k < count; k++)
            if (!load_check_outputs(command, program, paths[i], paths[k]))
                return false;
    return true;
}
