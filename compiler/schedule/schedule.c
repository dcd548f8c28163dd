// The scheduler's passes in their order, and the choices between them.
#include "schedule/scheduler.h"

static void run(Scheduler *s, SchedulerPass *pass, const char *name) {
    if (pass(s))
        unit_changed(s->unit, name);
}

static void set_variant(Scheduler *s, Variant variant) {
    s->result.variant = variant_completed(s->unit->kernel, variant);
    s->unit->premises = variant_premises(s->result.variant, s->target);
}

// A GPU's code for any arguments is also read by people, so it keeps its author's shape. So does a
// body so large that a schedule would gain it little, which keeps the passes' time linear.
static bool may_reshape(const Scheduler *s) {
    enum { LARGEST_BODY = 30000, DEEPEST_BODY = 48 };
    IrStmt *body = s->unit->kernel->body;
    const bool is_known = (s->result.variant & (VARIANT_SMALL | VARIANT_EVEN_ROWS)) &&
                          !(s->unit->kernel->is_tiled && works_on_large_arrays(s->unit->kernel));
    return (is_known || target_is_serial(s->target)) && ir_size(body) <= LARGEST_BODY &&
           ir_depth(body) <= DEEPEST_BODY;
}

static void optimize_map(Scheduler *s) {
    KernelUnit *unit = s->unit;
    if (remove_kernel_returns(unit))
        unit_changed(unit, "remove returns");
    optimize_loops(unit);
    unit_accesses(unit);
    run(s, promote_stores, "promote");
}

static bool may_coarsen(const Scheduler *s) {
    const bool is_short = (s->result.variant & VARIANT_SHORT_ROWS) && !s->result.is_folded;
    return s->unit->is_scheduled &&
           ((!(s->result.variant & VARIANT_FEW) && !is_short) || s->options->always_coarsen);
}

// Groups laid over short rows are mostly idle. So a kernel either loses its axes, which is best if
// nothing then needs them, or keeps them and has its threads laid over them in one row.
static void choose_layout(Scheduler *s) {
    const Variant variant = s->result.variant;
    // In a transpose of a few rows, one group should have them all.
    if (s->unit->kernel->axes.count < 2 || !(variant & VARIANT_COUNTED) ||
        ((variant & VARIANT_FEW_ROWS) && kernel_is_crosswise(s)))
        return;
    const bool is_sparse =
        (variant & VARIANT_SPARSE) || (s->options->always_collapse && (variant & VARIANT_FEW));
    const bool is_short = is_sparse || (variant & VARIANT_SHORT_ROWS);
    const bool is_uneven = !(variant & (VARIANT_EVEN_ROWS | VARIANT_FEW));
    if (!is_short && !is_uneven)
        return;
    const bool divides = collapsing_divides(s);
    const bool may_fold = divides && is_short && s->unit->is_scheduled &&
                          (variant & VARIANT_SMALL) &&
                          (!(variant & VARIANT_FEW) || s->options->always_coarsen);
    if (may_fold && absorb_channels(s)) {
        unit_changed(s->unit, "absorb channels");
        optimize_loops(s->unit);
        s->result.absorbed_axes = 1;
    }
    s->result.is_folded = may_fold && (s->result.absorbed_axes || choose_tile(s, true).is_adjacent);
    s->result.is_collapsed = !s->result.is_folded && (is_sparse || !divides);
    if (s->result.is_collapsed)
        run(s, collapse_axes, "collapse");
    if (s->result.is_collapsed || s->result.is_folded) {
        set_variant(s, variant & ~(Variant)(VARIANT_SHORT_ROWS | VARIANT_TALL));
        s->unit->accesses = NULL;
    }
}

static void schedule_map(Scheduler *s) {
    KernelUnit *unit = s->unit;
    Schedule *result = &s->result;
    if (unit->is_scheduled)
        optimize_map(s);
    choose_layout(s);
    if (may_coarsen(s))
        result->tile = choose_tile(s, result->is_folded);
    choose_group(s);
    remark_on_accesses(s);
    if (tile_size(&result->tile) > 1)
        run(s, coarsen_threads, "coarsen");
    if (unit->is_scheduled && (result->variant & VARIANT_SMALL))
        run(s, strip_mine_loops, "strip-mine");
}

static void schedule_map_on_cpu(Scheduler *s) {
    KernelUnit *unit = s->unit;
    if (unit->is_scheduled)
        optimize_map(s);
    const bool may_merge = unit->is_scheduled && unit->kernel->axes.count > 1;
    s->result.is_collapsed =
        may_merge && (s->result.variant & VARIANT_COUNTED) && !collapsing_divides(s);
    if (s->result.is_collapsed) {
        run(s, collapse_axes, "collapse");
    } else if (may_merge && absorb_channels(s)) {
        unit_changed(unit, "absorb channels");
        optimize_loops(unit);
    }
    if (unit->is_scheduled && choose_tile_on_cpu(s))
        run(s, coarsen_threads, "coarsen");
    run(s, cut_in_strips, "cut in strips");
}

static void find_whole_tile(IrStmt *stmt, void *s) {
    if (stmt->is_whole_tile)
        ((Scheduler *)s)->whole = stmt;
}

// Its threads are coarsened already.
static void schedule_reduction(Scheduler *s) {
    IrFunction *kernel = s->unit->kernel;
    remark(s, kernel->span, "reduced: %u %s a tile of indexes%s", ir_group_size(kernel),
           ir_group_size(kernel) == 1 ? "thread combines" : "threads combine",
           kernel->finish ? ", and a second launch combines the tiles" : "");
    ir_walk(kernel->body, &(IrWalk){.stmt = find_whole_tile, .context = s});
    s->result.tile.is_skewed =
        (s->result.variant & (VARIANT_SMALL | VARIANT_EVEN_ROWS)) == VARIANT_SMALL;
    if (s->whole && (s->result.variant & VARIANT_ALIGNED))
        run(s, vectorize_accesses, "vectorize");
}

static void finish_for_gpu(Scheduler *s) {
    if (s->unit->is_scheduled && (s->result.variant & VARIANT_ALIGNED))
        run(s, vectorize_accesses, "vectorize");
    if (s->unit->is_scheduled && !s->options->unchecked)
        run(s, version_body, "version body");
    if (s->whole)
        run(s, hoist_loads, "hoist loads");
}

Schedule schedule_kernel(KernelUnit *unit, const Target *target, const Options *options,
                         Variant variant) {
    Scheduler s = {unit, target, options, .result.tile.counts = {1, 1, 1},
                   .b = builder_for(unit, unit->kernel)};
    const bool is_map = unit->kernel->kind == FUNCTION_MAP_KERNEL && unit->kernel->axes.count;
    set_variant(&s, variant);
    if (unit->kernel->tile_remark)
        remark(&s, unit->kernel->tile_span, "%s", unit->kernel->tile_remark);
    if (options->no_analysis || options->debug) {
        fit_group(&s, THREADS_ACROSS);
        return s.result;
    }
    const bool is_serial = target_is_serial(target),
               is_alone = is_map && is_serial && works_on_large_arrays(unit->kernel);
    unit->is_scheduled = is_map && may_reshape(&s);
    optimize_spelling(unit);
    if (is_alone)
        s.result.indexes_in_a_part = 1;
    else if (is_map)
        (is_serial ? schedule_map_on_cpu : schedule_map)(&s);
    if (unit->kernel->is_reduction)
        schedule_reduction(&s);
    if (((variant & VARIANT_SMALL) || is_serial) && !options->unchecked)
        run(&s, version_loops, "version loops");
    if (!is_serial)
        finish_for_gpu(&s);
    unit_analyse(unit);
    return s.result;
}
