// The scanner: a pure function from a place in a source to the token there.
//
// It reports nothing. Each mistake is a kind of token, so that error messages and recovery can look
// ahead as far as they like.
#include "syntax/token.h"

#include "parser.h"

#include <string.h>

/*!re2c
    re2c:define:YYCTYPE = "unsigned char";
    re2c:define:YYCURSOR = cursor;
    re2c:define:YYMARKER = marker;
    re2c:yyfill:enable = 0;
    re2c:sentinel = 0;

    no_break_space = "\xC2\xA0" | "\xE2\x80\xAF" | "\xE2\x80\x87";
    blank = [ \t\f] | no_break_space;
    in_line = [^\n\x00];
    name = [a-zA-Z_] [a-zA-Z0-9_]*;

    digits = [0-9] ("_"? [0-9])*;
    hex_digits = [0-9a-fA-F] ("_"? [0-9a-fA-F])*;
    whole = "0" | [1-9] ("_"? [0-9])*;
    exponent = 'e' [+-]? digits;
    hex_fraction = '0x' hex_digits? "." hex_digits;

    integer = whole | '0x' hex_digits | '0b' [01] ("_"? [01])*;
    float = whole? "." digits exponent? | whole exponent
          | (hex_fraction | '0x' hex_digits "."?) 'p' [+-]? digits;
    string_start = ["] ([^"\\\n\x00] | [\\] in_line)*;
*/

// Leaves `*start` after any blanks, and `*end` after the token.
static int scan_kind(const unsigned char **start, const unsigned char **end) {
    const unsigned char *cursor = *start, *marker = cursor;
#define FOUND(kind) return (*end = cursor, TOKEN_##kind)
    for (;;) {
        *start = cursor;
        /*!re2c
        blank+ { continue; }
        "\n"   { FOUND(LINE_END); }
        "\x00" { cursor--; FOUND(END); }

        "//" in_line*                                 { FOUND(COMMENT); }
        "/*" ([^*\x00] | "*"+ [^*/\x00])* "*"+ "/"    { FOUND(COMMENT); }
        "/*" ([^*\x00] | "*"+ [^*/\x00])* "*"*        { FOUND(OPEN_COMMENT); }
        "#" ([^\\\n\x00] | [\\] [^\x00])*             { FOUND(DIRECTIVE); }

        "as"       { FOUND(AS); }
        "break"    { FOUND(BREAK); }
        "const"    { FOUND(CONST); }
        "continue" { FOUND(CONTINUE); }
        "else"     { FOUND(ELSE); }
        "false"    { FOUND(FALSE); }
        "fn"       { FOUND(FN); }
        "for"      { FOUND(FOR); }
        "if"       { FOUND(IF); }
        "import"   { FOUND(IMPORT); }
        "in"       { FOUND(IN); }
        "kernel"   { FOUND(KERNEL); }
        "let"      { FOUND(LET); }
        "pub"      { FOUND(PUB); }
        "return"   { FOUND(RETURN); }
        "struct"   { FOUND(STRUCT); }
        "true"     { FOUND(TRUE); }
        "var"      { FOUND(VAR); }
        "while"    { FOUND(WHILE); }

        "buffer"   { FOUND(BUFFER); }
        "groups"   { FOUND(GROUPS); }
        "host"     { FOUND(HOST); }
        "inout"    { FOUND(INOUT); }
        "out"      { FOUND(OUT); }
        "requires" { FOUND(REQUIRES); }
        "shared"   { FOUND(SHARED); }
        "step"     { FOUND(STEP); }
        "test"     { FOUND(TEST); }
        "threads"  { FOUND(THREADS); }
        name       { FOUND(NAME); }

        integer                                 { FOUND(INTEGER); }
        whole / ".."                            { FOUND(INTEGER); }
        float                                   { FOUND(FLOAT); }
        whole "." exponent?                     { FOUND(BARE_POINT); }
        "0" "_"? digits ("." digits)? exponent? { FOUND(LEADING_ZERO); }
        hex_fraction                            { FOUND(BARE_HEX_FRACTION); }

        string_start ["]      { FOUND(STRING); }
        "`" [^`\x00]* "`"     { FOUND(STRING); }
        string_start          { FOUND(OPEN_STRING); }
        "`" [^`\x00]*         { FOUND(OPEN_STRING); }
        ['] [^'\n\x00]* [']   { FOUND(SINGLE_QUOTED); }

        "("  { FOUND(OPEN_PAREN); }
        ")"  { FOUND(CLOSE_PAREN); }
        "["  { FOUND(OPEN_BRACKET); }
        "]"  { FOUND(CLOSE_BRACKET); }
        "{"  { FOUND(OPEN_BRACE); }
        "}"  { FOUND(CLOSE_BRACE); }
        ","  { FOUND(COMMA); }
        ";"  { FOUND(SEMICOLON); }
        ":"  { FOUND(COLON); }
        "."  { FOUND(DOT); }
        ".." { FOUND(DOTS); }
        "->" { FOUND(ARROW); }
        "@"  { FOUND(AT); }
        "="  { FOUND(ASSIGN); }
        "?"  { FOUND(QUESTION); }
        "!"  { FOUND(NOT); }
        "~"  { FOUND(TILDE); }
        "*"  { FOUND(STAR); }
        "/"  { FOUND(SLASH); }
        "%"  { FOUND(PERCENT); }
        "+"  { FOUND(PLUS); }
        "-"  { FOUND(MINUS); }
        "<<" { FOUND(SHIFT_LEFT); }
        ">>" { FOUND(SHIFT_RIGHT); }
        "&"  { FOUND(AMPERSAND); }
        "^"  { FOUND(CARET); }
        "|"  { FOUND(BAR); }
        "==" { FOUND(EQUAL); }
        "!=" { FOUND(NOT_EQUAL); }
        "<"  { FOUND(LESS); }
        "<=" { FOUND(LESS_EQUAL); }
        ">"  { FOUND(GREATER); }
        ">=" { FOUND(GREATER_EQUAL); }
        "&&" { FOUND(AND); }
        "||" { FOUND(OR); }

        ([-+*/%&^|] | "<<" | ">>") "="                                  { FOUND(COMPOUND_ASSIGN); }
        "++" | "--" | "..." | "..=" | "::" | ":=" | "**" | "<<<" | "===" | "!==" { FOUND(FOREIGN_OPERATOR); }

        [\xC2-\xF4] [\x80-\xBF]{1,3} { FOUND(STRAY); }
        *                            { FOUND(STRAY); }
        */
    }
#undef FOUND
}

static bool is_name_byte(unsigned char byte) {
    return byte && strchr("abcdefghijklmnopqrstuvwxyz_0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ", byte);
}

Token lexer_scan(const char *text, uint32_t offset) {
    const unsigned char *base = (const unsigned char *)text, *start = base + offset, *end = start;
    Token token = {.kind = scan_kind(&start, &end)};
    token.start = (uint32_t)(start - base);
    token.suffix = (uint32_t)(end - base);
    while (token.kind >= TOKEN_INTEGER && token.kind <= TOKEN_BARE_HEX_FRACTION && is_name_byte(*end))
        end++;
    token.end = (uint32_t)(end - base);
    return token;
}
