// Lets the caller stop a host function, or a kernel on cpu or sim. All is under the stream's lock.
#ifndef AMBI_CORE_INTERRUPT_H
#define AMBI_CORE_INTERRUPT_H

#include "core/stream.h"

// Asks the device's callback, if it has one and has not just been asked. The context is the stream.
bool interrupt_is_wanted(void *context);

// Keeps a host function from running far ahead of the device, since what is queued cannot be taken
// back. It starts as zeros.
typedef struct {
    uint32_t queued, stride; // commands since the mark, and from one mark to the next
    BackendEvent *mark;
    int64_t marked_at;
} Throttle;

// Fails with AMBI_ERROR_INTERRUPTED if the caller wants that.
ambi_status interrupt_poll(ambi_stream *stream, Throttle *throttle, ambi_error **error);
void throttle_close(const ambi_stream *stream, Throttle *throttle);

#endif
