// Floats to and from text and narrower formats, exactly and whatever the locale.
#ifndef AMBI_BASE_NUMBER_H
#define AMBI_BASE_NUMBER_H

#include "base/text.h"

#include <stdint.h>

typedef enum { FLOAT_E4M3, FLOAT_E5M2, FLOAT_F16, FLOAT_BF16, FLOAT_F32, FLOAT_F64 } FloatFormat;

// The bits of the nearest value of `format`, ties to even. The formats of 8 bits saturate, even an
// infinity, and give every NaN the bits 0x7F, as NVIDIA's conversions do.
uint64_t float_encode(FloatFormat format, double value);
double float_decode(FloatFormat format, uint64_t bits);
// False if float_encode would make a finite number infinite, or would saturate.
bool float_fits(FloatFormat format, double value);
// The bits of the greatest finite value.
uint64_t float_greatest(FloatFormat format);

// Reads a decimal or hexadecimal float, correctly rounded. False if the text is anything else.
bool float_parse(const char *text, size_t length, double *value);

// Appends the fewest digits that read back as the same value of `format`: `12`, `0.1`, `1e-07`,
// `-0`, `inf`, `-inf`, `nan`.
void float_print(Text *out, FloatFormat format, uint64_t bits);
// The same as C's `%.*e`, `%.*f` or `%.*g` in its own locale, with a precision below 100. A NaN has
// no sign.
void float_print_rounded(Text *out, double value, char style, int precision);

#endif
