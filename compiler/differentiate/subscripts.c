// Subscripts as linear forms, so that two of them can be compared however they are spelt.
#include "differentiate/differentiator.h"

// Small enough that no product or sum of a few overflows.
enum { LARGEST_SUBSCRIPT_FACTOR = 1 << 30, MOST_SUBSCRIPT_NODES = 200 };

static bool is_modest(int64_t number) {
    return number >= -LARGEST_SUBSCRIPT_FACTOR && number <= LARGEST_SUBSCRIPT_FACTOR;
}

static bool add_subscript_term(LinearIndex *sum, const IrExpr *atom, int64_t factor) {
    uint32_t at = 0;
    while (at < sum->count && !ir_same(sum->terms[at].atom, atom))
        at++;
    if (at == MOST_SUBSCRIPT_TERMS)
        return false;
    sum->terms[at].factor = factor + (at < sum->count ? sum->terms[at].factor : 0);
    sum->terms[at].atom = atom;
    sum->count += at == sum->count;
    if (!sum->terms[at].factor)
        sum->terms[at] = sum->terms[--sum->count];
    return true;
}

// Arithmetic in fewer than 32 bits, or on unsigned numbers, wraps too readily to be looked through.
static bool is_index_type(const Type *type) {
    return type == I32_TYPE || type == I64_TYPE;
}

static bool add_multiple(Differentiator *d, LinearIndex *sum, const IrExpr *expr, int64_t factor,
                         int *budget) {
    IrExpr *const *operands = expr->operands;
    if (--*budget < 0 || !is_modest(factor) || !is_modest(sum->constant))
        return false;
    if (expr->kind == IR_CONSTANT && is_modest((int64_t)expr->bits)) {
        sum->constant += factor * (int64_t)expr->bits;
        return true;
    }
    if (expr->kind == IR_VARIABLE && notes_on(d, expr->var)->definition)
        return add_multiple(d, sum, notes_on(d, expr->var)->definition, factor, budget);
    if (!is_index_type(expr->type))
        return add_subscript_term(sum, expr, factor);
    if (expr->kind == IR_CONVERT && type_is_integer(operands[0]->type))
        return add_multiple(d, sum, operands[0], factor, budget);
    if (ir_is_operation(expr, OP_ADD) || ir_is_operation(expr, OP_SUBTRACT))
        return add_multiple(d, sum, operands[0], factor, budget) &&
               add_multiple(d, sum, operands[1], expr->operation == OP_ADD ? factor : -factor,
                            budget);
    for (int i = 0; i < 2 && ir_is_operation(expr, OP_MULTIPLY); i++)
        if (operands[i]->kind == IR_CONSTANT && is_modest((int64_t)operands[i]->bits))
            return add_multiple(d, sum, operands[!i], factor * (int64_t)operands[i]->bits, budget);
    return add_subscript_term(sum, expr, factor);
}

LinearIndex subscript_of(Differentiator *d, const IrExpr *index) {
    LinearIndex sum = {0};
    return add_multiple(d, &sum, index, 1, &(int){MOST_SUBSCRIPT_NODES})
               ? sum
               : (LinearIndex){0, 1, {{index, 1}}};
}

bool subscript_minus(LinearIndex *left, const LinearIndex *right) {
    bool fits = true;
    left->constant -= right->constant;
    for (uint32_t i = 0; i < right->count; i++)
        fits &= add_subscript_term(left, right->terms[i].atom, -right->terms[i].factor);
    return fits;
}

IrExpr *subscript_value(Builder *b, const LinearIndex *subscript) {
    IrExpr *sum = make_zero(b, I64_TYPE);
    for (uint32_t i = 0; i < subscript->count; i++) {
        IrExpr *atom = make_cast(b, I64_TYPE, make_copy(b, subscript->terms[i].atom));
        IrExpr *factor = make_int(b, I64_TYPE, subscript->terms[i].factor);
        sum = make_binary(b, OP_ADD, sum, make_binary(b, OP_MULTIPLY, atom, factor));
    }
    return make_plus(b, sum, subscript->constant);
}
