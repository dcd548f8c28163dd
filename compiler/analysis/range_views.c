// Range analysis of views: their dimensions, their alignment, and which accesses stay inside.
#include "analysis/range_state.h"

static uint32_t lesser(uint32_t a, uint32_t b) {
    return a < b ? a : b;
}

KnownView range_new_view(Analysis *analysis, const Type *type) {
    return (KnownView){.type = type,
                       .dims = NEW_ARRAY(analysis->session, Known, type->count),
                       .alignment = type->element->alignment,
                       .row_alignment = alignment_of(type->element->size)};
}

// Of the distance to position `index` of dimension `dimension`.
static uint32_t step_alignment(const KnownView *view, uint32_t dimension, const Known *index) {
    const uint32_t rank = view->type->count;
    uint64_t bytes = alignment_of(view->type->element->size);
    for (uint32_t d = rank; --d > dimension;) {
        bytes = alignment_of(bytes * form_alignment(&view->dims[d].form, WIDEST_ACCESS));
        if (d == rank - 1 && view->row_alignment > bytes)
            bytes = view->row_alignment;
    }
    return alignment_of(bytes * form_alignment(&index->form, WIDEST_ACCESS));
}

Known range_of_index(Analysis *analysis, IrExpr *access, uint32_t operand, const Known *length) {
    IrExpr *index = access->operands[operand];
    const Known value = range_of(analysis, index), limit = known_now(length);
    if (known_at_least(&value, 0) && known_at_most(&value, 1, &limit))
        range_mark(analysis, index, FACT_IN_RANGE);
    else
        analysis->doubts += !access->is_unchecked;
    return value;
}

static void observe(const Analysis *analysis, IrExpr *access, const Form *indexes) {
    const Premises *premises = analysis->premises;
    if (premises->observe && !analysis->is_silent)
        premises->observe(premises->context, access, indexes);
}

Known range_of_element(Analysis *analysis, IrExpr *element) {
    const KnownView view = range_of_view(analysis, element->operands[0]);
    const uint32_t rank = view.type->count;
    Form indexes[MAX_RANK];
    if (!analysis->is_silent)
        element->number = lesser(view.alignment, alignment_of(element->type->size));
    for (uint32_t d = 0; d < rank; d++)
        indexes[d] = range_of_index(analysis, element, d + 1, &view.dims[d]).form;
    observe(analysis, element, indexes);
    if (!type_is_integer(element->type))
        return (Known){.range = {0, 1}};
    const Interval whole = interval_of_type(element->type);
    if (!view.is_frozen || rank > 2)
        return known_within(analysis, whole);
    // Reading the same element again gives the same value, so a guard on it holds.
    const Form none = form_constant(0);
    Atom **cell = solver_cell(&analysis->solver, (uintptr_t)view.dims,
                              rank > 0 ? &indexes[0] : &none, rank > 1 ? &indexes[1] : &none);
    if (!*cell)
        *cell = solver_atom(&analysis->solver, whole);
    return (Known){(*cell)->range, form_atom(*cell)};
}

static bool is_inside(const Known *low, const Known *high, const Known *length) {
    const Known limit = known_now(length);
    return known_at_least(low, 0) && known_at_most(low, 0, high) && known_at_most(high, 0, &limit);
}

unsigned range_of_block_access(Analysis *analysis, IrExpr *access) {
    const KnownView view = range_of_view(analysis, access->operands[0]);
    const Known first = range_of(analysis, access->operands[1]);
    const bool is_store = access->operation == OP_STORE;
    if (is_store)
        range_of(analysis, access->operands[2]);
    const Known count = known_constant((is_store ? access->operands[2] : access)->type->count);
    const Known end = known_sum(analysis, &first, 1, &count);
    if (!analysis->is_silent)
        access->number = lesser(view.alignment, step_alignment(&view, 0, &first));
    observe(analysis, access, &first.form);
    return is_inside(&first, &end, &view.dims[0]) ? FACT_SAFE : 0;
}

static KnownView row_of(Analysis *analysis, IrExpr *row) {
    const KnownView whole = range_of_view(analysis, row->operands[0]);
    KnownView view = {.type = row->type,
                      .dims = whole.dims + row->operand_count - 1,
                      .alignment = whole.alignment,
                      .row_alignment = whole.row_alignment};
    for (uint32_t d = 0; d + 1 < row->operand_count; d++) {
        const Known index = range_of_index(analysis, row, d + 1, &whole.dims[d]);
        view.alignment = lesser(view.alignment, step_alignment(&whole, d, &index));
    }
    return view;
}

// A slice that fails is empty.
static KnownView slice_of(Analysis *analysis, IrExpr *slice) {
    const KnownView whole = range_of_view(analysis, slice->operands[0]);
    const Known low = range_of(analysis, slice->operands[1]);
    const Known high = range_of(analysis, slice->operands[2]);
    const Known length = known_now(&whole.dims[0]);
    KnownView view = range_new_view(analysis, slice->type);
    for (uint32_t d = 1; d < slice->type->count; d++)
        view.dims[d] = whole.dims[d];
    view.alignment = lesser(whole.alignment, step_alignment(&whole, 0, &low));
    if (slice->type->count > 1)
        view.row_alignment = whole.row_alignment;
    const bool is_safe = is_inside(&low, &high, &length);
    range_mark(analysis, slice, is_safe ? FACT_SAFE : 0);
    const Interval possible = {0, wide_max(0, length.range.high)};
    if (is_safe || slice->is_unchecked) {
        view.dims[0] = known_sum(analysis, &high, -1, &low);
        view.dims[0].range = interval_meet(possible, view.dims[0].range);
    } else {
        view.dims[0] = known_within(analysis, possible);
        // In a call that was refused, a length is whatever its parameter's dimension gives.
        if (!whole.may_be_invalid || known_at_least(&length, 0))
            solver_assume(&analysis->solver, &view.dims[0].form, 0, &length.form);
    }
    return view;
}

static Wide most_elements(const Analysis *analysis, const Type *view) {
    const bool is_small = analysis->premises->is_small || view->space != SPACE_DEVICE;
    return is_small ? SMALL_ELEMENTS : MAX_DIMENSION;
}

// False if the count may not fit.
static bool element_count(Analysis *analysis, const KnownView *view, Known *count) {
    *count = known_constant(1);
    for (uint32_t d = 0; d < view->type->count; d++) {
        const Known side = known_now(&view->dims[d]);
        *count = known_product(analysis, count, &side);
        if (count->range.low < 0 || count->range.high > INT64_MAX)
            return false;
    }
    return true;
}

static KnownView flattened(Analysis *analysis, IrExpr *expr) {
    const KnownView whole = range_of_view(analysis, expr->operands[0]);
    KnownView view = range_new_view(analysis, expr->type);
    view.alignment = whole.alignment;
    if (!element_count(analysis, &whole, &view.dims[0]))
        view.dims[0] = known_within(analysis, interval_of_type(type_scalar(TYPE_I64)));
    else if (!whole.may_be_invalid)
        view.dims[0].range =
            interval_meet(view.dims[0].range, (Interval){0, most_elements(analysis, expr->type)});
    return view;
}

// The dimensions of a reshape that fails are all zero.
static KnownView reshaped(Analysis *analysis, IrExpr *expr) {
    const KnownView whole = range_of_view(analysis, expr->operands[0]);
    KnownView view = range_new_view(analysis, expr->type);
    view.alignment = whole.alignment;
    const Interval possible = {0, MAX_DIMENSION};
    bool is_safe = true;
    for (uint32_t d = 0; d < expr->type->count; d++) {
        view.dims[d] = range_of(analysis, expr->operands[d + 1]);
        is_safe &= interval_within(view.dims[d].range, possible);
    }
    Known before, after;
    is_safe = is_safe && element_count(analysis, &whole, &before) &&
              element_count(analysis, &view, &after) && known_equal(&before, &after);
    range_mark(analysis, expr, is_safe ? FACT_SAFE : 0);
    view.may_be_invalid = !is_safe && expr->type->count == 0;
    for (uint32_t d = 0; !is_safe && !expr->is_unchecked && d < expr->type->count; d++) {
        const Wide high = wide_max(0, wide_min(view.dims[d].range.high, MAX_DIMENSION));
        view.dims[d] = known_within(analysis, (Interval){0, high});
    }
    return view;
}

static KnownView view_of_place(Analysis *analysis, IrExpr *expr) {
    range_of(analysis, expr->operands[0]);
    // The place is not read here, so a claim about its value would be about nothing.
    if (!analysis->is_silent)
        expr->operands[0]->facts &= ~FACT_RANGE;
    KnownView view = range_new_view(analysis, expr->type);
    const Type *level = expr->operands[0]->type;
    for (uint32_t d = 0; d < expr->type->count; d++, level = level->element)
        view.dims[d] = known_constant(level->count);
    return view;
}

static KnownView either_view(Analysis *analysis, IrExpr *choice) {
    range_of(analysis, choice->operands[0]);
    const KnownView a = range_of_view(analysis, choice->operands[1]);
    const KnownView b = range_of_view(analysis, choice->operands[2]);
    KnownView view = range_new_view(analysis, choice->type);
    view.alignment = lesser(a.alignment, b.alignment);
    view.row_alignment = lesser(a.row_alignment, b.row_alignment);
    for (uint32_t d = 0; d < choice->type->count; d++) {
        const Interval range = interval_join(a.dims[d].range, b.dims[d].range);
        view.dims[d] = form_equal(&a.dims[d].form, &b.dims[d].form) ? (Known){range, a.dims[d].form}
                                                                    : known_within(analysis, range);
    }
    return view;
}

static KnownView view_by_kind(Analysis *analysis, IrExpr *expr) {
    switch (expr->kind) {
    case IR_VARIABLE: return *analysis->slots[expr->var->id].view;
    case IR_ROW: return row_of(analysis, expr);
    case IR_SLICE: return slice_of(analysis, expr);
    case IR_RESHAPE: return reshaped(analysis, expr);
    case IR_FLATTEN: return flattened(analysis, expr);
    case IR_VIEW_OF: return view_of_place(analysis, expr);
    case IR_CHOOSE: return either_view(analysis, expr);
    case IR_CONSTANT:
    case IR_OPERATION:
    case IR_CONVERT:
    case IR_BITCAST:
    case IR_AND:
    case IR_OR:
    case IR_SPLAT:
    case IR_CONSTRUCT:
    case IR_FIELD:
    case IR_SWIZZLE:
    case IR_INDEX:
    case IR_CALL:
    case IR_TARGET:
    case IR_ELEMENT:
    case IR_DIMENSION:
    case IR_DEREFERENCE:
    case IR_OFFSET:
    case IR_ADDRESS: break;
    }
    report_bug(analysis->session, expr->span, "a value in place of a view");
}

KnownView range_of_view(Analysis *analysis, IrExpr *expr) {
    if (!analysis->is_silent)
        expr->facts = 0;
    const uint32_t doubts = analysis->doubts;
    KnownView view = view_by_kind(analysis, expr);
    analysis->doubts += view.may_be_invalid;
    view.may_be_invalid = analysis->doubts != doubts;
    return view;
}
