// OpenCL buffers, and the copies and fills of them.
#include "backends/machine.h"
#include "backends/opencl/objects.h"

#include <stdlib.h>

enum { LONGEST_FILL = 1 << 30 }; // so that a driver which counts in 32 bits is right too

// A GPU's driver may grant any buffer and find the memory only at its first use. Using it at once
// moves the failure to where the caller can free something and try again. In OpenCL 1.2 even a
// blocking write may return before it lands, and this one must not land on another queue's data.
static cl_int commit_buffer(const OpenclDevice *device, cl_mem buffer) {
    const char zero = 0;
    const cl_int result = opencl_api.clEnqueueWriteBuffer(device->service_queue, buffer, CL_TRUE, 0,
                                                          1, &zero, 0, NULL, NULL);
    return result == CL_SUCCESS ? opencl_api.clFinish(device->service_queue) : result;
}

enum { SMALLEST_COMMITTED = 1 << 20 }; // mapping takes longer than a small buffer's whole life

static cl_int commit_host_pages(const OpenclDevice *device, cl_mem buffer, size_t bytes) {
    cl_int result;
    void *pages = opencl_api.clEnqueueMapBuffer(device->service_queue, buffer, CL_TRUE,
                                                CL_MAP_WRITE, 0, bytes, 0, NULL, NULL, &result);
    if (result != CL_SUCCESS)
        return result;
    BackendError cause = {0};
    const bool has_room = machine_commit(pages, bytes, &cause);
    backend_error_free(&cause);
    opencl_api.clEnqueueUnmapMemObject(device->service_queue, buffer, pages, 0, NULL, NULL);
    result = opencl_api.clFinish(device->service_queue);
    return has_room ? result : CL_MEM_OBJECT_ALLOCATION_FAILURE;
}

static cl_int create_buffer(const OpenclDevice *device, MemoryKind kind, size_t bytes,
                            BackendMemory *memory) {
    cl_int result;
    // Otherwise PoCL finds the memory at its first use, and ends the process if there is none.
    const bool is_hosts = kind == MEMORY_PINNED || device->base.description.target.is_cpu;
    const cl_bitfield flags = CL_MEM_READ_WRITE | (is_hosts ? CL_MEM_ALLOC_HOST_PTR : 0);
    cl_mem buffer =
        opencl_api.clCreateBuffer(device->base.native_context, flags, bytes, NULL, &result);
    if (result != CL_SUCCESS)
        return result;
    *memory = (BackendMemory){.native = buffer, .space = buffer};
    if (kind == MEMORY_PINNED)
        memory->host = opencl_api.clEnqueueMapBuffer(device->service_queue, buffer, CL_TRUE,
                                                     CL_MAP_READ | CL_MAP_WRITE, 0, bytes, 0, NULL,
                                                     NULL, &result);
    else if (device->base.description.is_gpu)
        result = commit_buffer(device, buffer);
    else if (is_hosts && bytes >= SMALLEST_COMMITTED)
        result = commit_host_pages(device, buffer, bytes);
    if (result != CL_SUCCESS)
        opencl_api.clReleaseMemObject(buffer);
    return result;
}

bool opencl_allocate(BackendDevice *device, MemoryKind kind, uint64_t bytes, BackendMemory **memory,
                     BackendError *error) {
    BackendMemory *made = loader_allocate(sizeof *made, error);
    if (!made)
        return false;
    const cl_int result = create_buffer((OpenclDevice *)device, kind, bytes, made);
    if (result == CL_SUCCESS) {
        *memory = made;
        return true;
    }
    free(made);
    return opencl_fail(result == CL_OUT_OF_RESOURCES ? CL_MEM_OBJECT_ALLOCATION_FAILURE : result,
                       kind == MEMORY_PINNED ? "allocate pinned memory" : "allocate device memory",
                       error);
}

static bool check_foreign_buffer(BackendDevice *device, cl_mem buffer, uint64_t bytes,
                                 BackendError *error) {
    cl_context context = NULL;
    cl_uint type = 0;
    size_t size = 0;
    void *host = NULL;
    if (!opencl_check(
            opencl_api.clGetMemObjectInfo(buffer, CL_MEM_CONTEXT, sizeof context, &context, NULL),
            "look up the cl_mem", error))
        return false;
    opencl_api.clGetMemObjectInfo(buffer, CL_MEM_TYPE, sizeof type, &type, NULL);
    opencl_api.clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof size, &size, NULL);
    opencl_api.clGetMemObjectInfo(buffer, CL_MEM_HOST_PTR, sizeof host, &host, NULL);
    if (context != device->native_context)
        return backend_fail(error, BACKEND_REFUSED,
                            "the cl_mem belongs to another OpenCL context than the device's");
    if (type != CL_MEM_OBJECT_BUFFER)
        return backend_fail(error, BACKEND_REFUSED, "the cl_mem is not a buffer");
    // A driver may work in that memory or in an aligned copy, so no offset is known to be aligned.
    if ((uintptr_t)host % MEMORY_ALIGNMENT)
        return backend_fail(error, BACKEND_REFUSED,
                            "the cl_mem's host pointer is not aligned to %d bytes",
                            MEMORY_ALIGNMENT);
    return size >= bytes ||
           backend_fail(error, BACKEND_REFUSED, "the cl_mem has %zu bytes, not %llu", size,
                        (unsigned long long)bytes);
}

// Any other flag, such as a vendor's own, may put a buffer in memory that is not the device's.
enum {
    DEVICE_MEMORY_FLAGS = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY |
                          CL_MEM_COPY_HOST_PTR | CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY |
                          CL_MEM_HOST_NO_ACCESS
};

static unsigned forbidden_by(cl_bitfield flags) {
    return (flags & CL_MEM_WRITE_ONLY ? KERNELS_READ : 0) |
           (flags & CL_MEM_READ_ONLY ? KERNELS_WRITE : 0) |
           (flags & (CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS) ? HOST_READS : 0) |
           (flags & (CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS) ? HOST_WRITES : 0);
}

bool opencl_wrap_memory(BackendDevice *device, void *native, uint64_t bytes, BackendMemory **memory,
                        BackendError *error) {
    BackendMemory *made = check_foreign_buffer(device, native, bytes, error)
                              ? loader_allocate(sizeof *made, error)
                              : NULL;
    if (!made)
        return false;
    cl_mem parent = NULL;
    size_t origin = 0;
    cl_bitfield flags = 0; // a sub-buffer's include those that it inherits
    opencl_api.clGetMemObjectInfo(native, CL_MEM_FLAGS, sizeof flags, &flags, NULL);
    opencl_api.clGetMemObjectInfo(native, CL_MEM_ASSOCIATED_MEMOBJECT, sizeof parent, &parent,
                                  NULL);
    opencl_api.clGetMemObjectInfo(native, CL_MEM_OFFSET, sizeof origin, &origin, NULL);
    opencl_api.clRetainMemObject(native);
    *made = (BackendMemory){.native = native,
                            .space = parent ? parent : native,
                            .address = origin,
                            .forbidden = forbidden_by(flags),
                            .is_remote = flags & ~(cl_bitfield)DEVICE_MEMORY_FLAGS};
    *memory = made;
    return true;
}

void opencl_free_memory(BackendDevice *device, BackendMemory *memory) {
    cl_command_queue queue = ((OpenclDevice *)device)->service_queue;
    if (memory->host && opencl_api.clEnqueueUnmapMemObject(queue, memory->native, memory->host, 0,
                                                           NULL, NULL) == CL_SUCCESS)
        opencl_api.clFinish(queue);
    opencl_api.clReleaseMemObject(memory->native);
    free(memory);
}

bool opencl_write(BackendQueue *queue, BackendMemory *to, uint64_t offset, const void *from,
                  uint64_t bytes, bool borrowed, BackendError *error) {
    const cl_int result = opencl_api.clEnqueueWriteBuffer((cl_command_queue)queue, to->native,
                                                          borrowed ? CL_TRUE : CL_FALSE, offset,
                                                          bytes, from, 0, NULL, NULL);
    return opencl_check(result, "copy to the device", error);
}

// On NVIDIA's driver, a small read that blocks ends far sooner than one that is queued and awaited.
bool opencl_read(BackendQueue *queue, void *to, BackendMemory *from, uint64_t offset,
                 uint64_t bytes, bool awaited, BackendError *error) {
    const cl_int result = opencl_api.clEnqueueReadBuffer((cl_command_queue)queue, from->native,
                                                         awaited ? CL_TRUE : CL_FALSE, offset,
                                                         bytes, to, 0, NULL, NULL);
    return opencl_check(result, "copy from the device", error);
}

bool opencl_copy(BackendQueue *queue, BackendMemory *to, uint64_t to_offset, BackendMemory *from,
                 uint64_t from_offset, uint64_t bytes, BackendError *error) {
    const cl_int result =
        opencl_api.clEnqueueCopyBuffer((cl_command_queue)queue, from->native, to->native,
                                       from_offset, to_offset, bytes, 0, NULL, NULL);
    return opencl_check(result, "copy on the device", error);
}

// NVIDIA's driver fills the wrong place, or loses the device, from an offset of 2^31 patterns on.
// So a far part is reached through a sub-buffer, unless the memory is itself one and can have none.
static cl_int fill_part(cl_command_queue queue, cl_mem buffer, uint64_t offset, const void *pattern,
                        uint32_t pattern_bytes, size_t bytes) {
    const size_t near = offset % LONGEST_FILL;
    const size_t region[] = {offset - near, near + bytes};
    cl_mem window =
        region[0]
            ? opencl_api.clCreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, region, NULL)
            : NULL;
    const cl_int result =
        opencl_api.clEnqueueFillBuffer(queue, window ? window : buffer, pattern, pattern_bytes,
                                       window ? near : offset, bytes, 0, NULL, NULL);
    if (window)
        opencl_api.clReleaseMemObject(window);
    return result;
}

bool opencl_fill(BackendQueue *queue, BackendMemory *to, uint64_t offset, const void *pattern,
                 uint32_t pattern_bytes, uint64_t bytes, BackendError *error) {
    cl_int result = CL_SUCCESS;
    for (const uint64_t end = offset + bytes; offset < end && result == CL_SUCCESS;) {
        const uint64_t room = LONGEST_FILL - offset % LONGEST_FILL;
        const size_t part = end - offset < room ? end - offset : room;
        result =
            fill_part((cl_command_queue)queue, to->native, offset, pattern, pattern_bytes, part);
        offset += part;
    }
    return opencl_check(result, "fill device memory", error);
}
