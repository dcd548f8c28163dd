// A stand-in for libOpenCL.so.1: a platform with no device, and one with a GPU. See stand_in.h.
#include "stand_in.h"

#include "backends/declare.inc"

#include "backends/opencl/driver.def"

static char empty_platform, gpu_platform, the_gpu;

static cl_int failure_of(const char *function) {
    return injected_failure(function, CL_MEM_OBJECT_ALLOCATION_FAILURE);
}

static cl_int answer(const void *value, size_t size, void *to, size_t *size_to) {
    if (to)
        memcpy(to, value, size);
    if (size_to)
        *size_to = size;
    return CL_SUCCESS;
}

static cl_int answer_text(const char *text, void *to, size_t *size_to) {
    return answer(text, strlen(text) + 1, to, size_to);
}

#define ANSWER(type, value) answer(&(type){value}, sizeof(type), to, size_to)
#define QUERY cl_uint query, size_t room, void *to, size_t *size_to
#define WAIT_LIST cl_uint count, void *list, void **event

// These ignore whatever arguments follow those that they name.
#define DOES(name, parameters, work)                                                               \
    cl_int name parameters {                                                                       \
        const cl_int failure = failure_of(#name);                                                  \
        if (!failure)                                                                              \
            work;                                                                                  \
        return failure;                                                                            \
    }
#define DOES_NOTHING(name) DOES(name, (void *object), (void)object)
#define MAKES(name, parameters, bytes)                                                             \
    void *name parameters {                                                                        \
        *result = failure_of(#name);                                                               \
        return *result ? NULL : make_object(bytes);                                                \
    }
#define FREES(name)                                                                                \
    cl_int name(void *object) {                                                                    \
        return free_object(object);                                                                \
    }

cl_int clGetPlatformIDs(cl_uint room, void **platforms, cl_uint *count) {
    platforms[0] = &empty_platform;
    platforms[1] = &gpu_platform;
    *count = 2;
    return failure_of(__func__);
}

cl_int clGetPlatformInfo(void *platform, QUERY) {
    return answer_text(platform == &gpu_platform ? "Stand-in" : "Empty", to, size_to);
}

cl_int clGetDeviceIDs(void *platform, cl_bitfield type, cl_uint room, void **ids, cl_uint *count) {
    *ids = &the_gpu;
    *count = 1;
    return platform == &gpu_platform ? failure_of(__func__) : -1;
}

cl_int clGetDeviceInfo(void *id, QUERY) {
    switch (query) {
    case CL_DEVICE_NAME:
    case CL_DEVICE_VERSION: return answer_text("OpenCL 1.2", to, size_to);
    case CL_DEVICE_PLATFORM: return ANSWER(void *, &gpu_platform);
    case CL_DEVICE_TYPE: return ANSWER(cl_ulong, CL_DEVICE_TYPE_GPU);
    case CL_DEVICE_AVAILABLE:
    case CL_DEVICE_COMPILER_AVAILABLE:
    case CL_DEVICE_ENDIAN_LITTLE: return ANSWER(cl_uint, CL_TRUE);
    case CL_DEVICE_MAX_WORK_GROUP_SIZE:
    case CL_DEVICE_MAX_PARAMETER_SIZE: return ANSWER(size_t, 1024);
    case CL_DEVICE_LOCAL_MEM_SIZE:
    case CL_DEVICE_GLOBAL_MEM_SIZE:
    case CL_DEVICE_MAX_MEM_ALLOC_SIZE: return ANSWER(cl_ulong, 1 << 30);
    default: return CL_INVALID_VALUE;
    }
}

cl_int clGetProgramBuildInfo(void *program, void *id, QUERY) {
    return answer_text("the stand-in's log", to, size_to);
}

void *clEnqueueMapBuffer(void *queue, void *buffer, cl_uint wait, cl_bitfield flags, size_t offset,
                         size_t bytes, WAIT_LIST, cl_int *result) {
    *result = failure_of(__func__);
    return *result ? NULL : buffer;
}

// clang-format off
MAKES(clCreateContext, (void *a, cl_uint b, void *c, void *d, void *e, cl_int *result), 1)
MAKES(clCreateCommandQueue, (void *a, void *b, cl_bitfield c, cl_int *result), 1)
MAKES(clCreateBuffer, (void *a, cl_bitfield b, size_t bytes, void *c, cl_int *result), bytes)
MAKES(clCreateProgramWithSource, (void *a, cl_uint b, void *c, void *d, cl_int *result), 1)
MAKES(clCreateProgramWithBinary, (void *a, cl_uint b, void *c, void *d, void *e, void *f, cl_int *result), 1)
MAKES(clCreateKernel, (void *a, void *b, cl_int *result), 1)

DOES(clEnqueueMarkerWithWaitList, (void *queue, WAIT_LIST), *event = make_object(1))
DOES(clGetEventInfo, (void *event, QUERY), ANSWER(cl_int, CL_COMPLETE))
DOES(clGetEventProfilingInfo, (void *event, QUERY), ANSWER(cl_ulong, 0))
DOES(clEnqueueReadBuffer, (void *queue, char *from, cl_uint wait, size_t at, size_t bytes, void *to), memcpy(to, from + at, bytes))
DOES(clGetKernelWorkGroupInfo, (void *kernel, void *id, QUERY), ANSWER(cl_ulong, number_in("STAND_IN_THREADS", 1024)))

DOES_NOTHING(clRetainContext)
DOES_NOTHING(clGetContextInfo)
DOES_NOTHING(clRetainCommandQueue)
DOES_NOTHING(clGetCommandQueueInfo)
DOES_NOTHING(clFlush)
DOES_NOTHING(clFinish)
DOES_NOTHING(clRetainMemObject)
DOES_NOTHING(clGetMemObjectInfo)
DOES_NOTHING(clCreateSubBuffer)
DOES_NOTHING(clEnqueueUnmapMemObject)
DOES_NOTHING(clEnqueueWriteBuffer)
DOES_NOTHING(clEnqueueCopyBuffer)
DOES_NOTHING(clEnqueueFillBuffer)
DOES_NOTHING(clEnqueueBarrierWithWaitList)
DOES_NOTHING(clWaitForEvents)
DOES_NOTHING(clBuildProgram)
DOES_NOTHING(clGetProgramInfo)
DOES_NOTHING(clSetKernelArg)
DOES_NOTHING(clEnqueueNDRangeKernel)

FREES(clReleaseContext)
FREES(clReleaseCommandQueue)
FREES(clReleaseMemObject)
FREES(clReleaseEvent)
FREES(clReleaseProgram)
FREES(clReleaseKernel)
