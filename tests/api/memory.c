// Buffers, the pool, pinned memory, and copies within and between devices.
#include "support.h"

static int64_t counter(ambi_counter which) {
    return ambi_device_counter(device, which);
}

TEST(fills_take_any_pattern_at_any_offset) {
    enum { SIZE = 40000 };
    static unsigned char wanted[SIZE], pattern[5000];
    for (size_t i = 0; i < sizeof pattern; i++)
        pattern[i] = (unsigned char)(i * 7 + 1);
    ambi_buffer *buffer = buffer_on(device, wanted, SIZE);
    const size_t widths[] = {1, 2, 3, 4, 8, 12, sizeof pattern};
    for (size_t w = 0; w < COUNT(widths); w++) {
        for (size_t offset = 0; offset < 5; offset++) {
            const size_t count = (SIZE - 100) / widths[w] - offset;
            OK(ambi_buffer_fill(buffer, offset, pattern, widths[w], count, NULL, &error));
            for (size_t i = 0; i < count * widths[w]; i++)
                wanted[offset + i] = pattern[i % widths[w]];
            expect_contents(buffer, NULL, wanted, SIZE);
        }
    }
    ambi_buffer_release(buffer);
}

// Its memory has just held something else.
static ambi_buffer *recycled_buffer(void) {
    ambi_device_trim(device);
    ambi_buffer *earlier = buffer_on(device, INTS(7, 7, 7, 7));
    OK(ambi_stream_wait(ambi_device_stream(device), &error));
    ambi_buffer_release(earlier);
    ambi_buffer *buffer = buffer_on(device, NULL, 16);
    assert_int_equal(counter(AMBI_COUNT_BYTES_IDLE), 0);
    return buffer;
}

static void expect_and_release(ambi_buffer *buffer, const void *wanted, size_t size) {
    expect_contents(buffer, NULL, wanted, size);
    ambi_buffer_release(buffer);
}

TEST(what_nothing_wrote_in_a_new_buffer_is_zero) {
    expect_and_release(recycled_buffer(), INTS(0, 0, 0, 0));
    ambi_buffer *x = recycled_buffer();
    OK(ambi_buffer_write(x, 0, INTS(1, 2, 3), NULL, &error));
    expect_and_release(x, INTS(1, 2, 3, 0));
    x = recycled_buffer();
    OK(ambi_buffer_copy(x, 0, x, 8, 8, NULL, &error));
    expect_and_release(x, INTS(0, 0, 0, 0));
    x = recycled_buffer();
    OK(ambi_call(device, program, "evens", ARGS(ints_in(x)), &error));
    expect_and_release(x, INTS(1, 0, 1, 0));
    x = recycled_buffer();
    OK(ambi_call(device, program, "bump", ARGS(ints_in(x)), &error));
    expect_and_release(x, INTS(1, 1, 1, 1));

    // A graph that would overwrite it has not run.
    ambi_graph *graph = NULL;
    x = recycled_buffer();
    OK(ambi_graph_begin(ambi_device_stream(device), &error));
    OK(ambi_buffer_fill(x, 0, INTS(5), 4, NULL, &error));
    OK(ambi_graph_end(ambi_device_stream(device), &graph, &error));
    ambi_graph_release(graph);
    expect_and_release(x, INTS(0, 0, 0, 0));
}

TEST(two_streams_may_each_begin_with_a_part_of_a_new_buffer) {
    ambi_stream *other = NULL;
    OK(ambi_stream_create(device, &other, &error));
    ambi_buffer *x = recycled_buffer();
    OK(ambi_buffer_fill(x, 0, INTS(1), 1, NULL, &error));
    OK(ambi_buffer_fill(x, 8, INTS(2), 1, other, &error));
    ambi_stream_release(other);
    expect_and_release(x, INTS(1, 0, 2, 0));
}

TEST(ranges_are_checked) {
    ambi_buffer *buffer = buffer_on(device, INTS(1, 2)), *empty = buffer_on(device, NULL, 0);
    ambi_buffer *slice = buffer;
    int32_t two[2] = {0};
    FAILS(ambi_buffer_read(buffer, 4, two, 8, NULL, &error), AMBI_ERROR_USAGE, "out of range");
    FAILS(ambi_buffer_write(buffer, UINT64_MAX, two, 2, NULL, &error), AMBI_ERROR_USAGE,
          "out of range");
    FAILS(ambi_buffer_fill(buffer, 0, two, 8, 1ULL << 61, NULL, &error), AMBI_ERROR_USAGE,
          "out of range");
    FAILS(ambi_buffer_copy(empty, 0, buffer, 0, 1, NULL, &error), AMBI_ERROR_USAGE, "out of range");
    FAILS(ambi_buffer_slice(buffer, 9, 0, &slice, &error), AMBI_ERROR_USAGE, "out of range");
    assert_null(slice);
    OK(ambi_buffer_copy(empty, 0, buffer, 8, 0, NULL, &error));
    OK(ambi_buffer_read(empty, 0, NULL, 0, NULL, &error));
    OK(ambi_call(device, program, "bump", ARGS(ints_in(empty)), &error));
    expect_contents(buffer, NULL, INTS(1, 2));
    ambi_buffer_release(empty);
    ambi_buffer_release(buffer);
}

TEST(a_copy_may_overlap_itself) {
    ambi_buffer *buffer = buffer_on(device, INTS(1, 2, 3, 4, 5));
    OK(ambi_buffer_copy(buffer, 4, buffer, 0, 16, NULL, &error));
    expect_contents(buffer, NULL, INTS(1, 1, 2, 3, 4));
    OK(ambi_buffer_copy(buffer, 0, buffer, 8, 12, NULL, &error));
    expect_contents(buffer, NULL, INTS(2, 3, 4, 3, 4));
    ambi_buffer_release(buffer);
}

TEST(sim_reports_a_copy_of_unwritten_memory_to_the_caller) {
    if (!backend_is("sim"))
        skip();
    ambi_buffer *y = buffer_on(device, NULL, 8);
    const ambi_arg args[] = {ints_in(y), ambi_array(AMBI_I32, (int32_t[2]){0}, 2)};
    for (size_t i = 0; i < COUNT(args); i++)
        FAILS(ambi_call(device, program, "copy_half_written", &args[i], 1, &error),
              AMBI_ERROR_FAULT, "a part of `aside` that is uninitialized");
    ambi_buffer_release(y);
}

TEST(the_source_of_a_small_write_may_be_reused_at_once) {
    enum { ROWS = 100, LENGTH = 1000 };
    static int32_t wanted[ROWS][LENGTH];
    int32_t row[LENGTH];
    ambi_buffer *buffer = buffer_on(device, NULL, sizeof wanted);
    for (int i = 0; i < ROWS; i++) {
        for (int j = 0; j < LENGTH; j++)
            row[j] = wanted[i][j] = i * LENGTH + j;
        OK(ambi_buffer_write(buffer, i * sizeof row, row, sizeof row, NULL, &error));
    }
    expect_contents(buffer, NULL, wanted, sizeof wanted);
    ambi_buffer_release(buffer);
}

TEST(pinned_memory_copies_both_ways) {
    ambi_buffer *pinned = NULL, *buffer = buffer_on(device, INTS(0, 0));
    OK(ambi_buffer_create_pinned(device, 16, &pinned, &error));
    assert_null(ambi_buffer_host(buffer));
    memcpy(ambi_buffer_host(pinned), (int32_t[]){1, 2, 3, 4}, 16);
    OK(ambi_buffer_copy(buffer, 0, pinned, 8, 8, NULL, &error));
    OK(ambi_buffer_copy(pinned, 0, buffer, 0, 8, NULL, &error));
    OK(ambi_stream_wait(ambi_device_stream(device), &error));
    expect_bytes(ambi_buffer_host(pinned), INTS(3, 4, 3, 4));
    FAILS(ambi_call(device, program, "bump", ARGS(ints_in(pinned)), &error), AMBI_ERROR_REFUSED,
          "pinned");
    ambi_buffer_release(pinned);
    ambi_buffer_release(buffer);
}

TEST(copies_cross_between_devices) {
    enum { SIZE = (16 << 20) + 1001 }; // more than goes through the host at once
    unsigned char *data = malloc(SIZE);
    for (size_t i = 0; i < SIZE; i++)
        data[i] = (unsigned char)(i % 251);
    ambi_device *other = NULL;
    OK(ambi_device_open("sim", &other, &error));
    ambi_buffer *here = buffer_on(device, data, SIZE), *there = buffer_on(other, NULL, SIZE);
    OK(ambi_buffer_copy(there, 0, here, 1, SIZE - 1, NULL, &error));
    OK(ambi_buffer_copy(here, 0, there, 1, SIZE - 2, ambi_device_stream(other), &error));
    expect_contents(here, NULL, data + 2, SIZE - 2);
    FAILS(ambi_call(device, program, "bump", ARGS(ints_in(there)), &error), AMBI_ERROR_REFUSED,
          "another device");
    FAILS(ambi_buffer_read(here, 0, data, 1, ambi_device_stream(other), &error), AMBI_ERROR_USAGE,
          "another device");
    ambi_buffer_release(here);
    ambi_buffer_release(there);
    ambi_device_release(other);
    free(data);
}

TEST(a_second_call_allocates_and_builds_nothing) {
    static int32_t x[1000];
    const ambi_arg arg = ambi_array(AMBI_I32, x, COUNT(x));
    OK(ambi_call(device, program, "bump_aside", &arg, 1, &error));
    const int64_t allocations = counter(AMBI_COUNT_ALLOCATIONS);
    const int64_t kernels = counter(AMBI_COUNT_BUILDS) + counter(AMBI_COUNT_LOADS);
    OK(ambi_call(device, program, "bump_aside", &arg, 1, &error));
    assert_true(x[0] == -1 && x[999] == 4);
    assert_int_equal(counter(AMBI_COUNT_ALLOCATIONS), allocations);
    assert_int_equal(counter(AMBI_COUNT_BUILDS) + counter(AMBI_COUNT_LOADS), kernels);

    assert_true(counter(AMBI_COUNT_BYTES_IDLE) >= 2 * (int64_t)sizeof x);
    ambi_device_trim(device);
    assert_int_equal(counter(AMBI_COUNT_BYTES_HELD), 0);
}

TEST(trimming_frees_what_a_stream_that_nobody_waits_for_has_kept) {
    static const int32_t zeros[1000];
    ambi_entry *aside = prepare_on(device, "bump_aside");
    ambi_buffer *x = buffer_on(device, zeros, sizeof zeros);
    OK(ambi_entry_launch(aside, NULL, ARGS(ints_in(x)), &error));
    ambi_buffer_release(x);
    ambi_device_trim(device);
    assert_int_equal(counter(AMBI_COUNT_BYTES_HELD), 0);
    ambi_entry_release(aside);
}

TEST(trimming_leaves_a_fault_for_its_stream) {
    ambi_entry *gather = prepare_on(device, "gather");
    ambi_buffer *x = buffer_on(device, INTS(0, 7, 0)), *y = buffer_on(device, NULL, 12);
    OK(ambi_entry_launch(gather, NULL, ARGS(ints_in(x), ints_in(x), ints_in(y)), &error));
    ambi_entry_release(gather);
    ambi_buffer_release(x);
    ambi_buffer_release(y);
    ambi_device_trim(device);
    FAILS(ambi_stream_wait(ambi_device_stream(device), &error), AMBI_ERROR_FAULT, "index 7");
}

TEST(a_stream_that_nobody_waits_for_lets_go_of_large_buffers) {
    ambi_device_trim(device);
    ambi_buffer *large[2] = {buffer_on(device, NULL, 256 << 20),
                             buffer_on(device, NULL, 256 << 20)};
    for (int i = 0; i < 2; i++) {
        ambi_event *done = NULL;
        OK(ambi_buffer_write(large[i], 0, INTS(1), NULL, &error));
        ambi_buffer_release(large[i]);
        OK(ambi_event_record(ambi_device_stream(device), &done, &error));
        OK(ambi_event_wait(done, &error));
        ambi_event_release(done);
    }
    assert_true(counter(AMBI_COUNT_BYTES_IDLE) >= 256 << 20);
    ambi_device_trim(device);
}

TEST(too_large_a_buffer_is_an_error_that_passes) {
    ambi_buffer *buffer = NULL;
    FAILS(ambi_buffer_create(device, UINT64_MAX, &buffer, &error), AMBI_ERROR_MEMORY,
          "out of memory");
    FAILS(ambi_call(device, program, "evens", ARGS(ambi_size("n", 1LL << 50)), &error),
          AMBI_ERROR_MEMORY, "out of memory");
    buffer = buffer_on(device, INTS(1));
    expect_contents(buffer, NULL, INTS(1));
    ambi_buffer_release(buffer);
}

// Each size is new, so the pool can reuse nothing, and together they would fill the device.
TEST(the_pool_gives_way_under_pressure) {
    const int64_t memory = device_number(AMBI_INFO_MEMORY_BYTES);
    if (!device_number(AMBI_INFO_IS_GPU) && !backend_is("opencl"))
        skip();
    wait_for_turn_on_gpu();
    for (int64_t size = memory / 8; size > memory / 200; size -= size / 8) {
        ambi_buffer_release(buffer_on(device, NULL, (uint64_t)size));
        assert_true(counter(AMBI_COUNT_BYTES_HELD) <= memory / 4 + size + size / 8);
    }
    ambi_device_trim(device);
}

int main(int count, char **words) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fills_take_any_pattern_at_any_offset),
        cmocka_unit_test(what_nothing_wrote_in_a_new_buffer_is_zero),
        cmocka_unit_test(two_streams_may_each_begin_with_a_part_of_a_new_buffer),
        cmocka_unit_test(ranges_are_checked),
        cmocka_unit_test(a_copy_may_overlap_itself),
        cmocka_unit_test(sim_reports_a_copy_of_unwritten_memory_to_the_caller),
        cmocka_unit_test(the_source_of_a_small_write_may_be_reused_at_once),
        cmocka_unit_test(pinned_memory_copies_both_ways),
        cmocka_unit_test(copies_cross_between_devices),
        cmocka_unit_test(a_second_call_allocates_and_builds_nothing),
        cmocka_unit_test(trimming_frees_what_a_stream_that_nobody_waits_for_has_kept),
        cmocka_unit_test(trimming_leaves_a_fault_for_its_stream),
        cmocka_unit_test(a_stream_that_nobody_waits_for_lets_go_of_large_buffers),
        cmocka_unit_test(too_large_a_buffer_is_an_error_that_passes),
        cmocka_unit_test(the_pool_gives_way_under_pressure),
    };
    if (count > 1)
        cmocka_set_test_filter(words[1]);
    return RUN_TESTS(tests);
}
