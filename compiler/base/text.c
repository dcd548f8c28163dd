// A growable string, in a session or on the heap.
#include "base/text.h"

#include "base/session.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool reserve_text(Text *text, size_t extra) {
    if (text->failed)
        return false;
    if (extra < text->capacity - text->length)
        return true;
    const size_t needed = text->length + extra + 1;
    const size_t capacity = needed > text->capacity * 2 ? needed + 16 : text->capacity * 2;
    char *grown = text->session ? session_allocate(text->session, 1, capacity)
                                : realloc(text->data, capacity);
    if (!grown) {
        text->failed = true;
        return false;
    }
    if (text->session && text->length)
        memcpy(grown, text->data, text->length);
    text->data = grown;
    text->capacity = capacity;
    return true;
}

void text_append(Text *text, const char *bytes, size_t length) {
    if ((length >= text->capacity - text->length || text->failed) && !reserve_text(text, length))
        return;
    if (length)
        memcpy(text->data + text->length, bytes, length);
    text->length += length;
    text->data[text->length] = '\0';
}

void text_put(Text *text, const char *string) {
    text_append(text, string, strlen(string));
}

void text_put_char(Text *text, char character) {
    text_append(text, &character, 1);
}

void text_format(Text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text_vformat(text, format, arguments);
    va_end(arguments);
}

static void put_decimal(Text *text, uint64_t magnitude, bool is_negative) {
    char digits[24];
    char *first = digits + sizeof digits;
    do
        *--first = (char)('0' + magnitude % 10);
    while (magnitude /= 10);
    if (is_negative)
        *--first = '-';
    text_append(text, first, (size_t)(digits + sizeof digits - first));
}

static bool has_only_plain_conversions(const char *format) {
    for (const char *at = strchr(format, '%'); at; at = strchr(at + 2, '%'))
        if (at[1] != 's' && at[1] != 'u' && at[1] != 'd')
            return false;
    return true;
}

// Nearly all emitted text is made by these three, and vsnprintf takes several times as long.
static void format_plainly(Text *text, const char *format, va_list arguments) {
    for (const char *at; (at = strchr(format, '%')); format = at + 2) {
        text_append(text, format, (size_t)(at - format));
        if (at[1] == 's') {
            text_put(text, va_arg(arguments, const char *));
        } else if (at[1] == 'u') {
            put_decimal(text, va_arg(arguments, unsigned), false);
        } else {
            const int64_t number = va_arg(arguments, int);
            put_decimal(text, (uint64_t)(number < 0 ? -number : number), number < 0);
        }
    }
    text_put(text, format);
}

void text_vformat(Text *text, const char *format, va_list arguments) {
    if (has_only_plain_conversions(format)) {
        format_plainly(text, format, arguments);
        return;
    }
    char short_result[256];
    va_list copy;
    va_copy(copy, arguments);
    const int length = vsnprintf(short_result, sizeof short_result, format, copy);
    va_end(copy);
    if (length < (int)sizeof short_result) {
        text_append(text, short_result, length < 0 ? 0 : (size_t)length);
    } else if (reserve_text(text, (size_t)length)) {
        (void)vsnprintf(text->data + text->length, (size_t)length + 1, format, arguments);
        text->length += (size_t)length;
    }
}

const char *text_string(const Text *text) {
    return text->data ? text->data : "";
}

void text_free(Text *text) {
    if (!text->session)
        free(text->data);
    *text = (Text){.session = text->session};
}
