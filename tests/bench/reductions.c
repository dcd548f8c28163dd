// Times map kernels that reduce, once their results agree with a peer's or with those of `std`.
#include "reductions.h"

#include <math.h>
#include <stdio.h>

typedef struct {
    const char *name;
    Work work;
    int m, n;
} Case;

#define SUMS(m, n)                                                                                 \
    {"total", WORK_TOTAL, m, n}, {"row_sums", WORK_ROW_SUMS, m, n}, {                              \
        "column_sums", WORK_COLUMN_SUMS, m, n                                                      \
    }

static const Case CASES[] = {
    SUMS(1 << 26, 2),
    SUMS(1 << 22, 32),
    SUMS(1 << 18, 512),
    SUMS(1 << 14, 1 << 13),
    SUMS(512, 1 << 18),
    SUMS(32, 1 << 22),
    SUMS(2, 1 << 26),
    SUMS(13001, 10007),
    SUMS(1300021, 100),
    {"gesummv", WORK_GESUMMV, 8192, 8192},
    {"wrms", WORK_WRMS, 1, 1 << 25},
    {"wrms_atomic", WORK_WRMS, 1, 1 << 23},
    {"cg", WORK_CG, 4096, 4096},
    {"cg", WORK_CG, 256, 256},
    {"count", WORK_COUNT, 1, 1 << 30},
    {"moments", WORK_MOMENTS, 1001, 55 * 55},
};

typedef struct {
    ambi_arg args[MOST_INPUTS + 1]; // the output is last
    size_t count;
    uint64_t moved; // bytes, with the output's both read and written
    int64_t output_count;
} Arguments;

static void add_view(Arguments *all, ambi_device *device, ambi_kind type, double limit, size_t rank,
                     const int64_t *shape) {
    int64_t count = 1;
    for (size_t i = 0; i < rank; i++)
        count *= shape[i];
    ambi_buffer *buffer = bench_random(device, type, count, 0, limit, (uint32_t)all->count);
    all->args[all->count++] = ambi_shaped(ambi_view(type, buffer, 0), rank, shape);
    all->moved += (uint64_t)count * bench_element_size(type) * (limit > 0 ? 1 : 2);
    all->output_count = count;
}

#define ADD(type, limit, ...)                                                                      \
    add_view(&all, device, AMBI_##type, limit, sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), \
             (int64_t[]){__VA_ARGS__})

// The output starts as zeros.
static Arguments make_arguments(ambi_device *device, const Case *c) {
    Arguments all = {0};
    const int m = c->m, n = c->n;
    switch (c->work) {
    case WORK_TOTAL: ADD(F32, 1, m, n), ADD(F32, 0, 1); break;
    case WORK_ROW_SUMS: ADD(F32, 1, m, n), ADD(F32, 0, m); break;
    case WORK_COLUMN_SUMS: ADD(F32, 1, m, n), ADD(F32, 0, n); break;
    case WORK_COUNT: ADD(U8, BINS, n), ADD(I64, 0, BINS); break;
    case WORK_MOMENTS: ADD(F16, 1, m, CHANNELS, n), ADD(F32, 0, 2, CHANNELS); break;
    case WORK_GESUMMV: ADD(F32, 1, m, n), ADD(F32, 1, m, n), ADD(F32, 1, n), ADD(F32, 0, m); break;
    case WORK_WRMS: ADD(F64, 1, n), ADD(F64, 1, n), ADD(F64, 1, n), ADD(F64, 0, 1); break;
    case WORK_CG: ADD(F64, 1, m, n), ADD(F64, 0, m, n); break;
    }
    return all;
}

static struct {
    BenchDevices devices;
    ambi_program *program;
    BenchTable copies, peers, library, paths;
} run = {.copies = {"Reductions against a device copy of the same bytes", "copy"},
         .peers = {"Reductions against plain CUDA or OpenMP", "peer"},
         .library = {"Reductions against the standard library", "std"},
         .paths = {"Reductions through OpenCL against through CUDA", "CUDA"}};

static void call(ambi_device *device, const char *name, const Arguments *all) {
    bench_check(ambi_call(device, run.program, name, all->args, all->count, bench_error()));
}

static double time_entry(ambi_device *device, const char *name, const Arguments *all) {
    return bench_time_entry(device, run.program, name, all->args, all->count);
}

static void release(const Arguments *all) {
    for (size_t i = 0; i < all->count; i++)
        ambi_buffer_release(all->args[i].buffer);
}

static Peer make_peer(const Case *c, const Arguments *all, ambi_buffer *spare) {
    Peer peer = {run.devices.best, c->work, c->m, c->n, 1024, .spare = bench_native_memory(spare)};
    for (size_t i = 0; i + 1 < all->count; i++)
        peer.inputs[i] = bench_native_memory(all->args[i].buffer);
    peer.output = bench_native_memory(all->args[all->count - 1].buffer);
    return peer;
}

// OpenMP's sums of floats are the less accurate.
static void check(const char *label, const Arguments *actual, const Arguments *expected) {
    const ambi_arg *output = &actual->args[actual->count - 1];
    const double tolerance = output->type == AMBI_F32   ? (run.devices.cpu ? 1e-2 : 1e-5)
                             : output->type == AMBI_F64 ? 1e-9
                                                        : 0;
    const int64_t wrong =
        bench_mismatches(output->type, output->buffer, expected->args[actual->count - 1].buffer,
                         actual->output_count, tolerance);
    if (wrong)
        bench_fail("%s: %lld results differ from the peer's", label, (long long)wrong);
}

// CUDA has its best grid. A CPU shares its caches and clock, so each side has its best turn.
static void race_peer(const char *label, const Case *c, const Arguments *all, Peer peer,
                      BenchRun *run_peer) {
    double own = INFINITY, other = INFINITY;
    for (peer.groups = 132; peer.groups <= (bench_is_quick() ? 132 : 132 << 6); peer.groups *= 2) {
        own = fmin(own, time_entry(peer.device, c->name, all));
        other = fmin(other, bench_time(peer.device, run_peer, &peer));
    }
    bench_add_row(&run.peers, label, own, other);
}

static void time_through_opencl(const char *label, const Case *c, double cuda_seconds) {
    const Arguments all = make_arguments(run.devices.opencl_gpu, c);
    bench_add_row(&run.paths, label, time_entry(run.devices.opencl_gpu, c->name, &all),
                  cuda_seconds);
    release(&all);
    ambi_device_trim(run.devices.opencl_gpu);
}

static void run_case(const char *label, const Case *c) {
    ambi_device *device = run.devices.best;
    const Arguments all = make_arguments(device, c), expected = make_arguments(device, c);
    const uint64_t vectors = c->work == WORK_CG ? 3 * (uint64_t)all.output_count : 0;
    ambi_buffer *spare = bench_buffer(device, (vectors + 2 * CG_STEPS + 1) * sizeof(double));
    BenchRun *run_peer = run.devices.cpu           ? peer_run_openmp
                         : c->work >= WORK_GESUMMV ? peer_run_cuda
                                                   : NULL;
    char library[32];
    snprintf(library, sizeof library, "std_%s", c->name);
    if (run_peer)
        run_peer((Peer[]){make_peer(c, &expected, spare)});
    else
        call(device, library, &expected);
    call(device, c->name, &all);
    check(label, &all, &expected);
    const double seconds = time_entry(device, c->name, &all);
    if (run_peer)
        race_peer(label, c, &all, make_peer(c, &all, spare), run_peer);
    else if (c->work == WORK_COUNT)
        bench_add_row(&run.library, label, seconds, time_entry(device, library, &all));
    else
        bench_add_row(&run.copies, label, seconds, bench_copy_time(device, all.moved));
    release(&all);
    release(&expected);
    ambi_buffer_release(spare);
    ambi_device_trim(device);
    if (run.devices.opencl_gpu)
        time_through_opencl(label, c, seconds);
}

// Halves the longer side, so many times.
static Case shrunk(Case c, int times) {
    for (; times > 0 && c.m * (int64_t)c.n > 1 << 16; times--)
        *(c.m > c.n ? &c.m : &c.n) /= 2;
    return c;
}

int main(int argc, char **argv) {
    bench_start(argc, argv);
    run.devices = bench_open_devices();
    if (!run.devices.cpu && !(run.devices.cuda && peer_run_cuda))
        return 0;
    run.program = bench_compile("tests/bench/reductions.ambi", false);
    for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++) {
        const Case c = shrunk(CASES[i], bench_is_quick() ? 16 : run.devices.cpu ? 4 : 0);
        char label[64];
        snprintf(label, sizeof label, "%s %d x %d", c.name, c.m, c.n);
        if (bench_wanted(label))
            run_case(label, &c);
    }
    BenchTable *const tables[] = {&run.copies, &run.peers, &run.library, &run.paths};
    for (size_t i = 0; i < sizeof tables / sizeof *tables; i++)
        bench_print_table(tables[i]);
    return 0;
}
