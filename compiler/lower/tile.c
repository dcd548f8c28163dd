// Rewrites a map kernel over indexes as one over tiles of them.
//
// A whole tile runs a copy of the body for each of its indexes, in one straight line. A tile at an
// edge runs the body in loops.
#include "ir/clone.h"
#include "lower/rewrite.h"

// One axis of the kernel, cut into tiles. A tile's indexes are `first + k * stride`, k below
// `count`.
typedef struct {
    IrAxis axis;
    IrVar *tile;
    IrExpr *first;
    uint32_t count, stride;
} Cut;

// A view whose elements in the tile are kept in registers, a row to a variable.
typedef struct {
    IrVar *view;
    Ownership ownership;
    IrVar *rows[MOST_TILE_ROWS];
} Owned;

typedef struct {
    Builder b;
    IrFunction *kernel;
    Cut row, column; // `row.tile` is NULL for a kernel with one axis
    LIST(Owned) owned;
    uint32_t at_row, at_column; // of the copy being made
} Tiler;

static IrExpr *make_long(Builder *b, int64_t value) {
    return make_int(b, I64_TYPE, value);
}

static IrExpr *start_of(Builder *b, const Cut *cut) {
    return make_unchecked_copy(b, cut->axis.start);
}

static IrExpr *end_of(Builder *b, const Cut *cut) {
    return make_unchecked_copy(b, cut->axis.end);
}

static IrExpr *make_scaled(Builder *b, Operation operation, IrExpr *value, int64_t constant) {
    return make_binary(b, operation, value, make_long(b, constant));
}

// Neighbouring indexes. The tiles start `padding` before the axis does.
static IrExpr *cut_in_runs(Builder *b, Cut *cut, uint32_t padding) {
    IrExpr *origin = make_plus(b, start_of(b, cut), -(int64_t)padding);
    IrExpr *length = make_binary(b, OP_SUBTRACT, end_of(b, cut), make_copy(b, origin));
    cut->first = make_binary(b, OP_ADD, origin,
                             make_scaled(b, OP_MULTIPLY, make_ref(b, cut->tile), cut->count));
    return make_scaled(b, OP_CEIL_DIV, length, cut->count);
}

// Indexes a group apart, so that each access of a warp is still to neighbours.
static IrExpr *cut_in_strides(Builder *b, Cut *cut) {
    const int64_t span = (int64_t)cut->stride * cut->count;
    IrExpr *group = make_scaled(b, OP_DIVIDE, make_ref(b, cut->tile), cut->stride);
    IrExpr *skipped = make_scaled(b, OP_MULTIPLY, group, span - cut->stride);
    cut->first = make_binary(b, OP_ADD, start_of(b, cut),
                             make_binary(b, OP_ADD, skipped, make_ref(b, cut->tile)));
    IrExpr *length = make_binary(b, OP_SUBTRACT, end_of(b, cut), start_of(b, cut));
    return make_scaled(b, OP_MULTIPLY, make_scaled(b, OP_CEIL_DIV, length, span), cut->stride);
}

static Cut cut_axis(Builder *b, IrAxis *axis, uint32_t count, uint32_t stride, uint32_t padding) {
    const char *name = axis->index->name;
    Cut cut = {.axis = *axis, .count = count, .stride = stride};
    cut.tile = make_variable(b, VAR_INDEX, session_format(b->session, "%s_tile", name), I64_TYPE);
    *axis = (IrAxis){cut.tile, make_long(b, 0),
                     stride == 1 ? cut_in_runs(b, &cut, padding) : cut_in_strides(b, &cut)};
    cut.first = make_frozen(b, session_format(b->session, "%s_first", name), cut.first);
    return cut;
}

static IrExpr *index_in(Builder *b, const Cut *cut, uint32_t position) {
    return make_plus(b, make_copy(b, cut->first), (int64_t)position * cut->stride);
}

static IrExpr *is_whole(Builder *b, const Cut *cut) {
    if (!cut->tile)
        return NULL;
    return make_and(b, make_binary(b, OP_GREATER_EQUAL, index_in(b, cut, 0), start_of(b, cut)),
                    make_binary(b, OP_LESS, index_in(b, cut, cut->count - 1), end_of(b, cut)));
}

static IrStmt *loop_over(Builder *b, const Cut *cut, IrStmt *body) {
    if (!cut->tile)
        return body;
    const IrChain outer = begin_chain(b);
    IrExpr *start = make_binary(b, OP_MAX, index_in(b, cut, 0), start_of(b, cut));
    IrExpr *end = make_binary(b, OP_MIN, index_in(b, cut, cut->count), end_of(b, cut));
    add_for(b, cut->axis.index, start, end, make_long(b, cut->stride), body)->unroll = 1;
    return end_chain(b, outer);
}

static void use_owned_row(IrExpr *expr, void *context) {
    Tiler *tiler = context;
    Builder *b = &tiler->b;
    for (uint32_t i = 0; i < tiler->owned.count; i++) {
        const Owned *owned = &tiler->owned.items[i];
        if (is_element_of(expr, owned->view))
            *expr = *make_index(b, make_ref(b, owned->rows[tiler->at_row]),
                                make_int(b, I32_TYPE, tiler->at_column));
    }
}

static void add_unrolled(Builder *b, Cloner *cloner, IrStmt *chain);

static IrStmt *unrolled_chain(Builder *b, Cloner *cloner, IrStmt *chain) {
    const IrChain outer = begin_chain(b);
    add_unrolled(b, cloner, chain);
    return end_chain(b, outer);
}

// Unrolling a filter's small loops shows which of its reads are neighbours.
static void add_unrolled(Builder *b, Cloner *cloner, IrStmt *chain) {
    EACH_STATEMENT (stmt, chain) {
        if (stmt->kind == IR_FOR) {
            const int64_t step = (stmt->counts_down ? -1 : 1) * (int64_t)stmt->step->bits;
            for (int64_t trip = 0, trips = unrolled_trips(stmt); trip < trips; trip++) {
                const Bits index = stmt->value->bits + (Bits)trip * (Bits)step;
                clone_replace(cloner, stmt->var, make_int(b, stmt->var->type, (int64_t)index));
                add_unrolled(b, cloner, stmt->body);
            }
            continue;
        }
        IrStmt head = *stmt;
        head.body = head.otherwise = NULL;
        IrStmt *copy = clone_stmt(cloner, &head);
        copy->body = unrolled_chain(b, cloner, stmt->body);
        copy->otherwise = unrolled_chain(b, cloner, stmt->otherwise);
        ir_append(&b->out, copy);
    }
}

static void bind_position(Tiler *tiler, Cloner *cloner, const Cut *cut, uint32_t position) {
    if (!cut->tile)
        return;
    IrVar *index = clone_variable(cloner, cut->axis.index);
    index->kind = VAR_LET;
    add_declaration(&tiler->b, index, index_in(&tiler->b, cut, position));
}

static void add_copies(Tiler *tiler, IrStmt *body) {
    Builder *b = &tiler->b;
    Cloner cloner = {.session = b->session, .owner = tiler->kernel};
    for (tiler->at_row = 0; tiler->at_row < tiler->row.count; tiler->at_row++) {
        bind_position(tiler, &cloner, &tiler->row, tiler->at_row);
        for (tiler->at_column = 0; tiler->at_column < tiler->column.count; tiler->at_column++) {
            bind_position(tiler, &cloner, &tiler->column, tiler->at_column);
            IrStmt *copy = unrolled_chain(b, &cloner, body);
            ir_walk(copy, &(IrWalk){.expr = use_owned_row, .context = tiler});
            ir_append(&b->out, copy);
        }
    }
}

// Loads one row of the tile, or stores `value` to it. view_ownership has shown it to be in range.
static IrExpr *move_owned_row(Tiler *tiler, IrVar *view, uint32_t row, IrExpr *value) {
    Builder *b = &tiler->b;
    const uint32_t rank = view->type->count;
    IrExpr *indexes[MAX_RANK];
    for (uint32_t d = 0; d + 1 < rank; d++)
        indexes[d] = d + 2 < rank ? make_ref(b, tiler->kernel->axes.items[d].index)
                                  : index_in(b, &tiler->row, row);
    return make_unchecked_run(b, make_unchecked_row(b, view, indexes),
                              index_in(b, &tiler->column, 0), tiler->column.count, value);
}

static IrStmt *whole_tile(Tiler *tiler, IrStmt *body) {
    Builder *b = &tiler->b;
    const IrChain outer = begin_chain(b);
    for (uint32_t i = 0; i < tiler->owned.count; i++) {
        Owned *owned = &tiler->owned.items[i];
        const char *name = session_format(b->session, "%s_block", owned->view->name);
        for (uint32_t row = 0; row < tiler->row.count; row++) {
            IrExpr *loaded = move_owned_row(tiler, owned->view, row, NULL);
            owned->rows[row] =
                add_var(b, name, loaded->type, owned->ownership == OWNED_UPDATED ? loaded : NULL);
        }
    }
    add_copies(tiler, body);
    for (uint32_t i = 0; i < tiler->owned.count; i++) {
        const Owned *owned = &tiler->owned.items[i];
        for (uint32_t row = 0; row < tiler->row.count; row++)
            add_stmt(b, IR_EVALUATE,
                     move_owned_row(tiler, owned->view, row, make_ref(b, owned->rows[row])));
    }
    return end_chain(b, outer);
}

static void find_owned(Tiler *tiler) {
    const IrVarList *parameters = &tiler->kernel->parameters;
    for (uint32_t i = 0; i < parameters->count; i++) {
        const Owned owned = {
            parameters->items[i], view_ownership(tiler->kernel, parameters->items[i]), {0}};
        if (owned.ownership != OWNED_NOT)
            PUSH(tiler->b.session, tiler->owned, owned);
    }
}

void apply_tile(Session *session, IrFunctionList functions, Tile tile, const Premises *premises) {
    IrFunction *kernel = functions.items[functions.count - 1];
    IrAxis *last = &kernel->axes.items[kernel->axes.count - 1];
    Tiler tiler = {.b = {.session = session, .function = kernel, .span = kernel->span},
                   .kernel = kernel,
                   .row = {.count = 1}};
    Builder *b = &tiler.b;
    if (tile.is_wide)
        find_owned(&tiler);
    if (kernel->axes.count > 1)
        tiler.row = cut_axis(b, last - 1, tile.rows, 1, 0);
    tiler.column = cut_axis(b, last, tile.columns, tile.stride ? tile.stride : 1, tile.padding);
    IrStmt *whole = ir_new_stmt(session, IR_IF, b->span);
    whole->value = make_and(b, is_whole(b, &tiler.row), is_whole(b, &tiler.column));
    whole->body = whole_tile(&tiler, kernel->body);
    whole->otherwise = loop_over(b, &tiler.row, loop_over(b, &tiler.column, kernel->body));
    ir_append(&b->out, whole);
    kernel->body = b->out.first;
    if (tile.is_wide)
        combine_loads(session, functions, whole, tiler.column.tile, tile.columns, premises);
}
