// A device's memory, in blocks that wait in a pool between uses.
#include "core/pool.h"

#include "core/batch.h"
#include "core/clearing.h"
#include "core/device.h"
#include "core/retire.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    SMALLEST_BLOCK = 256,
    CLASS_BITS = 3, // eight sizes to each doubling, so that at most an eighth is wasted
    IDLE_SHARE = 4, // before more is allocated, idle memory past a quarter of the device's is freed
};

static int size_class_of(uint64_t bytes, uint64_t *rounded) {
    const uint64_t last = (bytes < SMALLEST_BLOCK ? SMALLEST_BLOCK : bytes) - 1;
    const int shift = 63 - __builtin_clzll(last) - CLASS_BITS;
    const uint64_t steps = last >> shift;
    *rounded = (steps + 1) << shift;
    return (shift << CLASS_BITS) + (int)steps - (1 << CLASS_BITS);
}

bool pool_suits(const Block *block, uint64_t bytes) {
    uint64_t rounded;
    return block->bytes == bytes || block->size_class == size_class_of(bytes, &rounded);
}

static void free_block(Block *block) {
    ambi_device *device = block->device;
    device_count(device, AMBI_COUNT_BYTES_HELD, -(int64_t)block->bytes);
    device->backend->free_memory(device->driver, block->memory);
    free(block);
}

static void destroy_device_block(Counted *self) {
    Block *block = (Block *)self;
    batch_release(block->device, atomic_exchange(&block->writer, NULL));
    clearing_forget(block);
    if (block->size_class == UNPOOLED) {
        free_block(block);
        return;
    }
    Pool *pool = &block->device->pool;
    block->is_temporary = false;
    device_count(block->device, AMBI_COUNT_BYTES_IDLE, (int64_t)block->bytes);
    pthread_mutex_lock(&pool->lock);
    block->next = pool->idle[block->size_class];
    pool->idle[block->size_class] = block;
    pthread_mutex_unlock(&pool->lock);
}

void pool_disown(Counted *object) {
    if (object->destroy == destroy_device_block)
        ((Block *)object)->size_class = UNPOOLED;
}

static void destroy_foreign_block(Counted *self) {
    Block *block = (Block *)self;
    ambi_device *device = block->device;
    batch_release(device, block->writer);
    if (block->memory)
        device->backend->free_memory(device->driver, block->memory);
    if (!block->done) {
        free(block);
        return;
    }
    block->next = atomic_load(&device->pool.finished);
    while (!atomic_compare_exchange_weak(&device->pool.finished, &block->next, block))
        continue;
}

void pool_tell_owners(Pool *pool) {
    if (!atomic_load_explicit(&pool->finished, memory_order_relaxed))
        return;
    Block *block = atomic_exchange(&pool->finished, NULL);
    while (block) {
        Block *next = block->next;
        block->done(block->done_context);
        free(block);
        block = next;
    }
}

static Block *take_idle(ambi_device *device, int size_class) {
    Pool *pool = &device->pool;
    pthread_mutex_lock(&pool->lock);
    Block *block = pool->idle[size_class];
    if (block)
        pool->idle[size_class] = block->next;
    pthread_mutex_unlock(&pool->lock);
    if (block) {
        atomic_store(&block->counted.references, 1);
        device_count(device, AMBI_COUNT_BYTES_IDLE, -(int64_t)block->bytes);
    }
    return block;
}

void pool_trim(ambi_device *device) {
    for (int size_class = 0; size_class < SIZE_CLASSES; size_class++)
        for (Block *block; (block = take_idle(device, size_class));)
            free_block(block);
}

static Block *new_block(ambi_device *device, uint64_t bytes, void (*destroy)(Counted *self)) {
    Block *block = counted_create(sizeof *block, destroy);
    if (block) {
        block->device = device;
        block->bytes = bytes;
        block->size_class = UNPOOLED;
    }
    return block;
}

static Block *allocate_block(ambi_device *device, uint64_t bytes, int size_class,
                             BackendError *cause) {
    Block *block = new_block(device, bytes, destroy_device_block);
    if (!block) {
        backend_fail(cause, BACKEND_OUT_OF_MEMORY, "out of memory");
        return NULL;
    }
    if (!device->backend->allocate(device->driver, MEMORY_DEVICE, bytes, &block->memory, cause)) {
        free(block);
        return NULL;
    }
    block->size_class = size_class;
    device_count(device, AMBI_COUNT_BYTES_HELD, (int64_t)bytes);
    device_count(device, AMBI_COUNT_ALLOCATIONS, 1);
    return block;
}

// Some drivers grant more than there is, and fail only when it is used.
static bool has_room(ambi_device *device, uint64_t bytes) {
    const DeviceDescription *limits = &device->info.description;
    if ((uint64_t)ambi_device_counter(device, AMBI_COUNT_BYTES_IDLE) >
        limits->memory_bytes / IDLE_SHARE)
        pool_trim(device);
    const uint64_t held = (uint64_t)ambi_device_counter(device, AMBI_COUNT_BYTES_HELD);
    return bytes <= limits->max_allocation && held + bytes <= limits->memory_bytes;
}

static ambi_status take_under_pressure(ambi_device *device, ambi_stream *locked, uint64_t bytes,
                                       Block **block, ambi_error **error) {
    uint64_t rounded;
    const int size_class = size_class_of(bytes, &rounded);
    retire_on_all_streams(device, locked, true);
    if ((*block = take_idle(device, size_class)))
        return AMBI_OK;
    pool_trim(device);
    BackendError cause = {0};
    if (has_room(device, rounded) && (*block = allocate_block(device, rounded, size_class, &cause)))
        return AMBI_OK;
    backend_error_free(&cause);
    *block = allocate_block(device, bytes, UNPOOLED, &cause);
    return backend_outcome(*block, &cause, error);
}

ambi_status pool_take(ambi_device *device, ambi_stream *locked, uint64_t bytes, Block **block,
                      ambi_error **error) {
    const uint64_t largest = device->info.description.max_allocation;
    if (bytes > largest)
        return api_fail(error, AMBI_ERROR_MEMORY,
                        "out of memory: %" PRIu64 " bytes are more than the %" PRIu64
                        " that %s allows in one buffer",
                        bytes, largest, device->info.id);
    uint64_t rounded;
    const int size_class = size_class_of(bytes, &rounded);
    if ((*block = take_idle(device, size_class)))
        return AMBI_OK;
    retire_on_all_streams(device, locked, false);
    if ((*block = take_idle(device, size_class)))
        return AMBI_OK;
    if (has_room(device, rounded)) {
        BackendError cause = {0};
        *block = allocate_block(device, rounded, size_class, &cause);
        if (*block || cause.status != BACKEND_OUT_OF_MEMORY)
            return backend_outcome(*block, &cause, error);
        backend_error_free(&cause);
    }
    return take_under_pressure(device, locked, bytes, block, error);
}

static ambi_status keep_if_made(bool made, Block **block, BackendError *cause, ambi_error **error) {
    if (!made) {
        free(*block);
        *block = NULL;
    }
    return backend_outcome(made, cause, error);
}

ambi_status pool_take_pinned(ambi_device *device, uint64_t bytes, Block **block,
                             ambi_error **error) {
    if (!(*block = new_block(device, bytes, destroy_foreign_block)))
        return api_fail_memory(error);
    BackendError cause = {0};
    const bool made =
        device->backend->allocate(device->driver, MEMORY_PINNED, bytes, &(*block)->memory, &cause);
    return keep_if_made(made, block, &cause, error);
}

ambi_status pool_wrap(ambi_device *device, void *native, uint64_t bytes, Block **block,
                      ambi_error **error) {
    if (!(*block = new_block(device, bytes, destroy_foreign_block)))
        return api_fail_memory(error);
    BackendError cause = {0};
    const bool made = !bytes || device->backend->wrap_memory(device->driver, native, bytes,
                                                             &(*block)->memory, &cause);
    return keep_if_made(made, block, &cause, error);
}
