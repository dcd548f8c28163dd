// Holds Ambi's arithmetic against plain C: integers in 128 bits, and floats in their own types.
#include "unit/samples.h"

#include <string.h>

__extension__ typedef __int128 Wide;
__extension__ typedef unsigned __int128 UnsignedWide;

enum { ROUNDS = 20000 };

static Wide value_of(const Type *type, Bits bits) {
    return type_is_signed_integer(type) ? (Wide)(int64_t)bits : (Wide)bits;
}

static Bits cast_to(const Type *type, Wide value) {
    switch (type->kind) {
    case TYPE_I8: return (Bits)(int8_t)value;
    case TYPE_I16: return (Bits)(int16_t)value;
    case TYPE_I32: return (Bits)(int32_t)value;
    case TYPE_U8: return (uint8_t)value;
    case TYPE_U16: return (uint16_t)value;
    case TYPE_U32: return (uint32_t)value;
    default: return (Bits)value;
    }
}

#define EXPECT_INTEGER(name, value) expect_operation(OP_##name, type, x, cast_to(type, value))

static void check_division(const Type *type, const Bits x[3], Wide a, Wide b) {
    const Wide remainder = (a % b + b) % b;
    const Wide floored = (a - remainder) / b;
    EXPECT_INTEGER(DIVIDE, a / b);
    EXPECT_INTEGER(REMAINDER, a % b);
    EXPECT_INTEGER(MOD, remainder);
    EXPECT_INTEGER(FLOOR_DIV, floored);
    EXPECT_INTEGER(CEIL_DIV, floored + (remainder != 0));
}

static void check_bit_by_bit(const Type *type, const Bits x[3], int width, int count) {
    Wide set = 0, leading = width, trailing = width, reversed = 0, left = 0, right = 0;
    for (int bit = 0; bit < width; bit++) {
        if (!(x[0] >> bit & 1))
            continue;
        trailing = set++ ? trailing : bit;
        leading = width - 1 - bit;
        reversed |= (Wide)1 << (width - 1 - bit);
        left |= (Wide)1 << (bit + count) % width;
        right |= (Wide)1 << (bit + width - count) % width;
    }
    EXPECT_INTEGER(POPCOUNT, set);
    EXPECT_INTEGER(CLZ, leading);
    EXPECT_INTEGER(CTZ, trailing);
    EXPECT_INTEGER(REVERSE_BITS, reversed);
    EXPECT_INTEGER(ROTATE_LEFT, left);
    EXPECT_INTEGER(ROTATE_RIGHT, right);
}

static void check_integers(const Type *type, const Bits x[3]) {
    const Wide a = value_of(type, x[0]), b = value_of(type, x[1]), c = value_of(type, x[2]);
    const int width = (int)type->size * 8;
    const int count = (int)((b % width + width) % width);
    const Wide product = (Wide)((UnsignedWide)a * (UnsignedWide)b);
    const Wide greater = a > b ? a : b;
    EXPECT_INTEGER(ADD, a + b);
    EXPECT_INTEGER(SUBTRACT, a - b);
    EXPECT_INTEGER(MULTIPLY, product);
    EXPECT_INTEGER(MUL_HI, product >> width);
    EXPECT_INTEGER(NEGATE, -a);
    EXPECT_INTEGER(ABS, a < 0 ? -a : a);
    EXPECT_INTEGER(SIGN, (a > 0) - (a < 0));
    EXPECT_INTEGER(COMPLEMENT, ~a);
    EXPECT_INTEGER(BIT_AND, a & b);
    EXPECT_INTEGER(BIT_OR, a | b);
    EXPECT_INTEGER(BIT_XOR, a ^ b);
    EXPECT_INTEGER(SHIFT_LEFT, a * ((Wide)1 << count));
    EXPECT_INTEGER(SHIFT_RIGHT, a >> count);
    EXPECT_INTEGER(EQUAL, a == b);
    EXPECT_INTEGER(NOT_EQUAL, a != b);
    EXPECT_INTEGER(LESS, a < b);
    EXPECT_INTEGER(LESS_EQUAL, a <= b);
    EXPECT_INTEGER(GREATER, a > b);
    EXPECT_INTEGER(GREATER_EQUAL, a >= b);
    EXPECT_INTEGER(MIN, a < b ? a : b);
    EXPECT_INTEGER(MAX, greater);
    EXPECT_INTEGER(CLAMP, greater < c ? greater : c);
    check_bit_by_bit(type, x, width, count);
    if (b)
        check_division(type, x, a, b);
}

static void test_every_pair_of_bytes(void **state) {
    (void)state;
    const Type *types[] = {type_scalar(TYPE_I8), type_scalar(TYPE_U8)};
    for (int i = 0; i < 2 << 16; i++) {
        const Type *type = types[i >> 16];
        check_integers(type, (Bits[]){cast_to(type, i), cast_to(type, i >> 8), sample(type)});
    }
}

static void test_integers(void **state) {
    (void)state;
    for (TypeKind kind = TYPE_I8; kind <= TYPE_U64; kind++) {
        const Type *type = type_scalar(kind);
        for (int round = 0; round < ROUNDS; round++)
            check_integers(type, (Bits[]){sample(type), sample(type), sample(type)});
    }
}

static Bits bits_of(const void *value, size_t size) {
    Bits bits = 0;
    memcpy(&bits, value, size);
    return bits;
}

#define EXPECT_FLOAT(T, name, value)                                                               \
    expect_operation(OP_##name, type, x, bits_of(&(T){value}, sizeof(T)))

#define CHECK_FLOATS(T, f)                                                                         \
    static void check_##T(const Type *type, const Bits x[3]) {                                     \
        const T a = (T)real_of(type, x[0]), b = (T)real_of(type, x[1]),                            \
                c = (T)real_of(type, x[2]);                                                        \
        const bool zeros = a == 0 && b == 0;                                                       \
        EXPECT_FLOAT(T, ADD, a + b);                                                               \
        EXPECT_FLOAT(T, SUBTRACT, a - b);                                                          \
        EXPECT_FLOAT(T, MULTIPLY, (a) * (b));                                                      \
        EXPECT_FLOAT(T, DIVIDE, a / b);                                                            \
        EXPECT_FLOAT(T, REMAINDER, fmod##f(a, b));                                                 \
        EXPECT_FLOAT(T, FMA, fma##f(a, b, c));                                                     \
        EXPECT_FLOAT(T, ADD_PRODUCT, fma##f(b, c, a));                                             \
        EXPECT_FLOAT(T, SQRT, sqrt##f(a));                                                         \
        EXPECT_FLOAT(T, NEGATE, -a);                                                               \
        EXPECT_FLOAT(T, ABS, fabs##f(a));                                                          \
        EXPECT_FLOAT(T, SIGN, a > 0 ? 1 : a < 0 ? -1 : a);                                         \
        EXPECT_FLOAT(T, FLOOR, floor##f(a));                                                       \
        EXPECT_FLOAT(T, CEIL, ceil##f(a));                                                         \
        EXPECT_FLOAT(T, TRUNC, trunc##f(a));                                                       \
        EXPECT_FLOAT(T, ROUND, round##f(a));                                                       \
        EXPECT_FLOAT(T, ROUND_EVEN, rint##f(a));                                                   \
        EXPECT_FLOAT(T, FRACT, a - floor##f(a) == 1 ? nextafter##f(1, 0) : a - floor##f(a));       \
        EXPECT_FLOAT(T, MIN, isnan(b) || a < b || (zeros && signbit(a)) ? a : b);                  \
        EXPECT_FLOAT(T, MAX, isnan(b) || a > b || (zeros && signbit(b)) ? a : b);                  \
        if (!isnan(b))                                                                             \
            EXPECT_FLOAT(T, COPYSIGN, copysign##f(a, b));                                          \
        expect_operation(OP_EQUAL, type, x, a == b);                                               \
        expect_operation(OP_NOT_EQUAL, type, x, a != b);                                           \
        expect_operation(OP_LESS, type, x, a < b);                                                 \
        expect_operation(OP_GREATER_EQUAL, type, x, a >= b);                                       \
        expect_operation(OP_IS_NAN, type, x, isnan(a) != 0);                                       \
        expect_operation(OP_IS_INF, type, x, isinf(a) != 0);                                       \
        expect_operation(OP_IS_FINITE, type, x, isfinite(a) != 0);                                 \
    }

CHECK_FLOATS(float, f)
CHECK_FLOATS(double, )

static void test_floats(void **state) {
    (void)state;
    const Type *f32 = type_scalar(TYPE_F32), *f64 = type_scalar(TYPE_F64);
    for (int round = 0; round < 5 * ROUNDS; round++) {
        check_float(f32, (Bits[]){sample(f32), sample(f32), sample(f32)});
        check_double(f64, (Bits[]){sample(f64), sample(f64), sample(f64)});
    }
}

static Bits saturated(const Type *type, double value) {
    const Wide span = (Wide)1 << type->size * 8;
    const Wide least = type_is_signed_integer(type) ? -span / 2 : 0;
    const Wide whole = isnan(value) ? 0 : (Wide)fmax(fmin(value, 1e30), -1e30);
    return cast_to(type, whole < least ? least : whole >= least + span ? least + span - 1 : whole);
}

static Bits converted_by_c(const Type *from, const Type *to, Bits bits) {
    const bool is_float = type_is_float(from);
    const double real = is_float ? real_of(from, bits) : 0;
    const Wide whole = value_of(from, bits);
    if (to->kind == TYPE_BOOL)
        return is_float ? real != 0 : whole != 0;
    if (to->kind == TYPE_F32)
        return bits_of(&(float){is_float ? (float)real : (float)whole}, sizeof(float));
    if (to->kind == TYPE_F64)
        return bits_of(&(double){is_float ? real : (double)whole}, sizeof(double));
    return is_float ? saturated(to, real) : cast_to(to, whole);
}

static void test_conversions(void **state) {
    (void)state;
    for (int round = 0; round < ROUNDS; round++)
        for (TypeKind source = TYPE_BOOL; source <= TYPE_F64; source++) {
            const Type *from = type_scalar(source);
            const Bits x[3] = {sample(from)};
            for (TypeKind kind = TYPE_BOOL; kind <= TYPE_F64; kind++) {
                const Type *to = type_scalar(kind);
                if (kind < TYPE_F8E4M3 || kind > TYPE_BF16)
                    expect_bits(to->name, from, x, to, arithmetic_convert(from, to, x[0]),
                                converted_by_c(from, to, x[0]));
            }
        }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_pair_of_bytes),
        cmocka_unit_test(test_integers),
        cmocka_unit_test(test_floats),
        cmocka_unit_test(test_conversions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
