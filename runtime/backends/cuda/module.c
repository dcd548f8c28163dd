// Builds and loads CUDA modules, and launches their kernels.
#include "backends/cuda/objects.h"

#include <stdatomic.h>
#include <stdlib.h>

enum {
    PLAIN_SHARED_BYTES = 48 * 1024, // a kernel must opt in to more
    MOST_ARGUMENTS = 4096,          // one for each byte of a Target's argument_bytes
    OLDEST_SM_OF_CUDA_13 = 75,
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
    _Atomic(CudaKernel *) kernels;
} CudaModule;

static int newest_nvrtc_for(uint32_t sm, int newest_major) {
    return sm < OLDEST_SM_OF_CUDA_13 && newest_major > 12 ? 12 : newest_major;
}

// With the lock held.
static void find_own_nvrtc(CudaDevice *gpu) {
    nvrtc_find(&gpu->nvrtc, newest_nvrtc_for(gpu->base.description.target.nvidia_sm,
                                             cuda_driver_version / 1000));
}

void cuda_build_identity(BackendDevice *device, Text *identity) {
    CudaDevice *gpu = (CudaDevice *)device;
    text_format(identity, "%s %d\n", device->description.arch, cuda_driver_version);
    pthread_mutex_lock(&gpu->nvrtc_lock);
    find_own_nvrtc(gpu);
    nvrtc_identity(&gpu->nvrtc, identity);
    pthread_mutex_unlock(&gpu->nvrtc_lock);
}

static bool load_own_nvrtc(CudaDevice *gpu, BackendError *error) {
    pthread_mutex_lock(&gpu->nvrtc_lock);
    find_own_nvrtc(gpu);
    const bool loaded = nvrtc_load(&gpu->nvrtc, error);
    pthread_mutex_unlock(&gpu->nvrtc_lock);
    return loaded;
}

static void blame_newer_nvrtc(const CudaDevice *gpu, BackendError *error) {
    const Nvrtc *nvrtc = &gpu->nvrtc;
    const char *driver = gpu->base.description.driver;
    if (error->status != BACKEND_OUT_OF_MEMORY &&
        nvrtc->major * 1000 + nvrtc->minor * 10 > cuda_driver_version)
        backend_fail(error, BACKEND_UNAVAILABLE,
                     "; NVRTC %d.%d (%s) is newer than the driver, which supports CUDA %s: update "
                     "the driver, or set AMBI_NVRTC to an NVRTC no newer than %s",
                     nvrtc->major, nvrtc->minor, nvrtc->path, driver, driver);
}

bool cuda_build(BackendDevice *device, const BuildRequest *request, BackendModule **module,
                Text *binary, BackendError *error) {
    CudaDevice *gpu = (CudaDevice *)device;
    Text image = {0};
    const bool compiled = load_own_nvrtc(gpu, error) &&
                          nvrtc_compile(&gpu->nvrtc, device->description.target.nvidia_sm, true,
                                        request, &image, error);
    const bool loaded =
        compiled && cuda_load(device, request, image.data, image.length, module, error);
    if (compiled && !loaded)
        blame_newer_nvrtc(gpu, error);
    if (loaded && binary)
        text_append(binary, image.data, image.length);
    text_free(&image);
    return loaded;
}

bool cuda_compile(const char *arch, const BuildRequest *request, Text *binary,
                  BackendError *error) {
    Target target;
    if (!arch || !target_named(DIALECT_CUDA, arch, &target))
        return backend_fail(error, BACKEND_REFUSED, "a cubin needs an architecture such as sm_90");
    Nvrtc nvrtc = {0};
    nvrtc_find(&nvrtc, newest_nvrtc_for(target.nvidia_sm, NVRTC_ANY_MAJOR));
    return nvrtc_load(&nvrtc, error) &&
           nvrtc_compile(&nvrtc, target.nvidia_sm, false, request, binary, error);
}

static bool load_image(CUcontext context, const void *binary, size_t size, CUmodule *module,
                       BackendError *error) {
    // The copy is aligned, as a cubin must be, and ends in a NUL, as PTX must.
    Text image = {0};
    text_append(&image, binary, size);
    char log[1024] = {0};
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {log, (void *)(sizeof log - 1)};
    CUresult result = CUDA_ERROR_OUT_OF_MEMORY;
    if (!image.failed)
        CUDA_CALL_IN(
            context, result,
            cuda_api.cuModuleLoadDataEx(module, image.data, COUNT_OF(options), options, values));
    text_free(&image);
    if (cuda_check(result, "load the compiled kernels", error))
        return true;
    return backend_fail(error, error->status, "%s%s", *log ? ": " : "", log);
}

bool cuda_load(BackendDevice *device, const BuildRequest *request, const void *binary, size_t size,
               BackendModule **module, BackendError *error) {
    (void)request;
    CudaModule *made = loader_allocate(sizeof *made, error);
    if (!made || !load_image(device->native_context, binary, size, &made->module, error)) {
        free(made);
        return false;
    }
    made->gpu = (CudaDevice *)device;
    *module = (BackendModule *)made;
    return true;
}

static int function_attribute(CUfunction function, CUfunction_attribute attribute) {
    int value = 0;
    return cuda_api.cuFuncGetAttribute(&value, attribute, function) == CUDA_SUCCESS ? value : -1;
}

static CUresult find_function(CUmodule module, const char *symbol, CUfunction *function,
                              KernelResources *resources) {
    const CUresult result = cuda_api.cuModuleGetFunction(function, module, symbol);
    if (result == CUDA_SUCCESS)
        *resources = (KernelResources){
            .registers = function_attribute(*function, CU_FUNC_ATTRIBUTE_NUM_REGS),
            .local_bytes = function_attribute(*function, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES),
            .shared_bytes = function_attribute(*function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES),
            .max_threads = function_attribute(*function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
        };
    return result;
}

bool cuda_find_kernel(BackendModule *module, const char *symbol, BackendKernel **kernel,
                      KernelResources *resources, BackendError *error) {
    CudaModule *own = (CudaModule *)module;
    CUresult result;
    CUfunction function = NULL;
    CUDA_CALL_IN(own->gpu->base.native_context, result,
                 find_function(own->module, symbol, &function, resources));
    if (result != CUDA_SUCCESS)
        return cuda_fail(result, "find the compiled kernel", error);
    CudaKernel *made = loader_allocate(sizeof *made, error);
    if (!made)
        return false;
    const int fixed = resources->shared_bytes > 0 ? (int)resources->shared_bytes : 0;
    made->function = function;
    made->most_dynamic_bytes = (int)own->gpu->block_shared_bytes - fixed;
    atomic_init(&made->granted_dynamic_bytes, (unsigned)(PLAIN_SHARED_BYTES - fixed));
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
    CUDA_FREE_IN(own->gpu->base.native_context, cuda_api.cuModuleUnload(own->module));
    free(own);
}

// It asks for all that there is, so that threads which need different amounts cannot lower each
// other's grant. A launch still takes only what it names.
static bool opt_in_to_shared(CUcontext context, CudaKernel *kernel, uint32_t bytes,
                             BackendError *error) {
    if (bytes > (int64_t)kernel->most_dynamic_bytes)
        return backend_fail(
            error, BACKEND_REFUSED,
            "the launch needs %u bytes of shared memory, and the device has %d for it", bytes,
            kernel->most_dynamic_bytes);
    CUresult result;
    CUDA_CALL_IN(context, result,
                 cuda_api.cuFuncSetAttribute(kernel->function,
                                             CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                             kernel->most_dynamic_bytes));
    if (result == CUDA_SUCCESS)
        atomic_store(&kernel->granted_dynamic_bytes, (unsigned)kernel->most_dynamic_bytes);
    return cuda_check(result, "give the kernel more shared memory", error);
}

static CUresult launch_function(CUstream stream, CUfunction function, const BackendLaunch *launch) {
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
    return cuda_api.cuLaunchKernel(function, groups[0], groups[1], groups[2], block[0], block[1],
                                   block[2], launch->shared_bytes, stream, values, NULL);
}

bool cuda_launch(BackendQueue *queue, const BackendLaunch *launch, BackendError *error) {
    const CudaQueue *own = (CudaQueue *)queue;
    CudaKernel *kernel = (CudaKernel *)launch->kernel;
    if (launch->argument_count > MOST_ARGUMENTS)
        return backend_fail(error, BACKEND_REFUSED, "a kernel takes at most %d arguments",
                            MOST_ARGUMENTS);
    if (launch->shared_bytes > atomic_load(&kernel->granted_dynamic_bytes) &&
        !opt_in_to_shared(own->context, kernel, launch->shared_bytes, error))
        return false;
    CUresult result;
    CUDA_QUICK_CALL_IN(own->context, result,
                       launch_function(own->stream, kernel->function, launch));
    return cuda_check(result, "launch the kernel", error);
}
