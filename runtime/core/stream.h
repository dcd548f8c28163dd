// A queue of work, with all that the work needs kept alive until it is done.
#ifndef AMBI_CORE_STREAM_H
#define AMBI_CORE_STREAM_H

#include "api/for_runtime.h"
#include "core/pool.h"
#include "core/reports.h"

typedef struct Recording Recording;
typedef struct Repeats Repeats;
typedef struct Capture Capture;

// Whom the work that is now being queued belongs to: the stream itself, or a graph.
typedef struct {
    HeldSet *held;
    Block **spares; // a graph's are in its `held`, and the list does not count them
    Reports *reports;
} Owner;

struct ambi_stream {
    Counted counted; // unused in a default stream, whose references are its device's
    ambi_device *device;
    BackendQueue *queue;
    ambi_stream *next; // of the device's

    pthread_mutex_t lock; // for the rest, and for the queue
    CallersFloats floats; // of the thread that has entered it
    HeldSet held;
    // So that a stream that is never waited for still lets go, `held` becomes `retiring` from time
    // to time, which is emptied once an event shows its work to be done.
    HeldSet retiring;
    BackendEvent *retiring_done;
    size_t retire_at;
    uint64_t bytes_since_retiring;
    Block *spares; // temporaries that later work on this stream may use at once
    Reports reports;
    Owner owner;
    Batch *batch;        // or NULL
    ambi_error *pending; // a driver's, for the next wait
    Recording *recording;
    Capture *capture; // only during a call
    Repeats *repeats;
    ambi_profile *profile; // or NULL
    int64_t asked_at;      // when the device's interrupt callback last returned
    BackendError cause;    // zeros between commands, so that a launch need not clear one
};

// `native` points at a caller's queue to wrap, or is NULL.
ambi_status stream_open(ambi_device *device, void *const *native, ambi_stream **stream,
                        ambi_error **error);
void stream_close(ambi_stream *stream);

// Locks `*stream`, for which NULL means the device's default, and enters the default floats.
ambi_status stream_enter(ambi_device *device, ambi_stream **stream, ambi_error **error);
// The same where only the stream names the device.
ambi_status stream_enter_own(ambi_stream *stream, ambi_error **error);
// Unlocks it, and passes `status` on.
ambi_status stream_leave(ambi_stream *stream, ambi_status status);

// The rest are called under the lock.

static inline void stream_queue_for_itself(ambi_stream *stream) {
    stream->owner = (Owner){&stream->held, &stream->spares, &stream->reports};
}

// It is recording one of Ambi's, or CUDA is capturing it.
static inline bool stream_is_building_graph(const ambi_stream *stream) {
    return stream->owner.held != &stream->held;
}

// Before a launch of a kernel that has checks or prints.
ambi_status stream_expect(ambi_stream *stream, const Build *build, ambi_error **error);
// Fails if the stream is building a graph.
ambi_status stream_refuse_in_graph(const ambi_stream *stream, const char *what, ambi_error **error);
// "the stream is recording a graph", or the like.
const char *stream_describe_graph(const ambi_stream *stream);
// Whether a wait could end in an error that has already happened.
bool stream_may_fail(const ambi_stream *stream);
ambi_status stream_wait(ambi_stream *stream, ambi_error **error);
// Waits, but leaves faults and prints for stream_wait.
ambi_status stream_drain(ambi_stream *stream, ambi_error **error);
// Keeps the first such error for the next wait.
void stream_defer(ambi_stream *stream, BackendError *cause);

// Memory for this stream alone. With no bytes it is NULL.
ambi_status stream_borrow(ambi_stream *stream, uint64_t bytes, Block **block, ambi_error **error);
void stream_give_back(ambi_stream *stream, Block *block);

#endif
