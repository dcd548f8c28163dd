// A caller's number, converted by value to a parameter's type.
#include "core/conversion.h"

#include "api/for_runtime.h"

#include <math.h>

static const Type *own_type(const ambi_arg *number) {
    switch (number->kind) {
    case AMBI_ARG_SIGNED: return type_scalar(TYPE_I64);
    case AMBI_ARG_UNSIGNED: return type_scalar(TYPE_U64);
    case AMBI_ARG_FLOAT: return type_scalar(TYPE_F64);
    default: return type_scalar(TYPE_BOOL);
    }
}

// `bits` is a u64 unless it is negative.
static bool integer_fits(Bits bits, bool is_negative, const Type *type) {
    const uint64_t all_ones = UINT64_MAX >> (64 - 8 * type->size);
    if (type_is_signed_integer(type))
        return (is_negative ? ~bits : bits) <= all_ones >> 1;
    return !is_negative && bits <= (type->kind == TYPE_BOOL ? 1 : all_ones);
}

static bool float_fits_integer(double value, const Type *type, Bits *bits) {
    if (!(value >= -0x1p63 && value < 0x1p64) || value != trunc(value))
        return false;
    *bits = value < 0 ? (Bits)(int64_t)value : (Bits)value;
    return integer_fits(*bits, value < 0, type);
}

bool conversion_fit(const ambi_arg *number, const Type *scalar, Bits *bits) {
    if (number->kind == AMBI_ARG_BOOL) {
        *bits = number->value.u != 0;
        return scalar->kind == TYPE_BOOL;
    }
    const bool is_float = number->kind == AMBI_ARG_FLOAT;
    if (type_is_float(scalar)) {
        *bits = arithmetic_convert(own_type(number), scalar, number->value.u);
        const Bits wide =
            arithmetic_convert(own_type(number), type_scalar(TYPE_F64), number->value.u);
        return float_fits(type_float_format(scalar), float_decode(FLOAT_F64, wide));
    }
    if (is_float)
        return scalar->kind != TYPE_BOOL && float_fits_integer(number->value.f, scalar, bits);
    *bits = number->value.u;
    return integer_fits(*bits, number->kind == AMBI_ARG_SIGNED && number->value.i < 0, scalar);
}

void conversion_describe(Text *out, const ambi_arg *number) {
    const Type *type = own_type(number);
    Bits memory;
    bits_store(type, &memory, type->kind == TYPE_BOOL ? number->value.u != 0 : number->value.u);
    value_print(out, type, &memory);
}
