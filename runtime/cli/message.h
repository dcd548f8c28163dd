// What the command says on standard error.
#ifndef AMBI_CLI_MESSAGE_H
#define AMBI_CLI_MESSAGE_H

#include "cli/command.h"

// In colour on a terminal, unless NO_COLOR is set.
ambi_style message_style(void);

// The line `PLACE: severity: words`.
void message_at(const Command *command, const char *place, ambi_severity severity,
                const char *format, ...) PRINTF_LIKE(4, 5);
void message_diagnostic(const Command *command, const ambi_diagnostic *diagnostic);
void message_diagnostics(const Command *command, const ambi_diagnostic *first);
const char *message_severity(ambi_severity severity);

// Prints and forgets the library's error, or else the reason in `why`. Returns EXIT_FAILED.
Exit command_fail(Command *command);
// Forgets them unprinted.
void command_recover(Command *command);
// Says what is wrong with the command line, and where help is. Returns EXIT_USAGE.
Exit command_misuse(Command *command, const char *format, ...) PRINTF_LIKE(2, 3);
// The same for a step that returns whether it succeeded.
#define MISUSED(command, ...) ((void)command_misuse(command, __VA_ARGS__), false)

// "; did you mean `x`?" for the nearest of the names, or empty if none is near.
const char *message_suggestion(Arena *arena, const char *word, Words names);
// That, or else "; LEAD `a`, `b`".
const char *message_alternatives(Arena *arena, const char *word, Words names, const char *lead);

#endif
