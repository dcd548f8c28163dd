// Lets go of what a stream's work has held, once that work is done.
#include "core/retire.h"

#include "core/device.h"

static void finish_retiring(ambi_stream *stream) {
    if (!stream->retiring_done)
        return;
    stream->device->backend->free_event(stream->retiring_done);
    stream->retiring_done = NULL;
    held_clear(&stream->retiring, device_new_epoch(stream->device));
}

static void release_spares(ambi_stream *stream) {
    while (stream->spares) {
        Block *block = stream->spares;
        stream->spares = block->next;
        counted_release(block);
    }
}

void retire_everything(ambi_stream *stream) {
    finish_retiring(stream);
    held_clear(&stream->held, device_new_epoch(stream->device));
    stream->retire_at = RETIRE_BATCH;
    stream->bytes_since_retiring = 0;
    release_spares(stream);
}

static void poll_retiring(ambi_stream *stream, bool wait) {
    BackendError cause = {0};
    bool reached = false;
    if (stream->retiring_done &&
        !stream->device->backend->query_event(stream->retiring_done, wait, &reached, &cause))
        stream_defer(stream, &cause);
    if (reached)
        finish_retiring(stream);
}

// The stream may be another thread's, which may begin a capture at any moment. To record an event
// does that no harm, but to wait for the queue or for such an event would.
static bool start_retiring(ambi_stream *stream) {
    const Backend *backend = stream->device->backend;
    BackendError cause = {0};
    BackendEvent *done = NULL;
    if (capture_id(stream))
        return false;
    if (!backend->record_event(stream->queue, &done, &cause)) {
        stream_defer(stream, &cause);
        return false;
    }
    if (capture_id(stream)) {
        backend->free_event(done);
        return false;
    }
    const HeldSet emptied = stream->retiring;
    stream->retiring = stream->held;
    stream->held = emptied;
    stream->retiring_done = done;
    return true;
}

void retire_finished(ambi_stream *stream, bool wait) {
    poll_retiring(stream, wait);
    if (!stream->retiring_done && (stream->held.count || (wait && stream->spares)) &&
        start_retiring(stream)) {
        poll_retiring(stream, wait);
        if (wait && !stream->retiring_done)
            release_spares(stream);
    }
    stream->retire_at = stream->held.count + RETIRE_BATCH;
    stream->bytes_since_retiring = 0;
}

void retire_on_all_streams(ambi_device *device, ambi_stream *locked, bool wait) {
    DEFAULT_FLOATS(floats); // a driver may run kernels on the thread that waits
    capture_reclaim(device);
    if (locked)
        retire_finished(locked, wait);
    pthread_mutex_lock(&device->streams_lock);
    for (ambi_stream *stream = device->streams; stream; stream = stream->next) {
        if (stream == locked || pthread_mutex_trylock(&stream->lock) != 0)
            continue;
        if (stream->held.count || stream->retiring_done || stream->spares)
            retire_finished(stream, wait);
        pthread_mutex_unlock(&stream->lock);
    }
    pthread_mutex_unlock(&device->streams_lock);
}

void retire_unknown(ambi_stream *stream) {
    poll_retiring(stream, true);
    for (size_t i = 0; i < stream->held.count; i++)
        pool_disown(stream->held.items[i]);
    for (Block *spare = stream->spares; spare; spare = spare->next)
        pool_disown(&spare->counted);
}
