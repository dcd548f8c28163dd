// Contexts, queues and memory that belong to the caller's own OpenCL, CUDA or HIP code.
#include "driver.h"

static void count_call(void *context) {
    ++*(int *)context;
}

// Adds 1 to the second of four i32 and those after it, and leaves the work queued.
static void bump_foreign(ambi_device *owner, void *queue, void *memory, ambi_stream **stream,
                         int *done) {
    ambi_buffer *buffer = NULL, *twin = NULL;
    FAILS(ambi_buffer_wrap(owner, memory, 1 << 30, count_call, done, &buffer, &error),
          AMBI_ERROR_UNSUPPORTED, "");
    OK(ambi_stream_wrap(owner, queue, stream, &error));
    OK(ambi_buffer_wrap(owner, memory, 16, count_call, done, &buffer, &error));
    OK(ambi_buffer_wrap(owner, memory, 16, NULL, NULL, &twin, &error));
    assert_ptr_equal(ambi_stream_native(*stream), queue);
    assert_ptr_equal(ambi_buffer_native(buffer, NULL), memory);
    FAILS(ambi_call(owner, program, "gather", ARGS(ints_in(buffer), ints_in(buffer), ints_in(twin)),
                    &error),
          AMBI_ERROR_REFUSED, "overlap");
    ambi_entry *bump = prepare_on(owner, "bump");
    OK(ambi_entry_launch(bump, *stream, ARGS(ambi_at(ambi_view(AMBI_I32, buffer, 3), 4)), &error));
    ambi_entry_release(bump);
    ambi_buffer_release(twin);
    ambi_buffer_release(buffer);
    assert_int_equal(*done, 0);
}

static void finish_foreign(ambi_device *owner, ambi_stream *stream, const int *done) {
    OK(ambi_stream_wait(stream, &error));
    assert_int_equal(*done, 1);
    ambi_stream_release(stream);
    ambi_device_release(owner);
}

TEST(opencl_objects_are_used_in_place) {
    enum { READ_WRITE_COPY = 1 | 1 << 5 };
    load_driver("opencl", "libOpenCL.so.1");
    void *id = (void *)ambi_device_native_id(device);
    int32_t x[] = {1, 2, 3, 4};
    void *context = DRIVER(void *, clCreateContext, void *, unsigned, void **, void *, void *,
                           int *)(NULL, 1, &id, NULL, NULL, NULL);
    void *queue =
        DRIVER(void *, clCreateCommandQueue, void *, void *, uint64_t, int *)(context, id, 0, NULL);
    void *memory = DRIVER(void *, clCreateBuffer, void *, uint64_t, size_t, void *,
                          int *)(context, READ_WRITE_COPY, sizeof x, x, NULL);

    ambi_device *wrapped = NULL;
    ambi_stream *stream = NULL;
    ambi_buffer *stray = NULL;
    int done = 0;
    FAILS(ambi_buffer_wrap(device, memory, 16, NULL, NULL, &stray, &error), AMBI_ERROR_UNSUPPORTED,
          "context");
    OK(ambi_device_wrap_opencl(context, NULL, &wrapped, &error));
    assert_ptr_equal(ambi_device_native_context(wrapped), context);
    bump_foreign(wrapped, queue, memory, &stream, &done);
    assert_int_equal(DRIVER(int, clEnqueueReadBuffer, void *, void *, unsigned, size_t, size_t,
                            void *, unsigned, void *,
                            void *)(queue, memory, 1, 0, sizeof x, x, 0, NULL, NULL),
                     0);
    expect_bytes(x, INTS(1, 3, 4, 5));
    finish_foreign(wrapped, stream, &done);

    assert_int_equal(DRIVER(int, clReleaseMemObject, void *)(memory), 0);
    assert_int_equal(DRIVER(int, clReleaseCommandQueue, void *)(queue), 0);
    assert_int_equal(DRIVER(int, clReleaseContext, void *)(context), 0);
}

// A driver may work in that very memory, where a wide access would then be misaligned.
TEST(a_cl_mem_over_misaligned_host_memory_is_refused) {
    enum { READ_WRITE_IN_PLACE = 1 | 1 << 3, LENGTH = 1 << 16 };
    static _Alignas(16) int32_t x[LENGTH + 4];
    load_driver("opencl", "libOpenCL.so.1");
    for (int skipped = 1; skipped <= 4; skipped += 3) {
        void *memory = DRIVER(void *, clCreateBuffer, void *, uint64_t, size_t, void *,
                              int *)(ambi_device_native_context(device), READ_WRITE_IN_PLACE,
                                     LENGTH * sizeof *x, x + skipped, NULL);
        ambi_buffer *buffer = NULL;
        FAILS(ambi_buffer_wrap(device, memory, LENGTH * sizeof *x, NULL, NULL, &buffer, &error),
              skipped == 4 ? AMBI_OK : AMBI_ERROR_UNSUPPORTED, skipped == 4 ? "" : "16 bytes");
        ambi_buffer_release(buffer);
        assert_int_equal(DRIVER(int, clReleaseMemObject, void *)(memory), 0);
    }
}

static ambi_buffer *wrap_with_flags(uint64_t flags) {
    enum { COPY_HOST_PTR = 1 << 5 };
    int32_t x[] = {1, 2, 3, 4};
    void *memory = DRIVER(void *, clCreateBuffer, void *, uint64_t, size_t, void *, int *)(
        ambi_device_native_context(device), flags | COPY_HOST_PTR, sizeof x, x, NULL);
    ambi_buffer *buffer = NULL;
    OK(ambi_buffer_wrap(device, memory, sizeof x, NULL, NULL, &buffer, &error));
    assert_int_equal(DRIVER(int, clReleaseMemObject, void *)(memory), 0);
    return buffer;
}

static ambi_status call_on(const char *entry, ambi_buffer *x, ambi_buffer *y) {
    const ambi_arg args[] = {ints_in(x), ints_in(y)};
    return ambi_call(device, program, entry, args, y ? 2 : 1, &error);
}

TEST(kernels_keep_to_the_flags_of_a_cl_mem) {
    enum { WRITE_ONLY = 2, READ_ONLY = 4 };
    load_driver("opencl", "libOpenCL.so.1");
    ambi_buffer *source = wrap_with_flags(READ_ONLY), *sink = wrap_with_flags(WRITE_ONLY);
    FAILS(call_on("bump", source, NULL), AMBI_ERROR_REFUSED, "CL_MEM_READ_ONLY");
    FAILS(call_on("shift", sink, source), AMBI_ERROR_REFUSED, "CL_MEM_READ_ONLY");
    FAILS(call_on("bump", sink, NULL), AMBI_ERROR_REFUSED, "CL_MEM_WRITE_ONLY");
    OK(ambi_buffer_write(source, 0, INTS(5, 6, 7), NULL, &error));
    OK(call_on("double", source, sink));
    OK(call_on("evens", sink, NULL));
    expect_contents(sink, NULL, INTS(1, 12, 1, 8));
    ambi_buffer_release(source);
    ambi_buffer_release(sink);
}

TEST(the_host_keeps_to_the_flags_of_a_cl_mem) {
    enum { HOST_WRITE_ONLY = 1 << 7, HOST_READ_ONLY = 1 << 8, HOST_NO_ACCESS = 1 << 9 };
    load_driver("opencl", "libOpenCL.so.1");
    ambi_buffer *plain = buffer_on(device, NULL, 16);
    for (uint64_t flag = HOST_WRITE_ONLY; flag <= HOST_NO_ACCESS; flag *= 2) {
        ambi_buffer *buffer = wrap_with_flags(flag);
        int32_t one = 0;
        FAILS(ambi_buffer_read(buffer, 0, &one, sizeof one, NULL, &error),
              flag == HOST_READ_ONLY ? AMBI_OK : AMBI_ERROR_USAGE, "");
        FAILS(ambi_buffer_write(buffer, 0, &one, sizeof one, NULL, &error),
              flag == HOST_WRITE_ONLY ? AMBI_OK : AMBI_ERROR_USAGE, "");
        OK(ambi_buffer_fill(buffer, 0, INTS(7, 8), 2, NULL, &error));
        OK(call_on("shift", buffer, plain));
        expect_contents(plain, NULL, INTS(7, 8, 7, 8));
        ambi_buffer_release(buffer);
    }
    ambi_buffer_release(plain);
}

static void *current_context(void) {
    void *context = &driver;
    assert_int_equal(DRIVER(int, cuCtxGetCurrent, void **)(&context), 0);
    return context;
}

static int current_device(void) {
    int id = -1;
    assert_int_equal(DRIVER(int, hipGetDevice, int *)(&id), 0);
    return id;
}

static void bump_in_current_context(ambi_device *owner, bool on_stream_zero) {
    int32_t x[] = {1, 2, 3, 4};
    void *queue = NULL, *memory = NULL;
    if (!on_stream_zero)
        assert_int_equal(DRIVER(int, cuStreamCreate, void **, unsigned)(&queue, 1), 0);
    assert_int_equal(DRIVER(int, cuMemAlloc_v2, void **, size_t)(&memory, sizeof x), 0);
    assert_int_equal(DRIVER(int, cuMemcpyHtoDAsync_v2, void *, void *, size_t,
                            void *)(memory, x, sizeof x, queue),
                     0);
    ambi_stream *stream = NULL;
    int done = 0;
    bump_foreign(owner, queue, memory, &stream, &done);
    assert_int_equal(DRIVER(int, cuMemcpyDtoHAsync_v2, void *, void *, size_t,
                            void *)(x, memory, sizeof x, queue),
                     0);
    assert_int_equal(DRIVER(int, cuStreamSynchronize, void *)(queue), 0);
    expect_bytes(x, INTS(1, 3, 4, 5));
    finish_foreign(owner, stream, &done);
    assert_int_equal(DRIVER(int, cuMemFree_v2, void *)(memory), 0);
    if (queue)
        assert_int_equal(DRIVER(int, cuStreamDestroy_v2, void *)(queue), 0);
}

TEST(cuda_objects_are_used_in_place) {
    load_driver("cuda", "libcuda.so.1");
    const int id = (int)ambi_device_native_id(device);
    OK(ambi_call(device, program, "bump", ARGS(ambi_array(AMBI_I32, (int32_t[3]){0}, 3)), &error));
    assert_null(current_context());

    void *context = NULL;
    assert_int_equal(DRIVER(int, cuDevicePrimaryCtxRetain, void **, int)(&context, id), 0);
    assert_ptr_equal(ambi_device_native_context(device), context);
    assert_int_equal(DRIVER(int, cuCtxSetCurrent, void *)(context), 0);
    bump_in_current_context(ambi_device_retain(device), false);
    bump_in_current_context(ambi_device_retain(device), true);
    assert_ptr_equal(current_context(), context);
    assert_int_equal(DRIVER(int, cuCtxSetCurrent, void *)(NULL), 0);
    assert_int_equal(DRIVER(int, cuDevicePrimaryCtxRelease_v2, int)(id), 0);

    ambi_device *wrapped = NULL;
    assert_int_equal(DRIVER(int, cuCtxCreate_v2, void **, unsigned, int)(&context, 0, id), 0);
    OK(ambi_device_wrap_cuda(context, &wrapped, &error));
    bump_in_current_context(wrapped, false);
    assert_ptr_equal(current_context(), context);
    assert_int_equal(DRIVER(int, cuCtxDestroy_v2, void *)(context), 0);
}

TEST(hip_objects_are_used_in_place) {
    load_hip();
    assert_null(ambi_device_native_context(device));
    assert_int_equal(DRIVER(int, hipSetDevice, int)((int)ambi_device_native_id(device)), 0);
    bump_in_current_context(ambi_device_retain(device), false);
    bump_in_current_context(ambi_device_retain(device), true);
}

// PyTorch would take it for a failure of its own next launch.
TEST(no_failure_is_left_for_hips_other_users) {
    load_hip();
    ambi_buffer *buffer = NULL, *own = buffer_on(device, NULL, 256);
    FAILS(ambi_buffer_wrap(device, &buffer, 8, NULL, NULL, &buffer, &error), AMBI_ERROR_UNSUPPORTED,
          "not to memory that HIP");
    assert_int_equal(DRIVER(int, hipGetLastError, void)(), 0);
    FAILS(ambi_buffer_wrap(device, ambi_buffer_native(own, NULL), 1ull << 40, NULL, NULL, &buffer,
                           &error),
          AMBI_ERROR_UNSUPPORTED, "bytes from the pointer on");
    assert_int_equal(DRIVER(int, hipGetLastError, void)(), 0);
    FAILS(ambi_buffer_create_pinned(device, 1ull << 44, &buffer, &error), AMBI_ERROR_MEMORY, "");
    assert_int_equal(DRIVER(int, hipGetLastError, void)(), 0);
    ambi_buffer_release(own);
}

TEST(hips_current_device_is_left_and_its_objects_are_refused) {
    load_hip();
    int count = 0;
    assert_int_equal(DRIVER(int, hipGetDeviceCount, int *)(&count), 0);
    if (count < 2)
        skip();
    const int other = !ambi_device_native_id(device);
    void *queue = NULL, *memory = NULL;
    assert_int_equal(DRIVER(int, hipSetDevice, int)(other), 0);
    assert_int_equal(DRIVER(int, cuStreamCreate, void **, unsigned)(&queue, 1), 0);
    assert_int_equal(DRIVER(int, cuMemAlloc, void **, size_t)(&memory, 16), 0);
    ambi_stream *stream = NULL;
    ambi_buffer *buffer = NULL;
    FAILS(ambi_stream_wrap(device, queue, &stream, &error), AMBI_ERROR_UNSUPPORTED, "another");
    FAILS(ambi_buffer_wrap(device, memory, 16, NULL, NULL, &buffer, &error), AMBI_ERROR_UNSUPPORTED,
          "memory of hip:");
    int32_t x[] = {1, 2};
    ambi_entry *bump = prepare_on(device, "bump");
    OK(ambi_stream_wrap(device, NULL, &stream, &error));
    OK(ambi_entry_call(bump, stream, ARGS(ambi_array(AMBI_I32, x, 2)), &error));
    expect_bytes(x, INTS(2, 3));
    ambi_entry_release(bump);
    ambi_stream_release(stream);
    assert_int_equal(current_device(), other);
    assert_int_equal(DRIVER(int, cuMemFree, void *)(memory), 0);
    assert_int_equal(DRIVER(int, cuStreamDestroy, void *)(queue), 0);
}

static void add_in(const ambi_program *adder, void *memory) {
    float sum = 0;
    ambi_buffer *buffer = NULL;
    OK(ambi_buffer_wrap(device, memory, sizeof sum, NULL, NULL, &buffer, &error));
    OK(ambi_buffer_write(buffer, 0, &sum, sizeof sum, NULL, &error));
    OK(ambi_call(device, adder, "add", ARGS(ambi_view(AMBI_F32, buffer, 1)), &error));
    expect_contents(buffer, NULL, &(float){150}, sizeof sum);
    ambi_buffer_release(buffer);
}

// Some cards' own atomic sum of floats does nothing in the last two.
TEST(floats_add_up_in_each_kind_of_hips_memory) {
    enum { FINE_GRAINED = 1 };
    load_hip();
    void *plain = NULL, *fine = NULL, *host = NULL;
    assert_int_equal(DRIVER(int, hipMalloc, void **, size_t)(&plain, 4), 0);
    assert_int_equal(
        DRIVER(int, hipExtMallocWithFlags, void **, size_t, unsigned)(&fine, 4, FINE_GRAINED), 0);
    assert_int_equal(DRIVER(int, hipHostMalloc, void **, size_t, unsigned)(&host, 4, 0), 0);
    for (int is_ahead = 0; is_ahead <= 1; is_ahead++) {
        ambi_program *adder = NULL;
        ambi_bytes *binaries = NULL;
        const char *source =
            "kernel add(inout sum: f32[1]) for i in 100 { atomic_add(sum[0], 1.5); }";
        const char *arch = ambi_device_info_text(ambi_device_get_info(device), AMBI_INFO_ARCH);
        OK(ambi_compile("add.ambi", source, NULL, &adder, &error));
        if (is_ahead) {
            OK(ambi_binaries_build(adder, arch, NULL, 0, &binaries, &error));
            OK(ambi_binaries_attach(adder, ambi_bytes_data(binaries), ambi_bytes_size(binaries),
                                    &error));
        }
        add_in(adder, plain);
        add_in(adder, fine);
        add_in(adder, host);
        ambi_bytes_release(binaries);
        ambi_program_release(adder);
    }
    assert_int_equal(DRIVER(int, hipFree, void *)(plain) || DRIVER(int, hipFree, void *)(fine), 0);
    assert_int_equal(DRIVER(int, hipHostFree, void *)(host), 0);
}

TEST(sim_has_nothing_native) {
    ambi_device *sim = NULL;
    ambi_stream *stream = NULL;
    ambi_buffer *buffer = NULL;
    OK(ambi_device_open("sim", &sim, &error));
    assert_null(ambi_device_native_context(sim));
    FAILS(ambi_stream_wrap(sim, NULL, &stream, &error), AMBI_ERROR_UNSUPPORTED, "sim");
    FAILS(ambi_buffer_wrap(sim, &stream, 8, NULL, NULL, &buffer, &error), AMBI_ERROR_UNSUPPORTED,
          "sim");
    ambi_device_release(sim);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(opencl_objects_are_used_in_place),
        cmocka_unit_test(a_cl_mem_over_misaligned_host_memory_is_refused),
        cmocka_unit_test(kernels_keep_to_the_flags_of_a_cl_mem),
        cmocka_unit_test(the_host_keeps_to_the_flags_of_a_cl_mem),
        cmocka_unit_test(cuda_objects_are_used_in_place),
        cmocka_unit_test(hip_objects_are_used_in_place),
        cmocka_unit_test(no_failure_is_left_for_hips_other_users),
        cmocka_unit_test(floats_add_up_in_each_kind_of_hips_memory),
        cmocka_unit_test(hips_current_device_is_left_and_its_objects_are_refused),
        cmocka_unit_test(sim_has_nothing_native),
    };
    return RUN_TESTS(tests);
}
