// After a syntax error, finds where parsing can start again without a second error from one cause.
#include "syntax/parse.h"

bool token_starts_declaration(const Parser *p, Token token) {
    switch (token.kind) {
    case TOKEN_IMPORT:
    case TOKEN_KERNEL:
    case TOKEN_PUB:
    case TOKEN_STRUCT: return true;
    case TOKEN_FN: return token_is_name(token_after(p, token));
    case TOKEN_HOST: return token_after(p, token).kind == TOKEN_FN;
    case TOKEN_TEST: return token_after(p, token).kind == TOKEN_STRING;
    default: return false;
    }
}

static bool starts_statement(Token token) {
    switch (token.kind) {
    case TOKEN_BREAK:
    case TOKEN_CONTINUE:
    case TOKEN_FOR:
    case TOKEN_IF:
    case TOKEN_LET:
    case TOKEN_RETURN:
    case TOKEN_VAR:
    case TOKEN_WHILE: return true;
    default: return false;
    }
}

// Whether braces in the broken statement or declaration hold statements, rather than data or cases.
static bool has_body(const Parser *p) {
    Token head = p->head;
    if (head.kind == TOKEN_CONST || head.kind == TOKEN_PUB)
        head = token_after(p, head);
    switch (head.kind) {
    case TOKEN_AT:
    case TOKEN_ELSE:
    case TOKEN_FN:
    case TOKEN_FOR:
    case TOKEN_HOST:
    case TOKEN_IF:
    case TOKEN_KERNEL:
    case TOKEN_TEST:
    case TOKEN_WHILE: return !p->is_in_struct;
    default: return token_is(p, head, "elif");
    }
}

// The `}` that ends `depth` open braces, or the end of the file.
static Token skip_braces(const Parser *p, Token token, size_t depth) {
    for (; token.kind != TOKEN_END; token = token_after(p, token)) {
        depth += token.kind == TOKEN_OPEN_BRACE;
        if (token.kind == TOKEN_CLOSE_BRACE && --depth == 0)
            break;
    }
    return token;
}

typedef struct {
    Token token;
    int announcement;
} Restart;

static Restart skip_statement(const Parser *p) {
    const bool is_c_loop =
        p->head.kind == TOKEN_FOR && token_after(p, p->head).kind == TOKEN_OPEN_PAREN;
    long parentheses = 0; // of C's `for`, within which a `;` ends nothing
    for (Token token = p->current;; token = token_after(p, token)) {
        const bool is_head = token.start == p->head.start;
        if (token.kind == TOKEN_END || token.kind == TOKEN_CLOSE_BRACE ||
            (!is_head && token.starts_line && starts_statement(token)))
            return (Restart){token, TOKEN_RESUME};
        if (token.kind == TOKEN_OPEN_BRACE && has_body(p))
            return (Restart){token, TOKEN_RESUME_AT_BLOCK};
        if (is_c_loop)
            parentheses += (token.kind == TOKEN_OPEN_PAREN) - (token.kind == TOKEN_CLOSE_PAREN);
        if (token.kind == TOKEN_OPEN_BRACE)
            token = skip_braces(p, token, 0);
        else if (token.kind != TOKEN_SEMICOLON || parentheses > 0)
            continue;
        const Token next = token_after(p, token);
        // A `;` that was itself refused may be a slip for something else.
        const bool is_suspect =
            token.start == p->current.start && !is_head && !starts_statement(next);
        const bool ends = next.starts_line || (token.kind == TOKEN_SEMICOLON && !is_suspect);
        if (ends && next.kind != TOKEN_ELSE)
            return (Restart){next, TOKEN_RESUME};
    }
}

static bool can_restart_file_at(const Parser *p, Token token, Token last) {
    const bool follows_end = last.kind == TOKEN_SEMICOLON || last.kind == TOKEN_CLOSE_BRACE;
    if (token_starts_declaration(p, token))
        return follows_end || token.starts_line;
    if (!token.starts_line || token_column(p, token) > 1 || token.kind == TOKEN_CLOSE_BRACE)
        return false;
    return follows_end || token.kind == TOKEN_CONST || token.kind == TOKEN_AT;
}

static Restart skip_declaration(const Parser *p) {
    bool may_meet_body = has_body(p);
    Token last = p->before[0];
    for (Token token = p->current;; last = token, token = token_after(p, token)) {
        if (token.kind == TOKEN_END ||
            (token.start != p->head.start && can_restart_file_at(p, token, last)))
            return (Restart){token, TOKEN_RESUME};
        if (token.kind == TOKEN_OPEN_BRACE && may_meet_body)
            return (Restart){token, TOKEN_RESUME_AT_BLOCK};
        if (token.kind == TOKEN_OPEN_BRACE)
            token = skip_braces(p, token, 0);
        // Past a statement, a `{` would be that of an inner block.
        if (token.kind == TOKEN_CLOSE_BRACE ||
            (token.starts_line && starts_statement(token) && token.kind != TOKEN_FOR) ||
            (token.kind == TOKEN_SEMICOLON && p->depth == 0))
            may_meet_body = false;
    }
}

void parser_recover(Parser *p, Recovery recovery) {
    const uint32_t blocks = parser_block_depth(p);
    Restart restart = {p->current, TOKEN_RESUME};
    if (recovery == RECOVER_BY_CLOSING)
        restart.token = p->head;
    else if (recovery == RECOVER_BY_SKIPPING)
        restart = blocks ? skip_statement(p) : skip_declaration(p);

    p->closers_due = recovery == RECOVER_BY_CLOSING ? blocks : 0;
    p->depth = blocks - p->closers_due;
    p->announcement = restart.announcement;
    p->offset = restart.token.start;
    p->resumes_line = restart.token.starts_line;
    p->wants_head = restart.announcement == TOKEN_RESUME;
    p->current.kind = TOKEN_END;
    p->before[0] = (Token){.kind = TOKEN_RESUME};
    p->is_in_struct = false;
    p->is_after_error = true;
}
