// Put before a real OpenCL with LD_PRELOAD, this gives it the limits of Apple's: version 1.2, no
// f64, 64-bit atomics or exact division, groups of 256, 32 KiB of shared memory, and flushed
// subnormals.
#include <stddef.h>
#include <stdint.h>

#include "backends/declare.inc"

#include "backends/opencl/driver.def"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

static cl_int answer(const void *value, size_t size, size_t room, void *to, size_t *size_to) {
    if (to && room < size)
        return CL_INVALID_VALUE;
    if (to)
        memcpy(to, value, size);
    if (size_to)
        *size_to = size;
    return CL_SUCCESS;
}

#define ANSWER(type, value) answer(&(type){value}, sizeof(type), room, to, size_to)
#define ANSWER_TEXT(text) answer(text, sizeof(text), room, to, size_to)
#define REAL(name) ((__typeof__(&(name)))dlsym(dlopen("libOpenCL.so.1", RTLD_LAZY), #name))

// The rest of the functions must be the process's too.
__attribute__((constructor)) static void load_the_rest(void) {
    (void)dlopen("libOpenCL.so.1", RTLD_LAZY | RTLD_GLOBAL);
}

cl_int clGetDeviceInfo(void *id, cl_uint query, size_t room, void *to, size_t *size_to) {
    enum { INF_NAN_AND_NEAREST = 6 };
    switch (query) {
    case CL_DEVICE_VERSION: return ANSWER_TEXT("OpenCL 1.2 ");
    case CL_DEVICE_EXTENSIONS: return ANSWER_TEXT("cl_khr_global_int32_base_atomics");
    case CL_DEVICE_SINGLE_FP_CONFIG: return ANSWER(cl_ulong, INF_NAN_AND_NEAREST);
    case CL_DEVICE_MAX_WORK_GROUP_SIZE: return ANSWER(size_t, 256);
    case CL_DEVICE_LOCAL_MEM_SIZE: return ANSWER(cl_ulong, 32 << 10);
    default: return REAL(clGetDeviceInfo)(id, query, room, to, size_to);
    }
}

cl_int clBuildProgram(void *program, cl_uint count, void *ids, const char *flags, void *callback,
                      void *context) {
    char more[1024];
    (void)snprintf(more, sizeof more, "%s -cl-denorms-are-zero", flags ? flags : "");
    if (strstr(more, "correctly-rounded"))
        return CL_INVALID_BUILD_OPTIONS;
    return REAL(clBuildProgram)(program, count, ids, more, callback, context);
}
