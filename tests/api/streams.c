// Streams, faults, printing, events and graphs.
#include "support.h"

static ambi_stream *new_stream(void) {
    ambi_stream *stream = NULL;
    OK(ambi_stream_create(device, &stream, &error));
    return stream;
}

TEST(a_fault_leaves_host_arrays_alone_and_the_device_working) {
    int32_t src[] = {10, 20, 30}, at[] = {2, 3, 0}, y[] = {7, 7, 7};
    const ambi_arg args[] = {ambi_array(AMBI_I32, src, 3), ambi_array(AMBI_I32, at, 3),
                             ambi_array(AMBI_I32, y, 3)};
    FAILS(ambi_call(device, program, "gather", args, 3, &error), AMBI_ERROR_FAULT,
          "tests/api/kernels.ambi:12:85: fault: index 3 is out of range for `src` (length 3)");
    expect_bytes(y, INTS(7, 7, 7));
    at[1] = 1;
    OK(ambi_call(device, program, "gather", args, 3, &error));
    expect_bytes(y, INTS(30, 20, 10));
}

TEST(a_fault_comes_once_at_the_next_wait_of_its_own_stream) {
    ambi_stream *stream = new_stream();
    ambi_buffer *at = buffer_on(device, INTS(0, -5, 1)), *y = buffer_on(device, INTS(0, 0, 0));
    OK(ambi_stream_wait(ambi_device_stream(device), &error));
    ambi_entry *gather = prepare_on(device, "gather");
    OK(ambi_entry_launch(gather, stream, ARGS(ints_in(at), ints_in(at), ints_in(y)), &error));
    ambi_entry_release(gather);
    ambi_buffer_release(at);
    ambi_buffer_release(y);
    ambi_device_trim(device);
    OK(ambi_stream_wait(ambi_device_stream(device), &error));
    FAILS(ambi_stream_wait(stream, &error), AMBI_ERROR_FAULT, "index -5 is out of range");
    OK(ambi_stream_wait(stream, &error));
    ambi_stream_release(stream);
}

static void collect(void *context, const char *text, size_t length) {
    strncat(context, text, length);
}

TEST(kernels_and_hosts_print_in_order) {
    char printed[256] = "";
    ambi_device_set_print(device, collect, printed);
    for (int32_t x = 1; x <= 2; x++)
        OK(ambi_call(device, program, "converse", ARGS(ambi_array(AMBI_I32, &x, 1)), &error));
    ambi_device_set_print(device, NULL, NULL);
    assert_string_equal(printed, "before\nkernel 1\nafter\nbefore\nkernel 2\nafter\n");
}

static void count_lines(void *context, const char *text, size_t length) {
    int64_t *counts = context;
    for (const char *line = text; line < text + length; line = strchr(line, '\n') + 1) {
        if (strncmp(line, "(7, 7, 7, 7) (0, 0, 0, 0)\n", 26) == 0)
            counts[0]++;
        else
            counts[1] += strtoll(line + 1, NULL, 10);
    }
}

TEST(lines_that_do_not_fit_are_counted) {
    if (backend_is("sim"))
        skip();
    ambi_buffer *x = buffer_on(device, NULL, 640000);
    OK(ambi_buffer_fill(x, 0, INTS(7), 160000, NULL, &error));
    for (int64_t lines = 160000; lines > 0; lines -= 159997) {
        int64_t counts[2] = {0};
        ambi_device_set_print(device, count_lines, counts);
        OK(ambi_call(device, program, "chatter", ARGS(ambi_view(AMBI_I32, x, lines)), &error));
        ambi_device_set_print(device, NULL, NULL);
        assert_int_equal(counts[0] + counts[1], lines);
        assert_true((counts[1] > 0) == (lines > 3));
    }
    ambi_buffer_release(x);
}

TEST(events_order_two_streams_and_time_them) {
    ambi_stream *first = new_stream(), *second = new_stream();
    ambi_entry *bump = prepare_on(device, "bump");
    ambi_buffer *x = buffer_on(device, NULL, 12);
    ambi_event *start = NULL, *end = NULL;
    OK(ambi_event_record(first, &start, &error));
    OK(ambi_buffer_write(x, 0, INTS(0, 1, 2), first, &error));
    for (int i = 0; i < 200; i++)
        OK(ambi_entry_launch(bump, first, ARGS(ints_in(x)), &error));
    OK(ambi_event_record(first, &end, &error));
    OK(ambi_stream_after(second, end, &error));
    expect_contents(x, second, INTS(200, 201, 202));
    ambi_stream_release(first);

    int reached = 0;
    double seconds = 0;
    OK(ambi_event_elapsed(start, end, &seconds, &error));
    OK(ambi_event_query(end, &reached, &error));
    assert_true(reached && seconds > 0 && seconds < 200);
    assert_int_equal(ambi_entry_kernel_count(bump), 1);
    assert_string_equal(ambi_entry_kernel_name(bump, 0), "bump");
    assert_int_equal(ambi_entry_kernel_number(bump, 0, AMBI_KERNEL_CHECKS),
                     backend_is("sim") ? -1 : 0);
    ambi_event_release(start);
    ambi_event_release(end);
    ambi_stream_release(second);
    ambi_buffer_release(x);
    ambi_entry_release(bump);
}

static ambi_status add_to_first(ambi_entry *entry, int64_t amount, int64_t k, ambi_buffer *x) {
    return ambi_entry_launch(
        entry, NULL, ARGS(ambi_int(amount), ambi_int(k), ambi_view(AMBI_I32, x, 2)), &error);
}

// A stream keeps its last launches, and must not take a new one for an old one.
TEST(launches_that_differ_a_little_are_told_apart) {
    ambi_entry *add = prepare_on(device, "add_to_first");
    ambi_buffer *x = buffer_on(device, INTS(0, 0, 0, 0, 0, 0)), *part = NULL;
    OK(add_to_first(add, 1, 1, x));
    OK(add_to_first(add, 1, 1, x));
    OK(add_to_first(add, -10, 1, x));
    OK(add_to_first(add, 100, 2, x));
    OK(add_to_first(add, 1, 1, x));
    FAILS(add_to_first(add, 1000, 1, x), AMBI_ERROR_REFUSED, "i8");
    FAILS(add_to_first(add, 1, 3, x), AMBI_ERROR_REFUSED, "k <= n");
    // Each slice is likely to get the address of the one before.
    const uint64_t offsets[] = {16, 0, 0}, sizes[] = {8, 8, 4};
    for (size_t i = 0; i < COUNT(offsets); i++) {
        OK(ambi_buffer_slice(x, offsets[i], sizes[i], &part, &error));
        FAILS(add_to_first(add, 5, 2, part), sizes[i] < 8 ? AMBI_ERROR_REFUSED : AMBI_OK, "");
        ambi_buffer_release(part);
    }
    expect_contents(x, NULL, INTS(98, 105, 0, 0, 5, 5));

    ambi_entry *gather = prepare_on(device, "gather");
    ambi_buffer *y = buffer_on(device, NULL, 12);
    const ambi_arg wild = ambi_view(AMBI_I32, x, 3);
    for (int i = 0; i < 4; i++) {
        OK(ambi_entry_launch(gather, NULL, ARGS(wild, wild, ints_in(y)), &error));
        if (i % 2)
            FAILS(ambi_stream_wait(ambi_device_stream(device), &error), AMBI_ERROR_FAULT, "index");
    }
    ambi_entry_release(gather);
    ambi_entry_release(add);
    ambi_buffer_release(x);
    ambi_buffer_release(y);
}

TEST(a_host_function_does_all_its_work_each_time) {
    ambi_entry *entry = prepare_on(device, "bump_and");
    ambi_buffer *x = buffer_on(device, INTS(0, 0));
    for (int i = 0; i < 15; i++)
        OK(ambi_entry_launch(entry, NULL, ARGS(ambi_int(i / 3), ints_in(x)), &error));
    expect_contents(x, NULL, INTS(123, -38));
    ambi_buffer_release(x);
    ambi_entry_release(entry);
}

TEST(a_launch_site_builds_each_specialization_once) {
    ambi_entry *add_steps = prepare_on(device, "add_steps");
    int32_t x[3] = {0};
    for (int round = 0; round < 4; round++)
        OK(ambi_entry_call(add_steps, NULL,
                           ARGS(ambi_int(1 + round % 2), ambi_array(AMBI_I32, x, 3)), &error));
    expect_bytes(x, INTS(6, 6, 6));
    assert_int_equal(ambi_entry_kernel_count(add_steps), 2);
    assert_string_equal(ambi_entry_kernel_name(add_steps, 1), "stride[2]");
    ambi_entry_release(add_steps);
}

TEST(a_graph_replays_launches_writes_and_host_functions) {
    ambi_stream *stream = ambi_device_stream(device);
    ambi_entry *aside = prepare_on(device, "bump_aside");
    ambi_buffer *x = buffer_on(device, INTS(0, 10, 20)), *y = buffer_on(device, INTS(0, 0, 0));
    int32_t written[] = {5, 6, 7};
    ambi_graph *graph = NULL;
    OK(ambi_graph_begin(stream, &error));
    OK(ambi_buffer_write(y, 0, written, sizeof written, stream, &error));
    OK(ambi_entry_launch(aside, stream, ARGS(ints_in(x)), &error));
    OK(ambi_entry_launch(aside, stream, ARGS(ints_in(y)), &error));
    OK(ambi_graph_end(stream, &graph, &error));
    written[1] = 1000;
    ambi_entry_release(aside);
    ambi_device_trim(device);
    expect_contents(x, stream, INTS(0, 10, 20));

    // This would be given a temporary of the graph's, if that had gone back to the pool.
    ambi_buffer *bystander = buffer_on(device, INTS(1, 2, 3));
    for (int i = 0; i < 3; i++)
        OK(ambi_graph_launch(graph, &error));
    ambi_graph_release(graph);
    expect_contents(x, stream, INTS(-1, 16, 26));
    expect_contents(y, stream, INTS(-1, 8, 9));
    expect_contents(bystander, stream, INTS(1, 2, 3));
    ambi_buffer_release(bystander);
    ambi_buffer_release(x);
    ambi_buffer_release(y);
}

TEST(a_graph_faults_on_each_replay_and_never_waits) {
    ambi_stream *stream = new_stream();
    ambi_entry *gather = prepare_on(device, "gather"), *last = prepare_on(device, "last");
    ambi_buffer *at = buffer_on(device, INTS(0, 9, 1)), *y = buffer_on(device, INTS(0, 0, 0));
    OK(ambi_stream_wait(ambi_device_stream(device), &error));
    ambi_graph *graph = NULL;
    FAILS(ambi_graph_end(stream, &graph, &error), AMBI_ERROR_USAGE, "not recording");
    OK(ambi_graph_begin(stream, &error));
    FAILS(ambi_graph_begin(stream, &error), AMBI_ERROR_USAGE, "recording");
    FAILS(ambi_stream_wait(stream, &error), AMBI_ERROR_USAGE, "recording");
    FAILS(ambi_entry_launch(last, stream, ARGS(ints_in(at)), &error), AMBI_ERROR_USAGE,
          "recording");
    OK(ambi_entry_launch(gather, stream, ARGS(ints_in(at), ints_in(at), ints_in(y)), &error));
    OK(ambi_graph_end(stream, &graph, &error));
    OK(ambi_stream_wait(stream, &error));
    for (int i = 0; i < 2; i++) {
        OK(ambi_graph_launch(graph, &error));
        FAILS(ambi_stream_wait(stream, &error), AMBI_ERROR_FAULT, "index 9");
    }
    OK(ambi_buffer_write(at, 4, INTS(2), stream, &error));
    OK(ambi_graph_launch(graph, &error));
    expect_contents(y, stream, INTS(0, 1, 2));

    OK(ambi_graph_begin(stream, &error)); // and never ended
    OK(ambi_buffer_copy(y, 0, at, 0, 4, stream, &error));
    ambi_stream_release(stream);
    ambi_buffer_release(at);
    ambi_buffer_release(y);
    ambi_entry_release(gather);
    ambi_entry_release(last);
    ambi_graph_release(graph);
}

static int stop_at_zero(void *context) {
    return --*(int *)context == 0;
}

static void expect_interruption(const char *entry, ambi_arg arg) {
    int left = 3;
    ambi_device_set_interrupt(device, stop_at_zero, &left);
    FAILS(ambi_call(device, program, entry, &arg, 1, &error), AMBI_ERROR_INTERRUPTED, "interrupt");
    ambi_device_set_interrupt(device, NULL, NULL);
    assert_int_equal(left, 0);
}

TEST(endless_work_is_interrupted_and_leaves_the_device_working) {
    int32_t x[] = {1, 2, 3};
    ambi_device_trim(device);
    const int64_t held = ambi_device_counter(device, AMBI_COUNT_BYTES_HELD);
    expect_interruption("spin_on_host", ambi_int(1));
    expect_interruption("bump_for_ever", ambi_array(AMBI_I32, x, 3));
    if (backend_is("sim"))
        expect_interruption("spin", ambi_array(AMBI_I32, x, 3));
    OK(ambi_call(device, program, "bump", ARGS(ambi_array(AMBI_I32, x, 3)), &error));
    expect_bytes(x, INTS(2, 3, 4));
    ambi_device_trim(device);
    assert_int_equal(ambi_device_counter(device, AMBI_COUNT_BYTES_HELD), held);
}

TEST(a_device_gives_its_whole_target) {
    ambi_target *target = NULL;
    FAILS(ambi_device_info_target(ambi_device_get_info(device), &target, &error),
          backend_is("sim") ? AMBI_ERROR_UNSUPPORTED : AMBI_OK, "");
    if (!target)
        return;
    assert_int_equal(ambi_target_get(target, AMBI_TARGET_SHARED_BYTES),
                     device_number(AMBI_INFO_SHARED_BYTES));
    assert_int_equal(ambi_target_get(target, AMBI_TARGET_HAS_F64),
                     device_number(AMBI_INFO_HAS_F64));
    OK(ambi_check(program, target, NULL, &error));
    ambi_target_release(target);
}

TEST(a_test_passes_only_as_it_says) {
    static const char SOURCE[] =
        "test \"passes\" { buffer x: i32[2] = 3; assert(x[1] == 3); }\n"
        "test \"fails\" { buffer x: i32 = 3; assert(x == 4); }\n"
        "@faults(\"by zero\") test \"faults\" { buffer x: i32 = 0; x = 1 / x; }\n"
        "@faults(\"by zero\") test \"does not\" { buffer x: i32 = 1; x = 1 / x; }\n"
        "@faults(\"by zero\") test \"by zero\" { buffer x: i32 = 0; assert(x == 1); }\n";
    ambi_program *tests = NULL;
    OK(ambi_compile("t.ambi", SOURCE, NULL, &tests, &error));
    OK(ambi_test_run(device, tests, 0, &error));
    FAILS(ambi_test_run(device, tests, 1, &error), AMBI_ERROR_FAULT, "assertion failed");
    OK(ambi_test_run(device, tests, 2, &error));
    FAILS(ambi_test_run(device, tests, 3, &error), AMBI_ERROR_FAULT, "had none");
    FAILS(ambi_test_run(device, tests, 4, &error), AMBI_ERROR_FAULT, "had another");
    FAILS(ambi_test_run(device, tests, 5, &error), AMBI_ERROR_NOT_FOUND, "no test 5");
    ambi_program_release(tests);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_fault_leaves_host_arrays_alone_and_the_device_working),
        cmocka_unit_test(a_fault_comes_once_at_the_next_wait_of_its_own_stream),
        cmocka_unit_test(kernels_and_hosts_print_in_order),
        cmocka_unit_test(lines_that_do_not_fit_are_counted),
        cmocka_unit_test(events_order_two_streams_and_time_them),
        cmocka_unit_test(launches_that_differ_a_little_are_told_apart),
        cmocka_unit_test(a_host_function_does_all_its_work_each_time),
        cmocka_unit_test(a_launch_site_builds_each_specialization_once),
        cmocka_unit_test(a_graph_replays_launches_writes_and_host_functions),
        cmocka_unit_test(a_graph_faults_on_each_replay_and_never_waits),
        cmocka_unit_test(endless_work_is_interrupted_and_leaves_the_device_working),
        cmocka_unit_test(a_device_gives_its_whole_target),
        cmocka_unit_test(a_test_passes_only_as_it_says),
    };
    return RUN_TESTS(tests);
}
