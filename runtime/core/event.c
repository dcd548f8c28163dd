// Events: points in a stream, to wait for and to time.
#include "core/device.h"

#include <stdlib.h>

struct ambi_event {
    Counted counted;
    ambi_device *device;
    BackendEvent *mark;
};

static void destroy_event(Counted *self) {
    ambi_event *event = (ambi_event *)self;
    event->device->backend->free_event(event->mark);
    device_forget_child(event->device);
    free(event);
}

static ambi_status record(ambi_stream *stream, ambi_event **event, ambi_error **error) {
    TRY(stream_refuse_recording(stream, "hold an event", error));
    ambi_event *made = counted_create(sizeof *made, destroy_event);
    if (!made)
        return api_fail_memory(error);
    BackendError cause = {0};
    if (!stream->device->backend->record_event(stream->queue, &made->mark, &cause)) {
        free(made);
        return fail_backend(error, &cause);
    }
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

static ambi_status hold_back(ambi_stream *stream, ambi_event *event, ambi_error **error) {
    TRY(stream_refuse_recording(stream, "wait for an event", error));
    if (event->device != stream->device)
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
