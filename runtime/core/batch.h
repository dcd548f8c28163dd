// Follows a fault to all that it may have fed.
//
// A batch is a stream's work between two waits, if any of that may fault or follow from a fault.
// Each block names the batch that last wrote it, and each event the one that it was recorded in. A
// stream that uses either makes that batch a source of its own, and its wait looks for a fault in
// all of them. The first wait to find a fault takes it.
//
// A stream that is passed is locked. The rest is under the device's `reports_lock`.
#ifndef AMBI_CORE_BATCH_H
#define AMBI_CORE_BATCH_H

#include "core/stream.h"

// These give false if memory ran out.

// Sees to it that the stream has a batch.
bool batch_open(ambi_stream *stream);
// `source` may be NULL.
bool batch_follow(ambi_stream *stream, Batch *source);
bool batch_trace_change(ambi_stream *stream, Block *block, bool is_written);

static inline bool batch_trace(ambi_stream *stream, Block *block, bool is_written) {
    const Batch *writer = atomic_load_explicit(&block->writer, memory_order_relaxed);
    return writer == stream->batch || (!writer && !is_written) ||
           batch_trace_change(stream, block, is_written);
}

// A reference to the stream's batch, or NULL.
Batch *batch_retain(ambi_stream *stream);
void batch_release(ambi_device *device, Batch *batch);

// Moves any fault from the stream's reports to its batch. See reports_take_fault.
void batch_gather(ambi_stream *stream, bool is_finished);
// For sim, which has no record. The batch is open, and takes over the error.
void batch_set_fault(ambi_stream *stream, ambi_error *fault);
bool batch_has_fault(ambi_stream *stream);

// After a wait: a fault of the batch or its sources, or NULL. The batch ends once none is left.
ambi_error *batch_take_fault(ambi_stream *stream);
// When the stream goes. A fault then lasts as long as what it fed.
void batch_close(ambi_stream *stream);
void batch_free_spares(ambi_device *device);

#endif
