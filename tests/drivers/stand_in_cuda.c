// A stand-in for libcuda.so.1, for CUDA 13.0 or STAND_IN_DRIVER. See stand_in.h.
typedef char Launch; // it runs none

#include "stand_in_capture.h"

#include "backends/declare.inc"

#include "backends/cuda/driver.def"

static _Thread_local int pushed_contexts;
static int context_references;
// Where a test that plays a faulting kernel finds the latest record of faults.
void *stand_in_last_mapped;

#define MAY_FAIL()                                                                                 \
    do {                                                                                           \
        const int failure = injected_failure(__func__, CUDA_ERROR_OUT_OF_MEMORY);                  \
        if (failure) {                                                                             \
            catch_up();                                                                            \
            return failure;                                                                        \
        }                                                                                          \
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
#define QUEUES(name, parameters, ...)                                                              \
    DOES(name, parameters, REQUIRE(queue(stream, (Work){__VA_ARGS__})))
#define FREES(name, work)                                                                          \
    CUresult name(void *object) {                                                                  \
        need_context(#name);                                                                       \
        work;                                                                                      \
        return CUDA_SUCCESS;                                                                       \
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

static void *take_memory(size_t bytes) {
    return calloc(1, bytes);
}

static void give_back_memory(void *start) {
    free(start);
}

static void show_map(unsigned rank, const uint64_t *dims, const uint64_t *strides,
                     const uint32_t *box) {
    for (unsigned i = 0; getenv("STAND_IN_SHOW_MAPS") && i < rank; i++)
        printf("%s%u of %lu by %lu%s", i ? ", " : "map: ", box[i], dims[i], i ? strides[i - 1] : 0,
               i + 1 < rank ? "" : "\n");
}

static void run_kernel(Launch *launch) {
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
ANSWERS(cuPointerGetAttributes, (unsigned count, int *questions, unsigned **answers, char *address), need_context(__func__); *answers[0] = *find_allocation(address) ? CU_MEMORYTYPE_DEVICE : 0)
ANSWERS(cuFuncGetAttribute, (int *value, int attribute), *value = attribute ? 0 : 1024)
ANSWERS(cuOccupancyMaxActiveBlocksPerMultiprocessor, (int *groups), *groups = 1)
ANSWERS(cuThreadExchangeStreamCaptureMode, (int *mode), exchange_mode(mode))
ANSWERS(cuStreamIsCapturing, (Point *stream, int *status), REQUIRE(ask_if_capturing(stream, status)))
ANSWERS(cuStreamGetCaptureInfo_v2, (Point *stream, int *status, uint64_t *id, Graph **graph), describe_capture(stream, id, graph))

DOES(cuCtxGetDevice, (CUdevice *device), *device = 0)
DOES(cuMemAlloc_v2, (void **address, size_t bytes), REQUIRE(check_mode()); *address = allocate(bytes))
DOES(cuMemHostAlloc, (void **address, size_t bytes), REQUIRE(check_mode()); *address = allocate(bytes))
DOES(cuMemHostGetDevicePointer_v2, (void **address, void *host), *address = stand_in_last_mapped = host)
DOES(cuModuleLoadDataEx, (void **module, const char *image), REQUIRE(check_mode()); show_image(image); *module = allocate(1))
DOES(cuModuleGetFunction, (void **function, void *module), *function = module)
DOES(cuFuncSetAttribute, (void), )
DOES(cuTensorMapEncodeTiled, (char *map, int type, unsigned rank, char *start, uint64_t *dims, uint64_t *strides, uint32_t *box), REQUIRE((uintptr_t)map % 64 || (uintptr_t)start % 16); show_map(rank, dims, strides, box))

DOES(cuStreamCreate, (void **stream, unsigned flags), *stream = new_stream(flags))
DOES(cuStreamGetCtx, (Point *stream, void **context), REQUIRE(check_not_captured(stream)); *context = &context_references)
DOES(cuStreamSynchronize, (Point *stream), REQUIRE(await(stream)))
DOES(cuStreamWaitEvent, (Point *stream, Point *event), REQUIRE(follow(stream, event)))
DOES(cuEventCreate, (void **event), *event = make_object(sizeof(Point)))
DOES(cuEventRecord, (Point *event, Point *stream), REQUIRE(check_stream(stream)); event->capture = capture_of(stream))
DOES(cuEventQuery, (Point *event), REQUIRE(await(event)))
DOES(cuEventSynchronize, (Point *event), REQUIRE(await(event)))
DOES(cuEventElapsedTime, (float *milliseconds), *milliseconds = 1)

DOES(cuStreamBeginCapture_v2, (Point *stream, int mode), begin_capture(stream, mode))
ANSWERS(cuStreamEndCapture, (Point *stream, Graph **graph), *graph = end_capture(stream); REQUIRE(*graph ? 0 : SPOILT))
DOES(cuGraphInstantiateWithFlags, (Graph **copy, Graph *graph), REQUIRE(check_mode()); graph->references++; *copy = graph)
DOES(cuGraphLaunch, (Graph *graph, Point *stream), REQUIRE(replay(graph, stream)))
DOES(cuUserObjectCreate, (UserObject **object, void *context, void (*destroy)(void *)), *object = new_user_object(context, destroy))
DOES(cuGraphRetainUserObject, (Graph *graph, UserObject *object), graph->objects[graph->object_count++] = object)

QUEUES(cuMemcpyHtoDAsync_v2, (char *to, char *from, size_t bytes, Point *stream), to, from, .bytes = bytes)
QUEUES(cuMemcpyDtoHAsync_v2, (char *to, char *from, size_t bytes, Point *stream), to, from, .bytes = bytes)
QUEUES(cuMemcpyDtoDAsync_v2, (char *to, char *from, size_t bytes, Point *stream), to, from, .bytes = bytes)
QUEUES(cuMemsetD8Async, (char *to, uint8_t value, size_t count, Point *stream), to, NULL, count, 1, .value = value)
QUEUES(cuMemsetD16Async, (char *to, uint16_t value, size_t count, Point *stream), to, NULL, count * 2, 2, .value = value)
QUEUES(cuMemsetD32Async, (char *to, uint32_t value, size_t count, Point *stream), to, NULL, count * 4, 4, .value = value)
QUEUES(cuLaunchKernel, (char *function, unsigned x, unsigned y, unsigned z, unsigned width, unsigned height, unsigned depth, unsigned shared, Point *stream), .from = function)

FREES(cuMemFree_v2, check_mode(); deallocate(object))
FREES(cuMemFreeHost, check_mode(); deallocate(object))
FREES(cuModuleUnload, check_mode(); deallocate(object))
FREES(cuStreamDestroy_v2, REQUIRE(check_not_captured(object)); free_object(object))
FREES(cuEventDestroy_v2, free_object(object))
FREES(cuGraphExecDestroy, check_mode(); release_graph(object))
FREES(cuGraphDestroy, release_graph(object))
FREES(cuUserObjectRelease, release_object(object))
