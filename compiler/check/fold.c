// Computes what has only constants for operands, by the same arithmetic as the devices.
#include "check/checker.h"
#include "ir/arithmetic.h"

#include <string.h>

// NULL for all zeros. Of any constant but a scalar.
static const char *bytes_at(const IrExpr *constant, uint64_t offset) {
    const char *bytes = constant->constant->bytes;
    return bytes ? bytes + offset : NULL;
}

Bits check_lane_bits(const IrExpr *constant, uint32_t lane) {
    const Type *type = constant->type;
    if (type_is_scalar(type))
        return constant->bits;
    const char *bytes = bytes_at(constant, lane * type->element->size);
    return bytes ? bits_load(type->element, bytes) : 0;
}

IrExpr *check_constant_from(Checker *checker, const Type *type, const void *bytes, Span span) {
    IrExpr *expr = ir_zero(checker->session, type, span);
    if (bytes && type_is_scalar(type))
        expr->bits = bits_load(type, bytes);
    else if (bytes)
        expr->constant =
            session_copy(checker->session, &(IrConstant){.bytes = bytes}, sizeof(IrConstant));
    return expr;
}

static void store_constant(const IrExpr *constant, char *to) {
    if (type_is_scalar(constant->type))
        bits_store(constant->type, to, constant->bits);
    else if (constant->constant->bytes)
        memcpy(to, constant->constant->bytes, constant->type->size);
}

static Bits reduce_lanes(Operation operation, const IrExpr *vector) {
    uint32_t count = 0;
    for (uint32_t lane = 0; lane < lanes_in(vector->type); lane++)
        count += check_lane_bits(vector, lane) != 0;
    return operation == OP_ALL ? count == lanes_in(vector->type) : count > 0;
}

static Bits operation_lane(const IrExpr *expr, uint32_t lane) {
    const Signature signature = operation_info(expr->operation)->signature;
    if (signature == SIGNATURE_REDUCE)
        return reduce_lanes(expr->operation, expr->operands[0]);
    Bits operands[MAX_OPERANDS] = {0};
    for (uint32_t i = 0; i < expr->operand_count; i++)
        operands[i] = check_lane_bits(expr->operands[i], lane);
    const Type *type = type_lane(expr->operands[signature == SIGNATURE_SELECT]->type);
    return arithmetic_apply(expr->operation, type, operands);
}

static Bits compute_lane(const IrExpr *expr, uint32_t lane) {
    const IrExpr *first = expr->operands[0];
    switch (expr->kind) {
    case IR_CONVERT:
        return arithmetic_convert(type_lane(first->type), type_lane(expr->type),
                                  check_lane_bits(first, lane));
    case IR_SPLAT: return first->bits;
    case IR_SWIZZLE: return check_lane_bits(first, expr->lanes[lane]);
    case IR_AND: return first->bits && expr->operands[1]->bits;
    case IR_OR: return first->bits || expr->operands[1]->bits;
    case IR_CONSTANT:
    case IR_VARIABLE:
    case IR_OPERATION:
    case IR_BITCAST:
    case IR_CHOOSE:
    case IR_CONSTRUCT:
    case IR_FIELD:
    case IR_INDEX:
    case IR_CALL:
    case IR_TARGET:
    case IR_ELEMENT:
    case IR_ROW:
    case IR_SLICE:
    case IR_STEP:
    case IR_PERMUTE:
    case IR_MERGE:
    case IR_RESHAPE:
    case IR_FLATTEN:
    case IR_DIMENSION:
    case IR_VIEW_OF:
    case IR_DEREFERENCE:
    case IR_OFFSET:
    case IR_ADDRESS: break;
    }
    return operation_lane(expr, lane);
}

static IrExpr *fold_lanes(Checker *checker, const IrExpr *expr) {
    const Type *type = expr->type;
    if (type_is_scalar(type))
        return ir_scalar(checker->session, type, compute_lane(expr, 0), expr->span);
    char *bytes = session_allocate(checker->session, 1, type->size);
    for (uint32_t lane = 0; lane < type->count; lane++)
        bits_store(type->element, bytes + lane * type->element->size, compute_lane(expr, lane));
    return check_constant_from(checker, type, bytes, expr->span);
}

static IrExpr *fold_bytes(Checker *checker, const IrExpr *expr) {
    char *bytes = check_allocate_constant(checker, expr->type, expr->span);
    const bool has_fields = expr->kind == IR_CONSTRUCT && expr->type->kind == TYPE_STRUCT;
    uint64_t offset = 0;
    for (uint32_t i = 0; i < expr->operand_count; i++) {
        store_constant(expr->operands[i],
                       bytes + (has_fields ? expr->type->fields[i].offset : offset));
        offset += expr->operands[i]->type->size;
    }
    return check_constant_from(checker, expr->type, bytes, expr->span);
}

static IrExpr *fold_part(Checker *checker, const IrExpr *expr, uint32_t part) {
    const IrExpr *whole = expr->operands[0];
    const char *bytes = bytes_at(whole, type_part_offset(whole->type, part));
    return check_constant_from(checker, expr->type, bytes, expr->span);
}

static bool is_computable(Operation operation) {
    return operation_info(operation)->signature == SIGNATURE_REDUCE || arithmetic_has(operation);
}

IrExpr *check_fold(Checker *checker, IrExpr *expr) {
    for (uint32_t i = 0; i < expr->operand_count; i++)
        if (!is_constant(expr->operands[i]))
            return expr;
    switch (expr->kind) {
    case IR_OPERATION: return is_computable(expr->operation) ? fold_lanes(checker, expr) : expr;
    case IR_CONSTRUCT:
    case IR_BITCAST: return fold_bytes(checker, expr);
    case IR_FIELD: return fold_part(checker, expr, expr->number);
    case IR_INDEX: return fold_part(checker, expr, (uint32_t)expr->operands[1]->bits);
    case IR_CHOOSE: return expr->operands[expr->operands[0]->bits ? 1 : 2];
    case IR_CONSTANT:
    case IR_VARIABLE:
    case IR_CONVERT:
    case IR_AND:
    case IR_OR:
    case IR_SPLAT:
    case IR_SWIZZLE:
    case IR_CALL:
    case IR_TARGET:
    case IR_ELEMENT:
    case IR_ROW:
    case IR_SLICE:
    case IR_STEP:
    case IR_PERMUTE:
    case IR_MERGE:
    case IR_RESHAPE:
    case IR_FLATTEN:
    case IR_DIMENSION:
    case IR_VIEW_OF:
    case IR_DEREFERENCE:
    case IR_OFFSET:
    case IR_ADDRESS: break;
    }
    return fold_lanes(checker, expr);
}

IrExpr *check_cast(Checker *checker, const Type *type, IrExpr *expr) {
    const Type *converted = with_lanes(type_lane(type), lanes_in(expr->type));
    if (converted != expr->type)
        expr = check_fold(checker, ir_convert(checker->session, converted, expr));
    if (converted == type)
        return expr;
    return check_fold(checker,
                      ir_node(checker->session, IR_SPLAT, type, expr->span, expr, NULL, NULL));
}

bool check_is_exact(Value value, Exact *exact) {
    if (value.kind == VALUE_INTEGER)
        *exact = value.integer;
    else if (value.kind == VALUE_TYPED && is_constant(value.expr) &&
             type_is_integer(value.expr->type))
        *exact = exact_from_scalar(value.expr->type, value.expr->bits);
    else
        return false;
    return true;
}

static bool leaves_remainder(const Exact *operands) {
    Exact remainder;
    return exact_apply(OP_REMAINDER, operands, &remainder) && !exact_is_zero(remainder);
}

static Value fold_integers(Checker *checker, Operation operation, const Value *values,
                           const Exact *operands, Span span) {
    const OperationInfo *info = operation_info(operation);
    if (operation_has(operation, TRAIT_DIVIDES) && exact_is_zero(operands[1]))
        return check_fail(checker, span, "division by zero");
    if (info->signature == SIGNATURE_SHIFT && exact_is_negative(operands[1]))
        return check_fail(checker, values[1].span,
                          "a shift by %s is out of range: the count is negative",
                          exact_text(checker->session, operands[1]));
    Exact exact;
    if (!exact_apply(operation, operands, &exact))
        return check_fail(checker, span, "this constant is past the limit of %d bits", EXACT_BITS);
    if (info->signature == SIGNATURE_TEST)
        return truth_value(checker, !exact_is_zero(exact), span);
    Value result = untyped_integer(exact, span);
    result.is_inexact = operation == OP_DIVIDE && leaves_remainder(operands);
    // An operation that floats lack shows that its operands were meant to be integers.
    const bool floats_have_it = (info->domain & DOMAIN_FLOATS) && operation != OP_MOD;
    for (uint32_t i = 0; i < info->operand_count && floats_have_it; i++)
        result.is_inexact |= values[i].is_inexact;
    return result;
}

static Value fold_floats(Checker *checker, Operation operation, const Value *values, Span span) {
    const OperationInfo *info = operation_info(operation);
    Bits operands[MAX_OPERANDS] = {0};
    for (uint32_t i = 0; i < info->operand_count; i++) {
        double real;
        if (!check_real(checker, values[i], &real))
            return poison(span);
        operands[i] = float_encode(FLOAT_F64, real);
    }
    const Bits bits = arithmetic_apply(operation, type_scalar(TYPE_F64), operands);
    if (info->signature == SIGNATURE_TEST)
        return truth_value(checker, bits != 0, span);
    return untyped_float(float_decode(FLOAT_F64, bits), span);
}

bool check_fold_untyped(Checker *checker, Operation operation, const Value *operands, Span span,
                        Value *result) {
    const OperationInfo *info = operation_info(operation);
    Exact exact[MAX_OPERANDS] = {0};
    bool are_integers = true, are_numbers = true;
    for (uint32_t i = 0; i < info->operand_count; i++) {
        are_integers &= check_is_exact(operands[i], &exact[i]);
        are_numbers &= operands[i].kind == VALUE_INTEGER || operands[i].kind == VALUE_FLOAT;
    }
    // The built-ins that round do so in their context's type.
    const bool rounds = operation == OP_SQRT || operation == OP_FMA || !arithmetic_has(operation);
    if (are_integers && exact_has(operation))
        *result = fold_integers(checker, operation, operands, exact, span);
    else if (are_numbers && info->domain & DOMAIN_FLOATS && !rounds)
        *result = fold_floats(checker, operation, operands, span);
    else
        return false;
    return true;
}
