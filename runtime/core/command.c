// The units of work that a stream runs, or records for a graph.
#include "core/command.h"

#include "core/batch.h"
#include "core/device.h"
#include "core/interrupt.h"
#include "core/profile.h"

// sim runs a kernel at once, but its fault waits for the next wait, as a GPU's does.
static bool simulate(ambi_stream *stream, SimLaunch launch, BackendError *cause) {
    if (batch_has_fault(stream))
        return true;
    Text printed = {0};
    launch.printed = &printed;
    launch.is_interrupted = interrupt_is_wanted;
    launch.context = stream;
    const bool ran = stream->device->backend->launch_ir(stream->queue, &launch, cause);
    device_print(stream->device, &stream->floats, printed.data, printed.length);
    text_free(&printed);
    if (ran || cause->status != BACKEND_FAULTED)
        return ran;
    ambi_error *fault = NULL;
    (void)fail_backend(&fault, cause);
    batch_set_fault(stream, fault);
    return true;
}

static bool run_on(ambi_stream *stream, BackendQueue *queue, const Command *command,
                   BackendError *cause) {
    const Backend *backend = stream->device->backend;
    const MemoryCommand *memory = &command->memory;
    switch (command->kind) {
    case COMMAND_LAUNCH: return backend->launch(queue, &command->launch, cause);
    case COMMAND_SIMULATE: return simulate(stream, command->simulation, cause);
    case COMMAND_COPY:
        return backend->copy(queue, memory->to, memory->to_offset, memory->from,
                             memory->from_offset, memory->bytes, cause);
    case COMMAND_FILL: break;
    }
    return backend->fill(queue, memory->to, memory->to_offset, &memory->pattern,
                         memory->pattern_bytes, memory->bytes, cause);
}

ambi_status command_run(ambi_stream *stream, BackendQueue *queue, const Command *command,
                        ambi_error **error) {
    // What is being captured does not run yet.
    const bool is_timed = stream->profile && queue == stream->queue && !stream->capture;
    if (is_timed)
        TRY(profile_before(stream, command, error));
    TRY(backend_outcome(run_on(stream, queue, command, &stream->cause), &stream->cause, error));
    return is_timed ? profile_after(stream, error) : AMBI_OK;
}

ambi_status command_submit(ambi_stream *stream, const Command *command, ambi_error **error) {
    return stream->recording ? graph_record(stream->recording, command, error)
                             : command_run(stream, stream->queue, command, error);
}
