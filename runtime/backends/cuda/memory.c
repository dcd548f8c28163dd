// Device memory, and the copies and fills of it.
#include "backends/cuda/objects.h"

#include <stdlib.h>
#include <string.h>

enum { STAGING_BYTES = 64 * SMALL_WRITE };

typedef struct {
    BackendMemory base;
    bool is_owned;
} CudaMemory;

static CUresult allocate_mapped(const CudaFunctions *api, size_t bytes, void **host,
                                CUdeviceptr *address) {
    CUresult result = api->cuMemHostAlloc(host, bytes, CU_MEMHOSTALLOC_DEVICEMAP);
    if (result != CUDA_SUCCESS)
        return result;
    result = api->cuMemHostGetDevicePointer(address, *host, 0);
    if (result != CUDA_SUCCESS)
        api->cuMemFreeHost(*host);
    return result;
}

// A mailbox in host memory costs a launch nothing until a kernel writes to it, and needs no copy.
static CUresult allocate_kind(const CudaDevice *gpu, MemoryKind kind, size_t bytes, void **host,
                              CUdeviceptr *address) {
    const CudaFunctions *api = &gpu->context.driver->api;
    if (kind == MEMORY_PINNED)
        return api->cuMemHostAlloc(host, bytes, CU_MEMHOSTALLOC_PORTABLE);
    if (kind == MEMORY_MAILBOX && gpu->maps_host_memory)
        return allocate_mapped(api, bytes, host, address);
    return api->cuMemAlloc(address, bytes);
}

bool cuda_allocate(BackendDevice *device, MemoryKind kind, uint64_t bytes, BackendMemory **memory,
                   BackendError *error) {
    const CudaDevice *own = (CudaDevice *)device;
    CudaMemory *made = loader_allocate(sizeof *made, error);
    if (!made)
        return false;
    CUresult result;
    void *host = NULL;
    CUdeviceptr address = 0;
    CUDA_CALL_IN(own->context, result, allocate_kind(own, kind, bytes, &host, &address));
    if (result != CUDA_SUCCESS) {
        free(made);
        return cuda_fail(
            own->context.driver, result,
            kind == MEMORY_PINNED ? "allocate pinned memory" : "allocate device memory", error);
    }
    *made = (CudaMemory){
        .base = {.native = (void *)(uintptr_t)address, .host = host, .address = address},
        .is_owned = true};
    *memory = &made->base;
    return true;
}

static bool check_foreign_pointer(const CudaDevice *gpu, void *pointer, uint64_t bytes,
                                  PointerFacts *facts, BackendError *error) {
    const CudaDriver *driver = gpu->context.driver;
    const uint32_t index = gpu->base.description.index;
    CUresult result;
    CUDA_CALL_IN(gpu->context, result, driver->ask_about_pointer(pointer, bytes, facts));
    if (result != CUDA_SUCCESS)
        return cuda_fail(driver, result, "look up the pointer", error);
    if (!facts->is_known)
        return backend_fail(error, BACKEND_REFUSED,
                            "the pointer is not to memory that %s allocated or registered",
                            driver->name);
    if (facts->has_owner && facts->owner != (int)index)
        return backend_fail(error, BACKEND_REFUSED,
                            "the pointer is to memory of %s:%d, not of %s:%u",
                            driver->backend->name, facts->owner, driver->backend->name, index);
    if (facts->room && bytes > facts->room)
        return backend_fail(error, BACKEND_REFUSED,
                            "the allocation has %llu bytes from the pointer on, not %llu",
                            (unsigned long long)facts->room, (unsigned long long)bytes);
    return true;
}

bool cuda_wrap_memory(BackendDevice *device, void *native, uint64_t bytes, BackendMemory **memory,
                      BackendError *error) {
    PointerFacts facts = {0};
    CudaMemory *made = check_foreign_pointer((CudaDevice *)device, native, bytes, &facts, error)
                           ? loader_allocate(sizeof *made, error)
                           : NULL;
    if (!made)
        return false;
    made->base = (BackendMemory){
        .native = native, .address = (uintptr_t)native, .is_remote = facts.is_remote};
    *memory = &made->base;
    return true;
}

void cuda_free_memory(BackendDevice *device, BackendMemory *memory) {
    if (((CudaMemory *)memory)->is_owned)
        CUDA_FREE_IN(((CudaDevice *)device)->context, memory->host
                                                          ? api->cuMemFreeHost(memory->host)
                                                          : api->cuMemFree(memory->address));
    free(memory);
}

// CUDA does not promise to have read the source of an asynchronous copy when the call returns.
static const void *stage(CudaQueue *queue, const void *from, size_t bytes, BackendError *error) {
    if (!queue->staging && !(queue->staging = loader_allocate(STAGING_BYTES, error)))
        return NULL;
    if (bytes > STAGING_BYTES - queue->staged_bytes && !cuda_finish((BackendQueue *)queue, error))
        return NULL;
    char *copy = queue->staging + queue->staged_bytes;
    queue->staged_bytes += bytes;
    return memcpy(copy, from, bytes);
}

bool cuda_write(BackendQueue *queue, BackendMemory *to, uint64_t offset, const void *from,
                uint64_t bytes, bool borrowed, BackendError *error) {
    CudaQueue *own = (CudaQueue *)queue;
    if (borrowed && !(from = stage(own, from, bytes, error)))
        return false;
    CUresult result;
    CUDA_CALL_IN(own->context, result,
                 api->cuMemcpyHtoDAsync(to->address + offset, from, bytes, own->stream));
    return cuda_check(own->context.driver, result, "copy to the device", error);
}

bool cuda_read(BackendQueue *queue, void *to, BackendMemory *from, uint64_t offset, uint64_t bytes,
               bool awaited, BackendError *error) {
    (void)awaited;
    const CudaQueue *own = (CudaQueue *)queue;
    CUresult result;
    CUDA_CALL_IN(own->context, result,
                 api->cuMemcpyDtoHAsync(to, from->address + offset, bytes, own->stream));
    return cuda_check(own->context.driver, result, "copy from the device", error);
}

bool cuda_copy(BackendQueue *queue, BackendMemory *to, uint64_t to_offset, BackendMemory *from,
               uint64_t from_offset, uint64_t bytes, BackendError *error) {
    const CudaQueue *own = (CudaQueue *)queue;
    CUresult result;
    CUDA_CALL_IN(own->context, result,
                 api->cuMemcpyDtoDAsync(to->address + to_offset, from->address + from_offset, bytes,
                                        own->stream));
    return cuda_check(own->context.driver, result, "copy on the device", error);
}

static CUresult queue_fill(const CudaFunctions *api, CUstream stream, CUdeviceptr to,
                           const void *pattern, uint32_t pattern_bytes, size_t bytes) {
    union {
        uint8_t byte;
        uint16_t half;
        uint32_t word;
    } value = {0};
    memcpy(&value, pattern, pattern_bytes);
    switch (pattern_bytes) {
    case 1: return api->cuMemsetD8Async(to, value.byte, bytes, stream);
    case 2: return api->cuMemsetD16Async(to, value.half, bytes / 2, stream);
    default: return api->cuMemsetD32Async(to, value.word, bytes / 4, stream);
    }
}

bool cuda_fill(BackendQueue *queue, BackendMemory *to, uint64_t offset, const void *pattern,
               uint32_t pattern_bytes, uint64_t bytes, BackendError *error) {
    const CudaQueue *own = (CudaQueue *)queue;
    CUresult result;
    CUDA_CALL_IN(own->context, result,
                 queue_fill(api, own->stream, to->address + offset, pattern, pattern_bytes, bytes));
    return cuda_check(own->context.driver, result, "fill device memory", error);
}
