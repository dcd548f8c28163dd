// Ahead-of-time binaries.
#include "support.h"

static ambi_bytes *build_ahead(const char *arch) {
    const char *entries[] = {"bump_aside", "double[i32]", "add_up"};
    ambi_bytes *binaries = NULL;
    const ambi_status status =
        ambi_binaries_build(program, arch, entries, COUNT(entries), &binaries, &error);
    if (status == AMBI_ERROR_NO_DEVICE) {
        FAILS(status, status, "NVRTC");
        skip();
    }
    OK(status);
    return binaries;
}

TEST(what_cannot_be_built_ahead_is_refused) {
    ambi_bytes *binaries = NULL;
    const char *entry = "add_steps";
    FAILS(ambi_binaries_build(program, "mi300", NULL, 0, &binaries, &error), AMBI_ERROR_NOT_FOUND,
          "mi300");
    FAILS(ambi_binaries_build(program, "gfx90a", &entry, 1, &binaries, &error), AMBI_ERROR_COMPILE,
          "so `add_steps` needs hiprtc");
    FAILS(ambi_binaries_build(program, "sm_90", &entry, 1, &binaries, &error), AMBI_ERROR_COMPILE,
          "so `add_steps` needs NVRTC");
    FAILS(ambi_binaries_attach(program,
                               "\x7F"
                               "ELF....",
                               8, &error),
          AMBI_ERROR_USAGE, "format");
}

TEST(damaged_binaries_are_refused) {
    if (!backend_is("sim"))
        skip();
    ambi_bytes *binaries = build_ahead("sm_90");
    const size_t size = ambi_bytes_size(binaries);
    char *copy = memcpy(malloc(size), ambi_bytes_data(binaries), size);
    assert_true(size > 2000);
    FAILS(ambi_binaries_attach(program, copy, size - 1, &error), AMBI_ERROR_USAGE, "damaged");
    copy[size / 2] ^= 1;
    FAILS(ambi_binaries_attach(program, copy, size, &error), AMBI_ERROR_USAGE, "damaged");
    copy[size / 2] ^= 1;
    OK(ambi_binaries_attach(program, copy, size, &error));
    free(copy);
    ambi_bytes_release(binaries);
}

TEST(attached_binaries_serve_any_arguments) {
    if (backend_is("opencl") || backend_is("sim"))
        skip();
    ambi_bytes *binaries =
        build_ahead(ambi_device_info_text(ambi_device_get_info(device), AMBI_INFO_ARCH));
    OK(ambi_binaries_attach(program, ambi_bytes_data(binaries), ambi_bytes_size(binaries), &error));
    ambi_bytes_release(binaries);
    enum { MANY = 1 << 22 };
    ambi_buffer *x = buffer_on(device, NULL, (uint64_t)4 * MANY);
    OK(ambi_buffer_fill(x, 0, INTS(1), MANY, NULL, &error));
    const ambi_arg misaligned = ambi_at(ambi_view(AMBI_I32, x, 2), 4);
    OK(ambi_call(device, program, "bump_aside", ARGS(ints_in(x)), &error));
    OK(ambi_call(device, program, "double", ARGS(ints_in(x), ints_in(x)), &error));
    OK(ambi_call(device, program, "double", ARGS(misaligned, misaligned), &error));
    expect_contents(x, NULL, INTS(-2, 12, 12, 6));
    assert_int_equal(ambi_device_counter(device, AMBI_COUNT_BUILDS), 0);
    // A CPU's code is the same at any alignment.
    assert_int_equal(ambi_device_counter(device, AMBI_COUNT_LOADS), backend_is("cpu") ? 2 : 3);

    const ambi_arg evens = ambi_strided(ambi_view(AMBI_I32, x, 2), (int64_t[]){8});
    const ambi_arg odds_back = ambi_at(ambi_strided(evens, (int64_t[]){-8}), 12);
    OK(ambi_call(device, program, "double", ARGS(evens, odds_back), &error));
    OK(ambi_call(device, program, "double", ARGS(evens, evens), &error));
    OK(ambi_call(device, program, "bump_aside", ARGS(odds_back), &error));
    expect_contents(x, NULL, INTS(-4, 26, 24, -1, 6));

    float total = 2;
    OK(ambi_buffer_fill(x, 0, &(float){0.25F}, sizeof total, MANY, NULL, &error));
    OK(ambi_call(device, program, "add_up",
                 ARGS(ambi_view(AMBI_F32, x, MANY - 4), ambi_array(AMBI_F32, &total, 1)), &error));
    assert_true(total == MANY * 0.25 + 1);
    assert_int_equal(ambi_device_counter(device, AMBI_COUNT_BUILDS), 0);
    ambi_buffer_release(x);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_cannot_be_built_ahead_is_refused),
        cmocka_unit_test(damaged_binaries_are_refused),
        cmocka_unit_test(attached_binaries_serve_any_arguments),
    };
    setenv("AMBI_CACHE", "off", 1); // so that a load can only be of an attached binary
    return RUN_TESTS(tests);
}
