// Checks that the arithmetic in a function's dimensions is exact, as a launch does for a kernel's.
#include "lower/lowerer.h"

static IrExpr *compare(Builder *b, Operation comparison, IrExpr *value, int64_t constant) {
    return make_binary(b, comparison, value, make_int(b, value->type, constant));
}

static IrExpr *apply(Builder *b, Operation operation, const IrExpr *left, const IrExpr *right) {
    return make_operation(b, operation, I64_TYPE, make_copy(b, left), make_copy(b, right));
}

// A sum has wrapped if its sign is that of neither term.
static IrExpr *sum_fits(Builder *b, const IrExpr *x, const IrExpr *y, const IrExpr *sum) {
    IrExpr *signs =
        apply(b, OP_BIT_AND, apply(b, OP_BIT_XOR, x, sum), apply(b, OP_BIT_XOR, y, sum));
    return compare(b, OP_GREATER_EQUAL, signs, 0);
}

static IrExpr *product_fits(Builder *b, const IrExpr *x, const IrExpr *y) {
    IrExpr *sign = apply(b, OP_SHIFT_RIGHT, apply(b, OP_MULTIPLY, x, y), make_int(b, I32_TYPE, 63));
    return make_binary(b, OP_EQUAL, apply(b, OP_MUL_HI, x, y), sign);
}

static IrExpr *shift_fits(Builder *b, Operation shift, const IrExpr *x, const IrExpr *count) {
    IrExpr *is_short =
        compare(b, OP_LESS, make_cast(b, type_scalar(TYPE_U64), make_copy(b, count)), 64);
    if (shift == OP_SHIFT_RIGHT)
        return is_short;
    IrExpr *back = apply(b, OP_SHIFT_RIGHT, apply(b, OP_SHIFT_LEFT, x, count), count);
    return make_and(b, is_short, make_binary(b, OP_EQUAL, back, make_copy(b, x)));
}

static IrExpr *result_fits(Builder *b, const IrExpr *source, IrExpr *const *operands) {
    const IrExpr *x = operands[0], *y = operands[source->operand_count - 1];
    if (source->kind == IR_CONVERT)
        return compare(b, OP_LESS_EQUAL, make_copy(b, x), INT64_MAX);
    switch (source->operation) {
    case OP_ADD: return sum_fits(b, x, y, apply(b, OP_ADD, x, y));
    case OP_SUBTRACT: return sum_fits(b, apply(b, OP_SUBTRACT, x, y), y, x);
    case OP_MULTIPLY: return product_fits(b, x, y);
    case OP_NEGATE:
    case OP_ABS: return compare(b, OP_NOT_EQUAL, make_copy(b, x), INT64_MIN);
    case OP_SHIFT_LEFT:
    case OP_SHIFT_RIGHT: return shift_fits(b, source->operation, x, y);
    default:
        return make_node(b, IR_OR, BOOL_TYPE, compare(b, OP_NOT_EQUAL, make_copy(b, y), -1),
                         compare(b, OP_NOT_EQUAL, make_copy(b, x), INT64_MIN));
    }
}

static bool is_short(const IrExpr *operand) {
    return fits_i32(operand) ||
           (operand->kind == IR_CONVERT && operand->operands[0]->type == I32_TYPE) ||
           (operand->kind == IR_CONSTANT && (int64_t)operand->bits == (int32_t)operand->bits);
}

// As in `w * h` of two i32s, and `ceil_div(n, 4)`.
static bool plainly_fits(const IrExpr *source, IrExpr *const *operands) {
    const IrExpr *last = operands[source->operand_count - 1];
    if (source->kind == IR_CONVERT ||
        operation_info(source->operation)->signature == SIGNATURE_SHIFT)
        return false;
    if (operation_has(source->operation, TRAIT_DIVIDES) && last->kind == IR_CONSTANT &&
        (int64_t)last->bits != -1)
        return true;
    return is_short(operands[0]) && is_short(last);
}

void check_overflow(Lowerer *l, const IrExpr *source, IrExpr **operands) {
    Builder *b = &l->b;
    if (plainly_fits(source, operands))
        return;
    IrExpr *numbers[FAULT_NUMBERS] = {[2] = make_int(b, I64_TYPE, source->operand_count)};
    for (uint32_t i = 0; i < source->operand_count; i++) {
        operands[i] = make_frozen(b, "operand", operands[i]);
        numbers[i] = make_copy(b, operands[i]);
    }
    IrExpr *check =
        fault_check(l, fault_of_overflow(source), result_fits(b, source, operands), numbers);
    if (check->kind != IR_CONSTANT)
        add_stmt(b, IR_EVALUATE, check);
}
