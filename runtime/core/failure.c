// Public errors from what back ends and the interpreter report.
#include "core/failure.h"

static ambi_status status_of(BackendStatus status) {
    switch (status) {
    case BACKEND_UNAVAILABLE: return AMBI_ERROR_NO_DEVICE;
    case BACKEND_OUT_OF_MEMORY: return AMBI_ERROR_MEMORY;
    case BACKEND_REFUSED: return AMBI_ERROR_UNSUPPORTED;
    case BACKEND_BAD_SOURCE: return AMBI_ERROR_INTERNAL;
    case BACKEND_FAULTED: return AMBI_ERROR_FAULT;
    case BACKEND_INTERRUPTED: return AMBI_ERROR_INTERRUPTED;
    case BACKEND_FAILED: break;
    }
    return AMBI_ERROR_DEVICE;
}

static ambi_status fail_with_note(ambi_error **error, ambi_status status, Span span,
                                  const Text *message, Span note_span, const char *note_text) {
    if (message->failed)
        return api_fail_memory(error);
    Diagnostic note = {.severity = SEVERITY_NOTE, .span = note_span, .message = note_text};
    const Diagnostic main = {
        .severity = status == AMBI_ERROR_FAULT ? SEVERITY_FAULT : SEVERITY_ERROR,
        .span = span,
        .message = text_string(message),
        .notes = *note_text ? &note : NULL,
    };
    return api_fail_with(error, status, &main);
}

ambi_status fail_backend(ambi_error **error, BackendError *cause) {
    const ambi_status status =
        fail_with_note(error, status_of(cause->status), cause->span, &cause->message,
                       cause->note_span, text_string(&cause->note));
    backend_error_free(cause);
    return status;
}

ambi_status fail_evaluation(ambi_error **error, ambi_status status, EvalFailure *failure,
                            Span call) {
    const char *note = call.source && failure->span.source ? "the kernel asks for that here" : "";
    status = fail_with_note(error, status, call.source ? call : failure->span, &failure->message,
                            failure->span, note);
    text_free(&failure->message);
    return status;
}

ambi_status fail_again(ambi_error **error, ambi_error *made) {
    const ambi_status status = ambi_error_status(made);
    if (error)
        *error = made;
    else
        ambi_error_release(made);
    return status;
}
