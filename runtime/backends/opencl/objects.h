// The objects of the OpenCL back end, and its functions, which backend.h describes.
//
// A BackendQueue is a cl_command_queue, a BackendEvent a cl_event, and memory a plain
// BackendMemory.
#ifndef AMBI_BACKENDS_OPENCL_OBJECTS_H
#define AMBI_BACKENDS_OPENCL_OBJECTS_H

#include "backends/opencl/driver.h"

#include <stdatomic.h>

enum { OPENCL_MOST_DEVICES = 64 };

typedef struct {
    BackendDevice base;
    cl_device_id id;
    cl_command_queue service_queue;    // for what allocating needs done; it never holds a kernel
    atomic_bool has_built, has_loaded; // from source, from a binary
} OpenclDevice;

typedef struct {
    cl_device_id ids[OPENCL_MOST_DEVICES];
    uint32_t count;
} OpenclDeviceList;

// describe.c

// The devices that Ambi can use, best first. Fails if there is none.
bool opencl_list_devices(OpenclDeviceList *list, BackendError *error);
void opencl_describe(cl_device_id id, uint32_t index, DeviceDescription *description);
cl_platform_id opencl_platform_of(cl_device_id id);
void opencl_build_identity(BackendDevice *device, Text *identity);

// memory.c
bool opencl_allocate(BackendDevice *device, MemoryKind kind, uint64_t bytes, BackendMemory **memory,
                     BackendError *error);
bool opencl_wrap_memory(BackendDevice *device, void *native, uint64_t bytes, BackendMemory **memory,
                        BackendError *error);
void opencl_free_memory(BackendDevice *device, BackendMemory *memory);
bool opencl_write(BackendQueue *queue, BackendMemory *to, uint64_t offset, const void *from,
                  uint64_t bytes, bool borrowed, BackendError *error);
bool opencl_read(BackendQueue *queue, void *to, BackendMemory *from, uint64_t offset,
                 uint64_t bytes, bool awaited, BackendError *error);
bool opencl_copy(BackendQueue *queue, BackendMemory *to, uint64_t to_offset, BackendMemory *from,
                 uint64_t from_offset, uint64_t bytes, BackendError *error);
bool opencl_fill(BackendQueue *queue, BackendMemory *to, uint64_t offset, const void *pattern,
                 uint32_t pattern_bytes, uint64_t bytes, BackendError *error);

// queue.c
bool opencl_create_queue(BackendDevice *device, BackendQueue **queue, BackendError *error);
bool opencl_wrap_queue(BackendDevice *device, void *native, BackendQueue **queue,
                       BackendError *error);
void opencl_free_queue(BackendQueue *queue);
void *opencl_native_queue(BackendQueue *queue);
bool opencl_finish(BackendQueue *queue, BackendError *error);
bool opencl_record_event(BackendQueue *queue, BackendEvent **event, BackendError *error);
void opencl_free_event(BackendEvent *event);
bool opencl_query_event(BackendEvent *event, bool wait, bool *reached, BackendError *error);
bool opencl_queue_after(BackendQueue *queue, BackendEvent *event, BackendError *error);
bool opencl_elapsed(BackendEvent *start, BackendEvent *end, double *seconds, BackendError *error);

// module.c
bool opencl_build(BackendDevice *device, const BuildRequest *request, BackendModule **module,
                  Text *binary, BackendError *error);
bool opencl_load(BackendDevice *device, const BuildRequest *request, const void *binary,
                 size_t size, BackendModule **module, BackendError *error);
bool opencl_find_kernel(BackendModule *module, const char *symbol, BackendKernel **kernel,
                        KernelResources *resources, BackendError *error);
void opencl_free_module(BackendModule *module);
bool opencl_launch(BackendQueue *queue, const BackendLaunch *launch, BackendError *error);

#endif
