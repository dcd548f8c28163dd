// What the tests of the C API share: the device that AMBI_DEVICE names, and kernels.ambi.
#ifndef AMBI_TESTS_API_SUPPORT_H
#define AMBI_TESTS_API_SUPPORT_H

#include <ambi.h>

#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#ifdef _WIN32
#define flock(file, how) 0
#else
#include <sys/file.h>
#endif

#include <cmocka.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
// The two parameters `args` and `count`.
#define ARGS(...) (ambi_arg[]){__VA_ARGS__}, COUNT(((ambi_arg[]){__VA_ARGS__}))
#define TEST(name) static void name(__attribute__((unused)) void **state)

static ambi_device *device;
static ambi_program *program;
static ambi_error *error;

// Both take a call whose last argument is `&error`.
#define OK(call) expect_status((call), AMBI_OK, "", __FILE__, __LINE__)
#define FAILS(call, status, words) expect_status((call), (status), (words), __FILE__, __LINE__)

static inline void expect_status(ambi_status found, ambi_status wanted, const char *words,
                                 const char *file, int line) {
    const char *message = error ? ambi_error_message(error) : "";
    const bool is_right =
        found == wanted && ambi_error_status(error) == wanted && strstr(message, words);
    if (!is_right)
        print_error("wanted status %d with \"%s\", but got %d: %s\n", wanted, words, found,
                    message);
    ambi_error_release(error);
    error = NULL;
    if (!is_right)
        _fail(file, line);
}

static inline int open_shared(__attribute__((unused)) void **state) {
    OK(ambi_device_open(NULL, &device, &error));
    OK(ambi_compile_file("tests/api/kernels.ambi", NULL, &program, &error));
    return 0;
}

static inline int release_shared(__attribute__((unused)) void **state) {
    ambi_program_release(program);
    ambi_device_release(device);
    return 0;
}

#define RUN_TESTS(tests) cmocka_run_group_tests(tests, open_shared, release_shared)

static inline int64_t device_number(ambi_info_number key) {
    return ambi_device_info_number(ambi_device_get_info(device), key);
}

static inline bool backend_is(const char *name) {
    return strcmp(ambi_device_info_text(ambi_device_get_info(device), AMBI_INFO_BACKEND), name) ==
           0;
}

// One of the drivers in tests/drivers, which run no kernel.
static inline bool is_stand_in(void) {
    const ambi_device_info *info = ambi_device_get_info(device);
    return strcmp(ambi_device_info_text(info, AMBI_INFO_NAME), "stand-in") == 0 ||
           strcmp(ambi_device_info_text(info, AMBI_INFO_PLATFORM), "Stand-in") == 0;
}

// Programs that fill much of a GPU take turns, each until it exits.
static inline void wait_for_turn_on_gpu(void) {
    static int lock = -1;
    if (lock < 0 && device_number(AMBI_INFO_IS_GPU)) {
        lock = open("tests/api/kernels.ambi", O_RDONLY);
        assert_int_equal(flock(lock, LOCK_EX), 0);
    }
}

static inline ambi_entry *prepare_on(ambi_device *owner, const char *name) {
    ambi_entry *entry = NULL;
    OK(ambi_entry_prepare(owner, program, name, NULL, 0, &entry, &error));
    return entry;
}

static inline ambi_buffer *buffer_on(ambi_device *owner, const void *data, uint64_t size) {
    ambi_buffer *buffer = NULL;
    OK(ambi_buffer_create(owner, size, &buffer, &error));
    if (data)
        OK(ambi_buffer_write(buffer, 0, data, size, NULL, &error));
    return buffer;
}

#define INTS(...) (int32_t[]){__VA_ARGS__}, sizeof((int32_t[]){__VA_ARGS__})

static inline void expect_contents(ambi_buffer *buffer, ambi_stream *stream, const void *wanted,
                                   size_t size) {
    void *found = malloc(size);
    OK(ambi_buffer_read(buffer, 0, found, size, stream, &error));
    assert_memory_equal(found, wanted, size);
    free(found);
}

static inline void expect_bytes(const void *found, const void *wanted, size_t size) {
    assert_memory_equal(found, wanted, size);
}

// The whole of a buffer, as i32.
static inline ambi_arg ints_in(ambi_buffer *buffer) {
    return ambi_view(AMBI_I32, buffer, (int64_t)(ambi_buffer_size(buffer) / sizeof(int32_t)));
}

#endif
