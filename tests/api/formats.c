// What users keep from an earlier release still works. The files in stored/ are never rewritten: a
// new version of a format adds one. tests/unit/cache.c reads the cache's.
#include "support.h"

#include <stdio.h>

static void expect_tuning(const char *path) {
    ambi_device *sim = NULL;
    ambi_tuning *tuning = NULL;
    int32_t x = 0;
    OK(ambi_device_open("sim", &sim, &error));
    OK(ambi_tuning_load(path, &tuning, &error));
    OK(ambi_device_set_tuning(sim, tuning, &error));
    OK(ambi_call(sim, program, "stride", ARGS(ambi_array(AMBI_I32, &x, 1)), &error));
    assert_int_equal(x, 4);
    ambi_tuning_release(tuning);
    ambi_device_release(sim);
}

TEST(tuning_files_of_each_version_apply) {
    expect_tuning("tests/api/stored/tuning-1.txt");
    expect_tuning("tests/api/stored/tuning-2.txt");
}

// They are for `sm_90`, from a kernel that is not this program's, as if the emitted text had since
// changed. So they must be accepted, and then passed over.
TEST(binaries_of_version_1_attach) {
    enum { VERSION_AT = 7 };
    char bytes[1024];
    FILE *file = fopen("tests/api/stored/binaries-1.bin", "rb");
    assert_non_null(file);
    const size_t size = fread(bytes, 1, sizeof bytes, file);
    fclose(file);
    OK(ambi_binaries_attach(program, bytes, size, &error));
    int32_t x[] = {1, 2, 3};
    OK(ambi_call(device, program, "bump", ARGS(ambi_array(AMBI_I32, x, 3)), &error));
    expect_bytes(x, INTS(2, 3, 4));
    bytes[VERSION_AT] = '9';
    FAILS(ambi_binaries_attach(program, bytes, size, &error), AMBI_ERROR_USAGE, "this version");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tuning_files_of_each_version_apply),
        cmocka_unit_test(binaries_of_version_1_attach),
    };
    return RUN_TESTS(tests);
}
