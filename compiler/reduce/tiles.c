// Rewrites a map kernel that reduces as a group kernel over tiles of its indexes.
#include "analysis/effects.h"
#include "ir/clone.h"
#include "reduce/reducer.h"
#include "schedule/jam.h"

// A group with bins or with cells in scratch memory takes several tiles.
enum { TILES_FOR_BINS = 16, FEWEST_GROUPS = 512, CPU_GROUPS = 32, MOST_CELLS = 1 << 25 };
enum { MOST_GROUPS_WITH_CELLS = 2048, THREADS_TO_FINISH = 512 };

// `sum += term`, with what rounding took from the sum so far in `lost`.
static void add_compensated(Builder *b, const IrExpr *sum, const IrExpr *lost, IrExpr *term) {
    const Type *type = term->type,
               *truth = type->kind == TYPE_VECTOR ? type_vector(BOOL_TYPE, type->count) : BOOL_TYPE;
    IrExpr *due = make_frozen(b, "due", combined(b, OP_SUBTRACT, term, make_copy(b, lost)));
    IrExpr *next =
        make_frozen(b, "next", combined(b, OP_ADD, make_copy(b, sum), make_copy(b, due)));
    IrExpr *error = combined(b, OP_SUBTRACT,
                             combined(b, OP_SUBTRACT, make_copy(b, next), make_copy(b, sum)), due);
    error = make_frozen(b, "error", error);
    IrExpr *is_finite = make_operation(b, OP_IS_FINITE, truth, make_copy(b, error), NULL);
    add_assignment(
        b, make_copy(b, lost),
        ir_operation(b->session, OP_SELECT, type, b->span, is_finite, error, make_zero(b, type)));
    add_assignment(b, make_copy(b, sum), next);
}

// The same lanes of `whole` as the place has of its own vector. Their indexes are evaluated once.
static IrExpr *same_lanes(Builder *b, IrExpr *place, IrExpr *whole, bool is_first) {
    if (whole_vector(place) == place) {
        whole->span = place->span;
        return whole;
    }
    IrExpr *part = ir_copy_node(b->session, place);
    part->type = reduction_type(place->type);
    part->operands[0] = same_lanes(b, place->operands[0], whole, is_first);
    if (place->kind == IR_INDEX && is_first)
        replace_operand(b->session, &place->operands[1],
                        make_frozen(b, "lane", place->operands[1]));
    if (place->kind == IR_INDEX)
        part->operands[1] = make_copy(b, place->operands[1]);
    return part;
}

// A subscript that is out of range has faulted, and may then have any cell.
static IrExpr *key_of(Reducer *r, const Channel *channel, const IrExpr *element) {
    Builder *b = &r->b;
    IrExpr *key = long_of(b, 0);
    for (uint32_t d = 0; d < channel->view->type->count; d++) {
        if (!channel->patterns[d].loop)
            continue;
        IrExpr *digit = make_plus(b, make_cast(b, I64_TYPE, make_copy(b, element->operands[d + 1])),
                                  -first_key(channel, d));
        digit = make_binary(b, OP_MIN, at_least(b, digit, 0),
                            make_plus(b, keys_along(b, channel, d), -1));
        key = plus(b, make_binary(b, OP_MULTIPLY, key, keys_along(b, channel, d)), digit);
    }
    return make_frozen(b, "key", key);
}

// The element is still evaluated, for its checks.
static void redirect_site(Reducer *r, const Reduction *reduction, const Accumulation *site) {
    Builder *b = &r->b;
    const Channel *channel = reduction->channel;
    const IrChain outer = begin_chain(b);
    b->span = site->stmt->span;
    add_stmt(b, IR_EVALUATE, make_copy(b, ir_whole(site->place)));
    IrExpr *key = channel->has_keys ? key_of(r, channel, ir_whole(site->place)) : NULL;
    IrExpr *sum = key ? cell_at(r, reduction, key, slot_of_index(r, reduction))
                      : make_ref(b, reduction->term);
    sum = same_lanes(b, site->place, sum, true);
    IrExpr *term = make_frozen(b, "term", make_cast(b, sum->type, accumulation_term(b, site)));
    if (channel->is_compensated) {
        IrExpr *lost =
            key ? cell_at(r, reduction, key,
                          make_plus(b, slot_of_index(r, reduction), slot_count(reduction)))
                : make_ref(b, reduction->lost);
        add_compensated(b, sum, same_lanes(b, site->place, lost, false), term);
    } else {
        add_assignment(b, sum, combined(b, channel->combine, make_copy(b, sum), term));
    }
    site->stmt->kind = IR_BLOCK;
    site->stmt->value = NULL;
    site->stmt->body = end_chain(b, outer);
}

static void declare_terms(Reducer *r, bool are_private) {
    Builder *b = &r->b;
    for (Reduction *each = r->reductions.items; each < r->reductions.items + r->reductions.count;
         each++) {
        if (each->channel->has_keys || each->is_private != are_private)
            continue;
        const char *name = session_format(b->session, "%s_term", each->channel->view->name);
        each->term =
            add_var(b, name, each->type, identity_for(b, each->channel->combine, each->type));
        if (each->channel->is_compensated)
            each->lost = add_var(b, "lost", each->type, NULL);
    }
}

static uint32_t log_each(const Reducer *r) {
    uint32_t bits = 0;
    for (uint32_t a = 0; a < r->axes.count; a++)
        bits += (uint32_t)r->tile->sides[a].run + r->tile->sides[a].repeats;
    return bits;
}

static bool is_jammed(const Reducer *r) {
    return r->survey->log_jam && log_each(r);
}

// Gives the body of one index, and in `privates` the declarations that a thread's indexes share.
static IrStmt *redirected_body(Reducer *r, IrStmt **privates) {
    Builder *b = &r->b;
    IrFunction *kernel = r->unit.kernel;
    const IrChain outer = begin_chain(b);
    declare_terms(r, true);
    IrStmt *last_private = b->out.last;
    declare_terms(r, false);
    for (const Reduction *each = r->reductions.items;
         each < r->reductions.items + r->reductions.count; each++)
        for (uint32_t i = 0; i < each->channel->sites.count; i++)
            redirect_site(r, each, &each->channel->sites.items[i]);
    b->span = kernel->span;
    ir_append(&b->out, kernel->body);
    kernel->body = end_chain(b, outer);
    if (is_jammed(r)) {
        unit_changed(&r->unit, "redirect");
        optimize_loops(&r->unit);
        unit_accesses(&r->unit);
    }
    *privates = last_private ? kernel->body : NULL;
    IrStmt *body = last_private ? last_private->next : kernel->body;
    if (last_private)
        last_private->next = NULL;
    return body;
}

// `value` is NULL for each reduction's own term.
static IrStmt *slot_stores(Reducer *r, bool are_private, bool stores_identity) {
    Builder *b = &r->b;
    const IrChain outer = begin_chain(b);
    for (const Reduction *each = r->reductions.items;
         each < r->reductions.items + r->reductions.count; each++)
        if (!each->channel->has_keys && each->is_private == are_private)
            add_assignment(b, cell_at(r, each, long_of(b, 0), slot_of_index(r, each)),
                           stores_identity ? identity_for(b, each->channel->combine, each->type)
                                           : make_ref(b, each->term));
    return end_chain(b, outer);
}

// Where a thread's indexes are along one axis.
typedef struct {
    IrExpr *origin; // the first index of the tile
    IrExpr *own;    // the offset of the thread's first
    IrExpr *room;   // the indexes from the origin to the axis' end
} ThreadSide;

static ThreadSide thread_side(Reducer *r, uint32_t axis) {
    Builder *b = &r->b;
    const TileSide side = r->tile->sides[axis];
    const char *name = r->axes.items[axis].index->name;
    uint32_t below = 0;
    for (uint32_t i = 0; r->survey->ranking[i] != axis; i++)
        below += r->tile->sides[r->survey->ranking[i]].lanes;
    IrExpr *lane = make_frozen(b, session_format(b->session, "%s_lane", name),
                               bits_of(b, make_ref(b, r->thread), below, side.lanes));
    IrExpr *passed = shifted_up(b, make_copy(b, r->corners[axis]), side_bits(side));
    IrExpr *origin =
        plus(b, make_unchecked_copy(b, r->axes.items[axis].start), make_copy(b, passed));
    return (ThreadSide){make_frozen(b, session_format(b->session, "%s_origin", name), origin),
                        shifted_up(b, lane, side.run),
                        make_frozen(b, session_format(b->session, "%s_room", name),
                                    make_binary(b, OP_SUBTRACT, axis_length(r, axis), passed))};
}

static IrExpr *offset_of(Builder *b, const ThreadSide *thread, TileSide side, uint32_t k) {
    const uint32_t repeat = k >> side.run, in_run = k - (repeat << side.run);
    return make_plus(b, make_copy(b, thread->own), (repeat << (side.run + side.lanes)) + in_run);
}

static void add_loop(Builder *b, IrVar *index, IrExpr *start, IrExpr *end, int64_t step) {
    add_for(b, index, start, end, long_of(b, step), end_chain(b, (IrChain){0}));
}

// Runs `body` for the thread's offsets in turn: all of them, or only those within the axes.
static IrStmt *in_turn(Reducer *r, const ThreadSide *threads, IrStmt *body, bool is_clipped) {
    Builder *b = &r->b;
    const IrChain outer = begin_chain(b);
    ir_append(&b->out, body);
    for (uint32_t i = 0; i < r->axes.count; i++) {
        const uint32_t axis = r->survey->ranking[i];
        const TileSide side = r->tile->sides[axis];
        const IrExpr *room = is_clipped ? threads[axis].room : long_of(b, 1 << side_bits(side));
        IrVar *offset = r->offsets[axis];
        IrVar *run =
            side.run && side.repeats ? make_variable(b, VAR_INDEX, "run", I64_TYPE) : offset;
        IrExpr *first = run == offset ? make_copy(b, threads[axis].own) : make_ref(b, run);
        if (side.run || !side.repeats)
            add_loop(b, offset, first,
                     make_binary(b, OP_MIN, make_plus(b, make_copy(b, first), 1 << side.run),
                                 make_copy(b, room)),
                     1);
        if (side.repeats)
            add_loop(b, run, make_copy(b, threads[axis].own),
                     make_binary(b, OP_MIN, long_of(b, 1 << side_bits(side)), make_copy(b, room)),
                     1 << (side.run + side.lanes));
        b->out.last->unroll = r->threads > 1;
    }
    return end_chain(b, outer);
}

static IrStmt *jammed(Reducer *r, const ThreadSide *threads, IrStmt *body) {
    Builder *b = &r->b;
    Jam *jam = NEW(r->unit.scratch, Jam);
    *jam = (Jam){b, r->unit.scratch, r->unit.accesses, &(Map){0}, .rank = r->axes.count};
    for (uint32_t a = 0; a < r->axes.count; a++)
        jam->counts[a] = 1U << (r->tile->sides[a].run + r->tile->sides[a].repeats);
    jam_begin(jam);
    const IrChain outer = begin_chain(b);
    for (uint32_t a = 0; a < r->axes.count; a++)
        for (uint32_t k = 0; k < jam->counts[a]; k++) {
            IrExpr *offset = offset_of(b, &threads[a], r->tile->sides[a], k);
            IrVar *index = r->axes.items[a].index;
            jam_replace(jam, a, k, r->offsets[a], offset);
            jam_replace(jam, a, k, index,
                        make_ref(b, add_let(b, index->name,
                                            plus(b, make_copy(b, threads[a].origin),
                                                 make_copy(b, offset)))));
        }
    ir_append(&b->out, jam_chain(jam, body));
    for (uint32_t position = 0; position < jam->size; position++)
        ir_append(&b->out, clone_chain(&jam->cloners[position], slot_stores(r, false, false)));
    return end_chain(b, outer);
}

static void add_indexes(Reducer *r, IrStmt *body) {
    Builder *b = &r->b;
    ThreadSide threads[MAX_RANK];
    IrExpr *is_whole = NULL;
    for (uint32_t a = 0; a < r->axes.count; a++) {
        const TileSide side = r->tile->sides[a];
        threads[a] = thread_side(r, a);
        IrExpr *last = offset_of(b, &threads[a], side, (1U << (side.run + side.repeats)) - 1);
        is_whole =
            make_and(b, is_whole, make_binary(b, OP_LESS, last, make_copy(b, threads[a].room)));
    }
    IrStmt *together = is_jammed(r) ? jammed(r, threads, body) : NULL;
    IrChain outer = begin_chain(b);
    for (uint32_t a = 0; a < r->axes.count; a++) {
        r->axes.items[a].index->kind = VAR_LET;
        add_declaration(b, r->axes.items[a].index,
                        plus(b, make_copy(b, threads[a].origin), make_ref(b, r->offsets[a])));
    }
    ir_append(&b->out, body);
    ir_append(&b->out, slot_stores(r, false, false));
    IrChain apart = {0}, cleared = {0};
    ir_append(&apart, in_turn(r, threads, end_chain(b, outer), true));
    IrStmt *clears = slot_stores(r, false, true);
    if (clears)
        ir_append(&cleared, clone_chain(&(Cloner){.session = b->session, .owner = b->function},
                                        in_turn(r, threads, clears, false)));
    if (together) {
        ir_append(&cleared, apart.first);
        add_if(b, is_whole, together, cleared.first);
        b->out.last->is_whole_tile = true;
        return;
    }
    if (clears)
        add_if(b, make_not(b, is_whole), cleared.first, NULL);
    ir_append(&b->out, apart.first);
}

static void clear_keyed_cells(Reducer *r) {
    Builder *b = &r->b;
    bool has_any = false;
    for (const Reduction *each = r->reductions.items;
         each < r->reductions.items + r->reductions.count; each++) {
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

// The `min` changes nothing, but shows that the first corner is within its axis.
static void find_corners(Reducer *r, IrExpr *tile) {
    Builder *b = &r->b;
    for (uint32_t i = 0; i < r->axes.count; i++) {
        const uint32_t axis = r->survey->ranking[i];
        const char *name = session_format(b->session, "%s_tile", r->axes.items[axis].index->name);
        IrExpr *tiles = make_frozen(b, "tiles", at_least(b, tiles_along(r, axis), 1));
        IrExpr *corner =
            i + 1 == r->axes.count
                ? make_binary(b, OP_MIN, tile, make_plus(b, make_copy(b, tiles), -1))
                : make_binary(b, OP_REMAINDER, make_copy(b, tile), make_copy(b, tiles));
        r->corners[axis] =
            r->tile->sides[axis].covers ? long_of(b, 0) : make_frozen(b, name, corner);
        if (i + 1 < r->axes.count)
            tile = make_frozen(b, "outer", make_binary(b, OP_DIVIDE, tile, tiles));
    }
}

static IrExpr *tile_count(Reducer *r) {
    IrExpr *count = long_of(&r->b, 1);
    for (uint32_t a = 0; a < r->axes.count; a++)
        count = make_binary(&r->b, OP_MULTIPLY, count, tiles_along(r, a));
    return count;
}

static bool takes_several_tiles(Reducer *r) {
    return r->tile->binned || cells_of_a_group(r);
}

static IrExpr *group_count(Reducer *r) {
    Builder *b = &r->b;
    IrExpr *count = tile_count(r), *cells = cells_of_a_group(r);
    if (takes_several_tiles(r) && r->threads == 1)
        count = make_binary(b, OP_MIN, count, long_of(b, CPU_GROUPS));
    else if (r->tile->binned)
        count = make_binary(
            b, OP_MIN, count,
            at_least(b, make_binary(b, OP_DIVIDE, tile_count(r), long_of(b, TILES_FOR_BINS)),
                     FEWEST_GROUPS));
    if (!cells)
        return count;
    IrExpr *most =
        at_least(b, make_binary(b, OP_DIVIDE, long_of(b, MOST_CELLS), at_least(b, cells, 1)), 1);
    return make_binary(b, OP_MIN, count,
                       make_binary(b, OP_MIN, most, long_of(b, MOST_GROUPS_WITH_CELLS)));
}

// The count is zero again before the launch ends, so the next needs no clearing.
static void add_finish_by_last(Reducer *r) {
    Builder *b = &r->b;
    IrVar *arrivals =
        add_parameter(b, "arrivals", type_view(b->session, U32_TYPE, 0, SPACE_DEVICE, false));
    arrivals->mode = MODE_INOUT;
    arrivals->dims = NEW(b->session, IrExpr *);
    add_meeting(b, OP_FENCE);
    add_meeting(b, OP_BARRIER);
    IrVar *is_last = add_var(b, "is_last", BOOL_TYPE, NULL);
    IrChain outer = begin_chain(b);
    IrVar *before =
        add_let(b, "before",
                make_operation(b, OP_ATOMIC_ADD, U32_TYPE, element_at(b, arrivals, NULL),
                               make_int(b, U32_TYPE, 1)));
    add_assignment(b, make_ref(b, is_last),
                   make_binary(b, OP_EQUAL, make_cast(b, I64_TYPE, make_ref(b, before)),
                               make_plus(b, group_count(r), -1)));
    add_if(b, make_binary(b, OP_EQUAL, make_ref(b, r->thread), make_zero(b, I32_TYPE)),
           end_chain(b, outer), NULL);
    IrVar *finishes = add_let(
        b, "finishes", make_operation(b, OP_GROUP_ANY, BOOL_TYPE, make_ref(b, is_last), NULL));
    outer = begin_chain(b);
    add_meeting(b, OP_FENCE);
    IrStmt *reset = ir_new_stmt(b->session, IR_EVALUATE, b->span);
    reset->value = make_operation(b, OP_ATOMIC_STORE, VOID_TYPE, element_at(b, arrivals, NULL),
                                  make_zero(b, U32_TYPE));
    add_if(b, make_ref(b, is_last), reset, NULL);
    add_finish(r, long_of(b, 0), long_of(b, 1));
    add_if(b, make_ref(b, finishes), end_chain(b, outer), NULL);
}

static Reducer begin_kernel(Session *session, Session *scratch, const ReductionSurvey *survey,
                            const ReductionTile *tile, uint32_t threads) {
    Reducer r = reducer_open(session, scratch, survey->kernel);
    r.survey = survey;
    r.tile = tile;
    r.axes = r.unit.kernel->axes;
    r.threads = threads;
    r.thread = make_variable(&r.b, VAR_INDEX, "thread", I32_TYPE);
    for (uint32_t a = 0; a < r.axes.count; a++)
        r.offsets[a] = make_variable(
            &r.b, VAR_INDEX, session_format(session, "%s_offset", r.axes.items[a].index->name),
            I64_TYPE);
    plan_reductions(&r);
    return r;
}

static IrFunction *end_kernel(Reducer *r, IrVar *group, IrExpr *groups) {
    Builder *b = &r->b;
    IrFunction *kernel = r->unit.kernel;
    kernel->kind = FUNCTION_GROUP_KERNEL;
    kernel->axes = kernel->threads = (IrAxisList){0};
    PUSH(b->session, kernel->axes, ((IrAxis){group, long_of(b, 0), groups}));
    PUSH(b->session, kernel->threads,
         ((IrAxis){r->thread, make_zero(b, I32_TYPE), make_int(b, I32_TYPE, r->threads)}));
    kernel->body = end_chain(b, (IrChain){0});
    prune_variables(r->unit.scratch, kernel, false);
    kernel->effects = effects_of_chain(kernel->body);
    unit_changed(&r->unit, "reduce");
    return clone_root(b->session, kernel);
}

typedef struct {
    Session *session;
    const ReductionSurvey *survey;
    const ReductionTile *tile;
    uint32_t threads;
    IrFunction *kernel;
} TileJob;

static bool leaves_partials(const Reducer *r) {
    for (uint32_t i = 0; i < r->reductions.count; i++)
        if (r->reductions.items[i].leaves_partials)
            return true;
    return false;
}

// Each type of total has an array, with an element for each thread.
static uint32_t threads_to_finish(const Reducer *r) {
    const Target *target = &r->survey->target;
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < r->reductions.count; i++)
        bytes += r->reductions.items[i].type->size;
    uint32_t threads = target_is_serial(target) ? 1 : THREADS_TO_FINISH;
    while (threads > target->max_threads ||
           (threads > 32 && threads * bytes > target->shared_bytes / 4))
        threads /= 2;
    return threads;
}

static IrFunction *finishing_kernel(const TileJob *job, Session *scratch) {
    Reducer r = begin_kernel(job->session, scratch, job->survey, job->tile, job->threads);
    Builder *b = &r.b;
    IrVar *group = make_variable(b, VAR_INDEX, "group", I64_TYPE);
    place_reductions(&r, NULL, group_count(&r));
    r.threads = threads_to_finish(&r);
    add_finish(&r, make_ref(b, group),
               make_frozen(b, "groups", at_least(b, groups_to_finish(&r), 1)));
    r.unit.kernel->spelling = session_format(b->session, "%s finish", r.unit.kernel->spelling);
    return end_kernel(&r, group, groups_to_finish(&r));
}

static void make_kernels(Session *scratch, void *context) {
    TileJob *job = context;
    Reducer r = begin_kernel(job->session, scratch, job->survey, job->tile, job->threads);
    Builder *b = &r.b;
    IrVar *group = make_variable(b, VAR_INDEX, "group", I64_TYPE);
    IrVar *tile = takes_several_tiles(&r) ? make_variable(b, VAR_INDEX, "tile", I64_TYPE) : group;
    IrStmt *privates, *body = is_jammed(&r) ? redirected_body(&r, &privates) : NULL;
    place_reductions(&r, group, group_count(&r));
    body = body ? body : redirected_body(&r, &privates);
    const Map bins = add_bins(&r, body);
    const IrChain outer = begin_chain(b);
    find_corners(&r, make_ref(b, tile));
    clear_keyed_cells(&r);
    ir_append(&b->out, privates);
    add_indexes(&r, body);
    send_to_bins(&r, &bins, b->out.first);
    b->span = r.unit.kernel->span;
    ir_append(&b->out, slot_stores(&r, true, false));
    add_folds(&r);
    if (tile != group && r.reductions.count)
        add_barrier_for(&r);
    IrStmt *one_tile = end_chain(b, outer);
    if (tile == group)
        ir_append(&b->out, one_tile);
    else
        add_for(b, tile, make_ref(b, group), tile_count(&r), at_least(b, group_count(&r), 1),
                one_tile)
            ->unroll = 1;
    add_flushes(&r, &bins);
    if (leaves_partials(&r) && job->tile->finishes_alone)
        add_finish_by_last(&r);
    job->kernel = end_kernel(&r, group, group_count(&r));
    job->kernel->is_reduction = true;
    if (leaves_partials(&r) && !job->tile->finishes_alone)
        job->kernel->finish = finishing_kernel(job, scratch);
}

IrFunction *reduction_kernel(Session *session, const ReductionSurvey *survey,
                             const ReductionTile *tile) {
    TileJob job = {session, survey, tile, 1, NULL};
    for (uint32_t a = 0; a < MAX_RANK; a++)
        job.threads <<= tile->sides[a].lanes;
    session_with_scratch(session, make_kernels, &job);
    return job.kernel;
}
