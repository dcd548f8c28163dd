// How `print` shows a value: by default, or as `{:8.3f}` asks.
#ifndef AMBI_IR_FORMAT_H
#define AMBI_IR_FORMAT_H

#include "ir/type.h"

enum { MAX_FORMAT_NUMBER = 99 };

// All zeros is the default. It applies to each scalar of a value.
typedef struct {
    const char *text; // what follows the colon, or NULL
    bool is_left, shows_plus, pads_with_zeros;
    uint8_t width, precision;
    char style; // one of `efg` for floats or `bdx` for integers, or 0
} PrintFormat;

// Keeps `text`. Gives what is wrong with it, or NULL.
const char *format_parse(const char *text, PrintFormat *format);
bool format_suits(const PrintFormat *format, const Type *type);
void format_value(Text *out, const PrintFormat *format, const Type *type, const void *memory);

#endif
