// The one definition of arithmetic: an evaluator for each row of the table of operations.
//
// Integers are computed in u64, where C wraps, and then cut to their type. Floats are computed in
// f64 and rounded to theirs. For + - * / and sqrt that second rounding is harmless, because f64 has
// more than twice the digits of f32. Where it would not be, the first rounding is to odd.
#include "ir/arithmetic.h"

#include <math.h>
#include <string.h>

#define SIGN_OF_I64 ((Bits)1 << 63)

static unsigned width_of(const Type *type) {
    return (unsigned)type->size * 8;
}

static Bits top_bit_of(const Type *type) {
    return (Bits)1 << (width_of(type) - 1) % 64;
}

static Bits low_bits(const Type *type, Bits value) {
    return value & (top_bit_of(type) * 2 - 1);
}

static Bits wrap(const Type *type, Bits value) {
    const Bits sign = type_is_signed_integer(type) ? top_bit_of(type) : 0;
    return (low_bits(type, value) ^ sign) - sign;
}

static bool is_negative(const Type *type, Bits value) {
    return type_is_signed_integer(type) && value >= SIGN_OF_I64;
}

static Bits magnitude(const Type *type, Bits value) {
    return is_negative(type, value) ? -value : value;
}

static double real(const Type *type, Bits value) {
    return float_decode(type_float_format(type), value);
}

static Bits rounded(const Type *type, double value) {
    return float_encode(type_float_format(type), value);
}

#define EVALUATOR(name) static Bits evaluate_##name(const Type *type, const Bits *x)

#define WRAPPING_OR_ROUNDED(name, symbol)                                                          \
    EVALUATOR(name) {                                                                              \
        return type_is_float(type) ? rounded(type, real(type, x[0]) symbol real(type, x[1]))       \
                                   : wrap(type, x[0] symbol x[1]);                                 \
    }

WRAPPING_OR_ROUNDED(add, +)
WRAPPING_OR_ROUNDED(subtract, -)
WRAPPING_OR_ROUNDED(multiply, *)

// Division works on magnitudes, so MIN / -1 is no special case.
static bool signs_differ(const Type *type, const Bits *x) {
    return is_negative(type, x[0]) != is_negative(type, x[1]);
}

EVALUATOR(divide) {
    if (type_is_float(type))
        return rounded(type, real(type, x[0]) / real(type, x[1]));
    const Bits quotient = magnitude(type, x[0]) / magnitude(type, x[1]);
    return wrap(type, signs_differ(type, x) ? -quotient : quotient);
}

EVALUATOR(remainder) {
    if (type_is_float(type))
        return rounded(type, fmod(real(type, x[0]), real(type, x[1])));
    const Bits rest = magnitude(type, x[0]) % magnitude(type, x[1]);
    return is_negative(type, x[0]) ? -rest : rest;
}

EVALUATOR(mod) {
    const Bits rest = evaluate_remainder(type, x);
    if (type_is_float(type)) {
        const double left = real(type, rest), divisor = real(type, x[1]);
        const bool wraps = left != 0 && (left < 0) != (divisor < 0);
        return rounded(type, copysign(wraps ? left + divisor : left, divisor));
    }
    return rest && signs_differ(type, x) ? rest + x[1] : rest;
}

EVALUATOR(floor_div) {
    const bool rounded_up = evaluate_remainder(type, x) && signs_differ(type, x);
    return evaluate_divide(type, x) - rounded_up;
}

EVALUATOR(ceil_div) {
    const bool rounded_down = evaluate_remainder(type, x) && !signs_differ(type, x);
    return evaluate_divide(type, x) + rounded_down;
}

EVALUATOR(negate) {
    return type_is_float(type) ? x[0] ^ top_bit_of(type) : wrap(type, -x[0]);
}

EVALUATOR(abs) {
    return type_is_float(type) ? x[0] & ~top_bit_of(type) : wrap(type, magnitude(type, x[0]));
}

EVALUATOR(copysign) {
    return evaluate_abs(type, x) | (x[1] & top_bit_of(type));
}

// These treat all types alike.
#define ON_BITS(name, result)                                                                      \
    EVALUATOR(name) {                                                                              \
        (void)type;                                                                                \
        return (result);                                                                           \
    }

ON_BITS(not, x[0] == 0)
ON_BITS(bit_and, x[0] & x[1])
ON_BITS(bit_or, x[0] | x[1])
ON_BITS(bit_xor, x[0] ^ x[1])
ON_BITS(select, x[0] ? x[1] : x[2])

EVALUATOR(complement) {
    return wrap(type, ~x[0]);
}

static unsigned shift_count(const Type *type, Bits count) {
    return (unsigned)(count & (width_of(type) - 1));
}

EVALUATOR(shift_left) {
    return wrap(type, x[0] << shift_count(type, x[1]));
}

EVALUATOR(shift_right) {
    const unsigned count = shift_count(type, x[1]);
    return is_negative(type, x[0]) ? ~(~x[0] >> count) : x[0] >> count;
}

EVALUATOR(rotate_left) {
    const Bits bits = low_bits(type, x[0]);
    return wrap(type, bits << shift_count(type, x[1]) | bits >> shift_count(type, -x[1]));
}

EVALUATOR(rotate_right) {
    return evaluate_rotate_left(type, (const Bits[]){x[0], -x[1]});
}

// A key whose order as a u64 is the order of the integers.
static Bits integer_rank(const Type *type, Bits value) {
    return type_is_signed_integer(type) ? value ^ SIGN_OF_I64 : value;
}

#define COMPARISON(name, symbol)                                                                   \
    EVALUATOR(name) {                                                                              \
        return type_is_float(type) ? real(type, x[0]) symbol real(type, x[1])                      \
                                   : integer_rank(type, x[0]) symbol integer_rank(type, x[1]);     \
    }

COMPARISON(equal, ==)
COMPARISON(not_equal, !=)
COMPARISON(less, <)
COMPARISON(less_equal, <=)
COMPARISON(greater, >)
COMPARISON(greater_equal, >=)

#define CLASSIFICATION(name, test)                                                                 \
    EVALUATOR(name) {                                                                              \
        return test(real(type, x[0])) != 0;                                                        \
    }

CLASSIFICATION(is_nan, isnan)
CLASSIFICATION(is_inf, isinf)
CLASSIFICATION(is_finite, isfinite)

// Equal floats differ at most in the sign of a zero, which | and & then choose.
static Bits extreme(const Type *type, const Bits *x, bool least) {
    if (type_is_float(type)) {
        if (evaluate_is_nan(type, x))
            return x[1];
        if (evaluate_is_nan(type, x + 1))
            return x[0];
        if (evaluate_equal(type, x))
            return least ? x[0] | x[1] : x[0] & x[1];
    }
    return evaluate_less(type, x) == least ? x[0] : x[1];
}

EVALUATOR(min) {
    return extreme(type, x, true);
}

EVALUATOR(max) {
    return extreme(type, x, false);
}

EVALUATOR(clamp) {
    return evaluate_min(type, (const Bits[]){evaluate_max(type, x), x[2]});
}

EVALUATOR(sign) {
    if (!type_is_float(type))
        return is_negative(type, x[0]) ? ~(Bits)0 : x[0] != 0;
    const double value = real(type, x[0]);
    return value == 0 || isnan(value) ? x[0] : rounded(type, copysign(1, value));
}

#define FROM_LIBM(name, function)                                                                  \
    EVALUATOR(name) {                                                                              \
        return rounded(type, function(real(type, x[0])));                                          \
    }

FROM_LIBM(floor, floor)
FROM_LIBM(ceil, ceil)
FROM_LIBM(trunc, trunc)
FROM_LIBM(round, round)
FROM_LIBM(round_even, nearbyint)
FROM_LIBM(sqrt, sqrt)

EVALUATOR(fract) {
    const Bits rest = evaluate_subtract(type, (const Bits[]){x[0], evaluate_floor(type, x)});
    return rest - (rest == float_encode(type_float_format(type), 1));
}

// The sum if it is exact, or else its neighbour with an odd last digit. Rounding that to a format
// at least two digits shorter gives what rounding the exact sum would.
static double add_to_odd(double a, double b) {
    const double sum = a + b;
    if (!isfinite(sum))
        return sum;
    const double b_kept = sum - a;
    const double lost = (a - (sum - b_kept)) + (b - b_kept);
    Bits bits;
    memcpy(&bits, &sum, sizeof bits);
    return lost == 0 || (bits & 1) ? sum : nextafter(sum, copysign(INFINITY, lost));
}

EVALUATOR(fma) {
    const double a = real(type, x[0]);
    const double b = real(type, x[1]);
    const double c = real(type, x[2]);
    // A product of narrower floats is exact in f64.
    return rounded(type, type->kind == TYPE_F64 ? fma(a, b, c) : add_to_odd(a * b, c));
}

EVALUATOR(add_product) {
    return evaluate_fma(type, (const Bits[]){x[1], x[2], x[0]});
}

EVALUATOR(popcount) {
    return (Bits)__builtin_popcountll(low_bits(type, x[0]));
}

EVALUATOR(clz) {
    return x[0] ? (Bits)__builtin_clzll(x[0] << (64 - width_of(type))) : width_of(type);
}

EVALUATOR(ctz) {
    return x[0] ? (Bits)__builtin_ctzll(x[0]) : width_of(type);
}

EVALUATOR(reverse_bits) {
    Bits reversed = 0;
    for (unsigned bit = 0; bit < width_of(type); bit++)
        reversed = reversed << 1 | (x[0] >> bit & 1);
    return wrap(type, reversed);
}

static Bits high_half_of_product(Bits a, Bits b) {
    const Bits a_low = a & UINT32_MAX;
    const Bits b_low = b & UINT32_MAX;
    const Bits first = (a >> 32) * b_low + (a_low * b_low >> 32);
    const Bits second = a_low * (b >> 32) + (first & UINT32_MAX);
    return (a >> 32) * (b >> 32) + (first >> 32) + (second >> 32);
}

EVALUATOR(mul_hi) {
    if (width_of(type) < 64)
        return wrap(type, x[0] * x[1] >> width_of(type));
    // Read as unsigned, a negative factor is 2^64 too large.
    return high_half_of_product(x[0], x[1]) - (is_negative(type, x[0]) ? x[1] : 0) -
           (is_negative(type, x[1]) ? x[0] : 0);
}

#define evaluate_none NULL

static ArithmeticEvaluator *const evaluators[OP_COUNT] = {
#define OPERATION(id, name, operands, signature, domain, traits, evaluator, ...)                   \
    evaluate_##evaluator,
#include "ir/operations.def"
#undef OPERATION
};

ArithmeticEvaluator *arithmetic_evaluator(Operation operation) {
    return evaluators[operation];
}

bool arithmetic_has(Operation operation) {
    return evaluators[operation] != NULL;
}

Bits arithmetic_apply(Operation operation, const Type *type, const Bits *operands) {
    return evaluators[operation](type, operands);
}

static Bits integer_to_float(const Type *from, const Type *to, Bits value) {
    Bits size = magnitude(from, value);
    // Rounds to odd at 2^11, so that f64 holds it exactly.
    const Bits tail = (1 << 11) - 1;
    if (to->kind != TYPE_F64 && size >> 53 && (size & tail))
        size = (size & ~tail) | (tail + 1);
    return rounded(to, is_negative(from, value) ? -(double)size : (double)size);
}

static Bits float_to_integer(const Type *to, double value) {
    const bool is_signed = type_is_signed_integer(to);
    const Bits least = is_signed ? -top_bit_of(to) : 0;
    const Bits greatest = low_bits(to, ~(Bits)0) >> is_signed;
    const double limit = (double)top_bit_of(to) * (is_signed ? 1 : 2);
    if (isnan(value))
        return 0;
    if (value >= limit)
        return greatest;
    if (value <= (is_signed ? -limit : 0))
        return least;
    return value < 0 ? -(Bits)-value : (Bits)value;
}

Bits arithmetic_convert(const Type *from, const Type *to, Bits value) {
    if (from == to)
        return value;
    if (to->kind == TYPE_BOOL)
        return type_is_float(from) ? real(from, value) != 0 : value != 0;
    if (!type_is_float(from))
        return type_is_float(to) ? integer_to_float(from, to, value) : wrap(to, value);
    return type_is_float(to) ? rounded(to, real(from, value))
                             : float_to_integer(to, real(from, value));
}
