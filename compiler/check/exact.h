// Integers wide enough to compute untyped constants exactly.
#ifndef AMBI_CHECK_EXACT_H
#define AMBI_CHECK_EXACT_H

#include "ir/operation.h"

enum { EXACT_BITS = 256, EXACT_LIMBS = EXACT_BITS / 32 + 1 };

// Two's complement, low limb first. The magnitude is below 2^EXACT_BITS.
typedef struct {
    uint32_t limbs[EXACT_LIMBS];
} Exact;

Exact exact_from_halves(uint64_t high, uint64_t low);
// `bits` is extended by ones if it is negative, and by zeros otherwise.
Exact exact_from_bits(Bits bits, bool is_negative);
Exact exact_from_scalar(const Type *integer, Bits bits);

bool exact_is_negative(Exact value);
bool exact_is_zero(Exact value);
int exact_compare(Exact a, Exact b);
Exact exact_negate(Exact value);

// Whether an integer or float type holds the very value.
bool exact_fits(Exact value, const Type *scalar);
// By the rules of conversion: an integer keeps the low bits, and a float rounds once.
Bits exact_convert(Exact value, const Type *scalar);
const char *exact_text(Session *session, Exact value);

// Whether the operation has a meaning that depends on no width.
bool exact_has(Operation operation);
// False if the result is too large. A test gives 0 or 1. The caller has ruled out a zero divisor
// and a negative shift.
bool exact_apply(Operation operation, const Exact *operands, Exact *result);

#endif
