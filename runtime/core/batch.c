// Follows a fault to all that it may have fed.
#include "core/batch.h"

#include "core/device.h"

#include <stdlib.h>

// Sources form cycles only among open batches, and a batch that ends keeps at most one: a source
// that then holds a fault.
struct Batch {
    size_t references;
    Reports *reports;  // its stream's, while it is open
    ambi_error *fault; // found, and not yet reported
    Batch **sources;
    size_t source_count, source_capacity;
    uint64_t last_search;
    Batch *next_spare;
};

static bool is_harmless(const Batch *batch) {
    return !batch->reports && !batch->fault && !batch->source_count;
}

static Batch *retain(Batch *batch) {
    if (batch)
        batch->references++;
    return batch;
}

static void release(ambi_device *device, Batch *batch);

static void drop_sources(ambi_device *device, Batch *batch) {
    while (batch->source_count)
        release(device, batch->sources[--batch->source_count]);
}

static void release(ambi_device *device, Batch *batch) {
    if (!batch || --batch->references)
        return;
    drop_sources(device, batch);
    ambi_error_release(batch->fault);
    batch->fault = NULL;
    batch->next_spare = device->spare_batches;
    device->spare_batches = batch;
}

static bool has_spare(ambi_device *device) {
    return device->spare_batches || (device->spare_batches = calloc(1, sizeof(Batch)));
}

static bool open_own(ambi_stream *stream) {
    ambi_device *device = stream->device;
    if (!stream->batch && has_spare(device)) {
        stream->batch = retain(device->spare_batches);
        stream->batch->reports = &stream->reports;
        device->spare_batches = stream->batch->next_spare;
    }
    return stream->batch;
}

static bool append_source(Batch *batch, Batch *source) {
    Batch **sources =
        heap_grow(batch->sources, batch->source_count, &batch->source_capacity, sizeof(Batch *));
    if (!sources)
        return false;
    batch->sources = sources;
    sources[batch->source_count++] = retain(source);
    return true;
}

static bool add_source(ambi_stream *stream, Batch *source) {
    if (!source || source == stream->batch || is_harmless(source))
        return true;
    if (!open_own(stream))
        return false;
    Batch *own = stream->batch;
    for (size_t i = own->source_count; i-- > 0;) {
        Batch *known = own->sources[i];
        if (known == source)
            return true;
        if (is_harmless(known)) {
            own->sources[i] = own->sources[--own->source_count];
            release(stream->device, known);
        }
    }
    return append_source(own, source);
}

static void lock(ambi_device *device) {
    pthread_mutex_lock(&device->reports_lock);
}

static bool unlock(ambi_device *device, bool result) {
    pthread_mutex_unlock(&device->reports_lock);
    return result;
}

bool batch_open(ambi_stream *stream) {
    if (stream->batch)
        return true;
    lock(stream->device);
    return unlock(stream->device, open_own(stream));
}

bool batch_follow(ambi_stream *stream, Batch *source) {
    lock(stream->device);
    return unlock(stream->device, add_source(stream, source));
}

bool batch_trace_change(ambi_stream *stream, Block *block, bool is_written) {
    lock(stream->device);
    Batch *writer = atomic_load(&block->writer);
    const bool is_added = add_source(stream, writer);
    if (is_added && (is_written || (writer && is_harmless(writer)))) {
        atomic_store(&block->writer, is_written ? retain(stream->batch) : NULL);
        release(stream->device, writer);
    }
    return unlock(stream->device, is_added);
}

Batch *batch_retain(ambi_stream *stream) {
    if (!stream->batch)
        return NULL;
    lock(stream->device);
    retain(stream->batch);
    unlock(stream->device, true);
    return stream->batch;
}

void batch_release(ambi_device *device, Batch *batch) {
    if (!batch)
        return;
    lock(device);
    release(device, batch);
    unlock(device, true);
}

static void keep_first_fault(Batch *batch, ambi_error *fault) {
    if (batch->fault)
        ambi_error_release(fault);
    else
        batch->fault = fault;
}

void batch_gather(ambi_stream *stream, bool is_finished) {
    if (!stream->batch)
        return;
    lock(stream->device);
    keep_first_fault(stream->batch,
                     reports_take_fault(stream->device, &stream->reports, is_finished));
    stream->reports.may_have_faulted = false;
    unlock(stream->device, true);
}

void batch_set_fault(ambi_stream *stream, ambi_error *fault) {
    lock(stream->device);
    keep_first_fault(stream->batch, fault);
    unlock(stream->device, true);
}

bool batch_has_fault(ambi_stream *stream) {
    lock(stream->device);
    return unlock(stream->device, stream->batch && stream->batch->fault);
}

// Sources come first, since their fault may have caused the batch's own. Their streams may be busy,
// but not with the work that fed this one, so their records are read as they stand.
static Batch *find_faulted(ambi_device *device, Batch *batch, uint64_t search) {
    if (batch->last_search == search)
        return NULL;
    batch->last_search = search;
    for (size_t i = 0; i < batch->source_count; i++) {
        Batch *faulted = find_faulted(device, batch->sources[i], search);
        if (faulted)
            return faulted;
    }
    if (!batch->fault && batch->reports)
        batch->fault = reports_take_fault(device, batch->reports, false);
    return batch->fault ? batch : NULL;
}

// `faulted`, unless it is NULL, stays a source.
static void end_own(ambi_stream *stream, Batch *faulted) {
    Batch *own = stream->batch;
    retain(faulted);
    drop_sources(stream->device, own);
    if (faulted)
        own->sources[own->source_count++] = faulted;
    own->reports = NULL;
    release(stream->device, own);
    stream->batch = NULL;
}

ambi_error *batch_take_fault(ambi_stream *stream) {
    ambi_device *device = stream->device;
    if (!stream->batch)
        return NULL;
    lock(device);
    Batch *faulted = find_faulted(device, stream->batch, device_new_epoch(device));
    ambi_error *fault = faulted ? faulted->fault : NULL;
    if (faulted)
        faulted->fault = NULL;
    if (!faulted || !find_faulted(device, stream->batch, device_new_epoch(device)))
        end_own(stream, NULL);
    (void)has_spare(device); // so that the next launch allocates nothing
    unlock(device, true);
    return fault;
}

void batch_close(ambi_stream *stream) {
    ambi_device *device = stream->device;
    if (!stream->batch)
        return;
    lock(device);
    end_own(stream, stream->batch->fault
                        ? NULL
                        : find_faulted(device, stream->batch, device_new_epoch(device)));
    unlock(device, true);
}

void batch_free_spares(ambi_device *device) {
    while (device->spare_batches) {
        Batch *spare = device->spare_batches;
        device->spare_batches = spare->next_spare;
        free(spare->sources);
        free(spare);
    }
}
