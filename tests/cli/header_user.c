// Uses, as C and as C++, the header that test_header.py builds.
#include <errno.h>
#include <math.h>
#include <stdio.h>

#include "kernels.h"

static ambi_device *device;
static ambi_program *program;
static ambi_error *error;

static int on_host_memory(void) {
    const kernels_Body bodies[2] = {{1, {1, 2, 3}, {{0, 0}, {0, 7}}, true, 0.5},
                                    {2, {4, 5, 6}, {{0, 0}, {0, 8}}, false, 0.25}};
    const kernels_f32x3 wind = {10, 20, 30};
    const int32_t weights[2] = {100, 200};
    kernels_Body moved[2];
    int32_t sums[3] = {0, 0, 0}, result = 0;
    uint8_t twice[2] = {3, 200};
    if (kernels_move(device, program, bodies, wind, 2.0F, moved, 2, &error) ||
        kernels_load_(device, program, weights, 5, 2, sums, 3, &error) ||
        kernels_answer(device, program, &result, &error) ||
        kernels_double_u8(device, program, twice, 2, &error) ||
        kernels_nothing(device, program, &error))
        return 1;
    printf("%d %g %d %g\n", moved[1].class_, moved[1].pos.z, moved[1].errno_[1][1], moved[1].NULL_);
    printf("%d %d %d %d\n", sums[0], sums[2], result, twice[1]);
    return kernels_load_(device, program, weights, 5, 2, sums, 2, NULL) != AMBI_ERROR_REFUSED;
}

static int on_columns(void) {
    uint8_t x[6] = {1, 2, 3, 4, 5, 6};
    const int64_t strides[2] = {4, 1};
    const kernels_layout layout = {2, {2, 2}, strides, 0};
    const int failed = kernels_double_u8_strided(device, program, x, layout, &error);
    printf("%d %d %d %d %d %d\n", x[0], x[1], x[2], x[3], x[4], x[5]);
    return failed;
}

static int on_buffers(void) {
    const kernels_layout second = {0, {0}, NULL, 1};
    uint8_t bytes[2] = {1, 2};
    ambi_entry *entry = NULL;
    ambi_buffer *buffer = NULL;
    const int failed = kernels_double_u8_prepare(device, program, &entry, &error) ||
                       ambi_buffer_create(device, 2, &buffer, &error) ||
                       ambi_buffer_write(buffer, 0, bytes, 2, NULL, &error) ||
                       kernels_double_u8_launch(entry, NULL, buffer, 2, &error) ||
                       kernels_double_u8_launch(entry, NULL, buffer, 2, &error) ||
                       kernels_double_u8_launch_strided(entry, NULL, buffer, second, &error) ||
                       ambi_buffer_read(buffer, 0, bytes, 2, NULL, &error);
    printf("%d %d\n", bytes[0], bytes[1]);
    ambi_buffer_release(buffer);
    ambi_entry_release(entry);
    return failed;
}

int main(void) {
    const int failed = ambi_device_open(NULL, &device, &error) || kernels_load(&program, &error) ||
                       on_host_memory() || on_columns() || on_buffers();
    if (error)
        fprintf(stderr, "%s\n", ambi_error_message(error));
    else
        printf("%d built\n", (int)ambi_device_counter(device, AMBI_COUNT_BUILDS));
    ambi_error_release(error);
    ambi_program_release(program);
    ambi_device_release(device);
    return failed;
}
