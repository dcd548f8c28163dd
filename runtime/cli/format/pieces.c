// Finds what each gap between two tokens is: where it stands, and whether it holds a space.
#include "cli/format/layout.h"

#include "base/unicode.h"

typedef enum { IN_BLOCK, IN_STRUCT, IN_LIST, IN_INDEX, IN_GROUP } Enclosure;

typedef struct {
    Enclosure enclosure;
    uint32_t opener, statement;
    uint32_t starts[GAP_PRODUCT + 1]; // where the left side of such a gap would start
    uint32_t open_choices;            // each `?` that has no `:` yet
    bool is_struct;                   // the statement declares one
} Level;

typedef struct {
    Layout layout;
    Level levels[MAX_NESTING + 1];
    uint32_t depth;
    // These describe the piece before.
    bool ends_operand, ends_attribute, is_prefix;
} Reader;

uint32_t layout_width(const char *text, uint32_t start, uint32_t end) {
    uint32_t width = 0;
    for (uint32_t at = start; at < end && text[at] != '\n';) {
        const Character character = utf8_decode(text + at);
        const bool is_plain = character.length == 1;
        width += is_plain ? 1 : unicode_width(character.code);
        at += character.length;
    }
    return width;
}

static bool is_trivia(Token token) {
    return token.kind == TOKEN_LINE_END || token.kind == TOKEN_COMMENT;
}

static Token scan_after(const char *text, Token token) {
    do
        token = lexer_scan(text, token.end);
    while (is_trivia(token));
    return token;
}

Token layout_scan(const char *text, uint32_t offset) {
    const Token token = lexer_scan(text, offset);
    const bool is_last_comma =
        token.kind == TOKEN_COMMA && token_closes(scan_after(text, token).kind);
    return is_last_comma ? lexer_scan(text, token.end) : token;
}

static Piece scan_piece(const char *text, Token before) {
    Piece piece = {.gap_start = before.end, .gap = GAP_CLOSED};
    Token token = layout_scan(text, before.end);
    piece.hugs_comment = (before.kind == TOKEN_OPEN_PAREN || before.kind == TOKEN_OPEN_BRACKET) &&
                         token.kind == TOKEN_COMMENT && text[token.start + 1] == '*';
    for (; is_trivia(token); token = layout_scan(text, token.end)) {
        piece.had_break |= token.kind == TOKEN_LINE_END;
        if (token.kind == TOKEN_COMMENT) {
            piece.has_comment = true;
            piece.gap_width += 1 + layout_width(text, token.start, token.end);
        }
    }
    piece.gap_width -= piece.hugs_comment;
    piece.token = token;
    piece.width = layout_width(text, token.start, token.end);
    return piece;
}

// The scanner leaves two kinds to their context: `...`, and the `step` of `x[1.. step 2]`. In
// `x[1..step]` and `x[1..step step 2]` the first `step` is a name. These are the parser's rules.
static int kind_in_context(const Reader *reader, Token before, Token token) {
    const char *text = reader->layout.text;
    if (token.kind == TOKEN_FOREIGN_OPERATOR && text[token.start] == '.')
        return TOKEN_ELLIPSIS;
    if (token.kind != TOKEN_STEP || before.kind != TOKEN_DOTS ||
        reader->levels[reader->depth].enclosure != IN_INDEX)
        return token.kind;
    const Token next = scan_after(text, token), then = scan_after(text, next);
    const int opener = reader->layout.pieces.items[reader->layout.pieces.count - 2].token.kind;
    if (next.kind == TOKEN_OPEN_PAREN && next.start > token.end &&
        (opener == TOKEN_OPEN_BRACKET || opener == TOKEN_COMMA))
        return TOKEN_OPEN_STEP;
    const bool is_range_end =
        next.kind == TOKEN_STEP
            ? token_is_name(then) || token_is_number(then) || then.kind == TOKEN_OPEN_PAREN
            : !token_is_name(next) && !token_is_number(next);
    return is_range_end ? TOKEN_STEP : TOKEN_OPEN_STEP;
}

// Of a token that follows an operand.
static Gap infix_gap(const Reader *reader, Token token) {
    switch (token.kind) {
    case TOKEN_COLON: return reader->levels[reader->depth].open_choices ? GAP_CHOOSE : GAP_CLOSED;
    case TOKEN_QUESTION: return GAP_CHOOSE;
    case TOKEN_OR: return GAP_OR;
    case TOKEN_AND: return GAP_AND;
    case TOKEN_BAR: return GAP_BIT_OR;
    case TOKEN_CARET: return GAP_BIT_XOR;
    case TOKEN_AMPERSAND: return GAP_BIT_AND;
    case TOKEN_SHIFT_LEFT:
    case TOKEN_SHIFT_RIGHT: return GAP_SHIFT;
    case TOKEN_PLUS:
    case TOKEN_MINUS: return GAP_SUM;
    case TOKEN_STAR:
    case TOKEN_SLASH:
    case TOKEN_PERCENT: return GAP_PRODUCT;
    case TOKEN_FOR:
    case TOKEN_GROUPS:
    case TOKEN_THREADS:
    case TOKEN_REQUIRES: return reader->depth == 0 ? GAP_CLAUSE : GAP_CLOSED;
    case TOKEN_STEP: // `out step: f32` names a parameter
        return scan_after(reader->layout.text, token).kind == TOKEN_COLON ? GAP_CLOSED : GAP_COMMA;
    default:
        return token.kind >= TOKEN_EQUAL && token.kind <= TOKEN_GREATER_EQUAL ? GAP_COMPARE
                                                                              : GAP_CLOSED;
    }
}

static Gap closing_gap(Enclosure enclosure, bool is_empty) {
    if (is_empty)
        return GAP_CLOSED;
    if (enclosure == IN_GROUP)
        return GAP_GROUP_END;
    return enclosure == IN_BLOCK || enclosure == IN_STRUCT ? GAP_BLOCK_END : GAP_LIST_END;
}

static Gap find_gap(const Reader *reader, int before, Token token) {
    static const Gap opening[] = {[IN_BLOCK] = GAP_STATEMENT,
                                  [IN_STRUCT] = GAP_STATEMENT,
                                  [IN_LIST] = GAP_LIST,
                                  [IN_INDEX] = GAP_INDEX,
                                  [IN_GROUP] = GAP_GROUP};
    const Level *level = &reader->levels[reader->depth];
    const bool is_first = level->opener + 1 == reader->layout.pieces.count;
    if (token_closes(token.kind))
        return closing_gap(level->enclosure, is_first);
    if (is_first)
        return opening[level->enclosure];
    if (before == TOKEN_SEMICOLON || (before == TOKEN_CLOSE_BRACE && token.kind != TOKEN_ELSE))
        return GAP_STATEMENT;
    if (reader->ends_attribute && token.kind != TOKEN_OPEN_PAREN)
        return GAP_ATTRIBUTE;
    if (before == TOKEN_COMMA)
        return level->enclosure == IN_STRUCT ? GAP_STATEMENT : GAP_COMMA;
    if (level->enclosure == IN_BLOCK && (before == TOKEN_ASSIGN || before == TOKEN_COMPOUND_ASSIGN))
        return GAP_ASSIGN;
    if (token.kind == TOKEN_OPEN_BRACE)
        return GAP_BLOCK_START;
    return reader->ends_operand ? infix_gap(reader, token) : GAP_CLOSED;
}

// `- -x`, `1 .x` and `0.. .5` would be other tokens without it.
static bool needs_space(const char *text, Token before, Token token) {
    return (before.kind == TOKEN_MINUS && token.kind == TOKEN_MINUS) ||
           (token_is_number(before) && token.kind == TOKEN_DOT) ||
           (before.kind == TOKEN_DOTS && text[token.start] == '.');
}

static bool is_spaced(const Reader *reader, Token before, const Piece *piece) {
    const int kind = piece->token.kind;
    if (kind == TOKEN_CLOSE_PAREN || kind == TOKEN_CLOSE_BRACKET || kind == TOKEN_COMMA ||
        kind == TOKEN_SEMICOLON)
        return false;
    if (piece->has_comment || kind == TOKEN_OPEN_STEP ||
        needs_space(reader->layout.text, before, piece->token))
        return true;
    if (reader->is_prefix || gap_opens(piece->gap))
        return false;
    switch (kind) {
    case TOKEN_OPEN_PAREN:
    case TOKEN_OPEN_BRACKET: return !reader->ends_operand;
    case TOKEN_COLON: return piece->gap == GAP_CHOOSE;
    case TOKEN_CLOSE_BRACE: return piece->gap == GAP_BLOCK_END;
    case TOKEN_DOTS: return before.kind == TOKEN_COMMA;
    default: return kind != TOKEN_DOT;
    }
}

// A continued line is indented from where the left side of its operator starts.
static void find_anchor(const Reader *reader, const Piece *before, Piece *piece) {
    const Level *level = &reader->levels[reader->depth];
    const Gap gap = piece->gap;
    const int kind = piece->token.kind;
    const bool is_in_braces = level->enclosure == IN_BLOCK || level->enclosure == IN_STRUCT;
    const uint32_t outer = reader->depth ? level[-1].statement : 0;
    piece->owner = level->statement;
    piece->anchor = level->starts[GAP_ASSIGN];
    piece->is_deeper = true;
    if (gap == GAP_STATEMENT || gap == GAP_ATTRIBUTE || kind == TOKEN_CLOSE_BRACE) {
        piece->owner = piece->anchor = outer;
        piece->is_deeper = reader->depth && kind != TOKEN_CLOSE_BRACE;
    } else if (gap == GAP_BLOCK_START || kind == TOKEN_ELSE) {
        piece->anchor = level->statement;
        piece->is_deeper = false;
    } else if (token_closes(kind) || gap_opens(gap) || (gap == GAP_COMMA && !is_in_braces)) {
        piece->anchor = level->opener;
        piece->is_deeper = !token_closes(kind);
    } else if (gap <= GAP_PRODUCT) {
        piece->anchor = level->starts[gap];
    } else if (gap_is_operator(before->gap)) {
        piece->anchor = before->anchor;
    }
}

static void start_operands(Level *level, Gap gap, uint32_t at) {
    for (int tighter = gap_opens(gap) ? 0 : (int)gap + 1; tighter <= GAP_PRODUCT; tighter++)
        level->starts[tighter] = at;
}

static Enclosure enclosure_of(const Reader *reader, int opener) {
    if (opener == TOKEN_OPEN_BRACE)
        return reader->levels[reader->depth].is_struct ? IN_STRUCT : IN_BLOCK;
    if (opener == TOKEN_OPEN_PAREN)
        return reader->ends_operand ? IN_LIST : IN_GROUP;
    return reader->ends_operand ? IN_INDEX : IN_LIST;
}

static void follow_brackets(Reader *reader, Piece *piece, uint32_t at) {
    const Level *level = &reader->levels[reader->depth];
    const int kind = piece->token.kind;
    if (token_closes(kind)) {
        piece->partner = level->opener;
        reader->layout.pieces.items[level->opener].partner = at;
        piece->takes_comma = piece->gap != GAP_CLOSED && level->enclosure != IN_BLOCK &&
                             level->enclosure != IN_GROUP;
        reader->depth--;
    } else if (token_opens(kind)) {
        const Level inner = {enclosure_of(reader, kind), at, level->statement, {0}, 0, false};
        reader->levels[++reader->depth] = inner;
    }
}

static void advance(Reader *reader, Piece *piece, uint32_t at) {
    Level *level = &reader->levels[reader->depth];
    const Token token = piece->token;
    if (piece->gap == GAP_STATEMENT || piece->gap == GAP_ATTRIBUTE) {
        level->statement = at;
        level->is_struct = false;
    }
    start_operands(level, piece->gap, at);
    level->is_struct |= token.kind == TOKEN_STRUCT;
    if (piece->gap == GAP_CHOOSE)
        level->open_choices += token.kind == TOKEN_QUESTION ? 1 : -1;
    follow_brackets(reader, piece, at);

    const bool is_keyword =
        piece->gap == GAP_CLAUSE || (piece->gap == GAP_COMMA && reader->ends_operand);
    reader->is_prefix = token.kind == TOKEN_DOT || token.kind == TOKEN_DOTS ||
                        token.kind == TOKEN_ELLIPSIS || token.kind == TOKEN_AT ||
                        token.kind == TOKEN_NOT || token.kind == TOKEN_TILDE ||
                        (token.kind == TOKEN_MINUS && !reader->ends_operand);
    reader->ends_operand = (token_is_name(token) && !is_keyword) || token_is_number(token) ||
                           token.kind == TOKEN_STRING || token.kind == TOKEN_TRUE ||
                           token.kind == TOKEN_FALSE || token.kind == TOKEN_CLOSE_PAREN ||
                           token.kind == TOKEN_CLOSE_BRACKET;
    level = &reader->levels[reader->depth];
    reader->ends_attribute = level->enclosure == IN_BLOCK && level->statement < at &&
                             reader->layout.pieces.items[level->statement].token.kind == TOKEN_AT;
}

Layout layout_read(Session *session, const char *text) {
    Reader *reader = NEW(session, Reader);
    Layout *layout = &reader->layout;
    layout->text = text;
    Piece before = {.gap = GAP_CLOSED};
    PUSH(session, layout->pieces, before);
    do {
        Piece piece = scan_piece(text, before.token);
        piece.token.kind = kind_in_context(reader, before.token, piece.token);
        piece.gap = find_gap(reader, before.token.kind, piece.token);
        piece.is_spaced = is_spaced(reader, before.token, &piece);
        piece.gap_width += piece.is_spaced;
        piece.depth = reader->depth;
        piece.opener = reader->levels[reader->depth].opener;
        find_anchor(reader, &before, &piece);
        advance(reader, &piece, layout->pieces.count);
        PUSH(session, layout->pieces, piece);
        before = piece;
    } while (before.token.kind != TOKEN_END);
    return *layout;
}
