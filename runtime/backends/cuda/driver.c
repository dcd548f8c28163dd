// Opens the CUDA driver, and puts its errors into words.
#include "backends/cuda/driver.h"

#include <pthread.h>

#define SYMBOL_TABLE CudaFunctions
static const LoaderSymbol cuda_symbols[] = {
#include "backends/symbols.inc"

#include "backends/cuda/driver.def"
};
#undef SYMBOL_TABLE

CudaFunctions cuda_api;
int cuda_driver_version;

static pthread_once_t cuda_once = PTHREAD_ONCE_INIT;
static bool cuda_is_loaded;
static BackendError cuda_load_error;

// After these, every later call in the context fails.
static bool is_sticky(CUresult result) {
    switch (result) {
    case CUDA_ERROR_ECC_UNCORRECTABLE:
    case CUDA_ERROR_CONTAINED:
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_LAUNCH_TIMEOUT:
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_TENSOR_MEMORY_LEAK:
    case CUDA_ERROR_MPS_CLIENT_TERMINATED:
    case CUDA_ERROR_EXTERNAL_DEVICE: return true;
    default: return result >= CUDA_ERROR_HARDWARE_STACK_ERROR && result <= CUDA_ERROR_LAUNCH_FAILED;
    }
}

static const char *cuda_advice(CUresult result) {
    if (is_sticky(result))
        return "; the cause may be earlier work, and the device is lost until the process restarts";
    switch (result) {
    case CUDA_ERROR_NOT_INITIALIZED:
        return "; a process forked from one that used CUDA cannot use it";
    case CUDA_ERROR_STUB_LIBRARY:
        return "; libcuda.so.1 is the toolkit's stub: install NVIDIA's driver, and take the stubs "
               "folder out of LD_LIBRARY_PATH";
    case CUDA_ERROR_NO_DEVICE: return "; check nvidia-smi and CUDA_VISIBLE_DEVICES";
    case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
        return "; if the driver was just updated, restart the machine";
    case CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES:
        return "; the kernel needs too many registers for a group of this size";
    default: return "";
    }
}

static BackendStatus cuda_status(CUresult result) {
    switch (result) {
    case CUDA_ERROR_OUT_OF_MEMORY: return BACKEND_OUT_OF_MEMORY;
    case CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES: return BACKEND_REFUSED;
    case CUDA_ERROR_DEVICE_UNAVAILABLE: return BACKEND_UNAVAILABLE;
    default: return BACKEND_FAILED;
    }
}

bool cuda_fail(CUresult result, const char *action, BackendError *error) {
    const char *name = NULL, *reason = NULL;
    if (cuda_api.cuGetErrorName(result, &name) != CUDA_SUCCESS ||
        cuda_api.cuGetErrorString(result, &reason) != CUDA_SUCCESS)
        return backend_fail(error, cuda_status(result), "cannot %s: CUDA error %d%s", action,
                            result, cuda_advice(result));
    return backend_fail(error, cuda_status(result), "cannot %s: %s (%s)%s", action, reason, name,
                        cuda_advice(result));
}

static bool bind_cuda(BackendError *error) {
    // A bare libcuda.so may be the toolkit's stub. Containers mount the driver in the second place.
    static const char *const names[] = {"libcuda.so.1", "/usr/local/nvidia/lib64/libcuda.so.1",
                                        NULL};
    Text reason = {0};
    void *library = loader_open(names, &reason);
    if (!library)
        backend_fail(error, BACKEND_UNAVAILABLE,
                     "no CUDA driver (%s); with an NVIDIA GPU, install NVIDIA's driver",
                     text_string(&reason));
    text_free(&reason);
    if (!library)
        return false;
    const char *absent = loader_bind(library, cuda_symbols, COUNT_OF(cuda_symbols), &cuda_api);
    return !absent ||
           backend_fail(error, BACKEND_UNAVAILABLE,
                        "libcuda.so.1 lacks %s; install a driver for CUDA 11.4 or later", absent);
}

static void start_cuda(void) {
    BackendError *error = &cuda_load_error;
    cuda_is_loaded = bind_cuda(error) &&
                     cuda_check(cuda_api.cuInit(0), "start the CUDA driver", error) &&
                     cuda_check(cuda_api.cuDriverGetVersion(&cuda_driver_version),
                                "ask the CUDA driver for its version", error);
}

bool cuda_load_driver(BackendError *error) {
    pthread_once(&cuda_once, start_cuda);
    return cuda_is_loaded ||
           backend_fail(error, BACKEND_UNAVAILABLE, "%s", text_string(&cuda_load_error.message));
}
