// A place in a document, and the tokens before it, which need not parse.
#ifndef AMBI_CLI_LSP_CURSOR_H
#define AMBI_CLI_LSP_CURSOR_H

#include "cli/lsp/analysis.h"
#include "syntax/parse.h"

typedef struct {
    Session *session; // for the answers
    const Analysis *analysis;
    LIST(Token) tokens; // those before `word`
    Token word;         // the name that the place touches; if none does, it is empty
    bool is_in_prose;   // a comment or a string
} Cursor;

Cursor cursor_at(Session *session, const Analysis *analysis, uint32_t offset);
const char *cursor_word(const Cursor *cursor);
// The kind of the token before its word.
int cursor_follows(const Cursor *cursor);
// Moves back by one token, or over a whole `[...]`. At the start of the text it stays.
void cursor_step_back(Cursor *cursor);
// At the `(` or `[` that it is inside; if there is none, its word is of the kind TOKEN_END.
Cursor cursor_at_opener(Cursor cursor);

#endif
