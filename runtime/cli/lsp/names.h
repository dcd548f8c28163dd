// The names that can be written at a place in a document, and what each stands for.
#ifndef AMBI_CLI_LSP_NAMES_H
#define AMBI_CLI_LSP_NAMES_H

#include "cli/lsp/cursor.h"

typedef enum {
    MEANS_VARIABLE,
    MEANS_CONSTANT,
    MEANS_FIELD,
    MEANS_DECL,
    MEANS_BUILTIN,
    MEANS_WORD, // a keyword, or a name that only one place gives a meaning, such as an attribute's
} MeaningKind;

typedef struct {
    MeaningKind kind;
    AstName name;        // it has no source if it is built in
    const char *keyword; // what a local was declared with: `let `, `in `, or nothing
    const AstExpr *type; // as it is written, or NULL
    const AstDecl *decl;
    const Finding *finding;    // or NULL
    const char *documentation; // of a word, or NULL
} Meaning;

typedef LIST(Meaning) Meanings;

// All that its word could be, a name before any that it shadows. After a `.` they are members.
Meanings names_visible(const Cursor *cursor);
// What its word is, or NULL.
const Meaning *names_resolve(const Cursor *cursor);

// In locals.c: adds what `decl` declares that can be seen at `offset`, the outermost first.
void names_add_locals(const Cursor *cursor, const AstDecl *decl, uint32_t offset, Meanings *names);
// What a call of `decl` may name: in `[ ]`, or else in `( )`.
Meanings names_of_arguments(const Cursor *cursor, const AstDecl *decl, bool is_generic);

// In words.c: adds those that this place gives a meaning. True if nothing else can stand there.
bool names_add_words(const Cursor *cursor, Meanings *names);
void names_add_keywords(const Cursor *cursor, Meanings *names);

// In describe.c. A line of Ambi that declares it, and Markdown, which may be empty.
const char *describe_signature(const Cursor *cursor, const Meaning *meaning);
const char *describe_documentation(const Cursor *cursor, const Meaning *meaning);

static inline bool span_touches(Span span, uint32_t offset) {
    return span.start <= offset && offset <= span.end;
}

#endif
