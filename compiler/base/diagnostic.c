// Errors, warnings and notes: collected in a session, and rendered for people.
#include "base/diagnostic.h"

#include "base/session.h"
#include "base/unicode.h"

#include <string.h>

enum {
    MOST_ERRORS = 200,
    MOST_WARNINGS = 200,
    // A line of more bytes is cut down to a window that opens a little before the place.
    LONGEST_LINE = 200,
    WINDOW_LEAD = 50,
    WINDOW_BYTES = 130,
};

static Diagnostic *new_diagnostic(Session *session, Severity severity, Span span,
                                  const char *format, va_list arguments) PRINTF_LIKE(4, 0);

static Diagnostic *new_diagnostic(Session *session, Severity severity, Span span,
                                  const char *format, va_list arguments) {
    Text message = {.session = session};
    text_vformat(&message, format, arguments);
    const Diagnostic diagnostic = {.severity = severity, .span = span, .message = message.data};
    return session_copy(session, &diagnostic, sizeof diagnostic);
}

static bool is_repeat(const Diagnostics *list, const Diagnostic *diagnostic) {
    for (const Diagnostic *earlier = list->first; earlier; earlier = earlier->next)
        if (earlier->span.source == diagnostic->span.source &&
            earlier->span.start == diagnostic->span.start &&
            earlier->severity == diagnostic->severity &&
            strcmp(earlier->message, diagnostic->message) == 0)
            return true;
    return false;
}

static void list_diagnostic(Diagnostics *list, Diagnostic *diagnostic) {
    *(list->last ? &list->last->next : &list->first) = diagnostic;
    list->last = diagnostic;
}

Diagnostic *report_error(Session *session, Span span, const char *format, ...) {
    Diagnostics *list = &session->diagnostics;
    va_list arguments;
    va_start(arguments, format);
    Diagnostic *error = new_diagnostic(session, SEVERITY_ERROR, span, format, arguments);
    va_end(arguments);
    list->error_count++;
    if (is_repeat(list, error))
        return error;
    if (list->listed_errors == MOST_ERRORS)
        error->message = session_format(session, "stopping at the limit of %d errors", MOST_ERRORS);
    if (list->listed_errors <= MOST_ERRORS)
        list_diagnostic(list, error);
    if (list->listed_errors++ >= MOST_ERRORS)
        session_stop(session);
    return error;
}

Diagnostic *report_warning(Session *session, Span span, const char *format, ...) {
    Diagnostics *list = &session->diagnostics;
    va_list arguments;
    va_start(arguments, format);
    Diagnostic *warning = new_diagnostic(session, SEVERITY_WARNING, span, format, arguments);
    va_end(arguments);
    if (list->listed_warnings > MOST_WARNINGS || is_repeat(list, warning))
        return warning;
    if (list->listed_warnings++ < MOST_WARNINGS) {
        list_diagnostic(list, warning);
        return warning;
    }
    Diagnostic *last = session_copy(session, warning, sizeof *warning);
    last->message = session_format(session, "only the first %d warnings are shown", MOST_WARNINGS);
    list_diagnostic(list, last);
    return warning;
}

void report_note(Session *session, Diagnostic *parent, Span span, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    Diagnostic *note = new_diagnostic(session, SEVERITY_NOTE, span, format, arguments);
    va_end(arguments);
    Diagnostic **end = &parent->notes;
    while (*end)
        end = &(*end)->next;
    *end = note;
}

_Noreturn void report_bug(Session *session, Span span, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    Diagnostic *bug = new_diagnostic(session, SEVERITY_ERROR, span, format, arguments);
    va_end(arguments);
    bug->message = session_format(session, "this is a bug in Ambi: %s", bug->message);
    list_diagnostic(&session->diagnostics, bug);
    session->diagnostics.error_count++;
    session->diagnostics.has_bug = true;
    session_stop(session);
}

static const struct {
    const char *word, *colour;
} severity_looks[] = {
    [SEVERITY_ERROR] = {"error", "\033[1;31m"},
    [SEVERITY_WARNING] = {"warning", "\033[1;35m"},
    [SEVERITY_NOTE] = {"note", "\033[1;36m"},
    [SEVERITY_FAULT] = {"fault", "\033[1;31m"},
};

static const char bold_style[] = "\033[1m", plain_style[] = "\033[0m";

typedef struct {
    Text *out;
    bool colour;
} Painter;

static void paint(Painter painter, const char *style) {
    if (painter.colour)
        text_put(painter.out, style);
}

// What stands for a character that a terminal cannot be trusted with.
static uint32_t shown_as(uint32_t code) {
    if (code == '\t' || unicode_is_printable(code))
        return code;
    return code == '\f' ? ' ' : 0xFFFD;
}

static void put_shown(Text *out, const char *text, size_t length, bool keeps_lines) {
    for (size_t at = 0; at < length;) {
        const Character character = utf8_decode(text + at);
        const bool is_kept = keeps_lines && character.code == '\n';
        char bytes[4];
        text_append(out, bytes, utf8_encode(is_kept ? '\n' : shown_as(character.code), bytes));
        at += character.length;
    }
}

// Fills the cells under some text. Its tabs are repeated, which is right at any width of tab.
static void put_under(Text *out, const char *text, size_t length, char first, char rest) {
    for (size_t at = 0; at < length;) {
        const Character character = utf8_decode(text + at);
        if (character.code == '\t')
            text_put_char(out, '\t');
        else
            for (unsigned cells = unicode_width(shown_as(character.code)); cells; cells--) {
                text_put_char(out, first);
                first = rest;
            }
        at += character.length;
    }
    if (first != rest)
        text_put_char(out, first);
}

static uint32_t character_start(const Source *source, uint32_t offset) {
    for (int back = 0; back < 3 && offset && utf8_is_continuation(source->text[offset]); back++)
        offset--;
    return offset;
}

// As much of a line as is shown.
static Span window_of(Span line, uint32_t place) {
    Span window = line;
    if (line.end - line.start <= LONGEST_LINE)
        return window;
    if (place - line.start > WINDOW_LEAD + 3)
        window.start = character_start(line.source, place - WINDOW_LEAD);
    if (line.end - window.start > WINDOW_BYTES)
        window.end = character_start(line.source, window.start + WINDOW_BYTES);
    return window;
}

static void render_excerpt(Painter painter, Span span, uint32_t number, const char *colour) {
    const Source *source = span.source;
    const char *text = source->text;
    const Span line = {source, source->line_starts[number - 1],
                       number < source->line_count ? source->line_starts[number] - 1
                                                   : source->length};
    if (line.start == line.end)
        return;
    const uint32_t start = span.start < line.end ? span.start : line.end;
    const Span window = window_of(line, start);
    const uint32_t end = span.end < start ? start : span.end < window.end ? span.end : window.end;
    const bool is_cut = window.start > line.start;
    const int gutter = number < 100000 ? 5 : 9;

    text_format(painter.out, "%*u | %s", gutter, number, is_cut ? "..." : "");
    put_shown(painter.out, text + window.start, window.end - window.start, false);
    text_format(painter.out, "%s\n%*s | %s", window.end < line.end ? "..." : "", gutter, "",
                is_cut ? "   " : "");
    put_under(painter.out, text + window.start, start - window.start, ' ', ' ');
    paint(painter, colour);
    put_under(painter.out, text + start, end - start, '^', '~');
    paint(painter, plain_style);
    text_put_char(painter.out, '\n');
}

static void render_without_notes(Painter painter, const Diagnostic *diagnostic) {
    const Source *source = diagnostic->span.source;
    const char *colour = severity_looks[diagnostic->severity].colour;
    const Position at = source ? source_position(source, diagnostic->span.start) : (Position){0};
    if (source) {
        paint(painter, bold_style);
        put_shown(painter.out, source->name, strlen(source->name), false);
        text_format(painter.out, ":%u:%u: ", at.line, at.column);
    }
    paint(painter, colour);
    text_format(painter.out, "%s: ", severity_looks[diagnostic->severity].word);
    paint(painter, plain_style);
    paint(painter, diagnostic->severity == SEVERITY_NOTE ? "" : bold_style);
    put_shown(painter.out, diagnostic->message, strlen(diagnostic->message), true);
    paint(painter, plain_style);
    text_put_char(painter.out, '\n');
    if (source)
        render_excerpt(painter, diagnostic->span, at.line, colour);
}

void diagnostic_render(Text *out, const Diagnostic *diagnostic, bool colour) {
    const Painter painter = {out, colour};
    render_without_notes(painter, diagnostic);
    for (const Diagnostic *note = diagnostic->notes; note; note = note->next)
        render_without_notes(painter, note);
}
