// A call whose arguments stay on the device, to be run and timed many times from the same values.
#include "cli/trial.h"

#include "os/threads.h"

#include <stdlib.h>

enum { FEWEST_RUNS = 3, MOST_RUNS = 2000 };
static const double BUDGET_SECONDS = 0.5;

static void discard(void *context, const char *text, size_t length) {
    (void)context;
    (void)text;
    (void)length;
}

static bool upload(const Call *call, const Array *array, ambi_buffer **buffer) {
    ambi_error **error = &call->command->error;
    return !ambi_buffer_create(call->device, array_bytes(array), buffer, error) &&
           !ambi_buffer_write(*buffer, 0, array->data, array_bytes(array), NULL, error);
}

bool trial_open(Trial *trial, const Call *call) {
    Arena *arena = &call->command->arena;
    *trial = (Trial){call, arena_allocate(arena, call->arg_count, sizeof(ambi_arg)),
                     arena_allocate(arena, call->parameter_count, sizeof(ambi_buffer *))};
    ambi_device_set_print(call->device, discard, NULL);
    for (size_t i = 0; i < call->arg_count; i++) {
        ambi_arg *arg = &trial->args[i];
        *arg = call->args[i];
        if (i >= call->parameter_count || call->parameters[i].mode == AMBI_MODE_VALUE)
            continue;
        const Parameter *parameter = &call->parameters[i];
        arg->kind = AMBI_ARG_BUFFER;
        arg->flags = 0;
        arg->data = NULL;
        if (!upload(call, &parameter->array, &arg->buffer) ||
            (parameter_is_written(parameter) &&
             !upload(call, &parameter->array, &trial->originals[i])))
            return false;
    }
    return true;
}

void trial_close(Trial *trial) {
    for (size_t i = 0; i < trial->call->parameter_count; i++) {
        ambi_buffer_release(trial->args[i].buffer);
        ambi_buffer_release(trial->originals[i]);
    }
}

// Without this a sort would be timed on sorted keys.
static bool restore(Trial *trial) {
    for (size_t i = 0; i < trial->call->parameter_count; i++)
        if (trial->originals[i] && ambi_buffer_copy(trial->args[i].buffer, 0, trial->originals[i],
                                                    0, ambi_buffer_size(trial->originals[i]), NULL,
                                                    &trial->call->command->error))
            return false;
    return true;
}

static bool time_once(Trial *trial, ambi_entry *entry, double *seconds) {
    ambi_error **error = &trial->call->command->error;
    ambi_stream *stream = ambi_device_stream(trial->call->device);
    ambi_event *start = NULL, *end = NULL;
    const bool timed =
        restore(trial) && !ambi_event_record(stream, &start, error) &&
        !ambi_entry_launch(entry, stream, trial->args, trial->call->arg_count, error) &&
        !ambi_event_record(stream, &end, error) && !ambi_stream_wait(stream, error) &&
        !ambi_event_elapsed(start, end, seconds, error);
    if (!timed) // a fault that is still to be reported must not be laid on the next run
        (void)ambi_stream_wait(stream, NULL);
    ambi_event_release(start);
    ambi_event_release(end);
    return timed;
}

bool trial_run(Trial *trial, ambi_entry *entry) {
    double seconds;
    return time_once(trial, entry, &seconds);
}

bool trial_profile(Trial *trial, ambi_profile **profile) {
    const Call *call = trial->call;
    ambi_error **error = &call->command->error;
    ambi_stream *stream = ambi_device_stream(call->device);
    return restore(trial) && !ambi_profile_begin(stream, error) &&
           !ambi_entry_launch(call->entry, stream, trial->args, call->arg_count, error) &&
           !ambi_profile_end(stream, profile, error) && !ambi_stream_wait(stream, error);
}

bool trial_read(Trial *trial, size_t parameter, void *memory) {
    ambi_buffer *buffer = trial->args[parameter].buffer;
    return !ambi_buffer_read(buffer, 0, memory, ambi_buffer_size(buffer), NULL,
                             &trial->call->command->error);
}

static double now(void) {
    return 1e-9 * (double)monotonic_now();
}

static int compare_times(const void *a, const void *b) {
    const double first = *(const double *)a, second = *(const double *)b;
    return (first > second) - (first < second);
}

bool trial_time(Trial *trial, ambi_entry *entry, size_t runs, Timing *timing) {
    const size_t least = runs ? runs : FEWEST_RUNS, most = runs ? runs : MOST_RUNS;
    double *times = arena_allocate(&trial->call->command->arena, most, sizeof *times);
    const double deadline = now() + BUDGET_SECONDS;
    size_t count = 0;
    for (; count < least || (count < most && now() < deadline); count++)
        if (!time_once(trial, entry, &times[count]))
            return false;
    qsort(times, count, sizeof *times, compare_times);
    *timing = (Timing){.fastest = times[0],
                       .low = times[count / 10],
                       .median = (times[(count - 1) / 2] + times[count / 2]) / 2,
                       .high = times[count - 1 - count / 10],
                       .runs = count};
    return true;
}
