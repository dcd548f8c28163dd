// Lists and opens CUDA devices.
#include "backends/cuda/objects.h"

#include <stdio.h>
#include <stdlib.h>

static int device_attribute(CUdevice id, CUdevice_attribute attribute) {
    int value = 0;
    return cuda_api.cuDeviceGetAttribute(&value, attribute, id) == CUDA_SUCCESS ? value : 0;
}

static bool describe_gpu(uint32_t index, CUdevice id, DeviceDescription *description,
                         BackendError *error) {
    *description = (DeviceDescription){.index = index, .platform = "CUDA", .is_gpu = true};
    size_t bytes = 0;
    if (!cuda_check(cuda_api.cuDeviceGetName(description->name, DESCRIPTION_TEXT - 1, id),
                    "ask a GPU for its name", error) ||
        !cuda_check(cuda_api.cuDeviceTotalMem(&bytes, id), "ask a GPU for its memory's size",
                    error))
        return false;
    description->memory_bytes = description->max_allocation = bytes;
    description->compute_units =
        (uint32_t)device_attribute(id, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    snprintf(description->driver, sizeof description->driver, "%d.%d", cuda_driver_version / 1000,
             cuda_driver_version % 1000 / 10);
    snprintf(description->arch, sizeof description->arch, "sm_%d%d",
             device_attribute(id, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
             device_attribute(id, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
    return target_named(DIALECT_CUDA, description->arch, &description->target) ||
           backend_fail(error, BACKEND_UNAVAILABLE, "%s is %s, and Ambi needs sm_50 or later",
                        description->name, description->arch);
}

static bool count_gpus(uint32_t *count, BackendError *error) {
    int found = 0;
    if (!cuda_load_driver(error) ||
        !cuda_check(cuda_api.cuDeviceGetCount(&found), "count the CUDA devices", error))
        return false;
    *count = (uint32_t)found;
    return found > 0 ||
           backend_fail(error, BACKEND_UNAVAILABLE,
                        "the CUDA driver lists no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES");
}

static bool find_gpu(uint32_t index, CUdevice *id, DeviceDescription *description,
                     BackendError *error) {
    return cuda_check(cuda_api.cuDeviceGet(id, (int)index), "reach a CUDA device", error) &&
           describe_gpu(index, *id, description, error);
}

// A GPU that cannot be used keeps its number, and does not hide the others.
static bool cuda_enumerate(DeviceVisitor *visit, void *context, BackendError *error) {
    uint32_t count = 0, usable = 0;
    if (!count_gpus(&count, error))
        return false;
    BackendError last = {0};
    for (uint32_t index = 0; index < count; index++) {
        CUdevice id;
        DeviceDescription description;
        backend_error_free(&last);
        if (!find_gpu(index, &id, &description, &last))
            continue;
        visit(&description, context);
        usable++;
    }
    if (!usable)
        backend_fail(error, BACKEND_UNAVAILABLE, "%s", text_string(&last.message));
    backend_error_free(&last);
    return usable > 0;
}

static CudaDevice *new_cuda_device(uint32_t index, BackendError *error) {
    CUdevice id;
    DeviceDescription description;
    CudaDevice *gpu =
        find_gpu(index, &id, &description, error) ? loader_allocate(sizeof *gpu, error) : NULL;
    if (!gpu)
        return NULL;
    gpu->base =
        (BackendDevice){.backend = &cuda_backend, .description = description, .native_id = id};
    gpu->maps_host_memory = device_attribute(id, CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY);
    gpu->block_shared_bytes =
        (uint32_t)device_attribute(id, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
    pthread_mutex_init(&gpu->nvrtc_lock, NULL);
    return gpu;
}

static void cuda_close(BackendDevice *device) {
    CudaDevice *gpu = (CudaDevice *)device;
    CUresult ignored = CUDA_SUCCESS;
    if (gpu->holds_primary_context)
        CUDA_RELAXED(ignored, cuda_api.cuDevicePrimaryCtxRelease((CUdevice)device->native_id));
    (void)ignored;
    pthread_mutex_destroy(&gpu->nvrtc_lock);
    free(gpu);
}

// The last release destroys the context, with whatever others keep in it, and the next retain is
// slow. So whoever starts it holds it for the life of the process, as the CUDA runtime does.
static CUresult retain_primary_context(CUdevice id, CUcontext *context) {
    unsigned flags = 0;
    int was_active = 0;
    CUresult result = cuda_api.cuDevicePrimaryCtxGetState(id, &flags, &was_active);
    if (result == CUDA_SUCCESS && !was_active)
        result = cuda_api.cuDevicePrimaryCtxRetain(context, id);
    return result == CUDA_SUCCESS ? cuda_api.cuDevicePrimaryCtxRetain(context, id) : result;
}

static bool cuda_open(uint32_t index, const char *options, BackendDevice **device,
                      BackendError *error) {
    (void)options;
    uint32_t count = 0;
    if (!count_gpus(&count, error))
        return false;
    if (index >= count)
        return backend_fail(error, BACKEND_UNAVAILABLE, "there is no cuda:%u; the last is cuda:%u",
                            index, count - 1);
    CudaDevice *gpu = new_cuda_device(index, error);
    if (!gpu)
        return false;
    CUcontext context = NULL;
    CUresult result;
    CUDA_RELAXED(result, retain_primary_context((CUdevice)gpu->base.native_id, &context));
    if (!cuda_check(result, "open the GPU", error)) {
        cuda_close(&gpu->base);
        return false;
    }
    gpu->holds_primary_context = true;
    gpu->base.native_context = context;
    *device = &gpu->base;
    return true;
}

static uint32_t index_of_gpu(CUdevice wanted, uint32_t count) {
    uint32_t index = 0;
    for (CUdevice id; index < count; index++)
        if (cuda_api.cuDeviceGet(&id, (int)index) == CUDA_SUCCESS && id == wanted)
            break;
    return index;
}

static bool cuda_wrap_device(void *context, intptr_t unused, BackendDevice **device,
                             BackendError *error) {
    (void)unused;
    uint32_t count = 0;
    if (!context)
        return backend_fail(error, BACKEND_REFUSED, "the CUDA context is null");
    if (!count_gpus(&count, error))
        return false;
    CUresult result;
    CUdevice id = 0;
    CUDA_CALL_IN(context, result, cuda_api.cuCtxGetDevice(&id));
    if (!cuda_check(result, "use the CUDA context", error)) {
        error->status = BACKEND_REFUSED;
        return false;
    }
    CudaDevice *gpu = new_cuda_device(index_of_gpu(id, count), error);
    if (!gpu)
        return false;
    gpu->base.native_context = context;
    *device = &gpu->base;
    return true;
}

const Backend cuda_backend = {
    .name = "cuda",
    .enumerate = cuda_enumerate,
    .open = cuda_open,
    .wrap_device = cuda_wrap_device,
    .close = cuda_close,
    .allocate = cuda_allocate,
    .wrap_memory = cuda_wrap_memory,
    .free_memory = cuda_free_memory,
    .create_queue = cuda_create_queue,
    .wrap_queue = cuda_wrap_queue,
    .free_queue = cuda_free_queue,
    .native_queue = cuda_native_queue,
    .finish = cuda_finish,
    .write = cuda_write,
    .read = cuda_read,
    .copy = cuda_copy,
    .fill = cuda_fill,
    .record_event = cuda_record_event,
    .free_event = cuda_free_event,
    .query_event = cuda_query_event,
    .queue_after = cuda_queue_after,
    .elapsed = cuda_elapsed,
    .build_identity = cuda_build_identity,
    .build = cuda_build,
    .compile = cuda_compile,
    .load = cuda_load,
    .find_kernel = cuda_find_kernel,
    .free_module = cuda_free_module,
    .launch = cuda_launch,
    .begin_capture = cuda_begin_capture,
    .end_capture = cuda_end_capture,
    .launch_graph = cuda_launch_graph,
    .free_graph = cuda_free_graph,
    .capture_id = cuda_capture_id,
    .tie_to_capture = cuda_tie_to_capture,
};
