// What the command says on standard error.
#include "cli/message.h"

#include "os/console.h"

#include <stdlib.h>
#include <string.h>

enum { LONGEST_SUGGESTION = 64, MOST_LISTED = 12 };

ambi_style message_style(void) {
    const char *refused = os_setting("NO_COLOR"), *terminal = os_setting("TERM");
    const bool dumb = terminal && strcmp(terminal, "dumb") == 0;
    return !dumb && !(refused && *refused) && console_has_colour() ? AMBI_STYLE_COLOR
                                                                   : AMBI_STYLE_PLAIN;
}

const char *message_severity(ambi_severity severity) {
    static const char *const NAMES[] = {"error", "warning", "note", "fault"};
    return NAMES[severity];
}

void message_at(const Command *command, const char *place, ambi_severity severity,
                const char *format, ...) {
    static const int COLOURS[] = {31, 33, 36, 31};
    Text line = {0};
    if (command->style == AMBI_STYLE_COLOR)
        text_format(&line, "\033[1m%s: \033[%dm%s:\033[0m ", place, COLOURS[severity],
                    message_severity(severity));
    else
        text_format(&line, "%s: %s: ", place, message_severity(severity));
    va_list arguments;
    va_start(arguments, format);
    text_vformat(&line, format, arguments);
    va_end(arguments);
    (void)fflush(stdout); // so that a log of both keeps their order
    (void)fprintf(stderr, "%s\n", text_string(&line));
    text_free(&line);
}

void message_diagnostic(const Command *command, const ambi_diagnostic *diagnostic) {
    (void)fflush(stdout);
    (void)fprintf(stderr, "%s%s\n", ambi_diagnostic_file(diagnostic) ? "" : "ambi: ",
                  ambi_diagnostic_render(diagnostic, command->style));
}

void message_diagnostics(const Command *command, const ambi_diagnostic *first) {
    for (; first; first = ambi_diagnostic_next(first))
        message_diagnostic(command, first);
}

void command_recover(Command *command) {
    ambi_error_release(command->error);
    command->error = NULL;
    text_free(&command->why);
}

Exit command_fail(Command *command) {
    if (command->error)
        message_diagnostics(command, ambi_error_diagnostics(command->error));
    if (command->why.length)
        message_at(command, "ambi", command->error ? AMBI_SEVERITY_NOTE : AMBI_SEVERITY_ERROR, "%s",
                   text_string(&command->why));
    command_recover(command);
    return EXIT_FAILED;
}

Exit command_misuse(Command *command, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text_vformat(&command->why, format, arguments);
    va_end(arguments);
    command_fail(command);
    (void)fprintf(stderr, "Try `ambi %s%s--help`.\n",
                  command->subcommand ? command->subcommand->name : "",
                  command->subcommand ? " " : "");
    return EXIT_USAGE;
}

static size_t smaller(size_t a, size_t b) {
    return a < b ? a : b;
}

// Insertions, deletions, changes and swaps of neighbours, in either case.
static size_t edit_distance(const char *a, const char *b) {
    const size_t rows = strlen(a), columns = strlen(b);
    if (rows > LONGEST_SUGGESTION || columns > LONGEST_SUGGESTION)
        return SIZE_MAX;
    unsigned char cost[LONGEST_SUGGESTION + 1][LONGEST_SUGGESTION + 1];
    for (size_t i = 0; i <= rows; i++)
        for (size_t j = 0; j <= columns; j++) {
            size_t best = i + j;
            if (i && j)
                best = smaller(smaller(cost[i - 1][j], cost[i][j - 1]) + 1,
                               cost[i - 1][j - 1] + ((a[i - 1] | 0x20) != (b[j - 1] | 0x20)));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = smaller(best, cost[i - 2][j - 2] + 1U);
            cost[i][j] = (unsigned char)best;
        }
    return cost[rows][columns];
}

const char *message_suggestion(Arena *arena, const char *word, Words names) {
    const char *nearest = NULL;
    size_t limit = (strlen(word) + 1) / 3 + 1;
    for (size_t i = 0; i < names.count; i++) {
        const bool begins = strlen(word) > 3 && strncmp(word, names.items[i], strlen(word)) == 0;
        const size_t distance = begins ? 1 : edit_distance(word, names.items[i]);
        if (distance < limit) {
            limit = distance;
            nearest = names.items[i];
        }
    }
    return nearest ? arena_format(arena, "; did you mean `%s`?", nearest) : "";
}

const char *message_alternatives(Arena *arena, const char *word, Words names, const char *lead) {
    const char *suggestion = message_suggestion(arena, word, names);
    if (*suggestion || names.count == 0)
        return suggestion;
    Text list = {0};
    text_format(&list, "; %s", lead);
    for (size_t i = 0; i < smaller(names.count, MOST_LISTED); i++)
        text_format(&list, "%s `%s`", i ? "," : "", names.items[i]);
    if (names.count > MOST_LISTED)
        text_format(&list, " and %zu more", names.count - MOST_LISTED);
    return arena_take(arena, &list);
}
