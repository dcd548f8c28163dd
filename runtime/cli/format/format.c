// Prints a file's tokens and comments as they were laid out, and makes sure that none has changed.
#include "cli/format/format.h"

#include "cli/format/layout.h"

#include <string.h>

typedef struct {
    const char *text;
    Text out;
} Printer;

static uint32_t trimmed_length(const char *text, Token token) {
    while (token.kind == TOKEN_COMMENT && strchr(" \t", text[token.end - 1]))
        token.end--;
    return token.end - token.start;
}

static void print_token(Printer *printer, Token token) {
    text_append(&printer->out, printer->text + token.start, trimmed_length(printer->text, token));
}

static void print_spaces(Printer *printer, uint32_t count) {
    while (count--)
        text_put_char(&printer->out, ' ');
}

static void start_line(Printer *printer, bool after_blank_line, uint32_t indent) {
    if (printer->out.length)
        text_put(&printer->out, after_blank_line ? "\n\n" : "\n");
    print_spaces(printer, indent);
}

static uint32_t column_of(const char *text, uint32_t offset) {
    uint32_t start = offset;
    while (start && text[start - 1] != '\n')
        start--;
    return layout_width(text, start, offset);
}

// One that its author set apart at the end of a line keeps its column.
static void print_comment_beside(Printer *printer, Token comment) {
    const char *at = printer->text + comment.start;
    const bool is_set_apart = at[1] == '/' && at[-1] == ' ' && at[-2] == ' ';
    const uint32_t wanted = is_set_apart ? column_of(printer->text, comment.start) : 0;
    const uint32_t column = wanted ? column_of(printer->out.data, printer->out.length) : 0;
    print_spaces(printer, wanted > column && wanted < LINE_WIDTH ? wanted - column : 1);
    print_token(printer, comment);
}

// Blank lines are kept, one at a time, but not at either end of what brackets hold.
static void print_gap(Printer *printer, const Piece *piece) {
    const bool closes = token_closes(piece->token.kind);
    bool is_first = token_opens(piece[-1].token.kind);
    uint32_t line_ends = 0;
    const size_t length_before = printer->out.length;
    bool is_beside = length_before != 0;
    for (Token token = layout_scan(printer->text, piece->gap_start);
         token.start < piece->token.start; token = layout_scan(printer->text, token.end)) {
        if (token.kind == TOKEN_LINE_END) {
            line_ends++;
        } else if (piece->hugs_comment && printer->out.length == length_before) {
            print_token(printer, token);
        } else if (is_beside && !line_ends) {
            print_comment_beside(printer, token);
        } else {
            start_line(printer, line_ends > 1 && !is_first, piece->indent + (closes ? INDENT : 0));
            print_token(printer, token);
            is_beside = true;
            is_first = false;
            line_ends = 0;
        }
    }
    const bool is_last = closes || piece->token.kind == TOKEN_END;
    const bool starts_item = piece->gap <= GAP_COMMA || piece->has_comment;
    if (piece->is_broken)
        start_line(printer, line_ends > 1 && starts_item && !is_first && !is_last, piece->indent);
    else
        print_spaces(printer, piece->is_spaced);
}

static const char *print_layout(Session *session, const Layout *layout) {
    Printer printer = {layout->text, {.session = session}};
    for (uint32_t at = 1; at < layout->pieces.count; at++) {
        const Piece *piece = &layout->pieces.items[at];
        if (piece->is_broken && piece->takes_comma)
            text_put_char(&printer.out, ',');
        print_gap(&printer, piece);
        print_token(&printer, piece->token);
    }
    return text_string(&printer.out);
}

static Token scan_past_line_ends(const char *text, Token token) {
    do
        token = layout_scan(text, token.end);
    while (token.kind == TOKEN_LINE_END);
    return token;
}

// Comments count as tokens, and a list's last comma does not.
static void verify(Session *session, const Source *source, const char *formatted) {
    Token old = {0}, new = {0};
    do {
        old = scan_past_line_ends(source->text, old);
        new = scan_past_line_ends(formatted, new);
        const uint32_t length = trimmed_length(source->text, old);
        if (new.kind != old.kind || new.end - new.start != length ||
            memcmp(formatted + new.start, source->text + old.start, length) != 0)
            report_bug(session, (Span){source, old.start, old.end}, "formatting would change this");
    } while (old.kind != TOKEN_END);
}

static const char *encode_like(Session *session, const char *text, const char *bytes, size_t size) {
    const char *line_end = memchr(bytes, '\n', size);
    const bool has_returns = line_end && line_end > bytes && line_end[-1] == '\r';
    Text out = {.session = session};
    text_append(&out, bytes, size >= 3 && memcmp(bytes, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0);
    while (*text) {
        const size_t length = strcspn(text, "\n");
        text_append(&out, text, length);
        text_put(&out, has_returns ? "\r\n" : "\n");
        text += length + 1;
    }
    return out.data;
}

const char *format_file(Session *session, const char *name, const char *bytes, size_t size) {
    const Source *source = source_decode(session, name, bytes, size);
    if (!source || !parse_file(session, source))
        return NULL;
    if (size && (unsigned char)bytes[0] >= 0xFE) {
        report_error(session, (Span){source, 0, 0}, "the file is UTF-16; save it as UTF-8");
        return NULL;
    }
    Layout layout = layout_read(session, source->text);
    layout_break_lines(&layout);
    const char *formatted = print_layout(session, &layout);
    verify(session, source, formatted);
    return encode_like(session, formatted, bytes, size);
}
