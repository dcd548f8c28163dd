// The values of numbers and strings, and what can be wrong with them.
#include "base/number.h"
#include "base/unicode.h"
#include "syntax/parse.h"

#include <math.h>
#include <string.h>

static unsigned digit_value(char digit) {
    return digit <= '9' ? (unsigned)(digit - '0') : (unsigned)((digit | 0x20) - 'a' + 10);
}

// False if the result would reach 2^127.
static bool append_digit(AstInteger *value, unsigned radix, unsigned digit) {
    const uint64_t lowest = (value->low & UINT32_MAX) * radix + digit;
    const uint64_t middle = (value->low >> 32) * radix + (lowest >> 32);
    const uint64_t carry = middle >> 32;
    if (value->high > (INT64_MAX - carry) / radix)
        return false;
    *value = (AstInteger){value->high * radix + carry, middle << 32 | (lowest & UINT32_MAX)};
    return true;
}

static AstInteger read_integer(Parser *p, Token token) {
    const char *at = p->source->text + token.start, *end = p->source->text + token.end;
    const char prefix = end - at > 2 ? (char)(at[1] | 0x20) : '\0';
    const unsigned radix = prefix == 'x' ? 16 : prefix == 'b' ? 2 : 10;
    AstInteger value = {0};
    for (at += radix == 10 ? 0 : 2; at < end; at++)
        if (*at != '_' && !append_digit(&value, radix, digit_value(*at))) {
            report_error(p->session, token_span(p, token),
                         "this integer is too large: a literal must be below 2^127");
            break;
        }
    return value;
}

static double read_float(Parser *p, Token token) {
    const char *text = p->source->text + token.start;
    size_t length = token.end - token.start;
    if (memchr(text, '_', length)) {
        char *plain = session_string(p->session, text, length);
        length = 0;
        for (const char *at = plain; *at; at++)
            if (*at != '_')
                plain[length++] = *at;
        text = plain;
    }
    double value = 0;
    if (!float_parse(text, length, &value))
        report_bug(p->session, token_span(p, token), "the scanner passed a malformed float");
    if (isinf(value))
        report_error(p->session, token_span(p, token),
                     "this number is too large even for `f64`; infinity is written `INF`");
    return value;
}

// The type that a suffix asks for in C, OpenCL or Rust; NULL if it is no suffix there.
static const char *suffix_type(const char *suffix) {
    static const char *const types[][2] = {
        {"f", "f32"},   {"h", "f16"},   {"d", "f64"},   {"u", "u32"},     {"l", "i64"},
        {"ll", "i64"},  {"ul", "u64"},  {"lu", "u64"},  {"ull", "u64"},   {"llu", "u64"},
        {"f16", "f16"}, {"f32", "f32"}, {"f64", "f64"}, {"bf16", "bf16"}, {"i8", "i8"},
        {"i16", "i16"}, {"i32", "i32"}, {"i64", "i64"}, {"u8", "u8"},     {"u16", "u16"},
        {"u32", "u32"}, {"u64", "u64"},
    };
    char lower[sizeof "bf16?"] = {0};
    suffix += *suffix == '_';
    for (size_t i = 0; suffix[i] && i + 1 < sizeof lower; i++)
        lower[i] = (char)(suffix[i] | 0x20);
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (strcmp(lower, types[i][0]) == 0)
            return types[i][1];
    return NULL;
}

static void report_suffix(Parser *p, Token token) {
    const Span span = token_span(p, token);
    const char *number = span_text(p->session, (Span){p->source, token.start, token.suffix});
    const char *suffix = span_text(p->session, (Span){p->source, token.suffix, token.end});
    const char *whole = span_text(p->session, span), *type = suffix_type(suffix);
    if (type && token.kind == TOKEN_FLOAT && type[0] == 'i')
        type = "f64";
    if (type)
        report_error(p->session, span,
                     "numbers have no suffix: write `%s`, which takes the type that its context "
                     "needs, or `%s(%s)`",
                     number, type, number);
    else if (suffix[0] == '_')
        report_error(p->session, span, "`%s` is not a number: `_` may stand only between digits",
                     whole);
    else if (strcmp(suffix, "e") == 0 || strcmp(suffix, "E") == 0)
        report_error(p->session, span, "the exponent of `%s` has no digits", whole);
    else
        report_error(p->session, span, "`%s` is not a number, and a name cannot start with a digit",
                     whole);
}

static void report_bare_point(Parser *p, Token token) {
    const char *number = span_text(p->session, (Span){p->source, token.start, token.suffix});
    const int whole = (int)strcspn(number, ".") + 1;
    report_error(p->session, token_span(p, token),
                 "a digit must follow the point%s: write `%.*s0%s`",
                 token.suffix < token.end ? ", and numbers have no suffix" : "", whole, number,
                 number + whole);
}

void literal_read_number(Parser *p, Token *token, GRAMMAR_STYPE *value) {
    const Span span = token_span(p, *token);
    value->TOKEN_INTEGER = (AstInteger){0};
    if (token->kind == TOKEN_BARE_POINT)
        report_bare_point(p, *token);
    else if (token->kind == TOKEN_LEADING_ZERO)
        report_error(p->session, span,
                     "a number cannot have a leading zero, which means octal in C: write it in "
                     "decimal, or with `0x` or `0b`");
    else if (token->kind == TOKEN_BARE_HEX_FRACTION)
        report_error(p->session, span, "a hexadecimal float needs an exponent, as in `0x1.8p0`");
    else if (token->suffix < token->end)
        report_suffix(p, *token);
    else if (token->kind == TOKEN_INTEGER)
        value->TOKEN_INTEGER = read_integer(p, *token);
    else
        value->TOKEN_FLOAT = read_float(p, *token);
    if (token->kind != TOKEN_FLOAT)
        token->kind = TOKEN_INTEGER;
}

// The byte that `\` and this one stand for, or NUL.
static char escaped_byte(char byte) {
    switch (byte) {
    case 'n': return '\n';
    case 't': return '\t';
    case '"':
    case '\\': return byte;
    default: return '\0';
    }
}

static void report_escape(Parser *p, uint32_t at) {
    const Span span = {p->source, at, at + 1 + utf8_decode(p->source->text + at + 1).length};
    report_error(p->session, span,
                 "unknown escape `%s`: a string may hold `\\n`, `\\t`, `\\\"` and `\\\\`",
                 span_text(p->session, span));
}

AstString literal_read_string(Parser *p, Token token) {
    const char *text = p->source->text;
    char *bytes = session_allocate(p->session, 1, token.end - token.start);
    const bool is_raw = text[token.start] == '`';
    AstString string = {.text = bytes};
    for (uint32_t at = token.start + 1; at < token.end - 1;) {
        const Character character = utf8_decode(text + at);
        if (character.code == UNICODE_INVALID) {
            stray_report(p, (Token){.kind = TOKEN_STRAY, .start = at, .end = at + 1});
            break;
        }
        if (character.code != '\\' || is_raw) {
            memcpy(bytes + string.length, text + at, character.length);
            string.length += character.length;
            at += character.length;
        } else if (escaped_byte(text[at + 1])) {
            bytes[string.length++] = escaped_byte(text[at + 1]);
            at += 2;
        } else {
            report_escape(p, at);
            break;
        }
    }
    return string;
}
