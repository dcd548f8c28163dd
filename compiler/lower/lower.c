// The order of the passes from a checked kernel to a lowered one, and the kernel's own parameters.
#include "ir/clone.h"
#include "lower/lowerer.h"

#include <inttypes.h>

static void find_inexact(IrExpr *expr, void *found) {
    *(bool *)found |= expr->kind == IR_CALL || type_is_float(type_lane(expr->type));
}

// A kernel works out its own axes, unless it might not get the same answer as the host.
static void pass_inexact_axes(Lowering *unit, IrFunction *kernel) {
    Builder b = {.session = unit->session, .function = kernel, .span = kernel->span};
    for (uint32_t i = 0; i < kernel->axes.count; i++) {
        IrAxis *axis = &kernel->axes.items[i];
        bool is_inexact = false;
        const IrWalk walk = {.expr = find_inexact, .context = &is_inexact};
        ir_walk_expr(axis->start, &walk);
        ir_walk_expr(axis->end, &walk);
        if (!is_inexact)
            continue;
        if (axis->start->kind != IR_CONSTANT) {
            axis->start = make_ref(
                &b, add_parameter(&b, session_format(b.session, "%s_start", axis->index->name),
                                  I64_TYPE));
            PUSH(b.session, unit->axis_passes, ((Pass){PASS_START, i}));
        }
        IrVar *count =
            add_parameter(&b, session_format(b.session, "%s_count", axis->index->name), I64_TYPE);
        PUSH(b.session, unit->axis_passes, ((Pass){PASS_COUNT, i}));
        axis->end = make_binary(&b, OP_ADD, make_copy(&b, axis->start), make_ref(&b, count));
    }
}

static bool should_merge(const Lowering *unit, const IrFunction *kernel) {
    const Variant variant = unit->variant;
    // In a transpose of a few rows, one group should have them all.
    if (kernel->axes.count < 2 || ((variant & VARIANT_FEW_ROWS) && kernel_is_crosswise(kernel)))
        return false;
    return (variant & VARIANT_SPARSE) || (unit->options->always_merge && (variant & VARIANT_FEW)) ||
           ((variant & VARIANT_SHORT_ROWS) && !merging_divides(kernel));
}

static void merge_if_better(Lowering *unit, IrFunction *kernel) {
    if (!should_merge(unit, kernel))
        return;
    merge_axes(unit->session, kernel, unit->variant & VARIANT_SMALL);
    PUSH(unit->session, unit->axis_passes, ((Pass){PASS_TOTAL, 0}));
    unit->variant =
        variant_completed(kernel, unit->variant & ~(Variant)(VARIANT_SHORT_ROWS | VARIANT_TALL));
}

static bool may_tile(const Lowering *unit) {
    return (!(unit->variant & (VARIANT_FEW | VARIANT_SHORT_ROWS)) || unit->options->always_tile) &&
           (unit->variant & (VARIANT_SMALL | VARIANT_EVEN_ROWS));
}

static bool goes_on_after_body(const Lowering *unit, const IrFunction *kernel) {
    if (kernel->kind == FUNCTION_GROUP_KERNEL)
        return joins_need_care(unit, kernel);
    return kernel->axes.count && (variant_needs_loops(unit->variant) || may_tile(unit));
}

static Tile assume_nothing(IrFunctionList functions) {
    for (uint32_t i = 0; i + 1 < functions.count; i++)
        functions.items[i]->runs_after_refusal =
            functions.items[i]->effects & (EFFECT_MEETS_GROUP | EFFECT_MEETS_WARP);
    return (Tile){.rows = 1, .columns = 1};
}

// Code for any arguments is also read by people, so it keeps the author's shape.
static Tile optimise(const Lowering *unit, IrFunctionList functions) {
    Session *session = unit->session;
    IrFunction *kernel = functions.items[functions.count - 1];
    const Premises premises = variant_premises(unit->variant, unit->target);
    ranges_analyse(unit->scratch, functions, &premises);
    const Tile tile = plan_tile(kernel, unit->target, unit->variant, may_tile(unit));
    bool changed = tile.rows * tile.columns > 1 || tile.is_wide;
    if (changed) {
        apply_tile(session, functions, tile, &premises);
    } else if ((unit->variant & VARIANT_SMALL) && !unit->options->unchecked) {
        for (uint32_t i = 0; i < functions.count; i++)
            changed |= hoist_checks(session, functions.items[i]);
    }
    if (changed)
        ranges_analyse(unit->scratch, functions, &premises);
    return tile;
}

static IrVar *add_source_parameter(Lowerer *kernel, const IrVar *var, const Type *type, Pass pass) {
    IrVar *lowered = lower_variable(kernel, var, type);
    PUSH(kernel->b.session, kernel->b.function->parameters, lowered);
    PUSH(kernel->b.session, kernel->unit->passes, pass);
    return lowered;
}

// OpenCL cannot pass the middle of a buffer, so there an offset comes with it.
static IrVar *add_view_parameter(Lowerer *kernel, const IrVar *var, uint32_t position) {
    Lowering *unit = kernel->unit;
    Builder *b = &kernel->b;
    const Type *type = pointer_for(kernel, var->type);
    const Pass pass = {PASS_VIEW, position};
    const bool no_alias =
        !ranges_may_alias(kernel->source, var, unit->variant & VARIANT_DISTINCT) &&
        mixing_allows_restrict(unit->mixing, kernel->source, var);
    if (unit->target->capabilities.passes_addresses) {
        IrVar *pointer = add_source_parameter(kernel, var, type, pass);
        pointer->no_alias = no_alias;
        return pointer;
    }
    const Type *bytes = type_pointer(b->session, U8_TYPE, SPACE_DEVICE, type->read_only);
    IrVar *buffer =
        add_passed(unit, session_format(b->session, "%s_buffer", var->name), bytes, pass);
    buffer->no_alias = no_alias;
    IrVar *offset = add_passed(unit, session_format(b->session, "%s_offset", var->name), I64_TYPE,
                               (Pass){PASS_OFFSET, position});
    IrVar *pointer = lower_variable(kernel, var, type);
    pointer->kind = VAR_LET;
    add_declaration(b, pointer,
                    make_node(b, IR_BITCAST, type,
                              make_offset(b, make_ref(b, buffer), make_ref(b, offset)), NULL));
    return pointer;
}

static void add_kernel_parameters(Lowerer *kernel) {
    const Lowering *unit = kernel->unit;
    const IrFunction *source = kernel->source;
    const uint32_t declared = unit->result->checked->parameters.count;
    IrVar **pointers = NEW_ARRAY(unit->session, IrVar *, declared);
    for (uint32_t i = 0; i < source->parameters.count; i++) {
        const IrVar *var = source->parameters.items[i];
        if (var->mode != MODE_VALUE)
            pointers[i] = add_view_parameter(kernel, var, i);
        else
            add_source_parameter(kernel, var, var->type,
                                 i < declared ? (Pass){PASS_VALUE, i}
                                              : unit->axis_passes.items[i - declared]);
    }
    for (uint32_t i = 0; i < source->sizes.count; i++)
        add_source_parameter(kernel, source->sizes.items[i], narrowed_type(source->sizes.items[i]),
                             (Pass){PASS_SIZE, i});
    for (uint32_t i = 0; i < declared; i++)
        if (pointers[i])
            lower_parameter_view(kernel, source->parameters.items[i], pointers[i], NULL);
}

static void lower_functions(Lowering *unit, IrFunctionList functions) {
    for (uint32_t i = 0; i < functions.count; i++)
        unit->kernel = lowerer_create(unit, functions.items[i]);
    Lowerer *kernel = unit->kernel;
    unit->may_fault = kernel->may_fault;
    place_shared(unit, functions);
    add_kernel_parameters(kernel);
    for (uint32_t i = 0; i + 1 < functions.count; i++)
        lower_function(unit, functions.items[i]);
    lower_kernel_body(kernel);
    IrStmt *body = end_chain(&kernel->b, (IrChain){0});
    add_fault_inheritance(kernel);
    ir_append(&unit->prologue, kernel->b.out.first);
    ir_append(&unit->prologue, body);
    kernel->b.function->body = unit->prologue.first;
}

static bool fits_target(const Lowering *unit) {
    const LoweredKernel *result = unit->result;
    const IrFunction *kernel = result->kernel;
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < kernel->parameters.count; i++) {
        const Type *type = kernel->parameters.items[i]->type;
        bytes = round_up(bytes, type->alignment) + type->size;
    }
    const uint64_t shared = result->static_shared_bytes + result->dynamic_shared_bytes;
    if (bytes > unit->target->argument_bytes)
        report_error(unit->session, kernel->span,
                     "the arguments of `%s` take %" PRIu64
                     " bytes, and this target's limit is %" PRIu32
                     "; pass large values as `in` parameters",
                     kernel->name, bytes, unit->target->argument_bytes);
    else if (shared > unit->target->shared_bytes)
        report_error(
            unit->session, kernel->span,
            "`%s` needs %" PRIu64
            " bytes of shared memory, votes and broadcasts included, and SHARED_BYTES is %" PRIu32,
            kernel->name, shared, unit->target->shared_bytes);
    else
        return true;
    return false;
}

// A copy of the kernel and its callees that the passes may mark and rewrite.
static IrFunctionList working_copy(Session *session, const IrFunction *kernel) {
    const IrFunctionList functions = clone_reachable(session, kernel);
    for (uint32_t i = 0; i < functions.count; i++)
        ir_mark_exposed(functions.items[i]);
    return functions;
}

static void finish_functions(const Lowering *unit) {
    LoweredKernel *result = unit->result;
    result->kernel = unit->kernel->b.function;
    result->passes = unit->passes.items;
    result->functions = ir_reachable(unit->session, result->kernel);
    for (uint32_t i = 0; i < result->functions.count; i++) {
        if (joins_need_care(unit, result->functions.items[i]))
            protect_joins(unit->session, result->functions.items[i]);
        if (!unit->options->debug)
            prune_function(unit->scratch, result->functions.items[i]);
        ir_verify(unit->scratch, result->functions.items[i], true);
    }
}

static void run_passes(Session *scratch, void *context) {
    Lowering *unit = context;
    unit->scratch = scratch;
    IrFunctionList functions = working_copy(scratch, unit->result->checked);
    IrFunction *copy = functions.items[functions.count - 1];
    pass_inexact_axes(unit, copy);
    if (unit->axis_passes.count)
        functions = ir_reachable(scratch, copy);
    unit->mixing = mixing_of(unit->target, functions);
    const bool is_literal = unit->options->no_analysis || unit->options->debug;
    if (!is_literal)
        merge_if_better(unit, copy);
    if (goes_on_after_body(unit, copy))
        remove_returns(unit->session, copy);
    plan_geometry(unit, copy, is_literal ? assume_nothing(functions) : optimise(unit, functions));
    lower_functions(unit, functions);
    finish_functions(unit);
}

LoweredKernel *lower_kernel(Session *session, const IrFunction *kernel, const Target *target,
                            const Options *options, Variant variant) {
    LoweredKernel *result = NEW(session, LoweredKernel);
    *result = (LoweredKernel){.checked = kernel, .variant = variant};
    Lowering unit = {.session = session,
                     .target = target,
                     .options = options,
                     .variant = variant_completed(kernel, variant),
                     .result = result};
    session_with_scratch(session, run_passes, &unit);
    return fits_target(&unit) ? result : NULL;
}

IrFunction *kernel_with_facts(Session *session, const IrFunction *kernel, const Target *target,
                              Variant variant) {
    const IrFunctionList functions = working_copy(session, kernel);
    const Premises premises = variant_premises(variant, target);
    ranges_analyse(session, functions, &premises);
    return functions.items[functions.count - 1];
}
