// Writes, reads, fills and copies on a stream whose lock is held.
#include "core/transfer.h"

#include "core/command.h"
#include "core/device.h"
#include "core/use.h"

#include <string.h>

enum { WIDEST_PATTERN = 4 };

static ambi_status check_host_access(const Block *block, MemoryAccess access, ambi_error **error) {
    if (!(block->memory->forbidden & access))
        return AMBI_OK;
    return api_fail(error, AMBI_ERROR_USAGE,
                    "the host cannot %s a cl_mem that is %s or CL_MEM_HOST_NO_ACCESS",
                    access == HOST_READS ? "read" : "write",
                    access == HOST_READS ? "CL_MEM_HOST_WRITE_ONLY" : "CL_MEM_HOST_READ_ONLY");
}

static ambi_status queue_write(ambi_stream *stream, Block *to, uint64_t offset, const void *from,
                               uint64_t bytes, bool borrowed, ambi_error **error) {
    TRY(use_to_write(stream, to, offset, bytes, error));
    device_count(stream->device, AMBI_COUNT_UPLOADED, (int64_t)bytes);
    BackendError cause = {0};
    return backend_outcome(stream->device->backend->write(stream->queue, to->memory, offset, from,
                                                          bytes, borrowed, &cause),
                           &cause, error);
}

ambi_status transfer_upload(ambi_stream *stream, Block *to, uint64_t offset, const void *from,
                            uint64_t bytes, ambi_error **error) {
    if (!bytes)
        return AMBI_OK;
    TRY(check_host_access(to, HOST_WRITES, error));
    return queue_write(stream, to, offset, from, bytes, false, error);
}

ambi_status transfer_download(ambi_stream *stream, void *to, Block *from, uint64_t offset,
                              uint64_t bytes, bool awaited, ambi_error **error) {
    if (!bytes)
        return AMBI_OK;
    TRY(check_host_access(from, HOST_READS, error));
    TRY(use_to_read(stream, from, error));
    device_count(stream->device, AMBI_COUNT_DOWNLOADED, (int64_t)bytes);
    BackendError cause = {0};
    return backend_outcome(stream->device->backend->read(stream->queue, to, from->memory, offset,
                                                         bytes, awaited, &cause),
                           &cause, error);
}

ambi_status transfer_read(ambi_stream *stream, void *to, Block *from, uint64_t offset,
                          uint64_t bytes, ambi_error **error) {
    TRY(stream_refuse_in_graph(stream, "wait to read device memory", error));
    TRY(transfer_download(stream, to, from, offset, bytes, true, error));
    return stream_wait(stream, error);
}

static ambi_status queue_copy(ambi_stream *stream, Block *to, uint64_t to_offset, Block *from,
                              uint64_t from_offset, uint64_t bytes, ambi_error **error) {
    TRY(use_to_read(stream, from, error));
    TRY(use_to_write(stream, to, to_offset, bytes, error));
    const Command command = {
        .kind = COMMAND_COPY,
        .memory = {to->memory, from->memory, to_offset, from_offset, bytes, 0, 0},
    };
    return command_submit(stream, &command, error);
}

static ambi_status write_now(ambi_stream *stream, Block *to, uint64_t offset, const void *from,
                             uint64_t bytes, ambi_error **error) {
    const bool is_small = bytes <= SMALL_WRITE;
    TRY(queue_write(stream, to, offset, from, bytes, is_small, error));
    return is_small ? AMBI_OK : stream_drain(stream, error);
}

// A graph keeps what it writes in device memory, and copies it from there. So does a fill of
// memory that the host may not write.
static ambi_status write_any(ambi_stream *stream, Block *to, uint64_t offset, const void *from,
                             uint64_t bytes, ambi_error **error) {
    if (!stream_is_building_graph(stream) && !(to->memory->forbidden & HOST_WRITES))
        return write_now(stream, to, offset, from, bytes, error);
    Block *kept = NULL;
    TRY(pool_take(stream->device, stream, bytes, &kept, error));
    device_count(stream->device, AMBI_COUNT_UPLOADED, (int64_t)bytes);
    BackendError cause = {0};
    ambi_status status = backend_outcome(
        service_write(stream->device, kept->memory, 0, from, bytes, &cause), &cause, error);
    if (status == AMBI_OK)
        status = queue_copy(stream, to, offset, kept, 0, bytes, error);
    counted_release(kept);
    return status;
}

// The widest pattern that a back end takes and that gives the same bytes, or 0 if there is none.
static uint32_t narrow_pattern(const unsigned char *pattern, uint64_t pattern_bytes,
                               uint64_t alignment, uint32_t *narrow) {
    uint32_t period = 1;
    while (
        period <= WIDEST_PATTERN &&
        (pattern_bytes % period || memcmp(pattern, pattern + period, pattern_bytes - period) != 0))
        period *= 2;
    uint32_t width = WIDEST_PATTERN;
    while (alignment % width)
        width /= 2;
    if (period > width)
        return 0;
    for (uint32_t i = 0; i < width; i++)
        ((unsigned char *)narrow)[i] = pattern[i % period];
    return width;
}

// Writes a few copies, and then doubles them on the device.
static ambi_status fill_by_doubling(ambi_stream *stream, Block *to, uint64_t offset,
                                    const void *pattern, uint64_t pattern_bytes, uint64_t bytes,
                                    ambi_error **error) {
    unsigned char seed[SMALL_WRITE];
    uint64_t done = 0;
    for (; done < bytes && done + pattern_bytes <= sizeof seed; done += pattern_bytes)
        memcpy(seed + done, pattern, pattern_bytes);
    const void *first = done ? seed : pattern;
    done = done ? done : pattern_bytes;
    TRY(write_any(stream, to, offset, first, done, error));
    for (; done < bytes; done *= 2)
        TRY(queue_copy(stream, to, offset + done, to, offset,
                       done < bytes - done ? done : bytes - done, error));
    return AMBI_OK;
}

ambi_status transfer_fill(ambi_stream *stream, Block *to, uint64_t offset, const void *pattern,
                          uint64_t pattern_bytes, uint64_t count, ambi_error **error) {
    const uint64_t bytes = pattern_bytes * count;
    if (!bytes)
        return AMBI_OK;
    Command command = {.kind = COMMAND_FILL,
                       .memory = {.to = to->memory, .to_offset = offset, .bytes = bytes}};
    command.memory.pattern_bytes = narrow_pattern(
        pattern, pattern_bytes, to->memory->address | offset | bytes, &command.memory.pattern);
    TRY(use_to_write(stream, to, offset, bytes, error));
    if (!command.memory.pattern_bytes)
        return fill_by_doubling(stream, to, offset, pattern, pattern_bytes, bytes, error);
    return command_submit(stream, &command, error);
}

ambi_status transfer_clear(ambi_stream *stream, Block *to, uint64_t offset, uint64_t bytes,
                           ambi_error **error) {
    const unsigned char zero = 0;
    return transfer_fill(stream, to, offset, &zero, 1, bytes, error);
}

// One scalar usually makes a pattern, and a fill never stalls the host.
ambi_status transfer_write(ambi_stream *stream, Block *to, uint64_t offset, const void *from,
                           uint64_t bytes, ambi_error **error) {
    if (bytes)
        TRY(check_host_access(to, HOST_WRITES, error));
    return bytes <= sizeof(Bits) ? transfer_fill(stream, to, offset, from, bytes, 1, error)
                                 : write_any(stream, to, offset, from, bytes, error);
}

ambi_status transfer_copy(ambi_stream *stream, Block *to, uint64_t to_offset, Block *from,
                          uint64_t from_offset, uint64_t bytes, ambi_error **error) {
    if (!bytes)
        return AMBI_OK;
    const Extent target = transfer_extent(to, to_offset, bytes);
    const Extent source = transfer_extent(from, from_offset, bytes);
    if (!extents_overlap(target, source) || stream->device->backend == &sim_backend)
        return queue_copy(stream, to, to_offset, from, from_offset, bytes, error);
    if (target.start == source.start)
        return AMBI_OK;
    Block *between = NULL;
    TRY(stream_borrow(stream, bytes, &between, error));
    ambi_status status = queue_copy(stream, between, 0, from, from_offset, bytes, error);
    if (status == AMBI_OK)
        status = queue_copy(stream, to, to_offset, between, 0, bytes, error);
    stream_give_back(stream, between);
    return status;
}
