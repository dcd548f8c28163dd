// The library's use of the heap, seen by standing in for glibc's allocator. Real drivers allocate
// as they please, so these run on sim, and through test_api.py on a stand-in for CUDA.
#include "support.h"

#include <errno.h>
#include <stdatomic.h>

static atomic_long allocations, live_blocks, failing_allocation = -1;

// A sanitizer needs the allocator to itself.
#if defined(__GLIBC__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);
void __libc_free(void *block);

static bool must_fail(void) {
    if (allocations++ != failing_allocation)
        return false;
    errno = ENOMEM;
    return true;
}

void *calloc(size_t count, size_t size) {
    void *block = must_fail() ? NULL : __libc_calloc(count, size);
    live_blocks += block != NULL;
    return block;
}

void *realloc(void *block, size_t size) {
    void *moved = must_fail() ? NULL : __libc_realloc(block, size);
    live_blocks += !block && moved;
    return moved;
}

void *malloc(size_t size) {
    void *volatile none = NULL; // or the compiler would turn this back into malloc
    return realloc(none, size);
}

void free(void *block) {
    live_blocks -= block != NULL;
    __libc_free(block);
}
#endif

TEST(a_prepared_launch_allocates_nothing) {
    if (!allocations || !is_stand_in())
        skip();
    ambi_entry *gather = prepare_on(device, "gather"), *aside = prepare_on(device, "bump_aside");
    ambi_buffer *x = buffer_on(device, NULL, 12), *y = buffer_on(device, NULL, 12);
    long before = 0;
    for (int round = 0; round <= 1000; round++) {
        OK(ambi_entry_launch(gather, NULL, ARGS(ints_in(x), ints_in(x), ints_in(y)), &error));
        OK(ambi_entry_launch(aside, NULL, ARGS(ints_in(y)), &error));
        if (round % 100 == 0)
            OK(ambi_call(device, program, "bump", ARGS(ints_in(y)), &error));
        if (round == 0)
            before = allocations;
    }
    assert_int_equal(allocations, before);
    ambi_buffer_release(x);
    ambi_buffer_release(y);
    ambi_entry_release(gather);
    ambi_entry_release(aside);
}

static bool use_much_of_the_runtime(int32_t *x) {
    ambi_device *own = NULL;
    ambi_stream *stream = NULL;
    ambi_entry *aside = NULL;
    ambi_buffer *buffer = NULL;
    ambi_graph *graph = NULL;
    ambi_event *event = NULL;
    const bool failed =
        ambi_device_open("sim", &own, &error) ||
        ambi_call(own, program, "add_steps", ARGS(ambi_int(5), ambi_array(AMBI_I32, x, 3)),
                  &error) ||
        ambi_stream_create(own, &stream, &error) || ambi_buffer_create(own, 12, &buffer, &error) ||
        ambi_entry_prepare(own, program, "bump_aside", NULL, 0, &aside, &error) ||
        ambi_graph_begin(stream, &error) || ambi_buffer_write(buffer, 0, x, 12, stream, &error) ||
        ambi_entry_launch(aside, stream, ARGS(ints_in(buffer)), &error) ||
        ambi_graph_end(stream, &graph, &error) || ambi_graph_launch(graph, &error) ||
        ambi_event_record(stream, &event, &error) ||
        ambi_buffer_read(buffer, 0, x, 12, stream, &error);
    ambi_device_release(own);
    ambi_stream_release(stream);
    ambi_entry_release(aside);
    ambi_buffer_release(buffer);
    ambi_graph_release(graph);
    ambi_event_release(event);
    return !failed;
}

TEST(each_failed_allocation_gives_an_error_and_no_leak) {
    if (!allocations || !backend_is("sim"))
        skip();
    assert_true(use_much_of_the_runtime((int32_t[3]){0}));
    long position = 0;
    for (bool was_reached = true; was_reached; position++) {
        int32_t x[] = {1, 2, 3};
        const long live_before = live_blocks;
        failing_allocation = allocations + position;
        const bool succeeded = use_much_of_the_runtime(x);
        was_reached = allocations > failing_allocation;
        failing_allocation = -1;
        if (succeeded)
            expect_bytes(x, INTS(-1, 9, 10));
        else
            FAILS(ambi_error_status(error), AMBI_ERROR_MEMORY, "memory");
        assert_int_equal(live_blocks, live_before);
    }
    assert_true(position > 30);
}

TEST(a_buffer_of_a_size_in_the_pool_costs_only_its_handle) {
    ambi_buffer_release(buffer_on(device, NULL, 1000));
    const long before = allocations, live_before = live_blocks;
    const int64_t held = ambi_device_counter(device, AMBI_COUNT_BYTES_HELD);
    ambi_buffer_release(buffer_on(device, NULL, 1001));
    assert_in_range(allocations - before, 0, 1);
    assert_int_equal(live_blocks, live_before);
    assert_int_equal(ambi_device_counter(device, AMBI_COUNT_BYTES_HELD), held);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_prepared_launch_allocates_nothing),
        cmocka_unit_test(each_failed_allocation_gives_an_error_and_no_leak),
        cmocka_unit_test(a_buffer_of_a_size_in_the_pool_costs_only_its_handle),
    };
    return RUN_TESTS(tests);
}
