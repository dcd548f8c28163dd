// Arithmetic on integers of a fixed, generous width.
#include "check/exact.h"

#include <math.h>

enum { ALL_BITS = EXACT_LIMBS * 32, DOUBLE_DIGITS = 53 };

Exact exact_from_halves(uint64_t high, uint64_t low) {
    return (Exact){{(uint32_t)low, (uint32_t)(low >> 32), (uint32_t)high, (uint32_t)(high >> 32)}};
}

Exact exact_from_bits(Bits bits, bool is_negative) {
    Exact value = exact_from_halves(0, bits);
    for (int i = 2; is_negative && i < EXACT_LIMBS; i++)
        value.limbs[i] = UINT32_MAX;
    return value;
}

Exact exact_from_scalar(const Type *integer, Bits bits) {
    return exact_from_bits(bits, type_is_signed_integer(integer) && (int64_t)bits < 0);
}

static Exact small(int64_t value) {
    return exact_from_bits((Bits)value, value < 0);
}

static Bits low_bits(Exact value) {
    return value.limbs[0] | (Bits)value.limbs[1] << 32;
}

bool exact_is_negative(Exact value) {
    return value.limbs[EXACT_LIMBS - 1] >> 31;
}

int exact_compare(Exact a, Exact b) {
    if (exact_is_negative(a) != exact_is_negative(b))
        return exact_is_negative(a) ? -1 : 1;
    for (int i = EXACT_LIMBS - 1; i >= 0; i--)
        if (a.limbs[i] != b.limbs[i])
            return a.limbs[i] < b.limbs[i] ? -1 : 1;
    return 0;
}

bool exact_is_zero(Exact value) {
    return exact_compare(value, small(0)) == 0;
}

static Exact add(Exact a, Exact b) {
    uint64_t carry = 0;
    for (int i = 0; i < EXACT_LIMBS; i++) {
        carry += (uint64_t)a.limbs[i] + b.limbs[i];
        a.limbs[i] = (uint32_t)carry;
        carry >>= 32;
    }
    return a;
}

static Exact bitwise(Operation operation, Exact a, Exact b) {
    for (int i = 0; i < EXACT_LIMBS; i++)
        a.limbs[i] = operation == OP_BIT_AND  ? a.limbs[i] & b.limbs[i]
                     : operation == OP_BIT_OR ? a.limbs[i] | b.limbs[i]
                                              : a.limbs[i] ^ b.limbs[i];
    return a;
}

Exact exact_negate(Exact value) {
    return add(bitwise(OP_BIT_XOR, value, small(-1)), small(1));
}

static Exact magnitude(Exact value) {
    return exact_is_negative(value) ? exact_negate(value) : value;
}

// Of the magnitude.
static int bit_length(Exact value) {
    value = magnitude(value);
    for (int i = EXACT_LIMBS - 1; i >= 0; i--)
        if (value.limbs[i])
            return i * 32 + 32 - __builtin_clz(value.limbs[i]);
    return 0;
}

static uint32_t limb_at(const Exact *value, int limb) {
    if (limb >= EXACT_LIMBS)
        return exact_is_negative(*value) ? UINT32_MAX : 0;
    return limb < 0 ? 0 : value->limbs[limb];
}

// Left for a negative count, which is at least -ALL_BITS.
static Exact shift_right(Exact value, int count) {
    const int limbs = (count + ALL_BITS) / 32 - EXACT_LIMBS, bits = (count + ALL_BITS) % 32;
    Exact result;
    for (int i = 0; i < EXACT_LIMBS; i++) {
        const uint64_t high = limb_at(&value, i + limbs + 1);
        result.limbs[i] = (uint32_t)((high << 32 | limb_at(&value, i + limbs)) >> bits);
    }
    return result;
}

static Exact multiply(Exact a, Exact b) {
    Exact product = {{0}};
    for (int i = 0; i < EXACT_LIMBS; i++) {
        uint64_t carry = 0;
        for (int j = 0; i + j < EXACT_LIMBS; j++) {
            carry += (uint64_t)a.limbs[i] * b.limbs[j] + product.limbs[i + j];
            product.limbs[i + j] = (uint32_t)carry;
            carry >>= 32;
        }
    }
    return product;
}

// Truncates toward zero.
static Exact divide(Exact dividend, Exact divisor, Exact *remainder) {
    Exact quotient = {{0}}, rest = magnitude(dividend);
    for (int bit = bit_length(dividend) - bit_length(divisor); bit >= 0; bit--) {
        const Exact part = shift_right(magnitude(divisor), -bit);
        if (exact_compare(rest, part) >= 0) {
            rest = add(rest, exact_negate(part));
            quotient.limbs[bit / 32] |= 1U << bit % 32;
        }
    }
    *remainder = exact_is_negative(dividend) ? exact_negate(rest) : rest;
    const bool is_negative = exact_is_negative(dividend) != exact_is_negative(divisor);
    return is_negative ? exact_negate(quotient) : quotient;
}

static Exact apply_division(Operation operation, Exact a, Exact b) {
    Exact remainder;
    const Exact quotient = divide(a, b, &remainder);
    const bool is_whole = exact_is_zero(remainder);
    const bool rounded_up = !is_whole && exact_is_negative(a) != exact_is_negative(b);
    switch (operation) {
    case OP_DIVIDE: return quotient;
    case OP_REMAINDER: return remainder;
    case OP_MOD: return rounded_up ? add(remainder, b) : remainder;
    case OP_FLOOR_DIV: return add(quotient, small(rounded_up ? -1 : 0));
    default: return add(quotient, small(!is_whole && !rounded_up));
    }
}

// The leading `digits` bits, with the last set if any that is dropped is. A later rounding to at
// least two digits fewer is then the only one.
static uint64_t round_to_odd(Exact positive, int digits, int *exponent) {
    const int length = bit_length(positive);
    *exponent = length > digits ? length - digits : 0;
    const Exact kept = shift_right(positive, *exponent);
    return low_bits(kept) | (exact_compare(shift_right(kept, -*exponent), positive) != 0);
}

static double to_double(Exact value, int digits) {
    int exponent;
    const double leading = (double)round_to_odd(magnitude(value), digits, &exponent);
    return ldexp(exact_is_negative(value) ? -leading : leading, exponent);
}

Bits exact_convert(Exact value, const Type *scalar) {
    if (scalar->kind == TYPE_BOOL)
        return !exact_is_zero(value);
    if (type_is_float(scalar))
        return float_encode(type_float_format(scalar),
                            to_double(value, scalar->kind == TYPE_F64 ? 64 : DOUBLE_DIGITS));
    const Bits bits = low_bits(value);
    return bits_load(scalar, &bits);
}

bool exact_fits(Exact value, const Type *scalar) {
    const Bits bits = exact_convert(value, scalar);
    if (!type_is_float(scalar))
        return exact_compare(exact_from_scalar(scalar, bits), value) == 0;
    const int dropped = bit_length(value) - DOUBLE_DIGITS;
    if (dropped > 0 && exact_compare(shift_right(shift_right(value, dropped), -dropped), value))
        return false;
    return float_decode(type_float_format(scalar), bits) == to_double(value, DOUBLE_DIGITS);
}

// Divides a magnitude by ten, and gives the remainder.
static uint32_t take_digit(Exact *value) {
    uint64_t rest = 0;
    for (int i = EXACT_LIMBS - 1; i >= 0; i--) {
        rest = rest << 32 | value->limbs[i];
        value->limbs[i] = (uint32_t)(rest / 10);
        rest %= 10;
    }
    return (uint32_t)rest;
}

const char *exact_text(Session *session, Exact value) {
    char digits[ALL_BITS / 3 + 2];
    size_t at = sizeof digits;
    Exact rest = magnitude(value);
    do {
        digits[--at] = (char)('0' + take_digit(&rest));
    } while (!exact_is_zero(rest));
    if (exact_is_negative(value))
        digits[--at] = '-';
    return session_string(session, digits + at, sizeof digits - at);
}

static Exact lesser(Exact a, Exact b) {
    return exact_compare(a, b) < 0 ? a : b;
}

static Exact greater(Exact a, Exact b) {
    return exact_compare(a, b) > 0 ? a : b;
}

static int shift_count(Exact count) {
    return (int)lesser(count, small(ALL_BITS)).limbs[0];
}

// False if the operation depends on a width.
static bool compute(Operation operation, const Exact *operands, Exact *result) {
    const Exact a = operands[0], b = operands[operation_info(operation)->operand_count > 1];
    switch (operation) {
    case OP_ADD: *result = add(a, b); break;
    case OP_SUBTRACT: *result = add(a, exact_negate(b)); break;
    case OP_MULTIPLY: *result = multiply(a, b); break;
    case OP_NEGATE: *result = exact_negate(a); break;
    case OP_DIVIDE:
    case OP_REMAINDER:
    case OP_MOD:
    case OP_FLOOR_DIV:
    case OP_CEIL_DIV: *result = apply_division(operation, a, b); break;
    case OP_BIT_AND:
    case OP_BIT_OR:
    case OP_BIT_XOR: *result = bitwise(operation, a, b); break;
    case OP_SHIFT_LEFT: *result = shift_right(a, -shift_count(b)); break;
    case OP_SHIFT_RIGHT: *result = shift_right(a, shift_count(b)); break;
    case OP_EQUAL: *result = small(exact_compare(a, b) == 0); break;
    case OP_NOT_EQUAL: *result = small(exact_compare(a, b) != 0); break;
    case OP_LESS: *result = small(exact_compare(a, b) < 0); break;
    case OP_LESS_EQUAL: *result = small(exact_compare(a, b) <= 0); break;
    case OP_GREATER: *result = small(exact_compare(a, b) > 0); break;
    case OP_GREATER_EQUAL: *result = small(exact_compare(a, b) >= 0); break;
    case OP_ABS: *result = magnitude(a); break;
    case OP_MIN: *result = lesser(a, b); break;
    case OP_MAX: *result = greater(a, b); break;
    case OP_CLAMP: *result = lesser(greater(a, b), operands[2]); break;
    case OP_SIGN: *result = small(exact_compare(a, small(0))); break;
    default: return false;
    }
    return true;
}

bool exact_has(Operation operation) {
    const Exact ones[] = {small(1), small(1), small(1)};
    Exact result;
    return compute(operation, ones, &result);
}

bool exact_apply(Operation operation, const Exact *operands, Exact *result) {
    int growth = 0;
    if (operation == OP_MULTIPLY)
        growth = bit_length(operands[1]);
    if (operation == OP_SHIFT_LEFT && !exact_is_zero(operands[0]))
        growth = shift_count(operands[1]);
    if (bit_length(operands[0]) + growth >= ALL_BITS - 1)
        return false;
    return compute(operation, operands, result) && bit_length(*result) <= EXACT_BITS;
}
