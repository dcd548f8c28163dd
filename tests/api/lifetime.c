// Devices by name, handles released in any order, memory that stays flat, and `fork`.
#include "support.h"

#include <malloc.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { NO_LIMIT = 0 };

static const char BUMP[] = "kernel bump(inout x: i32[n]) for i in n { x[i] += 1; }";

TEST(each_listed_device_opens_by_its_id) {
    ambi_device_list *list = NULL;
    OK(ambi_device_list_create(&list, &error));
    const size_t count = ambi_device_list_count(list);
    assert_string_equal(ambi_device_info_text(ambi_device_list_at(list, count - 1), AMBI_INFO_ID),
                        "sim");
    assert_null(ambi_device_list_at(list, count));
    bool has_cuda = false;
    for (size_t i = 0; i < count; i++) {
        const ambi_device_info *info = ambi_device_list_at(list, i);
        const char *backend = ambi_device_info_text(info, AMBI_INFO_BACKEND);
        has_cuda |= strcmp(backend, "cuda") == 0;
        if (!backend_is(backend))
            continue;
        ambi_device *opened = NULL;
        OK(ambi_device_open(ambi_device_info_text(info, AMBI_INFO_ID), &opened, &error));
        assert_string_equal(ambi_device_info_text(ambi_device_get_info(opened), AMBI_INFO_NAME),
                            ambi_device_info_text(info, AMBI_INFO_NAME));
        assert_null(ambi_device_fallback_reason(opened));
        ambi_device_release(opened);
    }
    assert_true(has_cuda == !ambi_device_list_problem(list, "cuda"));
    ambi_device_list_release(list);
}

TEST(a_device_that_was_asked_for_is_never_replaced) {
    const char *names[] = {"metal",   "cuda:99", "opencl:99",  "opencl:no such maker",
                           "opencl:", "hip:99",  "sim:warp=3", "simulator"};
    for (size_t i = 0; i < COUNT(names); i++) {
        ambi_device *opened = device;
        FAILS(ambi_device_open(names[i], &opened, &error), AMBI_ERROR_NO_DEVICE, names[i]);
        assert_null(opened);
    }
}

TEST(parents_may_be_released_before_their_children) {
    ambi_device *own = NULL;
    ambi_program *source = NULL;
    ambi_entry *bump = NULL;
    ambi_stream *stream = NULL;
    OK(ambi_device_open(NULL, &own, &error));
    OK(ambi_compile("bump.ambi", BUMP, NULL, &source, &error));
    OK(ambi_entry_prepare(own, source, "bump", NULL, 0, &bump, &error));
    OK(ambi_stream_create(own, &stream, &error));
    ambi_buffer *x = buffer_on(own, INTS(1, 2, 3)), *kept = buffer_on(own, NULL, 12);
    OK(ambi_stream_wait(ambi_device_stream(own), &error));
    ambi_device_release(own);
    ambi_program_release(source);

    for (int i = 0; i < 100; i++)
        OK(ambi_entry_launch(bump, stream, ARGS(ints_in(x)), &error));
    OK(ambi_buffer_copy(kept, 0, x, 0, 12, stream, &error));
    ambi_entry_release(bump);
    ambi_buffer_release(x);
    // On another stream, so it would spoil the sums if it were given their memory too soon.
    ambi_buffer_release(buffer_on(ambi_buffer_device(kept), INTS(-1, -1, -1)));
    ambi_stream_release(stream);
    expect_contents(kept, NULL, INTS(101, 102, 103));
    ambi_buffer_release(kept);
}

static bool has_real_driver(void) {
    return !backend_is("sim") && !is_stand_in();
}

static int64_t heap_in_use(void) {
    const struct mallinfo2 heap = mallinfo2();
    return (int64_t)(heap.uordblks + heap.hblkhd);
}

// Some drivers take a tenth of a second over a context or a program, so they get fewer of those,
// except in the slow tests.
static int seconds_for_setting_up(void) {
    return !has_real_driver() || getenv("ALL_ROUNDS") ? NO_LIMIT : backend_is("opencl") ? 1 : 20;
}

static void expect_flat(void (*round)(void), int rounds, int seconds, int64_t slack) {
    // The allocator counts the freed chunks that it caches, up to seven of each size, as in use.
    for (int i = 0; i < (has_real_driver() ? 3 : 10); i++)
        round();
    const int64_t before = heap_in_use();
    const clock_t limit = clock() + seconds * CLOCKS_PER_SEC;
    for (int i = 0; i < rounds && (seconds == NO_LIMIT || i < 10 || clock() < limit); i++)
        round();
    const int64_t growth = heap_in_use() - before;
    if (growth > slack)
        fail_msg("the heap grew by %lld bytes", (long long)growth);
}

static int64_t usual_slack(void) {
    return has_real_driver() ? 1 << 20 : 8 << 10; // drivers keep caches of their own
}

static ambi_entry *shared_bump;

// Each launch has a buffer of its own, and the stream is never waited for.
static void launch_a_thousand_times(void) {
    for (int i = 0; i < 1000; i++) {
        ambi_buffer *x = buffer_on(device, NULL, 12);
        OK(ambi_entry_launch(shared_bump, NULL, ARGS(ints_in(x)), &error));
        ambi_buffer_release(x);
    }
    ambi_event *done = NULL;
    OK(ambi_event_record(ambi_device_stream(device), &done, &error));
    OK(ambi_event_wait(done, &error));
    ambi_event_release(done);
}

// How many buffers are in use at once depends on how far the device lags, so the pool is first
// given enough for two rounds.
static void stock_the_pool(void) {
    static ambi_buffer *buffers[2000];
    for (size_t i = 0; i < COUNT(buffers); i++)
        buffers[i] = buffer_on(device, INTS(0, 0, 0));
    for (size_t i = 0; i < COUNT(buffers); i++)
        ambi_buffer_release(buffers[i]);
    OK(ambi_stream_wait(ambi_device_stream(device), &error));
}

TEST(launches_leave_memory_flat) {
    stock_the_pool();
    shared_bump = prepare_on(device, "bump");
    expect_flat(launch_a_thousand_times, 100, NO_LIMIT, 4 * usual_slack());
    ambi_entry_release(shared_bump);
}

static void call_a_new_program(void) {
    ambi_program *source = NULL;
    int32_t x[] = {1, 2, 3};
    OK(ambi_compile("bump.ambi", BUMP, NULL, &source, &error));
    OK(ambi_call(device, source, "bump", ARGS(ambi_array(AMBI_I32, x, 3)), &error));
    assert_true(x[2] == 4 || is_stand_in());
    ambi_program_release(source);
}

TEST(programs_leave_memory_flat) {
    expect_flat(call_a_new_program, 1000, seconds_for_setting_up(), usual_slack());
}

static void use_a_new_device(void) {
    ambi_device *own = NULL;
    OK(ambi_device_open(NULL, &own, &error));
    ambi_buffer_release(buffer_on(own, INTS(1, 2, 3)));
    ambi_device_release(own);
}

TEST(devices_leave_memory_flat) {
    expect_flat(use_a_new_device, 1000, seconds_for_setting_up(), usual_slack());
}

static bool is_refused_for_fork(ambi_status status) {
    return status == AMBI_ERROR_USAGE && strstr(ambi_error_message(error), "fork");
}

static bool behaves_in_child(ambi_buffer *buffer) {
    int32_t x = 0;
    const ambi_arg arg = ambi_array(AMBI_I32, &x, 1);
    ambi_device *fresh = NULL;
    const bool is_built_in = backend_is("sim") || backend_is("cpu");
    if (!is_refused_for_fork(ambi_call(device, program, "bump", &arg, 1, &error)) ||
        !is_refused_for_fork(ambi_buffer_read(buffer, 0, &x, 4, NULL, &error)) ||
        (!is_built_in && !is_refused_for_fork(ambi_device_open(NULL, &fresh, &error))))
        return false;
    ambi_buffer_release(buffer);
    ambi_device_release(device);
    return ambi_device_open(is_built_in ? NULL : "sim", &fresh, NULL) == AMBI_OK &&
           ambi_call(fresh, program, "bump", &arg, 1, NULL) == AMBI_OK && x == 1;
}

TEST(a_forked_child_gets_an_error_and_no_hang) {
    ambi_buffer *buffer = buffer_on(device, INTS(5));
    const pid_t child = fork();
    if (child == 0) {
        alarm(60);
        _exit(!behaves_in_child(buffer));
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    expect_contents(buffer, NULL, INTS(5));
    ambi_buffer_release(buffer);
}

// An argument is a pattern for the names of the tests to run.
int main(int count, char **words) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_listed_device_opens_by_its_id),
        cmocka_unit_test(a_device_that_was_asked_for_is_never_replaced),
        cmocka_unit_test(parents_may_be_released_before_their_children),
        cmocka_unit_test(launches_leave_memory_flat),
        cmocka_unit_test(programs_leave_memory_flat),
        cmocka_unit_test(devices_leave_memory_flat),
        cmocka_unit_test(a_forked_child_gets_an_error_and_no_hang),
    };
    if (count > 1)
        cmocka_set_test_filter(words[1]);
    return RUN_TESTS(tests);
}
