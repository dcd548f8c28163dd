// Thread coarsening: rewrites a map kernel over indexes as one over tiles of them.
#include "schedule/jam.h"
#include "schedule/scheduler.h"

// One axis, cut into tiles. A tile's indexes are `first + k * stride`, k below `count`.
typedef struct {
    IrAxis axis;
    IrExpr *first;
    uint32_t count, stride;
} Cut;

static IrExpr *start_of(Builder *b, const Cut *cut) {
    return make_unchecked_copy(b, cut->axis.start);
}

static IrExpr *end_of(Builder *b, const Cut *cut) {
    return make_unchecked_copy(b, cut->axis.end);
}

// Neighbouring indexes. The tiles start `padding` before the axis does, and up to a tile more if
// they are shifted.
static IrExpr *cut_in_runs(Builder *b, Cut *cut, IrVar *tile, uint32_t padding, IrExpr *shift) {
    IrExpr *origin = make_plus(b, start_of(b, cut), -(int64_t)padding);
    IrExpr *length = make_binary(b, OP_SUBTRACT, end_of(b, cut), make_copy(b, origin));
    cut->first =
        make_binary(b, OP_ADD, origin, make_scaled(b, OP_MULTIPLY, make_ref(b, tile), cut->count));
    if (shift) {
        shift = make_frozen(b, "shift", make_scaled(b, OP_BIT_AND, shift, cut->count - 1));
        cut->first = make_binary(b, OP_SUBTRACT, cut->first, shift);
        length = make_plus(b, length, cut->count - 1);
    }
    return make_scaled(b, OP_CEIL_DIV, length, cut->count);
}

static IrExpr *cut_in_strides(Builder *b, Cut *cut, IrVar *tile) {
    const int64_t span = (int64_t)cut->stride * cut->count;
    IrExpr *group = make_scaled(b, OP_DIVIDE, make_ref(b, tile), cut->stride);
    IrExpr *skipped = make_scaled(b, OP_MULTIPLY, group, span - cut->stride);
    cut->first = make_binary(b, OP_ADD, start_of(b, cut),
                             make_binary(b, OP_ADD, skipped, make_ref(b, tile)));
    IrExpr *length = make_binary(b, OP_SUBTRACT, end_of(b, cut), start_of(b, cut));
    return make_scaled(b, OP_MULTIPLY, make_scaled(b, OP_CEIL_DIV, length, span), cut->stride);
}

static Cut cut_axis(Scheduler *s, uint32_t t) {
    Builder *b = &s->b;
    const Tile *tile = &s->result.tile;
    const IrAxisList *axes = &s->unit->kernel->axes;
    if (tile->counts[t] == 1)
        return (Cut){.count = 1};
    IrAxis *axis = &axes->items[axes->count - 1 - t];
    const bool is_strided = t == COLUMNS && !tile->is_adjacent;
    Cut cut = {*axis, .count = tile->counts[t], .stride = is_strided ? s->result.block[0] : 1};
    const char *name = axis->index->name;
    IrVar *index =
        make_variable(b, VAR_INDEX, session_format(b->session, "%s_tile", name), I64_TYPE);
    IrExpr *shift = tile->is_skewed ? row_skew(s) : NULL;
    *axis =
        (IrAxis){index, make_long(b, 0),
                 is_strided ? cut_in_strides(b, &cut, index)
                            : cut_in_runs(b, &cut, index, t == COLUMNS ? tile->padding : 0, shift)};
    cut.first = make_frozen(b, session_format(b->session, "%s_first", name), cut.first);
    return cut;
}

static IrExpr *index_in(Builder *b, const Cut *cut, uint32_t k) {
    return make_plus(b, make_copy(b, cut->first), (int64_t)k * cut->stride);
}

static IrExpr *is_within(Builder *b, const Cut *cut, uint32_t first, uint32_t last) {
    if (cut->count == 1)
        return NULL;
    return make_and(b, make_binary(b, OP_GREATER_EQUAL, index_in(b, cut, first), start_of(b, cut)),
                    make_binary(b, OP_LESS, index_in(b, cut, last), end_of(b, cut)));
}

static IrStmt *loop_over(Builder *b, const Cut *cut, IrStmt *body) {
    if (cut->count == 1)
        return body;
    const IrChain outer = begin_chain(b);
    IrExpr *start = make_binary(b, OP_MAX, index_in(b, cut, 0), start_of(b, cut));
    IrExpr *end = make_binary(b, OP_MIN, index_in(b, cut, cut->count), end_of(b, cut));
    add_for(b, cut->axis.index, start, end, make_long(b, cut->stride), body)->unroll = 1;
    return end_chain(b, outer);
}

static void bind_indexes(Jam *jam, const Cut *cut, uint32_t axis, bool is_masked) {
    Builder *b = jam->b;
    for (uint32_t k = 0; cut->count > 1 && k < cut->count; k++) {
        IrExpr *index = index_in(b, cut, k);
        if (is_masked)
            index = make_binary(b, OP_MIN, make_binary(b, OP_MAX, index, start_of(b, cut)),
                                make_plus(b, end_of(b, cut), -1));
        jam_bind(jam, axis, k, cut->axis.index, index, is_masked ? is_within(b, cut, k, k) : NULL);
    }
}

static IrStmt *jammed_tile(Scheduler *s, const Accesses *accesses, const Cut *cuts,
                           bool is_masked) {
    const uint32_t rank = s->unit->kernel->axes.count;
    Jam *jam = NEW(s->unit->scratch, Jam);
    *jam = (Jam){&s->b, s->unit->scratch, accesses, &s->shared_ifs, .rank = rank};
    for (uint32_t a = 0; a < rank; a++)
        jam->counts[a] = rank - 1 - a < TILE_RANK ? cuts[rank - 1 - a].count : 1;
    jam_begin(jam);
    const IrChain outer = begin_chain(&s->b);
    for (uint32_t t = TILE_RANK; t-- > 0;)
        bind_indexes(jam, &cuts[t], rank - 1 - t, is_masked);
    ir_append(&s->b.out, jam_chain(jam, s->unit->kernel->body));
    return end_chain(&s->b, outer);
}

// Tiles are counted in an axis' own direction, so these tell range analysis that it is not empty.
static void require_indexes(Builder *b, const Cut *cut) {
    if (cut->count > 1)
        PUSH(b->session, b->function->requirements,
             make_binary(b, OP_LESS, start_of(b, cut), end_of(b, cut)));
}

bool coarsen_threads(Scheduler *s) {
    Builder *b = &s->b;
    IrFunction *kernel = s->unit->kernel;
    const Tile *tile = &s->result.tile;
    const Accesses *accesses = unit_accesses(s->unit);
    const uint32_t size = tile_size(tile);
    Cut cuts[TILE_RANK];
    remark(s, kernel->span, "coarsened: a thread takes %u indexes, in %u %s of %u", size,
           size / tile->counts[COLUMNS], size == tile->counts[COLUMNS] ? "row" : "rows",
           tile->counts[COLUMNS]);
    b->span = kernel->span;
    IrExpr *is_whole = NULL;
    for (uint32_t t = TILE_RANK; t-- > 0;) {
        cuts[t] = cut_axis(s, t);
        is_whole = make_and(b, is_whole, is_within(b, &cuts[t], 0, cuts[t].count - 1));
        require_indexes(b, &cuts[t]);
    }
    if (tile->masks_edges && !tile->is_adjacent) {
        ir_append(&b->out, jammed_tile(s, accesses, cuts, true));
    } else {
        s->whole = add_stmt(b, IR_IF, is_whole);
        s->whole->body = jammed_tile(s, accesses, cuts, false);
        s->whole->otherwise =
            tile->masks_edges ? jammed_tile(s, accesses, cuts, true) : kernel->body;
        b->span = kernel->span;
        for (uint32_t t = 0; !tile->masks_edges && t < TILE_RANK; t++)
            s->whole->otherwise = loop_over(b, &cuts[t], s->whole->otherwise);
    }
    kernel->body = end_chain(b, (IrChain){0});
    return true;
}
