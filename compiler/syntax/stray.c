// Errors for text that is no token: odd characters, directives, and other languages' operators.
#include "base/unicode.h"
#include "syntax/parse.h"

#include <string.h>

typedef struct {
    uint32_t first, last;
    const char *name;
    const char *twin; // in ASCII; empty if it is best deleted
} Lookalike;

static const Lookalike lookalikes[] = {
    {0x000B, 0x000B, "a vertical tab", " "},
    {0x001A, 0x001A, "a DOS end-of-file mark", ""},
    {0x00AB, 0x00AB, "an angle quote", "\""},
    {0x00AC, 0x00AC, "a not sign", "!"},
    {0x00AD, 0x00AD, "a soft hyphen", ""},
    {0x00B4, 0x00B4, "an acute accent", "'"},
    {0x00B7, 0x00B7, "a middle dot", "*"},
    {0x00BB, 0x00BB, "an angle quote", "\""},
    {0x00D7, 0x00D7, "a multiplication sign", "*"},
    {0x00F7, 0x00F7, "a division sign", "/"},
    {0x037E, 0x037E, "a Greek question mark", ";"},
    {0x03C0, 0x03C0, "a Greek pi", "PI"},
    {0x2000, 0x200A, "a typographic space", " "},
    {0x200B, 0x200B, "a zero-width space", ""},
    {0x200C, 0x200D, "a zero-width joining control", ""},
    {0x200E, 0x200F, "a direction mark", ""},
    {0x2010, 0x2011, "a hyphen", "-"},
    {0x2012, 0x2015, "a dash", "-"},
    {0x2018, 0x201B, "a curly single quote", "'"},
    {0x201C, 0x201F, "a curly quote", "\""},
    {0x2025, 0x2025, "a two-dot leader", ".."},
    {0x2026, 0x2026, "an ellipsis", ".."},
    {0x2028, 0x2029, "a line or paragraph separator", " "},
    {0x202A, 0x202E, "a direction control", ""},
    {0x2044, 0x2044, "a fraction slash", "/"},
    {0x2060, 0x2060, "a word joiner", ""},
    {0x2066, 0x2069, "a direction control", ""},
    {0x2192, 0x2192, "an arrow", "->"},
    {0x2212, 0x2212, "a minus sign", "-"},
    {0x2215, 0x2215, "a division slash", "/"},
    {0x2217, 0x2217, "an asterisk operator", "*"},
    {0x221E, 0x221E, "an infinity sign", "INF"},
    {0x2260, 0x2260, "a not-equal sign", "!="},
    {0x2264, 0x2264, "a less-or-equal sign", "<="},
    {0x2265, 0x2265, "a greater-or-equal sign", ">="},
    {0x22C5, 0x22C5, "a dot operator", "*"},
    {0x3000, 0x3000, "an ideographic space", " "},
    {0x3001, 0x3001, "an ideographic comma", ","},
    {0x3002, 0x3002, "an ideographic full stop", "."},
    {0x3010, 0x3010, "a lenticular bracket", "["},
    {0x3011, 0x3011, "a lenticular bracket", "]"},
    {0xFEFF, 0xFEFF, "a byte-order mark", ""},
};

enum { FULL_WIDTH_FIRST = 0xFF01, FULL_WIDTH_LAST = 0xFF5E };

static Lookalike find_lookalike(Session *session, uint32_t code) {
    if (code >= FULL_WIDTH_FIRST && code <= FULL_WIDTH_LAST)
        return (Lookalike){code, code, "a full-width character",
                           session_format(session, "%c", (int)(code - FULL_WIDTH_FIRST + '!'))};
    for (size_t i = 0; i < COUNT_OF(lookalikes); i++)
        if (code >= lookalikes[i].first && code <= lookalikes[i].last)
            return lookalikes[i];
    return (Lookalike){0};
}

static int report_lookalike(Parser *p, Span span, uint32_t code, Lookalike lookalike) {
    if (lookalike.twin[0] == '\0' || lookalike.twin[0] == ' ') {
        report_error(p->session, span, "%s (U+%04X) is hidden here: %s", lookalike.name, code,
                     lookalike.twin[0] ? "write a plain space" : "delete it");
        return TOKEN_COMMENT;
    }
    report_error(p->session, span, "`%s` is %s (U+%04X): write `%s`", span_text(p->session, span),
                 lookalike.name, code, lookalike.twin);
    // Only a token that cannot be part of a longer one is safe to assume.
    const bool stands_alone = strchr("()[]{},;", lookalike.twin[0]) != NULL;
    return stands_alone ? lexer_scan(lookalike.twin, 0).kind : TOKEN_STRAY;
}

static int report_character(Parser *p, uint32_t at) {
    const Character character = utf8_decode(p->source->text + at);
    const uint32_t code = character.code;
    const Span span = {p->source, at, at + character.length};
    const Lookalike lookalike = find_lookalike(p->session, code);
    if (lookalike.name)
        return report_lookalike(p, span, code, lookalike);
    if (code == UNICODE_INVALID)
        report_error(p->session, span, "the byte 0x%02X is not UTF-8: save the file as UTF-8",
                     (unsigned char)p->source->text[at]);
    else if (code == '\033')
        report_error(
            p->session, span,
            "a terminal's colour code (U+001B) is hidden here: save the file as plain text");
    else if (!unicode_is_printable(code))
        report_error(p->session, span, "a control character (U+%04X) is hidden here: delete it",
                     code);
    else if (code == '\\')
        report_error(p->session, span, "unexpected `\\`: a statement may span lines without it");
    else if (code < 0x80)
        report_error(p->session, span, "unexpected character `%c`", (int)code);
    else
        report_error(p->session, span,
                     "`%s` (U+%04X) may stand only in a comment or a string: names are ASCII",
                     span_text(p->session, span), code);
    return TOKEN_STRAY;
}

static int report_directive(Parser *p, Token token) {
    static const char *const advice[][2] = {
        {"include", "write `import \"file.ambi\" as name;`; the built-in functions need no import"},
        {"define", "write a `const` or a `fn`"},
        {"if", "write `const if`"},
        {"ifdef", "write `const if`"},
        {"ifndef", "write `const if`; a file needs no include guard"},
        {"elif", "write `else const if`"},
        {"else", "write `const if` with an `else`"},
        {"endif", "delete this line"},
        {"pragma", "delete this line, or for `#pragma unroll` write `@unroll` before the `for`"},
    };
    const Token word = lexer_scan(p->source->text, token.start + 1);
    const char *hint = "a comment starts with `//`, and an attribute with `@`";
    for (size_t i = 0; i < COUNT_OF(advice); i++)
        if (token_is(p, word, advice[i][0]))
            hint = advice[i][1];
    report_error(p->session, token_span(p, token), "Ambi has no preprocessor: %s", hint);
    return TOKEN_COMMENT;
}

static const char *foreign_operator_advice(const Parser *p, Token token) {
    static const char *const advice[][2] = {
        {"++", "write `+= 1`, as a statement of its own"},
        {"--", "write `-= 1`, as a statement of its own"},
        {"...", "a range is `start..end`, and excludes its end; a whole axis is `..`"},
        {"..=", "a range excludes its end, so write `start..end + 1`"},
        {"::", "a name from a module is written `module.name`"},
        {":=", "declare with `let` or `var`, and assign with `=`"},
        {"**", "a power is `pow(x, y)`"},
        {"<<<", "a kernel states its own geometry, and a `host fn` launches it by a plain call"},
        {"===", "write `==`"},
        {"!==", "write `!=`"},
    };
    size_t i = 0;
    while (i + 1 < COUNT_OF(advice) && !token_is(p, token, advice[i][0]))
        i++;
    return advice[i][1];
}

int stray_report(Parser *p, Token token) {
    const Span span = token_span(p, token);
    const bool is_raw = p->source->text[token.start] == '`';
    switch (token.kind) {
    case TOKEN_DIRECTIVE: return report_directive(p, token);
    case TOKEN_OPEN_COMMENT:
        report_error(p->session, (Span){p->source, token.start, token.start + 2},
                     "this comment is never closed by `*/`");
        return TOKEN_STRAY;
    case TOKEN_OPEN_STRING:
        report_error(p->session, span, "this string is not closed before the end of %s",
                     is_raw ? "the file" : "its line");
        return TOKEN_STRAY;
    case TOKEN_SINGLE_QUOTED:
        report_error(p->session, span,
                     "a string takes double quotes, and a character is written as its number");
        return TOKEN_STRAY;
    case TOKEN_FOREIGN_OPERATOR:
        report_error(p->session, span, "Ambi has no `%s`: %s", span_text(p->session, span),
                     foreign_operator_advice(p, token));
        return TOKEN_STRAY;
    default: return report_character(p, token.start);
    }
}
