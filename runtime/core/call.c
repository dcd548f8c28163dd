// Runs a plan on a caller's arguments.
#include "core/call.h"

#include "core/choice.h"
#include "core/host.h"
#include "core/interrupt.h"
#include "core/nvtx.h"
#include "core/repeat.h"
#include "core/staging.h"
#include "core/view_copy.h"

#include <string.h>

static ambi_status write_result(const EntryCall *call, ambi_stream *stream, ambi_error **error) {
    const uint32_t last = declared_count(call);
    const ArgumentSlot *slot = &call->slots[last];
    const EvalArgument *argument = &call->arguments[last];
    SizedView to = slot->scattered ? *slot->scattered : (SizedView){.element_bytes = slot->bytes};
    SizedView from = to;
    view_make_contiguous(&from.at, from.rank, from.element_bytes);
    from.at.offset = (uintptr_t)argument->value;
    to.at.memory = argument->view.memory;
    to.at.offset = slot->source == SOURCE_HOST ? (uintptr_t)slot->host : argument->view.offset;
    return view_copy(&(Mover){stream, call->plan, call->plan->function->span}, &to, &from, error);
}

// A returned value is left in `result`'s argument, for deliver_result if that is host memory.
static ambi_status run_host_function(EntryCall *call, ambi_stream *stream, ambi_error **error) {
    const uint32_t last = declared_count(call);
    if (call->plan->parameter_count == last)
        return host_run(stream, call->plan, call->arguments, &call->binding, NULL, call->repeatable,
                        error);
    const ArgumentSlot *slot = &call->slots[last];
    EvalArgument *argument = &call->arguments[last];
    void *result = scratch_take(&call->scratch, slot->bytes);
    if (!result)
        return api_fail_memory(error);
    argument->value = memset(result, 0, slot->bytes);
    TRY(host_run(stream, call->plan, call->arguments, &call->binding, result, NULL, error));
    return slot->source == SOURCE_BUFFER ? write_result(call, stream, error) : AMBI_OK;
}

static ambi_status deliver_result(const EntryCall *call, ambi_stream *stream, ambi_error **error) {
    const uint32_t last = declared_count(call);
    if (call->plan->parameter_count > last && call->slots[last].source == SOURCE_HOST)
        return write_result(call, stream, error);
    return AMBI_OK;
}

static ambi_status queue_work(EntryCall *call, ambi_stream *stream, const Launch *launch,
                              ambi_error **error) {
    return launch ? launch_kernel(launch, error) : run_host_function(call, stream, error);
}

// Where the device can drop work, the caller may stop a call that has spoilt nothing of the host's.
static ambi_status run_watched(EntryCall *call, ambi_stream *stream, const Launch *launch,
                               ambi_error **error) {
    const Backend *backend = stream->device->backend;
    backend->watch(stream->queue, interrupt_is_wanted, stream);
    ambi_status status = queue_work(call, stream, launch, error);
    if (status == AMBI_OK)
        status = stream_drain(stream, error);
    backend->watch(stream->queue, NULL, NULL);
    return status;
}

static ambi_status run(EntryCall *call, ambi_stream *stream, bool waits, ambi_error **error) {
    Plan *plan = call->plan;
    const Launch kernel = {stream,         plan,
                           plan->kernel,   call->arguments,
                           &call->binding, plan->function->span,
                           &call->scratch, .repeatable = call->repeatable};
    const Launch *launch = plan->kernel ? &kernel : NULL;
    TRY(staging_begin(call, stream, launch, error));
    return waits && stream->device->interrupt && stream->device->backend->watch &&
                   !staging_writes_in_place(call)
               ? run_watched(call, stream, launch, error)
               : queue_work(call, stream, launch, error);
}

// It waits even after a failure, since the device may still be reading the host's arrays. A fault
// that the wait finds happened first, and may be the cause of the other.
static ambi_status run_to_the_end(EntryCall *call, ambi_stream *stream, ambi_error **error) {
    TRY(stream_refuse_in_graph(stream, "wait", error));
    ambi_error *failure = NULL;
    if (run(call, stream, true, &failure) == AMBI_OK)
        (void)staging_fetch(call, stream, &failure);
    staging_end(call, stream);
    const ambi_status waited = stream_wait(stream, error);
    if (waited != AMBI_OK) {
        ambi_error_release(failure);
        return waited;
    }
    if (failure)
        return fail_again(error, failure);
    if (call->packing.count) {
        TRY(packing_finish(&call->packing, error));
        TRY(stream_wait(stream, error));
    }
    return deliver_result(call, stream, error);
}

static ambi_status run_queued(EntryCall *call, ambi_stream *stream, ambi_error **error) {
    for (uint32_t i = 0; i < declared_count(call); i++)
        if (call->slots[i].source == SOURCE_HOST)
            return api_fail_at(error, AMBI_ERROR_REFUSED, SEVERITY_ERROR,
                               call->plan->parameters[i].span,
                               "the argument `%s` is on the host, and a launch copies nothing: "
                               "pass a buffer, or make a call",
                               call->plan->parameters[i].name);
    ambi_status status = run(call, stream, false, error);
    if (status == AMBI_OK)
        status = packing_finish(&call->packing, error);
    staging_end(call, stream);
    return status == AMBI_OK ? deliver_result(call, stream, error) : status;
}

static ambi_status begin_call(Plan **plan, ambi_stream **stream, const ambi_arg *args, size_t count,
                              ambi_error **error) {
    TRY(choice_select(plan, args, count, error));
    TRY(stream_enter((*plan)->device, stream, error));
    nvtx_push((*plan)->function->spelling);
    return AMBI_OK;
}

static ambi_status end_call(ambi_stream *stream, ambi_status status) {
    nvtx_pop();
    return stream_leave(stream, status);
}

ambi_status call_and_wait(Plan *plan, ambi_stream *stream, const ambi_arg *args, size_t count,
                          ambi_error **error) {
    TRY(begin_call(&plan, &stream, args, count, error));
    EntryCall call;
    call.repeatable = NULL;
    ambi_status status = binding_open(&call, plan, args, count, error);
    if (status == AMBI_OK)
        status = run_to_the_end(&call, stream, error);
    binding_close(&call);
    return end_call(stream, status);
}

ambi_status call_queue(Plan *plan, ambi_stream *stream, const ambi_arg *args, size_t count,
                       ambi_error **error) {
    TRY(begin_call(&plan, &stream, args, count, error));
    const ambi_arg *repeatable = count == plan->parameter_count ? args : NULL;
    const Command *repeat = repeatable ? repeat_find(stream, plan, args) : NULL;
    if (repeat)
        return end_call(stream, command_run(stream, stream->queue, repeat, error));
    EntryCall call;
    call.repeatable = repeatable;
    ambi_status status = binding_open(&call, plan, args, count, error);
    if (status == AMBI_OK)
        status = run_queued(&call, stream, error);
    binding_close(&call);
    return end_call(stream, status);
}
