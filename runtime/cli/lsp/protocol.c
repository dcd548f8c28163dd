// The Language Server Protocol's messages, positions and URIs.
#include "cli/lsp/protocol.h"

#include "base/unicode.h"

#include <ctype.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

// The largest source, with each byte escaped.
enum { LONGEST_HEADER = 1024, LONGEST_MESSAGE = 7 * MAX_SOURCE_BYTES };

static Reception receive_header(size_t *length) {
    static const char field[] = "Content-Length:";
    char line[LONGEST_HEADER];
    for (*length = 0; fgets(line, sizeof line, stdin);) {
        if (strcmp(line, "\r\n") == 0 || strcmp(line, "\n") == 0)
            return *length && *length <= LONGEST_MESSAGE ? RECEIVED_MESSAGE : RECEIVED_NONSENSE;
        if (!strchr(line, ':'))
            return RECEIVED_NONSENSE;
        if (strncasecmp(line, field, sizeof field - 1) == 0)
            *length = strtoul(line + sizeof field - 1, NULL, 10);
    }
    return RECEIVED_END;
}

Reception protocol_receive(json_t **message) {
    size_t length;
    const Reception reception = receive_header(&length);
    if (reception != RECEIVED_MESSAGE)
        return reception;
    Arena arena = {0};
    char *body = arena_allocate(&arena, length, 1);
    const bool is_whole = fread(body, 1, length, stdin) == length;
    *message = is_whole ? json_loadb(body, length, JSON_ALLOW_NUL, NULL) : NULL;
    arena_free(&arena);
    return is_whole ? RECEIVED_MESSAGE : RECEIVED_END;
}

bool protocol_has_input(void) {
    return poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, 0) > 0;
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

// Passes over one character, and gives its length in UTF-16.
static uint32_t pass_character(const Source *source, uint32_t *offset) {
    const uint32_t length = utf8_decode(source->text + *offset).length;
    *offset += length;
    return length == 4 ? 2 : 1;
}

uint32_t protocol_offset(const Source *source, const json_t *position) {
    const json_int_t line = json_integer_value(json_object_get(position, "line"));
    json_int_t units = json_integer_value(json_object_get(position, "character"));
    if (line < 0 || line >= source->line_count)
        return source->length;
    uint32_t offset = source->line_starts[line];
    while (units > 0 && offset < source->length && source->text[offset] != '\n')
        units -= pass_character(source, &offset);
    return offset;
}

static json_t *position_of(const Source *source, uint32_t offset) {
    const Position position = source_position(source, offset);
    const uint32_t line_start = source->line_starts[position.line - 1];
    uint32_t units = position.column - 1;
    // Only a line with characters of several bytes needs counting.
    if (offset - line_start != units) {
        units = 0;
        for (uint32_t at = line_start; at < offset && at < source->length;)
            units += pass_character(source, &at);
    }
    return json_pack("{s:i, s:i}", "line", (int)position.line - 1, "character", (int)units);
}

json_t *protocol_range(Span span) {
    return json_pack("{s:o, s:o}", "start", position_of(span.source, span.start), "end",
                     position_of(span.source, span.end));
}

const char *protocol_path(Arena *arena, const char *uri) {
    if (strncmp(uri, "file:/", strlen("file:/")) != 0)
        return uri;
    const char *at = uri + strlen("file:");
    if (at[1] == '/')
        at += 2 + strcspn(at + 2, "/"); // the host
    Text path = {0};
    for (text_put(&path, ""); *at; at++) {
        const bool is_escape =
            at[0] == '%' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2]);
        text_put_char(&path, is_escape ? (char)strtol((char[]){at[1], at[2], 0}, NULL, 16) : *at);
        at += is_escape ? 2 : 0;
    }
    return arena_take(arena, &path);
}

static void append_escaped(Text *uri, const char *path) {
    for (const unsigned char *at = (const unsigned char *)path; *at; at++)
        text_format(uri, isalnum(*at) || strchr("/-._~", *at) ? "%c" : "%%%02X", *at);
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
    char folder[PATH_MAX];
    Text absolute = {0};
    if (*path != '/' && getcwd(folder, sizeof folder)) {
        append_escaped(&absolute, folder);
        text_put_char(&absolute, '/');
    }
    append_escaped(&absolute, path);
    if (absolute.data)
        drop_detours(absolute.data);
    json_t *uri = json_sprintf("file://%s", text_string(&absolute));
    text_free(&absolute);
    return uri;
}
