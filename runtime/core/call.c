// Runs a plan on a caller's arguments.
#include "core/call.h"

#include "core/binding.h"
#include "core/host.h"
#include "core/launch.h"
#include "core/repeat.h"
#include "core/transfer.h"

#include <string.h>

// Those that come before `result`.
static uint32_t declared_count(const EntryCall *call) {
    return call->plan->function->parameters.count;
}

// Host arrays that overlap, directly or through others. They go to the device as one, so that they
// overlap there too, and the same rules apply to them as to buffers.
typedef struct {
    Extent extent;
    uint32_t members;
} Cluster;

static Extent host_extent(const ArgumentSlot *slot) {
    return (Extent){NULL, (uintptr_t)slot->host, slot->source == SOURCE_HOST ? slot->bytes : 0};
}

static bool is_member(const ArgumentSlot *slot, Extent cluster) {
    return host_extent(slot).bytes && extents_overlap(host_extent(slot), cluster);
}

static Extent join_extents(Extent a, Extent b) {
    const uint64_t start = a.start < b.start ? a.start : b.start;
    const uint64_t a_end = a.start + a.bytes, b_end = b.start + b.bytes;
    return (Extent){NULL, start, (a_end > b_end ? a_end : b_end) - start};
}

static Cluster find_cluster(const EntryCall *call, uint32_t first) {
    Cluster cluster = {host_extent(&call->slots[first]), 0};
    for (uint64_t before = 0; before != cluster.extent.bytes;) {
        before = cluster.extent.bytes;
        cluster.members = 0;
        for (uint32_t i = first; i < declared_count(call); i++) {
            if (is_member(&call->slots[i], cluster.extent)) {
                cluster.extent = join_extents(cluster.extent, host_extent(&call->slots[i]));
                cluster.members++;
            }
        }
    }
    return cluster;
}

// Finds a lead of a few bytes before the cluster that leaves each of its arrays aligned.
static bool find_lead(const EntryCall *call, uint32_t first, Extent cluster, uint64_t *lead) {
    for (*lead = 0; *lead < MEMORY_ALIGNMENT; ++*lead) {
        bool is_aligned = true;
        for (uint32_t i = first; i < declared_count(call); i++)
            if (is_member(&call->slots[i], cluster))
                is_aligned &= (*lead + (uintptr_t)call->slots[i].host - cluster.start) %
                                  call->plan->parameters[i].element->alignment ==
                              0;
        if (is_aligned)
            return true;
    }
    return false;
}

static ambi_status stage_host(EntryCall *call, ambi_stream *stream, uint32_t first,
                              ambi_error **error) {
    ArgumentSlot *slot = &call->slots[first];
    const Parameter *parameter = &call->plan->parameters[first];
    const Cluster cluster = find_cluster(call, first);
    const Extent whole = cluster.extent;
    uint64_t lead;
    if (!find_lead(call, first, whole, &lead))
        return api_fail_at(error, AMBI_ERROR_REFUSED, SEVERITY_ERROR, parameter->span,
                           "the argument `%s` and another overlap, and are not both aligned",
                           parameter->name);
    TRY(stream_borrow(stream, lead + whole.bytes, &slot->borrowed, error));
    for (uint32_t i = first; i < declared_count(call); i++) {
        if (is_member(&call->slots[i], whole)) {
            call->arguments[i].view.memory = slot->borrowed;
            call->arguments[i].view.offset = lead + (uintptr_t)call->slots[i].host - whole.start;
        }
    }
    if (cluster.members == 1 && (slot->is_fresh || parameter->is_overwritten))
        return AMBI_OK;
    return transfer_upload(stream, slot->borrowed, lead, (const void *)(uintptr_t)whole.start,
                           whole.bytes, error);
}

// Gives every view its memory on the device.
static ambi_status stage(EntryCall *call, ambi_stream *stream, ambi_error **error) {
    for (uint32_t i = 0; i < declared_count(call); i++) {
        ArgumentSlot *slot = &call->slots[i];
        EvalView *view = &call->arguments[i].view;
        if (slot->source == SOURCE_HOST && slot->bytes && !view->memory)
            TRY(stage_host(call, stream, i, error));
        if (slot->source == SOURCE_OMITTED) {
            TRY(stream_borrow(stream, slot->bytes, &slot->borrowed, error));
            view->memory = slot->borrowed;
        }
        if (slot->is_fresh && !call->plan->parameters[i].is_overwritten)
            TRY(transfer_clear(stream, view->memory, view->offset, slot->bytes, error));
    }
    return AMBI_OK;
}

static void unstage(const EntryCall *call, ambi_stream *stream) {
    for (uint32_t i = 0; i < declared_count(call); i++)
        if (call->slots[i].borrowed)
            stream_give_back(stream, call->slots[i].borrowed);
}

// A returned value is left in `result`'s argument, for deliver_result if that is host memory.
static ambi_status run_host_function(EntryCall *call, ambi_stream *stream, ambi_error **error) {
    const uint32_t last = declared_count(call);
    if (call->plan->parameter_count == last)
        return host_run(stream, call->plan, call->arguments, &call->binding, NULL, error);
    const ArgumentSlot *slot = &call->slots[last];
    EvalArgument *argument = &call->arguments[last];
    void *result = scratch_take(&call->scratch, slot->bytes);
    if (!result)
        return api_fail_memory(error);
    argument->value = memset(result, 0, slot->bytes);
    TRY(host_run(stream, call->plan, call->arguments, &call->binding, result, error));
    if (slot->source != SOURCE_BUFFER)
        return AMBI_OK;
    return transfer_write(stream, argument->view.memory, argument->view.offset, result, slot->bytes,
                          error);
}

static void deliver_result(const EntryCall *call) {
    const uint32_t last = declared_count(call);
    if (call->plan->parameter_count > last && call->slots[last].source == SOURCE_HOST)
        memcpy(call->slots[last].host, call->arguments[last].value, call->slots[last].bytes);
}

static ambi_status run(EntryCall *call, ambi_stream *stream, ambi_error **error) {
    Plan *plan = call->plan;
    TRY(stage(call, stream, error));
    if (!plan->kernel)
        return run_host_function(call, stream, error);
    const Launch launch = {stream,         plan,
                           plan->kernel,   call->arguments,
                           &call->binding, plan->function->span,
                           &call->scratch, call->repeatable};
    return launch_kernel(&launch, error);
}

// A fault must leave the host's arrays as they were, which costs a second wait only where there
// can be one.
static ambi_status fetch(const EntryCall *call, ambi_stream *stream, ambi_error **error) {
    for (uint32_t i = 0; i < declared_count(call); i++) {
        const ArgumentSlot *slot = &call->slots[i];
        const EvalView *view = &call->arguments[i].view;
        if (slot->source != SOURCE_HOST || call->plan->parameters[i].mode == MODE_IN)
            continue;
        if (stream_may_fail(stream))
            TRY(stream_wait(stream, error));
        TRY(transfer_download(stream, slot->host, view->memory, view->offset, slot->bytes, true,
                              error));
    }
    return AMBI_OK;
}

// It waits even after a failure, since the device may still be reading the host's arrays. A fault
// that the wait finds happened first, and may be the cause of the other.
static ambi_status run_to_the_end(EntryCall *call, ambi_stream *stream, ambi_error **error) {
    TRY(stream_refuse_in_graph(stream, "wait", error));
    ambi_error *failure = NULL;
    if (run(call, stream, &failure) == AMBI_OK)
        (void)fetch(call, stream, &failure);
    unstage(call, stream);
    const ambi_status waited = stream_wait(stream, error);
    if (waited != AMBI_OK) {
        ambi_error_release(failure);
        return waited;
    }
    if (failure)
        return fail_again(error, failure);
    deliver_result(call);
    return AMBI_OK;
}

static ambi_status run_queued(EntryCall *call, ambi_stream *stream, ambi_error **error) {
    for (uint32_t i = 0; i < declared_count(call); i++)
        if (call->slots[i].source == SOURCE_HOST)
            return api_fail_at(error, AMBI_ERROR_REFUSED, SEVERITY_ERROR,
                               call->plan->parameters[i].span,
                               "the argument `%s` is on the host, and a launch copies nothing: "
                               "pass a buffer, or make a call",
                               call->plan->parameters[i].name);
    const ambi_status status = run(call, stream, error);
    unstage(call, stream);
    if (status == AMBI_OK)
        deliver_result(call);
    return status;
}

ambi_status call_and_wait(Plan *plan, ambi_stream *stream, const ambi_arg *args, size_t count,
                          ambi_error **error) {
    TRY(stream_enter(plan->device, &stream, error));
    EntryCall call;
    call.repeatable = NULL;
    ambi_status status = binding_open(&call, plan, args, count, error);
    if (status == AMBI_OK)
        status = run_to_the_end(&call, stream, error);
    binding_close(&call);
    return stream_leave(stream, status);
}

ambi_status call_queue(Plan *plan, ambi_stream *stream, const ambi_arg *args, size_t count,
                       ambi_error **error) {
    TRY(stream_enter(plan->device, &stream, error));
    const ambi_arg *repeatable = count == plan->parameter_count ? args : NULL;
    const Command *repeat = repeatable ? repeat_find(stream, plan, args) : NULL;
    if (repeat)
        return stream_leave(stream, command_run(stream, stream->queue, repeat, error));
    EntryCall call;
    call.repeatable = repeatable;
    ambi_status status = binding_open(&call, plan, args, count, error);
    if (status == AMBI_OK)
        status = run_queued(&call, stream, error);
    binding_close(&call);
    return stream_leave(stream, status);
}
