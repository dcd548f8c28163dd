// The table of options, and the reading of a command line by it.
#include "cli/literal.h"
#include "cli/message.h"

#include <getopt.h>
#include <inttypes.h>
#include <string.h>

const Option OPTIONS[OPTION_COUNT] = {
    [OPTION_TARGET] = {"target", 0, "LANGUAGE", "what to write", "c cuda hip opencl"},
    [OPTION_OUTPUT] = {"output", 'o', "FILE", "the file to write", NULL},
    [OPTION_ENTRY] = {"entry", 0, "ENTRY", "take this entry, such as transpose[f32]", NULL},
    [OPTION_ARCH] = {"arch", 0, "ARCH", "for an architecture, such as sm_90 or gfx90a", NULL},
    [OPTION_ASSUME] = {"assume", 0, "FACT", "a promise about every launch",
                       "small aligned even-rows distinct device-memory"},
    [OPTION_STRIDED] = {"strided", 0, "NAME", "views of this name take strides", NULL},
    [OPTION_REFLECT] = {"reflect", 0, "FILE", "also write the calling convention, as JSON", NULL},
    [OPTION_LAUNCHER] = {"launcher", 0, "FILE", "also write a header that launches it", NULL},
    [OPTION_SOURCE] = {"source", 0, "FILE", "define the functions in this C file", NULL},
    [OPTION_FORTRAN] = {"fortran", 0, "FILE", "also declare them in a Fortran module", NULL},
    [OPTION_DEPFILE] = {"depfile", 0, "FILE", "also write what it depends on, for make", NULL},
    [OPTION_PREFIX] = {"prefix", 0, "NAME", "start C names with this, not the file name", NULL},
    [OPTION_CHECKS] = {"checks", 0, NULL, "list what is still checked at run time", NULL},
    [OPTION_REMARKS] = {"remarks", 0, NULL, "say what the optimizer did, and why not more", NULL},
    [OPTION_CHECK] = {"check", 0, NULL, "list the files that would change, and write none", NULL},
    [OPTION_STDIO] = {"stdio", 0, NULL, "changes nothing; some editors pass it", NULL},
    [OPTION_FILTER] = {"filter", 0, "TEXT", "run only tests with this in their name", NULL},
    [OPTION_SAVE] = {"save", 0, "NAME=FILE", "write a result to a .npy or .png file", NULL},
    [OPTION_FPS] = {"fps", 0, "N", "frames a second of an animation (20)", NULL},
    [OPTION_SEED] = {"seed", 0, "N", "the seed of random values (0)", NULL},
    [OPTION_RUNS] = {"runs", 0, "N", "time this many runs, not half a second of them", NULL},
    [OPTION_PROFILE] = {"profile", 0, NULL, "also time each kernel that it launches", NULL},
    [OPTION_TOLERANCE] = {"tolerance", 0, "X", "how far floats may differ, relatively (0)", NULL},
    [OPTION_TUNING] = {"tuning", 0, "FILE", "the choices that ambi tune made", NULL},
    [OPTION_JSON] = {"json", 0, NULL, "print JSON", NULL},
    [OPTION_DEVICE] = {"device", 0, "DEVICE",
                       "cuda, hip, opencl, cpu, sim, or one from ambi devices", NULL},
    [OPTION_INCLUDE] = {"include", 'I', "DIR", "look for imports here too", NULL},
    [OPTION_MATH] = {"math", 0, "MODE", "how exp, sin and their kin are computed",
                     "precise reproducible fast"},
    [OPTION_UNCHECKED] = {"unchecked", 0, NULL, "do not catch faults on real devices", NULL},
    [OPTION_DEBUG] = {"debug", 'g', NULL, "keep source lines for debuggers", NULL},
    [OPTION_HELP] = {"help", 'h', NULL, "show this", NULL},
    [OPTION_VERSION] = {"version", 0, NULL, "show the version", NULL},
};

// What getopt_long returns for an operand, and for the first option that has no letter.
enum { OPERAND = 1, FIRST_LONG = 256 };

void words_add(Arena *arena, Words *words, const char *word) {
    words->items = arena_extend(arena, words->items, words->count, sizeof *words->items);
    words->items[words->count++] = word;
}

bool subcommand_takes(const Subcommand *subcommand, OptionId option) {
    return (subcommand->options | OPTION_BIT(HELP) | OPTION_BIT(VERSION)) >> option & 1;
}

const char *command_option(const Command *command, OptionId option) {
    return command->options[option].count ? command->options[option].items[0] : NULL;
}

bool command_number(Command *command, OptionId option, uint64_t least, uint64_t most,
                    uint64_t *value) {
    const char *text = command_option(command, option);
    if (!text || (literal_scalar(text, strlen(text), layout_scalar("u64"), value, &command->why) &&
                  *value >= least && *value <= most))
        return true;
    command_recover(command);
    return MISUSED(command, "--%s takes an integer from %" PRIu64 " to %" PRIu64 ", not `%s`",
                   OPTIONS[option].name, least, most, text);
}

static bool check_choice(Command *command, const char *what, const char *choices,
                         const char *word) {
    Words all = {0};
    for (const char *at = choices; at && *at; at += *at == ' ') {
        const char *choice = arena_copy(&command->arena, at, strcspn(at, " "));
        if (strcmp(choice, word) == 0)
            return true;
        words_add(&command->arena, &all, choice);
        at += strlen(choice);
    }
    return !choices || MISUSED(command, "%s cannot be `%s`%s", what, word,
                               message_alternatives(&command->arena, word, all, "it takes"));
}

static bool take_option(Command *command, OptionId id, const char *value) {
    const Option *option = &OPTIONS[id];
    const char *name = arena_format(&command->arena, "--%s", option->name);
    const bool repeatable = (command->subcommand->repeatable | OPTION_BIT(INCLUDE)) >> id & 1;
    if (option->value && command->options[id].count && !repeatable)
        return MISUSED(command, "%s is given twice", name);
    words_add(&command->arena, &command->options[id], option->value ? value : "");
    return check_choice(command, name, option->choices, value);
}

static int code_of(OptionId id) {
    return OPTIONS[id].letter ? OPTIONS[id].letter : FIRST_LONG + (int)id;
}

// getopt_long also takes the start of a name, which a later release's option could make ambiguous.
static bool is_spelt_out(OptionId id, const char *word) {
    return word[1] != '-' || strcspn(word + 2, "=") == strlen(OPTIONS[id].name);
}

static bool reject_option(Command *command, const char *word) {
    Arena *arena = &command->arena;
    const char *typed = arena_copy(arena, word, strcspn(word, "="));
    Words names = {0};
    for (OptionId id = 0; id < OPTION_COUNT; id++)
        if (subcommand_takes(command->subcommand, id))
            words_add(arena, &names, arena_format(arena, "--%s", OPTIONS[id].name));
    return MISUSED(command, "`ambi %s` has no option `%s`%s", command->subcommand->name, typed,
                   message_suggestion(arena, typed, names));
}

// `code` is what getopt_long made of `word`.
static bool take(Command *command, int code, const char *word) {
    if (code == OPERAND) {
        words_add(&command->arena, &command->operands, word);
        return true;
    }
    const bool is_wrong = code == ':' || code == '?';
    for (OptionId id = 0; id < OPTION_COUNT; id++) {
        if (code_of(id) != (is_wrong ? optopt : code) ||
            !subcommand_takes(command->subcommand, id) || !is_spelt_out(id, word))
            continue;
        return is_wrong ? MISUSED(command, "--%s %s value", OPTIONS[id].name,
                                  code == ':' ? "needs a" : "takes no")
                        : take_option(command, id, optarg);
    }
    return reject_option(command, word);
}

static bool check_operands(Command *command) {
    const Subcommand *subcommand = command->subcommand;
    const Words operands = command->operands;
    if (operands.count < subcommand->least_operands)
        return MISUSED(command, "`ambi %s` needs %s", subcommand->name, subcommand->operands);
    if (operands.count > subcommand->most_operands)
        return MISUSED(command, "`%s` is one word too many for `ambi %s`",
                       operands.items[subcommand->most_operands], subcommand->name);
    return !operands.count ||
           check_choice(command,
                        arena_format(&command->arena, "the word after `%s`", subcommand->name),
                        subcommand->choices, operands.items[0]);
}

bool command_parse(Command *command, int count, char **arguments) {
    struct option table[OPTION_COUNT + 1] = {0}, *row = table;
    char letters[2 * OPTION_COUNT + 3] = "-:", *letter = letters + 2; // in order, and silently
    for (OptionId id = 0; id < OPTION_COUNT; id++) {
        const Option *option = &OPTIONS[id];
        if (!subcommand_takes(command->subcommand, id))
            continue;
        *row++ = (struct option){option->name, option->value ? required_argument : no_argument,
                                 NULL, code_of(id)};
        if (option->letter)
            *letter++ = option->letter;
        if (option->letter && option->value)
            *letter++ = ':';
    }
    for (int at = optind, code; (code = getopt_long(count, arguments, letters, table, NULL)) != -1;
         at = optind)
        if (!take(command, code, arguments[at]))
            return false;
    for (int i = optind; i < count; i++) // after `--`
        words_add(&command->arena, &command->operands, arguments[i]);
    return command_option(command, OPTION_HELP) || command_option(command, OPTION_VERSION) ||
           check_operands(command);
}
