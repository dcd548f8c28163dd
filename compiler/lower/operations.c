// Lowers operators and built-ins: narrowing, proved shortcuts, and zero divisors.
#include "lower/lowerer.h"

static bool needs_exactness(Operation operation) {
    switch (operation) {
    case OP_MIN:
    case OP_MAX:
    case OP_CLAMP:
    case OP_BIT_AND:
    case OP_BIT_OR:
    case OP_BIT_XOR: return false;
    default: return true;
    }
}

// Whether an operation on i64 gives the same on i32.
static bool can_narrow(const IrExpr *expr) {
    const Signature signature = operation_info(expr->operation)->signature;
    if (expr->operand_count == 0 || expr->operands[0]->type != I64_TYPE)
        return false;
    for (uint32_t i = 0; i < expr->operand_count; i++)
        if (!fits_i32(expr->operands[i]))
            return false;
    if (signature == SIGNATURE_TEST)
        return true;
    if (signature == SIGNATURE_SHIFT && expr->operands[1]->high >= 32)
        return false;
    return fits_i32(expr) && ((expr->facts & FACT_EXACT) || !needs_exactness(expr->operation));
}

static IrExpr *make_ones(Builder *b, const Type *type) {
    IrExpr *one = make_int(b, type_lane(type), 1);
    return type->kind == TYPE_VECTOR ? make_node(b, IR_SPLAT, type, one, NULL) : one;
}

// Divides by 1 in place of 0. A CPU would trap on 0, so there even unchecked code does.
static IrExpr *safe_divisor(Lowerer *l, const IrExpr *expr, IrExpr *divisor) {
    Builder *b = &l->b;
    const bool is_checked = node_is_checked(l, expr);
    const bool may_trap = target_may_trap(l->unit->target);
    if ((expr->facts & FACT_SAFE) ||
        (divisor->kind == IR_CONSTANT && type_is_scalar(divisor->type) && divisor->bits) ||
        (!is_checked && (!may_trap || l->is_trusted)))
        return divisor;
    const Type *type = divisor->type;
    divisor = lower_repeatable(l, "divisor", divisor);
    const bool is_vector = type->kind == TYPE_VECTOR;
    IrExpr *usable =
        make_operation(b, OP_NOT_EQUAL, is_vector ? type_vector(BOOL_TYPE, type->count) : BOOL_TYPE,
                       make_copy(b, divisor), make_zero(b, type));
    if (is_vector)
        usable = make_operation(b, OP_ALL, BOOL_TYPE, usable, NULL);
    if (is_checked)
        usable =
            fault_check(l, (FaultSite){.kind = FAULT_DIVISION, .span = expr->span}, usable, NULL);
    return make_choice(b, usable, divisor, make_ones(b, type));
}

// A remainder whose left side is known to be less than one divisor away from it.
static IrExpr *wrap_once(Lowerer *l, Shortcut shortcut, IrExpr *value, IrExpr *divisor) {
    Builder *b = &l->b;
    if (shortcut == SHORTCUT_DIFFERENCE)
        return make_exact(b, OP_SUBTRACT, value, divisor);
    value = lower_repeatable(l, "unwrapped", value);
    divisor = lower_repeatable(l, "divisor", divisor);
    IrExpr *result = make_copy(b, value);
    if (shortcut != SHORTCUT_WRAP_UP)
        result = make_choice(
            b, make_binary(b, OP_LESS, make_copy(b, value), make_copy(b, divisor)), result,
            make_exact(b, OP_SUBTRACT, make_copy(b, value), make_copy(b, divisor)));
    if (shortcut != SHORTCUT_WRAP_DOWN)
        result =
            make_choice(b, make_binary(b, OP_LESS, make_copy(b, value), make_zero(b, value->type)),
                        make_exact(b, OP_ADD, value, divisor), result);
    return result;
}

// Whether one operand is the result, and the others need not run.
static bool is_just_operand(const Lowerer *l, const IrExpr *expr, uint32_t kept) {
    if (expr->shortcut != SHORTCUT_FIRST + kept)
        return false;
    for (uint32_t i = 0; i < expr->operand_count; i++)
        if (i != kept && !is_droppable(l, expr->operands[i]))
            return false;
    return true;
}

// So that the printer sees every negation that may wrap; see OP_OPAQUE.
static void spell_as_negation(IrExpr *expr) {
    const bool subtracts = expr->operation == OP_SUBTRACT;
    if (!type_is_signed_integer(expr->type) || (!subtracts && expr->operation != OP_MULTIPLY))
        return;
    for (uint32_t side = 0; side < (subtracts ? 1 : 2) && expr->operand_count == 2; side++) {
        if (!is_constant(expr->operands[side], subtracts ? 0 : -1))
            continue;
        expr->operands[0] = expr->operands[1 - side];
        expr->operand_count = 1;
        expr->operation = OP_NEGATE;
    }
}

// Whether LLVM may find a 64-bit product in it. A remainder has one, and so have `(a << 5) + a` and
// `a + a + a`.
static bool may_be_wide_product(const IrExpr *lowered) {
    const Type *lane = type_lane(lowered->type);
    if (!type_is_integer(lane) || lane->size < 8 || lowered->operand_count != 2)
        return false;
    const IrExpr *a = lowered->operands[0], *b = lowered->operands[1];
    if (lowered->operation == OP_SHIFT_LEFT)
        return b->kind != IR_CONSTANT || !type_is_scalar(b->type) || b->bits < 32;
    return lowered->operation == OP_MULTIPLY || ir_is_integer_division(lowered) ||
           (lowered->operation == OP_ADD && ir_same(a, b));
}

static bool may_be_byte(const IrExpr *expr) {
    return !(expr->facts & FACT_RANGE) || (expr->low >= INT8_MIN && expr->high <= UINT8_MAX);
}

// LLVM narrows a product of which only a byte is used. That is left to chance only for the sizes
// and indexes that were i64 as written.
static bool may_be_byte_product(const IrExpr *expr) {
    if (expr->operation != OP_MULTIPLY || !type_is_integer(type_lane(expr->type)) ||
        expr->operands[0]->kind == IR_CONSTANT || expr->operands[1]->kind == IR_CONSTANT)
        return false;
    return expr->type != I64_TYPE ||
           (may_be_byte(expr->operands[0]) && may_be_byte(expr->operands[1]));
}

static IrExpr *lower_arithmetic(Lowerer *l, const IrExpr *expr) {
    for (uint32_t kept = 0; kept < 2; kept++)
        if (is_just_operand(l, expr, kept))
            return lower_compact(l, expr->operands[kept]);
    const bool is_narrow = can_narrow(expr);
    IrExpr *copy = ir_copy_node(l->b.session, expr);
    if (is_narrow && expr->type == I64_TYPE)
        copy->type = I32_TYPE;
    for (uint32_t i = 0; i < expr->operand_count; i++)
        copy->operands[i] =
            lower_as(l, is_narrow ? I32_TYPE : expr->operands[i]->type, expr->operands[i]);
    if (l->in_shape && ir_must_not_overflow(expr))
        check_overflow(l, expr, copy->operands);
    if (expr->shortcut >= SHORTCUT_DIFFERENCE)
        return wrap_once(l, expr->shortcut, copy->operands[0], copy->operands[1]);
    if (ir_is_integer_division(expr))
        copy->operands[1] = safe_divisor(l, expr, copy->operands[1]);
    hide_factors(l, expr, copy);
    copy = keep_signs_of_zeros(l, copy);
    spell_as_negation(copy);
    if ((target_has_bug(l->unit->target, BUG_PRODUCT_SIGN_BITS) && may_be_wide_product(copy)) ||
        (target_has_bug(l->unit->target, BUG_FALSE_DOT) && may_be_byte_product(expr)))
        copy = make_operation(&l->b, OP_SETTLE, copy->type, copy, NULL);
    return lower_guarded(l, expr, copy, NULL);
}

IrExpr *lower_operation(Lowerer *l, const IrExpr *expr) {
    const OperationInfo *info = operation_info(expr->operation);
    if (info->traits & TRAIT_IN_GROUP)
        return lower_group_operation(l, expr);
    switch (info->signature) {
    case SIGNATURE_ATOMIC:
    case SIGNATURE_ATOMIC_STORE:
        return (expr->operation == OP_ACCUMULATE ? lower_accumulation : lower_atomic)(l, expr);
    case SIGNATURE_LOAD:
    case SIGNATURE_STORE: return lower_block_access(l, expr);
    default: return lower_arithmetic(l, expr);
    }
}
