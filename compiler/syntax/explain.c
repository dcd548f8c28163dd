// Says in plain words why the grammar refused a token.
#include "syntax/parse.h"

static const char *describe_found(const Parser *p, Token token) {
    if (token.kind == TOKEN_END)
        return p->file ? "the end of the file" : "the end of the text";
    if (token.kind == TOKEN_STRING)
        return "a string";
    return session_format(p->session, "`%s`", span_text(p->session, token_span(p, token)));
}

// After a whole operand, what would merely make it longer is not worth listing.
static bool is_worth_listing(int kind, const bool *expected) {
    if (!expected[TOKEN_DOT])
        return true;
    if (kind == TOKEN_ASSIGN)
        return !expected[TOKEN_STAR];
    return kind >= TOKEN_COLON ? kind <= TOKEN_CLOSE_BRACE : kind == TOKEN_THREADS;
}

static const char *list_expected(const Parser *p, const bool *expected) {
    int kinds[TOKEN_KIND_COUNT], count = 0;
    for (int kind = TOKEN_BUFFER; kind <= TOKEN_AT; kind++)
        if (expected[kind] && is_worth_listing(kind, expected))
            kinds[count++] = kind;
    Text text = {.session = p->session};
    for (int i = 0; i < count; i++) {
        text_put(&text, i == 0 ? "" : i + 1 < count ? ", " : " or ");
        text_format(&text, "`%s`", grammar_spelling(kinds[i]));
    }
    return count ? text.data : "an operator or the end of the text";
}

static const char *describe_expected(const Parser *p, const bool *expected) {
    if (expected[TOKEN_LET])
        return "a statement";
    if (expected[TOKEN_KERNEL])
        return "a declaration (`fn`, `kernel`, `host fn`, `const`, `struct` or `test`)";
    if (expected[TOKEN_INTEGER])
        return expected[TOKEN_MINUS] ? "an expression" : "a type";
    if (expected[TOKEN_STRING])
        return expected[TOKEN_NAME] ? "`std` or a path in quotes" : "the test's name in quotes";
    return expected[TOKEN_NAME] ? "a name" : list_expected(p, expected);
}

static Span just_after(const Parser *p, Token token) {
    return (Span){p->source, token.end, token.end};
}

static void report_unclosed(Parser *p) {
    const Token open = p->brackets[p->depth - 1].token;
    Diagnostic *error = report_error(p->session, token_span(p, open), "this `%s` is never closed",
                                     grammar_spelling(open.kind));
    if (open.kind == TOKEN_OPEN_BRACE && p->misindented.kind != TOKEN_END)
        report_note(p->session, error, token_span(p, p->misindented),
                    "by the indentation, this is the `{` that lacks its `}`");
}

static void report_unexpected(Parser *p, const bool *expected) {
    const Token found = p->current;
    const bool is_at_end = found.kind == TOKEN_END && p->before[0].kind != TOKEN_END;
    Diagnostic *error = report_error(
        p->session, is_at_end ? just_after(p, p->before[0]) : token_span(p, found),
        "expected %s, found %s", describe_expected(p, expected), describe_found(p, found));
    const bool ends_something = found.kind >= TOKEN_SEMICOLON && found.kind <= TOKEN_CLOSE_BRACE;
    if ((ends_something || found.starts_line) && expected[TOKEN_DOT] &&
        (expected[TOKEN_CLOSE_PAREN] || expected[TOKEN_CLOSE_BRACKET])) {
        const Token open = p->brackets[p->depth - 1].token;
        report_note(p->session, error, token_span(p, open), "this `%s` is still open",
                    grammar_spelling(open.kind));
    }
}

static bool lacks_semicolon(const Parser *p, const bool *expected) {
    const Token found = p->current;
    const bool is_one_name = p->before[0].start == p->head.start && token_is_name(p->head);
    return expected[TOKEN_SEMICOLON] && !(is_one_name && found.kind == TOKEN_OPEN_BRACE) &&
           (found.starts_line || found.kind == TOKEN_END || found.kind == TOKEN_CLOSE_BRACE);
}

// An expression that ends a block, in a function that has a `->`.
static bool may_be_result(const Parser *p, const bool *expected) {
    if (!expected[TOKEN_ASSIGN] || p->current.kind != TOKEN_CLOSE_BRACE || !parser_block_depth(p))
        return false;
    Token token = p->brackets[0].head;
    while (token.start < p->brackets[0].token.start && token.kind != TOKEN_ARROW)
        token = token_after(p, token);
    return token.kind == TOKEN_ARROW;
}

// Once a declaration has had a mistake, the `}` that seemed to end it may not have.
static bool is_rest_of_broken_declaration(const Parser *p) {
    return p->is_after_error && p->depth == 0 && p->current.start == p->head.start &&
           (p->current.kind == TOKEN_CLOSE_BRACE || token_column(p, p->current) > 1);
}

// `host`, `test` and attributes are taken for the start of a statement until a later token.
static bool is_declaration_in_body(const Parser *p) {
    const bool follows_attributes =
        p->head.kind == TOKEN_AT && token_starts_declaration(p, p->current);
    return parser_block_depth(p) && token_column(p, p->head) == 1 &&
           (follows_attributes || token_starts_declaration(p, p->head));
}

Recovery parser_explain(Parser *p, const bool *expected) {
    const Token found = p->current;
    if (found.kind == TOKEN_STRAY || is_rest_of_broken_declaration(p))
        return RECOVER_BY_SKIPPING;
    const bool has_left_body = is_declaration_in_body(p);
    if (has_left_body || (found.kind == TOKEN_END && p->depth)) {
        if (!p->is_after_error)
            report_unclosed(p);
        return has_left_body ? RECOVER_BY_CLOSING : RECOVER_BY_SKIPPING;
    }
    if (parser_give_hint(p, expected))
        return RECOVER_BY_SKIPPING;
    if (lacks_semicolon(p, expected)) {
        report_error(p->session, just_after(p, p->before[0]), "expected `;` after `%s`%s",
                     span_text(p->session, token_span(p, p->before[0])),
                     may_be_result(p, expected) ? "; to give a result, write `return` before it"
                                                : "");
        return RECOVER_HERE;
    }
    report_unexpected(p, expected);
    return RECOVER_BY_SKIPPING;
}
