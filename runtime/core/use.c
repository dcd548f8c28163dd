// All that a stream must see to when its next command uses a block.
#include "core/use.h"

#include "core/batch.h"
#include "core/clearing.h"
#include "core/command.h"
#include "core/failure.h"

static bool hold(ambi_stream *stream, Block *block) {
    if (held_has(stream->owner.held, &block->counted))
        return true;
    stream->bytes_since_retiring += block->bytes;
    return held_add_new(stream->owner.held, &block->counted);
}

static ambi_status use(ambi_stream *stream, Block *block, bool is_written, uint64_t overwritten,
                       ambi_error **error) {
    if (!block->is_temporary &&
        (!hold(stream, block) ||
         !(stream->recording ? graph_note_use(stream->recording, block, is_written)
                             : batch_trace(stream, block, is_written))))
        return api_fail_memory(error);
    return atomic_load(&block->awaits_clearing) ? clearing_settle(stream, block, overwritten, error)
                                                : AMBI_OK;
}

ambi_status use_to_read(ambi_stream *stream, Block *block, ambi_error **error) {
    return use(stream, block, false, 0, error);
}

ambi_status use_to_write(ambi_stream *stream, Block *block, uint64_t offset, uint64_t bytes,
                         ambi_error **error) {
    return use(stream, block, true, offset ? 0 : bytes, error);
}
