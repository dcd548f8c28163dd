// Lets go of what a stream's work has held, once that work is done. A stream that is passed is
// locked.
#ifndef AMBI_CORE_RETIRE_H
#define AMBI_CORE_RETIRE_H

#include "core/stream.h"

// A stream looks at its progress after so many more objects or bytes. Work on that many bytes takes
// far longer than the event that it costs.
enum { RETIRE_BATCH = 64, RETIRE_BYTES = 256 << 20 };

// With `wait` all its work finishes first, unless CUDA is capturing it.
void retire_finished(ambi_stream *stream, bool wait);
// That, for `locked` unless it is NULL, and for every stream that is not in another thread's hands.
void retire_on_all_streams(ambi_device *device, ambi_stream *locked, bool wait);
// For when the queue is known to be empty, or the device lost.
void retire_everything(ambi_stream *stream);
// For when the end of its work will never be seen: its memory will not go back to the pool.
void retire_unknown(ambi_stream *stream);

#endif
