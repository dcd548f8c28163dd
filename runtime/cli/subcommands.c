// The table of subcommands, and the help that is made from it.
#include "cli/command.h"

extern const Subcommand DEVICES_SUBCOMMAND, CHECK_SUBCOMMAND, RUN_SUBCOMMAND, TEST_SUBCOMMAND,
    EMIT_SUBCOMMAND, BUILD_SUBCOMMAND, BENCH_SUBCOMMAND, TUNE_SUBCOMMAND, FMT_SUBCOMMAND,
    LSP_SUBCOMMAND, CACHE_SUBCOMMAND, COMPLETION_SUBCOMMAND;

const Subcommand *const SUBCOMMANDS[] = {
    &DEVICES_SUBCOMMAND,
    &CHECK_SUBCOMMAND,
    &RUN_SUBCOMMAND,
    &TEST_SUBCOMMAND,
    &EMIT_SUBCOMMAND,
    &BUILD_SUBCOMMAND,
    &BENCH_SUBCOMMAND,
    &TUNE_SUBCOMMAND,
    &FMT_SUBCOMMAND,
    &LSP_SUBCOMMAND,
    &CACHE_SUBCOMMAND,
    &COMPLETION_SUBCOMMAND,
    NULL,
};

enum { OPTION_COLUMN = 26 };

void help_overview(FILE *out) {
    (void)fputs(
        "Ambi compiles a kernel once for CUDA, HIP and OpenCL, and for CPUs with no driver.\n\n"
        "usage: ambi COMMAND [OPTION...]\n\ncommands:\n",
        out);
    for (const Subcommand *const *each = SUBCOMMANDS; *each; each++)
        (void)fprintf(out, "  %-12s%s\n", (*each)->name, (*each)->summary);
    (void)fprintf(out,
                  "\nexample:\n  ambi run %s\n\n"
                  "FILE may be - for standard input, or std for the standard library.\n"
                  "`ambi COMMAND --help` and `man ambi` say more.\n",
                  RUN_SUBCOMMAND.example);
}

static void help_option(FILE *out, const Option *option) {
    int width = option->letter ? fprintf(out, "  -%c, ", option->letter) : fprintf(out, "%6s", "");
    width += fprintf(out, "--%s %s", option->name, option->value ? option->value : "");
    (void)fprintf(out, "%*s%s\n", OPTION_COLUMN - width, "", option->help);
    if (option->choices)
        (void)fprintf(out, "%*sone of: %s\n", OPTION_COLUMN, "", option->choices);
}

void help_subcommand(FILE *out, const Subcommand *subcommand) {
    (void)fprintf(out, "usage: ambi %s%s%s [OPTION...]\n\n%s\n\noptions:\n", subcommand->name,
                  *subcommand->operands ? " " : "", subcommand->operands, subcommand->details);
    for (OptionId id = 0; id < OPTION_COUNT; id++)
        if (subcommand_takes(subcommand, id))
            help_option(out, &OPTIONS[id]);
    (void)fprintf(out, "\nexample:\n  ambi %s %s\n", subcommand->name, subcommand->example);
}
