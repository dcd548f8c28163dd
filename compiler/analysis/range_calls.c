// Range analysis at the edges of functions: what a call must prove, and what a body may assume.
//
// Callers are analysed before callees, so a body starts from what all of its calls have in common.
#include "analysis/range_state.h"
#include "ir/layout.h"

Summary *range_summary(Analysis *analysis, IrFunction *function) {
    Session *session = analysis->session;
    Summary *summary = map_get_address(&analysis->summaries, function);
    if (summary)
        return summary;
    summary = NEW(session, Summary);
    summary->slots = NEW_ARRAY(session, Slot, function->variable_count);
    summary->ranges = NEW_ARRAY(session, Interval, function->variable_count);
    summary->low_bits = NEW_ARRAY(session, uint8_t, function->variable_count);
    summary->views = NEW_ARRAY(session, KnownView, function->parameters.count);
    map_put_address(session, &analysis->summaries, function, summary);
    return summary;
}

static bool is_bare_size(const IrExpr *dimension) {
    return dimension->kind == IR_VARIABLE && dimension->var->kind == VAR_SIZE;
}

static void pass_value(Analysis *analysis, Summary *summary, const IrVar *var, Known *value) {
    // A signature is also evaluated where this analysis does not see it, at each call.
    const Interval range = analysis->in_signature ? interval_of_type(var->type) : value->range;
    Interval *all = &summary->ranges[var->id];
    *all = summary->is_called ? interval_join(*all, range) : range;
    const bool has_form = type_is_integer(var->type) && !analysis->in_signature;
    summary->low_bits[var->id] |= has_form ? form_alignment(&value->form, WIDEST_ACCESS) : 1;
    summary->slots[var->id].value = value;
}

static void pass_view(Analysis *analysis, Summary *summary, const IrFunction *callee,
                      uint32_t position, const KnownView *view) {
    const IrVar *parameter = callee->parameters.items[position];
    KnownView *all = &summary->views[position];
    if (!summary->is_called || view->alignment < all->alignment)
        all->alignment = view->alignment;
    if (!summary->is_called || view->row_alignment < all->row_alignment)
        all->row_alignment = view->row_alignment;
    const uint32_t strides = range_stride_alignment(view, view_first_packed(parameter));
    if (!summary->is_called || strides < all->stride_alignment)
        all->stride_alignment = strides;
    summary->may_be_refused |= view->may_be_invalid;
    summary->slots[parameter->id].view = view;
    for (uint32_t d = 0; d < parameter->type->count; d++) {
        const IrExpr *dimension = parameter->dims[d];
        if (!is_bare_size(dimension) || summary->slots[dimension->var->id].value)
            continue;
        const Known size = known_now(&view->dims[d]);
        pass_value(analysis, summary, dimension->var,
                   session_copy(analysis->session, &size, sizeof size));
    }
}

// Reads the callee's signature with its parameters bound to this call's arguments.
static bool signature_holds(Analysis *analysis, const IrFunction *callee, Slot *slots) {
    Slot *const own_slots = analysis->slots;
    const bool was_silent = analysis->is_silent, was_exact = analysis->is_exact;
    analysis->slots = slots;
    analysis->is_silent = true;
    analysis->is_exact = false;
    const uint32_t doubts = analysis->doubts;
    bool holds = true;
    analysis->in_shape = true;
    for (uint32_t i = 0; holds && i < callee->parameters.count; i++) {
        const IrVar *parameter = callee->parameters.items[i];
        for (uint32_t d = 0; holds && parameter->mode != MODE_VALUE && d < parameter->type->count;
             d++) {
            const Known wanted = range_of(analysis, parameter->dims[d]);
            const Known given = known_now(&slots[parameter->id].view->dims[d]);
            holds = known_equal(&wanted, &given);
        }
    }
    analysis->in_shape = false;
    for (uint32_t i = 0; holds && i < callee->requirements.count; i++)
        holds = range_of(analysis, callee->requirements.items[i]).range.low != 0;
    analysis->slots = own_slots;
    analysis->is_silent = was_silent;
    analysis->is_exact = was_exact;
    return holds && analysis->doubts == doubts;
}

static void unbind(const IrVarList *vars, Slot *slots) {
    for (uint32_t i = 0; i < vars->count; i++)
        slots[vars->items[i]->id] = (Slot){0};
}

unsigned range_of_call(Analysis *analysis, IrExpr *call) {
    // Where the call stands it has been, or will be, read aloud.
    if (analysis->is_silent) {
        analysis->doubts++;
        return 0;
    }
    IrFunction *callee = call->callee;
    Known *values = NEW_ARRAY(analysis->session, Known, call->operand_count);
    KnownView *views = NEW_ARRAY(analysis->session, KnownView, call->operand_count);
    for (uint32_t i = 0; i < call->operand_count; i++) {
        if (call->operands[i]->type->kind == TYPE_VIEW)
            views[i] = range_of_view(analysis, call->operands[i]);
        else
            values[i] = range_of(analysis, call->operands[i]);
    }
    Summary *summary = range_summary(analysis, callee);
    for (uint32_t i = 0; i < call->operand_count; i++) {
        if (call->operands[i]->type->kind == TYPE_VIEW)
            pass_view(analysis, summary, callee, i, &views[i]);
        else if (is_followed(call->operands[i]->type))
            pass_value(analysis, summary, callee->parameters.items[i], &values[i]);
    }
    summary->is_called = true;
    const bool is_safe = signature_holds(analysis, callee, summary->slots);
    summary->may_be_refused |= !is_safe && !call->is_unchecked;
    unbind(&callee->parameters, summary->slots);
    unbind(&callee->sizes, summary->slots);
    return is_safe ? FACT_SAFE : 0;
}

bool ranges_may_alias(const IrFunction *kernel, const IrVar *parameter, bool is_distinct) {
    for (uint32_t i = 0; !is_distinct && i < kernel->in_place.count; i++) {
        const IrInPlace pair = kernel->in_place.items[i];
        if (kernel->parameters.items[pair.first] == parameter ||
            kernel->parameters.items[pair.second] == parameter)
            return true;
    }
    return false;
}

static void assume_within(Analysis *analysis, Known *value, Interval range) {
    const Form low = form_constant(range.low), high = form_constant(range.high);
    solver_assume(&analysis->solver, &low, 0, &value->form);
    solver_assume(&analysis->solver, &value->form, 0, &high);
    value->range = interval_meet(value->range, range);
}

// A kernel's launch has checked these, so their marks can say so too.
static Known launch_value(Analysis *analysis, IrExpr *expr, Interval range) {
    Known value = range_of(analysis, expr);
    assume_within(analysis, &value, range);
    expr->low = (int64_t)value.range.low;
    expr->high = (int64_t)value.range.high;
    return value;
}

static bool has_rows_of_vectors(const Premises *premises, const IrVar *parameter) {
    const uint32_t rank = parameter->type->count;
    return premises->has_even_rows && view_minds_alignment(parameter) && rank > 1 &&
           view_first_packed(parameter) < rank && parameter->dims[rank - 1]->kind != IR_CONSTANT;
}

static void enter_kernel_view(Analysis *analysis, const IrVar *parameter, KnownView *view) {
    const Premises *premises = analysis->premises;
    const uint32_t rank = parameter->type->count;
    // A dimension that the compiler made counts through several axes, and is as long as one may be.
    const bool is_line = rank == 1 || (rank && parameter->dims[0]->kind == IR_VARIABLE &&
                                       parameter->dims[0]->var->is_made);
    const Wide longest = !premises->is_small ? MAX_DIMENSION : is_line ? SMALL_LENGTH : SMALL_SIDE;
    analysis->is_exact = true;
    for (uint32_t d = 0; d < rank; d++)
        view->dims[d] = launch_value(analysis, parameter->dims[d], (Interval){0, longest});
    analysis->is_exact = false;
    if (premises->is_aligned && view_minds_alignment(parameter))
        view->alignment = WIDEST_ACCESS;
    const bool has_even_rows = premises->has_even_rows && view_minds_alignment(parameter);
    if (has_rows_of_vectors(premises, parameter))
        view->row_alignment = WIDEST_ACCESS;
    const bool has_even_strides = has_even_rows && view->first_packed < rank;
    view->stride_alignment =
        has_even_strides ? WIDEST_ACCESS : alignment_of(parameter->type->element->size);
    view->is_frozen = parameter->mode == MODE_IN &&
                      !ranges_may_alias(analysis->kernel, parameter, premises->is_distinct);
}

static void enter_view(Analysis *analysis, const Summary *summary, uint32_t position) {
    const IrVar *parameter = analysis->function->parameters.items[position];
    KnownView view = range_new_view(analysis, parameter->type);
    view.first_packed = view_first_packed(parameter);
    if (analysis->function == analysis->kernel) {
        enter_kernel_view(analysis, parameter, &view);
    } else {
        view.alignment = summary->views[position].alignment;
        view.row_alignment = summary->views[position].row_alignment;
        view.stride_alignment = summary->views[position].stride_alignment;
        view.may_be_invalid = analysis->function->runs_after_refusal;
        for (uint32_t d = 0; d < parameter->type->count; d++) {
            view.dims[d] = range_of(analysis, parameter->dims[d]);
            if (!analysis->function->runs_after_refusal)
                assume_within(analysis, &view.dims[d], (Interval){0, MAX_DIMENSION});
        }
    }
    range_bind_view(analysis, parameter, &view);
}

// An index that is a multiple of four at every call still shows its alignment in the callee.
static Known bind_multiple(Analysis *analysis, IrVar *var, Interval range, int unit) {
    const Wide most = wide_floor_div(range.high, unit);
    const Known units =
        known_within(analysis, (Interval){wide_min(-wide_floor_div(-range.low, unit), most), most});
    const Known each = known_constant(unit);
    const Known value = known_product(analysis, &units, &each);
    range_bind(analysis, var, &value);
    return value;
}

// What a variable is a multiple of. The schedule of a tile kernel asks that of its rows' lengths.
static int unit_of(const Analysis *analysis, const Summary *summary, const IrVar *var) {
    const IrFunction *function = analysis->function;
    int unit = summary->low_bits[var->id] & -summary->low_bits[var->id];
    if (!function->is_tiled || function->kind != FUNCTION_GROUP_KERNEL)
        return unit;
    EACH_ITEM (each, function->parameters) {
        const IrExpr *length = has_rows_of_vectors(analysis->premises, *each)
                                   ? (*each)->dims[(*each)->type->count - 1]
                                   : NULL;
        if (length && length->kind == IR_VARIABLE && length->var == var)
            unit = (int)wide_max(unit, WIDEST_ACCESS / alignment_of((*each)->type->element->size));
    }
    return unit;
}

static void enter_scalars(Analysis *analysis, const Summary *summary, const IrVarList *vars) {
    for (uint32_t i = 0; i < vars->count; i++) {
        IrVar *var = vars->items[i];
        if (!is_followed(var->type))
            continue;
        const Interval range = summary->is_called      ? summary->ranges[var->id]
                               : var->kind == VAR_SIZE ? (Interval){0, MAX_DIMENSION}
                                                       : interval_of_type(var->type);
        const int unit = unit_of(analysis, summary, var);
        const Known value = unit > 1 ? bind_multiple(analysis, var, range, unit)
                                     : range_bind_unknown(analysis, var, range);
        if (var->kind == VAR_SIZE && analysis->limit_count < MAX_LIMITS)
            analysis->limits[analysis->limit_count++] = value.form;
    }
}

static void enter_axes(Analysis *analysis, const IrAxisList *axes) {
    const Interval possible = analysis->premises->is_small
                                  ? (Interval){-SMALL_LENGTH, SMALL_LENGTH}
                                  : interval_of_type(type_scalar(TYPE_I64));
    for (uint32_t i = 0; i < axes->count; i++) {
        const Known start = launch_value(analysis, axes->items[i].start, possible);
        const Known end = launch_value(analysis, axes->items[i].end, possible);
        range_bind_counter(analysis, axes->items[i].index, &start, &end);
    }
}

void range_enter(Analysis *analysis, IrFunction *function) {
    const Summary *summary = range_summary(analysis, function);
    function->runs_after_refusal =
        summary->may_be_refused && (function->effects & (EFFECT_MEETS_GROUP | EFFECT_MEETS_WARP));
    analysis->limit_count = 0;
    analysis->in_signature = true;
    enter_scalars(analysis, summary, &function->parameters);
    enter_scalars(analysis, summary, &function->sizes);
    for (uint32_t i = 0; i < function->parameters.count; i++)
        if (function->parameters.items[i]->mode != MODE_VALUE)
            enter_view(analysis, summary, i);
    for (uint32_t i = 0; i < function->sizes.count; i++) {
        IrVar *size = function->sizes.items[i];
        size->is_small = interval_is_small(known_now(analysis->slots[size->id].value).range);
    }
    for (uint32_t i = 0; i < function->requirements.count; i++) {
        if (function->runs_after_refusal)
            range_of(analysis, function->requirements.items[i]);
        else
            range_assuming(analysis, function->requirements.items[i], true);
    }
    enter_axes(analysis, &function->axes);
    enter_axes(analysis, &function->threads);
    analysis->in_signature = false;
}
