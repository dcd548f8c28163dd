// One run of the `ambi` command: its subcommands, their options, and what the user typed.
#ifndef AMBI_CLI_COMMAND_H
#define AMBI_CLI_COMMAND_H

#include "ambi.h"
#include "cli/arena.h"

#include <stdio.h>

typedef enum { EXIT_OK = 0, EXIT_FAILED = 1, EXIT_USAGE = 2 } Exit;

// In the order that help lists them.
typedef enum {
    OPTION_TARGET,
    OPTION_OUTPUT,
    OPTION_ENTRY,
    OPTION_ARCH,
    OPTION_ASSUME,
    OPTION_STRIDED,
    OPTION_REFLECT,
    OPTION_LAUNCHER,
    OPTION_SOURCE,
    OPTION_FORTRAN,
    OPTION_DEPFILE,
    OPTION_PREFIX,
    OPTION_CHECKS,
    OPTION_REMARKS,
    OPTION_CHECK,
    OPTION_STDIO,
    OPTION_FILTER,
    OPTION_SAVE,
    OPTION_FPS,
    OPTION_SEED,
    OPTION_RUNS,
    OPTION_PROFILE,
    OPTION_TOLERANCE,
    OPTION_TUNING,
    OPTION_JSON,
    OPTION_DEVICE,
    OPTION_INCLUDE,
    OPTION_MATH,
    OPTION_UNCHECKED,
    OPTION_DEBUG,
    OPTION_HELP,
    OPTION_VERSION,
    OPTION_COUNT,
} OptionId;

typedef struct {
    const char *name;
    char letter;       // or 0
    const char *value; // what help calls it; NULL for a switch
    const char *help;
    const char *choices; // all the values that it takes, between spaces; or NULL
} Option;

extern const Option OPTIONS[OPTION_COUNT];

typedef uint64_t OptionSet;
#define OPTION_BIT(name) ((OptionSet)1 << OPTION_##name)
// What decides how a program is compiled.
#define SOURCE_OPTIONS                                                                             \
    (OPTION_BIT(INCLUDE) | OPTION_BIT(MATH) | OPTION_BIT(UNCHECKED) | OPTION_BIT(DEBUG))

typedef struct Command Command;

typedef struct {
    const char *name;
    const char *summary;
    const char *operands; // as its usage line shows them
    size_t least_operands, most_operands;
    const char *choices; // of its operands, between spaces; NULL if they are files
    OptionSet options;
    OptionSet repeatable; // besides -I
    const char *details;
    const char *example; // what follows its name
    Exit (*run)(Command *command);
} Subcommand;

// Ends in NULL. Help, completion and suggestions are all made from it.
extern const Subcommand *const SUBCOMMANDS[];

typedef struct {
    const char **items;
    size_t count;
} Words;

struct Command {
    Arena arena;
    const Subcommand *subcommand; // NULL until it is known
    Words operands;
    Words options[OPTION_COUNT]; // each time that it was given
    ambi_style style;            // of standard error
    Text why;                    // where a failing step leaves its reason, for command_fail
    ambi_error *error;           // and where the library does
};

void words_add(Arena *arena, Words *words, const char *word);
bool subcommand_takes(const Subcommand *subcommand, OptionId option);

// `arguments` starts at the subcommand's name. False after a message.
bool command_parse(Command *command, int count, char **arguments);
// Its value, which for a switch is empty; NULL if it was not given.
const char *command_option(const Command *command, OptionId option);
// Leaves `*value` alone if the option was not given. False after a message.
bool command_number(Command *command, OptionId option, uint64_t least, uint64_t most,
                    uint64_t *value);

void help_overview(FILE *out);
void help_subcommand(FILE *out, const Subcommand *subcommand);

#endif
