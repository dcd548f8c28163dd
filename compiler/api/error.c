// Errors and diagnostics as an embedder sees them: rendered once, and free of any source.
#include "api/handle.h"

#include <string.h>

_Static_assert((int)AMBI_SEVERITY_FAULT == SEVERITY_FAULT, "severities are numbered alike");

enum { STYLE_COUNT = AMBI_STYLE_COLOR + 1 };

struct ambi_diagnostic {
    ambi_severity severity;
    const char *message;
    const char *rendered[STYLE_COUNT];
    const char *file;
    Position start, end;
    const ambi_diagnostic *notes, *next;
};

struct ambi_error {
    Handle handle;
    ambi_status status;
    const char *rendered[STYLE_COUNT];
    const ambi_diagnostic *diagnostics;
};

#define MEMORY_RENDERED                                                                            \
    { "error: out of memory", "\033[1;31merror: \033[0m\033[1mout of memory\033[0m" }

static const ambi_diagnostic memory_diagnostic = {.message = "out of memory",
                                                  .rendered = MEMORY_RENDERED};
static const ambi_error memory_error = {
    .status = AMBI_ERROR_MEMORY, .rendered = MEMORY_RENDERED, .diagnostics = &memory_diagnostic};

typedef struct {
    Session *session;
    Text scratch;
} Publisher;

static const char *copy_string(Session *session, const char *text) {
    return session_string(session, text, strlen(text));
}

static ambi_diagnostic *publish_one(Publisher *publisher, const Diagnostic *diagnostic) {
    Session *session = publisher->session;
    const Span span = diagnostic->span;
    ambi_diagnostic *copy = NEW(session, ambi_diagnostic);
    copy->severity = (ambi_severity)diagnostic->severity;
    copy->message = copy_string(session, diagnostic->message);
    for (int style = 0; style < STYLE_COUNT; style++) {
        Text *text = &publisher->scratch;
        text->length = 0;
        diagnostic_render(text, diagnostic, style == AMBI_STYLE_COLOR);
        copy->rendered[style] = session_string(session, text->data, text->length - 1);
    }
    if (span.source) {
        copy->file = copy_string(session, span.source->name);
        copy->start = source_position(span.source, span.start);
        copy->end = source_position(span.source, span.end);
    }
    return copy;
}

static bool is_failure(const Diagnostic *diagnostic) {
    return diagnostic->severity == SEVERITY_ERROR || diagnostic->severity == SEVERITY_FAULT;
}

static const ambi_diagnostic *publish_chain(Publisher *publisher, const Diagnostic *first) {
    const ambi_diagnostic *published = NULL, **end = &published;
    for (int pass = 0; pass < 2; pass++)
        for (const Diagnostic *diagnostic = first; diagnostic; diagnostic = diagnostic->next) {
            if (is_failure(diagnostic) != (pass == 0))
                continue;
            ambi_diagnostic *copy = publish_one(publisher, diagnostic);
            copy->notes = publish_chain(publisher, diagnostic->notes);
            *end = copy;
            end = &copy->next;
        }
    return published;
}

const ambi_diagnostic *api_publish(Session *session, const Diagnostic *first) {
    return publish_chain(&(Publisher){session, {.session = session}}, first);
}

typedef struct {
    ambi_error *error;
    const Diagnostic *first;
} ErrorDraft;

static void fill_error(Session *session, void *context) {
    const ErrorDraft *draft = context;
    ambi_error *error = draft->error;
    error->diagnostics = api_publish(session, draft->first);
    for (int style = 0; style < STYLE_COUNT; style++) {
        Text text = {.session = session};
        for (const ambi_diagnostic *each = error->diagnostics; each; each = each->next) {
            text_put(&text, each->rendered[style]);
            text_put(&text, each->next ? "\n" : "");
        }
        error->rendered[style] = text_string(&text);
    }
}

ambi_status api_fail_memory(ambi_error **error) {
    if (error)
        *error = (ambi_error *)&memory_error;
    return AMBI_ERROR_MEMORY;
}

ambi_status api_fail_with(ambi_error **error, ambi_status status, const Diagnostic *first) {
    if (!error)
        return status;
    ErrorDraft draft = {handle_create(sizeof(ambi_error)), first};
    if (!draft.error || !session_run(&draft.error->handle.session, fill_error, &draft)) {
        handle_release(draft.error);
        return api_fail_memory(error);
    }
    draft.error->status = status;
    *error = draft.error;
    return status;
}

// Takes the message.
static ambi_status fail_with_text(ambi_error **error, ambi_status status, Severity severity,
                                  Span span, Text *message) {
    const Diagnostic diagnostic = {severity, span, text_string(message), NULL, NULL};
    status = message->failed ? api_fail_memory(error) : api_fail_with(error, status, &diagnostic);
    text_free(message);
    return status;
}

ambi_status api_fail_at(ambi_error **error, ambi_status status, Severity severity, Span span,
                        const char *format, ...) {
    Text message = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vformat(&message, format, arguments);
    va_end(arguments);
    return fail_with_text(error, status, severity, span, &message);
}

ambi_status api_fail(ambi_error **error, ambi_status status, const char *format, ...) {
    Text message = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vformat(&message, format, arguments);
    va_end(arguments);
    return fail_with_text(error, status, SEVERITY_ERROR, (Span){0}, &message);
}

ambi_status api_fail_null(ambi_error **error, const char *function, const char *argument) {
    return api_fail(error, AMBI_ERROR_USAGE, "%s: `%s` is NULL", function, argument);
}

ambi_status api_fail_session(ambi_error **error, ambi_status status, Session *session) {
    const Diagnostics reported = session->diagnostics;
    session->diagnostics = (Diagnostics){.error_count = reported.error_count};
    if (session->out_of_memory)
        return api_fail_memory(error);
    for (const Diagnostic *each = reported.first; each; each = each->next)
        if (is_failure(each))
            return api_fail_with(error, reported.has_bug ? AMBI_ERROR_INTERNAL : status,
                                 reported.first);
    return api_fail(error, AMBI_ERROR_INTERNAL,
                    "this is a bug in Ambi: a step failed without a word");
}

ambi_status ambi_error_status(const ambi_error *error) {
    return error ? error->status : AMBI_OK;
}

const char *ambi_error_render(const ambi_error *error, ambi_style style) {
    return error ? error->rendered[style == AMBI_STYLE_COLOR] : "";
}

const char *ambi_error_message(const ambi_error *error) {
    return ambi_error_render(error, AMBI_STYLE_PLAIN);
}

const ambi_diagnostic *ambi_error_diagnostics(const ambi_error *error) {
    return error ? error->diagnostics : NULL;
}

ambi_error *ambi_error_retain(ambi_error *error) {
    return error == &memory_error ? error : handle_retain(error);
}

void ambi_error_release(ambi_error *error) {
    if (error != &memory_error)
        handle_release(error);
}

const ambi_diagnostic *ambi_diagnostic_next(const ambi_diagnostic *diagnostic) {
    return diagnostic ? diagnostic->next : NULL;
}

const ambi_diagnostic *ambi_diagnostic_notes(const ambi_diagnostic *diagnostic) {
    return diagnostic ? diagnostic->notes : NULL;
}

ambi_severity ambi_diagnostic_severity(const ambi_diagnostic *diagnostic) {
    return diagnostic ? diagnostic->severity : AMBI_SEVERITY_ERROR;
}

const char *ambi_diagnostic_message(const ambi_diagnostic *diagnostic) {
    return diagnostic ? diagnostic->message : NULL;
}

const char *ambi_diagnostic_render(const ambi_diagnostic *diagnostic, ambi_style style) {
    return diagnostic ? diagnostic->rendered[style == AMBI_STYLE_COLOR] : NULL;
}

const char *ambi_diagnostic_file(const ambi_diagnostic *diagnostic) {
    return diagnostic ? diagnostic->file : NULL;
}

uint32_t ambi_diagnostic_line(const ambi_diagnostic *diagnostic) {
    return diagnostic ? diagnostic->start.line : 0;
}

uint32_t ambi_diagnostic_column(const ambi_diagnostic *diagnostic) {
    return diagnostic ? diagnostic->start.column : 0;
}

uint32_t ambi_diagnostic_end_line(const ambi_diagnostic *diagnostic) {
    return diagnostic ? diagnostic->end.line : 0;
}

uint32_t ambi_diagnostic_end_column(const ambi_diagnostic *diagnostic) {
    return diagnostic ? diagnostic->end.column : 0;
}
