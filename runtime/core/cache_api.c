// The public face of the disk cache.
#include "core/bytes.h"
#include "core/cache.h"
#include "core/failure.h"

static ambi_status file_outcome(bool succeeded, BackendError *cause, ambi_error **error) {
    const ambi_status status =
        succeeded ? AMBI_OK : api_fail(error, AMBI_ERROR_FILE, "%s", text_string(&cause->message));
    backend_error_free(cause);
    return status;
}

ambi_status ambi_cache_query(ambi_bytes **folder, uint64_t *entries, uint64_t *size,
                             ambi_error **error) {
    uint64_t entry_count = 0, bytes = 0;
    BackendError cause = {0};
    if (folder)
        *folder = NULL;
    TRY(file_outcome(cache_measure(&entry_count, &bytes, &cause), &cause, error));
    if (entries)
        *entries = entry_count;
    if (size)
        *size = bytes;
    if (!folder)
        return AMBI_OK;
    Text path = {0};
    if (!cache_directory(&path) && !path.failed)
        text_free(&path);
    return bytes_from_text(&path, folder, error);
}

ambi_status ambi_cache_clear(ambi_error **error) {
    BackendError cause = {0};
    return file_outcome(cache_clear(&cause), &cause, error);
}
