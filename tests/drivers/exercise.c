// Goes once through what a driver is asked to do, on AMBI_DEVICE, and prints how it ended.
#include <ambi.h>
#include <stdio.h>

enum { LENGTH = 4, BYTES = LENGTH * sizeof(float) };

typedef struct {
    ambi_device *device;
    ambi_program *program;
    ambi_entry *entry;
    ambi_stream *stream;
    ambi_buffer *input, *output, *pinned;
    ambi_event *start, *end;
    ambi_graph *graph;
    ambi_error *error;
} Handles;

static int set_up(Handles *h) {
    const char *source =
        "kernel pick(in x: f32[n], out y: f32[n]) for i in n { y[i] = x[i64(x[i])]; }";
    return ambi_device_open(NULL, &h->device, &h->error) ||
           ambi_compile("pick.ambi", source, NULL, &h->program, &h->error) ||
           ambi_entry_prepare(h->device, h->program, "pick", NULL, 0, &h->entry, &h->error) ||
           ambi_stream_create(h->device, &h->stream, &h->error) ||
           ambi_buffer_create(h->device, BYTES, &h->input, &h->error) ||
           ambi_buffer_create(h->device, BYTES, &h->output, &h->error) ||
           ambi_buffer_create_pinned(h->device, BYTES, &h->pinned, &h->error);
}

static int launch(Handles *h) {
    const ambi_arg args[] = {ambi_view(AMBI_F32, h->input, LENGTH),
                             ambi_view(AMBI_F32, h->output, LENGTH)};
    return ambi_entry_launch(h->entry, h->stream, args, 2, &h->error);
}

static int run_timed(Handles *h) {
    const float values[LENGTH] = {3, 2, 1, 0};
    double seconds;
    return ambi_buffer_write(h->input, 0, values, BYTES, h->stream, &h->error) ||
           ambi_buffer_fill(h->output, 0, values, sizeof *values, LENGTH, h->stream, &h->error) ||
           ambi_event_record(h->stream, &h->start, &h->error) || launch(h) ||
           ambi_event_record(h->stream, &h->end, &h->error) ||
           ambi_event_elapsed(h->start, h->end, &seconds, &h->error);
}

static int run_recorded(Handles *h) {
    float values[LENGTH];
    return ambi_graph_begin(h->stream, &h->error) || launch(h) ||
           ambi_graph_end(h->stream, &h->graph, &h->error) ||
           ambi_graph_launch(h->graph, &h->error) ||
           ambi_buffer_copy(h->pinned, 0, h->output, 0, BYTES, h->stream, &h->error) ||
           ambi_buffer_copy(h->input, 0, h->output, 0, BYTES, h->stream, &h->error) ||
           ambi_buffer_read(h->input, 0, values, BYTES, h->stream, &h->error);
}

int main(void) {
    Handles h = {0};
    const int failed = set_up(&h) || run_timed(&h) || run_recorded(&h);
    if (failed)
        printf("error: %s\n", ambi_error_message(h.error));
    else
        printf("done: %lld built, %lld loaded\n",
               (long long)ambi_device_counter(h.device, AMBI_COUNT_BUILDS),
               (long long)ambi_device_counter(h.device, AMBI_COUNT_LOADS));
    ambi_device_release(h.device);
    ambi_program_release(h.program);
    ambi_entry_release(h.entry);
    ambi_stream_release(h.stream);
    ambi_buffer_release(h.input);
    ambi_buffer_release(h.output);
    ambi_buffer_release(h.pinned);
    ambi_event_release(h.start);
    ambi_event_release(h.end);
    ambi_graph_release(h.graph);
    ambi_error_release(h.error);
    return 0;
}
