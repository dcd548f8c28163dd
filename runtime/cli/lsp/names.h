// The names that can be written at a place in a document, and what each stands for.
#ifndef AMBI_CLI_LSP_NAMES_H
#define AMBI_CLI_LSP_NAMES_H

#include "cli/lsp/analysis.h"
#include "syntax/token.h"

typedef enum { MEANS_VARIABLE, MEANS_CONSTANT, MEANS_FIELD, MEANS_DECL, MEANS_BUILTIN } MeaningKind;

typedef struct {
    MeaningKind kind;
    AstName name;        // it has no source if it is built in
    const char *keyword; // what a local was declared with: `let `, `in `, or nothing
    const AstExpr *type; // as it is written, or NULL
    const AstDecl *decl;
    const Finding *finding; // or NULL
} Meaning;

typedef LIST(Meaning) Meanings;

// The text before a place, in tokens, which need not parse.
typedef struct {
    Session *session; // for the answers
    const Analysis *analysis;
    LIST(Token) tokens; // those before `word`
    Token word;         // the name that the place touches; if none does, it is empty
    bool is_in_prose;   // a comment or a string
} Cursor;

Cursor cursor_at(Session *session, const Analysis *analysis, uint32_t offset);
// The kind of the token before its word.
int cursor_follows(const Cursor *cursor);

// All that its word could be, a name before any that it shadows. After a `.` they are members.
Meanings names_visible(const Cursor *cursor);
// What its word is, or NULL.
const Meaning *names_resolve(const Cursor *cursor);

// In locals.c: adds what `decl` declares that can be seen at `offset`, the outermost first.
void names_add_locals(const Cursor *cursor, const AstDecl *decl, uint32_t offset, Meanings *names);

// In describe.c. A line of Ambi that declares it, and Markdown, which may be empty.
const char *describe_signature(const Cursor *cursor, const Meaning *meaning);
const char *describe_documentation(const Cursor *cursor, const Meaning *meaning);

static inline bool span_touches(Span span, uint32_t offset) {
    return span.start <= offset && offset <= span.end;
}

#endif
