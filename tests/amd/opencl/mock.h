// A mock of ROCm's OpenCL driver, as libOpenCL.so.1, with the emulated card as its one device. Work
// is done as it is enqueued.
#ifndef AMBI_TESTS_AMD_OPENCL_MOCK_H
#define AMBI_TESTS_AMD_OPENCL_MOCK_H

#define CL_TARGET_OPENCL_VERSION 120
#include "../emulator/emulator.h"

#include <CL/cl_ext.h>
#include <stdlib.h>
#include <string.h>

#define THE_PLATFORM ((cl_platform_id)8)
#define THE_DEVICE ((cl_device_id)16)

#define MEMORY_BYTES ((cl_ulong)8 << 30)
#define MOST_ALLOCATED_BYTES (MEMORY_BYTES / 100 * 85)

struct _cl_command_queue {
    _Atomic int references;
    cl_context context;
    cl_command_queue_properties properties;
};

struct _cl_mem {
    _Atomic int references;
    cl_context context;
    cl_mem_flags flags;
    cl_mem parent;
    char *data;
    size_t offset, size;
};

#define QUERY cl_uint query, size_t room, void *to, size_t *size_to
#define WAIT_LIST cl_uint wait_count, const cl_event *waits, cl_event *event

cl_int answer(const void *value, size_t size, size_t room, void *to, size_t *size_to);

#define ANSWER(type, value) answer(&(type){value}, sizeof(type), room, to, size_to)
#define ANSWER_TEXT(text) answer(text, strlen(text) + 1, room, to, size_to)

// Gives the object, and says how making it went.
void *made(void *object, cl_int status, cl_int *status_to);

// A copy of the value on the heap.
void *copy_of(const void *value, size_t size);
#define NEW(type, ...) copy_of(&(struct type){__VA_ARGS__}, sizeof(struct type))

// Ends a command, and makes its event if one is wanted.
cl_int complete(cl_event *event);

#endif
