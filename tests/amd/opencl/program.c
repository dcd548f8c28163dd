// Programs, kernels and launches.
#include "mock.h"

#include <stdio.h>

enum { MOST_ARGUMENT_BYTES = 4096, MOST_PARAMETERS = 1024, FAULT_STATUS = 70 };

struct _cl_program {
    _Atomic int references;
    char *source;
    AmdBuild build;
    AmdModule *module;
};

struct _cl_kernel {
    cl_program program;
    const AmdKernel *about;
    char arguments[MOST_ARGUMENT_BYTES];
    size_t sizes[MOST_PARAMETERS]; // as they were set, or 0
};

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **texts,
                                     const size_t *lengths, cl_int *status) {
    if (count != 1)
        return made(NULL, CL_INVALID_VALUE, status);
    char *source = copy_of(*texts, lengths && *lengths ? *lengths : strlen(*texts));
    return made(NEW(_cl_program, 1, .source = source), CL_SUCCESS, status);
}

cl_program clCreateProgramWithBinary(cl_context context, cl_uint count, const cl_device_id *ids,
                                     const size_t *sizes, const unsigned char **binaries,
                                     cl_int *statuses, cl_int *status) {
    const AmdBuild build = {.code = copy_of(*binaries, *sizes), .code_bytes = *sizes};
    return made(NEW(_cl_program, 1, .build = build), CL_SUCCESS, status);
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id *ids,
                      const char *options, void (*notify)(cl_program, void *), void *data) {
    if (program->source)
        program->build = amd_build(program->source, options ? options : "");
    if (!program->build.code)
        return CL_BUILD_PROGRAM_FAILURE;
    program->module = amd_load(program->build.code, program->build.code_bytes);
    return program->module ? CL_SUCCESS : CL_INVALID_BINARY;
}

cl_int clGetProgramInfo(cl_program program, QUERY) {
    const AmdBuild *build = &program->build;
    switch (query) {
    case CL_PROGRAM_DEVICES: return ANSWER(cl_device_id, THE_DEVICE);
    case CL_PROGRAM_BINARY_SIZES: return ANSWER(size_t, build->code_bytes);
    case CL_PROGRAM_BINARIES:
        return answer(build->code, build->code_bytes, SIZE_MAX, *(void **)to, NULL);
    default: return CL_INVALID_VALUE;
    }
}

cl_int clGetProgramBuildInfo(cl_program program, cl_device_id id, QUERY) {
    const char *log = program->build.log ? program->build.log : "";
    return query == CL_PROGRAM_BUILD_LOG ? ANSWER_TEXT(log) : CL_INVALID_VALUE;
}

cl_int clReleaseProgram(cl_program program) {
    if (--program->references)
        return CL_SUCCESS;
    amd_unload(program->module);
    free(program->source);
    free(program->build.code);
    free(program->build.log);
    free(program);
    return CL_SUCCESS;
}

cl_kernel clCreateKernel(cl_program program, const char *name, cl_int *status) {
    const AmdKernel *about = amd_find_kernel(program->module, name);
    if (!about)
        return made(NULL, CL_INVALID_KERNEL_NAME, status);
    if (about->argument_bytes > MOST_ARGUMENT_BYTES || about->parameter_count > MOST_PARAMETERS)
        return made(NULL, CL_OUT_OF_RESOURCES, status);
    program->references++;
    return made(NEW(_cl_kernel, .program = program, .about = about), CL_SUCCESS, status);
}

cl_int clReleaseKernel(cl_kernel kernel) {
    clReleaseProgram(kernel->program);
    free(kernel);
    return CL_SUCCESS;
}

cl_int clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id id, QUERY) {
    switch (query) {
    case CL_KERNEL_WORK_GROUP_SIZE: return ANSWER(size_t, kernel->about->max_threads);
    case CL_KERNEL_LOCAL_MEM_SIZE: return ANSWER(cl_ulong, kernel->about->lds_bytes);
    case CL_KERNEL_PRIVATE_MEM_SIZE: return ANSWER(cl_ulong, kernel->about->scratch_bytes);
    default: return CL_INVALID_VALUE;
    }
}

cl_int clSetKernelArg(cl_kernel kernel, cl_uint index, size_t size, const void *value) {
    if (index >= kernel->about->parameter_count)
        return CL_INVALID_ARG_INDEX;
    const AmdParameter *parameter = &kernel->about->parameters[index];
    if (parameter->kind == AMD_LDS_POINTER ? !size : size != parameter->bytes)
        return CL_INVALID_ARG_SIZE;
    if (parameter->kind != AMD_BUFFER && (parameter->kind == AMD_VALUE) == !value)
        return CL_INVALID_ARG_VALUE;
    const cl_mem *buffer = parameter->kind == AMD_BUFFER ? value : NULL;
    const char *address = buffer && *buffer ? (*buffer)->data : NULL;
    memcpy(kernel->arguments + parameter->offset,
           parameter->kind == AMD_VALUE ? value : (const void *)&address, parameter->bytes);
    kernel->sizes[index] = size;
    return CL_SUCCESS;
}

// Gives each pointer to LDS its place, after the kernel's own.
static cl_int finish_arguments(cl_kernel kernel, AmdLaunch *launch) {
    size_t end = kernel->about->lds_bytes;
    for (uint32_t i = 0; i < kernel->about->parameter_count; i++) {
        const AmdParameter *parameter = &kernel->about->parameters[i];
        if (!kernel->sizes[i])
            return CL_INVALID_KERNEL_ARGS;
        if (parameter->kind != AMD_LDS_POINTER)
            continue;
        end = (end + parameter->lds_alignment - 1) & -(size_t)parameter->lds_alignment;
        memcpy(kernel->arguments + parameter->offset, &end, parameter->bytes);
        end += kernel->sizes[i];
    }
    launch->arguments = kernel->arguments;
    launch->dynamic_lds_bytes = end - kernel->about->lds_bytes;
    return end > amd_card()->lds_bytes ? CL_OUT_OF_RESOURCES : CL_SUCCESS;
}

static cl_int shape_launch(const AmdKernel *kernel, cl_uint axes, const size_t *all,
                           const size_t *group, AmdLaunch *launch) {
    size_t threads = 1;
    for (cl_uint axis = 0; axis < 3; axis++) {
        const size_t length = axis < axes ? all[axis] : 1, side = axis < axes ? group[axis] : 1;
        const size_t required = kernel->required_block[axis];
        if (!length || length > UINT32_MAX)
            return CL_INVALID_GLOBAL_WORK_SIZE;
        if (!side || length % side || (required && side != required))
            return CL_INVALID_WORK_GROUP_SIZE;
        launch->block[axis] = side;
        launch->groups[axis] = length / side;
        threads *= side;
    }
    return threads > kernel->max_threads ? CL_INVALID_WORK_GROUP_SIZE : CL_SUCCESS;
}

// A test that expects some error must not pass on one of the emulator's.
static void exit_with_fault(void) {
    fflush(NULL);
    _Exit(FAULT_STATUS);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint axes,
                              const size_t *offset, const size_t *all, const size_t *group,
                              WAIT_LIST) {
    AmdLaunch launch;
    if (offset || !group)
        return CL_INVALID_VALUE;
    cl_int status = shape_launch(kernel->about, axes, all, group, &launch);
    if (status == CL_SUCCESS)
        status = finish_arguments(kernel, &launch);
    if (status != CL_SUCCESS)
        return status;
    if (amd_launch(kernel->about, &launch))
        return complete(event);
    atexit(exit_with_fault);
    return CL_OUT_OF_RESOURCES;
}
