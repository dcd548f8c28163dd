// Eight threads that compile, launch and release at once. test_api.py also runs this under
// ThreadSanitizer.
#include "support.h"

#include <pthread.h>

enum { THREADS = 8, ROUNDS = 20, SMALL_STACK = 512 << 10 };

typedef struct {
    ambi_entry *shared;
    int32_t number;
    ambi_error *error;
    int wrong;
} Worker;

// The default stream, and the device's own plans. A fault must reach the thread that caused it.
static ambi_status call_by_name(Worker *worker) {
    int32_t src[] = {worker->number, 0, 0}, at[] = {0, 0, worker->number % 2 * 9}, y[3] = {0};
    const ambi_status status = ambi_call(
        device, program, "gather",
        ARGS(ambi_array(AMBI_I32, src, 3), ambi_array(AMBI_I32, at, 3), ambi_array(AMBI_I32, y, 3)),
        NULL);
    worker->wrong += worker->number % 2 ? status != AMBI_ERROR_FAULT : y[2] != worker->number;
    return status == AMBI_ERROR_FAULT ? AMBI_OK : status;
}

static void launch_on_own_stream(Worker *worker, ambi_entry *own, ambi_stream *stream) {
    ambi_error **failure = &worker->error;
    ambi_buffer *x = NULL;
    int32_t found[3] = {0};
    if (ambi_buffer_create(device, sizeof found, &x, failure) ||
        ambi_buffer_fill(x, 0, &worker->number, 4, 3, stream, failure) ||
        ambi_entry_launch(worker->shared, stream, ARGS(ints_in(x)), failure) ||
        ambi_entry_launch(own, stream, ARGS(ints_in(x)), failure) ||
        ambi_buffer_read(x, 0, found, sizeof found, stream, failure) ||
        ambi_entry_launch(own, stream, ARGS(ints_in(x)), failure) || found[2] != worker->number + 3)
        worker->wrong++;
    ambi_buffer_release(x);
}

static void *work(void *context) {
    Worker *worker = context;
    ambi_program *source = NULL;
    ambi_entry *own = NULL;
    ambi_stream *stream = NULL;
    if (ambi_compile_file("tests/api/kernels.ambi", NULL, &source, &worker->error) ||
        ambi_entry_prepare(device, source, "bump", NULL, 0, &own, &worker->error) ||
        ambi_stream_create(device, &stream, &worker->error))
        worker->wrong++;
    ambi_program_release(source);
    for (int round = 0; round < ROUNDS && !worker->wrong; round++) {
        launch_on_own_stream(worker, own, stream);
        worker->wrong += call_by_name(worker) != AMBI_OK;
        if (worker->number == 0 && round == ROUNDS / 2)
            ambi_device_trim(device);
    }
    ambi_entry_release(own);
    ambi_entry_release(worker->shared);
    ambi_stream_release(stream);
    return NULL;
}

TEST(eight_threads_share_a_device) {
    ambi_entry *shared = prepare_on(device, "bump_aside");
    // Once it is in the disk cache, eight threads do not each wait for the same build.
    OK(ambi_call(device, program, "bump", ARGS(ambi_array(AMBI_I32, (int32_t[3]){0}, 3)), &error));
    Worker workers[THREADS];
    pthread_t threads[THREADS];
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    if (backend_is("sim"))
        pthread_attr_setstacksize(&attributes, SMALL_STACK);
    for (int i = 0; i < THREADS; i++) {
        workers[i] = (Worker){.shared = ambi_entry_retain(shared), .number = i};
        assert_int_equal(pthread_create(&threads[i], &attributes, work, &workers[i]), 0);
    }
    ambi_entry_release(shared);
    pthread_attr_destroy(&attributes);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < THREADS; i++) {
        error = workers[i].error;
        OK(ambi_error_status(error));
        assert_int_equal(workers[i].wrong, 0);
    }
}

typedef struct {
    ambi_buffer *fed;
    ambi_status status;
} Reader;

static void *read_on_own_stream(void *context) {
    Reader *reader = context;
    ambi_stream *stream = NULL;
    reader->status = ambi_stream_create(device, &stream, NULL);
    if (reader->status == AMBI_OK)
        reader->status = ambi_buffer_read(reader->fed, 0, &(int32_t){0}, 4, stream, NULL);
    ambi_stream_release(stream);
    return NULL;
}

TEST(one_of_many_readers_gets_a_fault_while_its_stream_is_dropped) {
    ambi_stream *stream = NULL;
    ambi_event *done = NULL;
    ambi_entry *gather = prepare_on(device, "gather");
    ambi_buffer *at = buffer_on(device, NULL, 12), *y = buffer_on(device, NULL, 12);
    OK(ambi_stream_create(device, &stream, &error));
    OK(ambi_buffer_write(at, 0, INTS(0, 9, 1), stream, &error));
    OK(ambi_entry_launch(gather, stream, ARGS(ints_in(at), ints_in(at), ints_in(y)), &error));
    OK(ambi_event_record(stream, &done, &error));
    OK(ambi_event_wait(done, &error));
    Reader readers[THREADS];
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        readers[i].fed = y;
        assert_int_equal(pthread_create(&threads[i], NULL, read_on_own_stream, &readers[i]), 0);
    }
    ambi_stream_release(stream);
    int faults = 0;
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        faults += readers[i].status == AMBI_ERROR_FAULT;
    }
    assert_int_equal(faults, 1);
    ambi_event_release(done);
    ambi_entry_release(gather);
    ambi_buffer_release(at);
    ambi_buffer_release(y);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(eight_threads_share_a_device),
        cmocka_unit_test(one_of_many_readers_gets_a_fault_while_its_stream_is_dropped),
    };
    return RUN_TESTS(tests);
}
