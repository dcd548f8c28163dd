// Range analysis of views: their dimensions, their alignment, and which accesses stay inside.
#include "analysis/range_state.h"
#include "ir/layout.h"

static uint32_t lesser(uint32_t a, uint32_t b) {
    return a < b ? a : b;
}

KnownView range_new_view(Analysis *analysis, const Type *type) {
    return (KnownView){.type = type,
                       .dims = NEW_ARRAY(analysis->session, Known, type->count),
                       .alignment = type->element->alignment,
                       .row_alignment = alignment_of(type->element->size),
                       .stride_alignment = WIDEST_ACCESS};
}

// Of the distance to position `index` of dimension `dimension`.
static uint32_t step_alignment(const KnownView *view, uint32_t dimension, const Known *index) {
    const uint32_t rank = view->type->count;
    if (dimension < view->first_packed)
        return view->stride_alignment;
    uint64_t bytes = alignment_of(view->type->element->size);
    for (uint32_t d = rank; --d > dimension;) {
        bytes = alignment_of(bytes * form_alignment(&view->dims[d].form, WIDEST_ACCESS));
        if (d == rank - 1 && view->row_alignment > bytes)
            bytes = view->row_alignment;
    }
    return alignment_of(bytes * form_alignment(&index->form, WIDEST_ACCESS));
}

uint32_t range_stride_alignment(const KnownView *view, uint32_t end) {
    const Known one = known_constant(1);
    uint32_t alignment = WIDEST_ACCESS;
    for (uint32_t d = 0; d < end; d++)
        alignment = lesser(alignment, step_alignment(view, d, &one));
    return alignment;
}

// A copy with dimensions of its own, of which those before `end` may be given any strides that
// they now have.
static KnownView loosened(Analysis *analysis, const KnownView *whole, uint32_t end) {
    KnownView view = *whole;
    view.dims = session_copy(analysis->session, whole->dims, whole->type->count * sizeof(Known));
    view.first_packed = end > whole->first_packed ? end : whole->first_packed;
    view.stride_alignment = range_stride_alignment(whole, view.first_packed);
    view.is_frozen = false;
    return view;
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
                      .row_alignment = whole.row_alignment,
                      .stride_alignment = whole.stride_alignment};
    const uint32_t taken = row->operand_count - 1;
    view.first_packed = whole.first_packed > taken ? whole.first_packed - taken : 0;
    for (uint32_t d = 0; d + 1 < row->operand_count; d++) {
        const Known index = range_of_index(analysis, row, d + 1, &whole.dims[d]);
        view.alignment = lesser(view.alignment, step_alignment(&whole, d, &index));
    }
    return view;
}

static void forget_rows(KnownView *view) {
    view->row_alignment = alignment_of(view->type->element->size);
}

// A slice that fails is empty.
static KnownView slice_of(Analysis *analysis, IrExpr *slice) {
    const KnownView whole = range_of_view(analysis, slice->operands[0]);
    const uint32_t d = slice->number;
    const Known low = range_of(analysis, slice->operands[1]);
    const Known high = slice->operand_count > 2 ? range_of(analysis, slice->operands[2])
                                                : known_now(&whole.dims[d]);
    const Known length = known_now(&whole.dims[d]);
    KnownView view = loosened(analysis, &whole, d);
    view.alignment = lesser(whole.alignment, step_alignment(&whole, d, &low));
    if (d + 1 == slice->type->count)
        forget_rows(&view);

    const bool is_safe = is_inside(&low, &high, &length);
    range_mark(analysis, slice, is_safe ? FACT_SAFE : 0);
    const Interval possible = {0, wide_max(0, length.range.high)};
    if (is_safe || slice->is_unchecked) {
        view.dims[d] = known_sum(analysis, &high, -1, &low);
        view.dims[d].range = interval_meet(possible, view.dims[d].range);
    } else {
        view.dims[d] = known_within(analysis, possible);
        // In a call that was refused, a length is whatever its parameter's dimension gives.
        if (!whole.may_be_invalid || known_at_least(&length, 0))
            solver_assume(&analysis->solver, &view.dims[d].form, 0, &length.form);
    }
    view.may_be_invalid = false;
    return view;
}

// A step that fails is replaced by 1, and a length below 0 by 0.
static KnownView stepped(Analysis *analysis, IrExpr *expr) {
    const KnownView whole = range_of_view(analysis, expr->operands[0]);
    Known operands[] = {known_now(&whole.dims[expr->number]),
                        range_of(analysis, expr->operands[1])};
    const bool is_safe = known_at_least(&operands[1], 1);
    range_mark(analysis, expr, is_safe ? FACT_SAFE : 0);
    KnownView view = loosened(analysis, &whole, expr->number + 1);
    const IrExpr division = {.kind = IR_OPERATION,
                             .operation = OP_CEIL_DIV,
                             .type = type_scalar(TYPE_I64),
                             .operand_count = 2};
    unsigned facts = 0;
    view.dims[expr->number] =
        is_safe && known_at_least(&operands[0], 0)
            ? known_operation(analysis, &division, operands, &facts, &(Shortcut){SHORTCUT_NONE})
            : known_within(analysis, (Interval){0, wide_max(0, operands[0].range.high)});
    if (expr->number + 1 == expr->type->count)
        forget_rows(&view);
    view.may_be_invalid = false;
    return view;
}

static KnownView permuted(Analysis *analysis, IrExpr *expr) {
    const KnownView whole = range_of_view(analysis, expr->operands[0]);
    uint32_t end = expr->type->count;
    while (expr->order[end - 1] == end - 1)
        end--;
    KnownView view = loosened(analysis, &whole, end);
    for (uint32_t d = 0; d < end; d++)
        view.dims[d] = whole.dims[expr->order[d]];
    if (end == expr->type->count)
        forget_rows(&view);
    view.may_be_invalid = false;
    return view;
}

static Wide most_elements(const Analysis *analysis, const Type *view) {
    const bool is_small = analysis->premises->is_small || view->space != SPACE_DEVICE;
    return is_small ? SMALL_ELEMENTS : MAX_DIMENSION;
}

// False if the count may not fit.
static bool element_count(Analysis *analysis, const KnownView *view, uint32_t rank, Known *count) {
    *count = known_constant(1);
    for (uint32_t d = 0; d < rank; d++) {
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
    if (!element_count(analysis, &whole, whole.type->count, &view.dims[0]))
        view.dims[0] = known_within(analysis, interval_of_type(type_scalar(TYPE_I64)));
    else if (!whole.may_be_invalid)
        view.dims[0].range =
            interval_meet(view.dims[0].range, (Interval){0, most_elements(analysis, expr->type)});
    return view;
}

static KnownView merged(Analysis *analysis, IrExpr *merge) {
    const KnownView whole = range_of_view(analysis, merge->operands[0]);
    const uint32_t count = merged_count(merge);
    bool is_safe = true;
    for (uint32_t i = 1; i < merge->operand_count; i++) {
        const Known wanted = range_of(analysis, merge->operands[i]);
        const Known given = known_now(&whole.dims[i - 1]);
        is_safe &= known_equal(&wanted, &given);
    }
    range_mark(analysis, merge, is_safe ? FACT_SAFE : 0);
    KnownView view = range_new_view(analysis, merge->type);
    view.alignment = whole.alignment;
    if (merge->type->count > 1)
        view.row_alignment = whole.row_alignment;
    if (whole.first_packed) {
        const uint32_t end = whole.first_packed > count ? whole.first_packed : count;
        view.first_packed = end + 1 - count;
        view.stride_alignment = range_stride_alignment(&whole, end);
    }
    for (uint32_t d = 1; d < merge->type->count; d++)
        view.dims[d] = whole.dims[d + count - 1];
    if (!element_count(analysis, &whole, count, &view.dims[0]))
        view.dims[0] = known_within(analysis, interval_of_type(type_scalar(TYPE_I64)));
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
    is_safe = is_safe && element_count(analysis, &whole, whole.type->count, &before) &&
              element_count(analysis, &view, view.type->count, &after) &&
              known_equal(&before, &after);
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
    view.first_packed = a.first_packed > b.first_packed ? a.first_packed : b.first_packed;
    view.stride_alignment = lesser(range_stride_alignment(&a, view.first_packed),
                                   range_stride_alignment(&b, view.first_packed));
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
    case IR_STEP: return stepped(analysis, expr);
    case IR_PERMUTE: return permuted(analysis, expr);
    case IR_MERGE: return merged(analysis, expr);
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
