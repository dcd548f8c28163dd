// Launches emitted OpenCL C from plain OpenCL, with no Ambi library.
//
//     ambi emit gather.ambi --target opencl -o gather.cl --launcher launch.h
//     cc host_opencl.c -o host -lOpenCL && ./host
#define CL_TARGET_OPENCL_VERSION 120

#include "launch.h"

#include "gather_data.h"

static cl_device_id first_device(void) {
    cl_platform_id platforms[16];
    cl_uint count = 0;
    cl_device_id device = NULL;
    clGetPlatformIDs(16, platforms, &count);
    for (cl_uint i = 0; i < count && i < 16 && !device; i++)
        clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    require(device ? NULL : "there is no OpenCL device");
    return device;
}

static cl_mem upload(cl_context context, void *data, size_t bytes) {
    return clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, data, NULL);
}

static void download(cl_command_queue queue, cl_mem memory, void *data, size_t bytes) {
    if (clEnqueueReadBuffer(queue, memory, CL_TRUE, 0, bytes, data, 0, NULL, NULL))
        require("a result cannot be read");
}

int main(int argc, char **argv) {
    make_data(argc, argv);
    cl_device_id device = first_device();
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_program program = NULL;
    require(launch_build(context, &program).failure);

    cl_mem values = upload(context, x, sizeof x), at = upload(context, indexes, sizeof indexes);
    cl_mem result = upload(context, y, sizeof y), record = upload(context, &fault, sizeof fault);
    require(launch_gather(queue, program, 2, values, at, result, M, N, record).failure);
    download(queue, record, &fault, sizeof fault);
    download(queue, result, y, sizeof y);
    return report();
}
