// Makes what nothing has written in a new buffer read as zero. The clearing waits for the buffer's
// first use, which as a rule overwrites all of it and so needs none.
#ifndef AMBI_CORE_CLEARING_H
#define AMBI_CORE_CLEARING_H

#include "core/pool.h"

// For a block that is just out of the pool.
static inline void clearing_defer(Block *block, uint64_t bytes) {
    block->stale_bytes = bytes;
    atomic_store(&block->awaits_clearing, true);
}

// Before a use of a block that awaits it, which writes the first `overwritten` bytes and reads
// none. The stream is locked, or NULL for other code's use.
ambi_status clearing_settle(ambi_stream *stream, Block *block, uint64_t overwritten,
                            ambi_error **error);
// For a block that is going back to the pool.
void clearing_forget(Block *block);

#endif
