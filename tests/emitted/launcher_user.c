// Launches launched.ambi through its launcher, in any language.
#include <string.h>

#if defined OPENCL
#include "k.h"
static cl_context context;
static cl_command_queue queue;
static cl_program program;
#define ON queue, program,
#define MEMORY(type) cl_mem
#define UP(type, data) clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof data, &data, NULL)
#define DOWN(data, from) clEnqueueReadBuffer(queue, from, 1, 0, sizeof data, &data, 0, NULL, NULL)
#else
#include SOURCE
#include "k.h"
#define MEMORY(type) type *
#endif

#if defined __CUDACC__
static void *upload(const void *data, size_t bytes) {
    void *memory = NULL;
    cudaMallocManaged(&memory, bytes);
    return memcpy(memory, data, bytes);
}
#define ON 0,
#define UP(type, data) (type *)upload(&data, sizeof data)
#define DOWN(data, from) cudaMemcpy(&data, from, sizeof data, cudaMemcpyDefault)
#elif !defined OPENCL
#define ON
#define UP(type, data) (type *)&data
#define DOWN(data, from) memmove(&data, from, sizeof data)
#endif

enum { N = 100003 };
static float values[N], results[N];
static ambi_fault_record fault;
static MEMORY(float) y;
static MEMORY(ambi_fault_record) record;

static void show(ambi_launch_status status, int count) {
    DOWN(results, y);
    DOWN(fault, record);
    char message[1024];
    k_describe_fault(&fault, message, sizeof message);
    if (status.failure || fault.site)
        printf("%s", status.failure ? status.failure : strstr(message, "launched.ambi"));
    else
        for (int i = 0; i < count; i++)
            printf("%g ", results[i]);
    puts("");
}

int main(void) {
#ifdef OPENCL
    cl_platform_id platform;
    cl_device_id device;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);
    if (k_build(context, &program).failure)
        return 1;
#endif
    for (int i = 0; i < N; i++)
        values[i] = (float)(i % 10);
    MEMORY(float) x = UP(float, values);
    y = UP(float, results);
    record = UP(ambi_fault_record, fault);
    const int32_t pair[] = {1, 7};
    const int64_t strides[] = {1, 2};
    const k_Plan plan = {3, {0, 2}, {{0, 0}, {100, 0}}};
    show(k_sum(ON x, y, N, record), 1);
    show(k_sum(ON x, y, 0, record), 1);
    show(k_sum(ON x, y, -1, record), 1);
    show(k_flip(ON plan, x, y, 6, record), 6);
    show(k_flip(ON plan, x, y, 7, record), 6);
    show(k_count(ON 4, pair, 1, y, 5, record), 6);
    show(k_count(ON 4, pair, 0.5f, y, 5, record), 6);
    show(k_count(ON INT32_MAX, pair, 1, y, 5, record), 6);
#ifdef OPENCL
    show(k_turn(ON x, strides, 4, y, 2, 3, record), 6);
#else
    show(k_turn(ON x + 1, strides, y, 2, 3, record), 6);
#endif
    show(k_count(ON 0, pair, 1, y, 100, record), 0);
    return 0;
}
