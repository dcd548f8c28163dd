// The baselines, built as OpenCL C.
#define CL_TARGET_OPENCL_VERSION 120
#include "baselines.h"

#include <CL/cl.h>
#include <stdio.h>

static void check_opencl(cl_int status, const char *what) {
    if (status != CL_SUCCESS)
        bench_fail("%s failed with OpenCL status %d", what, status);
}

static size_t read_text(const char *path, char *text, size_t room) {
    FILE *file = fopen(path, "r");
    const size_t length = file ? fread(text, 1, room, file) : 0;
    if (length == 0 || length == room)
        bench_fail("cannot read %s", path);
    fclose(file);
    return length;
}

static cl_program build_baselines(ambi_device *device) {
    static char text[1 << 17];
    static const char *const paths[] = {"tests/bench/dialects.inc", "tests/bench/baselines.inc",
                                        "tests/bench/fields.inc", "tests/bench/groups.inc"};
    size_t length = 0;
    for (size_t i = 0; i < sizeof paths / sizeof *paths; i++)
        length += read_text(paths[i], text + length, sizeof text - length);
    const char *source = text;
    cl_int status = CL_SUCCESS;
    cl_program program =
        clCreateProgramWithSource(ambi_device_native_context(device), 1, &source, &length, &status);
    check_opencl(status, "clCreateProgramWithSource");
    cl_device_id id = (cl_device_id)ambi_device_native_id(device);
    if (clBuildProgram(program, 1, &id, "", NULL, NULL) != CL_SUCCESS) {
        clGetProgramBuildInfo(program, id, CL_PROGRAM_BUILD_LOG, sizeof text, text, NULL);
        bench_fail("the baselines do not build:\n%s", text);
    }
    return program;
}

static void set_argument(const Baseline *baseline, cl_uint position) {
    ambi_buffer *buffer = baseline->arguments[position].buffer;
    cl_mem memory = buffer ? bench_native_memory(buffer) : NULL;
    const size_t size =
        baseline->arguments[position].type == AMBI_F64 ? sizeof(double) : sizeof(int32_t);
    check_opencl(
        buffer ? clSetKernelArg(baseline->kernel, position, sizeof(cl_mem), (const void *)&memory)
               : clSetKernelArg(baseline->kernel, position, size,
                                &baseline->arguments[position].value),
        "clSetKernelArg");
}

// A run uses one OpenCL device.
void baseline_launch_opencl(void *context) {
    static cl_program program;
    Baseline *baseline = context;
    if (!program)
        program = build_baselines(baseline->device);
    if (!baseline->kernel) {
        cl_int status = CL_SUCCESS;
        baseline->kernel = clCreateKernel(program, baseline->name, &status);
        check_opencl(status, baseline->name);
    }
    for (cl_uint i = 0; i < baseline->argument_count; i++)
        set_argument(baseline, i);
    const size_t local[] = {baseline->threads[0], baseline->threads[1], 1};
    const size_t global[] = {local[0] * baseline->groups[0], local[1] * baseline->groups[1],
                             baseline->groups[2]};
    check_opencl(clEnqueueNDRangeKernel(bench_native_stream(baseline->device), baseline->kernel, 3,
                                        NULL, global, local, 0, NULL, NULL),
                 baseline->name);
}
