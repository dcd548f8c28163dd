// The CUDA driver, opened when first needed, and its errors.
#ifndef AMBI_BACKENDS_CUDA_DRIVER_H
#define AMBI_BACKENDS_CUDA_DRIVER_H

#include "backends/loader.h"

#include "backends/declare.inc"

#include "backends/cuda/driver.def"

typedef struct {
#include "backends/members.inc"

#include "backends/cuda/driver.def"
} CudaFunctions;

// Both are set once cuda_load_driver has succeeded.
extern CudaFunctions cuda_api;
extern int cuda_driver_version; // 12080 for a driver that supports CUDA 12.8

bool cuda_load_driver(BackendError *error);

// Fills in `error` with "cannot ACTION" and the driver's reason, and returns false.
bool cuda_fail(CUresult result, const char *action, BackendError *error);

static inline bool cuda_check(CUresult result, const char *action, BackendError *error) {
    return result == CUDA_SUCCESS || cuda_fail(result, action, error);
}

// Makes `context` current until cuda_leave, which is called whatever this returns. A caller that
// works in the same context, as the CUDA runtime does, pays only for one query.
static inline CUresult cuda_enter(CUcontext context, bool *pushed) {
    CUcontext current = NULL;
    *pushed = false;
    if (cuda_api.cuCtxGetCurrent(&current) == CUDA_SUCCESS && current == context)
        return CUDA_SUCCESS;
    const CUresult result = cuda_api.cuCtxPushCurrent(context);
    *pushed = result == CUDA_SUCCESS;
    return result;
}

static inline void cuda_leave(bool pushed) {
    CUcontext popped;
    if (pushed)
        cuda_api.cuCtxPopCurrent(&popped);
}

// Sets `result` to that of `call`, which is made with `context` current. It is for what CUDA allows
// during any stream capture.
#define CUDA_QUICK_CALL_IN(context, result, call)                                                  \
    do {                                                                                           \
        bool was_pushed;                                                                           \
        (result) = cuda_enter((context), &was_pushed);                                             \
        if ((result) == CUDA_SUCCESS)                                                              \
            (result) = (call);                                                                     \
        cuda_leave(was_pushed);                                                                    \
    } while (0)

// Sets `result` to that of `call`. Unless its own mode is relaxed, a thread that allocates, frees
// or waits spoils every capture in the process that has the default mode. CUDA's worry is that a
// replay will not repeat those calls, and none of Ambi's needs repeating.
#define CUDA_RELAXED(result, call)                                                                 \
    do {                                                                                           \
        CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;                                 \
        const bool is_relaxed = cuda_api.cuThreadExchangeStreamCaptureMode(&mode) == CUDA_SUCCESS; \
        (result) = (call);                                                                         \
        if (is_relaxed)                                                                            \
            cuda_api.cuThreadExchangeStreamCaptureMode(&mode);                                     \
    } while (0)

// Both of those.
#define CUDA_CALL_IN(context, result, call)                                                        \
    do {                                                                                           \
        bool was_pushed;                                                                           \
        (result) = cuda_enter((context), &was_pushed);                                             \
        if ((result) == CUDA_SUCCESS)                                                              \
            CUDA_RELAXED(result, call);                                                            \
        cuda_leave(was_pushed);                                                                    \
    } while (0)

// For freeing: there is nobody to tell of a failure, as when the driver is already shutting down.
#define CUDA_FREE_IN(context, call)                                                                \
    do {                                                                                           \
        CUresult ignored;                                                                          \
        CUDA_CALL_IN(context, ignored, call);                                                      \
        (void)ignored;                                                                             \
    } while (0)

#endif
