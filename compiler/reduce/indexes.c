// Each thread runs its indexes of the tile, in turn or jammed together, and fills their slots.
#include "reduce/reducer.h"
#include "schedule/jam.h"

enum { LOG_SHORT_LOOP = 2 };

// Where a thread's indexes are along one axis.
typedef struct {
    IrExpr *origin; // the first index of the tile
    IrExpr *own;    // the offset of the thread's first, in this turn
    IrExpr *slot;   // the same, counted in runs
    IrExpr *room;   // the indexes from the origin to the axis' end
    IrVar *turn;    // or NULL
} ThreadSide;

static ThreadSide thread_side(Reducer *r, uint32_t axis) {
    Builder *b = &r->b;
    const TileSide side = r->tile->sides[axis];
    const char *name = r->axes.items[axis].index->name;
    uint32_t below = 0;
    for (uint32_t i = 0; r->survey->ranking[i] != axis; i++)
        below += r->tile->sides[r->survey->ranking[i]].lanes;
    IrExpr *passed = shifted_up(b, make_copy(b, r->corners[axis]), side_bits(side));
    IrExpr *origin =
        plus(b, make_unchecked_copy(b, r->axes.items[axis].start), make_copy(b, passed));
    ThreadSide thread = {.turn = side.turns ? make_variable(b, VAR_INDEX, "turn", I64_TYPE) : NULL};
    thread.origin = make_frozen(b, session_format(b->session, "%s_origin", name), origin);
    thread.room = make_frozen(b, session_format(b->session, "%s_room", name),
                              make_binary(b, OP_SUBTRACT, axis_length(r, axis), passed));
    thread.slot =
        make_frozen(b, session_format(b->session, "%s_lane", name),
                    bits_of(b, make_ref(b, r->thread), floor_log(r->threads), below, side.lanes));
    if (thread.turn)
        thread.slot = plus(b, shifted_up(b, make_ref(b, thread.turn), side.lanes + side.repeats),
                           thread.slot);
    thread.own = shifted_up(b, make_copy(b, thread.slot), side.run);
    return thread;
}

static IrExpr *offset_of(Builder *b, const ThreadSide *thread, TileSide side, uint32_t k) {
    const uint32_t repeat = k >> side.run, in_run = k - (repeat << side.run);
    return make_plus(b, make_copy(b, thread->own), (repeat << (side.run + side.lanes)) + in_run);
}

// Whether the first of a turn's indexes is within the axis, or the last.
static IrExpr *is_inside_along(Reducer *r, const ThreadSide *thread, uint32_t axis, bool is_last) {
    const TileSide side = r->tile->sides[axis];
    IrExpr *offset =
        offset_of(&r->b, thread, side, is_last ? (1U << (side.run + side.repeats)) - 1 : 0);
    return make_binary(&r->b, OP_LESS, offset, make_copy(&r->b, thread->room));
}

static IrExpr *is_inside(Reducer *r, const ThreadSide *threads, bool is_last) {
    IrExpr *test = NULL;
    for (uint32_t a = 0; a < r->axes.count; a++)
        if (side_bits(r->tile->sides[a]))
            test = make_and(&r->b, test, is_inside_along(r, &threads[a], a, is_last));
    return test;
}

IrStmt *slot_stores(Reducer *r, bool are_private, bool stores_identity) {
    Builder *b = &r->b;
    const IrChain outer = begin_chain(b);
    EACH_ITEM (each, r->reductions)
        if (!each->channel->has_keys && each->is_private == are_private)
            add_assignment(b, cell_at(r, each, long_of(b, 0), slot_of_index(r, each)),
                           stores_identity ? identity_for(b, each->channel->combine, each->type)
                                           : make_ref(b, each->term));
    return end_chain(b, outer);
}

static void add_loop(Builder *b, IrVar *index, IrExpr *start, IrExpr *end, int64_t step) {
    add_for(b, index, start, end, long_of(b, step), end_chain(b, (IrChain){0}));
}

// Wraps the chain so far in the loops over one axis, from `start` of the thread's offsets to `end`.
static void add_loops_over(Reducer *r, uint32_t axis, const IrExpr *start, const IrExpr *end) {
    Builder *b = &r->b;
    const TileSide side = r->tile->sides[axis];
    IrVar *offset = r->offsets[axis];
    // A loop of constant length is unrolled, and then has no prologue for vectors.
    if (side.run + side.repeats <= LOG_SHORT_LOOP && side_bits(side) &&
        !is_constant(end, 1 << side_bits(side))) {
        add_if(b, make_binary(b, OP_LESS, make_ref(b, offset), make_copy(b, end)),
               end_chain(b, (IrChain){0}), NULL);
        end = long_of(b, 1 << side_bits(side));
    }
    if (offset->kind == VAR_LET) {
        IrStmt *inner = end_chain(b, (IrChain){0});
        add_declaration(b, offset, make_copy(b, start));
        ir_append(&b->out, inner);
        return;
    }
    IrVar *run = side.run && side.repeats ? make_variable(b, VAR_INDEX, "run", I64_TYPE) : offset;
    IrExpr *first = run == offset ? make_copy(b, start) : make_ref(b, run);
    if (side.run)
        add_loop(b, offset, first,
                 make_binary(b, OP_MIN, make_plus(b, make_copy(b, first), 1 << side.run),
                             make_copy(b, end)),
                 1);
    if (side.repeats)
        add_loop(b, run, make_copy(b, start),
                 make_binary(b, OP_MIN, long_of(b, 1 << side_bits(side)), make_copy(b, end)),
                 1 << (side.run + side.lanes));
    b->out.last->unroll = r->threads > 1;
}

// Gives the identity to the thread's slots if it has any past the end of the axis. The only thread
// of a group leaves out those before that end.
static void clear_past_end(Reducer *r, const ThreadSide *threads, uint32_t axis) {
    Builder *b = &r->b;
    const IrChain outer = begin_chain(b);
    ir_append(&b->out, slot_stores(r, false, true));
    for (uint32_t i = 0; b->out.first && i < r->axes.count; i++) {
        const uint32_t a = r->survey->ranking[i];
        add_loops_over(r, a,
                       a == axis && r->threads == 1 ? at_least(b, make_copy(b, threads[a].room), 0)
                                                    : threads[a].own,
                       long_of(b, 1 << side_bits(r->tile->sides[a])));
    }
    IrStmt *clears =
        clone_chain(&(Cloner){.session = b->session, .owner = b->function}, end_chain(b, outer));
    if (clears)
        add_if(b, make_not(b, is_inside_along(r, &threads[axis], axis, true)), clears, NULL);
}

static void add_in_turn(Reducer *r, const ThreadSide *threads, IrStmt *body) {
    Builder *b = &r->b;
    for (uint32_t a = 0; a < r->axes.count; a++)
        if (!r->tile->sides[a].run && !r->tile->sides[a].repeats)
            r->offsets[a]->kind = VAR_LET;
    for (uint32_t a = 0; a < r->axes.count; a++)
        if (side_bits(r->tile->sides[a]))
            clear_past_end(r, threads, a);
    const IrChain outer = begin_chain(b);
    for (uint32_t a = 0; a < r->axes.count; a++) {
        r->axes.items[a].index->kind = VAR_LET;
        add_declaration(b, r->axes.items[a].index,
                        plus(b, make_copy(b, threads[a].origin), make_ref(b, r->offsets[a])));
    }
    ir_append(&b->out, body);
    ir_append(&b->out, slot_stores(r, false, false));
    for (uint32_t i = 0; i < r->axes.count; i++) {
        const uint32_t axis = r->survey->ranking[i];
        add_loops_over(r, axis, threads[axis].own, threads[axis].room);
    }
    IrStmt *loops = end_chain(b, outer);
    ir_append(&b->out, loops);
}

// The total of the terms that a thread folds itself, from the axis inward.
static IrExpr *folded_terms(Jam *jam, const Reduction *reduction, uint32_t position,
                            uint32_t axis) {
    Builder *b = jam->b;
    const Operation combine = reduction->channel->combine;
    if (axis == jam->rank)
        return make_choice(b, make_copy_if_any(b, jam->active[position]),
                           clone_expr(&jam->cloners[position], make_ref(b, reduction->term)),
                           identity_for(b, combine, reduction->type));
    uint32_t step = 1;
    for (uint32_t a = axis + 1; a < jam->rank; a++)
        step *= jam->counts[a];
    IrExpr *terms[MOST_IN_TILE];
    const uint32_t count = 1U << reduction->in_registers[axis];
    for (uint32_t k = 0; k < count; k++)
        terms[k] = folded_terms(jam, reduction, position + k * step, axis + 1);
    return pairwise(b, combine, terms, count);
}

// NULL unless the position is the first of those that share a slot.
static IrExpr *cell_of_position(Reducer *r, const ThreadSide *threads, const Jam *jam,
                                const Reduction *reduction, uint32_t position) {
    Builder *b = &r->b;
    IrExpr *slots[MAX_RANK];
    for (uint32_t a = 0; a < r->axes.count; a++) {
        const TileSide side = r->tile->sides[a];
        const uint32_t k = jam_coordinate(jam, position, a);
        if (k % (1U << reduction->in_registers[a]))
            return NULL;
        slots[a] = reduction->in_registers[a]
                       ? make_plus(b, make_copy(b, threads[a].slot), k >> side.run << side.lanes)
                       : offset_of(b, &threads[a], side, k);
    }
    return cell_at(r, reduction, long_of(b, 0), slot_at(r, reduction, slots));
}

static void bind_indexes(Reducer *r, const ThreadSide *thread, Jam *jam, uint32_t axis,
                         bool is_masked) {
    Builder *b = &r->b;
    const IrVar *index = r->axes.items[axis].index;
    for (uint32_t i = 0; i < jam->counts[axis]; i++) {
        // Range analysis tries the newest facts first, and that of the first index is the oldest.
        const uint32_t k = is_masked ? jam->counts[axis] - 1 - i : i;
        IrExpr *offset = offset_of(b, thread, r->tile->sides[axis], k), *is_active = NULL;
        if (is_masked && k)
            is_active = make_frozen(
                b, "is_inside",
                make_binary(b, OP_LESS, make_copy(b, offset), make_copy(b, thread->room)));
        if (is_masked && side_bits(r->tile->sides[axis]))
            offset = make_binary(b, OP_MIN, offset, make_plus(b, make_copy(b, thread->room), -1));
        jam_bind(jam, axis, k, index, plus(b, make_copy(b, thread->origin), offset), is_active);
    }
}

// With no body, the slots get the identity.
static IrStmt *jammed(Reducer *r, const ThreadSide *threads, IrStmt *body, bool is_masked) {
    Builder *b = &r->b;
    Jam *jam = NEW(r->unit.scratch, Jam);
    *jam = (Jam){b, r->unit.scratch, r->unit.accesses, &(Map){0}, .rank = r->axes.count};
    for (uint32_t a = 0; a < r->axes.count; a++)
        jam->counts[a] = 1U << (r->tile->sides[a].run + r->tile->sides[a].repeats);
    jam_begin(jam);
    const IrChain outer = begin_chain(b);
    for (uint32_t a = 0; body && a < r->axes.count; a++)
        bind_indexes(r, &threads[a], jam, a, is_masked);
    ir_append(&b->out, jam_chain(jam, body));
    b->span = r->unit.kernel->span;
    EACH_ITEM (each, r->reductions)
        for (uint32_t position = 0; position < jam->size; position++) {
            IrExpr *cell = cell_of_position(r, threads, jam, each, position);
            if (cell)
                add_assignment(b, cell,
                               body ? folded_terms(jam, each, position, 0)
                                    : identity_for(b, each->channel->combine, each->type));
        }
    return end_chain(b, outer);
}

static void add_jammed(Reducer *r, const ThreadSide *threads, IrStmt *body) {
    Builder *b = &r->b;
    const IrChain outer = begin_chain(b);
    add_if(b, is_inside(r, threads, false), jammed(r, threads, body, true),
           jammed(r, threads, NULL, false));
    IrStmt *edge = end_chain(b, (IrChain){0});
    add_if(b, is_inside(r, threads, true), jammed(r, threads, body, false), edge);
    b->out.last->is_whole_tile = true;
    for (uint32_t i = 0; i < r->axes.count; i++) {
        const uint32_t axis = r->survey->ranking[i];
        if (!threads[axis].turn)
            continue;
        add_loop(b, threads[axis].turn, long_of(b, 0), long_of(b, 1 << r->tile->sides[axis].turns),
                 1);
        b->out.last->unroll = 1;
    }
    IrStmt *turns = end_chain(b, outer);
    ir_append(&b->out, turns);
}

static void clear_keyed_cells(Reducer *r) {
    Builder *b = &r->b;
    bool has_any = false;
    EACH_ITEM (each, r->reductions) {
        if (!each->channel->has_keys)
            continue;
        Sweep sweep = sweep_begin(r, key_count(b, each->channel), 0,
                                  (uint32_t)__builtin_ctz(slot_count(each)));
        add_assignment(b, cell_at(r, each, sweep.key, make_copy(b, sweep.inner)),
                       identity_for(b, each->channel->combine, each->type));
        if (each->channel->is_compensated)
            add_assignment(b,
                           cell_at(r, each, sweep.key, make_plus(b, sweep.inner, slot_count(each))),
                           make_zero(b, each->type));
        sweep_end(r, &sweep);
        has_any = true;
    }
    if (has_any)
        add_barrier_for(r);
}

void add_indexes(Reducer *r, IrStmt *body) {
    ThreadSide *threads = NEW_ARRAY(r->unit.scratch, ThreadSide, MAX_RANK);
    clear_keyed_cells(r);
    for (uint32_t a = 0; a < r->axes.count; a++)
        threads[a] = thread_side(r, a);
    (is_jammed(r) ? add_jammed : add_in_turn)(r, threads, body);
}

// A scalar's terms are all the first thread's, and each key's are all one thread's.
void add_index_of_group(Reducer *r, IrStmt *body) {
    Builder *b = &r->b;
    clear_keyed_cells(r);
    ir_append(&b->out, body);
    IrStmt *stores = slot_stores(r, false, false);
    if (stores)
        add_if(b, make_binary(b, OP_EQUAL, make_ref(b, r->thread), make_zero(b, I32_TYPE)), stores,
               NULL);
}
