// Chooses a tile kernel's threads and stages, and assembles the group kernel.
#include "tile/spreader.h"

#include "analysis/effects.h"
#include "reduce/grid_axes.h"
#include "reduce/reduce.h"

#include <inttypes.h>

enum { LARGEST_BODY = 20000, MOST_INLINING_ROUNDS = 8, USUAL_STAGES = 3, TILE_ALIGNMENT = 1024 };
// A GPU's driver sets aside a thread's variables for every thread that it could run at once.
enum { MOST_BYTES_UNTILED = 64 << 10 };
enum { BYTES_FOR_VOTES = 256 }; // of shared memory, which lowering may add
// Logarithms: of the elements that a thread should hold, and of the sums.
enum {
    LOG_HELD = 5,
    LOG_MOST_HELD = 9,
    LOG_SUMS = 6,
    LOG_FEWEST_THREADS = 5,
    LOG_MOST_FOR_PRODUCTS = 8
};

typedef struct {
    Spreader *d;
    uint32_t largest;      // the bits of any array
    uint32_t sums;         // of any product's result
    uint32_t fewest_rows;  // of those that tensor cores could make
    bool has_matrix_cores; // AMD's
} Census;

static void count_array(IrExpr *expr, void *context) {
    Census *census = context;
    Spreader *d = census->d;
    const Shape shape = shape_of(expr->type);
    uint32_t bits = 0;
    for (uint32_t axis = 0; axis < shape.rank; axis++)
        bits += bits_to_count(shape.lengths[axis]);
    census->largest = bits > census->largest ? bits : census->largest;
    if (expr->kind == IR_VARIABLE && expr->var->kind == VAR_PARAMETER)
        d->mentions[expr->var->id]++;
    if (expr->type->kind == TYPE_VIEW && expr->type->element->size <= 2)
        d->vector_bits = 3;
    if (array_kind_of(expr) != ARRAY_PRODUCT)
        return;
    const Type *element = shape_of(expr->operands[first_factor(expr)]->type).element;
    d->has_free_order |=
        type_is_float(element) && element->size <= (expr->callee->array.allows_tf32 ? 4 : 2);
    census->has_matrix_cores |= matrix_instruction_for(d, expr) != NULL;
    census->sums = bits > census->sums ? bits : census->sums;
    if (cores_for(d, expr) && (!census->fewest_rows || shape.lengths[0] < census->fewest_rows))
        census->fewest_rows = shape.lengths[0];
}

static void find_written_view(IrExpr *expr, void *found) {
    *(bool *)found |= expr->type->kind == TYPE_VIEW && expr->type->space == SPACE_DEVICE &&
                      !expr->type->read_only;
}

static void count_statement(IrStmt *stmt, void *context) {
    const Census *census = context;
    if (stmt->kind == IR_DECLARE && stmt->var->type->kind == TYPE_VIEW)
        ir_walk_expr(stmt->value, &(IrWalk){.expr = find_written_view,
                                            .context = &census->d->names_written_views});
}

static uint32_t clamped(uint32_t value, uint32_t low, uint32_t high) {
    return value > high ? high : value < low ? (low < high ? low : high) : value;
}

static void choose_threads(Spreader *d) {
    const Target *target = d->request->target;
    Census census = {.d = d};
    d->thread_bits = LOG_FEWEST_THREADS;
    d->vector_bits = 2;
    d->lane_bits = bits_to_count(target->warp);
    d->mentions = NEW_ARRAY(d->unit.scratch, uint32_t, d->unit.kernel->variable_count);
    ir_walk(d->unit.kernel->body, &(IrWalk){count_statement, count_array, &census});
    // A warp has 16 rows or more, and a group four warps if it can. For `mma.sync` a warp should
    // have 32, to share what it loads.
    const bool has_warpgroups = target->nvidia_sm == 90 && target->warp_style == WARP_STYLE_CUDA;
    const uint32_t log_each = !census.sums ? LOG_HELD
                                           : LOG_SUMS + (census.fewest_rows && !has_warpgroups &&
                                                         !census.has_matrix_cores);
    uint32_t bits = census.sums ? census.sums : census.largest;
    bits = bits > log_each ? bits - log_each : 0;
    if (census.fewest_rows)
        bits = clamped(has_warpgroups ? LOG_MOST_FOR_PRODUCTS : bits, d->lane_bits + 2,
                       clamped(bits_to_count(census.fewest_rows) + d->lane_bits - 4, 0,
                               LOG_MOST_FOR_PRODUCTS));
    else if (census.sums)
        bits = clamped(bits, census.largest > 9 ? LOG_MOST_FOR_PRODUCTS - 1 : 0,
                       LOG_MOST_FOR_PRODUCTS);
    bits = d->request->threads ? bits_to_count(d->request->threads)
                               : clamped(bits, LOG_FEWEST_THREADS, MOST_THREAD_BITS);
    d->thread_bits =
        clamped(bits, d->lane_bits,
                clamped(bits_to_count(target->max_threads + 1) - 1, 0, MOST_THREAD_BITS));
    if (census.largest > d->thread_bits + LOG_MOST_HELD)
        refuse_tiles(d, d->unit.kernel->span, "an array has over 512 elements for each thread");
}

typedef struct {
    Builder *b;
    const IrExpr *target;
} TargetNamer;

static void name_target_in(IrExpr *expr, void *context) {
    const TargetNamer *namer = context;
    if (expr->kind == IR_TARGET)
        *expr = *make_copy(namer->b, namer->target);
}

// A value may move to a statement of its own, unless one thread assigns it as a scalar in memory.
static void name_target(IrStmt *stmt, void *context) {
    Spreader *d = context;
    if (stmt->kind != IR_ASSIGN || (is_in_memory(stmt->target) && !is_array(stmt->target)) ||
        !ir_contains(stmt->value, IR_TARGET))
        return;
    if (effects_of_expr(stmt->target) & EFFECTS_ORDERED)
        refuse_tiles(d, stmt->target->span, "this index has a side effect");
    ir_walk_expr(stmt->value,
                 &(IrWalk){.expr = name_target_in, .context = &(TargetNamer){&d->b, stmt->target}});
}

IrVar *declare_shared(Builder *b, IrVar *var, uint64_t count) {
    var->dims = NEW(b->session, IrExpr *);
    var->dims[0] = make_int(b, I64_TYPE, (int64_t)count);
    var->shared_key = var;
    PUSH(b->session, b->function->shared, var);
    add_declaration(b, var, NULL);
    return var;
}

// Gives their bytes.
static uint64_t declare_pools(Spreader *d) {
    Builder *b = &d->b;
    uint64_t bytes = d->ring_bytes;
    ir_append(&b->out, d->rings.first);
    EACH_ITEM (each, d->pools) {
        const TilePool *pool = *each;
        const uint64_t size = pool->element->size,
                       slack = d->cores_used >> CORES_WARPGROUP || d->ring_bytes
                                   ? TILE_ALIGNMENT / size
                                   : 0;
        if (pool->exchange)
            declare_shared(b, pool->exchange, pool->exchange_count);
        bytes += round_up(pool->exchange_count * size, WIDEST_ACCESS);
        if (!pool->tiles)
            continue;
        IrVar *all = declare_shared(b, make_variable(b, VAR_SHARED, "pool", pool->tiles->type),
                                    pool->tile_count + slack);
        IrExpr *first =
            slack ? make_frozen(b, "gap",
                                call_helper(d, "tile_gap", NULL, 0, (IrExpr *[]){make_ref(b, all)}))
                  : int_of(b, 0);
        add_declaration(b, pool->tiles,
                        slice_of(b, make_ref(b, all), first, (uint32_t)pool->tile_count));
        bytes += (pool->tile_count + slack) * size;
    }
    return bytes;
}

static void make_group_kernel(Spreader *d, IrStmt *body) {
    Builder *b = &d->b;
    IrFunction *kernel = d->unit.kernel;
    // The order of a reduction is by the axes as they are, so reduction_kernel merges those.
    const bool is_ordered = reductions_are_ordered(kernel);
    if (!is_ordered)
        merge_group_axes(b, &kernel->axes);
    ir_append(&b->out, body);
    kernel->kind = FUNCTION_GROUP_KERNEL;
    kernel->body = end_chain(b, (IrChain){0});
    kernel->effects = effects_of_chain(kernel->body);
    PUSH(b->session, kernel->threads,
         ((IrAxis){d->thread, int_of(b, 0), int_of(b, 1 << d->thread_bits)}));
    prune_variables(d->unit.scratch, kernel, false);
    unit_changed(&d->unit, "distribute");
    if (is_ordered && !reductions_keep_order(d->unit.scratch, kernel, d->request->target))
        refuse_tiles(
            d, kernel->span,
            "groups add floats in a fixed order, through a call or a view that hides the element");
}

static const char *remark_on(Session *session, const Spreader *d, uint64_t bytes) {
    static const char *const names[] = {"fma", "mfma", "wmma", "mma.sync", "wgmma"};
    if (d->refusal)
        return session_format(session, "not tiled, so one thread takes each index: %s", d->refusal);
    Text text = {.session = session};
    text_format(&text, "tiled: %u threads, %" PRIu64 " bytes of shared memory",
                1U << d->thread_bits, bytes);
    if (d->has_pipeline)
        text_format(&text, ", loads in %u stages%s", d->stages,
                    d->could_use_tma ? " (by TMA if rows start at multiples of 16 bytes)" : "");
    for (uint32_t i = 0; i < COUNT_OF(names); i++)
        if (d->cores_used >> i & 1)
            text_format(&text, "%s `%s`",
                        d->cores_used & ((1U << i) - 1) ? " and" : ", products by", names[i]);
    return text_string(&text);
}

typedef struct {
    Session *session;
    IrFunction *kernel;
    const TileRequest *request;
    uint32_t stages;
    bool uses_tma, could_use_tma, may_fit_with_fewer, is_refused;
} Attempt;

static void attempt_schedule(Session *scratch, void *context) {
    Attempt *attempt = context;
    Spreader d = {unit_create(attempt->session, scratch, attempt->kernel),
                  .request = attempt->request,
                  .stages = attempt->stages,
                  .uses_tma = attempt->uses_tma,
                  .is_fast = attempt->kernel->is_fast,
                  .has_free_order = attempt->kernel->is_fast};
    IrFunction *kernel = d.unit.kernel;
    d.b = builder_for(&d.unit, kernel);
    d.unit.is_scheduled = d.unit.keeps_arrays = true;
    d.unit.premises.warp = 1;
    for (int round = 0;; round++) {
        ir_walk(kernel->body, &(IrWalk){.stmt = name_target, .context = &d});
        if (round == MOST_INLINING_ROUNDS || !inline_calls(&d.unit))
            break;
        unit_changed(&d.unit, "inline");
    }
    if (propagate_values(&d.unit))
        unit_changed(&d.unit, "propagate");
    unit_analyse(&d.unit);
    note_origins(&d);
    choose_threads(&d);
    if (ir_size(kernel->body) > LARGEST_BODY)
        refuse_tiles(&d, kernel->span, "the kernel is too long");
    d.thread = make_variable(&d.b, VAR_INDEX, "thread", I32_TYPE);
    if (!d.refusal)
        infer_spreads(&d);
    IrStmt *body = d.refusal ? NULL : distribute_chain(&d, kernel->body);
    d.b.span = kernel->span;
    const uint64_t bytes = declare_pools(&d);
    // A further stage must not cost a compute unit its second group.
    const bool is_wasteful = !d.request->stages && d.stages > USUAL_STAGES &&
                             2 * (bytes - bytes / d.stages) < d.request->target->shared_bytes;
    const bool fits = !is_wasteful && bytes + (d.has_pipeline ? BYTES_FOR_VOTES : 0) <=
                                          d.request->target->shared_bytes;
    attempt->may_fit_with_fewer = !d.refusal && d.has_pipeline && !fits;
    if (!fits)
        refuse_tiles(&d, kernel->span,
                     session_format(d.b.session,
                                    "it needs %" PRIu64
                                    " bytes of shared memory, but `SHARED_BYTES` is %u",
                                    bytes, d.request->target->shared_bytes));
    if (!d.refusal)
        make_group_kernel(&d, body);
    if (!d.refusal) // which may have found a reason too
        *attempt->kernel = *clone_root(attempt->session, kernel);
    attempt->could_use_tma = !d.refusal && d.could_use_tma;
    attempt->is_refused = d.refusal && !d.uses_tma && !attempt->may_fit_with_fewer &&
                          array_bytes_in(attempt->kernel) > MOST_BYTES_UNTILED;
    if (attempt->is_refused)
        report_error(
            attempt->session, d.refused_at,
            "`%s` cannot be tiled for this device, and its arrays are too large for one thread: %s",
            kernel->name, d.refusal);
    attempt->kernel->tile_span = d.refusal ? d.refused_at : kernel->span;
    attempt->kernel->tile_remark = remark_on(attempt->session, &d, bytes);
}

static Attempt schedule_in_stages(Session *session, IrFunction *kernel, const TileRequest *request,
                                  bool uses_tma) {
    // Where a thread waits for its own copies, a second stage saves a barrier, and a third nothing.
    const bool runs_ahead = request->target->nvidia_sm >= 80 || has_hopper_units(request->target);
    const uint32_t usual = runs_ahead ? USUAL_STAGES + (uint32_t)uses_tma : 2;
    const uint32_t stages = request->stages ? request->stages : usual;
    Attempt attempt = {session, kernel, request, stages, uses_tma, .may_fit_with_fewer = true};
    for (; attempt.may_fit_with_fewer; attempt.stages--)
        session_with_scratch(session, attempt_schedule, &attempt);
    return attempt;
}

bool tile_schedule(Session *session, IrFunction *kernel, const TileRequest *request) {
    IrFunction *twin = session_copy(session, kernel, sizeof *kernel);
    const Attempt plain = schedule_in_stages(session, kernel, request, false);
    if (plain.could_use_tma && schedule_in_stages(session, twin, request, true).could_use_tma)
        kernel->with_tensor_maps = twin;
    return !plain.is_refused;
}
