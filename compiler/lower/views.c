// Lowers views to a pointer and dimensions.
#include "lower/lowerer.h"

const Type *pointer_for(Lowerer *l, const Type *view_type) {
    return type_pointer(l->b.session, view_type->element, view_type->space, view_type->read_only);
}

void lower_indexes(Lowerer *l, const IrExpr *expr, const View *view, IrExpr **indexes,
                   IrExpr **guard) {
    Builder *b = &l->b;
    for (uint32_t d = 0; d + 1 < expr->operand_count; d++) {
        l->subscript_depth++;
        indexes[d] = lower_compact(l, expr->operands[d + 1]);
        l->subscript_depth--;
        // Under a guard that fails, an index's own checks would be skipped.
        if (!index_is_checked(l, expr, d + 1) && is_droppable(l, expr->operands[d + 1]))
            continue;
        indexes[d] = lower_repeatable(l, "index", indexes[d]);
        if (index_is_checked(l, expr, d + 1))
            *guard = make_both(b, *guard,
                               fault_check_index(l, expr, d + 1, make_copy(b, indexes[d]),
                                                 make_copy(b, view->dims[d])));
    }
}

static IrExpr *frozen_guard(Builder *b, IrExpr *guard) {
    return guard ? make_frozen(b, "valid", guard) : NULL;
}

static void take_dimension(View *to, uint32_t dimension, const View *from, uint32_t source) {
    to->dims[dimension] = from->dims[source];
    to->strides[dimension] = from->strides[source];
    to->splits[dimension] = from->splits[source];
}

static View lower_row(Lowerer *l, const IrExpr *expr) {
    Builder *b = &l->b;
    const View whole = lower_view(l, expr->operands[0]);
    const uint32_t taken = expr->operand_count - 1;
    View row = {.rank = whole.rank - taken, .valid = make_copy_if_any(b, whole.valid)};
    if (expr->operand_count < 2)
        return whole;
    IrExpr *indexes[MAX_RANK];
    lower_indexes(l, expr, &whole, indexes, &row.valid);
    row.valid = frozen_guard(b, row.valid);
    row.pointer =
        make_offset(b, make_copy(b, whole.pointer), view_offset(l, &whole, indexes, taken));
    for (uint32_t d = 0; d < row.rank; d++)
        take_dimension(&row, d, &whole, d + taken);
    return row;
}

static IrExpr *make_at_most(Builder *b, const IrExpr *left, const IrExpr *right) {
    return make_binary(b, OP_LESS_EQUAL, make_copy(b, left), make_copy(b, right));
}

static View lower_slice(Lowerer *l, const IrExpr *expr) {
    Builder *b = &l->b;
    View view = lower_view(l, expr->operands[0]);
    const IrExpr *whole = view.dims[expr->number];
    if (!whole)
        report_bug(b->session, expr->span, "a slice of a view with no dimensions");
    IrExpr *low = lower_repeatable(l, "low", lower_compact(l, expr->operands[1]));
    IrExpr *high = expr->operand_count > 2
                       ? lower_repeatable(l, "high", lower_compact(l, expr->operands[2]))
                       : make_copy(b, whole);
    IrExpr *length = make_exact(b, OP_SUBTRACT, make_copy(b, high), make_copy(b, low));
    if (node_is_checked(l, expr)) {
        IrExpr *inside =
            make_and(b, make_at_most(b, make_zero(b, low->type), low), make_at_most(b, low, high));
        if (expr->operand_count > 2)
            inside = make_and(b, inside, make_at_most(b, high, whole));
        IrExpr *const numbers[] = {make_copy(b, low), make_copy(b, whole), make_copy(b, high)};
        const FaultSite site = {FAULT_SLICE, expr->span, expr->operands[0]->span, NULL, false};
        length = make_choice(b, fault_check(l, site, inside, numbers), length,
                             make_zero(b, length->type));
    }
    advance_view(l, &view, expr->number, low);
    view.dims[expr->number] = make_frozen(b, "length", make_cast(b, whole->type, length));
    view.array = NULL;
    return view;
}

static View lower_step(Lowerer *l, const IrExpr *expr) {
    Builder *b = &l->b;
    View view = lower_view(l, expr->operands[0]);
    IrExpr *step = make_frozen(b, "step", lower_compact(l, expr->operands[1]));
    IrExpr *one = make_int(b, step->type, 1);
    IrExpr *is_positive = make_at_most(b, one, step);
    if (node_is_checked(l, expr))
        is_positive = fault_check(l, fault_of_view(expr), is_positive,
                                  (IrExpr *const[]){make_copy(b, step), NULL, NULL});
    if (!(expr->facts & FACT_SAFE))
        step = make_frozen(b, "step", make_choice(b, is_positive, step, one));
    const IrExpr *whole = view.dims[expr->number];
    IrExpr *length = make_binary(b, OP_MAX, make_copy(b, whole), make_zero(b, whole->type));
    length = make_binary(b, OP_CEIL_DIV, length, make_copy(b, step));
    stretch_view(l, &view, expr->number, step);
    view.dims[expr->number] = make_frozen(b, "length", make_cast(b, whole->type, length));
    view.array = NULL;
    return view;
}

static View lower_permutation(Lowerer *l, const IrExpr *expr) {
    View whole = lower_view(l, expr->operands[0]);
    uint32_t end = whole.rank;
    while (expr->order[end - 1] == end - 1)
        end--;
    loosen_view(l, &whole, end);
    View view = whole;
    for (uint32_t d = 0; d < end; d++)
        take_dimension(&view, d, &whole, expr->order[d]);
    view.array = NULL;
    return view;
}

static void check_leading_axes(Lowerer *l, const IrExpr *merge, const View *view) {
    Builder *b = &l->b;
    for (uint32_t i = 1; node_is_checked(l, merge) && i < merge->operand_count; i++) {
        IrExpr *wanted = lower_repeatable(l, "wanted", lower_compact(l, merge->operands[i]));
        IrExpr *const numbers[] = {make_copy(b, view->dims[i - 1]), make_copy(b, wanted), NULL};
        IrExpr *matches = make_binary(b, OP_EQUAL, make_copy(b, view->dims[i - 1]), wanted);
        IrExpr *check = fault_check(l, fault_of_view(merge), matches, numbers);
        if (check->kind != IR_CONSTANT)
            add_stmt(b, IR_EVALUATE, check);
    }
}

// The other dimensions may be empty, so the product of these need not be small.
static View lower_merge(Lowerer *l, const IrExpr *merge) {
    Builder *b = &l->b;
    View whole = lower_view(l, merge->operands[0]);
    const uint32_t count = merged_count(merge);
    const Layout layout = layout_of(merge->operands[0]);
    check_leading_axes(l, merge, &whole);
    IrExpr *length = make_int(b, I64_TYPE, 1);
    for (uint32_t d = 0; d < count; d++)
        length = make_binary(b, OP_MULTIPLY, length, make_copy(b, whole.dims[d]));
    View view = {.pointer = whole.pointer, .rank = merge->type->count, .valid = whole.valid};
    if (count) {
        merge_strides(l, &whole, &layout, count);
        take_dimension(&view, 0, &whole, count - 1);
    } else if (whole.rank && whole.strides[0]) {
        view.strides[0] = make_zero(b, whole.strides[0]->type);
    }
    view.dims[0] = make_frozen(b, "length", length);
    for (uint32_t d = 1; d < view.rank; d++)
        take_dimension(&view, d, &whole, d + count - 1);
    return view;
}

// Of a view that exists, so that the product wraps only on its way to zero.
static IrExpr *element_count(Lowerer *l, const View *view) {
    Builder *b = &l->b;
    const Type *type = view->valid ? I64_TYPE : offset_type(l, view);
    IrExpr *count = make_int(b, type, 1);
    for (uint32_t d = 0; d < view->rank; d++)
        count = make_binary(b, OP_MULTIPLY, count, make_cast(b, type, make_copy(b, view->dims[d])));
    return count;
}

// The product of the dimensions, or -1 if one is out of range or the product does not fit.
static IrVar *add_checked_count(Builder *b, const View *view) {
    IrVar *count = add_var(b, "count", I64_TYPE, make_int(b, I64_TYPE, 1));
    IrExpr *each_possible = NULL;
    for (uint32_t d = 0; d < view->rank; d++) {
        IrExpr *side = make_cast(b, I64_TYPE, make_copy(b, view->dims[d]));
        IrExpr *product = make_binary(b, OP_MULTIPLY, make_ref(b, count), make_copy(b, side));
        IrExpr *high =
            make_operation(b, OP_MUL_HI, I64_TYPE, make_ref(b, count), make_copy(b, side));
        IrExpr *fits = make_and(b, make_binary(b, OP_EQUAL, high, make_zero(b, I64_TYPE)),
                                make_at_most(b, make_zero(b, I64_TYPE), product));
        add_assignment(b, make_ref(b, count),
                       make_choice(b, fits, product, make_int(b, I64_TYPE, -1)));
        each_possible = make_and(b, each_possible, make_at_most(b, make_zero(b, I64_TYPE), side));
        each_possible =
            make_and(b, each_possible, make_at_most(b, side, make_int(b, I64_TYPE, MAX_DIMENSION)));
    }
    add_assignment(b, make_ref(b, count),
                   make_choice(b, each_possible, make_ref(b, count), make_int(b, I64_TYPE, -1)));
    return count;
}

static View lower_reshape(Lowerer *l, const IrExpr *expr) {
    Builder *b = &l->b;
    const View whole = lower_view(l, expr->operands[0]);
    View view = {.pointer = whole.pointer, .rank = expr->type->count, .valid = whole.valid};
    for (uint32_t d = 0; d < view.rank; d++)
        view.dims[d] = make_frozen(b, "side", lower_compact(l, expr->operands[d + 1]));
    if (!node_is_checked(l, expr))
        return view;
    IrVar *wanted = add_checked_count(b, &view);
    IrExpr *const numbers[] = {make_ref(b, wanted), element_count(l, &whole), NULL};
    const FaultSite site = {FAULT_RESHAPE, expr->span, expr->operands[0]->span, NULL, false};
    IrExpr *matches = make_binary(b, OP_EQUAL, make_ref(b, wanted), element_count(l, &whole));
    IrExpr *fits = make_frozen(b, "fits", fault_check(l, site, matches, numbers));
    for (uint32_t d = 0; d < view.rank; d++)
        view.dims[d] = make_frozen(
            b, "side",
            make_choice(b, make_copy(b, fits), view.dims[d], make_zero(b, view.dims[d]->type)));
    if (view.rank == 0)
        view.valid = frozen_guard(b, make_and(b, make_copy_if_any(b, view.valid), fits));
    return view;
}

static View lower_flatten(Lowerer *l, const IrExpr *expr) {
    const View whole = lower_view(l, expr->operands[0]);
    IrExpr *count = make_frozen(&l->b, "length", element_count(l, &whole));
    return (View){.pointer = whole.pointer, .dims = {count}, .rank = 1, .valid = whole.valid};
}

static View view_of_array(Lowerer *l, IrExpr *place, const Type *view_type) {
    Builder *b = &l->b;
    View view = {.array = place, .rank = view_type->count};
    view.pointer = make_node(b, IR_ADDRESS, pointer_for(l, view_type), make_copy(b, place), NULL);
    const Type *level = place->type;
    for (uint32_t d = 0; d < view.rank; d++, level = level->element)
        view.dims[d] = make_int(b, I32_TYPE, level->count);
    return view;
}

void freeze_indexes(Builder *b, IrExpr *place) {
    for (; ir_is_part(place) || place->kind == IR_DEREFERENCE; place = place->operands[0]) {
        if (place->operand_count == 2)
            place->operands[1] = make_frozen(b, "index", place->operands[1]);
        if (place->kind == IR_DEREFERENCE)
            place->operands[0] = make_frozen(b, "first", place->operands[0]);
    }
}

static View lower_view_of(Lowerer *l, const IrExpr *expr) {
    Builder *b = &l->b;
    Place place = lower_place(l, expr->operands[0]);
    const Type *type = expr->operands[0]->type;
    // What has been narrowed is never written through a view, so a copy of its full width serves.
    if (!type_equal(place.expr->type, type) ||
        (!ir_is_place(place.expr) && expr->type->space != SPACE_CONSTANT))
        place.expr =
            make_ref(b, add_var(b, "whole", type, ir_convert(b->session, type, place.expr)));
    freeze_indexes(b, place.expr);
    View view = view_of_array(l, place.expr, expr->type);
    view.valid = frozen_guard(b, place.guard);
    return view;
}

static IrStmt *assign_view(Lowerer *l, const View *to, const Layout *layout, const IrExpr *arm) {
    Builder *b = &l->b;
    const IrChain outer = begin_chain(b);
    const View from = lower_view(l, arm);
    add_assignment(b, make_copy(b, to->pointer), make_copy(b, from.pointer));
    for (uint32_t d = 0; d < to->rank; d++)
        add_assignment(b, make_copy(b, to->dims[d]),
                       make_cast(b, to->dims[d]->type, make_copy(b, from.dims[d])));
    const IrExprList places = view_words(l, *to, layout), words = view_words(l, from, layout);
    for (uint32_t i = 0; i < words.count; i++)
        add_assignment(b, places.items[i], words.items[i]);
    if (from.valid)
        add_assignment(b, make_copy(b, to->valid), make_copy(b, from.valid));
    return end_chain(b, outer);
}

static View lower_either_view(Lowerer *l, const IrExpr *expr) {
    Builder *b = &l->b;
    IrExpr *condition = lower_value(l, expr->operands[0]);
    View view = {.rank = expr->type->count};
    view.pointer = make_ref(b, add_var(b, "chosen", pointer_for(l, expr->type), NULL));
    for (uint32_t d = 0; d < view.rank; d++)
        view.dims[d] = make_ref(b, add_var(b, "length", I64_TYPE, NULL));
    view.valid = make_ref(b, add_var(b, "valid", BOOL_TYPE, make_int(b, BOOL_TYPE, true)));
    const Layout layout = layout_of(expr);
    IrExprList words = {0};
    for (LayoutWord word; layout_word(&layout, view.rank, words.count, &word);) {
        IrVar *var = add_var(b, "stride", offset_type(l, &view), NULL);
        PUSH(l->unit->scratch, words, make_ref(b, var));
    }
    take_view_words(l, &view, &layout, words.items);
    IrStmt *if_true = assign_view(l, &view, &layout, expr->operands[1]);
    add_if(b, condition, if_true, assign_view(l, &view, &layout, expr->operands[2]));
    return view;
}

View lower_view(Lowerer *l, const IrExpr *expr) {
    switch (expr->kind) {
    case IR_VARIABLE: return *l->bindings[expr->var->id].view;
    case IR_ROW: return lower_row(l, expr);
    case IR_SLICE: return lower_slice(l, expr);
    case IR_STEP: return lower_step(l, expr);
    case IR_PERMUTE: return lower_permutation(l, expr);
    case IR_MERGE: return lower_merge(l, expr);
    case IR_RESHAPE: return lower_reshape(l, expr);
    case IR_FLATTEN: return lower_flatten(l, expr);
    case IR_VIEW_OF: return lower_view_of(l, expr);
    case IR_CHOOSE: return lower_either_view(l, expr);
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
    report_bug(l->b.session, expr->span, "a value in place of a view");
}

void bind_view(Lowerer *l, const IrVar *var, View view) {
    if (!view.array && view.pointer->kind != IR_VARIABLE) {
        IrVar *pointer = add_let(&l->b, var->name, make_copy(&l->b, view.pointer));
        pointer->is_made = var->is_made;
        view.pointer = make_ref(&l->b, pointer);
    }
    l->bindings[var->id].view = session_copy(l->unit->scratch, &view, sizeof view);
}
