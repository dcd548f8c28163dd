// A stand-in for libcuda.so.1, for CUDA 13.0 or STAND_IN_DRIVER. See stand_in.h.
#include "stand_in.h"

#include "backends/declare.inc"

#include "backends/cuda/driver.def"

static _Thread_local int pushed_contexts;
static int context_references;

#define MAY_FAIL()                                                                                 \
    do {                                                                                           \
        const int failure = injected_failure(__func__, CUDA_ERROR_OUT_OF_MEMORY);                  \
        if (failure)                                                                               \
            return failure;                                                                        \
    } while (0)

static void need_context(const char *function) {
    if (pushed_contexts != 1)
        printf("misused: %s with %d contexts pushed\n", function, pushed_contexts);
}

// These ignore whatever arguments follow those that they name.
#define DOES(name, parameters, work)                                                               \
    CUresult name parameters {                                                                     \
        need_context(#name);                                                                       \
        MAY_FAIL();                                                                                \
        work;                                                                                      \
        return CUDA_SUCCESS;                                                                       \
    }
#define DOES_NOTHING(name) DOES(name, (void), )
#define MAKES(name) DOES(name, (void **made), *made = make_object(1))
#define FREES(name)                                                                                \
    CUresult name(void *object) {                                                                  \
        need_context(#name);                                                                       \
        return free_object(object);                                                                \
    }
#define ANSWERS(name, parameters, work)                                                            \
    CUresult name parameters {                                                                     \
        work;                                                                                      \
        return CUDA_SUCCESS;                                                                       \
    }

static int attribute_value(int attribute) {
    switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return number_in("STAND_IN_SM", 90) / 10;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return number_in("STAND_IN_SM", 90) % 10;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: return 227 * 1024;
    default: return 1;
    }
}

static void show_image(const char *image) {
    if (getenv("STAND_IN_SHOW_IMAGE"))
        printf("image: %s\n", image[0] == 0x7f ? "cubin" : strstr(image, ".target"));
}

// clang-format off
ANSWERS(cuInit, (void), MAY_FAIL())
ANSWERS(cuDriverGetVersion, (int *version), *version = number_in("STAND_IN_DRIVER", 13000))
ANSWERS(cuGetErrorName, (int code, const char **name), *name = "CUDA_ERROR_INJECTED")
ANSWERS(cuGetErrorString, (int code, const char **text), *text = code == 2 ? "out of memory" : "failed")
ANSWERS(cuDeviceGetCount, (int *count), MAY_FAIL(); *count = 1)
ANSWERS(cuDeviceGet, (CUdevice *device, int index), MAY_FAIL(); *device = index)
ANSWERS(cuDeviceGetName, (char *name, int size), MAY_FAIL(); snprintf(name, size, "stand-in"))
ANSWERS(cuDeviceTotalMem_v2, (size_t *bytes), MAY_FAIL(); *bytes = 1 << 30)
ANSWERS(cuDeviceGetAttribute, (int *value, int attribute), *value = attribute_value(attribute))
// Reported as in use already, so that every reference taken must be given back.
ANSWERS(cuDevicePrimaryCtxGetState, (int device, unsigned *flags, int *active), MAY_FAIL(); *active = 1)
ANSWERS(cuDevicePrimaryCtxRetain, (void **context), MAY_FAIL(); live_objects++; *context = &context_references)
ANSWERS(cuDevicePrimaryCtxRelease_v2, (void), live_objects--)
ANSWERS(cuCtxGetCurrent, (void **context), *context = pushed_contexts ? &context_references : NULL)
ANSWERS(cuCtxPushCurrent_v2, (void), pushed_contexts++; live_objects++)
ANSWERS(cuCtxPopCurrent_v2, (void), pushed_contexts--; live_objects--)
ANSWERS(cuPointerGetAttributes, (void), need_context(__func__))
ANSWERS(cuFuncGetAttribute, (int *value, int attribute), *value = attribute ? 0 : 1024)

DOES(cuCtxGetDevice, (CUdevice *device), *device = 0)
DOES(cuMemAlloc_v2, (void **address, size_t bytes), *address = make_object(bytes))
DOES(cuMemHostAlloc, (void **address, size_t bytes), *address = make_object(bytes))
DOES(cuMemHostGetDevicePointer_v2, (void **address, void *host), *address = host)
DOES(cuMemcpyHtoDAsync_v2, (void *to, const void *from, size_t bytes), memcpy(to, from, bytes))
DOES(cuMemcpyDtoHAsync_v2, (void *to, const void *from, size_t bytes), memcpy(to, from, bytes))
DOES(cuMemcpyDtoDAsync_v2, (void *to, const void *from, size_t bytes), memcpy(to, from, bytes))
DOES(cuStreamGetCtx, (void *stream, void **context), *context = &context_references)
DOES(cuStreamEndCapture, (void *stream, void **graph), *graph = make_object(1))
DOES(cuEventElapsedTime, (float *milliseconds), *milliseconds = 1)
DOES(cuModuleLoadDataEx, (void **module, const char *image), show_image(image); *module = make_object(1))
DOES(cuModuleGetFunction, (void **function, void *module), *function = module)

DOES_NOTHING(cuMemsetD8Async)
DOES_NOTHING(cuMemsetD16Async)
DOES_NOTHING(cuMemsetD32Async)
DOES_NOTHING(cuStreamSynchronize)
DOES_NOTHING(cuStreamWaitEvent)
DOES_NOTHING(cuStreamBeginCapture_v2)
DOES_NOTHING(cuEventRecord)
DOES_NOTHING(cuEventQuery)
DOES_NOTHING(cuEventSynchronize)
DOES_NOTHING(cuFuncSetAttribute)
DOES_NOTHING(cuLaunchKernel)
DOES_NOTHING(cuGraphLaunch)

MAKES(cuStreamCreate)
MAKES(cuEventCreate)
MAKES(cuGraphInstantiateWithFlags)

FREES(cuMemFree_v2)
FREES(cuMemFreeHost)
FREES(cuStreamDestroy_v2)
FREES(cuEventDestroy_v2)
FREES(cuModuleUnload)
FREES(cuGraphExecDestroy)
FREES(cuGraphDestroy)
