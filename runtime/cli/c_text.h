// Users' names and text as C that any C or C++ compiler takes for nothing else.
#ifndef AMBI_CLI_C_TEXT_H
#define AMBI_CLI_C_TEXT_H

#include "cli/command.h"
#include "cli/json.h"

// A name for a field or a parameter: the user's own, unless it could be a keyword, a macro or a
// name that starts with `prefix`. Different names stay different.
const char *c_local_name(Arena *arena, const char *name, const char *prefix, bool is_parameter);
// The letters and digits of any text, with one underscore for each gap between them.
char *c_word(Arena *arena, const char *text, size_t length);
// `prefix_name`, with underscores after it if the set `taken` has that. It is added to the set.
const char *c_claim(Arena *arena, json_t *taken, const char *prefix, const char *name);
// What a header's names start with: --prefix, or else a word from its path. NULL after a message.
const char *c_choose_prefix(Command *command, const char *path);

void c_string(Text *out, const char *text);
// A block comment and a line end.
void c_comment(Text *out, const char *text);
// The definition of an array of bytes, since compilers limit the length of a string.
void c_bytes(Text *out, const char *name, const void *bytes, size_t size);

#endif
