// Folds views of views, so that an access names the parameter or variable that it reaches.
#include "analysis/safety.h"
#include "optimize/optimize.h"

// A pattern is copied into each use, so a chain of `let`s must not make them ever longer.
enum { LONGEST_PATTERN = 12 };

static bool selects(const IrExpr *expr) {
    return ir_is_part(expr) || expr->kind == IR_ELEMENT || expr->kind == IR_ROW ||
           expr->kind == IR_VIEW_OF || expr->kind == IR_FLATTEN;
}

// Whether it only selects from a variable or a constant, and so can be written out at each use.
static bool is_path(const IrExpr *expr) {
    int length = 0;
    for (; selects(expr); expr = expr->operands[0])
        length++;
    return length <= LONGEST_PATTERN && (expr->kind == IR_VARIABLE || expr->kind == IR_CONSTANT);
}

static void freeze_operands(Builder *b, IrExpr *expr, const char *name) {
    for (uint32_t i = 1; i < expr->operand_count; i++) {
        const IrExpr *operand = expr->operands[i];
        expr->operands[i] = make_frozen(b, name, expr->operands[i]);
        expr->operands[i]->span = operand->span;
        expr->operands[i]->facts = operand->facts;
        expr->operands[i]->low = operand->low;
        expr->operands[i]->high = operand->high;
    }
}

// An inner selection is checked before an outer one's indexes are evaluated.
static void freeze_path(Builder *b, IrExpr *path, const char *name) {
    if (!selects(path))
        return;
    freeze_path(b, path->operands[0], name);
    freeze_operands(b, path, name);
    if (node_is_unproved(path))
        add_stmt(b, IR_EVALUATE, make_copy(b, path));
}

static bool is_safe_cut(const IrExpr *view) {
    return (view->kind == IR_SLICE || view->kind == IR_RESHAPE) && !node_is_unproved(view);
}

bool propagate_view(Propagation *propagation, IrStmt *declaration) {
    Builder *b = propagation->b;
    IrExpr *value = declaration->value;
    const char *name = session_format(b->session, "%s_index", declaration->var->name);
    if (is_path(value)) {
        freeze_path(b, value, name);
        map_put_address(b->session, &propagation->definitions, declaration->var, value);
        return true;
    }
    if (is_safe_cut(value) && is_path(value->operands[0])) {
        freeze_path(b, value->operands[0], name);
        freeze_operands(b, value, name);
        map_put_address(b->session, &propagation->cuts, declaration->var, value);
    }
    return false;
}

// The faults of `a[i][j]` go on naming `a` for `i`, and `a[i]` for `j`.
static IrExpr *through_row(Builder *b, const IrExpr *access, const IrExpr *row) {
    const uint32_t taken = row->operand_count - 1, count = taken + access->operand_count - 1;
    IrExpr *merged = ir_new_expr(b->session, access->kind, access->type, access->span, count + 1);
    Span *subjects = NEW_ARRAY(b->session, Span, count);
    merged->is_unchecked = access->is_unchecked;
    merged->operands[0] = row->operands[0];
    for (uint32_t d = 0; d < count; d++) {
        const IrExpr *from = d < taken ? row : access;
        const uint32_t operand = d < taken ? d + 1 : d + 1 - taken;
        merged->operands[d + 1] = from->operands[operand];
        subjects[d] = ir_subject(from, operand);
    }
    merged->subjects = subjects;
    return merged;
}

static IrExpr *through_slice(Builder *b, IrExpr *access, const IrExpr *slice) {
    IrExpr *moved = ir_copy_node(b->session, access);
    Span *subjects = NEW_ARRAY(b->session, Span, access->operand_count - 1);
    for (uint32_t i = 1; i < access->operand_count; i++) {
        moved->operands[i] = access->operands[i];
        subjects[i - 1] = ir_subject(access, i);
    }
    moved->subjects = subjects;
    moved->operands[0] = make_copy(b, slice->operands[0]);
    moved->operands[1] = make_binary(b, OP_ADD, make_copy(b, slice->operands[1]),
                                     make_cast(b, I64_TYPE, access->operands[1]));
    moved->operands[1]->span = access->operands[1]->span;
    moved->operands[1]->facts = FACT_IN_RANGE;
    return moved;
}

IrExpr *make_flat(Builder *b, IrExpr *view) {
    const Type *type = view->type;
    const Type *line = type_view(b->session, type->element, 1, type->space, type->read_only);
    return type->count == 1 ? view : make_node(b, IR_FLATTEN, line, view, NULL);
}

static IrExpr *through_reshape(Builder *b, const IrExpr *element, const IrExpr *reshape) {
    if (element->kind != IR_ELEMENT || node_is_unproved(element))
        return NULL;
    IrExpr *place = make_cast(b, I64_TYPE, element->operands[1]);
    for (uint32_t i = 2; i < element->operand_count; i++)
        place = make_binary(b, OP_ADD,
                            make_binary(b, OP_MULTIPLY, place, make_copy(b, reshape->operands[i])),
                            make_cast(b, I64_TYPE, element->operands[i]));
    place->facts = FACT_IN_RANGE;
    IrExpr *moved = make_node(b, IR_ELEMENT, element->type,
                              make_flat(b, make_copy(b, reshape->operands[0])), place);
    moved->is_unchecked = element->is_unchecked;
    return moved;
}

// One that is written in place is evaluated again by what is folded into it, or not at all.
static const IrExpr *cut_of(const Propagation *propagation, const IrExpr *view) {
    if (view->kind == IR_VARIABLE)
        return map_get_address(&propagation->cuts, view->var);
    for (uint32_t i = view->kind == IR_SLICE ? 2 : 1; i < view->operand_count; i++)
        if (view->kind == IR_SLICE ? !expr_is_droppable(view->operands[i])
                                   : !expr_is_invariant(view->operands[i]))
            return NULL;
    return is_safe_cut(view) ? view : NULL;
}

static IrExpr *through_place(Builder *b, const IrExpr *element, IrExpr *place) {
    for (uint32_t i = 1; i < element->operand_count; i++) {
        place = make_index(b, place, element->operands[i]);
        const Span subject = ir_subject(element, i);
        place->subjects = session_copy(b->session, &subject, sizeof subject);
        place->is_unchecked = element->is_unchecked;
    }
    return place;
}

IrExpr *fold_access(Propagation *propagation, IrExpr *access) {
    Builder *b = propagation->b;
    IrExpr *view = access->operands[0];
    if (view->kind == IR_ROW && (!access->is_unchecked || !node_is_unproved(view)))
        return through_row(b, access, view);
    if (view->kind == IR_VIEW_OF && access->kind == IR_ELEMENT && ir_is_place(view->operands[0]))
        return through_place(b, access, view->operands[0]);
    if (view->kind == IR_VIEW_OF && access->kind == IR_ELEMENT && view->type->count > 0 &&
        view->type->space == SPACE_CONSTANT && is_path(view))
        return through_place(b, access, view->operands[0]);
    // An index that may be outside a slice must be checked against the slice's own length.
    if (access->operand_count < 2 || index_is_unproved(access, 1))
        return NULL;
    const IrExpr *cut = cut_of(propagation, view);
    return !cut                    ? NULL
           : cut->kind == IR_SLICE ? through_slice(b, access, cut)
                                   : through_reshape(b, access, cut);
}
