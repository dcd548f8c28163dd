// The state of one parse, shared by the grammar and the files that feed it and explain its errors.
#ifndef AMBI_SYNTAX_PARSE_H
#define AMBI_SYNTAX_PARSE_H

#include "syntax/construct.h"
#include "syntax/token.h"

#include "parser.h"

enum { REMEMBERED_TOKENS = 3 };

typedef struct {
    Token token;
    Token head;    // the first token of its statement
    bool is_block; // not a `(`, a `[` or a struct's `{`
} OpenBracket;

struct Parser {
    Session *session;
    const Source *source;
    AstFile *file; // NULL when parsing one expression
    AstExpr *expression;

    uint32_t offset; // where scanning goes on
    Token current;   // which the grammar has been given, and may yet refuse
    // The rest describes what the grammar has accepted.
    Token before[REMEMBERED_TOKENS]; // the latest first
    Token head;                      // the first token of the statement or declaration
    bool wants_head;
    bool is_in_struct;
    OpenBracket brackets[MAX_NESTING];
    uint32_t depth;
    Token misindented; // the declaration's first `{` whose `}` stood further left; or TOKEN_END

    int announcement;     // a token to send before any more of the text; or TOKEN_END
    uint32_t closers_due; // then so many `}` that the text lacks
    bool resumes_line;    // scanning goes on at a token that starts a line
    bool is_after_error;  // the declaration had one, so its braces cannot be trusted
};

// NULL if they report an error.
AstFile *parse_file(Session *session, const Source *source);
AstExpr *parse_expression(Session *session, const Source *source);

static inline Span token_span(const Parser *p, Token token) {
    return (Span){p->source, token.start, token.end};
}

static inline bool token_is_name(Token token) {
    return token.kind >= TOKEN_NAME && token.kind <= TOKEN_THREADS;
}

static inline bool token_is_reserved(Token token) {
    return token.kind >= TOKEN_AS && token.kind <= TOKEN_WHILE;
}

static inline bool token_is_number(Token token) {
    return token.kind >= TOKEN_INTEGER && token.kind <= TOKEN_BARE_HEX_FRACTION;
}

// The next token that is no comment, line end or directive. It changes and reports nothing.
Token token_after(const Parser *p, Token token);
bool token_is(const Parser *p, Token token, const char *text);
uint32_t token_column(const Parser *p, Token token);

// How many blocks are open.
uint32_t parser_block_depth(const Parser *p);

// For the grammar.
Span parser_join_spans(const Span *spans, int count);
void *parser_grow_stack(Parser *p, const void *stack, size_t bytes, size_t entries);

// syntax/literal.c. These report what is wrong with the token, and give a value all the same.
void literal_read_number(Parser *p, Token *token, GRAMMAR_STYPE *value);
AstString literal_read_string(Parser *p, Token token);

// syntax/stray.c. Reports text that is no token of Ambi. It gives the kind that the author must
// have meant, TOKEN_COMMENT if it is best ignored, or TOKEN_STRAY.
int stray_report(Parser *p, Token token);

typedef enum {
    RECOVER_BY_SKIPPING,
    RECOVER_HERE,       // a `;` is missing
    RECOVER_BY_CLOSING, // a `}` is missing
} Recovery;

// syntax/explain.c. Reports why `current` was refused. `expected` is indexed by kind.
Recovery parser_explain(Parser *p, const bool *expected);
// syntax/hints.c. Reports the error, and gives true, if its cause is a known one.
bool parser_give_hint(Parser *p, const bool *expected);
// syntax/recover.c. Moves on to where parsing can start again.
void parser_recover(Parser *p, Recovery recovery);
// Whether a declaration, and no statement, starts here.
bool token_starts_declaration(const Parser *p, Token token);

#endif
