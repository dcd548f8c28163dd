// Events: points in a stream, to wait for and to time.
#include "core/batch.h"
#include "core/device.h"

#include <stdlib.h>

struct ambi_event {
    Counted counted;
    ambi_device *device;
    BackendEvent *mark;
    Batch *batch;        // or NULL
    uint64_t capture_id; // 0 unless it is a point in a graph that CUDA is capturing
};

static void destroy_event(Counted *self) {
    ambi_event *event = (ambi_event *)self;
    event->device->backend->free_event(event->mark);
    batch_release(event->device, event->batch);
    device_forget_child(event->device);
    free(event);
}

static ambi_status record(ambi_stream *stream, ambi_event **event, ambi_error **error) {
    if (stream->recording)
        return stream_refuse_in_graph(stream, "hold an event", error);
    ambi_event *made = counted_create(sizeof *made, destroy_event);
    if (!made)
        return api_fail_memory(error);
    BackendError cause = {0};
    if (!stream->device->backend->record_event(stream->queue, &made->mark, &cause)) {
        free(made);
        return fail_backend(error, &cause);
    }
    made->batch = batch_retain(stream);
    made->capture_id = capture_id(stream);
    made->device = ambi_device_retain(stream->device);
    *event = made;
    return AMBI_OK;
}

ambi_status ambi_event_record(ambi_stream *stream, ambi_event **event, ambi_error **error) {
    if (!event)
        return fail_null(error, "the place for the event");
    *event = NULL;
    TRY(stream_enter_own(stream, error));
    return stream_leave(stream, record(stream, event, error));
}

ambi_event *ambi_event_retain(ambi_event *event) {
    return counted_retain(event);
}

void ambi_event_release(ambi_event *event) {
    if (event)
        device_release_child(event->device, event);
}

static ambi_status query(ambi_event *event, bool wait, bool *reached, ambi_error **error) {
    if (!event)
        return fail_null(error, "the event");
    TRY(device_check(event->device, error));
    if (event->capture_id)
        return api_fail(error, AMBI_ERROR_USAGE,
                        "the event was recorded during %s's stream capture, so it is never "
                        "reached: only a stream can be made to follow it",
                        event->device->info.description.platform);
    DEFAULT_FLOATS(floats);
    BackendError cause = {0};
    return backend_outcome(event->device->backend->query_event(event->mark, wait, reached, &cause),
                           &cause, error);
}

ambi_status ambi_event_wait(ambi_event *event, ambi_error **error) {
    bool reached = false;
    return query(event, true, &reached, error);
}

ambi_status ambi_event_query(ambi_event *event, int *reached, ambi_error **error) {
    if (!reached)
        return fail_null(error, "the place for the answer");
    bool answer = false;
    const ambi_status status = query(event, false, &answer, error);
    *reached = answer;
    return status;
}

ambi_status ambi_event_elapsed(ambi_event *start, ambi_event *end, double *seconds,
                               ambi_error **error) {
    if (!start || !end || !seconds)
        return fail_null(error, seconds ? "an event" : "the place for the time");
    DEFAULT_FLOATS(floats);
    *seconds = 0;
    if (start->device != end->device)
        return api_fail(error, AMBI_ERROR_USAGE, "the events belong to different devices");
    TRY(ambi_event_wait(start, error));
    TRY(ambi_event_wait(end, error));
    BackendError cause = {0};
    return backend_outcome(start->device->backend->elapsed(start->mark, end->mark, seconds, &cause),
                           &cause, error);
}

// A stream joins a capture by following one of its events. CUDA answers any other attempt by
// spoiling the capture.
static ambi_status check_joining(const ambi_stream *stream, const ambi_event *event,
                                 ambi_error **error) {
    const bool is_stream_zero = (uintptr_t)ambi_stream_native(stream) <= 1;
    if (!is_stream_zero && (!stream->capture || capture_id(stream) == event->capture_id))
        return AMBI_OK;
    return api_fail(error, AMBI_ERROR_USAGE,
                    "the event was recorded during %s's stream capture, which %s cannot join",
                    event->device->info.description.platform,
                    is_stream_zero ? "stream 0" : "a stream in another capture");
}

static ambi_status hold_back(ambi_stream *stream, ambi_event *event, ambi_error **error) {
    if (stream->recording)
        return stream_refuse_in_graph(stream, "wait for an event", error);
    if (event->device != stream->device)
        return ambi_event_wait(event, error);
    if (event->batch && !batch_follow(stream, event->batch))
        return api_fail_memory(error);
    if (event->capture_id)
        TRY(check_joining(stream, event, error));
    else if (stream->capture) // a graph cannot depend on work outside it
        return ambi_event_wait(event, error);
    BackendError cause = {0};
    return backend_outcome(stream->device->backend->queue_after(stream->queue, event->mark, &cause),
                           &cause, error);
}

ambi_status ambi_stream_after(ambi_stream *stream, ambi_event *event, ambi_error **error) {
    if (!event)
        return fail_null(error, "the event");
    TRY(stream_enter_own(stream, error));
    return stream_leave(stream, hold_back(stream, event, error));
}
