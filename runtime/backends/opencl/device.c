// Opens OpenCL devices.
#include "backends/opencl/objects.h"

#include <stdlib.h>

static bool opencl_enumerate(DeviceVisitor *visit, void *context, BackendError *error) {
    OpenclDeviceList list;
    if (!opencl_list_devices(&list, error))
        return false;
    for (uint32_t index = 0; index < list.count; index++) {
        DeviceDescription description;
        opencl_describe(list.ids[index], index, &description);
        visit(&description, context);
    }
    return true;
}

static void opencl_close(BackendDevice *device) {
    OpenclDevice *own = (OpenclDevice *)device;
    opencl_api.clReleaseCommandQueue(own->service_queue);
    opencl_api.clReleaseContext(device->native_context);
    free(own);
}

// Takes over one reference to the context, whether or not it succeeds.
static bool adopt_context(cl_context context, cl_device_id id, uint32_t index,
                          BackendDevice **device, BackendError *error) {
    cl_int result = CL_OUT_OF_HOST_MEMORY;
    OpenclDevice *made = calloc(1, sizeof *made);
    if (made)
        made->service_queue = opencl_api.clCreateCommandQueue(context, id, 0, &result);
    if (!made || result != CL_SUCCESS) {
        free(made);
        opencl_api.clReleaseContext(context);
        return opencl_fail(result, "open the OpenCL device", error);
    }
    made->base = (BackendDevice){
        .backend = &opencl_backend, .native_context = context, .native_id = (intptr_t)id};
    made->id = id;
    opencl_describe(id, index, &made->base.description);
    *device = &made->base;
    return true;
}

static bool opencl_open(uint32_t index, const char *options, BackendDevice **device,
                        BackendError *error) {
    (void)options;
    OpenclDeviceList list;
    if (!opencl_list_devices(&list, error))
        return false;
    if (index >= list.count)
        return backend_fail(error, BACKEND_UNAVAILABLE,
                            "there is no opencl:%u; the last is opencl:%u", index, list.count - 1);
    cl_device_id id = list.ids[index];
    const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                                (cl_context_properties)opencl_platform_of(id), 0};
    cl_int result;
    os_save_signals();
    cl_context context = opencl_api.clCreateContext(properties, 1, &id, NULL, NULL, &result);
    os_restore_signals();
    return opencl_check(result, "open the OpenCL device", error) &&
           adopt_context(context, id, index, device, error);
}

static uint32_t position_in(const OpenclDeviceList *list, cl_device_id id) {
    uint32_t position = 0;
    while (position < list->count && list->ids[position] != id)
        position++;
    return position;
}

static bool opencl_wrap_device(void *context, intptr_t chosen, BackendDevice **device,
                               BackendError *error) {
    OpenclDeviceList all, members = {0};
    size_t bytes = 0;
    if (!opencl_list_devices(&all, error) ||
        !opencl_check(opencl_api.clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof members.ids,
                                                  members.ids, &bytes),
                      "use the OpenCL context", error))
        return false;
    members.count = (uint32_t)(bytes / sizeof *members.ids);
    cl_device_id id = chosen ? (cl_device_id)chosen : members.ids[0];
    if (position_in(&members, id) == members.count)
        return backend_fail(error, BACKEND_REFUSED, "the OpenCL device is not in the context");
    // A sub-device is in no list, and gets the number after the last.
    return opencl_check(opencl_api.clRetainContext(context), "use the OpenCL context", error) &&
           adopt_context(context, id, position_in(&all, id), device, error);
}

const Backend opencl_backend = {
    .name = "opencl",
    .passes_shared = true,
    .enumerate = opencl_enumerate,
    .open = opencl_open,
    .wrap_device = opencl_wrap_device,
    .close = opencl_close,
    .allocate = opencl_allocate,
    .wrap_memory = opencl_wrap_memory,
    .free_memory = opencl_free_memory,
    .create_queue = opencl_create_queue,
    .wrap_queue = opencl_wrap_queue,
    .free_queue = opencl_free_queue,
    .native_queue = opencl_native_queue,
    .finish = opencl_finish,
    .write = opencl_write,
    .read = opencl_read,
    .copy = opencl_copy,
    .fill = opencl_fill,
    .record_event = opencl_record_event,
    .free_event = opencl_free_event,
    .query_event = opencl_query_event,
    .queue_after = opencl_queue_after,
    .elapsed = opencl_elapsed,
    .build_identity = opencl_build_identity,
    .build = opencl_build,
    .load = opencl_load,
    .find_kernel = opencl_find_kernel,
    .free_module = opencl_free_module,
    .launch = opencl_launch,
};
