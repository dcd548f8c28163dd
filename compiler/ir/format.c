// Reads the formats of `print`, a part of Python's, and shows values in them.
#include "ir/format.h"

#include <inttypes.h>
#include <string.h>

static bool take(const char **at, char wanted) {
    const bool is_there = **at == wanted;
    *at += is_there;
    return is_there;
}

// False if it is past the limit.
static bool take_number(const char **at, uint8_t *number) {
    unsigned value = 0;
    for (; **at >= '0' && **at <= '9' && value <= MAX_FORMAT_NUMBER; ++*at)
        value = value * 10 + (unsigned)(**at - '0');
    *number = (uint8_t)value;
    return value <= MAX_FORMAT_NUMBER;
}

static bool is_for_floats(char style) {
    return style && strchr("efg", style);
}

const char *format_parse(const char *text, PrintFormat *format) {
    *format = (PrintFormat){.text = text, .precision = 6};
    const char *at = text;
    format->is_left = take(&at, '<');
    const bool is_aligned = format->is_left || take(&at, '>');
    format->shows_plus = take(&at, '+');
    format->pads_with_zeros = !is_aligned && take(&at, '0');
    const bool starts_well = *at != '0', has_width = take_number(&at, &format->width);
    const bool has_precision = at[0] == '.' && at[1] >= '0' && at[1] <= '9' && take(&at, '.');
    if (!has_width || (has_precision && !take_number(&at, &format->precision)))
        return "a width or precision is past the limit of 99";
    if (*at && strchr("bdefgx", *at))
        format->style = *at++;
    if (is_aligned && !starts_well)
        return "zeros always pad on the left, so leave out the `<` or `>`, or the `0`";
    if (*at || !starts_well)
        return "after the colon come `<` or `>`, `+`, a width, a precision and one of `efgbdx`, "
               "each if wanted, as in `{:+10.3e}` or `{:08x}`";
    return has_precision && !is_for_floats(format->style)
               ? "a precision needs `f` for decimals, `e` for an exponent, or `g` for digits in all"
               : NULL;
}

bool format_suits(const PrintFormat *format, const Type *type) {
    while (type->kind == TYPE_ARRAY || type->kind == TYPE_VECTOR)
        type = type->element;
    for (uint32_t i = 0; i < type_part_count(type); i++)
        if (!format_suits(format, type_part(type, i)))
            return false;
    return !format->style || type->kind == TYPE_STRUCT ||
           (is_for_floats(format->style) ? type_is_float(type) : type_is_integer(type));
}

static void put_integer(Text *out, char style, const Type *type, Bits bits) {
    const bool is_negative = type_is_signed_integer(type) && (int64_t)bits < 0;
    const Bits size = is_negative ? -bits : bits;
    text_put(out, is_negative ? "-" : "");
    if (style != 'b')
        text_format(out, style == 'x' ? "%" PRIx64 : "%" PRIu64, size);
    for (int bit = 63 - __builtin_clzll(size | 1); style == 'b' && bit >= 0; bit--)
        text_put_char(out, size >> bit & 1 ? '1' : '0');
}

static void put_digits(Text *out, const PrintFormat *format, const Type *type, Bits bits) {
    if (type->kind == TYPE_BOOL)
        text_put(out, bits ? "true" : "false");
    else if (type_is_integer(type))
        put_integer(out, format->style, type, bits);
    else if (format->style)
        float_print_rounded(out, float_decode(type_float_format(type), bits), format->style,
                            format->precision);
    else
        float_print(out, type_float_format(type), bits);
}

static void insert(Text *out, size_t at, char character, size_t count) {
    const size_t moved = out->length - at;
    for (size_t i = 0; i < count; i++)
        text_put_char(out, character);
    if (out->failed)
        return;
    memmove(out->data + at + count, out->data + at, moved);
    memset(out->data + at, character, count);
}

static void put_scalar(Text *out, const PrintFormat *format, const Type *type, Bits bits) {
    const size_t start = out->length;
    put_digits(out, format, type, bits);
    if (out->failed)
        return;
    const bool is_number = type->kind != TYPE_BOOL, is_negative = out->data[start] == '-';
    const bool has_sign = is_number && (is_negative || format->shows_plus);
    insert(out, start, '+', has_sign && !is_negative);
    const size_t length = out->length - start,
                 missing = format->width > length ? format->width - length : 0;
    if (format->pads_with_zeros && is_number)
        insert(out, start + has_sign, '0', missing);
    else
        insert(out, format->is_left ? out->length : start, ' ', missing);
}

void format_value(Text *out, const PrintFormat *format, const Type *type, const void *memory) {
    if (type_is_scalar(type)) {
        put_scalar(out, format, type, bits_load(type, memory));
        return;
    }
    if (type->kind == TYPE_STRUCT)
        text_put(out, type->name);
    text_put_char(out, type->kind == TYPE_ARRAY ? '[' : '(');
    for (uint32_t i = 0; i < type->count; i++) {
        if (i)
            text_put(out, ", ");
        if (type->kind == TYPE_STRUCT)
            text_format(out, "%s = ", type->fields[i].name);
        format_value(out, format, type_part(type, i),
                     (const char *)memory + type_part_offset(type, i));
    }
    text_put_char(out, type->kind == TYPE_ARRAY ? ']' : ')');
}

void value_print(Text *out, const Type *type, const void *memory) {
    format_value(out, &(PrintFormat){0}, type, memory);
}
