// Builds and loads modules, and launches their kernels.
#include "backends/cuda/objects.h"

#include <stdatomic.h>
#include <stdlib.h>

enum {
    PLAIN_SHARED_BYTES = 48 * 1024, // a kernel must opt in to more
    MOST_ARGUMENTS = 4096,          // one for each byte of a Target's argument_bytes
};

typedef struct CudaKernel CudaKernel;
struct CudaKernel {
    CudaKernel *next;
    CUfunction function;
    int most_dynamic_bytes;
    atomic_uint granted_dynamic_bytes;
};

typedef struct {
    const CudaDevice *gpu;
    CUmodule module;
    Text image; // if the driver keeps it
    _Atomic(CudaKernel *) kernels;
} CudaModule;

// With the lock held.
static void find_own_rtc(CudaDevice *gpu) {
    if (!gpu->rtc.path[0])
        gpu->rtc.kind->find(&gpu->rtc, &gpu->base.description.target, gpu->context.driver->version);
}

void cuda_build_identity(BackendDevice *device, Text *identity) {
    CudaDevice *gpu = (CudaDevice *)device;
    text_format(identity, "%s %d\n", device->description.arch, gpu->context.driver->version);
    pthread_mutex_lock(&gpu->rtc_lock);
    find_own_rtc(gpu);
    rtc_identity(&gpu->rtc, identity);
    pthread_mutex_unlock(&gpu->rtc_lock);
}

static bool load_own_rtc(CudaDevice *gpu, BackendError *error) {
    pthread_mutex_lock(&gpu->rtc_lock);
    find_own_rtc(gpu);
    const bool loaded = rtc_load(&gpu->rtc, error);
    pthread_mutex_unlock(&gpu->rtc_lock);
    return loaded;
}

bool cuda_build(BackendDevice *device, const BuildRequest *request, BackendModule **module,
                Text *binary, BackendError *error) {
    CudaDevice *gpu = (CudaDevice *)device;
    const RtcKind *kind = gpu->rtc.kind;
    const RtcOrder order = {device->description.arch, &device->description.target, false, request};
    Text image = {0};
    const bool compiled =
        load_own_rtc(gpu, error) && kind->compile(&gpu->rtc, &order, &image, error);
    const bool loaded =
        compiled && cuda_load(device, request, image.data, image.length, module, error);
    if (compiled && !loaded && error->status != BACKEND_OUT_OF_MEMORY && kind->explain_rejection)
        kind->explain_rejection(&gpu->rtc, gpu->context.driver->version, error);
    if (loaded && binary)
        text_append(binary, image.data, image.length);
    text_free(&image);
    return loaded;
}

bool cuda_compile(const CudaDriver *driver, const char *arch, const BuildRequest *request,
                  Text *binary, BackendError *error) {
    Target target;
    if (!arch || !target_named(driver->dialect, arch, &target))
        return backend_fail(error, BACKEND_REFUSED, "a binary needs an architecture: %s",
                            dialect_info(driver->dialect)->architectures);
    Rtc rtc = {.kind = driver->compiler};
    rtc.kind->find(&rtc, &target, 0);
    return rtc_load(&rtc, error) &&
           rtc.kind->compile(&rtc, &(RtcOrder){arch, &target, true, request}, binary, error);
}

static bool load_image(CudaModule *module, const void *binary, size_t size, BackendError *error) {
    const CudaContext context = module->gpu->context;
    // The copy is aligned, as a cubin must be, and ends in a NUL, as PTX must.
    text_append(&module->image, binary, size);
    char log[1024] = {0};
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {log, (void *)(sizeof log - 1)};
    CUresult result = CUDA_ERROR_OUT_OF_MEMORY;
    if (!module->image.failed)
        CUDA_CALL_IN(context, result,
                     api->cuModuleLoadDataEx(&module->module, module->image.data, COUNT_OF(options),
                                             options, values));
    if (result != CUDA_SUCCESS || !context.driver->keeps_image)
        text_free(&module->image);
    if (cuda_check(context.driver, result, "load the compiled kernels", error))
        return true;
    return backend_fail(error, error->status, "%s%s", *log ? ": " : "", log);
}

bool cuda_load(BackendDevice *device, const BuildRequest *request, const void *binary, size_t size,
               BackendModule **module, BackendError *error) {
    (void)request;
    CudaModule *made = loader_allocate(sizeof *made, error);
    if (!made)
        return false;
    made->gpu = (CudaDevice *)device;
    if (!load_image(made, binary, size, error)) {
        free(made);
        return false;
    }
    *module = (BackendModule *)made;
    return true;
}

static int function_attribute(const CudaFunctions *api, CUfunction function,
                              CUfunction_attribute attribute) {
    int value = 0;
    return api->cuFuncGetAttribute(&value, attribute, function) == CUDA_SUCCESS ? value : -1;
}

static CUresult find_function(const CudaFunctions *api, CUmodule module, const char *symbol,
                              CUfunction *function, KernelResources *resources) {
    const CUresult result = api->cuModuleGetFunction(function, module, symbol);
    if (result == CUDA_SUCCESS)
        *resources = (KernelResources){
            .registers = function_attribute(api, *function, CU_FUNC_ATTRIBUTE_NUM_REGS),
            .local_bytes = function_attribute(api, *function, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES),
            .shared_bytes = function_attribute(api, *function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES),
            .max_threads =
                function_attribute(api, *function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
        };
    return result;
}

bool cuda_find_kernel(BackendModule *module, const char *symbol, BackendKernel **kernel,
                      KernelResources *resources, BackendError *error) {
    CudaModule *own = (CudaModule *)module;
    CUresult result;
    CUfunction function = NULL;
    CUDA_CALL_IN(own->gpu->context, result,
                 find_function(api, own->module, symbol, &function, resources));
    if (result != CUDA_SUCCESS)
        return cuda_fail(own->gpu->context.driver, result, "find the compiled kernel", error);
    CudaKernel *made = loader_allocate(sizeof *made, error);
    if (!made)
        return false;
    const int fixed = resources->shared_bytes > 0 ? (int)resources->shared_bytes : 0;
    made->function = function;
    made->most_dynamic_bytes = (int)own->gpu->block_shared_bytes - fixed;
    const bool must_opt_in = own->gpu->context.driver->api.cuFuncSetAttribute;
    atomic_init(&made->granted_dynamic_bytes,
                (unsigned)(must_opt_in ? PLAIN_SHARED_BYTES - fixed : made->most_dynamic_bytes));
    made->next = atomic_exchange(&own->kernels, made);
    *kernel = (BackendKernel *)made;
    return true;
}

void cuda_free_module(BackendModule *module) {
    CudaModule *own = (CudaModule *)module;
    for (CudaKernel *kernel = own->kernels, *next; kernel; kernel = next) {
        next = kernel->next;
        free(kernel);
    }
    CUDA_FREE_IN(own->gpu->context, api->cuModuleUnload(own->module));
    text_free(&own->image);
    free(own);
}

// It asks for all that there is, so that threads which need different amounts cannot lower each
// other's grant. A launch still takes only what it names.
static bool opt_in_to_shared(CudaContext context, CudaKernel *kernel, uint32_t bytes,
                             BackendError *error) {
    if (bytes > (int64_t)kernel->most_dynamic_bytes)
        return backend_fail(
            error, BACKEND_REFUSED,
            "the launch needs %u bytes of shared memory, and the device has %d for it", bytes,
            kernel->most_dynamic_bytes);
    CUresult result;
    CUDA_CALL_IN(context, result,
                 api->cuFuncSetAttribute(kernel->function,
                                         CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                         kernel->most_dynamic_bytes));
    if (result == CUDA_SUCCESS)
        atomic_store(&kernel->granted_dynamic_bytes, (unsigned)kernel->most_dynamic_bytes);
    return cuda_check(context.driver, result, "give the kernel more shared memory", error);
}

static bool grant_shared(CudaContext context, CudaKernel *kernel, uint32_t bytes,
                         BackendError *error) {
    return bytes <= atomic_load(&kernel->granted_dynamic_bytes) ||
           opt_in_to_shared(context, kernel, bytes, error);
}

static CUresult launch_function(const CudaFunctions *api, CUstream stream, CUfunction function,
                                const BackendLaunch *launch) {
    void *values[launch->argument_count + 1];
    CUdeviceptr addresses[launch->argument_count + 1];
    for (uint32_t i = 0; i < launch->argument_count; i++) {
        const LaunchArgument *argument = &launch->arguments[i];
        if (argument->kind == LAUNCH_MEMORY) {
            addresses[i] = argument->memory ? argument->memory->address + argument->offset : 0;
            values[i] = &addresses[i];
        } else {
            values[i] = (void *)argument->value;
        }
    }
    const uint32_t *groups = launch->groups, *block = launch->block;
    return api->cuLaunchKernel(function, groups[0], groups[1], groups[2], block[0], block[1],
                               block[2], launch->shared_bytes, stream, values, NULL);
}

bool cuda_launch(BackendQueue *queue, const BackendLaunch *launch, BackendError *error) {
    const CudaQueue *own = (CudaQueue *)queue;
    CudaKernel *kernel = (CudaKernel *)launch->kernel;
    if (launch->argument_count > MOST_ARGUMENTS)
        return backend_fail(error, BACKEND_REFUSED, "a kernel takes at most %d arguments",
                            MOST_ARGUMENTS);
    if (!grant_shared(own->context, kernel, launch->shared_bytes, error))
        return false;
    CUresult result;
    CUDA_QUICK_CALL_IN(own->context, result,
                       launch_function(api, own->stream, kernel->function, launch));
    return cuda_check(own->context.driver, result, "launch the kernel", error);
}

double cuda_occupancy(BackendDevice *device, const BackendLaunch *launch) {
    const CudaContext context = ((CudaDevice *)device)->context;
    CudaKernel *kernel = (CudaKernel *)launch->kernel;
    const int threads = (int)(launch->block[0] * launch->block[1] * launch->block[2]);
    const int most = cuda_device_attribute(context.driver, (CUdevice)device->native_id,
                                           CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
    // The driver counts no group that needs more shared memory than has been granted.
    BackendError ignored = {0};
    (void)grant_shared(context, kernel, launch->shared_bytes, &ignored);
    backend_error_free(&ignored);
    int groups = 0;
    CUresult result;
    CUDA_CALL_IN(context, result,
                 api->cuOccupancyMaxActiveBlocksPerMultiprocessor(&groups, kernel->function,
                                                                  threads, launch->shared_bytes));
    return result == CUDA_SUCCESS && most > 0 ? (double)groups * threads / most : -1;
}
