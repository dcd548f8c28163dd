// The platform, the device, and contexts, queues and events.
#include "mock.h"

#include <stdio.h>
#include <time.h>

struct _cl_context {
    _Atomic int references;
};

struct _cl_event {
    cl_ulong nanoseconds;
};

cl_int answer(const void *value, size_t size, size_t room, void *to, size_t *size_to) {
    if (to && room < size)
        return CL_INVALID_VALUE;
    if (to)
        memcpy(to, value, size);
    if (size_to)
        *size_to = size;
    return CL_SUCCESS;
}

void *made(void *object, cl_int status, cl_int *status_to) {
    if (status_to)
        *status_to = status;
    return object;
}

void *copy_of(const void *value, size_t size) {
    return memcpy(calloc(1, size + 1), value, size);
}

cl_int complete(cl_event *event) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    if (event)
        *event = NEW(_cl_event, now.tv_sec * (cl_ulong)1e9 + now.tv_nsec);
    return CL_SUCCESS;
}

cl_int clGetPlatformIDs(cl_uint room, cl_platform_id *platforms, cl_uint *count) {
    if (platforms)
        *platforms = THE_PLATFORM;
    if (count)
        *count = 1;
    return CL_SUCCESS;
}

cl_int clGetPlatformInfo(cl_platform_id platform, QUERY) {
    switch (query) {
    case CL_PLATFORM_NAME: return ANSWER_TEXT("AMD Accelerated Parallel Processing");
    case CL_PLATFORM_VENDOR: return ANSWER_TEXT("Advanced Micro Devices, Inc.");
    case CL_PLATFORM_VERSION: return ANSWER_TEXT("OpenCL 2.1 AMD-APP (3635.0)");
    default: return CL_INVALID_VALUE;
    }
}

cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint room, cl_device_id *ids,
                      cl_uint *count) {
    if (!(type & (CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_DEFAULT)))
        return CL_DEVICE_NOT_FOUND;
    if (ids)
        *ids = THE_DEVICE;
    if (count)
        *count = 1;
    return CL_SUCCESS;
}

// ROCm gives its preferred size of a group as the largest.
cl_int clGetDeviceInfo(cl_device_id id, QUERY) {
    const AmdCard *card = amd_card();
    char text[64];
    switch (query) {
    case CL_DEVICE_PLATFORM: return ANSWER(cl_platform_id, THE_PLATFORM);
    case CL_DEVICE_TYPE: return ANSWER(cl_device_type, CL_DEVICE_TYPE_GPU);
    case CL_DEVICE_NAME: return ANSWER_TEXT(card->target);
    case CL_DEVICE_VENDOR: return ANSWER_TEXT("Advanced Micro Devices, Inc.");
    case CL_DEVICE_VERSION: return ANSWER_TEXT("OpenCL 2.0 ");
    case CL_DEVICE_EXTENSIONS: return ANSWER_TEXT(AMD_EXTENSIONS);
    case CL_DEVICE_BOARD_NAME_AMD:
        snprintf(text, sizeof text, "emulated %s", card->arch);
        return ANSWER_TEXT(text);
    case CL_DRIVER_VERSION: // with the compiler, which keeps their binaries apart in a cache
        snprintf(text, sizeof text, "3635.0 (HSA1.1,LC) %s", amd_compiler());
        return ANSWER_TEXT(text);
    case CL_DEVICE_AVAILABLE:
    case CL_DEVICE_COMPILER_AVAILABLE:
    case CL_DEVICE_ENDIAN_LITTLE: return ANSWER(cl_bool, CL_TRUE);
    case CL_DEVICE_HOST_UNIFIED_MEMORY: return ANSWER(cl_bool, CL_FALSE);
    case CL_DEVICE_MAX_COMPUTE_UNITS: return ANSWER(cl_uint, card->compute_units);
    case CL_DEVICE_WAVEFRONT_WIDTH_AMD: return ANSWER(cl_uint, card->wave_size);
    case CL_DEVICE_MAX_WORK_GROUP_SIZE:
    case CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_AMD: return ANSWER(size_t, 256);
    case CL_DEVICE_MAX_WORK_GROUP_SIZE_AMD:
    case CL_DEVICE_MAX_PARAMETER_SIZE: return ANSWER(size_t, 1024);
    case CL_DEVICE_LOCAL_MEM_SIZE: return ANSWER(cl_ulong, card->lds_bytes);
    case CL_DEVICE_GLOBAL_MEM_SIZE: return ANSWER(cl_ulong, MEMORY_BYTES);
    case CL_DEVICE_MAX_MEM_ALLOC_SIZE: return ANSWER(cl_ulong, MOST_ALLOCATED_BYTES);
    case CL_DEVICE_SINGLE_FP_CONFIG:
        return ANSWER(cl_device_fp_config, CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST |
                                               CL_FP_ROUND_TO_ZERO | CL_FP_ROUND_TO_INF |
                                               CL_FP_FMA | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT);
    default: return CL_INVALID_VALUE;
    }
}

#define COUNTED(Name, type)                                                                        \
    cl_int clRetain##Name(type object) {                                                           \
        object->references++;                                                                      \
        return CL_SUCCESS;                                                                         \
    }                                                                                              \
    cl_int clRelease##Name(type object) {                                                          \
        if (!--object->references)                                                                 \
            free(object);                                                                          \
        return CL_SUCCESS;                                                                         \
    }

COUNTED(Context, cl_context)
COUNTED(CommandQueue, cl_command_queue)

cl_context clCreateContext(const cl_context_properties *properties, cl_uint count,
                           const cl_device_id *ids,
                           void (*notify)(const char *, const void *, size_t, void *), void *data,
                           cl_int *status) {
    return made(NEW(_cl_context, 1), CL_SUCCESS, status);
}

cl_int clGetContextInfo(cl_context context, QUERY) {
    return query == CL_CONTEXT_DEVICES ? ANSWER(cl_device_id, THE_DEVICE) : CL_INVALID_VALUE;
}

cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id id,
                                      cl_command_queue_properties properties, cl_int *status) {
    return made(NEW(_cl_command_queue, 1, context, properties), CL_SUCCESS, status);
}

cl_int clGetCommandQueueInfo(cl_command_queue queue, QUERY) {
    switch (query) {
    case CL_QUEUE_CONTEXT: return ANSWER(cl_context, queue->context);
    case CL_QUEUE_DEVICE: return ANSWER(cl_device_id, THE_DEVICE);
    case CL_QUEUE_PROPERTIES: return ANSWER(cl_command_queue_properties, queue->properties);
    default: return CL_INVALID_VALUE;
    }
}

cl_int clFlush(cl_command_queue queue) {
    return CL_SUCCESS;
}

cl_int clFinish(cl_command_queue queue) {
    return CL_SUCCESS;
}

cl_int clEnqueueMarkerWithWaitList(cl_command_queue queue, WAIT_LIST) {
    return complete(event);
}

cl_int clEnqueueBarrierWithWaitList(cl_command_queue queue, WAIT_LIST) {
    return complete(event);
}

cl_int clWaitForEvents(cl_uint count, const cl_event *events) {
    return CL_SUCCESS;
}

cl_int clGetEventInfo(cl_event event, QUERY) {
    return query == CL_EVENT_COMMAND_EXECUTION_STATUS ? ANSWER(cl_int, CL_COMPLETE)
                                                      : CL_INVALID_VALUE;
}

cl_int clGetEventProfilingInfo(cl_event event, QUERY) {
    return ANSWER(cl_ulong, event->nanoseconds);
}

cl_int clReleaseEvent(cl_event event) {
    free(event);
    return CL_SUCCESS;
}
