// Makes what nothing has written in a new buffer read as zero.
#include "core/clearing.h"

#include "core/device.h"
#include "core/transfer.h"

void clearing_forget(Block *block) {
    if (block->cleared)
        block->device->backend->free_event(block->cleared);
    block->cleared = NULL;
    block->stale_bytes = 0;
    atomic_store(&block->awaits_clearing, false);
}

// Another stream may be about to use another part, with no thought of ordering, hence the event.
static bool clear_on(ambi_stream *stream, Block *block, BackendError *cause) {
    const Backend *backend = block->device->backend;
    if (!queue_clear(backend, stream->queue, block->memory, block->stale_bytes, cause) ||
        !backend->record_event(stream->queue, &block->cleared, cause))
        return false;
    block->cleared_on = stream;
    return true;
}

static bool follow_clearing(ambi_stream *stream, Block *block, BackendError *cause) {
    const Backend *backend = block->device->backend;
    bool reached = false;
    if (stream == block->cleared_on)
        return true;
    if (!backend->query_event(block->cleared, !stream, &reached, cause))
        return false;
    if (reached)
        clearing_forget(block);
    return reached || (stream && backend->queue_after(stream->queue, block->cleared, cause));
}

// With no stream, the memory is clear on return.
static bool settle(ambi_stream *stream, Block *block, uint64_t overwritten, BackendError *cause) {
    if (block->cleared)
        return follow_clearing(stream, block, cause);
    if (stream && overwritten < block->stale_bytes)
        return clear_on(stream, block, cause);
    if (!stream && block->stale_bytes &&
        !service_clear(block->device, block->memory, block->stale_bytes, cause))
        return false;
    clearing_forget(block);
    return true;
}

// A host function's buffer is new at each run, so its clearing is one more command, in a graph too.
static ambi_status settle_temporary(ambi_stream *stream, Block *block, uint64_t overwritten,
                                    ambi_error **error) {
    const uint64_t bytes = block->stale_bytes;
    clearing_forget(block);
    return overwritten < bytes ? transfer_clear(stream, block, 0, bytes, error) : AMBI_OK;
}

ambi_status clearing_settle(ambi_stream *stream, Block *block, uint64_t overwritten,
                            ambi_error **error) {
    if (block->is_temporary)
        return settle_temporary(stream, block, overwritten, error);
    // A graph's work may run many times, or never.
    if (stream && stream_is_building_graph(stream))
        stream = NULL;
    BackendError cause = {0};
    pthread_mutex_lock(&block->device->clearing_lock);
    const bool settled = settle(stream, block, overwritten, &cause);
    pthread_mutex_unlock(&block->device->clearing_lock);
    return backend_outcome(settled, &cause, error);
}
