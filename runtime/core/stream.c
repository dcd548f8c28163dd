// A queue of work, with all that the work needs kept alive until it is done.
#include "core/stream.h"

#include "core/device.h"

#include <stdlib.h>

// A stream looks at its progress after so many more objects or bytes. Work on that many bytes takes
// far longer than the event that it costs.
enum { RETIRE_BATCH = 64, RETIRE_BYTES = 256 << 20 };

static void finish_retiring(ambi_stream *stream) {
    if (!stream->retiring_done)
        return;
    stream->device->backend->free_event(stream->retiring_done);
    stream->retiring_done = NULL;
    held_clear(&stream->retiring, device_new_epoch(stream->device));
}

// For when the queue is known to be empty, or the device lost.
static void let_go(ambi_stream *stream) {
    finish_retiring(stream);
    held_clear(&stream->held, device_new_epoch(stream->device));
    stream->retire_at = RETIRE_BATCH;
    stream->bytes_since_retiring = 0;
    while (stream->spares) {
        Block *block = stream->spares;
        stream->spares = block->next;
        counted_release(block);
    }
}

void stream_defer(ambi_stream *stream, BackendError *cause) {
    (void)fail_backend(stream->pending ? NULL : &stream->pending, cause);
}

static void poll_retiring(ambi_stream *stream) {
    BackendError cause = {0};
    bool reached = false;
    if (stream->retiring_done &&
        !stream->device->backend->query_event(stream->retiring_done, false, &reached, &cause))
        stream_defer(stream, &cause);
    if (reached)
        finish_retiring(stream);
}

// Never waits.
static void retire(ambi_stream *stream) {
    poll_retiring(stream);
    if (!stream->retiring_done && stream->held.count) {
        BackendError cause = {0};
        BackendEvent *done = NULL;
        if (stream->device->backend->record_event(stream->queue, &done, &cause)) {
            const HeldSet emptied = stream->retiring;
            stream->retiring = stream->held;
            stream->held = emptied;
            stream->retiring_done = done;
            poll_retiring(stream);
        } else {
            stream_defer(stream, &cause);
        }
    }
    stream->retire_at = stream->held.count + RETIRE_BATCH;
    stream->bytes_since_retiring = 0;
}

ambi_status stream_drain(ambi_stream *stream, ambi_error **error) {
    BackendError cause = {0};
    const bool finished = stream->device->backend->finish(stream->queue, &cause);
    let_go(stream);
    return backend_outcome(finished, &cause, error);
}

static void reclaim(ambi_stream *stream, bool wait) {
    if (wait)
        (void)stream_drain(stream, stream->pending ? NULL : &stream->pending);
    else
        retire(stream);
}

void stream_reclaim_all(ambi_device *device, ambi_stream *locked, bool wait) {
    DEFAULT_FLOATS(floats); // a driver may run kernels on the thread that waits
    if (locked)
        reclaim(locked, wait);
    pthread_mutex_lock(&device->streams_lock);
    for (ambi_stream *stream = device->streams; stream; stream = stream->next) {
        if (stream == locked || pthread_mutex_trylock(&stream->lock) != 0)
            continue;
        if (stream->held.count || stream->retiring_done || stream->spares)
            reclaim(stream, wait);
        pthread_mutex_unlock(&stream->lock);
    }
    pthread_mutex_unlock(&device->streams_lock);
}

ambi_status stream_refuse_recording(const ambi_stream *stream, const char *what,
                                    ambi_error **error) {
    if (!stream->recording)
        return AMBI_OK;
    return api_fail(error, AMBI_ERROR_USAGE, "the stream is recording a graph, which cannot %s",
                    what);
}

ambi_status stream_wait(ambi_stream *stream, ambi_error **error) {
    TRY(stream_refuse_recording(stream, "wait", error));
    BackendError cause = {0};
    if (!reports_request(stream, &cause))
        stream_defer(stream, &cause);
    reclaim(stream, true);
    if (!stream->pending)
        return reports_deliver(stream, error);
    ambi_error *pending = stream->pending;
    stream->pending = NULL;
    return fail_again(error, pending);
}

ambi_status stream_borrow(ambi_stream *stream, uint64_t bytes, Block **block, ambi_error **error) {
    *block = NULL;
    if (!bytes)
        return AMBI_OK;
    // A graph keeps its temporaries, so they are ordinary blocks that its commands hold.
    if (stream->recording)
        return pool_take(stream->device, stream, bytes, block, error);
    for (Block **link = &stream->spares; *link; link = &(*link)->next) {
        if (pool_suits(*link, bytes)) {
            *block = *link;
            *link = (*block)->next;
            return AMBI_OK;
        }
    }
    TRY(pool_take(stream->device, stream, bytes, block, error));
    (*block)->is_temporary = true;
    return AMBI_OK;
}

void stream_give_back(ambi_stream *stream, Block *block) {
    if (block && block->is_temporary) {
        block->next = stream->spares;
        stream->spares = block;
    } else {
        counted_release(block);
    }
}

ambi_status stream_enter(ambi_device *device, ambi_stream **stream, ambi_error **error) {
    TRY(device_check(device, error));
    if (!*stream)
        *stream = device->default_stream;
    if ((*stream)->device != device)
        return api_fail(error, AMBI_ERROR_USAGE, "the stream belongs to another device");
    pthread_mutex_lock(&(*stream)->lock);
    floats_enter(&(*stream)->floats);
    return AMBI_OK;
}

ambi_status stream_enter_own(ambi_stream *stream, ambi_error **error) {
    return stream ? stream_enter(stream->device, &stream, error) : fail_null(error, "the stream");
}

ambi_status stream_leave(ambi_stream *stream, ambi_status status) {
    if (stream->held.count >= stream->retire_at || stream->bytes_since_retiring >= RETIRE_BYTES)
        retire(stream);
    floats_leave(&stream->floats);
    pthread_mutex_unlock(&stream->lock);
    pool_tell_owners(&stream->device->pool);
    return status;
}

void stream_close(ambi_stream *stream) {
    if (!stream)
        return;
    ambi_device *device = stream->device;
    pthread_mutex_lock(&device->streams_lock);
    ambi_stream **link = &device->streams;
    while (*link != stream)
        link = &(*link)->next;
    *link = stream->next;
    pthread_mutex_unlock(&device->streams_lock);

    floats_enter(&stream->floats);
    Recording *unfinished = stream->recording;
    stream->recording = NULL;
    (void)stream_wait(stream, NULL);
    // Delivering a report queues the clearing of its memory.
    (void)stream_drain(stream, NULL);
    counted_release(unfinished);
    reports_free(stream);
    free(stream->repeats);
    held_free(&stream->held);
    held_free(&stream->retiring);
    device->backend->free_queue(stream->queue);
    floats_leave(&stream->floats);
    pthread_mutex_destroy(&stream->lock);
    free(stream);
}

static void destroy_stream(Counted *self) {
    ambi_device *device = ((ambi_stream *)self)->device;
    stream_close((ambi_stream *)self);
    device_forget_child(device);
}

ambi_status stream_open(ambi_device *device, void *const *native, ambi_stream **stream,
                        ambi_error **error) {
    DEFAULT_FLOATS(floats);
    const Backend *backend = device->backend;
    if (native && !backend->wrap_queue)
        return api_fail(error, AMBI_ERROR_UNSUPPORTED, "%s has no native streams", device->info.id);
    ambi_stream *made = counted_create(sizeof *made, destroy_stream);
    if (!made)
        return api_fail_memory(error);
    BackendError cause = {0};
    if (native ? !backend->wrap_queue(device->driver, *native, &made->queue, &cause)
               : !backend->create_queue(device->driver, &made->queue, &cause)) {
        free(made);
        return fail_backend(error, &cause);
    }
    made->device = device;
    made->holder = &made->held;
    made->held.epoch = device_new_epoch(device);
    made->retiring.epoch = device_new_epoch(device);
    made->retire_at = RETIRE_BATCH;
    pthread_mutex_init(&made->lock, NULL);
    pthread_mutex_lock(&device->streams_lock);
    made->next = device->streams;
    device->streams = made;
    pthread_mutex_unlock(&device->streams_lock);
    *stream = made;
    return AMBI_OK;
}

static ambi_status open_for_caller(ambi_device *device, void *const *native, ambi_stream **stream,
                                   ambi_error **error) {
    if (!stream)
        return fail_null(error, "the place for the stream");
    *stream = NULL;
    TRY(device_check(device, error));
    TRY(stream_open(device, native, stream, error));
    ambi_device_retain(device);
    return AMBI_OK;
}

ambi_status ambi_stream_create(ambi_device *device, ambi_stream **stream, ambi_error **error) {
    return open_for_caller(device, NULL, stream, error);
}

ambi_status ambi_stream_wrap(ambi_device *device, void *native, ambi_stream **stream,
                             ambi_error **error) {
    return open_for_caller(device, &native, stream, error);
}

static Counted *counter_of(ambi_stream *stream) {
    return stream == stream->device->default_stream ? &stream->device->counted : &stream->counted;
}

ambi_stream *ambi_stream_retain(ambi_stream *stream) {
    if (stream)
        counted_retain(counter_of(stream));
    return stream;
}

void ambi_stream_release(ambi_stream *stream) {
    if (stream)
        device_release_child(stream->device, counter_of(stream));
}

ambi_device *ambi_stream_device(const ambi_stream *stream) {
    return stream ? stream->device : NULL;
}

void *ambi_stream_native(const ambi_stream *stream) {
    if (!stream || !stream->device->backend->native_queue)
        return NULL;
    return stream->device->backend->native_queue(stream->queue);
}

ambi_status ambi_stream_wait(ambi_stream *stream, ambi_error **error) {
    TRY(stream_enter_own(stream, error));
    return stream_leave(stream, stream_wait(stream, error));
}
