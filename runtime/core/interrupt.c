// Lets the caller stop a host function, or a kernel on cpu or sim.
#include "core/interrupt.h"

#include "core/device.h"
#include "os/threads.h"

enum {
    PERIOD = 10 * 1000 * 1000, // in nanoseconds; a callback may have to take an interpreter's lock
    FIRST_STRIDE = 16,         // a function that queues less than twice this never waits
    LONGEST_STRIDE = 64,
};

void ambi_device_set_interrupt(ambi_device *device, ambi_interrupt_callback *callback,
                               void *context) {
    if (device_check(device, NULL) != AMBI_OK)
        return;
    pthread_mutex_lock(&device->settings_lock);
    device->interrupt = callback;
    device->interrupt_context = context;
    pthread_mutex_unlock(&device->settings_lock);
}

bool interrupt_is_wanted(void *context) {
    ambi_stream *stream = context;
    ambi_device *device = stream->device;
    if (!device->interrupt || monotonic_now() - stream->asked_at < PERIOD)
        return false;
    pthread_mutex_lock(&device->settings_lock);
    ambi_interrupt_callback *ask = device->interrupt;
    void *ask_context = device->interrupt_context;
    pthread_mutex_unlock(&device->settings_lock);
    floats_leave(&stream->floats);
    const bool is_wanted = ask && ask(ask_context);
    floats_enter(&stream->floats);
    stream->asked_at = monotonic_now();
    return is_wanted;
}

void throttle_close(const ambi_stream *stream, Throttle *throttle) {
    if (throttle->mark)
        stream->device->backend->free_event(throttle->mark);
    throttle->mark = NULL;
}

// Waits for the stride before the last, so that the device never runs dry, and makes a stride's
// work take about one period.
static bool move_mark(ambi_stream *stream, Throttle *throttle, BackendError *cause) {
    const Backend *backend = stream->device->backend;
    bool reached = false;
    if (throttle->mark && !backend->query_event(throttle->mark, true, &reached, cause))
        return false;
    const int64_t now = monotonic_now(), taken = now - throttle->marked_at;
    const int64_t fitting = throttle->stride * (int64_t)PERIOD / (taken + 1) + 1;
    if (throttle->mark)
        throttle->stride =
            fitting < 2 * (int64_t)throttle->stride ? (uint32_t)fitting : 2 * throttle->stride;
    if (throttle->stride > LONGEST_STRIDE)
        throttle->stride = LONGEST_STRIDE;
    throttle_close(stream, throttle);
    throttle->queued = 0;
    throttle->marked_at = now;
    return backend->record_event(stream->queue, &throttle->mark, cause);
}

ambi_status interrupt_poll(ambi_stream *stream, Throttle *throttle, ambi_error **error) {
    if (!stream->device->interrupt)
        return AMBI_OK;
    if (!throttle->stride)
        throttle->stride = FIRST_STRIDE;
    if (throttle->queued >= throttle->stride && !stream_is_building_graph(stream))
        TRY(backend_outcome(move_mark(stream, throttle, &stream->cause), &stream->cause, error));
    return interrupt_is_wanted(stream) ? api_fail(error, AMBI_ERROR_INTERRUPTED, "interrupted")
                                       : AMBI_OK;
}
