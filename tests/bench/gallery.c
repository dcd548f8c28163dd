// Times two of the examples as they stand: Life beside its baseline, and the scatter plot.
#include "baselines.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { COLUMNS = 5, PLOT_HEIGHT = 720, PLOT_WIDTH = 1080 };

static void time_life(ambi_device *device, BenchRun *launch_baseline, int32_t side) {
    const int64_t cells = (int64_t)side * side;
    ambi_buffer *board = bench_random(device, AMBI_U8, cells, 0, 2, 0);
    ambi_buffer *next = bench_buffer(device, (uint64_t)cells);
    ambi_buffer *expected = bench_buffer(device, (uint64_t)cells);
    Baseline baseline = {.device = device,
                         .name = "life",
                         .groups = {(uint32_t)side / 64, (uint32_t)side / 4, 1},
                         .threads = {64, 4},
                         .arguments = {{board}, {expected}, {.value.i = side}, {.value.i = side}},
                         .argument_count = 4};
    const double baseline_seconds = bench_time(device, launch_baseline, &baseline);
    ambi_program *program = bench_compile("examples/life.ambi", false);
    const ambi_arg args[] = {ambi_matrix(ambi_view(AMBI_BOOL, board, 0), side, side),
                             ambi_matrix(ambi_view(AMBI_BOOL, next, 0), side, side)};
    const double seconds = bench_time_entry(device, program, "life", args, 2);
    if (bench_mismatches(AMBI_U8, next, expected, cells, 0))
        bench_fail("life: the next generation differs from the baseline's");
    printf("\nLife, %d x %d: %.0f generations a second, and its baseline %.0f\n", side, side,
           1 / seconds, 1 / baseline_seconds);
    ambi_program_release(program);
    ambi_buffer_release(board);
    ambi_buffer_release(next);
    ambi_buffer_release(expected);
}

// The same data must give the same pixels on sim, which draws one mark at a time.
static void check_plot(ambi_program *program, int64_t marks, ambi_buffer *picture) {
    const size_t size = ambi_buffer_size(picture);
    char *pixels = malloc(2 * size);
    if (!pixels)
        bench_fail("out of memory");
    bench_check(ambi_buffer_read(picture, 0, pixels, size, NULL, bench_error()));
    ambi_device *sim = NULL;
    bench_check(ambi_device_open("sim:races=off", &sim, bench_error()));
    const ambi_arg args[] = {ambi_int(marks), ambi_matrix(ambi_struct_array(3, pixels + size, 0),
                                                          PLOT_HEIGHT, PLOT_WIDTH)};
    bench_check(ambi_call(sim, program, "demo", args, 2, bench_error()));
    if (memcmp(pixels, pixels + size, size) != 0)
        bench_fail("scatter: the picture differs from sim's");
    ambi_device_release(sim);
    free(pixels);
}

// A frame is all of `plot`: fitting the scales, clearing, stamping and composing.
static void time_scatter(ambi_device *device, int64_t marks) {
    const float opacity = 0.5F * PLOT_HEIGHT * PLOT_WIDTH / (float)marks; // as in `demo`
    ambi_program *program = bench_compile("examples/scatter.ambi", false);
    ambi_buffer *picture = bench_buffer(device, (uint64_t)3 * PLOT_HEIGHT * PLOT_WIDTH);
    ambi_arg args[COLUMNS + 2] = {ambi_float(opacity)};
    for (int i = 1; i <= COLUMNS; i++) {
        const ambi_kind type = i < COLUMNS ? AMBI_F32 : AMBI_U8;
        args[i] = ambi_view(type, bench_buffer(device, marks * bench_element_size(type)), marks);
    }
    args[COLUMNS + 1] = ambi_matrix(ambi_struct_view(3, picture, 0), PLOT_HEIGHT, PLOT_WIDTH);
    bench_check(ambi_call(device, program, "make_spiral", args + 1, COLUMNS, bench_error()));
    const double seconds = bench_time_entry(device, program, "plot", args, COLUMNS + 2);
    check_plot(program, marks, picture);
    printf("\nScatter plot, %lld marks on %d x %d: %.1f frames a second\n", (long long)marks,
           PLOT_WIDTH, PLOT_HEIGHT, 1 / seconds);
    for (int i = 1; i <= COLUMNS + 1; i++)
        ambi_buffer_release(args[i].buffer);
    ambi_program_release(program);
}

int main(int argc, char **argv) {
    bench_start(argc, argv);
    const BenchDevices devices = bench_open_devices();
    if (devices.cuda && !baseline_launch_cuda)
        bench_fail("Life's CUDA baseline needs nvcc on the PATH when `make bench` builds it");
    const int shrink = bench_is_quick() ? 6 : devices.cpu ? 2 : 0;
    if (bench_wanted("gallery life"))
        time_life(devices.best, baseline_launcher(&devices, devices.best), 4096 >> shrink);
    if (bench_wanted("gallery scatter"))
        time_scatter(devices.best, 1000000 >> 2 * shrink);
    return 0;
}
