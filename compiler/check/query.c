// The built-ins that ask about a type, and give a constant.
#include "check/checker.h"

static Bits integer_limit(const Type *type, bool is_greatest) {
    const bool is_signed = type_is_signed_integer(type);
    const Bits greatest = UINT64_MAX >> (64 - type->size * 8 + is_signed);
    return is_greatest ? greatest : is_signed ? ~greatest : 0;
}

static Bits float_limit(const Type *type, bool is_greatest) {
    const Bits sign = is_greatest ? 0 : (Bits)1 << (type->size * 8 - 1);
    return sign | float_greatest(type_float_format(type));
}

static Bits float_epsilon(const Type *type) {
    const FloatFormat format = type_float_format(type);
    return float_encode(format, float_decode(format, float_encode(format, 1) + 1) - 1);
}

static Value check_limit(Checker *checker, const Callable *callable, const Type *type, Span span) {
    const bool is_epsilon = callable->builtin == BUILTIN_EPSILON;
    const bool is_greatest = callable->builtin == BUILTIN_MAX_VALUE;
    const Operator op = {.operation = OP_COUNT,
                         .name = callable->spelling,
                         .domain = is_epsilon ? DOMAIN_FLOATS : DOMAIN_NUMBERS};
    if (!check_domain(checker, &op, type, span))
        return poison(span);
    const Type *lane = type_lane(type);
    const Bits bits = is_epsilon            ? float_epsilon(lane)
                      : type_is_float(lane) ? float_limit(lane, is_greatest)
                                            : integer_limit(lane, is_greatest);
    return typed(check_cast(checker, type, ir_scalar(checker->session, lane, bits, span)), span);
}

Value check_type_query(Checker *checker, const Callable *callable, Value operand, Span span) {
    if (operand.kind == VALUE_TYPED)
        return check_fail(checker, operand.span, "expected a type, found a value%s",
                          is_view(operand) ? "; `len(...)` gives a view's length" : "");
    if (operand.kind != VALUE_TYPE)
        return check_mismatch(checker, operand, "a type");
    const Type *type = operand.type;
    switch (callable->builtin) {
    case BUILTIN_SIZEOF: return untyped_count(type->size, span);
    case BUILTIN_IS_FLOAT:
        return truth_value(checker, type_is_float(type) && !type_is_f8(type), span);
    case BUILTIN_IS_INT: return truth_value(checker, type_is_integer(type), span);
    case BUILTIN_IS_SIGNED:
        return truth_value(checker, type_is_signed_integer(type) || type_is_float(type), span);
    case BUILTIN_LANE_TYPE: return type_value(type_lane(type), span);
    case BUILTIN_LANE_COUNT: return untyped_count(lanes_in(type), span);
    case BUILTIN_BITS_TYPE:
        return type_is_scalar(type) ? type_value(type_unsigned(type->size), span)
                                    : check_mismatch(checker, operand, "a scalar type");
    default: return check_limit(checker, callable, type, span);
    }
}
