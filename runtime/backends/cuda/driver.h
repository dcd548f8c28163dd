// A driver with CUDA's interface, opened when first needed, and its errors. It is NVIDIA's, or HIP
// behind CUDA's names.
#ifndef AMBI_BACKENDS_CUDA_DRIVER_H
#define AMBI_BACKENDS_CUDA_DRIVER_H

#include "backends/cuda/rtc.h"
#include "os/threads.h"

#include "backends/declare.inc"

#include "backends/cuda/driver.def"

typedef struct {
#include "backends/members.inc"

#include "backends/cuda/driver.def"
} CudaFunctions;

// What a driver knows of an address.
typedef struct {
    bool is_known;
    bool has_owner; // it is one device's memory: neither the host's nor managed
    int owner;
    bool is_remote; // as in BackendMemory
    uint64_t room;  // the bytes from there on, or 0 if that is not known
} PointerFacts;

typedef struct {
    const Backend *backend;
    const char *name;      // `CUDA`
    const char *if_no_gpu; // what to check
    Dialect dialect;
    const RtcKind *compiler;
    CUdevice_attribute compute_units_attribute, shared_bytes_attribute;
    bool keeps_image; // a module may go on reading the bytes that it was loaded from

    // Called once. It sets the next three, or else `problem`.
    void (*start)(void);
    bool is_started;
    // Without cuMemHostGetDevicePointer no mailbox is in host memory, and without
    // cuFuncSetAttribute a kernel has all the shared memory from the start.
    CudaFunctions api;
    int version;
    BackendError problem;
    pthread_once_t once;

    // Sets `driver`, `arch` and `target`.
    bool (*describe)(CUdevice id, DeviceDescription *description, BackendError *error);
    // Gives the context that the maker's other libraries work in. `close` is optional.
    CUresult (*open)(BackendDevice *device, CUcontext *context);
    void (*close)(BackendDevice *device);
    // `room` need not count past `bytes`.
    CUresult (*ask_about_pointer)(void *pointer, uint64_t bytes, PointerFacts *facts);
    // What to add to an error's message, or NULL.
    const char *(*advice)(CUresult result);
    // Optional. Takes a failure out of where the thread's other code would find it.
    void (*forget_failure)(void);
} CudaDriver;

typedef struct {
    const CudaDriver *driver;
    CUcontext handle;
} CudaContext;

bool cuda_load_driver(CudaDriver *driver, BackendError *error);

// Fills in `error` with "cannot ACTION" and the driver's reason, and returns false.
bool cuda_fail(const CudaDriver *driver, CUresult result, const char *action, BackendError *error);

static inline bool cuda_check(const CudaDriver *driver, CUresult result, const char *action,
                              BackendError *error) {
    return result == CUDA_SUCCESS || cuda_fail(driver, result, action, error);
}

// Makes `context` current until cuda_leave, which is called whatever this returns. A caller that
// works in the same context, as the CUDA runtime does, pays only for one query.
static inline CUresult cuda_enter(CudaContext context, bool *pushed) {
    const CudaFunctions *api = &context.driver->api;
    CUcontext current = NULL;
    *pushed = false;
    if (api->cuCtxGetCurrent(&current) == CUDA_SUCCESS && current == context.handle)
        return CUDA_SUCCESS;
    const CUresult result = api->cuCtxPushCurrent(context.handle);
    *pushed = result == CUDA_SUCCESS;
    return result;
}

static inline void cuda_leave(const CudaDriver *driver, bool pushed, CUresult result) {
    CUcontext popped;
    if (pushed)
        driver->api.cuCtxPopCurrent(&popped);
    if (result != CUDA_SUCCESS && result != CUDA_ERROR_NOT_READY && driver->forget_failure)
        driver->forget_failure();
}

// In each of these, `call` may name the driver's functions as `api`.

// Sets `result` to that of `call`, which is made with `context` current. It is for what CUDA allows
// during any stream capture.
#define CUDA_QUICK_CALL_IN(context, result, call)                                                  \
    do {                                                                                           \
        const CudaFunctions *api = &(context).driver->api;                                         \
        bool was_pushed;                                                                           \
        (result) = cuda_enter((context), &was_pushed);                                             \
        if ((result) == CUDA_SUCCESS)                                                              \
            (result) = (call);                                                                     \
        cuda_leave((context).driver, was_pushed, (result));                                        \
    } while (0)

// Sets `result` to that of `call`. Unless its own mode is relaxed, a thread that allocates, frees
// or waits spoils every capture in the process that has the default mode. CUDA's worry is that a
// replay will not repeat those calls, and none of Ambi's needs repeating.
#define CUDA_RELAXED(driver, result, call)                                                         \
    do {                                                                                           \
        const CudaFunctions *api = &(driver)->api;                                                 \
        CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;                                 \
        const bool is_relaxed = api->cuThreadExchangeStreamCaptureMode(&mode) == CUDA_SUCCESS;     \
        (result) = (call);                                                                         \
        if (is_relaxed)                                                                            \
            api->cuThreadExchangeStreamCaptureMode(&mode);                                         \
    } while (0)

// Both of those.
#define CUDA_CALL_IN(context, result, call)                                                        \
    do {                                                                                           \
        bool was_pushed;                                                                           \
        (result) = cuda_enter((context), &was_pushed);                                             \
        if ((result) == CUDA_SUCCESS)                                                              \
            CUDA_RELAXED((context).driver, result, call);                                          \
        cuda_leave((context).driver, was_pushed, (result));                                        \
    } while (0)

// For freeing: there is nobody to tell of a failure, as when the driver is already shutting down.
#define CUDA_FREE_IN(context, call)                                                                \
    do {                                                                                           \
        CUresult ignored;                                                                          \
        CUDA_CALL_IN(context, ignored, call);                                                      \
        (void)ignored;                                                                             \
    } while (0)

#endif
