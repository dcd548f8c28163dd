// Opens OpenCL's loader, and puts its errors into words.
#include "backends/opencl/driver.h"

#include "os/names.h"

#define SYMBOL_TABLE OpenclFunctions
static const LoaderSymbol opencl_symbols[] = {
#include "backends/symbols.inc"

#include "backends/opencl/driver.def"
};
#undef SYMBOL_TABLE

#define ERROR_ROW(code, status, reason)                                                            \
    { #code, reason, code, status }
static const struct {
    const char *name, *reason;
    cl_int code;
    BackendStatus status;
} opencl_errors[] = {
    ERROR_ROW(CL_DEVICE_NOT_AVAILABLE, BACKEND_UNAVAILABLE, "the device is not available"),
    ERROR_ROW(CL_COMPILER_NOT_AVAILABLE, BACKEND_UNAVAILABLE, "the driver has no compiler"),
    ERROR_ROW(CL_MEM_OBJECT_ALLOCATION_FAILURE, BACKEND_OUT_OF_MEMORY, "out of device memory"),
    ERROR_ROW(CL_OUT_OF_HOST_MEMORY, BACKEND_OUT_OF_MEMORY, "out of host memory"),
    ERROR_ROW(CL_INVALID_BUFFER_SIZE, BACKEND_OUT_OF_MEMORY, "too large for one allocation"),
    ERROR_ROW(CL_OUT_OF_RESOURCES, BACKEND_FAILED,
              "the device is out of resources, or was lost in earlier work"),
    ERROR_ROW(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, BACKEND_FAILED, "earlier work failed"),
    ERROR_ROW(CL_INVALID_COMMAND_QUEUE, BACKEND_FAILED,
              "the queue is invalid, or the device was lost in earlier work"),
    ERROR_ROW(CL_PROFILING_INFO_NOT_AVAILABLE, BACKEND_REFUSED,
              "the queue was made without CL_QUEUE_PROFILING_ENABLE"),
    ERROR_ROW(CL_INVALID_WORK_GROUP_SIZE, BACKEND_REFUSED,
              "the group is too large for this kernel on this device"),
    ERROR_ROW(CL_INVALID_WORK_ITEM_SIZE, BACKEND_REFUSED, "a side of the group is too long"),
    ERROR_ROW(CL_INVALID_GLOBAL_WORK_SIZE, BACKEND_REFUSED, "there are too many threads"),
    ERROR_ROW(CL_INVALID_CONTEXT, BACKEND_REFUSED, "the context is invalid"),
    ERROR_ROW(CL_INVALID_DEVICE, BACKEND_REFUSED, "the device is invalid"),
    ERROR_ROW(CL_INVALID_MEM_OBJECT, BACKEND_REFUSED, "the buffer is invalid"),
    ERROR_ROW(CL_INVALID_BINARY, BACKEND_FAILED, "the driver rejects the binary"),
    ERROR_ROW(CL_INVALID_BUILD_OPTIONS, BACKEND_FAILED, "the driver rejects the flags"),
    ERROR_ROW(CL_INVALID_KERNEL_NAME, BACKEND_FAILED, "there is no such kernel"),
    ERROR_ROW(CL_INVALID_ARG_SIZE, BACKEND_FAILED, "an argument has the wrong size"),
    ERROR_ROW(CL_INVALID_KERNEL_ARGS, BACKEND_FAILED, "an argument is missing"),
    ERROR_ROW(CL_INVALID_OPERATION, BACKEND_FAILED, "the driver does not allow it"),
    ERROR_ROW(CL_INVALID_VALUE, BACKEND_FAILED, "the driver rejects a value"),
};

OpenclFunctions opencl_api;

static pthread_once_t opencl_once = PTHREAD_ONCE_INIT;
static bool opencl_is_loaded;
static BackendError opencl_load_error;

bool opencl_fail(cl_int result, const char *action, BackendError *error) {
    for (size_t i = 0; i < COUNT_OF(opencl_errors); i++)
        if (opencl_errors[i].code == result)
            return backend_fail(error, opencl_errors[i].status, "cannot %s: %s (%s)", action,
                                opencl_errors[i].reason, opencl_errors[i].name);
    return backend_fail(error, BACKEND_FAILED, "cannot %s: OpenCL error %d", action, result);
}

static const char *bind_opencl(void *library) {
    return loader_bind(library, opencl_symbols, COUNT_OF(opencl_symbols), &opencl_api);
}

// An OpenCL that the process already has comes first: the caller's handles belong to it, and it is
// how Oclgrind and other tools step in.
static void start_opencl(void) {
    opencl_is_loaded = !bind_opencl(NULL);
    if (opencl_is_loaded)
        return;
    Text reason = {0};
    void *library = loader_open((const char *const[]){OS_OPENCL_LOADERS, NULL}, &reason);
    const char *absent = library ? bind_opencl(library) : NULL;
    if (!library)
        backend_fail(&opencl_load_error, BACKEND_UNAVAILABLE,
                     "no OpenCL loader (%s); install your GPU's OpenCL driver",
                     text_string(&reason));
    else if (absent)
        backend_fail(&opencl_load_error, BACKEND_UNAVAILABLE,
                     OS_OPENCL " lacks %s; install a loader for OpenCL 1.2 or later", absent);
    opencl_is_loaded = library && !absent;
    text_free(&reason);
}

bool opencl_load_driver(BackendError *error) {
    pthread_once(&opencl_once, start_opencl);
    return opencl_is_loaded ||
           backend_fail(error, BACKEND_UNAVAILABLE, "%s", text_string(&opencl_load_error.message));
}
