// Launches past 2^31 and 2^32 elements, where a GPU has the memory. Every element is checked on the
// device, and since that check shares Ambi's indexing, some are also checked on the host.
#include "support.h"

static const char SOURCE[] =
    "kernel mark(out x: u8[n]) for i in n { x[i] = u8(i % 251); }\n"
    "kernel ramp(k: i64, out x: f32[n]) for i in n { x[i] = f32(i % 1000003 * k); }\n"
    "kernel subtract(in a: f32[n], in b: f32[n], out c: f32[n]) for i in n { c[i] = a[i] - b[i]; "
    "}\n"
    "kernel count_right[T: number](period: i64, k: i64, in x: T[n], inout right: i64)\n"
    "    for part in ceil_div(n, 4096)\n"
    "{\n"
    "    var count: i64;\n"
    "    for i in part * 4096..min(n, (part + 1) * 4096) { count += i64(x[i] == T(i % period * "
    "k)); }\n"
    "    atomic_add(right, count);\n"
    "}\n";

static ambi_program *large;

static void run(const char *entry, const ambi_arg *args, size_t count) {
    if (!large)
        OK(ambi_compile("large.ambi", SOURCE, NULL, &large, &error));
    OK(ambi_call(device, large, entry, args, count, &error));
}

static void need_room(int64_t buffers, int64_t bytes) {
    ambi_device_trim(device);
    if (!device_number(AMBI_INFO_IS_GPU) || bytes > device_number(AMBI_INFO_MAX_ALLOCATION) ||
        buffers * bytes > device_number(AMBI_INFO_MEMORY_BYTES) / 4 * 3)
        skip();
    wait_for_turn_on_gpu();
}

static void expect_all_right(ambi_arg x, int64_t period, int64_t k) {
    int64_t right = 0;
    run("count_right", ARGS(ambi_int(period), ambi_int(k), x, ambi_array(AMBI_I64, &right, 1)));
    assert_int_equal(right, x.shape[0]);
}

static void mark_bytes(int64_t count) {
    ambi_buffer *x = buffer_on(device, NULL, (uint64_t)count);
    OK(ambi_buffer_fill(x, 0, "\xFF", 1, (uint64_t)count, NULL, &error));
    run("mark", ARGS(ambi_view(AMBI_U8, x, count)));
    expect_all_right(ambi_view(AMBI_U8, x, count), 251, 1);
    for (int64_t i = count - 1; i >= 0; i -= count / 61) {
        uint8_t found = 0;
        OK(ambi_buffer_read(x, (uint64_t)i, &found, 1, NULL, &error));
        assert_int_equal(found, i % 251);
    }
    ambi_buffer_release(x);
}

static void subtract_floats(int64_t count) {
    ambi_arg views[3];
    for (int i = 0; i < 3; i++)
        views[i] = ambi_view(AMBI_F32, buffer_on(device, NULL, (uint64_t)count * 4), count);
    run("ramp", ARGS(ambi_int(5), views[0]));
    run("ramp", ARGS(ambi_int(2), views[1]));
    run("subtract", views, 3);
    expect_all_right(views[2], 1000003, 3);
    for (int64_t i = count - 1; i >= 0; i -= count / 61) {
        float found = 0;
        OK(ambi_buffer_read(views[2].buffer, (uint64_t)i * 4, &found, 4, NULL, &error));
        assert_true(found == (float)(i % 1000003 * 3));
    }
    for (int i = 0; i < 3; i++)
        ambi_buffer_release(views[i].buffer);
}

TEST(the_same_work_is_right_when_small) {
    mark_bytes(10001);
    if (!backend_is("opencl") || device_number(AMBI_INFO_IS_GPU))
        subtract_floats(10001);
}

TEST(a_kernel_covers_more_than_2_to_the_32_elements) {
    const int64_t count = (1LL << 32) + 100003;
    need_room(1, count);
    mark_bytes(count);
}

TEST(arrays_of_3_3_billion_floats_are_subtracted) {
    const int64_t count = 3300000000;
    need_room(3, count * 4);
    subtract_floats(count);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_same_work_is_right_when_small),
        cmocka_unit_test(a_kernel_covers_more_than_2_to_the_32_elements),
        cmocka_unit_test(arrays_of_3_3_billion_floats_are_subtracted),
    };
    const int failures = RUN_TESTS(tests);
    ambi_program_release(large);
    return failures;
}
