// A fault follows what it fed: to other streams and devices, and past the end of its own stream.
#include "support.h"

// `y` is what a faulted launch on `origin` wrote. Nobody has waited for that stream.
static ambi_stream *origin, *other;
static ambi_buffer *wild, *y, *z;
static ambi_entry *gather, *twice;

static void outwait(ambi_stream *stream) {
    ambi_event *event = NULL;
    OK(ambi_event_record(stream, &event, &error));
    OK(ambi_event_wait(event, &error));
    ambi_event_release(event);
}

static void fault_on(ambi_stream *stream) {
    OK(ambi_entry_launch(gather, stream, ARGS(ints_in(wild), ints_in(wild), ints_in(y)), &error));
    outwait(stream);
}

static int set_up(__attribute__((unused)) void **state) {
    OK(ambi_stream_create(device, &origin, &error));
    OK(ambi_stream_create(device, &other, &error));
    wild = buffer_on(device, INTS(0, 9, 1));
    y = buffer_on(device, INTS(0, 0, 0));
    z = buffer_on(device, INTS(0, 0, 0));
    gather = prepare_on(device, "gather");
    twice = prepare_on(device, "double[i32]");
    OK(ambi_stream_wait(ambi_device_stream(device), &error));
    fault_on(origin);
    return 0;
}

// Each test has had every fault reported, so none is left.
static int tear_down(__attribute__((unused)) void **state) {
    ambi_stream *streams[] = {origin, other, ambi_device_stream(device)};
    for (size_t i = 0; i < COUNT(streams); i++)
        if (streams[i])
            OK(ambi_stream_wait(streams[i], &error));
    expect_contents(wild, NULL, INTS(0, 9, 1));
    ambi_stream_release(origin);
    ambi_stream_release(other);
    ambi_buffer_release(wild);
    ambi_buffer_release(y);
    ambi_buffer_release(z);
    ambi_entry_release(gather);
    ambi_entry_release(twice);
    return 0;
}

static void expect_fault_once(ambi_buffer *buffer, ambi_stream *stream) {
    int32_t first = 0;
    FAILS(ambi_buffer_read(buffer, 0, &first, sizeof first, stream, &error), AMBI_ERROR_FAULT,
          "index 9 is out of range");
    OK(ambi_buffer_read(buffer, 0, &first, sizeof first, stream, &error));
}

static void double_y_into_z(void) {
    OK(ambi_entry_launch(twice, other, ARGS(ints_in(y), ints_in(z)), &error));
    outwait(other);
}

static void drop(ambi_stream **stream) {
    ambi_stream_release(*stream);
    *stream = NULL;
}

TEST(only_what_it_fed_brings_it_to_another_stream) {
    expect_contents(wild, other, INTS(0, 9, 1));
    expect_contents(z, other, INTS(0, 0, 0));
    expect_fault_once(y, other);
}

TEST(its_stream_goes_on_catching_faults) {
    expect_fault_once(y, other);
    fault_on(origin);
    expect_fault_once(y, origin);
}

TEST(it_passes_through_launches_and_copies) {
    ambi_buffer *copy = buffer_on(device, NULL, 12);
    double_y_into_z();
    OK(ambi_buffer_copy(copy, 0, z, 0, 12, other, &error));
    outwait(other);
    expect_fault_once(copy, NULL);
    ambi_buffer_release(copy);
}

TEST(it_passes_through_a_launch_that_is_repeated) {
    expect_fault_once(y, origin);
    double_y_into_z();
    fault_on(origin);
    double_y_into_z();
    expect_fault_once(z, NULL);
}

TEST(it_passes_through_a_graph) {
    ambi_graph *graph = NULL;
    expect_fault_once(y, origin);
    OK(ambi_graph_begin(other, &error));
    OK(ambi_entry_launch(twice, other, ARGS(ints_in(y), ints_in(z)), &error));
    OK(ambi_graph_end(other, &graph, &error));
    fault_on(origin);
    OK(ambi_graph_launch(graph, &error));
    outwait(other);
    expect_fault_once(z, NULL);
    ambi_graph_release(graph);
}

TEST(it_passes_through_an_event) {
    ambi_event *event = NULL;
    OK(ambi_event_record(origin, &event, &error));
    drop(&origin);
    OK(ambi_stream_after(other, event, &error));
    ambi_event_release(event);
    FAILS(ambi_stream_wait(other, &error), AMBI_ERROR_FAULT, "index 9");
}

TEST(it_outlives_the_streams_that_it_passed_through) {
    double_y_into_z();
    OK(ambi_buffer_copy(y, 0, z, 0, 12, origin, &error));
    drop(&other);
    drop(&origin);
    expect_fault_once(z, NULL);
}

TEST(it_stops_a_call_and_a_host_function) {
    int32_t host[] = {7, 7, 7};
    FAILS(ambi_entry_call(twice, other, ARGS(ints_in(y), ambi_array(AMBI_I32, host, 3)), &error),
          AMBI_ERROR_FAULT, "index 9");
    expect_bytes(host, INTS(7, 7, 7));
    fault_on(origin);
    FAILS(ambi_call(device, program, "last", ARGS(ints_in(y)), &error), AMBI_ERROR_FAULT,
          "index 9");
}

TEST(it_stops_a_copy_to_another_device) {
    ambi_device *sim = NULL;
    ambi_buffer *pinned = NULL;
    OK(ambi_device_open("sim", &sim, &error));
    OK(ambi_buffer_create_pinned(device, 12, &pinned, &error));
    ambi_buffer *there = buffer_on(sim, NULL, 12);
    FAILS(ambi_buffer_copy(there, 0, y, 0, 12, NULL, &error), AMBI_ERROR_FAULT, "index 9");
    fault_on(origin);
    OK(ambi_buffer_copy(pinned, 0, y, 0, 12, other, &error));
    outwait(other);
    FAILS(ambi_buffer_copy(there, 0, pinned, 0, 12, NULL, &error), AMBI_ERROR_FAULT, "index 9");
    ambi_buffer_release(there);
    ambi_buffer_release(pinned);
    ambi_device_release(sim);
}

TEST(it_goes_with_the_last_thing_that_it_fed) {
    drop(&origin);
    ambi_buffer_release(y);
    y = buffer_on(device, NULL, 12);
    expect_contents(y, other, INTS(0, 0, 0));
}

#define AFTER_A_FAULT(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        AFTER_A_FAULT(only_what_it_fed_brings_it_to_another_stream),
        AFTER_A_FAULT(its_stream_goes_on_catching_faults),
        AFTER_A_FAULT(it_passes_through_launches_and_copies),
        AFTER_A_FAULT(it_passes_through_a_launch_that_is_repeated),
        AFTER_A_FAULT(it_passes_through_a_graph),
        AFTER_A_FAULT(it_passes_through_an_event),
        AFTER_A_FAULT(it_outlives_the_streams_that_it_passed_through),
        AFTER_A_FAULT(it_stops_a_call_and_a_host_function),
        AFTER_A_FAULT(it_stops_a_copy_to_another_device),
        AFTER_A_FAULT(it_goes_with_the_last_thing_that_it_fed),
    };
    return RUN_TESTS(tests);
}
