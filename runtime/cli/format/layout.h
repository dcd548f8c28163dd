// A file as the formatter sees it: its tokens, and what may happen in the gap before each.
//
// pieces.c finds the gaps, breaks.c decides which of them end a line, and format.c prints them. A
// line break is kept if it stands in a gap that may have one, and is added only in such gaps, so a
// second run changes nothing.
#ifndef AMBI_CLI_FORMAT_LAYOUT_H
#define AMBI_CLI_FORMAT_LAYOUT_H

#include "syntax/parse.h"

enum { LINE_WIDTH = 100, INDENT = 4 };

typedef enum {
    // Where a long line may be broken, the best first.
    GAP_STATEMENT, // before one, or before a declaration or a field
    GAP_ATTRIBUTE, // after one
    GAP_CLAUSE,    // before a signature's `for`, `groups`, `threads` or `requires`
    GAP_COMMA,     // after one, or before `step`
    GAP_ASSIGN,    // after the operator, unlike those that follow
    GAP_CHOOSE,
    GAP_OR,
    GAP_AND,
    GAP_COMPARE,
    GAP_BIT_OR,
    GAP_BIT_XOR,
    GAP_BIT_AND,
    GAP_SHIFT,
    GAP_SUM,
    GAP_PRODUCT,
    GAP_LIST,  // after the bracket that opens a call, an array or parameters
    GAP_GROUP, // after a parenthesis around an expression
    GAP_INDEX, // after any other `[`
    // Broken only as a consequence, or by the author.
    GAP_BLOCK_START,
    GAP_BLOCK_END,
    GAP_LIST_END,
    GAP_GROUP_END,
    GAP_CLOSED, // broken only by a comment
} Gap;

// The numbers that name other pieces are indexes.
typedef struct {
    Token token;
    uint32_t gap_start; // in the text; it may hold comments, and a list's last comma
    Gap gap;
    uint32_t gap_width, width; // of the gap only if it is not broken
    uint32_t depth;            // of the brackets around the gap
    uint32_t opener;           // the innermost of them
    uint32_t partner;          // of a bracket
    uint32_t owner;            // the first piece of the statement that the gap is inside
    uint32_t anchor;           // a line that starts here is indented from that piece's line
    bool is_deeper;            // and by one step more
    bool is_spaced;            // from the piece before
    bool takes_comma;          // it closes a list, which has a last comma if this starts a line
    bool had_break, has_comment;
    bool hugs_comment; // the gap starts with a `/* */` that is not spaced from the bracket before

    bool is_broken;
    uint32_t indent;                  // of its line
    bool is_tall, has_tall_signature; // of a statement that has several lines
} Piece;

// The first piece stands for the file, and the last is its end.
typedef struct {
    const char *text;
    LIST(Piece) pieces;
} Layout;

static inline bool token_opens(int kind) {
    return kind == TOKEN_OPEN_PAREN || kind == TOKEN_OPEN_BRACKET || kind == TOKEN_OPEN_BRACE;
}

static inline bool token_closes(int kind) {
    return kind == TOKEN_CLOSE_PAREN || kind == TOKEN_CLOSE_BRACKET || kind == TOKEN_CLOSE_BRACE;
}

static inline bool gap_is_operator(Gap gap) {
    return gap >= GAP_CHOOSE && gap <= GAP_PRODUCT;
}

static inline bool gap_opens(Gap gap) {
    return gap >= GAP_LIST && gap <= GAP_INDEX;
}

static inline bool gap_closes(Gap gap) {
    return gap >= GAP_BLOCK_END && gap <= GAP_GROUP_END;
}

// The text must parse.
Layout layout_read(Session *session, const char *text);
void layout_break_lines(Layout *layout);

// In a terminal's cells, up to the first line end.
uint32_t layout_width(const char *text, uint32_t start, uint32_t end);
// As lexer_scan, but it passes over a comma that ends a list.
Token layout_scan(const char *text, uint32_t offset);

#endif
