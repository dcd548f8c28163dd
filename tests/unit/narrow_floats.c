// Holds f16, bf16 and f32 against MPFR, above all where rounding twice would go wrong.
#include "unit/samples.h"

#if __has_include(<mpfr.h>)
#include <mpfr.h>

enum { ROUNDS = 60000 };

// MPFR's exponents are those of a significand from 1/2 to 1.
static const struct {
    TypeKind kind;
    int digits, least_exponent, greatest_exponent;
} formats[] = {{TYPE_F16, 11, -23, 16}, {TYPE_BF16, 8, -132, 128}, {TYPE_F32, 24, -148, 128}};

typedef struct {
    size_t format;
    const Type *type;
    mpfr_t result, x[3];
} Oracle;

static void load_operand(mpfr_t to, const Type *type, Bits bits) {
    if (type_is_float(type))
        mpfr_set_d(to, real_of(type, bits), MPFR_RNDN);
    else if (type_is_signed_integer(type))
        mpfr_set_sj(to, (int64_t)bits, MPFR_RNDN);
    else
        mpfr_set_uj(to, bits, MPFR_RNDN);
}

// Brings the result, already rounded to the format's digits, into its range.
static void expect_result(Oracle *oracle, const char *what, const Type *from, const Bits x[3],
                          Bits got, int direction) {
    const mpfr_exp_t least = mpfr_get_emin(), greatest = mpfr_get_emax();
    mpfr_set_emin(formats[oracle->format].least_exponent);
    mpfr_set_emax(formats[oracle->format].greatest_exponent);
    direction = mpfr_check_range(oracle->result, direction, MPFR_RNDN);
    mpfr_subnormalize(oracle->result, direction, MPFR_RNDN);
    mpfr_set_emin(least);
    mpfr_set_emax(greatest);
    expect_bits(what, from, x, type_scalar(TYPE_F64),
                float_encode(FLOAT_F64, real_of(oracle->type, got)),
                float_encode(FLOAT_F64, mpfr_get_d(oracle->result, MPFR_RNDN)));
}

#define EXPECT(name, function, ...)                                                                \
    expect_result(oracle, #name, oracle->type, x, arithmetic_apply(OP_##name, oracle->type, x),    \
                  function(oracle->result, __VA_ARGS__, MPFR_RNDN))

static void check_operations(Oracle *oracle) {
    const Bits x[3] = {sample(oracle->type), sample(oracle->type), sample(oracle->type)};
    for (int i = 0; i < 3; i++)
        load_operand(oracle->x[i], oracle->type, x[i]);
    EXPECT(ADD, mpfr_add, oracle->x[0], oracle->x[1]);
    EXPECT(SUBTRACT, mpfr_sub, oracle->x[0], oracle->x[1]);
    EXPECT(MULTIPLY, mpfr_mul, oracle->x[0], oracle->x[1]);
    EXPECT(DIVIDE, mpfr_div, oracle->x[0], oracle->x[1]);
    EXPECT(SQRT, mpfr_sqrt, oracle->x[0]);
    EXPECT(FMA, mpfr_fma, oracle->x[0], oracle->x[1], oracle->x[2]);
    EXPECT(FLOOR, mpfr_rint_floor, oracle->x[0]);
    EXPECT(ROUND, mpfr_rint_round, oracle->x[0]);
}

static void check_conversion(Oracle *oracle) {
    const Type *from = type_scalar(TYPE_I8 + random_word() % (TYPE_F64 - TYPE_I8 + 1));
    const Bits x[3] = {sample(from)};
    load_operand(oracle->x[0], from, x[0]);
    expect_result(oracle, oracle->type->name, from, x, arithmetic_convert(from, oracle->type, x[0]),
                  mpfr_set(oracle->result, oracle->x[0], MPFR_RNDN));
}

static void test_against_mpfr(void **state) {
    (void)state;
    for (size_t format = 0; format < COUNT_OF(formats); format++) {
        Oracle oracle = {.format = format, .type = type_scalar(formats[format].kind)};
        mpfr_init2(oracle.result, formats[format].digits);
        mpfr_inits2(64, oracle.x[0], oracle.x[1], oracle.x[2], (mpfr_ptr)NULL);
        for (int round = 0; round < ROUNDS; round++) {
            check_operations(&oracle);
            check_conversion(&oracle);
            check_conversion(&oracle);
        }
        mpfr_clears(oracle.result, oracle.x[0], oracle.x[1], oracle.x[2], (mpfr_ptr)NULL);
    }
}
#else
static void test_against_mpfr(void **state) {
    (void)state;
    skip();
}
#endif

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_against_mpfr)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
