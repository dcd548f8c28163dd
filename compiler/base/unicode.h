// Characters: to and from UTF-8, and how a terminal shows them.
#ifndef AMBI_BASE_UNICODE_H
#define AMBI_BASE_UNICODE_H

#include "base/text.h"

#include <stdint.h>

#define UNICODE_INVALID UINT32_MAX
#define UTF8_REPLACEMENT "\xEF\xBF\xBD"

typedef struct {
    uint32_t code; // UNICODE_INVALID for a byte that starts no character
    uint32_t length;
} Character;

static inline bool utf8_is_continuation(char byte) {
    return (byte & 0xC0) == 0x80;
}

// The first character of a string that ends in a NUL.
Character utf8_decode(const char *text);
// Gives how many bytes it took.
uint32_t utf8_encode(uint32_t code, char bytes[4]);
// Appends the start of a string that ends in a NUL, with U+FFFD for each byte that is not UTF-8.
void utf8_append_repaired(Text *out, const char *text, size_t length);

// False for what would move a terminal's cursor or reorder its text.
bool unicode_is_printable(uint32_t code);
// In a terminal's cells: 0, 1 or 2.
unsigned unicode_width(uint32_t code);

#endif
