// The objects of the CUDA back end, and its functions, which backend.h describes.
#ifndef AMBI_BACKENDS_CUDA_OBJECTS_H
#define AMBI_BACKENDS_CUDA_OBJECTS_H

#include "backends/cuda/driver.h"
#include "backends/cuda/nvrtc.h"

#include <pthread.h>

typedef struct {
    BackendDevice base;
    bool holds_primary_context;
    bool maps_host_memory;
    uint32_t block_shared_bytes; // the most that a kernel can opt in to
    pthread_mutex_t nvrtc_lock;  // held to find and load it, not to compile
    Nvrtc nvrtc;
} CudaDevice;

typedef struct {
    CUcontext context;
    CUstream stream;
    bool is_owned;
    char *staging; // the sources of small writes, since the stream was last finished
    size_t staged_bytes;
} CudaQueue;

// memory.c
bool cuda_allocate(BackendDevice *device, MemoryKind kind, uint64_t bytes, BackendMemory **memory,
                   BackendError *error);
bool cuda_wrap_memory(BackendDevice *device, void *native, uint64_t bytes, BackendMemory **memory,
                      BackendError *error);
void cuda_free_memory(BackendDevice *device, BackendMemory *memory);
bool cuda_write(BackendQueue *queue, BackendMemory *to, uint64_t offset, const void *from,
                uint64_t bytes, bool borrowed, BackendError *error);
bool cuda_read(BackendQueue *queue, void *to, BackendMemory *from, uint64_t offset, uint64_t bytes,
               bool awaited, BackendError *error);
bool cuda_copy(BackendQueue *queue, BackendMemory *to, uint64_t to_offset, BackendMemory *from,
               uint64_t from_offset, uint64_t bytes, BackendError *error);
bool cuda_fill(BackendQueue *queue, BackendMemory *to, uint64_t offset, const void *pattern,
               uint32_t pattern_bytes, uint64_t bytes, BackendError *error);

// queue.c
bool cuda_create_queue(BackendDevice *device, BackendQueue **queue, BackendError *error);
bool cuda_wrap_queue(BackendDevice *device, void *native, BackendQueue **queue,
                     BackendError *error);
void cuda_free_queue(BackendQueue *queue);
void *cuda_native_queue(BackendQueue *queue);
bool cuda_finish(BackendQueue *queue, BackendError *error);
bool cuda_record_event(BackendQueue *queue, BackendEvent **event, BackendError *error);
void cuda_free_event(BackendEvent *event);
bool cuda_query_event(BackendEvent *event, bool wait, bool *reached, BackendError *error);
bool cuda_queue_after(BackendQueue *queue, BackendEvent *event, BackendError *error);
bool cuda_elapsed(BackendEvent *start, BackendEvent *end, double *seconds, BackendError *error);

// graph.c
bool cuda_begin_capture(BackendQueue *queue, BackendError *error);
bool cuda_end_capture(BackendQueue *queue, BackendGraph **graph, BackendError *error);
bool cuda_launch_graph(BackendQueue *queue, BackendGraph *graph, BackendError *error);
void cuda_free_graph(BackendGraph *graph);
uint64_t cuda_capture_id(BackendQueue *queue);
bool cuda_tie_to_capture(BackendQueue *queue, void (*gone)(void *context), void *context,
                         BackendError *error);

// module.c
void cuda_build_identity(BackendDevice *device, Text *identity);
bool cuda_build(BackendDevice *device, const BuildRequest *request, BackendModule **module,
                Text *binary, BackendError *error);
bool cuda_compile(const char *arch, const BuildRequest *request, Text *binary, BackendError *error);
bool cuda_load(BackendDevice *device, const BuildRequest *request, const void *binary, size_t size,
               BackendModule **module, BackendError *error);
bool cuda_find_kernel(BackendModule *module, const char *symbol, BackendKernel **kernel,
                      KernelResources *resources, BackendError *error);
void cuda_free_module(BackendModule *module);
bool cuda_launch(BackendQueue *queue, const BackendLaunch *launch, BackendError *error);

#endif
