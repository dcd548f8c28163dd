// OpenCL command queues and events.
#include "backends/opencl/objects.h"

bool opencl_create_queue(BackendDevice *device, BackendQueue **queue, BackendError *error) {
    cl_int result;
    *queue = (BackendQueue *)opencl_api.clCreateCommandQueue(
        device->native_context, ((OpenclDevice *)device)->id, CL_QUEUE_PROFILING_ENABLE, &result);
    return opencl_check(result, "create a queue", error);
}

bool opencl_wrap_queue(BackendDevice *device, void *native, BackendQueue **queue,
                       BackendError *error) {
    cl_context context = NULL;
    cl_device_id id = NULL;
    cl_bitfield properties = 0;
    if (opencl_api.clGetCommandQueueInfo(native, CL_QUEUE_CONTEXT, sizeof context, &context,
                                         NULL) != CL_SUCCESS)
        return backend_fail(error, BACKEND_REFUSED, "the OpenCL queue is invalid");
    opencl_api.clGetCommandQueueInfo(native, CL_QUEUE_DEVICE, sizeof id, &id, NULL);
    opencl_api.clGetCommandQueueInfo(native, CL_QUEUE_PROPERTIES, sizeof properties, &properties,
                                     NULL);
    if (context != device->native_context || id != ((OpenclDevice *)device)->id)
        return backend_fail(error, BACKEND_REFUSED,
                            "the queue belongs to another OpenCL context or device");
    if (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
        return backend_fail(error, BACKEND_REFUSED,
                            "the OpenCL queue must run its commands in order");
    opencl_api.clRetainCommandQueue(native);
    *queue = native;
    return true;
}

void opencl_free_queue(BackendQueue *queue) {
    opencl_api.clReleaseCommandQueue((cl_command_queue)queue);
}

void *opencl_native_queue(BackendQueue *queue) {
    return queue;
}

bool opencl_finish(BackendQueue *queue, BackendError *error) {
    return opencl_check(opencl_api.clFinish((cl_command_queue)queue), "finish the device's work",
                        error);
}

bool opencl_record_event(BackendQueue *queue, BackendEvent **event, BackendError *error) {
    cl_event marker = NULL;
    cl_int result =
        opencl_api.clEnqueueMarkerWithWaitList((cl_command_queue)queue, 0, NULL, &marker);
    if (result != CL_SUCCESS)
        return opencl_fail(result, "record an event", error);
    result = opencl_api.clFlush((cl_command_queue)queue);
    if (result != CL_SUCCESS) {
        opencl_api.clReleaseEvent(marker);
        return opencl_fail(result, "start the device's work", error);
    }
    *event = (BackendEvent *)marker;
    return true;
}

void opencl_free_event(BackendEvent *event) {
    opencl_api.clReleaseEvent((cl_event)event);
}

bool opencl_query_event(BackendEvent *event, bool wait, bool *reached, BackendError *error) {
    cl_event marker = (cl_event)event;
    cl_int state = CL_COMPLETE;
    cl_int result = wait ? opencl_api.clWaitForEvents(1, &marker)
                         : opencl_api.clGetEventInfo(marker, CL_EVENT_COMMAND_EXECUTION_STATUS,
                                                     sizeof state, &state, NULL);
    if (result == CL_SUCCESS && state < 0) // a failed command's state is its error
        result = state;
    *reached = result == CL_SUCCESS && state == CL_COMPLETE;
    return opencl_check(result, "reach an event", error);
}

bool opencl_queue_after(BackendQueue *queue, BackendEvent *event, BackendError *error) {
    cl_event marker = (cl_event)event;
    const cl_int result =
        opencl_api.clEnqueueBarrierWithWaitList((cl_command_queue)queue, 1, &marker, NULL);
    return opencl_check(result, "make a queue wait for an event", error);
}

static bool read_event_time(BackendEvent *event, cl_ulong *nanoseconds, BackendError *error) {
    const cl_int result = opencl_api.clGetEventProfilingInfo(
        (cl_event)event, CL_PROFILING_COMMAND_END, sizeof *nanoseconds, nanoseconds, NULL);
    return opencl_check(result, "time two events", error);
}

bool opencl_elapsed(BackendEvent *start, BackendEvent *end, double *seconds, BackendError *error) {
    cl_ulong first = 0, last = 0;
    if (!read_event_time(start, &first, error) || !read_event_time(end, &last, error))
        return false;
    *seconds = (double)(int64_t)(last - first) / 1e9;
    return true;
}
