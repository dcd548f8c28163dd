// Graphs: a stream's commands, recorded once and replayed.
#include "api/for_runtime.h"
#include "core/batch.h"
#include "core/command.h"
#include "core/device.h"
#include "core/plan.h"

#include <stdlib.h>

typedef struct {
    Block *block;
    bool is_written;
} GraphUse;

// Apart from its handle, since a stream holds it while it runs and must not hold itself.
struct Recording {
    Counted counted;
    const Backend *backend;
    Session session;
    HeldSet held;
    Block *spares;
    LIST(Command) commands;
    LIST(const Build *) reporters; // each kernel with checks or prints, once
    LIST(GraphUse *) uses;         // each block but the temporaries, once
    Map seen;                      // those kernels and blocks
    BackendGraph *native;
};

struct ambi_graph {
    Counted counted;
    ambi_stream *stream;
    Recording *recording;
};

static void copy_launch(Session *session, BackendLaunch *launch) {
    LaunchArgument *arguments =
        session_copy(session, launch->arguments, launch->argument_count * sizeof *arguments);
    for (uint32_t i = 0; i < launch->argument_count; i++)
        if (arguments[i].kind == LAUNCH_VALUE)
            arguments[i].value = session_copy(session, arguments[i].value, arguments[i].size);
    launch->arguments = arguments;
}

static void copy_simulation(Session *session, const IrFunction *kernel, SimLaunch *launch) {
    const IrVarList *parameters = &kernel->parameters;
    EvalArgument *arguments =
        session_copy(session, launch->arguments, parameters->count * sizeof *arguments);
    for (uint32_t i = 0; i < parameters->count; i++) {
        EvalArgument *argument = &arguments[i];
        if (parameters->items[i]->mode == MODE_VALUE)
            argument->value =
                session_copy(session, argument->value, parameters->items[i]->type->size);
        else if (argument->view.split)
            argument->view.split = session_copy(session, argument->view.split, sizeof(EvalSplit));
    }
    EvalBinding *binding = session_copy(session, launch->binding, sizeof *binding);
    binding->sizes = session_copy(session, binding->sizes, kernel->sizes.count * sizeof(int64_t));
    launch->arguments = arguments;
    launch->binding = binding;
}

typedef struct {
    Recording *recording;
    Command command;
} Addition;

static void add_command(Session *session, void *context) {
    Recording *recording = ((Addition *)context)->recording;
    Command *command = &((Addition *)context)->command;
    const Build *build = command->build;
    if (command->kind == COMMAND_LAUNCH)
        copy_launch(session, &command->launch);
    if (command->kind == COMMAND_SIMULATE)
        copy_simulation(session, build->function, &command->simulation);
    if (build && (build->may_fault || build->may_print) &&
        !map_get_address(&recording->seen, build)) {
        PUSH(session, recording->reporters, build);
        map_put_address(session, &recording->seen, build, recording);
    }
    PUSH(session, recording->commands, *command);
}

ambi_status graph_record(Recording *recording, const Command *command, ambi_error **error) {
    Addition addition = {recording, *command};
    return session_run(&recording->session, add_command, &addition) ? AMBI_OK
                                                                    : api_fail_memory(error);
}

typedef struct {
    Recording *recording;
    GraphUse use;
} NewUse;

static void add_use(Session *session, void *context) {
    Recording *recording = ((NewUse *)context)->recording;
    const GraphUse *use = &((NewUse *)context)->use;
    GraphUse *known = map_get_address(&recording->seen, use->block);
    if (!known) {
        known = session_copy(session, use, sizeof *use);
        PUSH(session, recording->uses, known);
        map_put_address(session, &recording->seen, use->block, known);
    }
    known->is_written |= use->is_written;
}

bool graph_note_use(Recording *recording, Block *block, bool is_written) {
    return session_run(&recording->session, add_use, &(NewUse){recording, {block, is_written}});
}

static void destroy_recording(Counted *self) {
    Recording *recording = (Recording *)self;
    if (recording->native)
        recording->backend->free_graph(recording->native);
    held_free(&recording->held);
    session_free(&recording->session);
    free(recording);
}

static ambi_status begin_recording(ambi_stream *stream, ambi_error **error) {
    TRY(stream_refuse_in_graph(stream, "hold another", error));
    Recording *recording = counted_create(sizeof *recording, destroy_recording);
    if (!recording)
        return api_fail_memory(error);
    recording->backend = stream->device->backend;
    recording->held.epoch = device_new_epoch(stream->device);
    stream->recording = recording;
    stream->owner = (Owner){&recording->held, &recording->spares, &stream->reports};
    return AMBI_OK;
}

ambi_status ambi_graph_begin(ambi_stream *stream, ambi_error **error) {
    TRY(stream_enter_own(stream, error));
    return stream_leave(stream, begin_recording(stream, error));
}

static ambi_status run_commands(ambi_stream *stream, BackendQueue *queue,
                                const Recording *recording, ambi_error **error) {
    for (uint32_t i = 0; i < recording->commands.count; i++)
        TRY(command_run(stream, queue, &recording->commands.items[i], error));
    return AMBI_OK;
}

static ambi_status capture_on(ambi_stream *stream, BackendQueue *queue, Recording *recording,
                              ambi_error **error) {
    BackendError cause = {0};
    if (!recording->backend->begin_capture(queue, &cause))
        return fail_backend(error, &cause);
    const ambi_status status = run_commands(stream, queue, recording, error);
    if (recording->backend->end_capture(queue, &recording->native, &cause))
        return status;
    recording->native = NULL;
    const ambi_status ending = fail_backend(status == AMBI_OK ? error : NULL, &cause);
    return status == AMBI_OK ? ending : status;
}

// On a queue of its own, since a caller's stream may be one that cannot capture.
static ambi_status capture(ambi_stream *stream, Recording *recording, ambi_error **error) {
    const Backend *backend = recording->backend;
    if (!backend->begin_capture || !recording->commands.count)
        return AMBI_OK;
    BackendQueue *queue = NULL;
    BackendError cause = {0};
    if (!backend->create_queue(stream->device->driver, &queue, &cause))
        return fail_backend(error, &cause);
    const ambi_status status = capture_on(stream, queue, recording, error);
    backend->free_queue(queue);
    return status;
}

static void destroy_graph(Counted *self) {
    ambi_graph *graph = (ambi_graph *)self;
    counted_release(graph->recording);
    pool_tell_owners(&graph->stream->device->pool);
    ambi_stream_release(graph->stream);
    free(graph);
}

static ambi_status make_graph(ambi_stream *stream, Recording *recording, ambi_graph **graph,
                              ambi_error **error) {
    if (!graph)
        return fail_null(error, "the place for the graph");
    TRY(capture(stream, recording, error));
    if (!(*graph = counted_create(sizeof **graph, destroy_graph)))
        return api_fail_memory(error);
    (*graph)->stream = ambi_stream_retain(stream);
    (*graph)->recording = counted_retain(recording);
    return AMBI_OK;
}

ambi_status ambi_graph_end(ambi_stream *stream, ambi_graph **graph, ambi_error **error) {
    if (graph)
        *graph = NULL;
    TRY(stream_enter_own(stream, error));
    Recording *recording = stream->recording;
    stream->recording = NULL;
    stream_queue_for_itself(stream);
    const ambi_status status =
        recording ? make_graph(stream, recording, graph, error)
                  : api_fail(error, AMBI_ERROR_USAGE, "the stream is not recording a graph");
    counted_release(recording);
    return stream_leave(stream, status);
}

static bool trace_uses(ambi_stream *stream, const Recording *recording) {
    for (int writes = 0; writes <= 1; writes++)
        for (uint32_t i = 0; i < recording->uses.count; i++) {
            const GraphUse *use = recording->uses.items[i];
            if (!batch_trace(stream, use->block, writes && use->is_written))
                return false;
        }
    return true;
}

static ambi_status replay(ambi_stream *stream, Recording *recording, ambi_error **error) {
    TRY(stream_refuse_in_graph(stream, "launch another", error));
    for (uint32_t i = 0; i < recording->reporters.count; i++)
        TRY(stream_expect(stream, recording->reporters.items[i], error));
    if (!trace_uses(stream, recording) || !held_add(&stream->held, &recording->counted))
        return api_fail_memory(error);
    if (!recording->native || stream->profile)
        return run_commands(stream, stream->queue, recording, error);
    BackendError cause = {0};
    return backend_outcome(
        recording->backend->launch_graph(stream->queue, recording->native, &cause), &cause, error);
}

ambi_status ambi_graph_launch(ambi_graph *graph, ambi_error **error) {
    if (!graph)
        return fail_null(error, "the graph");
    TRY(stream_enter_own(graph->stream, error));
    return stream_leave(graph->stream, replay(graph->stream, graph->recording, error));
}

ambi_graph *ambi_graph_retain(ambi_graph *graph) {
    return counted_retain(graph);
}

void ambi_graph_release(ambi_graph *graph) {
    if (graph)
        device_release_child(graph->stream->device, graph);
}
