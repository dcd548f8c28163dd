// A queue of work, with all that the work needs kept alive until it is done.
#include "core/stream.h"

#include "core/batch.h"
#include "core/plan.h"
#include "core/retire.h"

#include <stdlib.h>

void stream_defer(ambi_stream *stream, BackendError *cause) {
    (void)fail_backend(stream->pending ? NULL : &stream->pending, cause);
}

ambi_status stream_drain(ambi_stream *stream, ambi_error **error) {
    BackendError cause = {0};
    const bool finished = stream->device->backend->finish(stream->queue, &cause);
    retire_everything(stream);
    return backend_outcome(finished, &cause, error);
}

ambi_status stream_expect(ambi_stream *stream, const Build *build, ambi_error **error) {
    if (build->may_fault && !stream->capture && !batch_open(stream))
        return api_fail_memory(error);
    // sim reports as it runs.
    return build->lowered ? reports_expect(stream->device, stream->owner.reports, build, error)
                          : AMBI_OK;
}

const char *stream_describe_graph(const ambi_stream *stream) {
    if (stream->recording)
        return "the stream is recording a graph";
    return stream->device->backend == &hip_backend ? "HIP is capturing the stream into a graph"
                                                   : "CUDA is capturing the stream into a graph";
}

ambi_status stream_refuse_in_graph(const ambi_stream *stream, const char *what,
                                   ambi_error **error) {
    if (!stream_is_building_graph(stream))
        return AMBI_OK;
    return api_fail(error, AMBI_ERROR_USAGE, "%s, which cannot %s", stream_describe_graph(stream),
                    what);
}

bool stream_may_fail(const ambi_stream *stream) {
    return stream->pending || stream->batch || stream->device->captures.may_report;
}

// Waits, delivers what was printed, and leaves any fault in the batch.
static ambi_status finish_and_gather(ambi_stream *stream, ambi_error **error) {
    ambi_device *device = stream->device;
    BackendError cause = {0};
    if (!reports_request(device, &stream->reports, stream->queue, &cause))
        stream_defer(stream, &cause);
    (void)stream_drain(stream, stream->pending ? NULL : &stream->pending);
    ambi_error *pending = stream->pending;
    stream->pending = NULL;
    if (pending)
        return fail_again(error, pending);
    Text lines = {0};
    const ambi_status status = reports_take_prints(device, &stream->reports, &lines, error);
    if (status == AMBI_OK) {
        device_print(device, &stream->floats, lines.data, lines.length);
        batch_gather(stream, true);
        reports_forget(&stream->reports);
    }
    text_free(&lines);
    return status;
}

ambi_status stream_wait(ambi_stream *stream, ambi_error **error) {
    TRY(stream_refuse_in_graph(stream, "wait", error));
    TRY(finish_and_gather(stream, error));
    ambi_error *fault = capture_report(stream->device, &stream->floats);
    if (!fault)
        fault = batch_take_fault(stream);
    return fault ? fail_again(error, fault) : AMBI_OK;
}

ambi_status stream_borrow(ambi_stream *stream, uint64_t bytes, Block **block, ambi_error **error) {
    *block = NULL;
    if (!bytes)
        return AMBI_OK;
    for (Block **link = stream->owner.spares; *link; link = &(*link)->next) {
        if (pool_suits(*link, bytes)) {
            *block = *link;
            *link = (*block)->next;
            return AMBI_OK;
        }
    }
    TRY(pool_take(stream->device, stream, bytes, block, error));
    (*block)->is_temporary = true;
    if (!stream_is_building_graph(stream))
        return AMBI_OK;
    const bool is_held = held_add_new(stream->owner.held, &(*block)->counted);
    counted_release(*block);
    if (!is_held)
        *block = NULL;
    return is_held ? AMBI_OK : api_fail_memory(error);
}

void stream_give_back(ambi_stream *stream, Block *block) {
    if (!block)
        return;
    block->next = *stream->owner.spares;
    *stream->owner.spares = block;
}

ambi_status stream_enter(ambi_device *device, ambi_stream **stream, ambi_error **error) {
    TRY(device_check(device, error));
    if (!*stream)
        *stream = device->default_stream;
    if ((*stream)->device != device)
        return api_fail(error, AMBI_ERROR_USAGE, "the stream belongs to another device");
    pthread_mutex_lock(&(*stream)->lock);
    floats_enter(&(*stream)->floats);
    const ambi_status status = capture_enter(*stream, error);
    return status == AMBI_OK ? AMBI_OK : stream_leave(*stream, status);
}

ambi_status stream_enter_own(ambi_stream *stream, ambi_error **error) {
    return stream ? stream_enter(stream->device, &stream, error) : fail_null(error, "the stream");
}

ambi_status stream_leave(ambi_stream *stream, ambi_status status) {
    if (stream->held.count >= stream->retire_at || stream->bytes_since_retiring >= RETIRE_BYTES)
        retire_finished(stream, false);
    capture_leave(stream);
    floats_leave(&stream->floats);
    pthread_mutex_unlock(&stream->lock);
    pool_tell_owners(&stream->device->pool);
    return status;
}

// It does not use the queue, which if it is a caller's may be gone by now.
static void free_stream(Counted *self) {
    ambi_stream *stream = (ambi_stream *)self;
    ambi_device *device = stream->device;
    Text lines = {0};
    if (reports_take_prints(device, &stream->reports, &lines, NULL) == AMBI_OK)
        capture_print_later(device, &lines);
    text_free(&lines);
    batch_gather(stream, false);
    batch_close(stream);
    retire_everything(stream);
    reports_free(device, &stream->reports);
    ambi_error_release(stream->pending);
    ambi_profile_release(stream->profile);
    free(stream->repeats);
    held_free(&stream->held);
    held_free(&stream->retiring);
    device->backend->free_queue(stream->queue);
    pthread_mutex_destroy(&stream->lock);
    free(stream);
}

// During a capture there is no way to learn when the stream's earlier work ends, and to destroy the
// queue would spoil the capture.
static void leave_to_capture(ambi_stream *stream) {
    retire_unknown(stream);
    stream->counted.destroy = free_stream;
    atomic_store(&stream->counted.references, 1);
    capture_adopt(stream);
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

    counted_release(stream->recording);
    stream->recording = NULL;
    stream_queue_for_itself(stream);
    if (capture_id(stream)) {
        leave_to_capture(stream);
        return;
    }
    floats_enter(&stream->floats);
    (void)finish_and_gather(stream, NULL);
    floats_leave(&stream->floats);
    free_stream(&stream->counted);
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
    stream_queue_for_itself(made);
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
