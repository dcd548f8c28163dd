// The schedule of a map kernel on a CPU: blocks of rows, each row a strip of indexes in a parallel
// loop. The indexes near a strip's ends, where subscripts may be clamped or wrapped, are peeled
// off, so that range analysis finds the others' to be plain.
#include "ir/arrays.h"
#include "ir/clone.h"
#include "schedule/scheduler.h"

// In indexes. A strip's variables should stay in the first cache, with the rows that it reads.
enum { BLOCK_SIZE = 8192, WIDEST_STRIP = 2048, BLOCK_WITH_LOOPS = 2048, STRIP_WITH_LOOPS = 256 };
enum { FEWEST_BLOCKS_WITH_LOOPS = 64, MOST_HALOS = 8, WIDEST_HALO = 64 };
enum { WORK_OF_A_PART = 1 << 17, WORK_OF_AN_ACCESS = 2 }; // in operations

// The constants that are added to the last index, in the subscripts of one dimension.
typedef struct {
    IrVar *view;
    uint32_t dimension;
    int64_t least, most;
} Halo;

typedef struct {
    Halo items[MOST_HALOS];
    uint32_t count;
} Halos;

// Those of plain accesses that are proved wherever they stand would narrow the interior for
// nothing.
static void add_halo(Halos *halos, const Access *access, uint32_t axis) {
    const uint32_t dimension = access->row_rank;
    const Subscript *column = access_column(access);
    if (!access->view || access->element->operands[0]->kind != IR_VARIABLE ||
        dimension >= access->view->type->count || column->rest || column->loop_stride ||
        !(column->is_bounded || access->is_conditional || node_is_unproved(access->element)))
        return;
    int64_t unit = 1;
    for (uint32_t d = dimension + 1; d < access->view->type->count; d++)
        unit *= (int64_t)access->view->dims[d]->bits;
    for (uint32_t other = 0; other < axis; other++)
        unit = column->strides[other] ? 0 : unit;
    const int64_t offset = unit > 0 ? (int64_t)wide_floor_div(column->offset, unit) : 0;
    if (column->strides[axis] != unit || !offset || offset < -WIDEST_HALO || offset > WIDEST_HALO)
        return;
    Halo *halo = halos->items;
    while (halo < halos->items + halos->count && halo->view != access->view)
        halo++;
    if (halo == halos->items + MOST_HALOS)
        return;
    if (halo == halos->items + halos->count)
        halos->items[halos->count++] = (Halo){access->view, dimension, 0, 0};
    halo->least = offset < halo->least ? offset : halo->least;
    halo->most = offset > halo->most ? offset : halo->most;
}

typedef struct {
    IrExpr *first, *end;
} IndexRange;

static IrExpr *length_of_axis(Builder *b, const IrAxis *axis) {
    return make_binary(b, OP_SUBTRACT, make_unchecked_copy(b, axis->end),
                       make_unchecked_copy(b, axis->start));
}

static IrExpr *between(Builder *b, IrExpr *value, int64_t least, int64_t most) {
    return make_scaled(b, OP_MAX, make_scaled(b, OP_MIN, value, most), least);
}

// Long loops make even a few indexes worth sharing out.
static IrExpr *block_size(Scheduler *s, bool has_loops) {
    Builder *b = &s->b;
    const IrAxisList *axes = &s->unit->kernel->axes;
    if (!has_loops)
        return make_long(b, BLOCK_SIZE);
    IrExpr *total = make_long(b, 1);
    for (uint32_t i = 0; i < axes->count; i++)
        total = between(b,
                        make_binary(b, OP_MULTIPLY, total,
                                    between(b, length_of_axis(b, &axes->items[i]), 1, INT32_MAX)),
                        1, INT32_MAX);
    return between(b, make_scaled(b, OP_DIVIDE, total, FEWEST_BLOCKS_WITH_LOOPS), 1,
                   BLOCK_WITH_LOOPS);
}

// Makes the axis count pieces of that size, and gives the indexes of one.
static IndexRange cut_in_pieces(Scheduler *s, IrAxis *axis, const IrExpr *size) {
    Builder *b = &s->b;
    const IrAxis whole = *axis;
    const char *name = whole.index->name;
    require_axis_ends(b, &whole, s->result.variant & VARIANT_SMALL);
    axis->index =
        make_variable(b, VAR_INDEX, session_format(b->session, "%s_block", name), I64_TYPE);
    axis->start = make_long(b, 0);
    axis->end = make_binary(b, OP_CEIL_DIV, length_of_axis(b, &whole), make_copy(b, size));
    IrExpr *count =
        make_frozen(b, session_format(b->session, "%s_count", name), make_copy(b, size));
    IrExpr *first =
        make_binary(b, OP_ADD, make_unchecked_copy(b, whole.start),
                    make_binary(b, OP_MULTIPLY, make_ref(b, axis->index), make_copy(b, count)));
    first = make_binary(b, OP_MAX, make_binary(b, OP_MIN, first, make_unchecked_copy(b, whole.end)),
                        make_unchecked_copy(b, whole.start));
    first = make_frozen(b, session_format(b->session, "%s_first", name), first);
    IrExpr *end = make_binary(b, OP_MIN, make_binary(b, OP_ADD, make_copy(b, first), count),
                              make_unchecked_copy(b, whole.end));
    return (IndexRange){first, make_frozen(b, session_format(b->session, "%s_end", name), end)};
}

static IndexRange interior_of(Builder *b, IndexRange strip, const Halos *halos) {
    IndexRange inner = {make_copy(b, strip.first), make_copy(b, strip.end)};
    for (const Halo *halo = halos->items; halo < halos->items + halos->count; halo++) {
        IrExpr *length = make_dimension(b, make_ref(b, halo->view), halo->dimension);
        inner.first = make_scaled(b, OP_MAX, inner.first, -halo->least);
        inner.end = make_binary(b, OP_MIN, inner.end, make_plus(b, length, -halo->most));
    }
    inner.first = make_frozen(b, "inner_first", inner.first);
    inner.end = make_frozen(b, "inner_end", inner.end);
    return inner;
}

// One loop serves both ends, and all of a strip that has no interior.
static void add_edges(Builder *b, IndexRange strip, IndexRange inner, const IrStmt *interior) {
    IrVar *side = make_variable(b, VAR_INDEX, "side", I32_TYPE);
    Cloner cloner = {.session = b->session, .owner = b->function};
    IrStmt *edge = clone_stmt(&cloner, interior);
    IrExpr *is_first = make_binary(b, OP_EQUAL, make_ref(b, side), make_zero(b, I32_TYPE));
    IrExpr *after = make_binary(b, OP_MAX, make_copy(b, inner.first), make_copy(b, inner.end));
    edge->value = make_choice(b, make_copy(b, is_first), make_copy(b, strip.first), after);
    edge->value = make_binary(b, OP_MAX, edge->value, make_copy(b, strip.first));
    edge->end = make_choice(b, is_first, make_copy(b, inner.first), make_copy(b, strip.end));
    edge->end = make_binary(b, OP_MIN, edge->end, make_copy(b, strip.end));
    edge->most_threads = 0;
    add_for(b, side, make_zero(b, I32_TYPE), make_int(b, I32_TYPE, 2), NULL, edge)->unroll = 1;
}

// Takes out of the body the `let`s that are the same along the axis, so that a strip can be tested
// with them.
static IrStmt *take_invariants(const Accesses *accesses, IrStmt **body, uint32_t axis) {
    IrChain taken = {0}, left = {0};
    for (IrStmt *stmt; (stmt = ir_take_first(body));) {
        const bool is_let = stmt->kind == IR_DECLARE && stmt->var->kind == VAR_LET && stmt->value;
        const bool moves = is_let &&
                           !(axes_followed(accesses, stmt->value) & (ANY_AXIS | 1U << axis)) &&
                           expr_is_droppable(stmt->value);
        if (!moves && stmt->var)
            accesses->follows[stmt->var->id] |= ANY_AXIS;
        ir_append(moves ? &taken : &left, stmt);
    }
    *body = left.first;
    return taken.first;
}

static void add_strip(Scheduler *s, IrVar *index, IndexRange strip, const Halos *halos,
                      uint32_t widest) {
    Builder *b = &s->b;
    const IndexRange inner = interior_of(b, strip, halos);
    IrChain outer = begin_chain(b);
    IrStmt *loop = add_for(b, index, make_copy(b, inner.first), make_copy(b, inner.end), NULL,
                           s->unit->kernel->body);
    loop->most_threads = widest;
    end_chain(b, outer);
    s->whole = add_stmt(
        b, IR_IF, make_binary(b, OP_LESS, make_copy(b, inner.first), make_copy(b, inner.end)));
    s->whole->body = loop;
    if (halos->count)
        add_edges(b, strip, inner, loop);
}

static uint32_t indexes_in_a_part(const BodyShape *shape, const Accesses *accesses) {
    double work = WORK_OF_AN_ACCESS * (1.0 + accesses->list.count);
    for (size_t i = 0; i < COUNT_OF(shape->operations); i++)
        work += shape->operations[i];
    return shape->has_long_loop || shape->own_loop || work > WORK_OF_A_PART
               ? 1
               : (uint32_t)(WORK_OF_A_PART / work);
}

// Their own loops are then what vectorizes, and a strip would need a copy of them for each index.
bool works_on_large_arrays(const IrFunction *kernel) {
    enum { MOST_BYTES_IN_A_STRIP = 1024 };
    return array_bytes_in(kernel) > MOST_BYTES_IN_A_STRIP;
}

// Where each index walks a row of its own, nothing is vectorized, and each step of a sum waits for
// the last. So a few indexes take their loops together.
bool choose_tile_on_cpu(Scheduler *s) {
    enum { INTERLEAVED = 4, LARGEST_INTERLEAVED = 300 };
    IrFunction *kernel = s->unit->kernel;
    const Accesses *accesses = unit_accesses(s->unit);
    Map weights = {0};
    if (body_shape(s, &weights).own_loop || (kernel->effects & (EFFECT_ATOMIC | EFFECT_PRINTS)) ||
        !axes_are_moderate(kernel) || ir_size(kernel->body) > LARGEST_INTERLEAVED)
        return false;
    for (uint32_t i = 0; i < accesses->list.count; i++) {
        const Access *access = accesses->list.items[i];
        if (walks_row(access) && access_is_uncoalesced(access, kernel->axes.count - 1))
            s->result.tile = (Tile){{INTERLEAVED, 1, 1}, .is_adjacent = true};
    }
    return tile_size(&s->result.tile) > 1;
}

bool cut_in_strips(Scheduler *s) {
    Builder *b = &s->b;
    IrFunction *kernel = s->unit->kernel;
    const Accesses *accesses = unit_accesses(s->unit);
    const uint32_t last = kernel->axes.count - 1;
    Map weights = {0};
    const BodyShape shape = body_shape(s, &weights);
    s->result.indexes_in_a_part = indexes_in_a_part(&shape, accesses);
    if (!axes_are_moderate(kernel))
        return false;
    const bool has_loops = s->result.indexes_in_a_part == 1;
    const uint32_t widest = has_loops ? STRIP_WITH_LOOPS : WIDEST_STRIP;
    Halos halos = {0};
    for (uint32_t i = 0; i < accesses->list.count; i++)
        add_halo(&halos, accesses->list.items[i], last);
    remark(s, kernel->span, "blocked: a loop takes strips of up to %u indexes%s", widest,
           halos.count ? ", with their edges apart" : "");
    IrStmt *invariants = take_invariants(accesses, &kernel->body, last);
    b->span = kernel->span;
    IrAxis *columns = &kernel->axes.items[last], *rows = last ? columns - 1 : NULL;
    IrVar *column = columns->index, *row = rows ? rows->index : NULL;
    IrExpr *size = block_size(s, has_loops);
    IrExpr *width = make_scaled(b, OP_MIN, make_copy(b, size), widest);
    IrExpr *used = make_binary(b, OP_MIN, length_of_axis(b, columns), make_copy(b, width));
    IrExpr *height = make_binary(b, OP_DIVIDE, size, make_scaled(b, OP_MAX, used, 1));
    const IndexRange strip = cut_in_pieces(s, columns, width);
    const IndexRange band =
        rows ? cut_in_pieces(s, rows, make_scaled(b, OP_MAX, height, 1)) : strip;
    const IrChain outer = begin_chain(b);
    ir_append(&b->out, invariants);
    add_strip(s, column, strip, &halos, widest);
    IrStmt *one_row = end_chain(b, outer);
    if (rows)
        add_for(b, row, band.first, band.end, NULL, one_row);
    else
        ir_append(&b->out, one_row);
    kernel->body = end_chain(b, (IrChain){0});
    return true;
}
