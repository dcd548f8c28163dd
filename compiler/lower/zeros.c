// Keeps GCC from the negations that lose the sign of a zero; see BUG_NEGATED_ZERO.
//
// A negation is spelt so that GCC cannot see it, which costs an instruction, unless this marks it
// as exact. The operand is hidden where GCC would find a negation that is not written: in a product
// with -1, and in a difference from zero.
#include "lower/lowerer.h"

static bool has_lane(const IrExpr *expr, double value) {
    if (expr->kind == IR_SPLAT)
        return has_lane(expr->operands[0], value);
    if (expr->kind != IR_CONSTANT)
        return false;
    const Type *lane = type_lane(expr->type);
    const FloatFormat format = type_float_format(lane);
    if (type_is_scalar(expr->type))
        return float_decode(format, expr->bits) == value;
    for (uint32_t i = 0; i < expr->type->count; i++)
        if (float_decode(format, bits_load(lane, expr->constant->bytes + i * lane->size)) == value)
            return true;
    return false;
}

static void hide_beside(Lowerer *l, IrExpr *expr, uint32_t side, double constant) {
    IrExpr **other = &expr->operands[1 - side];
    if (has_lane(expr->operands[side], constant))
        *other = make_operation(&l->b, OP_OPAQUE, (*other)->type, *other, NULL);
}

// `-a * b` becomes `-(a * b)`, which negates no `fma`.
static IrExpr *guard_product(Lowerer *l, IrExpr *product) {
    hide_beside(l, product, 0, -1);
    hide_beside(l, product, 1, -1);
    IrExpr *first = product->operands[0];
    if (!ir_is_operation(first, OP_NEGATE) || product->operands[1]->kind == IR_CONSTANT)
        return product;
    product->operands[0] = first->operands[0];
    first->operands[0] = product;
    first->facts |= FACT_EXACT;
    return first;
}

// The sign of a zero product is lost in a sum with any other number. And GCC leaves alone an `fma`
// that has another use, as in a square.
static void guard_fused(IrExpr *addend, IrExpr *factor, const IrExpr *other) {
    if (ir_is_operation(factor, OP_NEGATE) &&
        ((addend->kind == IR_CONSTANT && !has_lane(addend, 0)) ||
         (other->kind == IR_VARIABLE && ir_same(factor->operands[0], other))))
        factor->facts |= FACT_EXACT;
}

IrExpr *keep_signs_of_zeros(Lowerer *l, IrExpr *expr) {
    const Type *lane = type_lane(expr->type);
    if (!target_has_bug(l->unit->target, BUG_NEGATED_ZERO) || !type_is_float(lane) ||
        lane->size < 4)
        return expr;
    if (expr->operation == OP_MULTIPLY)
        return guard_product(l, expr);
    if (expr->operation == OP_DIVIDE)
        hide_beside(l, expr, 1, -1);
    else if (expr->operation == OP_SUBTRACT)
        hide_beside(l, expr, 0, 0);
    else if (expr->operation == OP_ADD_PRODUCT)
        guard_fused(expr->operands[0], expr->operands[1], expr->operands[2]);
    return expr;
}
