// Launches emitted OpenCL C from plain OpenCL. An index as the last argument replaces the last one.
//
//     ambi emit gather.ambi --target opencl -o gather.cl --reflect gather.json
//     cc host_opencl.c -o host_opencl -lOpenCL -ljansson
//     ./host_opencl gather.cl gather.json
#define CL_TARGET_OPENCL_VERSION 120

#include "plan.h"

#include <CL/cl.h>

static cl_device_id first_device(void) {
    cl_platform_id platforms[16];
    cl_uint count = 0;
    cl_device_id device = NULL;
    clGetPlatformIDs(16, platforms, &count);
    for (cl_uint i = 0; i < count && i < 16 && !device; i++)
        clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    require(device != NULL, "finding an OpenCL device");
    return device;
}

static cl_kernel build(cl_context context, const char *path, const Plan *plan) {
    static char text[1 << 20];
    const char *source = text;
    FILE *file = fopen(path, "rb");
    require(file && fread(text, 1, sizeof text - 1, file) > 0 && feof(file), "reading the source");
    fclose(file);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    require(clBuildProgram(program, 0, NULL, plan->flags, NULL, NULL) == CL_SUCCESS, "building");
    cl_kernel kernel = clCreateKernel(program, plan->symbol, NULL);
    clReleaseProgram(program);
    return kernel;
}

static cl_mem upload(cl_context context, void *data, size_t bytes) {
    return clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, data, NULL);
}

static void download(cl_command_queue queue, cl_mem memory, void *data, size_t bytes) {
    require(clEnqueueReadBuffer(queue, memory, CL_TRUE, 0, bytes, data, 0, NULL, NULL) ==
                CL_SUCCESS,
            "reading a result");
}

static void launch(cl_command_queue queue, cl_kernel kernel, const Plan *plan) {
    for (cl_uint i = 0; i < plan->count; i++)
        require(clSetKernelArg(kernel, i, plan->bytes[i], plan->values[i]) == CL_SUCCESS,
                "setting an argument");
    size_t threads[3];
    for (int i = 0; i < 3; i++)
        threads[i] = plan->groups[i] * plan->block[i];
    require(clEnqueueNDRangeKernel(queue, kernel, 3, NULL, threads, plan->block, 0, NULL, NULL) ==
                CL_SUCCESS,
            "launching");
}

int main(int argc, char **argv) {
    require(argc >= 3, "usage: host_opencl gather.cl gather.json [INDEX]");
    static float x[M], y[N];
    static int32_t index[N];
    static FaultRecord fault;
    make_data(x, index, argc > 3 ? (int32_t)strtol(argv[3], NULL, 10) : 0);

    cl_device_id device = first_device();
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    const Inputs inputs = {2, upload(context, x, sizeof x), upload(context, index, sizeof index),
                           upload(context, y, sizeof y), upload(context, &fault, sizeof fault)};
    Plan plan;
    plan_launch(&plan, argv[2], &inputs);
    launch(queue, build(context, argv[1], &plan), &plan);
    download(queue, inputs.fault, &fault, sizeof fault);
    download(queue, inputs.y, y, sizeof y);
    return report(&plan, &fault, y);
}
