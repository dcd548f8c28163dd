// Runs the grammar: feeds it tokens, and keeps track of the statement and brackets that it is in.
#include "syntax/parse.h"

#include <string.h>

// A chain of `? :` takes four entries for each link.
enum { MOST_STACK_ENTRIES = 4 * MAX_TREE_HEIGHT };

Token token_after(const Parser *p, Token token) {
    bool starts_line = false;
    for (;;) {
        token = lexer_scan(p->source->text, token.end);
        starts_line |= token.kind == TOKEN_LINE_END;
        if (token.kind < TOKEN_LINE_END || token.kind > TOKEN_DIRECTIVE)
            break;
    }
    token.starts_line = starts_line;
    return token;
}

bool token_is(const Parser *p, Token token, const char *text) {
    const size_t length = strlen(text);
    return token.end - token.start == length &&
           memcmp(p->source->text + token.start, text, length) == 0;
}

uint32_t token_column(const Parser *p, Token token) {
    return source_position(p->source, token.start).column;
}

uint32_t parser_block_depth(const Parser *p) {
    uint32_t depth = p->depth;
    while (depth && !p->brackets[depth - 1].is_block)
        depth--;
    return depth;
}

Span parser_join_spans(const Span *spans, int count) {
    Span joined = {0};
    for (int i = 0; i < count; i++)
        if (spans[i].source)
            joined = (Span){spans[i].source, joined.source ? joined.start : spans[i].start,
                            spans[i].end};
    return joined;
}

void *parser_grow_stack(Parser *p, const void *stack, size_t bytes, size_t entries) {
    if (entries > MOST_STACK_ENTRIES) {
        report_error(p->session, token_span(p, p->current),
                     "this chain of operators is longer than the limit of 10,000");
        session_stop(p->session);
    }
    return memcpy(session_allocate(p->session, 2, bytes), stack, bytes);
}

static void open_bracket(Parser *p, Token token) {
    if (p->depth == MAX_NESTING) {
        report_error(p->session, token_span(p, token),
                     "brackets and blocks are nested deeper than the limit of %d", MAX_NESTING);
        session_stop(p->session);
    }
    const bool is_block = token.kind == TOKEN_OPEN_BRACE && !p->is_in_struct;
    p->brackets[p->depth++] = (OpenBracket){token, p->head, is_block};
    p->wants_head = is_block;
}

static void close_brace(Parser *p, Token token) {
    const OpenBracket *open = &p->brackets[--p->depth];
    if (p->misindented.kind == TOKEN_END && token.starts_line && open->head.starts_line &&
        token_column(p, token) < token_column(p, open->head))
        p->misindented = open->token;
    p->is_in_struct = false;
    p->wants_head = true;
}

// The grammar asks for a token only once it has accepted the one before.
static void accept_token(Parser *p, Token token) {
    if (p->depth == 0 && token.start == p->head.start) {
        p->is_after_error = false;
        p->misindented.kind = TOKEN_END;
    }
    switch (token.kind) {
    case TOKEN_OPEN_PAREN:
    case TOKEN_OPEN_BRACKET:
    case TOKEN_OPEN_BRACE: open_bracket(p, token); break;
    case TOKEN_CLOSE_PAREN:
    case TOKEN_CLOSE_BRACKET: p->depth--; break;
    case TOKEN_CLOSE_BRACE: close_brace(p, token); break;
    case TOKEN_SEMICOLON: p->wants_head = true; break;
    case TOKEN_STRUCT: p->is_in_struct = true; break;
    default: break;
    }
    memmove(p->before + 1, p->before, sizeof p->before - sizeof p->before[0]);
    p->before[0] = token;
}

// `a--b` and `--1` can mean only two signs, where `--i` and `i--` are C's decrement.
static bool is_two_minus_signs(const Parser *p, Token token) {
    if (!token_is(p, token, "--"))
        return false;
    const Token last = p->before[0], next = token_after(p, token);
    const bool follows_operand = token_is_name(last) || token_is_number(last) ||
                                 last.kind == TOKEN_CLOSE_PAREN || last.kind == TOKEN_CLOSE_BRACKET;
    if (last.kind == TOKEN_MINUS || token_is_number(next) || p->source->text[next.start] == '-')
        return true;
    return follows_operand && !next.starts_line &&
           (token_is_name(next) || next.kind == TOKEN_OPEN_PAREN);
}

static bool is_in_square_brackets(const Parser *p) {
    return p->depth && p->brackets[p->depth - 1].token.kind == TOKEN_OPEN_BRACKET;
}

// Anywhere else, `...` is another language's range or NumPy's ellipsis.
static bool marks_leading_axes(const Parser *p, Token token) {
    const int last = p->before[0].kind;
    return token_is(p, token, "...") && is_in_square_brackets(p) &&
           (last == TOKEN_OPEN_BRACKET || last == TOKEN_COMMA) &&
           token_is_name(token_after(p, token));
}

// In `x[0..step]` and `x[0..step - 1]` it is a name; in `x[0.. step 2]` the range has no end.
// Before a parenthesis it is called, except as in `x[.. step (a + b)]`: spaced, and with no start.
static bool is_step_of_open_range(const Parser *p, Token token) {
    if (token.kind != TOKEN_STEP || p->before[0].kind != TOKEN_DOTS || !is_in_square_brackets(p))
        return false;
    const Token next = token_after(p, token), then = token_after(p, next);
    const int opener = p->before[1].kind;
    if (next.kind == TOKEN_OPEN_PAREN)
        return next.start > token.end && (opener == TOKEN_OPEN_BRACKET || opener == TOKEN_COMMA);
    if (next.kind == TOKEN_STEP)
        return !token_is_name(then) && !token_is_number(then) && then.kind != TOKEN_OPEN_PAREN;
    return token_is_name(next) || token_is_number(next);
}

static Token scan_token(Parser *p) {
    bool starts_line = p->resumes_line;
    p->resumes_line = false;
    for (;;) {
        Token token = lexer_scan(p->source->text, p->offset);
        if (token.kind == TOKEN_FOREIGN_OPERATOR && is_two_minus_signs(p, token))
            token = (Token){.kind = TOKEN_MINUS, .start = token.start, .end = token.start + 1};
        else if (token.kind == TOKEN_FOREIGN_OPERATOR && marks_leading_axes(p, token))
            token.kind = TOKEN_ELLIPSIS;
        else if (is_step_of_open_range(p, token))
            token.kind = TOKEN_OPEN_STEP;
        else if (token.kind == TOKEN_COMMENT && p->file)
            PUSH(p->session, p->file->comments, token_span(p, token));
        else if (token.kind >= TOKEN_DIRECTIVE)
            token.kind = stray_report(p, token);
        p->offset = token.end;
        token.starts_line = starts_line;
        if (token.kind != TOKEN_LINE_END && token.kind != TOKEN_COMMENT)
            return token;
        starts_line |= token.kind == TOKEN_LINE_END;
    }
}

static AstOperator compound_operator(const Parser *p, Token token) {
    AstOperator op = AST_OP_MULTIPLY;
    while (ast_operator_text(op)[0] != p->source->text[token.start])
        op++;
    return op;
}

// A token that stands in no text, and so is not tracked.
static int next_made_token(Parser *p) {
    const int kind = p->announcement;
    p->announcement = TOKEN_END;
    if (kind != TOKEN_END || !p->closers_due)
        return kind;
    p->closers_due--;
    return TOKEN_CLOSE_BRACE;
}

int grammar_lex(GRAMMAR_STYPE *value, Span *span, Parser *p) {
    if (p->current.kind != TOKEN_END)
        accept_token(p, p->current);
    p->current.kind = TOKEN_END;
    *span = (Span){p->source, p->offset, p->offset};
    const int made = next_made_token(p);
    if (made != TOKEN_END)
        return made;

    p->current = scan_token(p);
    if (p->wants_head)
        p->head = p->current;
    p->wants_head = false;
    if (token_is_number(p->current))
        literal_read_number(p, &p->current, value);
    else if (p->current.kind == TOKEN_STRING)
        value->TOKEN_STRING = literal_read_string(p, p->current);
    else if (p->current.kind == TOKEN_COMPOUND_ASSIGN)
        value->TOKEN_COMPOUND_ASSIGN = compound_operator(p, p->current);
    *span = token_span(p, p->current);
    return p->current.kind;
}

static bool run_grammar(Parser *p) {
    const uint32_t errors_before = p->session->diagnostics.error_count;
    p->announcement = p->file ? TOKEN_START_FILE : TOKEN_START_EXPRESSION;
    p->wants_head = true;
    p->resumes_line = true;
    return grammar_parse(p) == 0 && p->session->diagnostics.error_count == errors_before;
}

AstFile *parse_file(Session *session, const Source *source) {
    Parser parser = {.session = session, .source = source, .file = NEW(session, AstFile)};
    parser.file->source = source;
    return run_grammar(&parser) ? parser.file : NULL;
}

AstExpr *parse_expression(Session *session, const Source *source) {
    Parser parser = {.session = session, .source = source};
    return run_grammar(&parser) ? parser.expression : NULL;
}
