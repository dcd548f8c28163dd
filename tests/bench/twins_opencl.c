// The twins, built as OpenCL C.
#define CL_TARGET_OPENCL_VERSION 120
#include "twins.h"

#include <CL/cl.h>
#include <stdio.h>

static void check_opencl(cl_int status, const char *what) {
    if (status != CL_SUCCESS)
        bench_fail("%s failed with OpenCL status %d", what, status);
}

static cl_program build_twins(ambi_device *device) {
    static char text[1 << 16];
    FILE *file = fopen("tests/bench/twins.inc", "r");
    const size_t length = file ? fread(text, 1, sizeof text, file) : 0;
    if (length == 0 || length == sizeof text)
        bench_fail("cannot read tests/bench/twins.inc");
    fclose(file);
    const char *source = text;
    cl_int status = CL_SUCCESS;
    cl_program program =
        clCreateProgramWithSource(ambi_device_native_context(device), 1, &source, &length, &status);
    check_opencl(status, "clCreateProgramWithSource");
    cl_device_id id = (cl_device_id)ambi_device_native_id(device);
    if (clBuildProgram(program, 1, &id, "", NULL, NULL) != CL_SUCCESS) {
        clGetProgramBuildInfo(program, id, CL_PROGRAM_BUILD_LOG, sizeof text, text, NULL);
        bench_fail("the twins do not build:\n%s", text);
    }
    return program;
}

static void set_argument(const Twin *twin, cl_uint position) {
    ambi_buffer *buffer = twin->arguments[position].buffer;
    cl_mem memory = buffer ? bench_native_memory(buffer) : NULL;
    check_opencl(buffer
                     ? clSetKernelArg(twin->kernel, position, sizeof(cl_mem), (const void *)&memory)
                     : clSetKernelArg(twin->kernel, position, sizeof(int32_t),
                                      &twin->arguments[position].value),
                 "clSetKernelArg");
}

// A run uses one OpenCL device.
void twin_launch_opencl(void *context) {
    static cl_program program;
    Twin *twin = context;
    if (!program)
        program = build_twins(twin->device);
    if (!twin->kernel) {
        cl_int status = CL_SUCCESS;
        twin->kernel = clCreateKernel(program, twin->name, &status);
        check_opencl(status, twin->name);
    }
    for (cl_uint i = 0; i < twin->argument_count; i++)
        set_argument(twin, i);
    const size_t local[] = {twin->threads[0], twin->threads[1]};
    const size_t global[] = {local[0] * twin->groups[0], local[1] * twin->groups[1]};
    check_opencl(clEnqueueNDRangeKernel(bench_native_stream(twin->device), twin->kernel, 2, NULL,
                                        global, local, 0, NULL, NULL),
                 twin->name);
}
