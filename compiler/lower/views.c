// Lowers views to a pointer and dimensions.
#include "lower/lowerer.h"

const Type *pointer_for(Lowerer *l, const Type *view_type) {
    return type_pointer(l->b.session, view_type->element, view_type->space, view_type->read_only);
}

static const Type *offset_type(const Lowerer *l, const View *view) {
    // An offset that is cut to 32 bits is not affine to a C compiler, which then gives up on a
    // loop.
    if (l->unit->is_serial)
        return I64_TYPE;
    const bool is_small =
        view->pointer->type->space != SPACE_DEVICE || (l->unit->variant & VARIANT_SMALL);
    return is_small ? I32_TYPE : I64_TYPE;
}

// An element's offset is computed only once its indexes are in range, so it cannot overflow. That
// of a row or a slice can, in an empty view or after a failed check, and must wrap.
IrExpr *view_offset(Lowerer *l, const View *view, IrExpr *const *indexes, uint32_t count) {
    Builder *b = &l->b;
    const Type *type = offset_type(l, view);
    IrExpr *(*arithmetic)(Builder *, Operation, IrExpr *, IrExpr *) =
        count == view->rank ? make_exact : make_binary;
    if (view->rank == 1 && indexes[0]->type->size == 4)
        return make_copy(b, indexes[0]);
    IrExpr *offset = make_cast(b, type, make_copy(b, indexes[0]));
    for (uint32_t d = 1; d < view->rank; d++) {
        offset =
            arithmetic(b, OP_MULTIPLY, offset, make_cast(b, type, make_copy(b, view->dims[d])));
        if (d < count)
            offset = arithmetic(b, OP_ADD, offset, make_cast(b, type, make_copy(b, indexes[d])));
    }
    return offset;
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
        row.dims[d] = whole.dims[d + taken];
    return row;
}

static IrExpr *make_at_most(Builder *b, const IrExpr *left, const IrExpr *right) {
    return make_binary(b, OP_LESS_EQUAL, make_copy(b, left), make_copy(b, right));
}

static View lower_slice(Lowerer *l, const IrExpr *expr) {
    Builder *b = &l->b;
    View view = lower_view(l, expr->operands[0]);
    if (!view.dims[0])
        report_bug(b->session, expr->span, "a slice of a view with no dimensions");
    IrExpr *low = lower_repeatable(l, "low", lower_compact(l, expr->operands[1]));
    IrExpr *high = lower_repeatable(l, "high", lower_compact(l, expr->operands[2]));
    IrExpr *length = make_exact(b, OP_SUBTRACT, make_copy(b, high), make_copy(b, low));
    if (node_is_checked(l, expr)) {
        IrExpr *inside =
            make_and(b, make_at_most(b, make_zero(b, low->type), low), make_at_most(b, low, high));
        inside = make_and(b, inside, make_at_most(b, high, view.dims[0]));
        IrExpr *const numbers[] = {make_copy(b, low), make_copy(b, view.dims[0]),
                                   make_copy(b, high)};
        const FaultSite site = {FAULT_SLICE, expr->span, expr->operands[0]->span, NULL, false};
        length = make_choice(b, fault_check(l, site, inside, numbers), length,
                             make_zero(b, length->type));
    }
    view.pointer = make_offset(b, make_copy(b, view.pointer), view_offset(l, &view, &low, 1));
    view.dims[0] = make_frozen(b, "length", make_cast(b, view.dims[0]->type, length));
    view.array = NULL;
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

// The place is copied into each use of the view, so its indexes must not run checks again.
static void freeze_indexes(Builder *b, IrExpr *place) {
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

static IrStmt *assign_view(Lowerer *l, const View *to, const IrExpr *arm) {
    Builder *b = &l->b;
    const IrChain outer = begin_chain(b);
    const View from = lower_view(l, arm);
    add_assignment(b, make_copy(b, to->pointer), make_copy(b, from.pointer));
    for (uint32_t d = 0; d < to->rank; d++)
        add_assignment(b, make_copy(b, to->dims[d]),
                       make_cast(b, to->dims[d]->type, make_copy(b, from.dims[d])));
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
    IrStmt *if_true = assign_view(l, &view, expr->operands[1]);
    add_if(b, condition, if_true, assign_view(l, &view, expr->operands[2]));
    return view;
}

View lower_view(Lowerer *l, const IrExpr *expr) {
    switch (expr->kind) {
    case IR_VARIABLE: return *l->bindings[expr->var->id].view;
    case IR_ROW: return lower_row(l, expr);
    case IR_SLICE: return lower_slice(l, expr);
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
