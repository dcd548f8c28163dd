// What a stream's kernels have to tell the host: a fault, and the lines that they print.
#include "core/reports.h"

#include "core/device.h"
#include "core/plan.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { PRINT_WORDS = 1 << 21, WORD = sizeof(uint32_t) };

static bool clear_memory(ambi_stream *stream, BackendMemory *memory, uint64_t bytes,
                         BackendError *cause) {
    const uint32_t zero = 0;
    return stream->device->backend->fill(stream->queue, memory, 0, &zero, WORD, bytes, cause);
}

// No kernel has the tag 0, so cleared words end the records even where one did not fit.
static bool clear_prints(ambi_stream *stream, uint64_t words, BackendError *cause) {
    BackendMemory *memory = stream->reports.print_memory;
    const uint32_t capacity = PRINT_WORDS;
    return clear_memory(stream, memory, words * WORD, cause) &&
           stream->device->backend->fill(stream->queue, memory, (uint64_t)PRINT_CAPACITY * WORD,
                                         &capacity, WORD, WORD, cause);
}

static void free_memory_at(ambi_device *device, BackendMemory **memory) {
    if (*memory)
        device->backend->free_memory(device->driver, *memory);
    *memory = NULL;
}

static bool make_fault_memory(ambi_stream *stream, BackendError *cause) {
    ambi_device *device = stream->device;
    BackendMemory **memory = &stream->reports.fault_memory;
    if (device->backend->allocate(device->driver, MEMORY_MAILBOX, sizeof(FaultRecord), memory,
                                  cause) &&
        clear_memory(stream, *memory, sizeof(FaultRecord), cause))
        return true;
    free_memory_at(device, memory);
    return false;
}

static bool make_print_memory(ambi_stream *stream, BackendError *cause) {
    ambi_device *device = stream->device;
    BackendMemory **memory = &stream->reports.print_memory;
    if (device->backend->allocate(device->driver, MEMORY_DEVICE, (uint64_t)PRINT_WORDS * WORD,
                                  memory, cause) &&
        clear_prints(stream, PRINT_WORDS, cause))
        return true;
    free_memory_at(device, memory);
    return false;
}

// Where the suspect with this tag is, or would go.
static size_t suspect_position(const Reports *reports, uint32_t tag) {
    size_t low = 0, high = reports->suspect_count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (reports->suspects[middle]->tag < tag)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static const Build *find_suspect(const Reports *reports, uint32_t tag) {
    const size_t at = suspect_position(reports, tag);
    return at < reports->suspect_count && reports->suspects[at]->tag == tag ? reports->suspects[at]
                                                                            : NULL;
}

static bool add_suspect(Reports *reports, const Build *build) {
    const size_t at = suspect_position(reports, build->tag), size = sizeof(Build *);
    const Build **suspects =
        heap_grow(reports->suspects, reports->suspect_count, &reports->suspect_capacity, size);
    if (!suspects)
        return false;
    memmove(suspects + at + 1, suspects + at, (reports->suspect_count++ - at) * size);
    suspects[at] = build;
    reports->suspects = suspects;
    counted_retain(build->plan);
    return true;
}

ambi_status reports_expect(ambi_stream *stream, const Build *build, ambi_error **error) {
    Reports *reports = &stream->reports;
    if (find_suspect(reports, build->tag))
        return AMBI_OK;
    BackendError cause = {0};
    if ((build->may_fault && !reports->fault_memory && !make_fault_memory(stream, &cause)) ||
        (build->may_print && !reports->print_memory && !make_print_memory(stream, &cause)))
        return fail_backend(error, &cause);
    if (!add_suspect(reports, build))
        return api_fail_memory(error);
    reports->may_have_faulted |= build->may_fault;
    reports->may_have_printed |= build->may_print;
    return AMBI_OK;
}

bool reports_request(ambi_stream *stream, BackendError *cause) {
    Reports *reports = &stream->reports;
    const Backend *backend = stream->device->backend;
    if (reports->may_have_faulted && !reports->fault_memory->host &&
        !backend->read(stream->queue, &reports->fault, reports->fault_memory, 0,
                       sizeof reports->fault, true, cause))
        return false;
    return !reports->may_have_printed ||
           backend->read(stream->queue, reports->print_header, reports->print_memory, 0,
                         sizeof reports->print_header, true, cause);
}

static void describe_prints(const Reports *reports, const uint32_t *words, uint32_t count,
                            Text *lines) {
    for (uint32_t at = 0, size = 1; at < count && size; at += size) {
        const Build *build = find_suspect(reports, words[at]);
        size = build ? lowered_print(lines, build->lowered, words + at, count - at) : 0;
    }
    if (reports->print_header[PRINT_LOST])
        text_format(lines, "(%" PRIu32 " more lines were printed than fit between two waits)\n",
                    reports->print_header[PRINT_LOST]);
}

static ambi_status deliver_prints(ambi_stream *stream, ambi_error **error) {
    const Reports *reports = &stream->reports;
    const Backend *backend = stream->device->backend;
    const uint32_t used = reports->print_header[PRINT_USED];
    const uint32_t room = PRINT_WORDS - PRINT_HEADER_WORDS, count = used < room ? used : room;
    if (!count && !reports->print_header[PRINT_LOST])
        return AMBI_OK;
    const uint64_t total = (uint64_t)PRINT_HEADER_WORDS + count;
    uint32_t *words = malloc(total * WORD);
    if (!words)
        return api_fail_memory(error);
    BackendError cause = {0};
    Text lines = {0};
    const bool fetched =
        backend->read(stream->queue, words, reports->print_memory, 0, total * WORD, true, &cause) &&
        backend->finish(stream->queue, &cause) && clear_prints(stream, total, &cause);
    if (fetched)
        describe_prints(reports, words + PRINT_HEADER_WORDS, count, &lines);
    free(words);
    const bool is_whole = !lines.failed;
    if (is_whole)
        device_print(stream->device, &stream->floats, lines.data, lines.length);
    text_free(&lines);
    return is_whole ? backend_outcome(fetched, &cause, error) : api_fail_memory(error);
}

static ambi_status deliver_fault(ambi_stream *stream, ambi_error **error) {
    Reports *reports = &stream->reports;
    if (reports->fault_memory->host)
        memcpy(&reports->fault, reports->fault_memory->host, sizeof reports->fault);
    const FaultRecord *record = &reports->fault;
    if (!record->site)
        return AMBI_OK;
    BackendError cause = {0};
    if (!clear_memory(stream, reports->fault_memory, sizeof *record, &cause))
        return fail_backend(error, &cause);
    const Build *build = find_suspect(reports, record->tag);
    if (!build || record->site > build->lowered->fault_sites.count)
        return api_fail(error, AMBI_ERROR_FAULT,
                        "a kernel overwrote the record of faults, so one that is unchecked has "
                        "gone out of range");
    const FaultSite *site = &build->lowered->fault_sites.items[record->site - 1];
    EvalFailure failure = {.span = site->span};
    fault_describe(&failure.message, site, record->numbers);
    return fail_evaluation(error, AMBI_ERROR_FAULT, &failure, (Span){0});
}

static void forget_suspects(Reports *reports) {
    for (size_t i = 0; i < reports->suspect_count; i++)
        counted_release(reports->suspects[i]->plan);
    reports->suspect_count = 0;
    reports->may_have_faulted = reports->may_have_printed = false;
}

ambi_status reports_deliver(ambi_stream *stream, ambi_error **error) {
    Reports *reports = &stream->reports;
    if (reports->may_have_printed)
        TRY(deliver_prints(stream, error));
    const ambi_status status = reports->may_have_faulted ? deliver_fault(stream, error) : AMBI_OK;
    forget_suspects(reports);
    return status;
}

void reports_free(ambi_stream *stream) {
    forget_suspects(&stream->reports);
    free(stream->reports.suspects);
    free_memory_at(stream->device, &stream->reports.fault_memory);
    free_memory_at(stream->device, &stream->reports.print_memory);
}
