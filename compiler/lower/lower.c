// The order of the passes from a checked kernel to a lowered one, and the kernel's own parameters.
#include "analysis/safety.h"
#include "lower/lowerer.h"
#include "schedule/schedule.h"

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
            PUSH(b.session, unit->axis_arguments, ((KernelArgument){ARGUMENT_START, i}));
        }
        IrVar *count =
            add_parameter(&b, session_format(b.session, "%s_count", axis->index->name), I64_TYPE);
        PUSH(b.session, unit->axis_arguments, ((KernelArgument){ARGUMENT_COUNT, i}));
        axis->end = make_binary(&b, OP_ADD, make_copy(&b, axis->start), make_ref(&b, count));
    }
}

static void note_emptiness(Lowering *unit, IrFunction *kernel) {
    Builder b = {.session = unit->session, .function = kernel, .span = kernel->span};
    for (uint32_t i = 0; i < kernel->axes.count; i++)
        PUSH(unit->session, unit->emptiness,
             make_binary(&b, OP_LESS_EQUAL, make_unchecked_copy(&b, kernel->axes.items[i].end),
                         make_unchecked_copy(&b, kernel->axes.items[i].start)));
}

static bool goes_on_after_body(const Lowering *unit, const IrFunction *kernel) {
    return unit->is_serial || (kernel->kind == FUNCTION_MAP_KERNEL && kernel->axes.count &&
                               variant_needs_loops(unit->variant));
}

static void assume_nothing(IrFunctionList functions) {
    for (uint32_t i = 0; i < functions.count; i++) {
        IrFunction *function = functions.items[i];
        function->runs_after_refusal =
            i + 1 < functions.count &&
            (function->effects & (EFFECT_MEETS_GROUP | EFFECT_MEETS_WARP));
        function->may_fault = chain_may_fault(function->body);
    }
}

static IrVar *add_source_parameter(Lowerer *kernel, const IrVar *var, const Type *type,
                                   KernelArgument argument) {
    IrVar *lowered = lower_variable(kernel, var, type);
    PUSH(kernel->b.session, kernel->b.function->parameters, lowered);
    PUSH(kernel->b.session, kernel->unit->arguments, argument);
    return lowered;
}

// OpenCL cannot pass the middle of a buffer, so there an offset comes with it.
static IrVar *add_view_parameter(Lowerer *kernel, const IrVar *var, uint32_t position) {
    Lowering *unit = kernel->unit;
    Builder *b = &kernel->b;
    const Type *type = pointer_for(kernel, var->type);
    const KernelArgument argument = {ARGUMENT_VIEW, position};
    const bool may_alias = ranges_may_alias(kernel->source, var, unit->variant & VARIANT_DISTINCT);
    const bool no_alias =
        !may_alias && aliasing_allows_restrict(unit->aliasing, kernel->source, var);
    if (unit->target->capabilities.passes_addresses) {
        IrVar *pointer = add_source_parameter(kernel, var, type, argument);
        pointer->no_alias = no_alias;
        return pointer;
    }
    const Type *bytes = type_pointer(b->session, U8_TYPE, SPACE_DEVICE, type->read_only);
    IrVar *buffer =
        add_passed(unit, session_format(b->session, "%s_buffer", var->name), bytes, argument);
    buffer->no_alias = no_alias;
    IrVar *offset = add_passed(unit, session_format(b->session, "%s_offset", var->name), I64_TYPE,
                               (KernelArgument){ARGUMENT_OFFSET, position});
    IrVar *pointer = lower_variable(kernel, var, type);
    pointer->kind = VAR_LET;
    IrExpr *first = make_offset(b, make_ref(b, buffer), make_ref(b, offset));
    add_declaration(b, pointer, make_node(b, IR_BITCAST, type, first, NULL));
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
                                 i < declared ? (KernelArgument){ARGUMENT_VALUE, i}
                                              : unit->axis_arguments.items[i - declared]);
    }
    for (uint32_t i = 0; i < source->sizes.count; i++)
        add_source_parameter(kernel, source->sizes.items[i], narrowed_type(source->sizes.items[i]),
                             (KernelArgument){ARGUMENT_SIZE, i});
    for (uint32_t i = 0; i < declared; i++)
        if (pointers[i])
            lower_parameter_view(kernel, i, pointers[i], NULL);
}

static void lower_functions(Lowering *unit, IrFunctionList functions) {
    for (uint32_t i = 0; i < functions.count; i++)
        unit->kernel = lowerer_create(unit, functions.items[i]);
    Lowerer *kernel = unit->kernel;
    unit->may_fault = chain_is_checked(kernel, kernel->source->body);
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

static void finish_functions(Lowering *unit) {
    LoweredKernel *result = unit->result;
    result->kernel = unit->kernel->b.function;
    result->functions = ir_reachable(unit->session, result->kernel);
    for (uint32_t i = 0; !unit->options->debug && i < result->functions.count; i++)
        prune_variables(unit->scratch, result->functions.items[i], true);
    for (uint32_t i = 0;
         target_has_bug(unit->target, BUG_LOOP_EXITS) && i < result->functions.count; i++)
        join_loop_exits(unit->session, result->functions.items[i]);
    if (unit->is_serial)
        finish_serial_kernel(unit, result->functions);
    for (uint32_t i = 0; i < result->functions.count; i++)
        ir_verify(unit->scratch, result->functions.items[i], true);
    result->arguments = unit->arguments.items;
}

static void run_passes(Session *scratch, void *context) {
    Lowering *unit = context;
    unit->scratch = scratch;
    KernelUnit work = unit_create(unit->session, scratch, unit->result->checked);
    work.dumps = unit->options->dumps_ir;
    pass_inexact_axes(unit, work.kernel);
    if (unit->is_serial)
        note_emptiness(unit, work.kernel);
    if (goes_on_after_body(unit, work.kernel))
        remove_kernel_returns(&work);
    unit_changed(&work, "check");
    unit->schedule = schedule_kernel(&work, unit->target, unit->options, unit->variant);
    unit->variant = unit->schedule.variant;
    unit->result->remarks = unit->schedule.remarks;
    if (unit->schedule.is_collapsed)
        PUSH(unit->session, unit->axis_arguments, ((KernelArgument){ARGUMENT_TOTAL, 0}));
    if (!work.has_facts)
        assume_nothing(work.functions);
    unit->aliasing = aliasing_of(unit->target, work.functions, work.premises.is_distinct);
    plan_geometry(unit, work.kernel);
    lower_functions(unit, work.functions);
    finish_functions(unit);
}

LoweredKernel *lower_kernel(Session *session, const IrFunction *kernel, const Target *target,
                            const Options *options, Variant variant) {
    LoweredKernel *result = NEW(session, LoweredKernel);
    *result = (LoweredKernel){.checked = kernel, .variant = variant};
    Lowering unit = {.session = session,
                     .target = target,
                     .options = options,
                     .variant = variant_completed(kernel, variant_for_target(target, variant)),
                     .is_serial = target_is_serial(target),
                     .result = result};
    session_with_scratch(session, run_passes, &unit);
    return !unit.is_refused && fits_target(&unit) ? result : NULL;
}

LayoutWord lowered_word(const LoweredKernel *kernel, uint32_t position) {
    const KernelArgument *argument = &kernel->arguments[position], *first = argument;
    while (first[-1].kind == ARGUMENT_LAYOUT && first[-1].index == argument->index)
        first--;
    const IrVar *view = kernel->checked->parameters.items[argument->index];
    LayoutWord word = {0};
    layout_word(&view->layout, view->type->count, (uint32_t)(argument - first), &word);
    return word;
}

IrFunction *kernel_with_facts(Session *session, const IrFunction *kernel, const Target *target,
                              Variant variant) {
    KernelUnit work = unit_create(session, session, kernel);
    work.premises = variant_premises(variant, target);
    unit_analyse(&work);
    return work.kernel;
}
