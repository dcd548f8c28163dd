// Floats to and from text and narrower formats, exactly and whatever the locale.
//
// The C library rounds correctly, and only its radix character follows the locale. So it is given
// numbers with no radix character, and that character is skipped in what it prints.
#include "base/number.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#if defined(__FAST_MATH__) || __FINITE_MATH_ONLY__
#error "Ambi folds constants and runs sim by IEEE 754: build it without -ffast-math and -Ofast"
#endif

typedef struct {
    int fraction_bits, exponent_bits;
    int most_digits; // so many always read back
} FloatShape;

static const FloatShape float_shapes[] = {
    [FLOAT_E4M3] = {3, 4, 3}, [FLOAT_E5M2] = {2, 5, 2}, [FLOAT_F16] = {10, 5, 5},
    [FLOAT_BF16] = {7, 8, 4}, [FLOAT_F32] = {23, 8, 9}, [FLOAT_F64] = {52, 11, 17},
};

enum { F8_NAN = 0x7F };

static bool saturates(FloatFormat format) {
    return format <= FLOAT_E5M2;
}

// E4M3 has no infinity, and spends all but one of its top exponent's values on numbers.
uint64_t float_greatest(FloatFormat format) {
    const FloatShape shape = float_shapes[format];
    return format == FLOAT_E4M3
               ? F8_NAN - 1
               : ((((uint64_t)1 << shape.exponent_bits) - 1) << shape.fraction_bits) - 1;
}

static uint64_t shift_right_to_even(uint64_t value, int count) {
    if (count >= 64)
        return 0;
    const uint64_t kept = value >> count;
    const uint64_t lost = value - (kept << count);
    const uint64_t half = (uint64_t)1 << (count - 1);
    return kept + (lost > half || (lost == half && (kept & 1)));
}

#define FRACTION_OF_F64 (((uint64_t)1 << 52) - 1)

// Of the f64 with these bits, as if the format's exponent had no upper bound.
static uint64_t rounded_magnitude(FloatFormat format, uint64_t bits) {
    const int width = float_shapes[format].fraction_bits;
    const int bias = (1 << (float_shapes[format].exponent_bits - 1)) - 1;
    const int exponent = (int)(bits >> 52 & 0x7FF) - 1023 + bias;
    const uint64_t significand = (bits & FRACTION_OF_F64) | (uint64_t)1 << 52;
    if (exponent < 1)
        return shift_right_to_even(significand, 52 - width + 1 - exponent);
    // The leading bit, and any carry out of the rounding, add themselves to the exponent.
    return ((uint64_t)(exponent - 1) << width) + shift_right_to_even(significand, 52 - width);
}

uint64_t float_encode(FloatFormat format, double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    if (format == FLOAT_F64)
        return bits;
    const int width = float_shapes[format].fraction_bits;
    const int exponent_bits = float_shapes[format].exponent_bits;
    const uint64_t sign = bits >> 63 << (width + exponent_bits);
    const uint64_t limit = float_greatest(format) + !saturates(format);
    if (isnan(value) && saturates(format))
        return F8_NAN;
    if (isnan(value))
        return sign | limit | (uint64_t)1 << (width - 1) | (bits & FRACTION_OF_F64) >> (52 - width);
    const uint64_t magnitude = rounded_magnitude(format, bits);
    return sign | (magnitude < limit ? magnitude : limit);
}

bool float_fits(FloatFormat format, double value) {
    if (format == FLOAT_F64 || isnan(value) || (isinf(value) && !saturates(format)))
        return true;
    return rounded_magnitude(format, float_encode(FLOAT_F64, value)) <= float_greatest(format);
}

double float_decode(FloatFormat format, uint64_t bits) {
    if (format != FLOAT_F64) {
        const int width = float_shapes[format].fraction_bits;
        const int exponent_bits = float_shapes[format].exponent_bits;
        const int bias = (1 << (exponent_bits - 1)) - 1;
        const int exponent = (int)(bits >> width) & (2 * bias + 1);
        const uint64_t sign = bits >> (width + exponent_bits) & 1;
        const uint64_t fraction = bits & (((uint64_t)1 << width) - 1);
        if (exponent == 0)
            return ldexp(sign ? -(double)fraction : (double)fraction, 1 - bias - width);
        const bool is_finite = ((uint64_t)exponent << width | fraction) <= float_greatest(format);
        const int wide_exponent = !is_finite ? 0x7FF : exponent - bias + 1023;
        bits = sign << 63 | (uint64_t)wide_exponent << 52 | fraction << (52 - width);
    }
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

// No value halfway between two doubles has this many digits, so the rest matter only as non-zero.
enum { KEPT_DIGITS = 800 };

// The digits of a number, as an integer, and the power of the radix that scales them.
typedef struct {
    char digits[KEPT_DIGITS + 2];
    size_t count;
    long long scale;
} Significand;

static bool is_digit_of(char character, bool is_hex) {
    const char lower = (char)(character | 0x20);
    return (character >= '0' && character <= '9') || (is_hex && lower >= 'a' && lower <= 'f');
}

// These two give where they stopped, or NULL if there is no digit.
static const char *read_significand(const char *at, const char *end, bool is_hex,
                                    Significand *significand) {
    bool has_point = false, has_digit = false, has_more = false;
    for (; at < end && (is_digit_of(*at, is_hex) || (*at == '.' && !has_point)); at++) {
        if (*at == '.') {
            has_point = true;
            continue;
        }
        has_digit = true;
        significand->scale -= has_point;
        if (significand->count == KEPT_DIGITS) {
            significand->scale++;
            has_more |= *at != '0';
        } else if (significand->count || *at != '0') {
            significand->digits[significand->count++] = *at;
        }
    }
    significand->digits[significand->count++] = has_more ? '1' : '0';
    significand->scale--;
    return has_digit ? at : NULL;
}

static const char *read_exponent(const char *at, const char *end, long long *exponent) {
    const long long beyond_any_text = 1LL << 50;
    const bool is_negative = at < end && *at == '-';
    at += at < end && (*at == '-' || *at == '+');
    const char *first = at;
    for (; at < end && is_digit_of(*at, false); at++)
        if (*exponent < beyond_any_text)
            *exponent = *exponent * 10 + (*at - '0');
    *exponent = is_negative ? -*exponent : *exponent;
    return at > first ? at : NULL;
}

bool float_parse(const char *text, size_t length, double *value) {
    const char *at = text, *end = text + length;
    const bool is_negative = at < end && *at == '-';
    at += at < end && (*at == '-' || *at == '+');
    const bool is_hex = end - at > 2 && at[0] == '0' && (at[1] | 0x20) == 'x';
    const char marker = is_hex ? 'p' : 'e';
    Significand significand = {0};
    long long exponent = 0;
    at = read_significand(is_hex ? at + 2 : at, end, is_hex, &significand);
    if (at && at < end && (*at | 0x20) == marker)
        at = read_exponent(at + 1, end, &exponent);
    if (!at || at != end)
        return false;

    char plain[KEPT_DIGITS + 32];
    snprintf(plain, sizeof plain, "%s%s%c%lld", is_hex ? "0x" : "", significand.digits, marker,
             exponent + significand.scale * (is_hex ? 4 : 1));
    const double magnitude = strtod(plain, NULL);
    *value = is_negative ? -magnitude : magnitude;
    return true;
}

// digits * 10^exponent
typedef struct {
    unsigned long long digits;
    int exponent;
} DecimalFloat;

static DecimalFloat nearest_decimal(double magnitude, int digit_count) {
    char text[64];
    snprintf(text, sizeof text, "%.*e", digit_count - 1, magnitude);
    const char *marker = strrchr(text, 'e');
    DecimalFloat decimal = {0, (int)strtol(marker + 1, NULL, 10) - (digit_count - 1)};
    for (const char *at = text; at < marker; at++)
        if (is_digit_of(*at, false))
            decimal.digits = decimal.digits * 10 + (unsigned)(*at - '0');
    return decimal;
}

// An f32 must survive both one rounding, as in C, and two, as in Ambi, whose literals are f64.
static bool reads_back(DecimalFloat decimal, FloatFormat format, double magnitude) {
    char text[48];
    snprintf(text, sizeof text, "%llue%d", decimal.digits, decimal.exponent);
    return float_encode(format, strtod(text, NULL)) == float_encode(format, magnitude) &&
           (format != FLOAT_F32 || strtof(text, NULL) == magnitude);
}

static bool find_decimal(FloatFormat format, double magnitude, int digit_count,
                         DecimalFloat *found) {
    DecimalFloat decimal = nearest_decimal(magnitude, digit_count);
    if (!reads_back(decimal, format, magnitude)) {
        // At a power of two, more values round down to it than up.
        int exponent;
        decimal.digits++;
        if (frexp(magnitude, &exponent) != 0.5 || !reads_back(decimal, format, magnitude))
            return false;
    }
    *found = decimal;
    return true;
}

static DecimalFloat shortest_decimal(FloatFormat format, double magnitude) {
    int too_few = 0, enough = float_shapes[format].most_digits;
    DecimalFloat decimal = nearest_decimal(magnitude, enough);
    while (enough - too_few > 1) {
        const int middle = (too_few + enough) / 2;
        if (find_decimal(format, magnitude, middle, &decimal))
            enough = middle;
        else
            too_few = middle;
    }
    for (; decimal.digits % 10 == 0; decimal.digits /= 10)
        decimal.exponent++;
    return decimal;
}

// Positional from 0.0001 to below 10^16, and else with an exponent.
static void print_decimal(Text *out, DecimalFloat decimal) {
    static const char zeros[] = "0000000000000000";
    char digits[24];
    const int count = snprintf(digits, sizeof digits, "%llu", decimal.digits);
    const int whole = count + decimal.exponent;
    if (whole < -3 || whole > 16)
        text_format(out, "%c%s%se%+03d", digits[0], count > 1 ? "." : "", digits + 1, whole - 1);
    else if (whole <= 0)
        text_format(out, "0.%.*s%s", -whole, zeros, digits);
    else if (whole >= count)
        text_format(out, "%s%.*s", digits, whole - count, zeros);
    else
        text_format(out, "%.*s.%s", whole, digits, digits + whole);
}

void float_print(Text *out, FloatFormat format, uint64_t bits) {
    const double value = float_decode(format, bits);
    if (isnan(value)) {
        text_put(out, "nan");
        return;
    }
    if (signbit(value))
        text_put_char(out, '-');
    if (isinf(value) || value == 0)
        text_put(out, value == 0 ? "0" : "inf");
    else
        // So few digits tell 8-bit floats apart that 448 would read 450. They show as the f32 does.
        print_decimal(out, shortest_decimal(saturates(format) ? FLOAT_F32 : format, fabs(value)));
}

void float_print_rounded(Text *out, double value, char style, int precision) {
    char text[512];
    if (!isfinite(value)) {
        float_print(out, FLOAT_F64, float_encode(FLOAT_F64, value));
        return;
    }
    snprintf(text, sizeof text,
             style == 'e'   ? "%.*e"
             : style == 'f' ? "%.*f"
                            : "%.*g",
             precision, value);
    const size_t whole = strspn(text, "-0123456789"), radix = strcspn(text + whole, "0123456789e");
    text_append(out, text, whole);
    text_put(out, radix ? "." : "");
    text_put(out, text + whole + radix);
}
