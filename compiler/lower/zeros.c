// Keeps GCC from the negations that lose the sign of a zero; see BUG_NEGATED_ZERO. One that is
// written as such is spelt so that it cannot be seen. This hides the operand of those that GCC
// would find: of a product with -1, and of a difference from zero.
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

void hide_negated(Lowerer *l, IrExpr *expr) {
    const Type *lane = type_lane(expr->type);
    const bool subtracts = expr->operation == OP_SUBTRACT;
    if (!target_has_bug(l->unit->target, BUG_NEGATED_ZERO) || !type_is_float(lane) ||
        lane->size < 4 ||
        (!subtracts && expr->operation != OP_MULTIPLY && expr->operation != OP_DIVIDE))
        return;
    for (uint32_t side = 0; side < (subtracts ? 1 : 2); side++) {
        IrExpr **other = &expr->operands[1 - side];
        if (has_lane(expr->operands[side], subtracts ? 0 : -1))
            *other = make_operation(&l->b, OP_OPAQUE, (*other)->type, *other, NULL);
    }
}
