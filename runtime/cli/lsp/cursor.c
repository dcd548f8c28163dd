// A place in a document, and the tokens before it, which need not parse.
#include "cli/lsp/cursor.h"

static bool is_prose(const char *text, Token token, uint32_t offset) {
    const bool is_open = token.kind == TOKEN_OPEN_COMMENT || token.kind == TOKEN_OPEN_STRING ||
                         (token.kind == TOKEN_COMMENT && text[token.start + 1] == '/');
    const bool is_closed = token.kind == TOKEN_COMMENT || token.kind == TOKEN_STRING;
    return token.start < offset && (is_open || (is_closed && offset < token.end));
}

Cursor cursor_at(Session *session, const Analysis *analysis, uint32_t offset) {
    const char *text = analysis->source->text;
    Cursor cursor = {session, analysis, .word = {.start = offset, .end = offset}};
    for (Token token = lexer_scan(text, 0); token.kind != TOKEN_END && token.start <= offset;
         token = lexer_scan(text, token.end)) {
        if (token.end >= offset && (token_is_name(token) || token_is_reserved(token))) {
            cursor.word = token;
            break;
        }
        cursor.is_in_prose |= token.end >= offset && is_prose(text, token, offset);
        if (token.end <= offset && token.kind != TOKEN_COMMENT && token.kind != TOKEN_LINE_END)
            PUSH(session, cursor.tokens, token);
    }
    return cursor;
}

const char *cursor_word(const Cursor *cursor) {
    return session_string(cursor->session, cursor->analysis->source->text + cursor->word.start,
                          cursor->word.end - cursor->word.start);
}

int cursor_follows(const Cursor *cursor) {
    return cursor->tokens.count ? cursor->tokens.items[cursor->tokens.count - 1].kind : TOKEN_END;
}

void cursor_step_back(Cursor *cursor) {
    for (uint32_t depth = 0; cursor->tokens.count;) {
        cursor->word = cursor->tokens.items[--cursor->tokens.count];
        depth += cursor->word.kind == TOKEN_CLOSE_BRACKET;
        depth -= depth && cursor->word.kind == TOKEN_OPEN_BRACKET;
        if (!depth)
            return;
    }
}

Cursor cursor_at_opener(Cursor cursor) {
    for (uint32_t depth = 0; cursor.tokens.count;) {
        cursor.word = cursor.tokens.items[--cursor.tokens.count];
        const int kind = cursor.word.kind;
        if (kind == TOKEN_SEMICOLON || kind == TOKEN_OPEN_BRACE || kind == TOKEN_CLOSE_BRACE)
            break;
        depth += kind == TOKEN_CLOSE_PAREN || kind == TOKEN_CLOSE_BRACKET;
        if ((kind == TOKEN_OPEN_PAREN || kind == TOKEN_OPEN_BRACKET) && depth-- == 0)
            return cursor;
    }
    cursor.word.kind = TOKEN_END;
    return cursor;
}
