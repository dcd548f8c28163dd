// Tokens, and the scanner in grammar/lexer.re that finds them.
#ifndef AMBI_SYNTAX_TOKEN_H
#define AMBI_SYNTAX_TOKEN_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int kind; // a TOKEN_ of grammar/parser.y
    uint32_t start, end;
    uint32_t suffix;  // where the letters stuck to a number start; otherwise `end`
    bool starts_line; // the scanner leaves this to its caller
} Token;

// The first token at or after `offset` in a text that ends in a NUL. Line ends and comments are
// tokens too, and so is each mistake.
Token lexer_scan(const char *text, uint32_t offset);

#endif
