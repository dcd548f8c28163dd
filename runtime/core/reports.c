// What the kernels of a stream, or of a captured graph, have to tell the host: a fault, and the
// lines that they print.
#include "core/reports.h"

#include "core/device.h"
#include "core/plan.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { PRINT_WORDS = 1 << 21, WORD = sizeof(uint32_t) };

// The site and the tag go at once, since a kernel may be about to claim the record.
static bool clear_fault(ambi_device *device, BackendMemory *memory, BackendError *cause) {
    _Static_assert(offsetof(FaultRecord, numbers) == sizeof(uint64_t), "they fill one word");
    if (!memory->host)
        return service_clear(device, memory, sizeof(uint64_t), cause);
    atomic_store((_Atomic uint64_t *)memory->host, 0);
    return true;
}

// No kernel has the tag 0, so cleared words end the records even where one did not fit.
static bool clear_prints(ambi_device *device, BackendMemory *memory, uint64_t words,
                         BackendError *cause) {
    const uint32_t capacity = PRINT_WORDS;
    return service_clear(device, memory, words * WORD, cause) &&
           service_write(device, memory, (uint64_t)PRINT_CAPACITY * WORD, &capacity, WORD, cause);
}

static void free_memory_at(ambi_device *device, BackendMemory **memory) {
    if (*memory)
        device->backend->free_memory(device->driver, *memory);
    *memory = NULL;
}

static bool make_fault_memory(ambi_device *device, BackendMemory **memory, BackendError *cause) {
    if (*memory || (device->backend->allocate(device->driver, MEMORY_MAILBOX, sizeof(FaultRecord),
                                              memory, cause) &&
                    clear_fault(device, *memory, cause)))
        return true;
    free_memory_at(device, memory);
    return false;
}

static bool make_print_memory(ambi_device *device, BackendMemory **memory, BackendError *cause) {
    if (*memory || (device->backend->allocate(device->driver, MEMORY_DEVICE,
                                              (uint64_t)PRINT_WORDS * WORD, memory, cause) &&
                    clear_prints(device, *memory, PRINT_WORDS, cause)))
        return true;
    free_memory_at(device, memory);
    return false;
}

ambi_status reports_arrivals(ambi_device *device, Reports *reports, BackendMemory **memory,
                             ambi_error **error) {
    BackendError cause = {0};
    const bool exists =
        reports->arrivals || (device->backend->allocate(device->driver, MEMORY_DEVICE, WORD,
                                                        &reports->arrivals, &cause) &&
                              service_clear(device, reports->arrivals, WORD, &cause));
    if (!exists)
        free_memory_at(device, &reports->arrivals);
    *memory = reports->arrivals;
    return backend_outcome(exists, &cause, error);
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

static ambi_status expect_new(ambi_device *device, Reports *reports, const Build *build,
                              ambi_error **error) {
    BackendError cause = {0};
    if ((build->may_fault && !make_fault_memory(device, &reports->fault_memory, &cause)) ||
        (build->may_print && !make_print_memory(device, &reports->print_memory, &cause)))
        return fail_backend(error, &cause);
    if (!add_suspect(reports, build))
        return api_fail_memory(error);
    reports->may_have_faulted |= build->may_fault;
    reports->may_have_printed |= build->may_print;
    return AMBI_OK;
}

ambi_status reports_expect(ambi_device *device, Reports *reports, const Build *build,
                           ambi_error **error) {
    if (find_suspect(reports, build->tag))
        return AMBI_OK;
    pthread_mutex_lock(&device->reports_lock);
    const ambi_status status = expect_new(device, reports, build, error);
    pthread_mutex_unlock(&device->reports_lock);
    return status;
}

bool reports_request(ambi_device *device, Reports *reports, BackendQueue *queue,
                     BackendError *cause) {
    return !reports->may_have_faulted || reports->fault_memory->host ||
           device->backend->read(queue, &reports->requested, reports->fault_memory, 0,
                                 sizeof reports->requested, true, cause);
}

static void describe_prints(const Reports *reports, const uint32_t *words, uint32_t count,
                            Text *lines) {
    for (uint32_t at = PRINT_HEADER_WORDS, size = 1; at < count && size; at += size) {
        const Build *build = find_suspect(reports, words[at]);
        size = build ? lowered_print(lines, build->lowered, words + at, count - at) : 0;
    }
    if (words[PRINT_LOST])
        text_format(lines, "(%" PRIu32 " more lines were printed than fit between two waits)\n",
                    words[PRINT_LOST]);
}

ambi_status reports_take_prints(ambi_device *device, Reports *reports, Text *lines,
                                ambi_error **error) {
    BackendMemory *memory = reports->print_memory;
    BackendError cause = {0};
    uint32_t header[PRINT_HEADER_WORDS] = {0};
    if (reports->may_have_printed && !service_read(device, header, memory, sizeof header, &cause))
        return fail_backend(error, &cause);
    if (!header[PRINT_USED] && !header[PRINT_LOST])
        return AMBI_OK;
    const uint64_t wanted = (uint64_t)PRINT_HEADER_WORDS + header[PRINT_USED];
    const uint64_t count = wanted < PRINT_WORDS ? wanted : PRINT_WORDS;
    uint32_t *words = malloc(count * WORD);
    if (!words)
        return api_fail_memory(error);
    const bool fetched = service_read(device, words, memory, count * WORD, &cause) &&
                         clear_prints(device, memory, count, &cause);
    if (fetched)
        describe_prints(reports, words, (uint32_t)count, lines);
    free(words);
    TRY(backend_outcome(fetched, &cause, error));
    return lines->failed ? api_fail_memory(error) : AMBI_OK;
}

static ambi_status describe_fault(const Reports *reports, const FaultRecord *record,
                                  ambi_error **error) {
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

static ambi_status take_fault(ambi_device *device, const Reports *reports, bool is_finished,
                              ambi_error **error) {
    BackendMemory *memory = reports->fault_memory;
    BackendError cause = {0};
    FaultRecord record = {0};
    // What was requested is read again, since another stream may have taken it.
    if (memory->host)
        memcpy(&record, memory->host, sizeof record);
    else if ((!is_finished || reports->requested.site) &&
             !service_read(device, &record, memory, sizeof record, &cause))
        return fail_backend(error, &cause);
    // A kernel that is running may have claimed the record, and not yet filled it in.
    if (!record.site || (!record.tag && !is_finished))
        return AMBI_OK;
    return clear_fault(device, memory, &cause) ? describe_fault(reports, &record, error)
                                               : fail_backend(error, &cause);
}

ambi_error *reports_take_fault(ambi_device *device, Reports *reports, bool is_finished) {
    ambi_error *fault = NULL;
    if (reports->may_have_faulted)
        (void)take_fault(device, reports, is_finished, &fault);
    return fault;
}

void reports_forget(Reports *reports) {
    for (size_t i = 0; i < reports->suspect_count; i++)
        counted_release(reports->suspects[i]->plan);
    reports->suspect_count = 0;
    reports->may_have_printed = false;
}

void reports_free(ambi_device *device, Reports *reports) {
    reports_forget(reports);
    free(reports->suspects);
    free_memory_at(device, &reports->fault_memory);
    free_memory_at(device, &reports->print_memory);
    free_memory_at(device, &reports->arrivals);
}
