// Folds views of views, so that an access names the parameter or variable that it reaches.
#include "analysis/effects.h"
#include "analysis/safety.h"
#include "optimize/optimize.h"

// A pattern is copied into each use, so a chain of `let`s must not make them ever longer.
enum { LONGEST_PATTERN = 12 };

static bool selects(const IrExpr *expr) {
    return ir_is_part(expr) || expr->kind == IR_ELEMENT || expr->kind == IR_ROW ||
           expr->kind == IR_VIEW_OF || expr->kind == IR_FLATTEN || expr->kind == IR_PERMUTE;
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
    return (view->kind == IR_SLICE || view->kind == IR_STEP || view->kind == IR_RESHAPE) &&
           !node_is_unproved(view);
}

// Each cut of a block gets a `let`, so that all of them can be seen through.
static bool keep_cut(Propagation *propagation, const IrVar *var, IrExpr *cut, const char *name) {
    Builder *b = propagation->b;
    IrExpr *whole = cut->operands[0];
    if (!is_safe_cut(cut) || !(is_path(whole) || is_safe_cut(whole)))
        return false;
    if (is_path(whole)) {
        freeze_path(b, whole, name);
    } else {
        IrVar *inner = make_variable(b, VAR_LET, var->name, whole->type);
        if (!keep_cut(propagation, inner, whole, name))
            return false;
        add_declaration(b, inner, whole);
        cut->operands[0] = ir_variable(b->session, inner, whole->span);
    }
    freeze_operands(b, cut, name);
    map_put_address(b->session, &propagation->cuts, var, cut);
    return true;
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
    keep_cut(propagation, declaration->var, value, name);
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

// A copy of the access that reaches `view`, with its operands in that order unless it is NULL.
static IrExpr *moved_to(Builder *b, const IrExpr *access, IrExpr *view, const uint8_t *order) {
    IrExpr *moved = ir_copy_node(b->session, access);
    Span *subjects = NEW_ARRAY(b->session, Span, access->operand_count - 1);
    for (uint32_t d = 0; d + 1 < access->operand_count; d++) {
        const uint32_t place = order ? order[d] : d;
        moved->operands[place + 1] = access->operands[d + 1];
        subjects[place] = ir_subject(access, d + 1);
    }
    moved->subjects = subjects;
    moved->operands[0] = view;
    return moved;
}

// An IR_SLICE or an IR_STEP.
static IrExpr *through_cut(Builder *b, const IrExpr *access, const IrExpr *cut) {
    IrExpr *moved = moved_to(b, access, make_copy(b, cut->operands[0]), NULL);
    IrExpr **index = &moved->operands[cut->number + 1];
    const Span span = (*index)->span;
    *index = make_binary(b, cut->kind == IR_SLICE ? OP_ADD : OP_MULTIPLY,
                         make_copy(b, cut->operands[1]), make_cast(b, I64_TYPE, *index));
    (*index)->span = span;
    (*index)->facts = FACT_IN_RANGE;
    return moved;
}

// Of two indexes that are both out of range, either may be the one that is reported.
static IrExpr *through_permutation(Builder *b, const IrExpr *element, const IrExpr *permute) {
    for (uint32_t i = 1; i < element->operand_count; i++)
        if (effects_of_expr(element->operands[i]) & EFFECTS_ORDERED)
            return NULL;
    return moved_to(b, element, permute->operands[0], permute->order);
}

IrExpr *make_flat(Builder *b, IrExpr *view) {
    const Type *type = view->type;
    const Type *line = type_view(b->session, type->element, 1, type->space, type->read_only);
    return type->count == 1 ? view : make_node(b, IR_FLATTEN, line, view, NULL);
}

static IrExpr *through_reshape(Builder *b, const IrExpr *element, const IrExpr *reshape) {
    if (element->kind != IR_ELEMENT || element->operand_count < 2 || node_is_unproved(element))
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
    if (view->kind == IR_PERMUTE && access->kind == IR_ELEMENT)
        return through_permutation(b, access, view);
    const IrExpr *cut = cut_of(propagation, view);
    if (!cut || cut->kind == IR_RESHAPE)
        return cut ? through_reshape(b, access, cut) : NULL;
    // An index that may be outside a slice must be checked against the slice's own length. The
    // start of one that is written in place would be evaluated after the indexes before it.
    const uint32_t operand = cut->number + 1;
    const bool can_wait = operand == 1 || expr_is_invariant(cut->operands[1]);
    return operand < access->operand_count && !index_is_unproved(access, operand) && can_wait
               ? through_cut(b, access, cut)
               : NULL;
}
