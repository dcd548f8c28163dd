// All that a stream must see to when its next command uses a block.
//
// Call these under the stream's lock, just before queueing the work, with nothing taken from the
// pool between; and for what a command reads before what it writes.
#ifndef AMBI_CORE_USE_H
#define AMBI_CORE_USE_H

#include "core/stream.h"

ambi_status use_to_read(ambi_stream *stream, Block *block, ambi_error **error);
// The command is sure to write `bytes` from `offset`, without reading them.
ambi_status use_to_write(ambi_stream *stream, Block *block, uint64_t offset, uint64_t bytes,
                         ambi_error **error);

#endif
