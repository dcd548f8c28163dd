// Buffers, and the commands that map, copy and fill them.
#include "mock.h"

enum { SUB_BUFFER_ALIGNMENT = 256 };

static bool holds(cl_mem buffer, size_t offset, size_t size) {
    return size && offset <= buffer->size && size <= buffer->size - offset;
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host,
                      cl_int *status) {
    if (flags & CL_MEM_USE_HOST_PTR)
        return made(NULL, CL_INVALID_VALUE, status);
    if (!size || size > MOST_ALLOCATED_BYTES)
        return made(NULL, CL_INVALID_BUFFER_SIZE, status);
    char *data = amd_allocate(size, flags & CL_MEM_ALLOC_HOST_PTR);
    if (!data)
        return made(NULL, CL_MEM_OBJECT_ALLOCATION_FAILURE, status);
    if (flags & CL_MEM_COPY_HOST_PTR)
        memcpy(data, host, size);
    return made(NEW(_cl_mem, 1, context, flags, NULL, data, 0, size), CL_SUCCESS, status);
}

cl_mem clCreateSubBuffer(cl_mem parent, cl_mem_flags flags, cl_buffer_create_type type,
                         const void *about, cl_int *status) {
    const cl_buffer_region *region = about;
    if (parent->parent || !holds(parent, region->origin, region->size))
        return made(NULL, CL_INVALID_VALUE, status);
    if (region->origin % SUB_BUFFER_ALIGNMENT)
        return made(NULL, CL_MISALIGNED_SUB_BUFFER_OFFSET, status);
    clRetainMemObject(parent);
    return made(NEW(_cl_mem, 1, parent->context, flags ? flags : parent->flags, parent,
                    parent->data + region->origin, region->origin, region->size),
                CL_SUCCESS, status);
}

cl_int clRetainMemObject(cl_mem buffer) {
    buffer->references++;
    return CL_SUCCESS;
}

cl_int clReleaseMemObject(cl_mem buffer) {
    if (--buffer->references)
        return CL_SUCCESS;
    if (buffer->parent)
        clReleaseMemObject(buffer->parent);
    else
        amd_free(buffer->data);
    free(buffer);
    return CL_SUCCESS;
}

cl_int clGetMemObjectInfo(cl_mem buffer, QUERY) {
    switch (query) {
    case CL_MEM_TYPE: return ANSWER(cl_mem_object_type, CL_MEM_OBJECT_BUFFER);
    case CL_MEM_CONTEXT: return ANSWER(cl_context, buffer->context);
    case CL_MEM_FLAGS: return ANSWER(cl_mem_flags, buffer->flags);
    case CL_MEM_SIZE: return ANSWER(size_t, buffer->size);
    case CL_MEM_OFFSET: return ANSWER(size_t, buffer->offset);
    case CL_MEM_HOST_PTR: return ANSWER(void *, NULL);
    case CL_MEM_ASSOCIATED_MEMOBJECT: return ANSWER(cl_mem, buffer->parent);
    default: return CL_INVALID_VALUE;
    }
}

void *clEnqueueMapBuffer(cl_command_queue queue, cl_mem buffer, cl_bool waits_now,
                         cl_map_flags flags, size_t offset, size_t size, WAIT_LIST,
                         cl_int *status) {
    return holds(buffer, offset, size) ? made(buffer->data + offset, complete(event), status)
                                       : made(NULL, CL_INVALID_VALUE, status);
}

cl_int clEnqueueUnmapMemObject(cl_command_queue queue, cl_mem buffer, void *mapped, WAIT_LIST) {
    return complete(event);
}

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem to, cl_bool waits_now, size_t offset,
                            size_t size, const void *from, WAIT_LIST) {
    if (!holds(to, offset, size))
        return CL_INVALID_VALUE;
    memmove(to->data + offset, from, size);
    return complete(event);
}

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem from, cl_bool waits_now, size_t offset,
                           size_t size, void *to, WAIT_LIST) {
    if (!holds(from, offset, size))
        return CL_INVALID_VALUE;
    memmove(to, from->data + offset, size);
    return complete(event);
}

cl_int clEnqueueCopyBuffer(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset,
                           size_t to_offset, size_t size, WAIT_LIST) {
    if (!holds(from, from_offset, size) || !holds(to, to_offset, size))
        return CL_INVALID_VALUE;
    char *source = from->data + from_offset, *target = to->data + to_offset;
    if (source < target + size && target < source + size)
        return CL_MEM_COPY_OVERLAP;
    memcpy(target, source, size);
    return complete(event);
}

cl_int clEnqueueFillBuffer(cl_command_queue queue, cl_mem to, const void *pattern,
                           size_t pattern_size, size_t offset, size_t size, WAIT_LIST) {
    if (!holds(to, offset, size) || offset % pattern_size || size % pattern_size)
        return CL_INVALID_VALUE;
    for (size_t at = offset; at < offset + size; at += pattern_size)
        memcpy(to->data + at, pattern, pattern_size);
    return complete(event);
}
