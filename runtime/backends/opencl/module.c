// Builds and loads OpenCL programs, and launches their kernels.
#include "backends/opencl/objects.h"
#include "os/threads.h"

#include <stdlib.h>
#include <string.h>

typedef struct OpenclKernel OpenclKernel;
struct OpenclKernel {
    OpenclKernel *next;
    cl_kernel kernel;
    uint32_t most_shared_bytes;
    pthread_mutex_t lock; // a cl_kernel holds its arguments from their setting to the launch
};

typedef struct {
    const OpenclDevice *device;
    cl_program program;
    _Atomic(OpenclKernel *) kernels;
} OpenclModule;

typedef struct {
    OpenclDevice *device;
    cl_program program;
    const char *flags;
    atomic_bool *has_run_before;
    Text *binary; // or NULL
    cl_int result;
} OpenclJob;

// A program in a caller's context has a place for each of the context's devices.
static void append_program_binary(const OpenclJob *job) {
    cl_device_id ids[OPENCL_MOST_DEVICES] = {0};
    size_t sizes[OPENCL_MOST_DEVICES] = {0}, bytes = 0, at = 0;
    unsigned char *binaries[OPENCL_MOST_DEVICES] = {0};
    if (opencl_api.clGetProgramInfo(job->program, CL_PROGRAM_DEVICES, sizeof ids, ids, &bytes) !=
        CL_SUCCESS)
        return;
    const size_t count = bytes / sizeof *ids;
    while (at < count && ids[at] != job->device->id)
        at++;
    if (at == count ||
        opencl_api.clGetProgramInfo(job->program, CL_PROGRAM_BINARY_SIZES, count * sizeof *sizes,
                                    sizes, NULL) != CL_SUCCESS ||
        !sizes[at])
        return;
    binaries[at] = malloc(sizes[at]);
    if (binaries[at] &&
        opencl_api.clGetProgramInfo(job->program, CL_PROGRAM_BINARIES, count * sizeof *binaries,
                                    binaries, NULL) == CL_SUCCESS)
        text_append(job->binary, (const char *)binaries[at], sizes[at]);
    free(binaries[at]);
}

static void run_opencl_job(Session *session, void *context) {
    (void)session;
    OpenclJob *job = context;
    const bool is_first = !atomic_load(job->has_run_before);
    if (is_first)
        os_save_signals();
    job->result =
        opencl_api.clBuildProgram(job->program, 1, &job->device->id, job->flags, NULL, NULL);
    if (job->result == CL_SUCCESS && job->binary)
        append_program_binary(job);
    if (is_first)
        os_restore_signals();
    if (job->result == CL_SUCCESS)
        atomic_store(job->has_run_before, true);
}

static bool fail_opencl_job(const OpenclJob *job, BackendError *error) {
    if (job->result != CL_BUILD_PROGRAM_FAILURE && job->result != CL_INVALID_BINARY)
        return opencl_fail(job->result, "build the kernels", error);
    // NVIDIA's driver answers CL_INVALID_BINARY when its assembler rejects a program.
    size_t size = 0;
    opencl_api.clGetProgramBuildInfo(job->program, job->device->id, CL_PROGRAM_BUILD_LOG, 0, NULL,
                                     &size);
    char *log = calloc(1, size + 1);
    if (log)
        opencl_api.clGetProgramBuildInfo(job->program, job->device->id, CL_PROGRAM_BUILD_LOG, size,
                                         log, NULL);
    backend_fail(error, BACKEND_BAD_SOURCE, "%s", log && *log ? log : "the driver gave no log");
    free(log);
    return false;
}

static bool build_program(OpenclJob *job, const BuildRequest *request, BackendError *error) {
    Text flags = {0};
    text_put(&flags, "-w"); // or some drivers print a count of warnings on standard error
    for (const char *const *flag = request->flags; flag && *flag; flag++)
        text_format(&flags, " %s", *flag);
    job->flags = flags.data;
    job->result = CL_OUT_OF_HOST_MEMORY;
    const bool ran = flags.failed || loader_run_compiler(run_opencl_job, job, error);
    text_free(&flags);
    return ran && (job->result == CL_SUCCESS || fail_opencl_job(job, error));
}

// Takes over the job's program, whether or not it succeeds.
static bool make_opencl_module(OpenclJob *job, const BuildRequest *request, BackendModule **module,
                               BackendError *error) {
    OpenclModule *made =
        build_program(job, request, error) ? loader_allocate(sizeof *made, error) : NULL;
    if (!made) {
        opencl_api.clReleaseProgram(job->program);
        return false;
    }
    made->device = job->device;
    made->program = job->program;
    *module = (BackendModule *)made;
    return true;
}

bool opencl_build(BackendDevice *device, const BuildRequest *request, BackendModule **module,
                  Text *binary, BackendError *error) {
    OpenclDevice *own = (OpenclDevice *)device;
    OpenclJob job = {.device = own, .has_run_before = &own->has_built, .binary = binary};
    const char *text = request->text;
    job.program = opencl_api.clCreateProgramWithSource(device->native_context, 1, &text,
                                                       &request->length, &job.result);
    return opencl_check(job.result, "create a program", error) &&
           make_opencl_module(&job, request, module, error);
}

bool opencl_load(BackendDevice *device, const BuildRequest *request, const void *binary,
                 size_t size, BackendModule **module, BackendError *error) {
    OpenclDevice *own = (OpenclDevice *)device;
    OpenclJob job = {.device = own, .has_run_before = &own->has_loaded};
    const unsigned char *bytes = binary;
    job.program = opencl_api.clCreateProgramWithBinary(device->native_context, 1, &own->id, &size,
                                                       &bytes, NULL, &job.result);
    return opencl_check(job.result, "load the compiled kernels", error) &&
           make_opencl_module(&job, request, module, error);
}

static int64_t kernel_bytes(cl_kernel kernel, cl_device_id id, cl_uint query) {
    cl_ulong value = 0;
    return opencl_api.clGetKernelWorkGroupInfo(kernel, id, query, sizeof value, &value, NULL) ==
                   CL_SUCCESS
               ? (int64_t)value
               : -1;
}

static int64_t kernel_max_threads(cl_kernel kernel, const OpenclDevice *device) {
    size_t threads = 0;
    if (target_has_bug(&device->base.description.target, BUG_LOW_GROUP_LIMIT) ||
        opencl_api.clGetKernelWorkGroupInfo(kernel, device->id, CL_KERNEL_WORK_GROUP_SIZE,
                                            sizeof threads, &threads, NULL) != CL_SUCCESS)
        return -1;
    return (int64_t)threads;
}

bool opencl_find_kernel(BackendModule *module, const char *symbol, BackendKernel **kernel,
                        KernelResources *resources, BackendError *error) {
    OpenclModule *own = (OpenclModule *)module;
    OpenclKernel *made = loader_allocate(sizeof *made, error);
    if (!made)
        return false;
    cl_int result;
    made->kernel = opencl_api.clCreateKernel(own->program, symbol, &result);
    if (result != CL_SUCCESS) {
        free(made);
        return opencl_fail(result, "find the compiled kernel", error);
    }
    *resources = (KernelResources){
        .registers = -1,
        .local_bytes = kernel_bytes(made->kernel, own->device->id, CL_KERNEL_PRIVATE_MEM_SIZE),
        .shared_bytes = kernel_bytes(made->kernel, own->device->id, CL_KERNEL_LOCAL_MEM_SIZE),
        .max_threads = kernel_max_threads(made->kernel, own->device),
    };
    made->most_shared_bytes = own->device->base.description.target.shared_bytes;
    pthread_mutex_init(&made->lock, NULL);
    made->next = atomic_exchange(&own->kernels, made);
    *kernel = (BackendKernel *)made;
    return true;
}

void opencl_free_module(BackendModule *module) {
    OpenclModule *own = (OpenclModule *)module;
    for (OpenclKernel *kernel = own->kernels, *next; kernel; kernel = next) {
        next = kernel->next;
        opencl_api.clReleaseKernel(kernel->kernel);
        pthread_mutex_destroy(&kernel->lock);
        free(kernel);
    }
    opencl_api.clReleaseProgram(own->program);
    free(own);
}

static cl_int set_kernel_argument(cl_kernel kernel, const BackendLaunch *launch, uint32_t index) {
    const LaunchArgument *argument = &launch->arguments[index];
    if (argument->kind == LAUNCH_VALUE)
        return opencl_api.clSetKernelArg(kernel, index, argument->size, argument->value);
    if (argument->kind == LAUNCH_SHARED) // a size of zero is an error
        return opencl_api.clSetKernelArg(kernel, index,
                                         launch->shared_bytes ? launch->shared_bytes : 1, NULL);
    cl_mem buffer = argument->memory ? argument->memory->native : NULL;
    return opencl_api.clSetKernelArg(kernel, index, sizeof buffer, &buffer);
}

static cl_int enqueue_kernel(cl_command_queue queue, cl_kernel kernel,
                             const BackendLaunch *launch) {
    for (uint32_t index = 0; index < launch->argument_count; index++) {
        const cl_int result = set_kernel_argument(kernel, launch, index);
        if (result != CL_SUCCESS)
            return result;
    }
    size_t all[3], group[3];
    for (int axis = 0; axis < 3; axis++) {
        group[axis] = launch->block[axis];
        all[axis] = group[axis] * launch->groups[axis];
    }
    return opencl_api.clEnqueueNDRangeKernel(queue, kernel, 3, NULL, all, group, 0, NULL, NULL);
}

bool opencl_launch(BackendQueue *queue, const BackendLaunch *launch, BackendError *error) {
    OpenclKernel *kernel = (OpenclKernel *)launch->kernel;
    // PoCL would end the process.
    if (launch->shared_bytes > kernel->most_shared_bytes)
        return backend_fail(error, BACKEND_REFUSED,
                            "the launch needs %u bytes of shared memory, and the device has %u",
                            launch->shared_bytes, kernel->most_shared_bytes);
    pthread_mutex_lock(&kernel->lock);
    const cl_int result = enqueue_kernel((cl_command_queue)queue, kernel->kernel, launch);
    pthread_mutex_unlock(&kernel->lock);
    return opencl_check(result, "launch the kernel", error);
}
