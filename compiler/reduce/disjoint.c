// Proves that no two indexes meet at an element, by reading each index back from the subscripts.
#include "reduce/uses.h"

#include <stdlib.h>

enum { DEEPEST_SUBSCRIPT = 12, LONGEST_SUBSCRIPT = 200 };

static const IrExpr *element_of(const Accumulation *site) {
    return ir_whole(site->place);
}

static const Form *forms_of(const KernelUnit *unit, const Accumulation *site) {
    return access_indexes(unit->accesses, element_of(site));
}

bool sites_are_alike(const KernelUnit *unit, const ViewUses *view) {
    const Accumulation *first = view->sites.items;
    const uint32_t rank = element_of(first)->operand_count - 1;
    for (const Accumulation *site = first; site < first + view->sites.count; site++) {
        if (element_of(site)->operand_count - 1 != rank)
            return false;
        for (uint32_t d = 0; d < rank; d++)
            if (!form_equal(&forms_of(unit, site)[d], &forms_of(unit, first)[d]))
                return false;
    }
    return true;
}

static AxisSet axis_of(const IrFunction *kernel, const Atom *atom) {
    for (uint32_t a = 0; a < kernel->axes.count; a++)
        if (kernel->axes.items[a].index == atom->var)
            return (AxisSet)(1U << a);
    return 0;
}

static bool form_is_settled(const IrFunction *kernel, const Form *form, AxisSet known, int depth);

// Whether the arguments and the known axes decide it.
static bool is_settled(const IrFunction *kernel, const Atom *atom, AxisSet known, int depth) {
    if (axis_of(kernel, atom))
        return axis_of(kernel, atom) & known;
    if (atom->var && (atom->var->kind == VAR_PARAMETER || atom->var->kind == VAR_SIZE))
        return true;
    return atom->left && atom->operation != OP_SELECT && depth < DEEPEST_SUBSCRIPT &&
           form_is_settled(kernel, atom->left, known, depth + 1) &&
           form_is_settled(kernel, atom->right, known, depth + 1);
}

static bool form_is_settled(const IrFunction *kernel, const Form *form, AxisSet known, int depth) {
    for (uint32_t i = 0; i < form->count; i++)
        if (!is_settled(kernel, form->terms[i].atom, known, depth))
            return false;
    return true;
}

// Of `outer * length`, where `inner` is an axis over that length: `outer`. Otherwise NULL.
static const Form *outer_digits(const IrFunction *kernel, const Atom *product, const Atom *inner) {
    const AxisSet axis = axis_of(kernel, inner);
    if (!axis || !product->left || product->operation != OP_MULTIPLY || inner->range.low < 0)
        return NULL;
    const IrExpr *end = kernel->axes.items[__builtin_ctz(axis)].end;
    while (end->kind == IR_CONVERT ||
           (ir_is_operation(end, OP_SUBTRACT) && end->operands[1]->kind == IR_CONSTANT &&
            (int64_t)end->operands[1]->bits >= 0))
        end = end->operands[0];
    if (end->kind != IR_VARIABLE)
        return NULL;
    return form_is_variable(product->left, end->var)    ? product->right
           : form_is_variable(product->right, end->var) ? product->left
                                                        : NULL;
}

// The axes that the form's value shows, if its constant may be up to `spread` greater.
static AxisSet axes_shown(const IrFunction *kernel, const Form *form, Wide spread, AxisSet known) {
    Term open[MAX_TERMS];
    uint32_t count = 0, top = 0;
    for (uint32_t i = 0; i < form->count; i++)
        if (!is_settled(kernel, form->terms[i].atom, known, 0))
            open[count++] = form->terms[i];
    for (uint32_t i = 0; count == 2 && i < 2 && open[0].factor == open[1].factor; i++) {
        const Form *outer = outer_digits(kernel, open[i].atom, open[1 - i].atom);
        if (outer && spread < llabs(open[0].factor))
            return axis_of(kernel, open[1 - i].atom) | axes_shown(kernel, outer, 0, known);
    }
    for (uint32_t i = 0; i < count; i++)
        top = llabs(open[i].factor) > llabs(open[top].factor) ? i : top;
    for (uint32_t i = 0; i < count; i++)
        if (i != top)
            spread += llabs(open[i].factor) * (open[i].atom->range.high - open[i].atom->range.low);
    return count && spread < llabs(open[top].factor) ? axis_of(kernel, open[top].atom) : 0;
}

// The forms are those of a launch with small sizes. They hold for any other unless an operation
// such as `min` was proved to do nothing.
static bool is_polynomial(const FunctionUses *uses, const IrExpr *expr, int *budget) {
    const IrExpr *value =
        expr->kind == IR_VARIABLE ? map_get_address(&uses->lets, expr->var) : NULL;
    if (--*budget < 0 || expr->shortcut ||
        (expr->kind == IR_CONVERT && expr->type->size < sizeof(int32_t)))
        return false;
    for (uint32_t i = 0; i < expr->operand_count; i++)
        if (!is_polynomial(uses, expr->operands[i], budget))
            return false;
    return !value || is_polynomial(uses, value, budget);
}

static AxisSet axes_in_dimension(const KernelUnit *unit, const FunctionUses *uses,
                                 const ViewUses *view, uint32_t dimension, AxisSet known) {
    const Form *first = &forms_of(unit, view->sites.items)[dimension];
    Interval constants = {first->constant, first->constant};
    EACH_ITEM (site, view->sites) {
        const Form *form = &forms_of(unit, site)[dimension];
        if (!form_is_parallel(form, first) ||
            !is_polynomial(uses, element_of(site)->operands[dimension + 1],
                           &(int){LONGEST_SUBSCRIPT}))
            return 0;
        constants = interval_join(constants, (Interval){form->constant, form->constant});
    }
    return axes_shown(unit->kernel, first, constants.high - constants.low, known);
}

bool sites_are_disjoint(const KernelUnit *unit, const FunctionUses *uses, const ViewUses *view) {
    const IrAxisList *axes = &unit->kernel->axes;
    const uint32_t operands = element_of(view->sites.items)->operand_count;
    for (uint32_t i = 0; i < view->sites.count; i++)
        if (element_of(&view->sites.items[i])->operand_count != operands)
            return false;
    AxisSet known = 0;
    for (uint32_t a = 0; a < axes->count; a++)
        known |= ir_axis_is_single(&axes->items[a]) ? 1U << a : 0;
    for (uint32_t round = 0; round < axes->count; round++)
        for (uint32_t d = 0; d + 1 < operands; d++)
            known |= axes_in_dimension(unit, uses, view, d, known);
    return known == (1U << axes->count) - 1;
}
