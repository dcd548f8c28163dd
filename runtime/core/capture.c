// A caller's CUDA or HIP stream capture, whose graph Ambi neither owns nor sees replayed.
#include "core/capture.h"

#include "core/device.h"

#include <stdlib.h>

// One stream's part in one capture. The device's list counts it, and so does a call in progress.
struct Capture {
    Counted counted;
    ambi_device *device;
    uint64_t id;
    const ambi_stream *stream; // only compared
    HeldSet held;
    Block *spares;
    Reports reports;
    atomic_bool is_graph_gone;
    Capture *next;
};

static void destroy_capture(Counted *self) {
    Capture *capture = (Capture *)self;
    held_free(&capture->held);
    reports_free(capture->device, &capture->reports);
    free(capture);
}

// On a thread of CUDA's, which must not call CUDA.
static void note_graph_gone(void *context) {
    Capture *capture = context;
    ambi_device *device = capture->device;
    atomic_store(&capture->is_graph_gone, true);
    device_drop_graph(device);
}

static Capture *find_capture(ambi_stream *stream, uint64_t id) {
    pthread_mutex_lock(&stream->device->reports_lock);
    Capture *capture = stream->device->captures.first;
    while (capture && (capture->id != id || capture->stream != stream))
        capture = capture->next;
    counted_retain(capture);
    pthread_mutex_unlock(&stream->device->reports_lock);
    return capture;
}

static ambi_status add_capture(ambi_stream *stream, uint64_t id, Capture **result,
                               ambi_error **error) {
    ambi_device *device = stream->device;
    capture_reclaim(device);
    Capture *capture = counted_create(sizeof *capture, destroy_capture);
    if (!capture)
        return api_fail_memory(error);
    capture->device = device;
    capture->stream = stream;
    capture->held.epoch = device_new_epoch(device);
    atomic_fetch_add(&device->keepers, 1);
    BackendError cause = {0};
    const bool is_tied =
        device->backend->tie_to_capture(stream->queue, note_graph_gone, capture, &cause);
    // It is listed even after a failure, since the callback may be yet to come.
    capture->id = is_tied ? id : 0;
    *result = is_tied ? counted_retain(capture) : NULL;
    pthread_mutex_lock(&device->reports_lock);
    capture->next = device->captures.first;
    device->captures.first = capture;
    device->captures.may_report = true;
    pthread_mutex_unlock(&device->reports_lock);
    return backend_outcome(is_tied, &cause, error);
}

uint64_t capture_id(const ambi_stream *stream) {
    const Backend *backend = stream->device->backend;
    return backend->capture_id ? backend->capture_id(stream->queue) : 0;
}

ambi_status capture_enter(ambi_stream *stream, ambi_error **error) {
    const uint64_t id = stream->recording ? 0 : capture_id(stream);
    if (!id)
        return AMBI_OK;
    if (id == CAPTURE_BARS_QUEUE)
        return api_fail(error, AMBI_ERROR_USAGE,
                        "the stream cannot be used until %s's stream capture is ended: either its "
                        "capture has failed, or it is stream 0 and a blocking stream is captured",
                        stream->device->info.description.platform);
    if (!(stream->capture = find_capture(stream, id)))
        TRY(add_capture(stream, id, &stream->capture, error));
    if (stream->capture)
        stream->owner =
            (Owner){&stream->capture->held, &stream->capture->spares, &stream->capture->reports};
    return AMBI_OK;
}

void capture_leave(ambi_stream *stream) {
    if (!stream->capture)
        return;
    stream_queue_for_itself(stream);
    counted_release(stream->capture);
    stream->capture = NULL;
}

// If memory runs out the stream is never freed, since its work may still be running.
void capture_adopt(ambi_stream *stream) {
    ambi_device *device = stream->device;
    (void)capture_enter(stream, NULL);
    Capture *capture = stream->capture;
    stream->capture = NULL;
    pthread_mutex_lock(&device->reports_lock);
    if (held_add_new(capture ? &capture->held : &device->captures.strays, &stream->counted))
        counted_release(stream);
    pthread_mutex_unlock(&device->reports_lock);
    counted_release(capture);
}

void capture_print_later(ambi_device *device, const Text *lines) {
    if (!lines->length)
        return;
    pthread_mutex_lock(&device->reports_lock);
    text_append(&device->captures.printed, lines->data, lines->length);
    device->captures.may_report = true;
    pthread_mutex_unlock(&device->reports_lock);
}

// False if there was no room for a fault that it may hold.
static bool take_reports(Captures *all, Capture *capture) {
    ambi_device *device = capture->device;
    if (all->fault)
        return !capture->reports.may_have_faulted && !capture->reports.may_have_printed;
    if (reports_take_prints(device, &capture->reports, &all->printed, &all->fault) != AMBI_OK)
        return false;
    all->fault = reports_take_fault(device, &capture->reports, false);
    return true;
}

static void collect(ambi_device *device, bool is_wait) {
    Captures *all = &device->captures;
    Capture *finished = NULL;
    pthread_mutex_lock(&device->reports_lock);
    for (Capture **link = &all->first; *link;) {
        Capture *capture = *link;
        const bool is_gone = atomic_load(&capture->is_graph_gone);
        if ((is_gone || is_wait) && take_reports(all, capture) && is_gone) {
            *link = capture->next;
            capture->next = finished;
            finished = capture;
        } else {
            link = &capture->next;
        }
    }
    pthread_mutex_unlock(&device->reports_lock);
    while (finished) {
        Capture *next = finished->next;
        counted_release(finished);
        finished = next;
    }
}

void capture_reclaim(ambi_device *device) {
    if (device->captures.may_report)
        collect(device, false);
}

ambi_error *capture_report(ambi_device *device, CallersFloats *floats) {
    Captures *all = &device->captures;
    if (!all->may_report)
        return NULL;
    collect(device, true);
    pthread_mutex_lock(&device->reports_lock);
    ambi_error *fault = all->fault;
    Text printed = all->printed;
    all->fault = NULL;
    all->printed = (Text){0};
    all->may_report = all->first != NULL;
    pthread_mutex_unlock(&device->reports_lock);
    device_print(device, floats, printed.data, printed.length);
    if (printed.failed && !fault)
        (void)api_fail_memory(&fault);
    text_free(&printed);
    return fault;
}

void capture_free_all(ambi_device *device) {
    Captures *all = &device->captures;
    while (all->first) {
        Capture *capture = all->first;
        all->first = capture->next;
        counted_release(capture);
    }
    held_free(&all->strays);
    ambi_error_release(all->fault);
    text_free(&all->printed);
}
