// Decides where lines end, and how far each is indented.
#include "cli/format/layout.h"

#include <limits.h>

// The gaps inside a statement are owned by it, or by statements that start after it.
static bool is_inside(const Piece *piece, uint32_t statement) {
    return piece->token.kind != TOKEN_END && piece->owner >= statement;
}

// A statement on several lines has no block on one line, and nor has any statement around it.
static void make_tall(Piece *pieces, uint32_t statement) {
    for (; !pieces[statement].is_tall; statement = pieces[statement].owner) {
        pieces[statement].is_tall = true;
        for (Piece *piece = &pieces[statement + 1]; is_inside(piece, statement); piece++)
            piece->is_broken |= piece->owner == statement &&
                                (piece->gap == GAP_STATEMENT || piece->gap == GAP_BLOCK_END);
    }
}

// A signature on several lines gives each clause its own, unless it has just one.
static void make_signature_tall(Piece *pieces, uint32_t statement) {
    Piece *clause = NULL;
    pieces[statement].has_tall_signature = true;
    for (Piece *piece = &pieces[statement + 1]; is_inside(piece, statement); piece++) {
        if (piece->gap != GAP_CLAUSE)
            continue;
        if (clause)
            clause->is_broken = piece->is_broken = true;
        clause = piece;
    }
}

// Its closing bracket stands alone, even where the list is an item of another.
static void open_list(Piece *pieces, uint32_t opener) {
    Piece *closer = &pieces[pieces[opener].partner];
    pieces[opener + 1].is_broken = closer->is_broken = true;
    if (closer[1].token.kind == TOKEN_COMMA && closer[1].depth &&
        pieces[closer[1].opener + 1].is_broken)
        closer[2].is_broken = true;
}

static void add_break(Piece *pieces, uint32_t at) {
    Piece *piece = &pieces[at];
    const uint32_t first = piece->opener + 1;
    const bool is_in_list = pieces[first].gap == GAP_LIST || pieces[first].gap == GAP_INDEX;
    piece->is_broken = true;
    make_tall(pieces, piece->owner);
    if (is_in_list && (at == first || piece->gap == GAP_COMMA || piece->gap == GAP_LIST_END))
        open_list(pieces, piece->opener);
    const bool is_in_signature = piece->gap > GAP_ATTRIBUTE && piece->gap < GAP_BLOCK_START;
    if (is_in_signature && !pieces[piece->owner].has_tall_signature)
        make_signature_tall(pieces, piece->owner);
}

static bool is_pinned(const Piece *piece) {
    return piece->had_break && piece->has_comment;
}

static void keep_breaks(Layout *layout) {
    Piece *pieces = layout->pieces.items;
    make_tall(pieces, 0);
    pieces[layout->pieces.count - 1].is_broken = true;
    for (uint32_t at = 1; at < layout->pieces.count; at++) {
        const Gap gap = pieces[at].gap;
        if (!pieces[at].had_break)
            continue;
        if (is_pinned(&pieces[at]) || (gap != GAP_CLOSED && gap != GAP_BLOCK_START))
            add_break(pieces, at);
        else if (gap_is_operator(pieces[at - 1].gap))
            add_break(pieces, at - 1);
        else if (pieces[at].token.kind == TOKEN_ELSE)
            make_tall(pieces, pieces[at].owner);
    }
}

// In `a + t * (b + t * (c + ...))` the lines stand in a column, and not on a stair.
static bool continues_nest(const Piece *pieces, uint32_t line, uint32_t at) {
    const Piece *outer = &pieces[line], *inner = &pieces[at];
    return outer->gap == GAP_GROUP && inner->gap == GAP_GROUP && inner->depth > outer->depth &&
           pieces[line - 1].partner - pieces[at - 1].partner == inner->depth - outer->depth;
}

static uint32_t indent_at(const Piece *pieces, uint32_t line_before, uint32_t at) {
    if (continues_nest(pieces, line_before, at))
        return pieces[line_before].indent;
    return pieces[pieces[at].anchor].indent + (pieces[at].is_deeper ? INDENT : 0);
}

// With the comma that will follow it.
static uint32_t full_width(const Piece *piece) {
    return piece->width + (piece[1].is_broken && piece[1].takes_comma);
}

static bool rest_fits(const Piece *pieces, const Piece *piece) {
    uint32_t column = pieces[piece->anchor].indent + INDENT + piece->width;
    for (; piece->token.kind != TOKEN_SEMICOLON && column <= LINE_WIDTH; piece++) {
        if (piece[1].is_broken)
            return false;
        column += piece[1].gap_width + piece[1].width;
    }
    return column <= LINE_WIDTH;
}

// Whether `+ t * (...)` ends its expression and is too long for a line. If it were moved down, so
// would be each like it inside, and the lines would make a stair.
static bool leads_to_long_group(const Piece *pieces, const Piece *piece) {
    const Piece *last = piece + 1;
    for (; last[1].gap != GAP_GROUP; last++)
        if (last[1].depth != piece->depth || last[1].gap <= piece->gap || gap_closes(last[1].gap))
            return false;
    last = &pieces[last->partner];
    uint32_t column = pieces[piece->anchor].indent + INDENT;
    for (; piece <= last && column <= LINE_WIDTH; piece++)
        column += piece->gap_width + piece->width;
    return column > LINE_WIDTH && !gap_is_operator(last[1].gap);
}

// How bad it is to break a long line here; UINT_MAX if it must not be.
static unsigned break_cost(const Piece *pieces, const Piece *piece) {
    Gap gap = piece->gap;
    if (gap <= GAP_CLAUSE)
        return gap;
    if (gap > GAP_INDEX || (gap == GAP_ASSIGN && !rest_fits(pieces, piece)))
        return UINT_MAX;
    if ((gap == GAP_SUM || gap == GAP_PRODUCT) && leads_to_long_group(pieces, piece))
        return UINT_MAX;
    // A value is better moved down whole than cut anywhere but at `? :`, `||` or `&&`.
    const unsigned rank = gap == GAP_ASSIGN ? 2 * GAP_AND + 1 : 2 * gap;
    return (piece->depth + !gap_opens(gap)) * 2 * GAP_CLOSED + rank;
}

// Gives the first piece of the next line. If this one is too long it gives 0, having broken it.
static uint32_t lay_line(Piece *pieces, uint32_t first) {
    uint32_t column = pieces[first].indent + full_width(&pieces[first]), best = 0;
    unsigned least = UINT_MAX;
    for (uint32_t at = first + 1;; at++) {
        Piece *piece = &pieces[at];
        // After a continued line, a brace keeps the body apart from it.
        if (piece->gap == GAP_BLOCK_START)
            piece->is_broken =
                is_pinned(piece) || pieces[first].indent > pieces[piece->owner].indent;
        if (piece->is_broken)
            return at;
        piece->indent = pieces[first].indent;
        const unsigned cost = break_cost(pieces, piece);
        if (cost < least || (cost == least && cost != UINT_MAX && cost != GAP_STATEMENT)) {
            least = cost;
            best = at;
        }
        column += piece->gap_width + full_width(piece);
        if (column > LINE_WIDTH && best) {
            add_break(pieces, best);
            return 0;
        }
    }
}

// True if every line fitted, or could not be broken.
static bool lay_lines(Layout *layout) {
    Piece *pieces = layout->pieces.items;
    bool is_settled = true;
    for (uint32_t before = 0, first = 1; first + 1 < layout->pieces.count;) {
        pieces[first].indent = indent_at(pieces, before, first);
        const uint32_t next = lay_line(pieces, first);
        is_settled &= next != 0;
        if (next) {
            before = first;
            first = next;
        }
    }
    return is_settled;
}

// Gives every break the consequences that it would have if the author had written it.
static void spread_breaks(Layout *layout) {
    Piece *pieces = layout->pieces.items;
    for (uint32_t count = 0, before = 1; count != before;) {
        before = count;
        count = 0;
        for (uint32_t at = 1; at < layout->pieces.count; at++) {
            if (pieces[at].is_broken && pieces[at].gap != GAP_BLOCK_START)
                add_break(pieces, at);
        }
        for (uint32_t at = 1; at < layout->pieces.count; at++)
            count += pieces[at].is_broken;
    }
}

void layout_break_lines(Layout *layout) {
    keep_breaks(layout);
    // A break can bring about another on a line that has been passed.
    do
        spread_breaks(layout);
    while (!lay_lines(layout));
}
