// Seeded scalars for tests of arithmetic, rich in edge values.
#ifndef AMBI_TESTS_UNIT_SAMPLES_H
#define AMBI_TESTS_UNIT_SAMPLES_H

#include "ir/arithmetic.h"

#include <inttypes.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

static inline uint64_t random_word(void) {
    static uint64_t state = 1;
    uint64_t word = state += 0x9E3779B97F4A7C15;
    word = (word ^ word >> 31) * 0xD6E8FEB86659FD93;
    return word ^ word >> 32;
}

// A few bits set, nudged and perhaps negated: the limits of every type, and ties in rounding.
static inline uint64_t sparse_word(unsigned width) {
    uint64_t word = 0;
    for (uint64_t bits = random_word() % 4; bits; bits--)
        word |= (uint64_t)1 << random_word() % width;
    word += random_word() % 3 - 1;
    return random_word() % 2 ? word : -word;
}

static inline Bits sample(const Type *type) {
    static const double floats[] = {0,   0.5, 1,      1.5,    2.5,    127,    128,      255,
                                    256, 3e9, 0x1p31, 0x1p32, 0x1p63, 0x1p64, INFINITY, NAN};
    const uint64_t choice = random_word() % 4;
    if (type->kind == TYPE_BOOL)
        return choice % 2;
    uint64_t word = choice == 0 ? random_word() : sparse_word((unsigned)type->size * 8);
    if (type_is_float(type) && choice < 3 && random_word() % 2) {
        const double value = floats[random_word() % COUNT_OF(floats)];
        word = float_encode(type_float_format(type), random_word() % 2 ? value : -value);
        word += choice == 1 ? random_word() % 3 - 1 : 0;
    }
    return bits_load(type, &word);
}

static inline double real_of(const Type *type, Bits bits) {
    return float_decode(type_float_format(type), bits);
}

// One NaN is as good as another.
static inline void expect_bits(const char *what, const Type *from, const Bits x[3],
                               const Type *type, Bits got, Bits wanted) {
    if (got == wanted ||
        (type_is_float(type) && isnan(real_of(type, got)) && isnan(real_of(type, wanted))))
        return;
    fail_msg("%s of %s %#" PRIx64 ", %#" PRIx64 ", %#" PRIx64 " is %#" PRIx64 ", not %#" PRIx64,
             what, from->name, x[0], x[1], x[2], got, wanted);
}

static inline const Type *result_type(Operation operation, const Type *type) {
    return operation_info(operation)->signature == SIGNATURE_TEST ? type_scalar(TYPE_BOOL) : type;
}

static inline void expect_operation(Operation operation, const Type *type, const Bits x[3],
                                    Bits wanted) {
    expect_bits(operation_info(operation)->name, type, x, result_type(operation, type),
                arithmetic_apply(operation, type, x), wanted);
}

#endif
