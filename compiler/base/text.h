// A growable string.
#ifndef AMBI_BASE_TEXT_H
#define AMBI_BASE_TEXT_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

// To gcc, plain `printf` is the system's own, which it may take for an older one than C99's.
#ifdef __clang__
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#else
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(gnu_printf, format_at, first_at)))
#endif

typedef struct Session Session;

// With a session it lives there. Without, it is on the heap: check `failed` once at the end, and
// call text_free. `data` ends in a NUL once anything, even nothing, has been appended.
typedef struct {
    Session *session;
    char *data;
    size_t length, capacity;
    bool failed;
} Text;

void text_append(Text *text, const char *bytes, size_t length);
void text_put(Text *text, const char *string);
void text_put_char(Text *text, char character);

// Never for floats, which printf spells by the locale: see base/number.h.
void text_format(Text *text, const char *format, ...) PRINTF_LIKE(2, 3);
void text_vformat(Text *text, const char *format, va_list arguments) PRINTF_LIKE(2, 0);

// Never NULL.
const char *text_string(const Text *text);
void text_free(Text *text);

#endif
