// Runs a host function on a stream.
#include "core/host.h"

#include "core/clearing.h"
#include "core/interrupt.h"
#include "core/launch.h"
#include "core/packing.h"
#include "core/repeat.h"

#include <stdlib.h>

// Of a call that is running.
typedef struct PackedCall {
    struct PackedCall *outer;
    Packing packing;
    PackedView views[];
} PackedCall;

typedef struct {
    ambi_stream *stream;
    Plan *plan;
    ambi_error **error;
    ambi_status status; // of the callback that ended the run
    Throttle throttle;
    PackedCall *packed;         // the innermost
    const ambi_arg *repeatable; // see Launch
    uint64_t deeds;             // on the device, or that the caller can see
} Host;

static bool proceed(Host *host, ambi_status status) {
    host->deeds++;
    host->status = status;
    return status == AMBI_OK;
}

static bool proceed_queued(Host *host, ambi_status status) {
    host->throttle.queued++;
    return proceed(host, status);
}

static bool on_poll(void *context) {
    Host *host = context;
    host->status = interrupt_poll(host->stream, &host->throttle, host->error);
    return host->status == AMBI_OK;
}

static bool on_allocate(void *context, const IrVar *buffer, uint64_t bytes, void **memory) {
    Host *host = context;
    Block *block = NULL;
    if (bytes && !proceed(host, stream_borrow(host->stream, bytes, &block, host->error)))
        return false;
    // A graph's work runs later, and again, so sim cannot say when its buffers are new.
    const Backend *backend = host->stream->device->backend;
    if (block && !stream_is_building_graph(host->stream) && backend->mark_unwritten)
        backend->mark_unwritten(block->memory, bytes, buffer->name, buffer->type->element);
    else if (block && buffer->starts_as_zero)
        clearing_defer(block, bytes);
    *memory = block;
    return true;
}

static void on_release(void *context, void *memory) {
    const Host *host = context;
    const Backend *backend = host->stream->device->backend;
    if (memory && backend->mark_unwritten)
        backend->mark_unwritten(((Block *)memory)->memory, 0, NULL, NULL);
    if (memory)
        clearing_forget(memory);
    stream_give_back(host->stream, memory);
}

static Mover mover_at(const Host *host, Span where) {
    return (Mover){host->stream, host->plan, where};
}

static bool on_read(void *context, void *memory, uint64_t offset, void *to, uint64_t bytes,
                    Span where) {
    Host *host = context;
    const Mover mover = mover_at(host, where);
    return proceed(host, view_copy(&mover, &(SizedView){{.offset = (uintptr_t)to}, 0, bytes},
                                   &(SizedView){{.memory = memory, .offset = offset}, 0, bytes},
                                   host->error));
}

static bool on_write(void *context, void *memory, uint64_t offset, const void *from,
                     uint64_t bytes) {
    Host *host = context;
    return proceed_queued(host,
                          transfer_write(host->stream, memory, offset, from, bytes, host->error));
}

static bool on_fill(void *context, const EvalView *to, const Type *type, const void *element) {
    Host *host = context;
    const Mover mover = mover_at(host, host->plan->function->span);
    const SizedView view = sized_view(to, type);
    host->throttle.queued += to->memory != NULL;
    return proceed(host, view_fill(&mover, &view, element, host->error));
}

static bool on_copy(void *context, const EvalView *to, const EvalView *from, const Type *type,
                    Span where) {
    Host *host = context;
    const Mover mover = mover_at(host, where);
    const SizedView target = sized_view(to, type), source = sized_view(from, type);
    host->throttle.queued += to->memory != NULL;
    return proceed(host, view_copy(&mover, &target, &source, host->error));
}

static bool on_pack(void *context, const IrFunction *function, EvalView *const *views) {
    Host *host = context;
    const uint32_t count = function->parameters.count;
    PackedCall *call = malloc(sizeof *call + count * sizeof *call->views);
    if (!call)
        return proceed(host, api_fail_memory(host->error));
    *call = (PackedCall){host->packed,
                         {mover_at(host, function->span), function->name, call->views, count}};
    host->packed = call;
    for (uint32_t i = 0; i < count; i++)
        call->views[i] = packing_describe(function->parameters.items[i], views[i]);
    if (!proceed(host, packing_begin(&call->packing, host->error)))
        return false;
    for (uint32_t i = 0; i < count; i++)
        if (call->views[i].is_packed)
            *views[i] = call->views[i].packed.at;
    return true;
}

static void drop_packed(Host *host) {
    PackedCall *call = host->packed;
    host->packed = call->outer;
    packing_close(&call->packing);
    free(call);
}

static bool on_unpack(void *context) {
    Host *host = context;
    proceed(host, packing_finish(&host->packed->packing, host->error));
    drop_packed(host);
    return host->status == AMBI_OK;
}

static bool on_launch(void *context, const IrStmt *stmt, const Bits *specializers,
                      EvalArgument *arguments) {
    Host *host = context;
    Launch launch = {host->stream, host->plan, .where = stmt->span,
                     .repeatable = host->deeds ? NULL : host->repeatable};
    const ambi_status status =
        plan_kernel_at(host->plan, stmt, specializers, &launch.kernel, host->error);
    return proceed_queued(
        host, status == AMBI_OK ? launch_unbound(launch, arguments, NULL, host->error) : status);
}

// What earlier kernels printed comes first.
static bool on_print(void *context, const char *line, size_t length) {
    Host *host = context;
    ambi_stream *stream = host->stream;
    host->deeds++;
    if (stream->reports.may_have_printed && !stream_is_building_graph(stream) &&
        !proceed(host, stream_wait(stream, host->error)))
        return false;
    device_print(stream->device, &stream->floats, line, length);
    return true;
}

ambi_status host_run(ambi_stream *stream, Plan *plan, const EvalArgument *arguments,
                     const EvalBinding *binding, void *result, const ambi_arg *repeatable,
                     ambi_error **error) {
    Host host = {stream, plan, error, .status = AMBI_OK, .repeatable = repeatable};
    const unsigned kept = repeat_count(stream);
    const EvalHost callbacks = {
        .context = &host,
        .allocate = on_allocate,
        .release = on_release,
        .read = on_read,
        .write = on_write,
        .fill = on_fill,
        .copy = on_copy,
        .pack = on_pack,
        .unpack = on_unpack,
        .launch = on_launch,
        .print = on_print,
        .poll = on_poll,
        .compute_units = (int32_t)stream->device->info.description.compute_units,
    };
    EvalFailure failure = {0};
    const EvalStatus ending =
        eval_host_function(plan->code, arguments, binding, &callbacks, result, &failure);
    while (host.packed)
        drop_packed(&host);
    if (ending != EVAL_DONE || host.deeds != 1)
        repeat_take_back(stream, kept);
    throttle_close(stream, &host.throttle);
    switch (ending) {
    case EVAL_DONE: return AMBI_OK;
    case EVAL_FAULTED:
        return fail_evaluation(error, failure.is_refusal ? AMBI_ERROR_REFUSED : AMBI_ERROR_FAULT,
                               &failure, (Span){0});
    case EVAL_STOPPED_BY_HOST: return host.status;
    default: break;
    }
    text_free(&failure.message);
    return api_fail_memory(error);
}
