// A device's memory, in blocks that wait in a pool between uses.
#ifndef AMBI_CORE_POOL_H
#define AMBI_CORE_POOL_H

#include "backends/backend.h"
#include "core/handle.h"
#include "os/threads.h"

enum { SIZE_CLASSES = 512, UNPOOLED = -1 };

typedef struct Batch Batch;

// It does not count its device. Streams hold it while their work needs it, so once its last
// reference is gone it is idle.
typedef struct Block Block;
struct Block {
    Counted counted;
    ambi_device *device;
    BackendMemory *memory;
    uint64_t bytes;
    _Atomic int size_class;
    // Used by one stream only, whose order protects it, so no launch has to hold it.
    bool is_temporary;
    _Atomic(Batch *) writer; // counted; see batch.h

    // See clearing.h. The flag may be read without the device's `clearing_lock`.
    atomic_bool awaits_clearing;
    uint64_t stale_bytes;
    BackendEvent *cleared;
    const ambi_stream *cleared_on; // only compared

    ambi_done_callback *done;
    void *done_context;
    Block *next; // while it waits in a list
};

typedef struct {
    pthread_mutex_t lock; // taken last
    Block *idle[SIZE_CLASSES];
    _Atomic(Block *) finished; // wrapped ones, whose owners have yet to be told
} Pool;

// `bytes` is not 0. `locked` is the stream whose lock the caller holds, or NULL.
ambi_status pool_take(ambi_device *device, ambi_stream *locked, uint64_t bytes, Block **block,
                      ambi_error **error);
ambi_status pool_take_pinned(ambi_device *device, uint64_t bytes, Block **block,
                             ambi_error **error);
// If `bytes` is 0 the block has no memory.
ambi_status pool_wrap(ambi_device *device, void *native, uint64_t bytes, Block **block,
                      ambi_error **error);
// Whether a block is what pool_take would give for so many bytes.
bool pool_suits(const Block *block, uint64_t bytes);
// If the object is a block of the pool's, it will go back to the driver instead, which keeps memory
// from its next user until the device has done with it.
void pool_disown(Counted *object);
void pool_trim(ambi_device *device);
// Calls the owners of wrapped memory that is no longer needed. Under no lock, since they may take
// their own, or release handles.
void pool_tell_owners(Pool *pool);

#endif
