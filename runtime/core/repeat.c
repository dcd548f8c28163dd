// A stream's last few launches, kept so that a loop does not check the same arguments again.
#include "core/repeat.h"

#include "core/batch.h"
#include "core/buffer.h"
#include "core/conversion.h"

#include <stdlib.h>
#include <string.h>

enum { KEPT_LAUNCHES = 8, MOST_KEPT_ARGUMENTS = 16, MOST_KEPT_PASSES = 48, MOST_KEPT_WORDS = 96 };

typedef struct {
    ambi_arg arg;
    // A buffer's handle may be gone and another be at its address, so these are compared too.
    const Block *block;
    uint64_t offset, size;
    Bits value; // of a number, as the kernel takes it
} KeptArgument;

typedef struct {
    uint64_t epoch;
    const Plan *plan;
    Command command;
    KeptArgument arguments[MOST_KEPT_ARGUMENTS];
    LaunchArgument passed[MOST_KEPT_PASSES];
    Bits words[MOST_KEPT_WORDS];
} KeptLaunch;

struct Repeats {
    unsigned oldest;
    KeptLaunch launches[KEPT_LAUNCHES];
};

static bool can_keep(ambi_stream *stream, const Parameter *parameter, const ambi_arg *arg) {
    if (arg->name || arg->strides || arg->flags & AMBI_FRESH || arg->kind == AMBI_ARG_HOST)
        return false;
    if (parameter->mode == MODE_VALUE)
        return type_is_scalar(parameter->element);
    return arg->kind == AMBI_ARG_BUFFER && arg->buffer->block &&
           held_has(&stream->held, &arg->buffer->block->counted);
}

static size_t words_in(const LaunchArgument *passed) {
    return passed->kind == LAUNCH_VALUE ? round_up(passed->size, sizeof(Bits)) / sizeof(Bits) : 0;
}

static bool has_room_for(const BackendLaunch *launch) {
    size_t words = 0;
    for (uint32_t i = 0; i < launch->argument_count; i++)
        words += words_in(&launch->arguments[i]);
    return launch->argument_count <= MOST_KEPT_PASSES && words <= MOST_KEPT_WORDS;
}

// A kernel's own parameter is read from where a new value will be put.
static void keep_passed(KeptLaunch *kept, const EvalArgument *bound, LaunchArgument *passed,
                        Bits *home) {
    if (passed->kind != LAUNCH_VALUE)
        return;
    for (uint32_t i = 0; kept->plan->kernel && i < kept->plan->parameter_count; i++)
        if (bound[i].value == passed->value)
            home = &kept->arguments[i].value;
    passed->value = memcpy(home, passed->value, passed->size);
}

void repeat_remember(ambi_stream *stream, const Plan *plan, const ambi_arg *args,
                     const EvalArgument *bound, const Command *command) {
    if (command->kind != COMMAND_LAUNCH || stream_is_building_graph(stream) ||
        stream->device->logs || plan->parameter_count > MOST_KEPT_ARGUMENTS ||
        !has_room_for(&command->launch))
        return;
    for (uint32_t i = 0; i < plan->parameter_count; i++)
        if (!can_keep(stream, &plan->parameters[i], &args[i]))
            return;
    if (!stream->repeats && !(stream->repeats = calloc(1, sizeof(Repeats))))
        return;
    KeptLaunch *kept = &stream->repeats->launches[stream->repeats->oldest++ % KEPT_LAUNCHES];
    kept->epoch = stream->held.epoch;
    kept->plan = plan;
    kept->command = *command;
    kept->command.launch.arguments = kept->passed;
    for (uint32_t i = 0; i < plan->parameter_count; i++) {
        const ambi_buffer *buffer = args[i].kind == AMBI_ARG_BUFFER ? args[i].buffer : NULL;
        kept->arguments[i].arg = args[i];
        kept->arguments[i].block = buffer ? buffer->block : NULL;
        kept->arguments[i].offset = buffer ? buffer->offset : 0;
        kept->arguments[i].size = buffer ? buffer->size : 0;
    }
    Bits *home = kept->words;
    for (uint32_t i = 0; i < command->launch.argument_count; i++) {
        kept->passed[i] = command->launch.arguments[i];
        keep_passed(kept, bound, &kept->passed[i], home);
        home += words_in(&kept->passed[i]);
    }
}

unsigned repeat_count(const ambi_stream *stream) {
    return stream->repeats ? stream->repeats->oldest : 0;
}

void repeat_take_back(ambi_stream *stream, unsigned count) {
    while (repeat_count(stream) != count)
        stream->repeats->launches[--stream->repeats->oldest % KEPT_LAUNCHES].plan = NULL;
}

// A number that only the kernel's body sees may change, as a time step does.
static bool adapt(KeptArgument *kept, const Plan *plan, uint32_t index, const ambi_arg *arg) {
    const Parameter *parameter = &plan->parameters[index];
    if (!kept->block && kept->arg.value.u != arg->value.u) {
        Bits bits = 0;
        if (!plan->kernel || parameter->is_in_signature || kept->arg.kind != arg->kind ||
            !conversion_fit(arg, parameter->element, &bits))
            return false;
        bits_store(parameter->element, &kept->value, bits);
        kept->arg.value = arg->value;
    }
    // An ambi_arg has no padding.
    if (memcmp((const char *)&kept->arg, (const char *)arg, sizeof *arg) != 0)
        return false;
    return !kept->block || (arg->buffer->block == kept->block &&
                            arg->buffer->offset == kept->offset && arg->buffer->size == kept->size);
}

// Other work may have written the blocks since. It is all that can have changed about them.
static bool trace_all(ambi_stream *stream, const Plan *plan, const ambi_arg *args) {
    for (int writes = 0; writes <= 1; writes++)
        for (uint32_t i = 0; i < plan->parameter_count; i++)
            if (args[i].kind == AMBI_ARG_BUFFER &&
                (!writes || plan->parameters[i].mode != MODE_IN) &&
                !batch_trace(stream, args[i].buffer->block, writes))
                return false;
    return true;
}

const Command *repeat_find(ambi_stream *stream, const Plan *plan, const ambi_arg *args) {
    if (!stream->repeats || stream_is_building_graph(stream))
        return NULL;
    for (size_t slot = 0; slot < KEPT_LAUNCHES; slot++) {
        KeptLaunch *kept = &stream->repeats->launches[slot];
        if (kept->epoch != stream->held.epoch || kept->plan != plan)
            continue;
        uint32_t same = 0;
        while (same < plan->parameter_count &&
               adapt(&kept->arguments[same], plan, same, &args[same]))
            same++;
        if (same == plan->parameter_count)
            return trace_all(stream, plan, args) ? &kept->command : NULL;
    }
    return NULL;
}
