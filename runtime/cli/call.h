// `FILE ENTRY name=value...` as a prepared entry and its arguments, for run, bench and tune.
#ifndef AMBI_CLI_CALL_H
#define AMBI_CLI_CALL_H

#include "cli/array.h"
#include "cli/command.h"

#define CALL_OPERANDS "FILE ENTRY [NAME=VALUE...]"
#define CALL_OPTIONS (SOURCE_OPTIONS | OPTION_BIT(DEVICE) | OPTION_BIT(SEED) | OPTION_BIT(TUNING))

typedef struct {
    const char *name;
    ambi_mode mode;
    Array array;
} Parameter;

typedef struct {
    Command *command;
    ambi_program *program;
    ambi_device *device;
    ambi_entry *entry;
    Parameter *parameters;
    size_t parameter_count;
    ambi_arg *args; // host memory for each parameter, and then the sizes that were named
    size_t arg_count;
} Call;

static inline bool parameter_is_written(const Parameter *parameter) {
    return parameter->mode == AMBI_MODE_OUT || parameter->mode == AMBI_MODE_INOUT;
}

// Builds the call and hands it to `use`, which leaves a failure for command_fail. `tuning` is a
// file to apply, or NULL.
Exit call_with(Command *command, const char *tuning, bool (*use)(Call *call, void *context),
               void *context);

// Splits `name=value`; NULL if there is no name.
const char *call_split(Arena *arena, const char *word, const char **value);

#endif
