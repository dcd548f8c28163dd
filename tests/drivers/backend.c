// Drives the real device that AMBI_DEVICE names through its back end's table, with source written
// by hand, so that a failure here is the driver's or the back end's and not the compiler's.
#define _GNU_SOURCE
#include "backends/cuda/nvidia.h"

#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum { THREADS = 1024, BYTES = THREADS * sizeof(uint32_t), SIGNALS = 32 };

// Each reverses `from` through the last words of its shared memory, and counts threads in `box`.
static const char cuda_source[] =
    "extern \"C\" __global__ void __launch_bounds__(1024)\n"
    "flip(unsigned *to, const unsigned *from, unsigned *box, unsigned last) {\n"
    "    extern __shared__ unsigned tile[];\n"
    "    tile[last - threadIdx.x] = from[threadIdx.x];\n"
    "    __syncthreads();\n"
    "    to[threadIdx.x] = tile[last - 1023 + threadIdx.x];\n"
    "    atomicAdd(box, 1u);\n"
    "}\n";
static const char opencl_source[] =
    "kernel __attribute__((reqd_work_group_size(1024, 1, 1))) void\n"
    "flip(global uint *to, global const uint *from, global uint *box, uint last, local uint *tile) "
    "{\n"
    "    tile[last - get_local_id(0)] = from[get_local_id(0)];\n"
    "    barrier(CLK_LOCAL_MEM_FENCE);\n"
    "    to[get_local_id(0)] = tile[last - 1023 + get_local_id(0)];\n"
    "    atomic_add(box, 1u);\n"
    "}\n";

static const Backend *backend;
static BackendDevice *device;
static BackendQueue *queue;
static BackendMemory *source, *target, *box;
static BackendModule *module;
static BackendKernel *flip;
static BuildRequest request;
static Text binary;
static BackendError error;
static struct sigaction first_actions[SIGNALS];

#define OK(call)                                                                                   \
    do {                                                                                           \
        if (!(call))                                                                               \
            fail_msg("%s", text_string(&error.message));                                           \
    } while (0)

static void expect_failure(bool succeeded, BackendStatus status, const char *words) {
    assert_false(succeeded);
    if (error.status != status || !strstr(text_string(&error.message), words))
        fail_msg("status %d: %s", error.status, text_string(&error.message));
    backend_error_free(&error);
}

static bool launch_flip(BackendKernel *kernel, uint32_t shared_bytes) {
    const uint32_t last = shared_bytes / sizeof(uint32_t) - 1;
    const LaunchArgument arguments[] = {{.kind = LAUNCH_MEMORY, .memory = target},
                                        {.kind = LAUNCH_MEMORY, .memory = source},
                                        {.kind = LAUNCH_MEMORY, .memory = box},
                                        {.kind = LAUNCH_VALUE, .size = sizeof last, .value = &last},
                                        {.kind = LAUNCH_SHARED}};
    const BackendLaunch launch = {
        kernel,   {1, 1, 1}, {THREADS, 1, 1}, shared_bytes, backend == &opencl_backend ? 5 : 4,
        arguments};
    return backend->launch(queue, &launch, &error);
}

static void write_input(void) {
    uint32_t words[THREADS];
    for (uint32_t i = 0; i < THREADS; i++)
        words[i] = i;
    OK(backend->write(queue, source, 0, words, BYTES, true, &error));
    memset(words, 0, sizeof words);
    OK(backend->fill(queue, target, 0, words, 1, BYTES, &error));
    OK(backend->fill(queue, box, 0, words, 4, 4, &error));
}

static void expect_flipped(uint32_t launches) {
    uint32_t words[THREADS], count = 0;
    OK(backend->read(queue, words, target, 0, BYTES, false, &error));
    OK(backend->read(queue, &count, box, 0, sizeof count, true, &error));
    OK(backend->finish(queue, &error));
    for (uint32_t i = 0; i < THREADS; i++)
        assert_int_equal(words[i], THREADS - 1 - i);
    assert_int_equal(count, launches * THREADS);
    if (box->host)
        assert_int_equal(*(uint32_t *)box->host, count);
}

static void opens_and_builds(void) {
    const char *name = getenv("AMBI_DEVICE");
    if (!name)
        abort();
    backend = name[0] == 'c' ? &cuda_backend : name[0] == 'h' ? &hip_backend : &opencl_backend;
    request.text = backend == &opencl_backend ? opencl_source : cuda_source;
    request.length = strlen(request.text);
    KernelResources resources;
    OK(backend->open(strtoul(strchr(name, ':') + 1, NULL, 10), "", &device, &error));
    OK(backend->create_queue(device, &queue, &error));
    OK(backend->allocate(device, MEMORY_DEVICE, BYTES, &source, &error));
    OK(backend->allocate(device, MEMORY_DEVICE, BYTES, &target, &error));
    OK(backend->allocate(device, MEMORY_MAILBOX, 16, &box, &error));
    OK(backend->build(device, &request, &module, &binary, &error));
    OK(backend->find_kernel(module, "flip", &flip, &resources, &error));
    assert_true(resources.max_threads == -1 || resources.max_threads >= THREADS);
}

static void reaches_the_end_of_shared_memory(void **state) {
    (void)state;
    // NVIDIA's OpenCL keeps a few bytes for itself.
    const uint32_t most =
        device->description.target.shared_bytes - (backend == &opencl_backend ? 256 : 0);
    write_input();
    OK(launch_flip(flip, BYTES));
    OK(launch_flip(flip, most));
    expect_flipped(2);
    expect_failure(launch_flip(flip, most + 4096), BACKEND_REFUSED, "shared memory");
}

static void runs_a_saved_binary(void) {
    BackendModule *loaded;
    BackendKernel *kernel;
    KernelResources resources;
    OK(backend->load(device, &request, binary.data, binary.length, &loaded, &error));
    OK(backend->find_kernel(loaded, "flip", &kernel, &resources, &error));
    write_input();
    OK(launch_flip(kernel, BYTES));
    expect_flipped(1);
    backend->free_module(loaded);
}

static void fills_and_copies_through_pinned_memory(void **state) {
    (void)state;
    BackendMemory *pinned;
    OK(backend->allocate(device, MEMORY_PINNED, BYTES, &pinned, &error));
    OK(backend->fill(queue, source, 0, "abcd", 4, 16, &error));
    OK(backend->fill(queue, source, 2, "xy", 2, 4, &error));
    OK(backend->fill(queue, source, 7, "-", 1, 3, &error));
    OK(backend->copy(queue, source, 16, source, 1, 3, &error));
    OK(backend->read(queue, pinned->host, source, 0, 19, false, &error));
    OK(backend->finish(queue, &error));
    assert_memory_equal(pinned->host, "abxyxyc---cdabcdbxy", 19);
    backend->free_memory(device, pinned);
}

static void times_work_between_events(void **state) {
    (void)state;
    BackendEvent *start, *end;
    bool reached = false;
    double seconds = 0;
    OK(backend->record_event(queue, &start, &error));
    for (int i = 0; i < 20; i++)
        OK(launch_flip(flip, BYTES));
    OK(backend->record_event(queue, &end, &error));
    OK(backend->queue_after(queue, end, &error));
    OK(backend->query_event(end, true, &reached, &error));
    OK(backend->query_event(start, false, &reached, &error));
    assert_true(reached);
    OK(backend->elapsed(start, end, &seconds, &error));
    assert_true(seconds > 5e-6 && seconds < 60);
    backend->free_event(start);
    backend->free_event(end);
}

static void wraps_its_own_handles(void **state) {
    (void)state;
    BackendDevice *same;
    BackendQueue *same_queue;
    BackendMemory *same_memory;
    OK(backend->wrap_device ? backend->wrap_device(device->native_context, 0, &same, &error)
                            : backend->open(device->description.index, "", &same, &error));
    assert_int_equal(same->description.index, device->description.index);
    OK(backend->wrap_queue(same, backend->native_queue(queue), &same_queue, &error));
    OK(backend->wrap_memory(same, source->native, BYTES, &same_memory, &error));
    assert_true(same_memory->space == source->space && same_memory->address == source->address);
    backend->free_memory(same, same_memory);
    expect_failure(backend->wrap_memory(same, source->native, 1ull << 40, &same_memory, &error),
                   BACKEND_REFUSED, "bytes");
    backend->free_queue(same_queue);
    backend->close(same);
}

static void reports_failures_and_goes_on(void **state) {
    (void)state;
    BackendMemory *huge;
    BackendModule *bad;
    const char text[] = "void f() { no_such_name = 1; }";
    expect_failure(backend->allocate(device, MEMORY_DEVICE, 1ull << 44, &huge, &error),
                   BACKEND_OUT_OF_MEMORY, "cannot allocate");
    expect_failure(backend->build(device, &(BuildRequest){"bad", text, strlen(text), NULL}, &bad,
                                  NULL, &error),
                   BACKEND_BAD_SOURCE, "no_such_name");
    write_input();
    OK(launch_flip(flip, BYTES));
    expect_flipped(1);
}

static void replays_a_graph(void **state) {
    (void)state;
    BackendGraph *graph;
    write_input();
    OK(backend->begin_capture(queue, &error));
    OK(launch_flip(flip, BYTES));
    OK(backend->end_capture(queue, &graph, &error));
    for (int i = 0; i < 3; i++)
        OK(backend->launch_graph(queue, graph, &error));
    expect_flipped(3);
    backend->free_graph(graph);
}

static void leaves_the_current_context(void **state) {
    (void)state;
    CUcontext current = device->native_context;
    nvidia_driver.api.cuCtxGetCurrent(&current);
    assert_null(current);
    nvidia_driver.api.cuCtxPushCurrent(device->native_context);
    OK(launch_flip(flip, BYTES) && backend->finish(queue, &error));
    nvidia_driver.api.cuCtxPopCurrent(&current);
    assert_ptr_equal(current, device->native_context);
}

static void leaves_signals_and_locale(void) {
    for (int number = 1; number < SIGNALS; number++) {
        struct sigaction now;
        sigaction(number, NULL, &now);
        if (now.sa_handler != first_actions[number].sa_handler)
            fail_msg("the handler of signal %d was replaced", number);
    }
    assert_string_equal(setlocale(LC_ALL, NULL), "C");
}

// cmocka sets handlers of its own around each test, and would hide a driver's.
static void run_without_cmocka(void) {
    for (int number = 1; number < SIGNALS; number++)
        sigaction(number, NULL, &first_actions[number]);
    opens_and_builds();
    runs_a_saved_binary();
    leaves_signals_and_locale();
}

int main(void) {
    const struct CMUnitTest everywhere[] = {
        cmocka_unit_test(reaches_the_end_of_shared_memory),
        cmocka_unit_test(fills_and_copies_through_pinned_memory),
        cmocka_unit_test(times_work_between_events),
        cmocka_unit_test(wraps_its_own_handles),
        cmocka_unit_test(reports_failures_and_goes_on),
    };
    const struct CMUnitTest with_graphs[] = {cmocka_unit_test(replays_a_graph)};
    const struct CMUnitTest on_cuda[] = {cmocka_unit_test(leaves_the_current_context)};
    setvbuf(stdout, NULL, _IONBF, 0);
    run_without_cmocka();
    int failed = cmocka_run_group_tests(everywhere, NULL, NULL);
    if (backend->begin_capture)
        failed += cmocka_run_group_tests(with_graphs, NULL, NULL);
    if (backend == &cuda_backend)
        failed += cmocka_run_group_tests(on_cuda, NULL, NULL);
    backend->free_module(module);
    backend->free_memory(device, source);
    backend->free_memory(device, target);
    backend->free_memory(device, box);
    backend->free_queue(queue);
    backend->close(device);
    text_free(&binary);
    return failed;
}
