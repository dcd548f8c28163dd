// The Language Server Protocol's messages, positions and URIs.
#include "cli/lsp/protocol.h"

#include "base/unicode.h"
#include "os/console.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

// The largest source, with each byte escaped.
enum { LONGEST_HEADER = 1024, LONGEST_MESSAGE = 7 * MAX_SOURCE_BYTES };
enum { ESCAPE_LENGTH = 6 };

static bool is_field(const char *line, const char *name) {
    return strncasecmp(line, name, strlen(name)) == 0;
}

static const char *find_in_any_case(const char *text, const char *word) {
    while (*text && !is_field(text, word))
        text++;
    return *text ? text : NULL;
}

static bool names_another_charset(const char *line) {
    const char *charset = find_in_any_case(line, "charset=");
    return charset && !find_in_any_case(charset, "utf-8") && !find_in_any_case(charset, "utf8");
}

static Reception receive_header(size_t *length, bool *is_utf8) {
    char line[LONGEST_HEADER];
    for (*length = SIZE_MAX, *is_utf8 = true; fgets(line, sizeof line, stdin);) {
        if (strcmp(line, "\r\n") == 0 || strcmp(line, "\n") == 0)
            return *length <= LONGEST_MESSAGE ? RECEIVED_MESSAGE : RECEIVED_NONSENSE;
        if (!strchr(line, ':'))
            return RECEIVED_NONSENSE;
        if (is_field(line, "Content-Length:"))
            *length = strtoul(strchr(line, ':') + 1, NULL, 10);
        if (is_field(line, "Content-Type:"))
            *is_utf8 = !names_another_charset(line);
    }
    return RECEIVED_END;
}

// Whether `at` is the escape of a UTF-16 unit whose first two digits are `D` and one of `seconds`.
static bool is_surrogate(const char *at, const char *seconds) {
    return strncmp(at, "\\u", 2) == 0 && tolower((unsigned char)at[2]) == 'd' && at[3] &&
           strchr(seconds, tolower((unsigned char)at[3])) && isxdigit((unsigned char)at[4]) &&
           isxdigit((unsigned char)at[5]);
}

// JSON and editors allow half of a pair, but Jansson does not. U+FFFD takes as many columns.
static void replace_lone_surrogates(char *body) {
    for (char *at = body; (at = strchr(at, '\\')) && at[1]; at += 2)
        if (is_surrogate(at, "89ab") && is_surrogate(at + ESCAPE_LENGTH, "cdef"))
            at += ESCAPE_LENGTH;
        else if (is_surrogate(at, "89abcdef"))
            memcpy(at + 2, (char[]){'F', 'F', 'F', 'D'}, 4);
}

Reception protocol_receive(json_t **message) {
    size_t length;
    bool is_utf8;
    const Reception reception = receive_header(&length, &is_utf8);
    if (reception != RECEIVED_MESSAGE)
        return reception;
    Arena arena = {0};
    char *body = arena_allocate(&arena, length + 1, 1);
    const bool is_whole = fread(body, 1, length, stdin) == length;
    replace_lone_surrogates(body);
    *message = is_whole && is_utf8
                   ? json_loadb(body, length, JSON_ALLOW_NUL | JSON_DECODE_ANY, NULL)
                   : NULL;
    arena_free(&arena);
    return is_whole ? RECEIVED_MESSAGE : RECEIVED_END;
}

bool protocol_has_input(int milliseconds) {
    return console_has_input(milliseconds);
}

void protocol_send(json_t *message) {
    report_set(message, "jsonrpc", json_string("2.0"));
    char *body = json_dumps(message, JSON_COMPACT);
    if (!body)
        arena_exhausted();
    (void)printf("Content-Length: %zu\r\n\r\n%s", strlen(body), body);
    (void)fflush(stdout);
    free(body);
    json_decref(message);
}

static uint32_t width_of(Columns columns, uint32_t bytes) {
    return columns == COLUMNS_UTF8 ? bytes : columns == COLUMNS_UTF16 && bytes == 4 ? 2 : 1;
}

// Passes over one character, and gives its columns.
static uint32_t pass_character(Ruler ruler, const Source *source, uint32_t *offset) {
    const uint32_t length = utf8_decode(source->text + *offset).length;
    *offset += length;
    return width_of(ruler.columns, length);
}

static uint32_t first_column(Ruler ruler, json_int_t line) {
    return ruler.has_mark && line == 0 ? width_of(ruler.columns, strlen(BYTE_ORDER_MARK)) : 0;
}

uint32_t protocol_offset(Ruler ruler, const Source *source, const json_t *position) {
    const json_int_t line = json_integer_value(json_object_get(position, "line"));
    const json_int_t wanted = json_integer_value(json_object_get(position, "character"));
    if (line < 0 || line >= source->line_count)
        return source->length;
    uint32_t offset = source->line_starts[line], column = first_column(ruler, line);
    while (column < wanted && offset < source->length && source->text[offset] != '\n')
        column += pass_character(ruler, source, &offset);
    return offset;
}

static json_t *position_of(Ruler ruler, const Source *source, uint32_t offset) {
    const Position position = source_position(source, offset);
    const uint32_t line = position.line - 1, line_start = source->line_starts[line];
    uint32_t units = position.column - 1;
    // Only a line with characters of several bytes needs counting.
    if (offset - line_start != units) {
        units = 0;
        for (uint32_t at = line_start; at < offset && at < source->length;)
            units += pass_character(ruler, source, &at);
    }
    return json_pack("{s:i, s:i}", "line", (int)line, "character",
                     (int)(first_column(ruler, line) + units));
}

json_t *protocol_range(Ruler ruler, Span span) {
    return json_pack("{s:o, s:o}", "start", position_of(ruler, span.source, span.start), "end",
                     position_of(ruler, span.source, span.end));
}

const char *protocol_path(Arena *arena, const char *uri) {
    if (strncmp(uri, "file:/", strlen("file:/")) != 0)
        return uri;
    const char *at = uri + strlen("file:");
    Text path = {0};
    for (text_put(&path, ""); *at; at++) {
        const bool is_escape =
            at[0] == '%' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2]);
        text_put_char(&path, is_escape ? (char)strtol((char[]){at[1], at[2], 0}, NULL, 16) : *at);
        at += is_escape ? 2 : 0;
    }
    return console_path_in_uri(arena_take(arena, &path));
}

static void append_escaped(Text *uri, const char *path) {
    for (const unsigned char *at = (const unsigned char *)path; *at; at++)
        if (strchr(OS_SEPARATORS, *at))
            text_put_char(uri, '/');
        else
            text_format(uri, isalnum(*at) || strchr("-._~", *at) ? "%c" : "%%%02X", *at);
}

// An editor takes `a/../b` and `b` for two files.
static void drop_detours(char *path) {
    for (char *up; (up = strstr(path, "/../"));) {
        char *folder = up;
        while (folder > path && *--folder != '/')
            continue;
        memmove(folder, up + 3, strlen(up + 3) + 1);
    }
}

json_t *protocol_uri(const char *path) {
    char folder[OS_PATH_BYTES];
    Text absolute = {0};
    if (!os_is_absolute(path) && os_working_folder(folder)) {
        append_escaped(&absolute, folder);
        text_put_char(&absolute, '/');
    }
    append_escaped(&absolute, path);
    if (absolute.data)
        drop_detours(absolute.data);
    json_t *uri = json_sprintf("file:%s%s", console_uri_slashes(text_string(&absolute)),
                               text_string(&absolute));
    text_free(&absolute);
    return uri;
}
