// The caller's own CUDA or HIP stream capture. On the stand-in driver, which runs copies and fills
// but no kernel, what needs a kernel's result is left out.
#include "driver.h"

#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

enum { GLOBAL, THREAD_LOCAL, RELAXED, BLOCKING = 0, NON_BLOCKING = 1, MOST_NAPS = 20000 };

#define CUDA(name, parameters, ...)                                                                \
    assert_int_equal((__extension__(int(*) parameters) driver_function(#name))(__VA_ARGS__), 0)

// One is captured, and the other replays.
static void *side, *elsewhere;

static void enter_cuda(void) {
    if (backend_is("hip")) {
        load_hip();
        CUDA(hipSetDevice, (int), (int)ambi_device_native_id(device));
    } else {
        load_driver("cuda", "libcuda.so.1");
        CUDA(cuCtxPushCurrent_v2, (void *), ambi_device_native_context(device));
    }
    CUDA(cuStreamCreate, (void **, unsigned), &side, NON_BLOCKING);
    CUDA(cuStreamCreate, (void **, unsigned), &elsewhere, NON_BLOCKING);
    ambi_device_trim(device);
}

static void nap(int naps) {
    assert_true(naps < MOST_NAPS);
    nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
}

// CUDA tells of a graph's end on a thread of its own.
static void leave_cuda_with_nothing_held(void) {
    ambi_device_trim(device);
    for (int naps = 0; ambi_device_counter(device, AMBI_COUNT_BYTES_HELD); naps++) {
        nap(naps);
        ambi_device_trim(device);
    }
    CUDA(cuStreamDestroy_v2, (void *), side);
    CUDA(cuStreamDestroy_v2, (void *), elsewhere);
    if (backend_is("cuda"))
        CUDA(cuCtxPopCurrent_v2, (void **), &(void *){NULL});
}

static void begin(void *native, int mode) {
    CUDA(cuStreamBeginCapture_v2, (void *, int), native, mode);
}

// Only the executable graph is kept, as PyTorch does.
static void *end(void *native) {
    void *graph = NULL, *executable = NULL;
    CUDA(cuStreamEndCapture, (void *, void **), native, &graph);
    CUDA(cuGraphInstantiateWithFlags, (void **, void *, unsigned long long), &executable, graph, 0);
    CUDA(cuGraphDestroy, (void *), graph);
    return executable;
}

static void replay(void *executable) {
    CUDA(cuGraphLaunch, (void *, void *), executable, elsewhere);
    CUDA(cuStreamSynchronize, (void *), elsewhere);
}

static void destroy(void *executable) {
    CUDA(cuGraphExecDestroy, (void *), executable);
}

static ambi_stream *wrap(ambi_device *owner, void *native) {
    ambi_stream *stream = NULL;
    OK(ambi_stream_wrap(owner, native, &stream, &error));
    return stream;
}

// The entry is new, so its kernels are built and loaded now, and it is released at once.
static ambi_status launch(const char *name, ambi_stream *stream, const ambi_arg *args,
                          size_t count) {
    ambi_entry *entry = prepare_on(ambi_stream_device(stream), name);
    const ambi_status status = ambi_entry_launch(entry, stream, args, count, &error);
    ambi_entry_release(entry);
    return status;
}

static void wait_by_default(void) {
    OK(ambi_stream_wait(ambi_device_stream(device), &error));
}

static void keep_in_mode(int mode) {
    const int32_t step = is_stand_in() ? 0 : 2;
    int32_t written[] = {5, 6, 7};
    ambi_buffer *x = buffer_on(device, INTS(0, 10, 20)), *bystanders[4];
    wait_by_default();
    begin(side, mode);
    ambi_stream *stream = wrap(device, side);
    ambi_buffer *y = buffer_on(device, NULL, 16);
    OK(ambi_buffer_write(y, 0, written, sizeof written, stream, &error));
    OK(launch("bump_aside", stream, ARGS(ambi_view(AMBI_I32, y, 3))));
    OK(launch("bump_aside", stream, ARGS(ints_in(x))));
    void *graph = end(side);
    written[1] = 1000;
    OK(ambi_stream_wait(stream, &error));
    ambi_stream_release(stream);
    expect_contents(y, NULL, INTS(0, 0, 0, 0));

    // These would be given the graph's memory, if that had gone back to the pool.
    for (size_t i = 0; i < COUNT(bystanders); i++)
        bystanders[i] = buffer_on(device, INTS(1, 2, 3));
    ambi_device_trim(device);
    for (int i = 0; i < 3; i++)
        replay(graph);
    expect_contents(x, NULL, INTS(-1, 10 + 3 * step, 20 + 3 * step));
    expect_contents(y, NULL, INTS(-1, 6 + step, 7 + step, 0));
    for (size_t i = 0; i < COUNT(bystanders); i++) {
        expect_contents(bystanders[i], NULL, INTS(1, 2, 3));
        ambi_buffer_release(bystanders[i]);
    }
    ambi_buffer_release(x);
    ambi_buffer_release(y);
    ambi_device_trim(device);
    replay(graph);
    // Those two, the bytes written, and one temporary for both calls.
    assert_int_equal(ambi_device_counter(device, AMBI_COUNT_BYTES_HELD), 4 * 256);
    destroy(graph);
}

TEST(a_graph_keeps_what_it_uses_and_no_longer) {
    for (int mode = GLOBAL; mode <= RELAXED; mode++) {
        enter_cuda();
        keep_in_mode(mode);
        leave_cuda_with_nothing_held();
    }
}

// On every device.
TEST(ambis_own_graph_holds_as_little) {
    ambi_stream *stream = ambi_device_stream(device);
    ambi_buffer *x = buffer_on(device, INTS(0, 10, 20));
    ambi_graph *graph = NULL;
    ambi_device_trim(device);
    OK(ambi_graph_begin(stream, &error));
    for (int i = 0; i < 2; i++)
        OK(launch("bump_aside", stream, ARGS(ints_in(x))));
    OK(ambi_graph_end(stream, &graph, &error));
    assert_int_equal(ambi_device_counter(device, AMBI_COUNT_BYTES_HELD), 2 * 256);
    OK(ambi_graph_launch(graph, &error));
    expect_contents(x, NULL, INTS(-1, is_stand_in() ? 10 : 14));
    ambi_graph_release(graph);
    ambi_buffer_release(x);
}

// Allocates, builds, waits, queries and frees.
static void *do_other_work(void *unused) {
    ambi_device *other = NULL;
    ambi_stream *stream = NULL;
    ambi_buffer *pinned = NULL, *buffer = buffer_on(device, INTS(0, 1));
    ambi_event *event = NULL;
    ambi_graph *graph = NULL;
    wait_by_default();
    OK(ambi_device_open(NULL, &other, &error));
    OK(ambi_call(other, program, "as_i8", ARGS(ambi_int(1)), &error));
    OK(ambi_stream_create(device, &stream, &error));
    OK(ambi_buffer_create_pinned(device, 8, &pinned, &error));
    OK(ambi_graph_begin(stream, &error));
    OK(launch("gather", stream, ARGS(ints_in(buffer), ints_in(buffer), ambi_omitted())));
    OK(ambi_graph_end(stream, &graph, &error));
    OK(ambi_graph_launch(graph, &error));
    OK(ambi_buffer_copy(pinned, 0, buffer, 0, 8, stream, &error));
    OK(ambi_event_record(stream, &event, &error));
    OK(ambi_event_query(event, &(int){0}, &error));
    OK(ambi_event_wait(event, &error));
    expect_bytes(ambi_buffer_host(pinned), INTS(0, 1));
    ambi_event_release(event);
    ambi_graph_release(graph);
    ambi_stream_release(stream);
    ambi_buffer_release(pinned);
    ambi_buffer_release(buffer);
    ambi_device_release(other);
    ambi_device_trim(device);
    return unused;
}

TEST(nothing_else_that_ambi_does_spoils_a_capture) {
    enum { LAUNCHES = 300 };
    enter_cuda();
    ambi_stream *stream = NULL;
    ambi_entry *bump = prepare_on(device, "bump");
    ambi_buffer *x = buffer_on(device, NULL, LAUNCHES * sizeof(int32_t)), *part = NULL;
    OK(ambi_stream_create(device, &stream, &error));
    OK(ambi_entry_launch(bump, stream, ARGS(ints_in(x)), &error)); // and not waited for
    void *native = ambi_stream_native(stream);
    begin(native, GLOBAL);
    for (int i = 0; i < LAUNCHES; i++) {
        OK(ambi_buffer_create(device, sizeof(int32_t), &part, &error));
        OK(ambi_buffer_fill(part, 0, INTS(i), 1, stream, &error));
        OK(ambi_buffer_copy(x, i * sizeof(int32_t), part, 0, sizeof(int32_t), stream, &error));
        OK(ambi_entry_launch(bump, stream, ARGS(ints_in(x)), &error));
        ambi_buffer_release(part);
    }
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, do_other_work, NULL), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
    do_other_work(NULL);
    ambi_entry_release(bump);
    ambi_stream_release(stream);
    void *graph = end(native);
    replay(graph);
    int32_t wanted[LAUNCHES];
    for (int i = 0; i < LAUNCHES; i++)
        wanted[i] = is_stand_in() ? i : LAUNCHES;
    expect_contents(x, NULL, wanted, sizeof wanted);
    ambi_buffer_release(x);
    destroy(graph);
    leave_cuda_with_nothing_held();
}

TEST(what_must_wait_is_refused_and_the_capture_goes_on) {
    enter_cuda();
    void *blocking = NULL;
    CUDA(cuStreamCreate, (void **, unsigned), &blocking, BLOCKING);
    ambi_stream *stream = wrap(device, blocking), *zero = wrap(device, NULL);
    ambi_buffer *x = buffer_on(device, NULL, 8);
    ambi_event *event = NULL;
    OK(ambi_buffer_write(x, 0, INTS(1, 2), zero, &error));
    begin(blocking, GLOBAL);
    const char *words =
        backend_is("hip") ? "HIP is capturing the stream" : "CUDA is capturing the stream";
    FAILS(ambi_stream_wait(stream, &error), AMBI_ERROR_USAGE, words);
    FAILS(ambi_buffer_read(x, 0, &(int32_t){0}, 4, stream, &error), AMBI_ERROR_USAGE, words);
    FAILS(launch("last", stream, ARGS(ints_in(x))), AMBI_ERROR_USAGE, words);
    FAILS(ambi_graph_begin(stream, &error), AMBI_ERROR_USAGE, words);
    FAILS(ambi_stream_wait(zero, &error), AMBI_ERROR_USAGE, "stream 0");
    OK(ambi_event_record(stream, &event, &error));
    FAILS(ambi_event_wait(event, &error), AMBI_ERROR_USAGE, "never reached");
    ambi_device_trim(device);
    OK(ambi_buffer_copy(x, 0, x, 4, 4, stream, &error));
    void *graph = end(blocking);
    OK(ambi_stream_wait(zero, &error));
    replay(graph);
    expect_contents(x, NULL, INTS(2, 2));
    destroy(graph);
    ambi_event_release(event);
    ambi_buffer_release(x);
    ambi_stream_release(zero);
    ambi_stream_release(stream);
    CUDA(cuStreamDestroy_v2, (void *), blocking);
    leave_cuda_with_nothing_held();
}

static void follow(ambi_stream *later, ambi_stream *earlier) {
    ambi_event *event = NULL;
    OK(ambi_event_record(earlier, &event, &error));
    OK(ambi_stream_after(later, event, &error));
    ambi_event_release(event);
}

TEST(events_lead_into_a_capture_and_fork_it) {
    enter_cuda();
    ambi_stream *stream = wrap(device, side), *branch = NULL;
    ambi_buffer *x = buffer_on(device, INTS(1, 2, 3));
    OK(ambi_stream_create(device, &branch, &error));
    begin(side, GLOBAL);
    follow(stream, ambi_device_stream(device));
    follow(branch, stream);
    OK(ambi_buffer_copy(x, 0, x, 4, 8, branch, &error));
    follow(stream, branch);
    OK(ambi_buffer_fill(x, 8, INTS(9), 1, stream, &error));
    void *graph = end(side);
    expect_contents(x, branch, INTS(1, 2, 3));
    replay(graph);
    replay(graph);
    expect_contents(x, branch, INTS(3, 9, 9));
    destroy(graph);
    ambi_buffer_release(x);
    ambi_stream_release(branch);
    ambi_stream_release(stream);
    leave_cuda_with_nothing_held();
}

// For the stand-in, the test writes what the device's first kernel would.
static void replay_and_fault(void *graph) {
    replay(graph);
    if (is_stand_in())
        memcpy(*(void **)dlsym(driver, "stand_in_last_mapped"), (uint32_t[]){1, 1, 9}, 12);
}

TEST(each_replay_reports_its_fault_once) {
    enter_cuda();
    ambi_device *own = NULL;
    OK(ambi_device_open(NULL, &own, &error));
    ambi_stream *stream = wrap(own, side), *other = ambi_device_stream(own);
    ambi_buffer *at = buffer_on(own, INTS(0, 9, 1)), *y = buffer_on(own, NULL, 12);
    OK(ambi_stream_wait(other, &error));
    begin(side, GLOBAL);
    OK(launch("gather", stream, ARGS(ints_in(at), ints_in(at), ints_in(y))));
    void *graph = end(side);
    OK(ambi_stream_wait(stream, &error));
    replay_and_fault(graph);
    FAILS(ambi_stream_wait(stream, &error), AMBI_ERROR_FAULT, "index 9 is out of range");
    OK(ambi_stream_wait(stream, &error));
    ambi_stream_release(stream);
    replay_and_fault(graph);
    destroy(graph);
    ambi_device_trim(own);
    FAILS(ambi_buffer_read(y, 0, &(int32_t){0}, 4, other, &error), AMBI_ERROR_FAULT, "index 9");
    OK(ambi_stream_wait(other, &error));
    ambi_buffer_release(at);
    ambi_buffer_release(y);
    ambi_device_release(own);
    leave_cuda_with_nothing_held();
}

static void collect(void *context, const char *text, size_t length) {
    strncat(context, text, length);
}

TEST(each_replay_prints) {
    char printed[64] = "";
    enter_cuda();
    ambi_stream *stream = wrap(device, side);
    ambi_buffer *x = buffer_on(device, INTS(4));
    wait_by_default();
    ambi_device_set_print(device, collect, printed);
    begin(side, GLOBAL);
    OK(launch("say", stream, ARGS(ints_in(x))));
    wait_by_default();
    void *graph = end(side);
    for (int i = 0; i < 2; i++) {
        replay(graph);
        wait_by_default();
    }
    ambi_device_set_print(device, NULL, NULL);
    assert_string_equal(printed, is_stand_in() ? "" : "kernel 4\nkernel 4\n");
    destroy(graph);
    ambi_buffer_release(x);
    ambi_stream_release(stream);
    leave_cuda_with_nothing_held();
}

static pthread_key_t thread_end;

static void raise_flag(void *flag) {
    atomic_store((atomic_bool *)flag, true);
}

// The thread that frees the device calls this before it has finished.
static void raise_flag_at_thread_end(void *flag) {
    pthread_setspecific(thread_end, flag);
}

TEST(a_graph_outlives_its_device) {
    static atomic_bool is_freed;
    enter_cuda();
    ambi_device *own = NULL;
    ambi_buffer *x = buffer_on(device, INTS(1, 2, 3)), *wrapped = NULL;
    wait_by_default();
    assert_int_equal(pthread_key_create(&thread_end, raise_flag), 0);
    OK(ambi_device_open(NULL, &own, &error));
    OK(ambi_buffer_wrap(own, ambi_buffer_native(x, NULL), 12, raise_flag_at_thread_end, &is_freed,
                        &wrapped, &error));
    void *native = ambi_stream_native(ambi_device_stream(own));
    begin(native, GLOBAL);
    OK(launch("bump_aside", ambi_device_stream(own), ARGS(ints_in(wrapped))));
    ambi_buffer_release(wrapped);
    ambi_device_release(own);
    void *graph = end(native);
    replay(graph);
    expect_contents(x, NULL, INTS(-1, is_stand_in() ? 2 : 4));
    assert_null(pthread_getspecific(thread_end));
    assert_false(atomic_load(&is_freed));
    destroy(graph);
    for (int naps = 0; !atomic_load(&is_freed); naps++)
        nap(naps);
    ambi_buffer_release(x);
    leave_cuda_with_nothing_held();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_graph_keeps_what_it_uses_and_no_longer),
        cmocka_unit_test(ambis_own_graph_holds_as_little),
        cmocka_unit_test(nothing_else_that_ambi_does_spoils_a_capture),
        cmocka_unit_test(what_must_wait_is_refused_and_the_capture_goes_on),
        cmocka_unit_test(events_lead_into_a_capture_and_fork_it),
        cmocka_unit_test(each_replay_reports_its_fault_once),
        cmocka_unit_test(each_replay_prints),
        cmocka_unit_test(a_graph_outlives_its_device),
    };
    return RUN_TESTS(tests);
}
