// Writes, reads, fills and copies on a stream whose lock is held. Ranges are in bounds, and may be
// empty.
#ifndef AMBI_CORE_TRANSFER_H
#define AMBI_CORE_TRANSFER_H

#include "core/stream.h"

// These two only queue the work, so the host's memory must last until the stream is drained.
ambi_status transfer_upload(ambi_stream *stream, Block *to, uint64_t offset, const void *from,
                            uint64_t bytes, ambi_error **error);
// `awaited` says that the caller is about to wait, so this may too.
ambi_status transfer_download(ambi_stream *stream, void *to, Block *from, uint64_t offset,
                              uint64_t bytes, bool awaited, ambi_error **error);

// `from` may be reused on return.
ambi_status transfer_write(ambi_stream *stream, Block *to, uint64_t offset, const void *from,
                           uint64_t bytes, ambi_error **error);
// Waits.
ambi_status transfer_read(ambi_stream *stream, void *to, Block *from, uint64_t offset,
                          uint64_t bytes, ambi_error **error);
ambi_status transfer_fill(ambi_stream *stream, Block *to, uint64_t offset, const void *pattern,
                          uint64_t pattern_bytes, uint64_t count, ambi_error **error);
ambi_status transfer_clear(ambi_stream *stream, Block *to, uint64_t offset, uint64_t bytes,
                           ambi_error **error);
// The ranges may overlap.
ambi_status transfer_copy(ambi_stream *stream, Block *to, uint64_t to_offset, Block *from,
                          uint64_t from_offset, uint64_t bytes, ambi_error **error);

// Where some bytes are, in terms that compare across blocks, which may wrap the same memory.
typedef struct {
    const void *space;
    uint64_t start, bytes;
} Extent;

static inline Extent transfer_extent(const Block *block, uint64_t offset, uint64_t bytes) {
    if (!bytes)
        return (Extent){0};
    return (Extent){block->memory->space, block->memory->address + offset, bytes};
}

static inline bool extents_overlap(Extent a, Extent b) {
    return a.space == b.space && a.start < b.start + b.bytes && b.start < a.start + a.bytes;
}

#endif
