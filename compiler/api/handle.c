// Counted handles, and the library's version.
#include "api/handle.h"

#include <stdlib.h>

const char *ambi_version(void) {
    return "0.1.0";
}

void *handle_create(size_t size) {
    Handle *handle = calloc(1, size);
    if (handle)
        atomic_init(&handle->references, 1);
    return handle;
}

void *handle_retain(void *handle) {
    if (handle)
        atomic_fetch_add(&((Handle *)handle)->references, 1);
    return handle;
}

bool handle_release(void *handle) {
    if (!handle || atomic_fetch_sub(&((Handle *)handle)->references, 1) > 1)
        return false;
    session_free(&((Handle *)handle)->session);
    free(handle);
    return true;
}

const char *api_source_text(Session *session, Span span) {
    return session_string(session, span.source->text + span.start, span.end - span.start);
}
