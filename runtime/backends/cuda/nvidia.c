// The `cuda` back end: what is particular to NVIDIA's driver.
#include "backends/cuda/nvidia.h"

#include "backends/cuda/objects.h"
#include "os/names.h"

#include <stdio.h>

#define SYMBOL_TABLE CudaFunctions
static const LoaderSymbol cuda_symbols[] = {
#include "backends/symbols.inc"

#include "backends/cuda/driver.def"
};
#undef SYMBOL_TABLE

static bool bind_cuda(BackendError *error) {
    static const char *const names[] = {OS_CUDA_DRIVERS, NULL};
    Text reason = {0};
    void *library = loader_open(names, &reason);
    if (!library)
        backend_fail(error, BACKEND_UNAVAILABLE,
                     "no CUDA driver (%s); with an NVIDIA GPU, install NVIDIA's driver",
                     text_string(&reason));
    text_free(&reason);
    if (!library)
        return false;
    cuda_bind_tensor_maps(library);
    const char *absent =
        loader_bind(library, cuda_symbols, COUNT_OF(cuda_symbols), &nvidia_driver.api);
    return !absent ||
           backend_fail(error, BACKEND_UNAVAILABLE,
                        OS_CUDA_DRIVER " lacks %s; install a driver for CUDA 11.4 or later",
                        absent);
}

static void start_cuda(void) {
    CudaDriver *driver = &nvidia_driver;
    BackendError *error = &driver->problem;
    driver->is_started =
        bind_cuda(error) &&
        cuda_check(driver, driver->api.cuInit(0), "start the CUDA driver", error) &&
        cuda_check(driver, driver->api.cuDriverGetVersion(&driver->version),
                   "ask the CUDA driver for its version", error);
}

static const char *nvidia_advice(CUresult result) {
    switch (result) {
    case CUDA_ERROR_NOT_INITIALIZED:
        return "a process forked from one that used CUDA cannot use it";
    case CUDA_ERROR_STUB_LIBRARY:
        return "libcuda.so.1 is the toolkit's stub: install NVIDIA's driver, and take the stubs "
               "folder out of LD_LIBRARY_PATH";
    case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
        return "if the driver was just updated, restart the machine";
    default: return NULL;
    }
}

static bool describe_nvidia_gpu(CUdevice id, DeviceDescription *description, BackendError *error) {
    const CudaDriver *driver = &nvidia_driver;
    snprintf(description->driver, sizeof description->driver, "%d.%d", driver->version / 1000,
             driver->version % 1000 / 10);
    snprintf(description->arch, sizeof description->arch, "sm_%d%d",
             cuda_device_attribute(driver, id, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
             cuda_device_attribute(driver, id, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
    return target_named(DIALECT_CUDA, description->arch, &description->target) ||
           backend_fail(error, BACKEND_UNAVAILABLE, "%s is %s, and Ambi needs sm_50 or later",
                        description->name, description->arch);
}

// The last release destroys the context, with whatever others keep in it, and the next retain is
// slow. So whoever starts it holds it for the life of the process, as the CUDA runtime does.
static CUresult retain_primary_context(const CudaFunctions *api, CUdevice id, CUcontext *context) {
    unsigned flags = 0;
    int was_active = 0;
    CUresult result = api->cuDevicePrimaryCtxGetState(id, &flags, &was_active);
    if (result == CUDA_SUCCESS && !was_active)
        result = api->cuDevicePrimaryCtxRetain(context, id);
    return result == CUDA_SUCCESS ? api->cuDevicePrimaryCtxRetain(context, id) : result;
}

static CUresult open_nvidia_gpu(BackendDevice *device, CUcontext *context) {
    CUresult result;
    CUDA_RELAXED(&nvidia_driver, result,
                 retain_primary_context(api, (CUdevice)device->native_id, context));
    device->native_context = *context;
    return result;
}

static void close_nvidia_gpu(BackendDevice *device) {
    CUresult ignored;
    CUDA_RELAXED(&nvidia_driver, ignored,
                 api->cuDevicePrimaryCtxRelease((CUdevice)device->native_id));
    (void)ignored;
}

// The answers are all zeros for an address that is not the driver's.
static CUresult ask_cuda_about_pointer(void *pointer, uint64_t bytes, PointerFacts *facts) {
    (void)bytes;
    unsigned memory_type = 0, is_managed = 0;
    CUdeviceptr start = 0;
    size_t size = 0;
    CUpointer_attribute questions[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
        CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    void *answers[] = {&memory_type, &is_managed, &facts->owner, &start, &size};
    const CUresult result = nvidia_driver.api.cuPointerGetAttributes(COUNT_OF(questions), questions,
                                                                     answers, (uintptr_t)pointer);
    const uint64_t before = (uintptr_t)pointer - start;
    facts->is_known = memory_type != 0;
    facts->has_owner = memory_type == CU_MEMORYTYPE_DEVICE && !is_managed;
    facts->room = before < size ? size - before : 0;
    return result;
}

CudaDriver nvidia_driver = {
    .backend = &cuda_backend,
    .name = "CUDA",
    .if_no_gpu = "check nvidia-smi and CUDA_VISIBLE_DEVICES",
    .dialect = DIALECT_CUDA,
    .compiler = &nvrtc_kind,
    .compute_units_attribute = CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
    .shared_bytes_attribute = CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
    .start = start_cuda,
    .once = PTHREAD_ONCE_INIT,
    .describe = describe_nvidia_gpu,
    .open = open_nvidia_gpu,
    .close = close_nvidia_gpu,
    .ask_about_pointer = ask_cuda_about_pointer,
    .advice = nvidia_advice,
};

static uint32_t index_of_gpu(CUdevice wanted, uint32_t count) {
    uint32_t index = 0;
    for (CUdevice id; index < count; index++)
        if (nvidia_driver.api.cuDeviceGet(&id, (int)index) == CUDA_SUCCESS && id == wanted)
            break;
    return index;
}

static bool cuda_wrap_device(void *handle, intptr_t unused, BackendDevice **device,
                             BackendError *error) {
    (void)unused;
    uint32_t count = 0;
    if (!handle)
        return backend_fail(error, BACKEND_REFUSED, "the CUDA context is null");
    if (!cuda_count_gpus(&nvidia_driver, &count, error))
        return false;
    const CudaContext context = {&nvidia_driver, handle};
    CUresult result;
    CUdevice id = 0;
    CUDA_CALL_IN(context, result, api->cuCtxGetDevice(&id));
    if (!cuda_check(context.driver, result, "use the CUDA context", error)) {
        error->status = BACKEND_REFUSED;
        return false;
    }
    CudaDevice *gpu = cuda_new_device(context.driver, index_of_gpu(id, count), error);
    if (!gpu)
        return false;
    gpu->context = context;
    gpu->base.native_context = handle;
    *device = &gpu->base;
    return true;
}

static bool enumerate_nvidia(DeviceVisitor *visit, void *context, BackendError *error) {
    return cuda_enumerate(&nvidia_driver, visit, context, error);
}

static bool open_on_nvidia(uint32_t index, const char *options, BackendDevice **device,
                           BackendError *error) {
    (void)options;
    return cuda_open(&nvidia_driver, index, device, error);
}

static bool compile_for_nvidia(const char *arch, const BuildRequest *request, Text *binary,
                               BackendError *error) {
    return cuda_compile(&nvidia_driver, arch, request, binary, error);
}

const Backend cuda_backend = {
    .name = "cuda",
    .wrap_device = cuda_wrap_device,
    .enumerate = enumerate_nvidia,
    .open = open_on_nvidia,
    .compile = compile_for_nvidia,
    .make_tensor_map = cuda_make_tensor_map,
    .occupancy = cuda_occupancy,
    CUDA_SHARED_MEMBERS,
};
