// Errors, warnings and notes: collected in a session, and rendered for people.
#ifndef AMBI_BASE_DIAGNOSTIC_H
#define AMBI_BASE_DIAGNOSTIC_H

#include "base/source.h"
#include "base/text.h"

typedef enum { SEVERITY_ERROR, SEVERITY_WARNING, SEVERITY_NOTE, SEVERITY_FAULT } Severity;

typedef struct Diagnostic Diagnostic;
struct Diagnostic {
    Severity severity;
    Span span;
    const char *message;
    Diagnostic *notes; // chained by `next`
    Diagnostic *next;
};

typedef struct {
    Diagnostic *first, *last;
    uint32_t error_count; // repeats included, so that it always rises when an error is reported
    uint32_t listed_errors, listed_warnings;
    bool has_bug;
} Diagnostics;

// These return. A repeat of an earlier place and message is counted but not listed again, and its
// notes are dropped. Too many errors stop the step.
Diagnostic *report_error(Session *session, Span span, const char *format, ...) PRINTF_LIKE(3, 4);
Diagnostic *report_warning(Session *session, Span span, const char *format, ...) PRINTF_LIKE(3, 4);
void report_note(Session *session, Diagnostic *parent, Span span, const char *format, ...)
    PRINTF_LIKE(4, 5);

// Reports a broken invariant as a bug in Ambi, and stops the step.
_Noreturn void report_bug(Session *session, Span span, const char *format, ...) PRINTF_LIKE(3, 4);

// Appends `file:line:column: severity: message`, the source line, an underline, and the notes.
// Each line ends in LF, and all of it is printable UTF-8.
void diagnostic_render(Text *out, const Diagnostic *diagnostic, bool colour);

#endif
