// Thread coarsening: rewrites a map kernel over indexes as one over tiles of them.
//
// The indexes of a tile go through the body together, statement by statement (unroll-and-jam). What
// does not follow an axis is done once for all the indexes along it, so a loop that they all run
// alike stays one loop, with a register for each index.
#include "ir/clone.h"
#include "schedule/scheduler.h"

// One axis, cut into tiles. A tile's indexes are `first + k * stride`, k below `count`.
typedef struct {
    IrAxis axis;
    IrExpr *first;
    uint32_t count, stride;
} Cut;

// Some of a tile's indexes: a bit for each.
typedef uint64_t Positions;

typedef struct {
    Scheduler *s;
    const Accesses *accesses;
    Cut cuts[TILE_RANK];
    uint32_t rank, size;
    Cloner cloners[MOST_IN_TILE]; // for each position, columns varying fastest
    IrExpr *active[MOST_IN_TILE]; // at a masked edge: whether the position is within the axes
} Coarsener;

#define EACH_POSITION(position, positions)                                                         \
    for (uint32_t position = 0; position < MOST_IN_TILE; position++)                               \
        if ((positions) >> position & 1)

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

static uint32_t coordinate(const Coarsener *c, uint32_t position, uint32_t t) {
    for (uint32_t inner = 0; inner < t; inner++)
        position /= c->cuts[inner].count;
    return position % c->cuts[t].count;
}

// Those of `all` that are level with its first along the axes.
static Positions first_alike(const Coarsener *c, Positions all, AxisSet axes) {
    const uint32_t first = (uint32_t)__builtin_ctzll(all);
    for (uint32_t t = 0; t < TILE_RANK && t < c->rank; t++)
        if (axes & (ANY_AXIS | 1U << (c->rank - 1 - t)))
            EACH_POSITION(position, all)
    if (coordinate(c, position, t) != coordinate(c, first, t))
        all &= ~((Positions)1 << position);
    return all;
}

static bool is_changing_element(const Coarsener *c, const IrExpr *expr) {
    const IrVar *view = expr->kind == IR_ELEMENT ? viewed_parameter(expr->operands[0]) : NULL;
    return view && c->accesses->follows[view->id];
}

static void mask_reads(Coarsener *c, IrExpr **slot, const IrExpr *active) {
    Builder *b = &c->s->b;
    IrExpr *expr = *slot;
    for (uint32_t i = 0; i < expr->operand_count; i++)
        mask_reads(c, &expr->operands[i], active);
    if (is_changing_element(c, expr))
        *slot = make_choice(b, make_copy(b, active), expr, make_zero(b, expr->type));
}

static void add_masked(Coarsener *c, IrStmt *stmt, const IrExpr *active) {
    Builder *b = &c->s->b;
    if (active && stmt->target && is_changing_element(c, ir_whole(stmt->target))) {
        add_if(b, make_copy(b, active), stmt, NULL);
        return;
    }
    IrExpr **slots[] = {&stmt->target, &stmt->value, &stmt->end, &stmt->step};
    for (size_t i = 0; active && i < COUNT_OF(slots); i++)
        if (*slots[i])
            mask_reads(c, slots[i], active);
    ir_append(&b->out, stmt);
}

static void spell_out_target(Builder *b, IrExpr **slot, const IrExpr *target) {
    if ((*slot)->kind == IR_TARGET) {
        *slot = make_copy(b, target);
        return;
    }
    for (uint32_t i = 0; i < (*slot)->operand_count; i++)
        spell_out_target(b, &(*slot)->operands[i], target);
}

// Whether all the values can come before all the stores, with the first fault unchanged.
static bool can_split(const Coarsener *c, const IrStmt *stmt) {
    if (stmt->kind != IR_ASSIGN || c->active[0] || !is_changing_element(c, stmt->target))
        return false;
    const Access *access = map_get_address(&c->accesses->by_element, stmt->target);
    return indexes_are_droppable(access) && !(effects_of_expr(stmt->value) & EFFECTS_ORDERED) &&
           (access->is_read || !node_is_unproved(stmt->target) || !expr_may_fault(stmt->value));
}

// With no store between them, the reads of a view that changes can still be one vector.
static void add_values_then_stores(Coarsener *c, const IrStmt *stmt, Positions all) {
    Builder *b = &c->s->b;
    const char *name = session_format(b->session, "%s_value", ir_root(stmt->target)->name);
    IrChain stores = {0};
    EACH_POSITION(position, all) {
        IrStmt *store = clone_stmt(&c->cloners[position], stmt);
        spell_out_target(b, &store->value, store->target);
        store->value = make_frozen(b, name, store->value);
        ir_append(&stores, store);
    }
    ir_append(&b->out, stores.first);
}

static IrStmt *jammed_chain(Coarsener *c, IrStmt *chain, Positions all);

static void add_shared(Coarsener *c, const IrStmt *stmt, Positions together) {
    const uint32_t first = (uint32_t)__builtin_ctzll(together);
    IrStmt head = *stmt;
    head.body = head.otherwise = NULL;
    IrStmt *copy = clone_stmt(&c->cloners[first], &head);
    EACH_POSITION(position, stmt->var ? together : 0)
    clone_replace(&c->cloners[position], stmt->var, make_ref(&c->s->b, copy->var));
    copy->body = jammed_chain(c, stmt->body, together);
    copy->otherwise = jammed_chain(c, stmt->otherwise, together);
    if (copy->kind == IR_IF && c->cuts[COLUMNS].count > 1 && (together >> first & 2))
        map_put_address(c->s->unit->scratch, &c->s->shared_ifs, copy, copy);
    add_masked(c, copy, c->active[first]);
}

static IrStmt *jammed_chain(Coarsener *c, IrStmt *chain, Positions all) {
    Builder *b = &c->s->b;
    const IrChain outer = begin_chain(b);
    EACH_STATEMENT (stmt, chain) {
        b->span = stmt->span;
        if ((all & (all - 1)) && can_split(c, stmt)) {
            add_values_then_stores(c, stmt, all);
            continue;
        }
        const AxisSet axes = statement_follows(c->accesses, stmt);
        for (Positions left = all, together; left; left &= ~together) {
            together = first_alike(c, left, axes);
            add_shared(c, stmt, together);
        }
    }
    return end_chain(b, outer);
}

static void bind_indexes(Coarsener *c, uint32_t t, bool is_masked) {
    Builder *b = &c->s->b;
    const Cut *cut = &c->cuts[t];
    for (uint32_t k = 0; cut->count > 1 && k < cut->count; k++) {
        IrExpr *index = index_in(b, cut, k);
        if (is_masked)
            index = make_binary(b, OP_MIN, make_binary(b, OP_MAX, index, start_of(b, cut)),
                                make_plus(b, end_of(b, cut), -1));
        index = make_ref(b, add_let(b, cut->axis.index->name, index));
        for (uint32_t position = 0; position < c->size; position++) {
            if (coordinate(c, position, t) != k)
                continue;
            clone_replace(&c->cloners[position], cut->axis.index, index);
            if (is_masked)
                c->active[position] = make_and(b, c->active[position], is_within(b, cut, k, k));
        }
    }
}

static IrStmt *jammed_tile(Coarsener *c, IrStmt *body, bool is_masked) {
    Builder *b = &c->s->b;
    const IrChain outer = begin_chain(b);
    Positions all = 0;
    for (uint32_t position = 0; position < c->size; position++) {
        c->cloners[position] = (Cloner){.session = b->session, .owner = b->function};
        all |= (Positions)1 << position;
    }
    for (uint32_t t = TILE_RANK; t-- > 0;)
        bind_indexes(c, t, is_masked);
    ir_append(&b->out, jammed_chain(c, body, all));
    return end_chain(b, outer);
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
    Coarsener *c = NEW(s->unit->scratch, Coarsener);
    *c =
        (Coarsener){s, unit_accesses(s->unit), .rank = kernel->axes.count, .size = tile_size(tile)};
    remark(s, kernel->span, "coarsened: a thread takes %u indexes, in %u %s of %u", c->size,
           c->size / tile->counts[COLUMNS], c->size == tile->counts[COLUMNS] ? "row" : "rows",
           tile->counts[COLUMNS]);
    b->span = kernel->span;
    IrExpr *is_whole = NULL;
    for (uint32_t t = TILE_RANK; t-- > 0;) {
        c->cuts[t] = cut_axis(s, t);
        is_whole = make_and(b, is_whole, is_within(b, &c->cuts[t], 0, c->cuts[t].count - 1));
        require_indexes(b, &c->cuts[t]);
    }
    if (tile->masks_edges && !tile->is_adjacent) {
        ir_append(&b->out, jammed_tile(c, kernel->body, true));
    } else {
        s->whole = add_stmt(b, IR_IF, is_whole);
        s->whole->body = jammed_tile(c, kernel->body, false);
        s->whole->otherwise = tile->masks_edges ? jammed_tile(c, kernel->body, true) : kernel->body;
        b->span = kernel->span;
        for (uint32_t t = 0; !tile->masks_edges && t < TILE_RANK; t++)
            s->whole->otherwise = loop_over(b, &c->cuts[t], s->whole->otherwise);
    }
    kernel->body = end_chain(b, (IrChain){0});
    return true;
}
