// Source files, decoded to UTF-8 with LF line ends, and places in them.
#ifndef AMBI_BASE_SOURCE_H
#define AMBI_BASE_SOURCE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct Session Session;

enum { MAX_SOURCE_BYTES = 64 << 20 };

typedef struct Source {
    const char *name;
    const char *text; // ends in a NUL, and holds no other; a comment's bytes are kept as they were
    uint32_t length;
    const uint32_t *line_starts;
    uint32_t line_count;
    const uint32_t *character_counts; // before every 256th byte; NULL if the text is ASCII
    bool is_library;                  // part of stdlib/, so it may use what is private
} Source;

// Bytes start..end of a source. With no source it stands for no place.
typedef struct {
    const Source *source;
    uint32_t start, end;
} Span;

// Both count from 1; a column counts characters.
typedef struct {
    uint32_t line, column;
} Position;

// Copies and decodes a file's bytes. NULL, with an error reported, if they are not source text.
Source *source_decode(Session *session, const char *name, const void *bytes, size_t size);

Position source_position(const Source *source, uint32_t offset);

// The text of a span, on one line and abridged if long, to quote in a message.
const char *span_text(Session *session, Span span);

#endif
