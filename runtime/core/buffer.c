// Buffers: the caller's handles on ranges of blocks.
#include "core/buffer.h"

#include "core/clearing.h"
#include "core/device.h"
#include "core/transfer.h"
#include "core/use.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { RELAY_BYTES = 16 << 20 };

static void destroy_buffer(Counted *self) {
    ambi_buffer *buffer = (ambi_buffer *)self;
    counted_release(buffer->block);
    device_forget_child(buffer->device);
    free(buffer);
}

static ambi_status begin_buffer(const ambi_device *device, ambi_buffer **buffer,
                                ambi_error **error) {
    if (!buffer)
        return fail_null(error, "the place for the buffer");
    *buffer = NULL;
    return device_check(device, error);
}

// Takes over the model's reference to its block, even on failure.
static ambi_status finish_buffer(const ambi_buffer *model, ambi_buffer **buffer,
                                 ambi_error **error) {
    ambi_buffer *made = counted_create(sizeof *made, destroy_buffer);
    if (!made) {
        counted_release(model->block);
        return api_fail_memory(error);
    }
    made->device = ambi_device_retain(model->device);
    made->block = model->block;
    made->offset = model->offset;
    made->size = model->size;
    made->is_pinned = model->is_pinned;
    *buffer = made;
    return AMBI_OK;
}

ambi_status ambi_buffer_create(ambi_device *device, uint64_t size, ambi_buffer **buffer,
                               ambi_error **error) {
    TRY(begin_buffer(device, buffer, error));
    ambi_buffer model = {.device = device, .size = size};
    if (size) {
        TRY(pool_take(device, NULL, size, &model.block, error));
        clearing_defer(model.block, size);
    }
    pool_tell_owners(&device->pool);
    return finish_buffer(&model, buffer, error);
}

ambi_status ambi_buffer_create_pinned(ambi_device *device, uint64_t size, ambi_buffer **buffer,
                                      ambi_error **error) {
    TRY(begin_buffer(device, buffer, error));
    ambi_buffer model = {.device = device, .size = size, .is_pinned = true};
    TRY(pool_take_pinned(device, size ? size : 1, &model.block, error));
    memset(model.block->memory->host, 0, size);
    return finish_buffer(&model, buffer, error);
}

ambi_status ambi_buffer_wrap(ambi_device *device, void *native, uint64_t size,
                             ambi_done_callback *done, void *context, ambi_buffer **buffer,
                             ambi_error **error) {
    TRY(begin_buffer(device, buffer, error));
    if (!device->backend->wrap_memory)
        return api_fail(error, AMBI_ERROR_UNSUPPORTED, "%s has no native memory", device->info.id);
    if (!native && size)
        return fail_null(error, "the memory to wrap");
    ambi_buffer model = {.device = device, .size = size};
    TRY(pool_wrap(device, native, size, &model.block, error));
    TRY(finish_buffer(&model, buffer, error));
    model.block->done = done;
    model.block->done_context = context;
    return AMBI_OK;
}

static ambi_status check_range(const ambi_buffer *buffer, uint64_t offset, uint64_t size,
                               ambi_error **error) {
    if (!buffer)
        return fail_null(error, "the buffer");
    if (offset > buffer->size || size > buffer->size - offset)
        return api_fail(error, AMBI_ERROR_USAGE,
                        "%" PRIu64 " bytes at offset %" PRIu64
                        " are out of range for a buffer of %" PRIu64,
                        size, offset, buffer->size);
    return AMBI_OK;
}

ambi_status ambi_buffer_slice(ambi_buffer *whole, uint64_t offset, uint64_t size,
                              ambi_buffer **buffer, ambi_error **error) {
    if (buffer)
        *buffer = NULL;
    TRY(check_range(whole, offset, size, error));
    TRY(begin_buffer(whole->device, buffer, error));
    const ambi_buffer model = {.device = whole->device,
                               .block = counted_retain(whole->block),
                               .offset = whole->offset + offset,
                               .size = size,
                               .is_pinned = whole->is_pinned};
    return finish_buffer(&model, buffer, error);
}

ambi_buffer *ambi_buffer_retain(ambi_buffer *buffer) {
    return counted_retain(buffer);
}

void ambi_buffer_release(ambi_buffer *buffer) {
    if (buffer)
        device_release_child(buffer->device, buffer);
}

ambi_device *ambi_buffer_device(const ambi_buffer *buffer) {
    return buffer ? buffer->device : NULL;
}

uint64_t ambi_buffer_size(const ambi_buffer *buffer) {
    return buffer ? buffer->size : 0;
}

void *ambi_buffer_host(const ambi_buffer *buffer) {
    return buffer && buffer->is_pinned ? (char *)buffer->block->memory->host + buffer->offset
                                       : NULL;
}

void *ambi_buffer_native(const ambi_buffer *buffer, uint64_t *offset) {
    bool has_memory = buffer && buffer->size && !buffer->is_pinned;
    if (has_memory && atomic_load(&buffer->block->awaits_clearing) &&
        (device_check(buffer->device, NULL) || clearing_settle(NULL, buffer->block, 0, NULL)))
        has_memory = false;
    if (offset)
        *offset = has_memory ? buffer->offset : 0;
    return has_memory ? buffer->block->memory->native : NULL;
}

// Checks a transfer between a buffer and the host's memory, and locks its stream.
static ambi_status begin_transfer(const ambi_buffer *buffer, uint64_t offset, uint64_t size,
                                  const void *host, ambi_stream **stream, ambi_error **error) {
    TRY(check_range(buffer, offset, size, error));
    if (buffer->is_pinned)
        return api_fail(error, AMBI_ERROR_USAGE,
                        "a pinned buffer is host memory: reach it through ambi_buffer_host");
    if (!host && size)
        return fail_null(error, "the host's memory");
    return stream_enter(buffer->device, stream, error);
}

ambi_status ambi_buffer_write(ambi_buffer *buffer, uint64_t offset, const void *from, uint64_t size,
                              ambi_stream *stream, ambi_error **error) {
    TRY(begin_transfer(buffer, offset, size, from, &stream, error));
    return stream_leave(
        stream, transfer_write(stream, buffer->block, buffer->offset + offset, from, size, error));
}

ambi_status ambi_buffer_read(ambi_buffer *buffer, uint64_t offset, void *to, uint64_t size,
                             ambi_stream *stream, ambi_error **error) {
    TRY(begin_transfer(buffer, offset, size, to, &stream, error));
    return stream_leave(
        stream, transfer_read(stream, to, buffer->block, buffer->offset + offset, size, error));
}

ambi_status ambi_buffer_fill(ambi_buffer *buffer, uint64_t offset, const void *pattern,
                             size_t pattern_size, uint64_t count, ambi_stream *stream,
                             ambi_error **error) {
    uint64_t size;
    if (__builtin_mul_overflow(count, pattern_size, &size))
        size = UINT64_MAX;
    TRY(begin_transfer(buffer, offset, size, pattern, &stream, error));
    return stream_leave(stream, transfer_fill(stream, buffer->block, buffer->offset + offset,
                                              pattern, pattern_size, count, error));
}

typedef struct {
    ambi_buffer *buffer;
    uint64_t offset;
} Side;

static char *host_address(Side side) {
    return (char *)ambi_buffer_host(side.buffer) + side.offset;
}

static ambi_status copy_pinned(Side to, Side from, uint64_t size, ambi_stream *stream,
                               ambi_error **error) {
    const bool are_both = to.buffer->is_pinned && from.buffer->is_pinned;
    if (stream->recording || are_both)
        TRY(stream_refuse_in_graph(stream, "copy pinned memory", error));
    if (!size)
        return AMBI_OK;
    TRY(use_to_read(stream, from.buffer->block, error));
    if (to.buffer->is_pinned)
        TRY(use_to_write(stream, to.buffer->block, 0, 0, error));
    if (are_both) {
        TRY(stream_drain(stream, error));
        memmove(host_address(to), host_address(from), size);
        return AMBI_OK;
    }
    if (to.buffer->is_pinned)
        return transfer_download(stream, host_address(to), from.buffer->block,
                                 from.buffer->offset + from.offset, size, false, error);
    return transfer_upload(stream, to.buffer->block, to.buffer->offset + to.offset,
                           host_address(from), size, error);
}

static ambi_status copy_within(Side to, Side from, uint64_t size, ambi_stream *stream,
                               ambi_error **error) {
    if (to.buffer->is_pinned || from.buffer->is_pinned)
        return copy_pinned(to, from, size, stream, error);
    return transfer_copy(stream, to.buffer->block, to.buffer->offset + to.offset,
                         from.buffer->block, from.buffer->offset + from.offset, size, error);
}

static ambi_status relay(Side to, ambi_stream *to_stream, Side from, ambi_stream *from_stream,
                         uint64_t size, char *between, ambi_error **error) {
    for (uint64_t done = 0; done < size; done += RELAY_BYTES) {
        const uint64_t part = size - done < RELAY_BYTES ? size - done : RELAY_BYTES;
        char *data = from.buffer->is_pinned ? host_address(from) + done : between;
        if (!from.buffer->is_pinned)
            TRY(ambi_buffer_read(from.buffer, from.offset + done, data, part, from_stream, error));
        if (to.buffer->is_pinned)
            memcpy(host_address(to) + done, data, part);
        else
            TRY(ambi_buffer_write(to.buffer, to.offset + done, data, part, to_stream, error));
    }
    return ambi_stream_wait(to_stream, error);
}

static ambi_status wait_for_source(const ambi_buffer *source, ambi_stream *stream,
                                   ambi_error **error) {
    TRY(stream_enter_own(stream, error));
    const ambi_status status = source->size ? use_to_read(stream, source->block, error) : AMBI_OK;
    return stream_leave(stream, status == AMBI_OK ? stream_wait(stream, error) : status);
}

// Only one stream is locked at a time, so two threads may copy in opposite directions.
static ambi_status copy_across(Side to, Side from, uint64_t size, ambi_stream *stream,
                               ambi_error **error) {
    ambi_device *target = to.buffer->device, *source = from.buffer->device;
    if (stream && stream->device != target && stream->device != source)
        return api_fail(error, AMBI_ERROR_USAGE, "the stream belongs to neither buffer's device");
    ambi_stream *to_stream = stream && stream->device == target ? stream : target->default_stream;
    ambi_stream *from_stream = stream && stream->device == source ? stream : source->default_stream;
    TRY(wait_for_source(from.buffer, from_stream, error));
    TRY(ambi_stream_wait(to_stream, error));
    char *between = malloc(size < RELAY_BYTES ? size + 1 : RELAY_BYTES);
    if (!between)
        return api_fail_memory(error);
    const ambi_status status = relay(to, to_stream, from, from_stream, size, between, error);
    free(between);
    return status;
}

ambi_status ambi_buffer_copy(ambi_buffer *to, uint64_t to_offset, ambi_buffer *from,
                             uint64_t from_offset, uint64_t size, ambi_stream *stream,
                             ambi_error **error) {
    TRY(check_range(to, to_offset, size, error));
    TRY(check_range(from, from_offset, size, error));
    const Side target = {to, to_offset}, source = {from, from_offset};
    if (to->device != from->device)
        return copy_across(target, source, size, stream, error);
    TRY(stream_enter(to->device, &stream, error));
    return stream_leave(stream, copy_within(target, source, size, stream, error));
}
