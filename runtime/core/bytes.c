// Bytes handed to the caller.
#include "core/bytes.h"

#include "core/failure.h"
#include "core/handle.h"

#include <stdlib.h>

struct ambi_bytes {
    Counted counted;
    Text text;
};

static void destroy_bytes(Counted *self) {
    text_free(&((ambi_bytes *)self)->text);
    free(self);
}

ambi_status bytes_from_text(Text *text, ambi_bytes **bytes, ambi_error **error) {
    *bytes = text->failed ? NULL : counted_create(sizeof **bytes, destroy_bytes);
    if (!*bytes) {
        text_free(text);
        return api_fail_memory(error);
    }
    (*bytes)->text = *text;
    *text = (Text){0};
    return AMBI_OK;
}

const void *ambi_bytes_data(const ambi_bytes *bytes) {
    return bytes ? text_string(&bytes->text) : NULL;
}

size_t ambi_bytes_size(const ambi_bytes *bytes) {
    return bytes ? bytes->text.length : 0;
}

ambi_bytes *ambi_bytes_retain(ambi_bytes *bytes) {
    return counted_retain(bytes);
}

void ambi_bytes_release(ambi_bytes *bytes) {
    counted_release(bytes);
}
