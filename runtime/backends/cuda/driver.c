// Starts a driver, and puts its errors into words.
#include "backends/cuda/driver.h"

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

static const char *cuda_advice(const CudaDriver *driver, CUresult result) {
    if (is_sticky(result))
        return "the cause may be earlier work, and the device is lost until the process restarts";
    switch (result) {
    case CUDA_ERROR_NO_DEVICE: return driver->if_no_gpu;
    case CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES:
        return "the kernel needs too many registers for a group of this size";
    default: return driver->advice(result);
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

bool cuda_fail(const CudaDriver *driver, CUresult result, const char *action, BackendError *error) {
    const char *name = NULL, *reason = NULL, *advice = cuda_advice(driver, result);
    if (driver->api.cuGetErrorName(result, &name) == CUDA_SUCCESS &&
        driver->api.cuGetErrorString(result, &reason) == CUDA_SUCCESS)
        text_format(&error->message, "cannot %s: %s (%s)", action, reason, name);
    else
        text_format(&error->message, "cannot %s: %s error %d", action, driver->name, result);
    return backend_fail(error, cuda_status(result), "%s%s", advice ? "; " : "",
                        advice ? advice : "");
}

bool cuda_load_driver(CudaDriver *driver, BackendError *error) {
    pthread_once(&driver->once, driver->start);
    return driver->is_started ||
           backend_fail(error, BACKEND_UNAVAILABLE, "%s", text_string(&driver->problem.message));
}
