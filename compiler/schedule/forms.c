// Turns the forms that describe accesses back into expressions.
#include "schedule/scheduler.h"

enum { DEEPEST_FORM = 6 };
static const Interval MODERATE = {-((Wide)1 << 62), (Wide)1 << 62};

static bool is_axis(const IrAxisList *axes, const IrVar *var) {
    for (uint32_t i = 0; i < axes->count; i++)
        if (axes->items[i].index == var)
            return true;
    return false;
}

bool is_in_scope(const IrFunction *function, const IrVar *var, const Map *scope) {
    return var->kind == VAR_PARAMETER || var->kind == VAR_SIZE || is_axis(&function->axes, var) ||
           is_axis(&function->threads, var) || (scope && map_get_address(scope, var));
}

void set_in_scope(Scheduler *s, Map *scope, IrVar *var, bool is_in) {
    if (var)
        map_put_address(s->unit->scratch, scope, var, is_in ? var : NULL);
}

static IrExpr *form_at_depth(Builder *b, const Form *form, const Map *scope, int depth);

static IrExpr *operation_of_atom(Builder *b, const Atom *atom, const Map *scope, int depth) {
    IrExpr *left = atom->left && atom->operation != OP_SELECT
                       ? form_at_depth(b, atom->left, scope, depth + 1)
                       : NULL;
    IrExpr *right = left ? form_at_depth(b, atom->right, scope, depth + 1) : NULL;
    if (!right)
        return NULL;
    // The divisor was positive where it stood, which may have been under a condition.
    if (operation_has(atom->operation, TRAIT_DIVIDES))
        right = make_scaled(b, OP_MAX, right, 1);
    return make_binary(b, atom->operation, left, right);
}

static IrExpr *form_at_depth(Builder *b, const Form *form, const Map *scope, int depth) {
    if (depth > DEEPEST_FORM || !interval_within(form_interval(form), MODERATE) ||
        !interval_within((Interval){form->constant, form->constant}, MODERATE))
        return NULL;
    IrExpr *sum = make_zero(b, I64_TYPE);
    for (uint32_t i = form->count; i-- > 0;) {
        const Term term = form->terms[i];
        IrExpr *value = operation_of_atom(b, term.atom, scope, depth);
        if (!value && term.atom->var && is_in_scope(b->function, term.atom->var, scope))
            value = make_cast(b, I64_TYPE, make_ref(b, term.atom->var));
        if (!value)
            return NULL;
        sum = make_binary(b, OP_ADD, sum, make_scaled(b, OP_MULTIPLY, value, term.factor));
    }
    return make_plus(b, sum, (int64_t)form->constant);
}

IrExpr *expr_of_form(Builder *b, const Form *form, const Map *scope) {
    // A variable by itself may have any value, since nothing is done to it that could overflow.
    IrVar *var = form_is_atom(form) ? form->terms[0].atom->var : NULL;
    return var && var->type == I64_TYPE && !interval_within(form_interval(form), MODERATE) &&
                   is_in_scope(b->function, var, scope)
               ? make_ref(b, var)
               : form_at_depth(b, form, scope, 0);
}

IrExpr *steps_before_row(Builder *b, const Access *access) {
    if (view_first_packed(access->view))
        return NULL;
    IrExpr *steps = make_zero(b, I64_TYPE);
    for (uint32_t d = 0; d < access->row_rank; d++) {
        IrExpr *row = expr_of_form(b, &access->indexes[d], NULL);
        if (!row)
            return NULL;
        steps = make_binary(b, OP_MULTIPLY, make_binary(b, OP_ADD, steps, row),
                            make_dimension(b, make_ref(b, access->view), d + 1));
    }
    return steps;
}

bool accesses_are_parallel(const Access *a, const Access *b) {
    if (a->view != b->view || a->row_rank != b->row_rank)
        return false;
    for (uint32_t d = 0; d <= a->row_rank; d++)
        if (!form_is_parallel(&a->subscripts[d].form, &b->subscripts[d].form))
            return false;
    return true;
}

bool indexes_are_droppable(const Access *access) {
    for (uint32_t i = 1; i < access->element->operand_count; i++)
        if (!expr_is_droppable(access->element->operands[i]))
            return false;
    return true;
}
