// CUDA memory, and the copies and fills of it.
#include "backends/cuda/objects.h"

#include <stdlib.h>
#include <string.h>

enum { STAGING_BYTES = 64 * SMALL_WRITE };

typedef struct {
    BackendMemory base;
    bool is_owned;
} CudaMemory;

// What the driver knows of an address: all zeros if it is not one of its own.
typedef struct {
    unsigned memory_type, is_managed;
    int device_index;
    CUdeviceptr range_start;
    size_t range_bytes;
} PointerFacts;

static CUresult ask_about_pointer(const void *pointer, PointerFacts *facts) {
    CUpointer_attribute questions[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
        CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    void *answers[] = {&facts->memory_type, &facts->is_managed, &facts->device_index,
                       &facts->range_start, &facts->range_bytes};
    return cuda_api.cuPointerGetAttributes(COUNT_OF(questions), questions, answers,
                                           (uintptr_t)pointer);
}

static CUresult allocate_mapped(size_t bytes, void **host, CUdeviceptr *address) {
    CUresult result = cuda_api.cuMemHostAlloc(host, bytes, CU_MEMHOSTALLOC_DEVICEMAP);
    if (result != CUDA_SUCCESS)
        return result;
    result = cuda_api.cuMemHostGetDevicePointer(address, *host, 0);
    if (result != CUDA_SUCCESS)
        cuda_api.cuMemFreeHost(*host);
    return result;
}

// A mailbox in host memory costs a launch nothing until a kernel writes to it, and needs no copy.
static CUresult allocate_kind(const CudaDevice *gpu, MemoryKind kind, size_t bytes, void **host,
                              CUdeviceptr *address) {
    if (kind == MEMORY_PINNED)
        return cuda_api.cuMemHostAlloc(host, bytes, CU_MEMHOSTALLOC_PORTABLE);
    if (kind == MEMORY_MAILBOX && gpu->maps_host_memory)
        return allocate_mapped(bytes, host, address);
    return cuda_api.cuMemAlloc(address, bytes);
}

bool cuda_allocate(BackendDevice *device, MemoryKind kind, uint64_t bytes, BackendMemory **memory,
                   BackendError *error) {
    CudaMemory *made = loader_allocate(sizeof *made, error);
    if (!made)
        return false;
    CUresult result;
    void *host = NULL;
    CUdeviceptr address = 0;
    CUDA_CALL_IN(device->native_context, result,
                 allocate_kind((CudaDevice *)device, kind, bytes, &host, &address));
    if (result != CUDA_SUCCESS) {
        free(made);
        return cuda_fail(
            result, kind == MEMORY_PINNED ? "allocate pinned memory" : "allocate device memory",
            error);
    }
    *made = (CudaMemory){
        .base = {.native = (void *)(uintptr_t)address, .host = host, .address = address},
        .is_owned = true};
    *memory = &made->base;
    return true;
}

static bool check_foreign_pointer(BackendDevice *device, void *pointer, uint64_t bytes,
                                  BackendError *error) {
    CUresult result;
    PointerFacts facts = {0};
    CUDA_CALL_IN(device->native_context, result, ask_about_pointer(pointer, &facts));
    if (result != CUDA_SUCCESS)
        return cuda_fail(result, "look up the pointer", error);
    if (!facts.memory_type)
        return backend_fail(error, BACKEND_REFUSED,
                            "the pointer is not to memory that CUDA allocated or registered");
    if (facts.memory_type == CU_MEMORYTYPE_DEVICE && !facts.is_managed &&
        facts.device_index != (int)device->description.index)
        return backend_fail(error, BACKEND_REFUSED,
                            "the pointer is to memory of cuda:%d, not of cuda:%u",
                            facts.device_index, device->description.index);
    const uint64_t before = (uintptr_t)pointer - facts.range_start;
    if (before < facts.range_bytes && bytes > facts.range_bytes - before)
        return backend_fail(
            error, BACKEND_REFUSED, "the allocation has %llu bytes from the pointer on, not %llu",
            (unsigned long long)(facts.range_bytes - before), (unsigned long long)bytes);
    return true;
}

bool cuda_wrap_memory(BackendDevice *device, void *native, uint64_t bytes, BackendMemory **memory,
                      BackendError *error) {
    CudaMemory *made = check_foreign_pointer(device, native, bytes, error)
                           ? loader_allocate(sizeof *made, error)
                           : NULL;
    if (!made)
        return false;
    made->base = (BackendMemory){.native = native, .address = (uintptr_t)native};
    *memory = &made->base;
    return true;
}

void cuda_free_memory(BackendDevice *device, BackendMemory *memory) {
    if (((CudaMemory *)memory)->is_owned)
        CUDA_FREE_IN(device->native_context, memory->host ? cuda_api.cuMemFreeHost(memory->host)
                                                          : cuda_api.cuMemFree(memory->address));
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
                 cuda_api.cuMemcpyHtoDAsync(to->address + offset, from, bytes, own->stream));
    return cuda_check(result, "copy to the device", error);
}

bool cuda_read(BackendQueue *queue, void *to, BackendMemory *from, uint64_t offset, uint64_t bytes,
               bool awaited, BackendError *error) {
    (void)awaited;
    const CudaQueue *own = (CudaQueue *)queue;
    CUresult result;
    CUDA_CALL_IN(own->context, result,
                 cuda_api.cuMemcpyDtoHAsync(to, from->address + offset, bytes, own->stream));
    return cuda_check(result, "copy from the device", error);
}

bool cuda_copy(BackendQueue *queue, BackendMemory *to, uint64_t to_offset, BackendMemory *from,
               uint64_t from_offset, uint64_t bytes, BackendError *error) {
    const CudaQueue *own = (CudaQueue *)queue;
    CUresult result;
    CUDA_CALL_IN(own->context, result,
                 cuda_api.cuMemcpyDtoDAsync(to->address + to_offset, from->address + from_offset,
                                            bytes, own->stream));
    return cuda_check(result, "copy on the device", error);
}

static CUresult queue_fill(CUstream stream, CUdeviceptr to, const void *pattern,
                           uint32_t pattern_bytes, size_t bytes) {
    union {
        uint8_t byte;
        uint16_t half;
        uint32_t word;
    } value = {0};
    memcpy(&value, pattern, pattern_bytes);
    switch (pattern_bytes) {
    case 1: return cuda_api.cuMemsetD8Async(to, value.byte, bytes, stream);
    case 2: return cuda_api.cuMemsetD16Async(to, value.half, bytes / 2, stream);
    default: return cuda_api.cuMemsetD32Async(to, value.word, bytes / 4, stream);
    }
}

bool cuda_fill(BackendQueue *queue, BackendMemory *to, uint64_t offset, const void *pattern,
               uint32_t pattern_bytes, uint64_t bytes, BackendError *error) {
    const CudaQueue *own = (CudaQueue *)queue;
    CUresult result;
    CUDA_CALL_IN(own->context, result,
                 queue_fill(own->stream, to->address + offset, pattern, pattern_bytes, bytes));
    return cuda_check(result, "fill device memory", error);
}
