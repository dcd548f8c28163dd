// Runs a host function on a stream.
#include "core/host.h"

#include "core/clearing.h"
#include "core/interrupt.h"
#include "core/launch.h"
#include "core/transfer.h"

typedef struct {
    ambi_stream *stream;
    Plan *plan;
    ambi_error **error;
    ambi_status status; // of the callback that ended the run
    Throttle throttle;
} Host;

static bool proceed(Host *host, ambi_status status) {
    host->status = status;
    return status == AMBI_OK;
}

static bool proceed_queued(Host *host, ambi_status status) {
    host->throttle.queued++;
    return proceed(host, status);
}

static bool on_poll(void *context) {
    Host *host = context;
    return proceed(host, interrupt_poll(host->stream, &host->throttle, host->error));
}

static bool on_allocate(void *context, const IrVar *buffer, uint64_t bytes, void **memory) {
    Host *host = context;
    Block *block = NULL;
    if (!proceed(host, stream_borrow(host->stream, bytes, &block, host->error)))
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

// An earlier fault comes first, since sim has skipped the launches after it.
static ambi_status check_written(const Host *host, const Block *block, uint64_t offset,
                                 uint64_t bytes, const Block *to, Span where) {
    const Backend *backend = host->stream->device->backend;
    BackendError cause = {.span = where};
    if (!backend->check_written ||
        backend->check_written(block->memory, offset, bytes, to ? to->memory : NULL, &cause))
        return AMBI_OK;
    const ambi_status earlier = stream_wait(host->stream, host->error);
    if (earlier == AMBI_OK)
        return fail_backend(host->error, &cause);
    backend_error_free(&cause);
    return earlier;
}

static ambi_status read_checked(const Host *host, Block *block, uint64_t offset, void *to,
                                uint64_t bytes, Span where) {
    if (stream_is_building_graph(host->stream))
        return api_fail_at(host->error, AMBI_ERROR_USAGE, SEVERITY_ERROR, where,
                           "%s, which cannot wait for this value",
                           stream_describe_graph(host->stream));
    TRY(transfer_read(host->stream, to, block, offset, bytes, host->error));
    return check_written(host, block, offset, bytes, NULL, where);
}

static bool on_read(void *context, void *memory, uint64_t offset, void *to, uint64_t bytes,
                    Span where) {
    return proceed(context, read_checked(context, memory, offset, to, bytes, where));
}

static bool on_write(void *context, void *memory, uint64_t offset, const void *from,
                     uint64_t bytes) {
    Host *host = context;
    return proceed_queued(host,
                          transfer_write(host->stream, memory, offset, from, bytes, host->error));
}

static bool on_fill(void *context, void *memory, uint64_t offset, const void *element,
                    uint64_t element_bytes, uint64_t count) {
    Host *host = context;
    return proceed_queued(host, transfer_fill(host->stream, memory, offset, element, element_bytes,
                                              count, host->error));
}

static bool on_copy(void *context, void *to, uint64_t to_offset, void *from, uint64_t from_offset,
                    uint64_t bytes, Span where) {
    Host *host = context;
    return proceed(host, check_written(host, from, from_offset, bytes, to, where)) &&
           proceed_queued(host, transfer_copy(host->stream, to, to_offset, from, from_offset, bytes,
                                              host->error));
}

static ambi_status bind_and_launch(const Host *host, Kernel *kernel, EvalArgument *arguments,
                                   Span where, Scratch *scratch) {
    const uint32_t size_count = kernel->function->sizes.count;
    EvalBinding binding;
    binding.sizes = scratch_take(scratch, size_count * sizeof(int64_t));
    if (!binding.sizes)
        return api_fail_memory(host->error);
    for (uint32_t i = 0; i < size_count; i++)
        binding.sizes[i] = SIZE_UNKNOWN;
    EvalFailure failure = {0};
    if (!eval_bind(kernel->signature, arguments, &binding, &failure))
        return fail_evaluation(host->error, AMBI_ERROR_REFUSED, &failure, where);
    const Launch launch = {host->stream, host->plan, kernel,  arguments,
                           &binding,     where,      scratch, NULL};
    return launch_kernel(&launch, host->error);
}

static bool on_launch(void *context, const IrStmt *launch, const Bits *specializers,
                      EvalArgument *arguments) {
    Host *host = context;
    Kernel *kernel = NULL;
    if (!proceed(host, plan_kernel_at(host->plan, launch, specializers, &kernel, host->error)))
        return false;
    Scratch scratch;
    scratch_open(&scratch);
    const ambi_status status = bind_and_launch(host, kernel, arguments, launch->span, &scratch);
    scratch_close(&scratch);
    return proceed_queued(host, status);
}

// What earlier kernels printed comes first.
static bool on_print(void *context, const char *line, size_t length) {
    Host *host = context;
    ambi_stream *stream = host->stream;
    if (stream->reports.may_have_printed && !stream_is_building_graph(stream) &&
        !proceed(host, stream_wait(stream, host->error)))
        return false;
    device_print(stream->device, &stream->floats, line, length);
    return true;
}

ambi_status host_run(ambi_stream *stream, Plan *plan, const EvalArgument *arguments,
                     const EvalBinding *binding, void *result, ambi_error **error) {
    Host host = {stream, plan, error, .status = AMBI_OK};
    const EvalHost callbacks = {
        .context = &host,
        .allocate = on_allocate,
        .release = on_release,
        .read = on_read,
        .write = on_write,
        .fill = on_fill,
        .copy = on_copy,
        .launch = on_launch,
        .print = on_print,
        .poll = on_poll,
        .compute_units = (int32_t)stream->device->info.description.compute_units,
    };
    EvalFailure failure = {0};
    const EvalStatus ending =
        eval_host_function(plan->code, arguments, binding, &callbacks, result, &failure);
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
