// Reads numbers and nested lists of them.
#include "cli/literal.h"

#include <fenv.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    bool negative, overflows;
    uint64_t magnitude;
} Integer;

static bool is_word(const char *text, size_t length, const char *word) {
    return strlen(word) == length && memcmp(text, word, length) == 0;
}

static unsigned digit_value(char character) {
    if (character >= '0' && character <= '9')
        return (unsigned)(character - '0');
    const int lower = character | 0x20;
    return lower >= 'a' && lower <= 'f' ? (unsigned)(lower - 'a' + 10) : 16;
}

// `text` has no sign.
static bool read_integer(const char *text, size_t length, Integer *integer) {
    const int prefix = length > 2 && text[0] == '0' ? text[1] | 0x20 : 0;
    const unsigned base = prefix == 'x' ? 16 : prefix == 'b' ? 2 : 10;
    for (size_t i = base == 10 ? 0 : 2; i < length; i++) {
        const unsigned digit = digit_value(text[i]);
        if (digit >= base)
            return false;
        integer->overflows |= integer->magnitude > (UINT64_MAX - digit) / base;
        integer->magnitude = integer->magnitude * base + digit;
    }
    return length > 0;
}

static bool integer_fits(Integer integer, const Layout *scalar) {
    const uint64_t all = UINT64_MAX >> (64 - 8 * scalar->size);
    if (scalar->kind == LAYOUT_UNSIGNED)
        return !integer.overflows && integer.magnitude <= (integer.negative ? 0 : all);
    return !integer.overflows && integer.magnitude <= all / 2 + integer.negative;
}

typedef enum { NUMBER_READ, NUMBER_MALFORMED, NUMBER_TOO_LARGE } Outcome;

// For a narrower format, an inexact number becomes whichever double beside it is odd. The nearest
// might lie halfway between two of that format's values, and then be rounded the wrong way.
static bool read_magnitude(const char *text, size_t length, FloatFormat format, double *value) {
    if (format == FLOAT_F64)
        return float_parse(text, length, value);
    (void)fesetround(FE_DOWNWARD);
    const bool is_number = float_parse(text, length, value);
    (void)fesetround(FE_UPWARD);
    if (is_number && !(float_encode(FLOAT_F64, *value) & 1))
        (void)float_parse(text, length, value);
    (void)fesetround(FE_TONEAREST);
    return is_number;
}

static Outcome read_float(const char *text, size_t length, Integer integer, FloatFormat format,
                          uint64_t *bits) {
    const bool infinite = is_word(text, length, "inf");
    double value = infinite ? INFINITY : NAN;
    char decimal[24];
    if (read_integer(text, length, &integer) && !integer.overflows) { // it may be in binary
        length = (size_t)snprintf(decimal, sizeof decimal, "%" PRIu64, integer.magnitude);
        text = decimal;
    }
    if (!infinite && !is_word(text, length, "nan") &&
        (!length || *text == '-' || *text == '+' || !read_magnitude(text, length, format, &value)))
        return NUMBER_MALFORMED;
    *bits = float_encode(format, integer.negative ? -value : value);
    return float_fits(format, value) && (infinite || !isinf(value)) ? NUMBER_READ
                                                                    : NUMBER_TOO_LARGE;
}

static Outcome read_number(const char *text, size_t length, const Layout *scalar, uint64_t *bits) {
    Integer integer = {.negative = length && *text == '-'};
    const size_t sign = length && (*text == '-' || *text == '+');
    if (scalar->kind == LAYOUT_FLOAT)
        return read_float(text + sign, length - sign, integer, scalar->format, bits);
    if (!read_integer(text + sign, length - sign, &integer))
        return NUMBER_MALFORMED;
    *bits = integer.negative ? 0 - integer.magnitude : integer.magnitude;
    return integer_fits(integer, scalar) ? NUMBER_READ : NUMBER_TOO_LARGE;
}

bool literal_scalar(const char *text, size_t length, const Layout *scalar, uint64_t *bits,
                    Text *why) {
    if (scalar->kind == LAYOUT_BOOL) {
        *bits = is_word(text, length, "true");
        return *bits || is_word(text, length, "false") ||
               REFUSE(why, "`%.*s` is not `true` or `false`", (int)length, text);
    }
    Text plain = {0}; // without the underscores of `1_000`
    for (size_t i = 0; i < length; i++)
        if (text[i] != '_' || i == 0)
            text_put_char(&plain, text[i]);
    const Outcome outcome = read_number(text_string(&plain), plain.length, scalar, bits);
    text_free(&plain);
    if (outcome == NUMBER_MALFORMED)
        return REFUSE(why, "`%.*s` is not %s", (int)length, text,
                      scalar->kind == LAYOUT_FLOAT ? "a number" : "an integer");
    return outcome == NUMBER_READ ||
           REFUSE(why, "`%.*s` does not fit in %s", (int)length, text, scalar->name);
}

typedef struct {
    const char *at;
    Array *array;
    Text elements;
    Text *why;
} Parser;

static bool accept(Parser *parser, char character) {
    parser->at += strspn(parser->at, " \t\r\n");
    const bool found = *parser->at == character;
    parser->at += found && character;
    return found;
}

static bool expected(Parser *parser, const char *what) {
    if (!*parser->at)
        return REFUSE(parser->why, "expected %s at the end (quote a value that has spaces)", what);
    return REFUSE(parser->why, "expected %s at `%.20s`", what, parser->at);
}

static bool parse_separator(Parser *parser) {
    return accept(parser, ',') || *parser->at == ']' || expected(parser, "`,` or `]`");
}

static bool parse_scalar(Parser *parser, const Layout *scalar, unsigned char *memory) {
    parser->at += strspn(parser->at, " \t\r\n");
    const size_t length = strcspn(parser->at, " \t\r\n,[]");
    uint64_t bits = 0;
    if (length == 0)
        return expected(parser, scalar->kind == LAYOUT_BOOL ? "`true` or `false`" : "a number");
    if (!literal_scalar(parser->at, length, scalar, &bits, parser->why))
        return false;
    parser->at += length;
    scalar_store(scalar, memory, bits);
    return true;
}

static bool parse_element(Parser *parser, const Layout *layout, unsigned char *memory) {
    if (layout_is_scalar(layout))
        return parse_scalar(parser, layout, memory);
    size_t part = 0;
    if (accept(parser, '[')) {
        for (; part < layout->count && !accept(parser, ']'); part++)
            if (!parse_element(parser, layout_part(layout, part),
                               memory + layout_offset(layout, part)) ||
                !parse_separator(parser))
                return false;
    }
    return (part == layout->count && accept(parser, ']')) ||
           REFUSE(parser->why, "each %s is written as a list of %zu values", layout->name,
                  layout->count);
}

bool literal_refuse_rank(int rank, Text *why) {
    return REFUSE(why, "the parameter has rank %d, so it takes a list such as %.*s1,2%.*s", rank,
                  rank, "[[[[[[[[", rank, "]]]]]]]]");
}

static bool parse_axis(Parser *parser, int axis) {
    Array *array = parser->array;
    if (axis == array->rank) { // `data` is room for one element
        const bool parsed = parse_element(parser, array->element, array->data);
        text_append(&parser->elements, (const char *)array->data, array->element->size);
        return parsed;
    }
    if (!accept(parser, '['))
        return literal_refuse_rank(array->rank, parser->why);
    int64_t length = 0;
    for (; !accept(parser, ']'); length++)
        if (!parse_axis(parser, axis + 1) || !parse_separator(parser))
            return false;
    if (array->shape[axis] >= 0 && array->shape[axis] != length)
        return REFUSE(parser->why, "its rows differ in length: %" PRId64 " and %" PRId64,
                      array->shape[axis], length);
    array->shape[axis] = length;
    return true;
}

int literal_rank(const char *text, const Layout *element, int usual) {
    Parser parser = {.at = text};
    int depth = 0;
    while (accept(&parser, '['))
        depth++;
    if (*parser.at == ']')
        return depth > usual ? depth : usual;
    for (; !layout_is_scalar(element); element = layout_part(element, 0))
        depth--;
    return depth;
}

bool literal_read(Arena *arena, const char *text, Array *array, Text *why) {
    Parser parser = {.at = text, .array = array, .why = why};
    for (int axis = 0; axis < array->rank; axis++)
        array->shape[axis] = -1;
    array->data = arena_allocate(arena, 1, array->element->size);
    const bool parsed =
        parse_axis(&parser, 0) && (accept(&parser, '\0') || expected(&parser, "nothing more"));
    for (int axis = 0; axis < array->rank; axis++)
        if (array->shape[axis] < 0)
            array->shape[axis] = 0;
    array->data = (unsigned char *)arena_take(arena, &parser.elements);
    return parsed;
}
