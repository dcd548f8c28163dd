// A caller's CUDA or HIP stream capture, whose graph Ambi neither owns nor sees replayed.
//
// What a stream's captured work uses is held, with a record of faults and a print buffer of its
// own, until CUDA says that the graph and its executable copies are gone. Since a replay may be on
// any stream, every wait on the device looks at those reports.
#ifndef AMBI_CORE_CAPTURE_H
#define AMBI_CORE_CAPTURE_H

#include "core/stream.h"

// Under the device's `reports_lock`.
typedef struct {
    Capture *first;
    // For the next wait.
    ambi_error *fault;
    Text printed;
    atomic_bool may_report; // any of those is there; may be read without the lock
    HeldSet strays;         // see capture_adopt
} Captures;

// Around each call on a locked stream. If CUDA is capturing it, what it queues between the two is
// held by the graph. After a failure there is nothing to leave.
ambi_status capture_enter(ambi_stream *stream, ambi_error **error);
void capture_leave(ambi_stream *stream);

// See Backend. Unless it is 0, the queue can be neither waited for nor given an ordinary event.
uint64_t capture_id(const ambi_stream *stream);
// For such a stream that is being closed. Its `counted` is released with the graph, or if there is
// none, with the device.
void capture_adopt(ambi_stream *stream);
// Keeps lines for the next wait.
void capture_print_later(ambi_device *device, const Text *lines);

// Frees what the graphs that are gone have held.
void capture_reclaim(ambi_device *device);
// That, and it delivers what replays have printed, and gives a fault of theirs or NULL.
ambi_error *capture_report(ambi_device *device, CallersFloats *floats);
// Once every graph is gone.
void capture_free_all(ambi_device *device);

#endif
