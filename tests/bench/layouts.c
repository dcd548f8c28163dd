// Times kernels on strided arguments, once their results agree with those of indexing by hand.
#include "harness.h"

#include <stdio.h>

enum { ARGUMENTS = 4, HEADS = 32, HALF = 64 };

static ambi_device *device;
static ambi_program *program;

static ambi_arg random_view(ambi_kind type, uint32_t seed, size_t rank, const int64_t *shape) {
    int64_t count = 1;
    for (size_t i = 0; i < rank; i++)
        count *= shape[i];
    return ambi_shaped(ambi_view(type, bench_random(device, type, count, -1, 1, seed), 0), rank,
                       shape);
}

// The last argument is the output, which `expected` starts as too. Releases them all.
static double check_and_time(const char *name, ambi_arg *args, ambi_arg expected) {
    char by_hand[64];
    snprintf(by_hand, sizeof by_hand, "%s_by_hand", name);
    const ambi_arg others[] = {args[0], args[1], args[2], expected};
    bench_check(ambi_call(device, program, by_hand, others, ARGUMENTS, bench_error()));
    const double seconds = bench_time_entry(device, program, name, args, ARGUMENTS);
    const uint64_t count = ambi_buffer_size(expected.buffer) / bench_element_size(expected.type);
    if (bench_mismatches(expected.type, args[ARGUMENTS - 1].buffer, expected.buffer, (int64_t)count,
                         0))
        bench_fail("%s: the results differ from those of %s", name, by_hand);
    for (size_t i = 0; i < ARGUMENTS; i++)
        ambi_buffer_release(args[i].buffer);
    ambi_buffer_release(expected.buffer);
    return seconds;
}

static void add_square(BenchTable *table, const char *name, int64_t side, int64_t edge) {
    char label[64];
    snprintf(label, sizeof label, "%s %lld of %lld", name, (long long)side,
             (long long)side + 2 * edge);
    if (!bench_wanted(label))
        return;
    const int64_t shape[] = {side + 2 * edge, side + 2 * edge};
    ambi_arg args[] = {ambi_int(edge), random_view(AMBI_F32, 1, 2, shape),
                       random_view(AMBI_F32, 2, 2, shape), random_view(AMBI_F32, 3, 2, shape)};
    const ambi_arg contiguous[] = {ambi_matrix(args[1], side, side),
                                   ambi_matrix(args[2], side, side),
                                   ambi_matrix(random_view(AMBI_F32, 3, 2, shape), side, side)};
    const double peer_seconds = bench_time_entry(device, program, "add", contiguous, 3);
    ambi_buffer_release(contiguous[2].buffer);
    bench_add_row(table, label, check_and_time(name, args, random_view(AMBI_F32, 3, 2, shape)),
                  peer_seconds);
}

static void add_rotary(BenchTable *table, int64_t tokens) {
    const int64_t angles[] = {tokens, HALF}, output[] = {tokens, HEADS, 2 * HALF};
    ambi_arg args[] = {random_view(AMBI_F16, 1, 4, (int64_t[]){tokens, 3, HEADS, 2 * HALF}),
                       random_view(AMBI_F32, 2, 2, angles), random_view(AMBI_F32, 3, 2, angles),
                       random_view(AMBI_F16, 4, 3, output)};
    const uint64_t moved =
        2 * (ambi_buffer_size(args[1].buffer) + ambi_buffer_size(args[3].buffer));
    const double seconds = check_and_time("rotary", args, random_view(AMBI_F16, 4, 3, output));
    bench_add_row(table, "rotary of a slice of QKV", seconds, bench_copy_time(device, moved));
}

int main(int argc, char **argv) {
    bench_start(argc, argv);
    const BenchDevices devices = bench_open_devices();
    device = devices.best;
    program = bench_compile("tests/bench/layouts.ambi", false);
    static BenchTable contiguous = {"Strided arguments against contiguous ones", "contiguous"};
    static BenchTable copies = {"Strided arguments against a device copy of the same bytes",
                                "copy"};
    const int64_t side = bench_is_quick() ? 128 : devices.cpu ? 2048 : 8192;
    add_square(&contiguous, "block", side, 64);
    add_square(&contiguous, "block", side, 1);
    add_square(&contiguous, "block", side - 91, 50);
    add_square(&contiguous, "one_transposed", side, 0);
    add_square(&contiguous, "one_transposed", side - 91, 0);
    if (bench_wanted("rotary"))
        add_rotary(&copies, 2 * side);
    bench_print_table(&contiguous);
    bench_print_table(&copies);
    return 0;
}
