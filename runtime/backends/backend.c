// The errors that back ends hand up.
#include "backends/backend.h"

bool backend_fail(BackendError *error, BackendStatus status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    error->status = status;
    text_vformat(&error->message, format, arguments);
    va_end(arguments);
    return false;
}

void backend_error_free(BackendError *error) {
    text_free(&error->message);
    text_free(&error->note);
    *error = (BackendError){0};
}
