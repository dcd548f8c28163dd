// Source files, decoded to UTF-8 with LF line ends, and places in them.
#include "base/source.h"

#include "base/session.h"
#include "base/unicode.h"

#include <string.h>

enum { COUNTED_BYTES = 256, LONGEST_QUOTE = 60 };

static bool has_mark(const unsigned char *bytes, size_t size, const char *mark, size_t length) {
    return size >= length && memcmp(bytes, mark, length) == 0;
}

static uint32_t utf16_unit(const unsigned char *bytes, bool is_big_endian) {
    return (uint32_t)bytes[!is_big_endian] << 8 | bytes[is_big_endian];
}

// A lone surrogate becomes bytes that are not UTF-8, which matter only outside a comment.
static size_t decode_utf16(char *out, const unsigned char *bytes, size_t size) {
    const bool is_big_endian = bytes[0] == 0xFE;
    size_t length = 0;
    for (size_t at = 2; at + 2 <= size; at += 2) {
        uint32_t code = utf16_unit(bytes + at, is_big_endian);
        const uint32_t next = at + 4 <= size ? utf16_unit(bytes + at + 2, is_big_endian) : 0;
        if ((code & 0xFC00) == 0xD800 && (next & 0xFC00) == 0xDC00) {
            code = 0x10000 + ((code & 0x3FF) << 10 | (next & 0x3FF));
            at += 2;
        }
        length += utf8_encode(code, out + length);
    }
    return length;
}

// Works in place, stops at a NUL, and gives the new length.
static uint32_t unify_line_ends(char *text) {
    uint32_t length = 0;
    for (const char *at = text; *at; at++)
        if (at[0] != '\r' || at[1] != '\n')
            text[length++] = *at == '\r' ? '\n' : *at;
    text[length] = '\0';
    return length;
}

static void index_lines(Session *session, Source *source) {
    uint32_t count = 1;
    for (uint32_t at = 0; at < source->length; at++)
        count += source->text[at] == '\n';
    uint32_t *starts = NEW_ARRAY(session, uint32_t, count);
    source->line_starts = starts;
    source->line_count = 1;
    for (uint32_t at = 0; at < source->length; at++)
        if (source->text[at] == '\n')
            starts[source->line_count++] = at + 1;
}

// Whether a character starts here. A byte that is not UTF-8 counts as one.
static bool starts_character(const Source *source, uint32_t offset) {
    if (!utf8_is_continuation(source->text[offset]))
        return true;
    for (uint32_t back = 1; back < 4 && back <= offset; back++)
        if (utf8_decode(source->text + offset - back).length > back)
            return false;
    return true;
}

// These counts make finding a column quick however long its line is.
static void index_characters(Session *session, Source *source) {
    uint32_t ascii = 0;
    while (ascii < source->length && !(source->text[ascii] & 0x80))
        ascii++;
    if (ascii == source->length)
        return;
    uint32_t *counts = NEW_ARRAY(session, uint32_t, source->length / COUNTED_BYTES + 1);
    for (uint32_t at = 0, count = 0; at <= source->length; count += starts_character(source, at++))
        if (at % COUNTED_BYTES == 0)
            counts[at / COUNTED_BYTES] = count;
    source->character_counts = counts;
}

static Source *new_source(Session *session, const char *name, char *text) {
    Source *source = NEW(session, Source);
    source->name = session_string(session, name, strlen(name));
    source->text = text;
    source->length = unify_line_ends(text);
    index_lines(session, source);
    index_characters(session, source);
    return source;
}

// Points just past `text`, which is as much of the file as could be read.
static Source *refuse_source(Session *session, const char *name, char *text, const char *reason) {
    const Source *source = new_source(session, name, text ? text : session_string(session, "", 0));
    report_error(session, (Span){source, source->length, source->length}, "%s", reason);
    return NULL;
}

static bool looks_like_utf16(const unsigned char *bytes, size_t size) {
    return size >= 4 && !bytes[0] == !bytes[2] && !bytes[1] == !bytes[3] && !bytes[0] != !bytes[1];
}

static const char *whole_file_problem(const unsigned char *bytes, size_t size, bool is_utf16) {
    if (size > MAX_SOURCE_BYTES)
        return "the file is larger than the limit of 64 MiB";
    if (has_mark(bytes, size, "\xFF\xFE\0\0", 4) || has_mark(bytes, size, "\0\0\xFE\xFF", 4))
        return "the file is UTF-32; save it as UTF-8";
    if (is_utf16 && size % 2)
        return "the file is UTF-16, but ends in the middle of a character";
    if (looks_like_utf16(bytes, size))
        return "the file seems to be UTF-16 with no byte-order mark; save it as UTF-8";
    return NULL;
}

Source *source_decode(Session *session, const char *name, const void *bytes, size_t size) {
    const bool is_utf16 =
        has_mark(bytes, size, "\xFF\xFE", 2) || has_mark(bytes, size, "\xFE\xFF", 2);
    const char *problem = whole_file_problem(bytes, size, is_utf16);
    if (problem)
        return refuse_source(session, name, NULL, problem);

    char *text;
    size_t length;
    if (is_utf16) {
        text = session_allocate(session, size / 2, 3);
        length = decode_utf16(text, bytes, size);
    } else {
        const size_t mark = has_mark(bytes, size, "\xEF\xBB\xBF", 3) ? 3 : 0;
        length = size - mark;
        text = session_string(session, length ? (const char *)bytes + mark : "", length);
    }
    if (strlen(text) < length)
        return refuse_source(session, name, text, "the file holds a NUL, so it is not source text");
    return new_source(session, name, text);
}

static uint32_t characters_before(const Source *source, uint32_t offset) {
    if (!source->character_counts)
        return offset;
    uint32_t count = source->character_counts[offset / COUNTED_BYTES];
    for (uint32_t at = offset - offset % COUNTED_BYTES; at < offset; at++)
        count += starts_character(source, at);
    return count;
}

Position source_position(const Source *source, uint32_t offset) {
    uint32_t low = 0, high = source->line_count;
    offset = offset < source->length ? offset : source->length;
    while (high - low > 1) {
        const uint32_t middle = low + (high - low) / 2;
        if (source->line_starts[middle] <= offset)
            low = middle;
        else
            high = middle;
    }
    const uint32_t before_line = characters_before(source, source->line_starts[low]);
    return (Position){low + 1, characters_before(source, offset) - before_line + 1};
}

const char *span_text(Session *session, Span span) {
    char quote[LONGEST_QUOTE + sizeof "four..."];
    size_t length = 0;
    uint32_t at = span.start;
    while (span.source && at < span.end && length < LONGEST_QUOTE) {
        const Character character = utf8_decode(span.source->text + at);
        const bool is_space = character.code <= ' ';
        if (!is_space)
            length += utf8_encode(unicode_is_printable(character.code) ? character.code : 0xFFFD,
                                  quote + length);
        else if (length && quote[length - 1] != ' ')
            quote[length++] = ' ';
        at += character.length;
    }
    for (int dots = 0; span.source && at < span.end && dots < 3; dots++)
        quote[length++] = '.';
    return session_string(session, quote, length);
}
