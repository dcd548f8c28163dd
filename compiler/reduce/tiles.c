// Rewrites a kernel that reduces as a group kernel over tiles of its indexes.
#include "analysis/effects.h"
#include "ir/clone.h"
#include "reduce/grid_axes.h"
#include "reduce/reducer.h"

#include <inttypes.h>

// A group with bins or with cells in scratch memory takes several tiles.
enum { GPU_GROUPS = 1024, CPU_GROUPS = 32, MOST_CELLS = 1 << 25 };
enum { THREADS_TO_FINISH = 512 };

static const char *tile_name(const Reducer *r, uint32_t axis) {
    return session_format(r->b.session, "%s_tile", r->axes.items[axis].index->name);
}

// The `min` changes nothing, but shows that the first corner is within its axis.
static void find_corners(Reducer *r, IrExpr *tile) {
    Builder *b = &r->b;
    for (uint32_t i = 0; i < r->axes.count; i++) {
        const uint32_t axis = r->survey->ranking[i];
        IrExpr *tiles = make_frozen(b, "tiles", at_least(b, tiles_along(r, axis), 1));
        IrExpr *corner =
            i + 1 == r->axes.count
                ? make_binary(b, OP_MIN, tile, make_plus(b, make_copy(b, tiles), -1))
                : make_binary(b, OP_REMAINDER, make_copy(b, tile), make_copy(b, tiles));
        r->corners[axis] = r->tile->sides[axis].covers ? long_of(b, 0)
                                                       : make_frozen(b, tile_name(r, axis), corner);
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
    return !survey_is_of_groups(r->survey) && (r->tile->binned || cells_of_a_group(r));
}

static IrExpr *group_count(Reducer *r) {
    Builder *b = &r->b;
    if (!takes_several_tiles(r))
        return tile_count(r);
    IrExpr *most = long_of(b, r->threads == 1 ? CPU_GROUPS : GPU_GROUPS),
           *cells = cells_of_a_group(r);
    if (cells)
        most = make_binary(
            b, OP_MIN, most,
            at_least(b, make_binary(b, OP_DIVIDE, long_of(b, MOST_CELLS), at_least(b, cells, 1)),
                     1));
    if (r->tile->binned && r->threads > 1)
        most = make_binary(
            b, OP_MAX, most,
            make_binary(b, OP_CEIL_DIV, tile_count(r), long_of(b, MOST_TILES_FOR_BINS)));
    return make_binary(b, OP_MIN, tile_count(r), most);
}

// The count is zero again before the launch ends, so the next needs no clearing.
static void add_finish_by_last(Reducer *r) {
    Builder *b = &r->b;
    IrVar *arrivals =
        add_parameter(b, "arrivals", type_view(b->session, U32_TYPE, 0, SPACE_DEVICE, false));
    arrivals->mode = MODE_INOUT;
    arrivals->dims = NEW(b->session, IrExpr *);
    add_meeting(b, OP_BARRIER);
    IrVar *is_last = add_var(b, "is_last", BOOL_TYPE, NULL);
    IrChain outer = begin_chain(b);
    add_meeting(b, OP_FENCE);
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
    Reducer r = reducer_open(session, scratch, survey->kernel, &survey->target);
    r.survey = survey;
    r.tile = tile;
    r.axes = r.unit.kernel->axes;
    r.threads = threads;
    r.thread = survey_is_of_groups(survey) ? r.unit.kernel->threads.items[0].index
                                           : make_variable(&r.b, VAR_INDEX, "thread", I32_TYPE);
    for (uint32_t a = 0; a < r.axes.count; a++)
        r.offsets[a] = make_variable(
            &r.b, VAR_INDEX, session_format(session, "%s_offset", r.axes.items[a].index->name),
            I64_TYPE);
    EACH_ITEM (channel, r.channels)
        (*channel)->view->takes_totals = true;
    EACH_ITEM (binned, r.binned)
        binned->view->takes_totals = true;
    plan_reductions(&r);
    return r;
}

static IrAxisList one_axis(Builder *b, IrVar *index, IrExpr *count) {
    IrAxisList axes = {0};
    PUSH(b->session, axes, ((IrAxis){index, long_of(b, 0), count}));
    return axes;
}

// A group for each tile.
static IrAxisList axes_of_tiles(Reducer *r, IrVar *group) {
    Builder *b = &r->b;
    IrAxisList axes = {0};
    for (uint32_t i = r->axes.count; i-- > 0;) {
        const uint32_t axis = r->survey->ranking[i];
        r->corners[axis] = long_of(b, 0);
        if (r->tile->sides[axis].covers)
            continue;
        IrVar *index = make_variable(b, VAR_INDEX, tile_name(r, axis), I64_TYPE);
        r->corners[axis] = make_ref(b, index);
        PUSH(b->session, axes, ((IrAxis){index, long_of(b, 0), tiles_along(r, axis)}));
    }
    return axes.count ? axes : one_axis(b, group, long_of(b, 1));
}

static IrFunction *end_kernel(Reducer *r, IrAxisList axes) {
    Builder *b = &r->b;
    IrFunction *kernel = r->unit.kernel;
    kernel->kind = FUNCTION_GROUP_KERNEL;
    kernel->with_tensor_maps = NULL;
    IrStmt *body = end_chain(b, (IrChain){0});
    merge_group_axes(b, &axes);
    ir_append(&b->out, body);
    kernel->axes = axes;
    kernel->threads = (IrAxisList){0};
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
    if (survey_is_of_groups(job->survey)) {
        r.unit.kernel->shared = (IrVarList){0};
        r.unit.kernel->is_tiled = false;
        r.unit.kernel->tile_remark = NULL;
    }
    place_reductions(&r, NULL, group_count(&r));
    r.threads = threads_to_finish(&r);
    add_finish(&r, make_ref(b, group),
               make_frozen(b, "groups", at_least(b, groups_to_finish(&r), 1)));
    r.unit.kernel->spelling = session_format(b->session, "%s finish", r.unit.kernel->spelling);
    return end_kernel(&r, one_axis(b, group, groups_to_finish(&r)));
}

static void add_tile(Reducer *r, IrStmt *privates, IrStmt *body, const Map *bins) {
    Builder *b = &r->b;
    ir_append(&b->out, privates);
    add_indexes(r, body);
    send_to_bins(r, bins, b->out.first);
    b->span = r->unit.kernel->span;
    ir_append(&b->out, slot_stores(r, true, false));
    add_folds(r);
}

// Gives the kernel's axes.
static IrAxisList add_tiles(Reducer *r, IrVar *group) {
    Builder *b = &r->b;
    declare_terms(r, true);
    IrStmt *privates = end_chain(b, (IrChain){0});
    // A jam analyses the body, which it can only while the kernel is still a map kernel.
    IrStmt *body = is_jammed(r) ? redirected_body(r) : NULL;
    place_reductions(r, group, group_count(r));
    body = is_jammed(r) ? body : redirected_body(r);
    const Map bins = add_bins(r, body);
    if (!takes_several_tiles(r)) {
        const IrAxisList axes = axes_of_tiles(r, group);
        add_tile(r, privates, body, &bins);
        return axes;
    }
    IrVar *tile = make_variable(b, VAR_INDEX, "tile", I64_TYPE);
    const IrChain outer = begin_chain(b);
    find_corners(r, make_ref(b, tile));
    add_tile(r, privates, body, &bins);
    if (r->reductions.count)
        add_barrier_for(r);
    IrStmt *one_tile = end_chain(b, outer);
    add_for(b, tile, make_ref(b, group), tile_count(r), at_least(b, group_count(r), 1), one_tile)
        ->unroll = 1;
    add_flushes(r, &bins);
    return one_axis(b, group, group_count(r));
}

// A tile kernel keeps its axes.
static IrAxisList add_own_groups(Reducer *r) {
    Builder *b = &r->b;
    IrExpr *group = long_of(b, 0);
    for (uint32_t a = 0; a < r->axes.count; a++) {
        const IrAxis *axis = &r->axes.items[a];
        r->corners[a] = make_frozen(b, tile_name(r, a),
                                    make_binary(b, OP_SUBTRACT, make_ref(b, axis->index),
                                                make_unchecked_copy(b, axis->start)));
        group = plus(b, times(b, group, tiles_along(r, a)), make_copy(b, r->corners[a]));
    }
    place_reductions(r, add_let(b, "group", group), group_count(r));
    add_index_of_group(r, redirected_body(r));
    add_folds(r);
    return r->axes;
}

static const char *remark_with_totals(Reducer *r) {
    uint64_t bytes = 0;
    EACH_ITEM (each, r->reductions)
        bytes += each->is_shared ? each->cells->dims[0]->bits * each->type->size : 0;
    return session_format(r->b.session, "%s; a group's totals take %" PRIu64 " bytes more%s",
                          r->unit.kernel->tile_remark, bytes,
                          leaves_partials(r) ? ", and a second launch combines them" : "");
}

static void make_kernels(Session *scratch, void *context) {
    TileJob *job = context;
    Reducer r = begin_kernel(job->session, scratch, job->survey, job->tile, job->threads);
    const bool has_groups = survey_is_of_groups(job->survey);
    const IrAxisList axes = has_groups
                                ? add_own_groups(&r)
                                : add_tiles(&r, make_variable(&r.b, VAR_INDEX, "group", I64_TYPE));
    if (leaves_partials(&r) && job->tile->finishes_alone)
        add_finish_by_last(&r);
    job->kernel = end_kernel(&r, axes);
    job->kernel->is_reduction = !has_groups;
    if (leaves_partials(&r) && !job->tile->finishes_alone)
        job->kernel->finish = finishing_kernel(job, scratch);
    if (has_groups)
        job->kernel->tile_remark = remark_with_totals(&r);
}

IrFunction *reduction_kernel(Session *session, const ReductionSurvey *survey,
                             const ReductionTile *tile) {
    TileJob job = {session, survey, tile,
                   survey_is_of_groups(survey) ? ir_group_size(survey->kernel) : 1, NULL};
    for (uint32_t a = 0; a < MAX_RANK; a++)
        job.threads <<= tile->sides[a].lanes;
    session_with_scratch(session, make_kernels, &job);
    return job.kernel;
}
