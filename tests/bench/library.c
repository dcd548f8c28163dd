// Times the standard library beside CUB or a device copy, once the results agree.
#include "library.h"

#include <math.h>
#include <stdio.h>

enum { SORT_RUNS = 15, SHORT_RUNS = 201, SHORT_BITS = 16, QUICK_BITS = 15 };

typedef struct {
    const char *name;
    Work work;
    ambi_kind type;
    int bits; // of the count
    double limit;
    int64_t columns;
} Case;

static const Case CASES[] = {
    {"sum f32", WORK_SUM, AMBI_F32, 28, 1},
    {"scan u32", WORK_SCAN, AMBI_U32, 28, 0x1p32},
    {"compact u32", WORK_COMPACT, AMBI_U32, 28, 0x1p32},
    {"histogram u8", WORK_HISTOGRAM, AMBI_U8, 30, BINS},
    {"histogram i32", WORK_HISTOGRAM, AMBI_I32, 28, HISTOGRAM_LIMIT},
    {"sort u32", WORK_SORT, AMBI_U32, 28, 0x1p32},
    {"sort pairs of u32", WORK_SORT_PAIRS, AMBI_U32, 28, 0x1p32},
    {"sort u64", WORK_SORT, AMBI_U64, 28, 0x1p64},
    {"sum of complex f32", WORK_COMPLEX_SUM, AMBI_F32, 28, 1},
    {"variance f32", WORK_VARIANCE, AMBI_F32, 28, 1},
    {"searchsorted in 1000", WORK_SEARCH, AMBI_U32, 26, 0x1p32, 1000},
    {"searchsorted in 2^20", WORK_SEARCH, AMBI_U32, 26, 0x1p32, 1 << 20},
    {"searchsorted in 5e7", WORK_SEARCH, AMBI_U32, 24, 0x1p32, 50000000},
    {"segmented sum by 10", WORK_SEGMENTED_SUM, AMBI_U32, 26, 0x1p32, 10},
    {"segmented sum by 100", WORK_SEGMENTED_SUM, AMBI_U32, 28, 0x1p32, 100},
    {"segmented sum by 1000", WORK_SEGMENTED_SUM, AMBI_U32, 28, 0x1p32, 1000},
    {"segmented sum by 3e4", WORK_SEGMENTED_SUM, AMBI_U32, 28, 0x1p32, 30000},
    {"segmented sum by 1e7", WORK_SEGMENTED_SUM, AMBI_U32, 28, 0x1p32, 10000000},
    {"segmented scan by 10", WORK_SEGMENTED_SCAN, AMBI_U32, 28, 0x1p32, 10},
    {"segmented scan by 1000", WORK_SEGMENTED_SCAN, AMBI_U32, 28, 0x1p32, 1000},
    {"segmented scan by 1e7", WORK_SEGMENTED_SCAN, AMBI_U32, 28, 0x1p32, 10000000},
    {"transpose f32", WORK_TRANSPOSE, AMBI_F32, 28, 1, 16384},
    {"softmax, rows of 128", WORK_SOFTMAX, AMBI_F32, 28, 8, 128},
    {"softmax, rows of 1024", WORK_SOFTMAX, AMBI_F32, 28, 8, 1024},
    {"softmax, rows of 16384", WORK_SOFTMAX, AMBI_F32, 28, 8, 16384},
    {"random_uniform f32", WORK_RANDOM, AMBI_F32, 28, 1},
    {"short sum f32", WORK_SUM, AMBI_F32, SHORT_BITS, 1},
    {"short scan u32", WORK_SCAN, AMBI_U32, SHORT_BITS, 0x1p32},
    {"short sort u32", WORK_SORT, AMBI_U32, SHORT_BITS, 0x1p32},
};

static const char *const ENTRIES[] = {"sum",     "scan",          "compact",        "histogram",
                                      "sort",    "sort_pairs",    "complex_sum",    "variance",
                                      "search",  "segmented_sum", "segmented_scan", "transpose",
                                      "softmax", "random"};

static bool is_sort(Work work) {
    return work == WORK_SORT || work == WORK_SORT_PAIRS;
}

static bool has_peer(Work work) {
    return work < WORK_TRANSPOSE;
}

static uint64_t input_bytes(const Job *job) {
    return (uint64_t)job->count * bench_element_size(job->type);
}

static bool has_segments(Work work) {
    return work == WORK_SEGMENTED_SUM || work == WORK_SEGMENTED_SCAN;
}

// A search gives 64-bit indexes, which are made and compared as pairs of words.
static int64_t result_count(const Job *job) {
    return job->work == WORK_SEARCH ? 2 * job->count : job->count;
}

static ambi_arg table_of(const Job *job) {
    return has_segments(job->work) ? ambi_view(AMBI_I32, job->table, job->segments + 1)
                                   : ambi_view(job->type, job->table, job->columns);
}

static size_t make_arguments(Job *job, ambi_arg *args) {
    const ambi_arg x = ambi_view(job->type, job->x, job->count);
    const ambi_arg y = ambi_view(job->type, job->y, job->count);
    const int64_t rows = job->columns && !job->table ? job->count / job->columns : 0;
    args[0] = is_sort(job->work) || job->work == WORK_RANDOM ? y
              : rows                                         ? ambi_matrix(x, rows, job->columns)
                                                             : x;
    if (job->table)
        args[1] = table_of(job);
    switch (job->work) {
    case WORK_SUM: args[1] = ambi_view(job->type, job->y, 1); return 2;
    case WORK_SCAN: args[1] = y; return 2;
    case WORK_COMPACT:
        args[1] = y;
        args[2] = ambi_array(AMBI_I64, &job->kept, 1);
        return 3;
    case WORK_HISTOGRAM:
        args[1] = ambi_int(job->type == AMBI_U8 ? BINS : HISTOGRAM_LIMIT);
        args[2] = ambi_view(AMBI_I64, job->y, BINS);
        return 3;
    case WORK_SORT_PAIRS: args[1] = ambi_view(AMBI_U32, job->values, job->count); return 2;
    case WORK_COMPLEX_SUM:
        args[0] = ambi_matrix(x, job->count / 2, 2);
        args[1] = ambi_view(job->type, job->y, 2);
        return 2;
    case WORK_VARIANCE: args[1] = ambi_array(AMBI_F32, &job->variance, 1); return 2;
    case WORK_SEARCH: args[2] = ambi_view(AMBI_I64, job->y, job->count); return 3;
    case WORK_SEGMENTED_SUM: args[2] = ambi_view(job->type, job->y, job->segments); return 3;
    case WORK_SEGMENTED_SCAN: args[2] = y; return 3;
    case WORK_TRANSPOSE: args[1] = ambi_matrix(y, job->columns, rows); return 2;
    case WORK_SOFTMAX: args[1] = ambi_matrix(y, rows, job->columns); return 2;
    default: return 1;
    }
}

static void run_with_ambi(void *context) {
    Job *job = context;
    ambi_arg args[3];
    const size_t count = make_arguments(job, args);
    bench_check(ambi_entry_launch(job->entry, NULL, args, count, bench_error()));
}

static void wait_for_ambi(void *context) {
    bench_check(ambi_stream_wait(ambi_device_stream(((Job *)context)->device), bench_error()));
}

// Gives a sort its input again.
static void reset(const Job *job) {
    if (is_sort(job->work))
        bench_check(ambi_buffer_copy(job->y, 0, job->x, 0, input_bytes(job), NULL, bench_error()));
}

static void make_table(Job *job, ambi_program *program) {
    const bool is_search = job->work == WORK_SEARCH;
    if (is_search) {
        job->table = bench_random(job->device, job->type, job->columns, 0, 0x1p32, 3);
    } else {
        job->segments = (job->count + job->columns - 1) / job->columns;
        job->table = bench_buffer(job->device, (uint64_t)(job->segments + 1) * 4);
        job->keys = bench_buffer(job->device, input_bytes(job));
    }
    const ambi_arg args[] = {table_of(job), ambi_view(AMBI_U32, job->keys, job->count)};
    bench_check(ambi_call(job->device, program, is_search ? "sort" : "make_segments", args,
                          is_search ? 1 : 2, bench_error()));
}

static Job make_job(ambi_device *device, ambi_program *program, const Case *c, int bits,
                    const char *prefix) {
    Job job = {device, c->work, c->type, (int64_t)1 << bits, c->columns};
    job.x = bench_random(device, c->type, job.count, 0, c->limit, 1);
    job.y = bench_random(device, c->type, result_count(&job), 0, c->limit, 2);
    job.spare = bench_buffer(device, is_sort(c->work) ? input_bytes(&job) : sizeof job.kept);
    if (c->work == WORK_SORT_PAIRS) {
        job.values = bench_random(device, AMBI_U32, job.count, 0, 0x1p32, 3);
        job.spare_values = bench_buffer(device, input_bytes(&job));
    }
    if (c->work == WORK_SEARCH || has_segments(c->work))
        make_table(&job, program);
    char name[32];
    ambi_arg args[3];
    snprintf(name, sizeof name, "%s%s", prefix, ENTRIES[c->work]);
    const size_t count = make_arguments(&job, args);
    bench_check(ambi_entry_prepare(device, program, name, args, count, &job.entry, bench_error()));
    reset(&job);
    return job;
}

static void release_job(Job *job) {
    ambi_buffer *const buffers[] = {
        job->x,       job->y,     job->values, job->spare, job->spare_values,
        job->scratch, job->table, job->keys};
    for (size_t i = 0; i < sizeof buffers / sizeof buffers[0]; i++)
        ambi_buffer_release(buffers[i]);
    ambi_entry_release(job->entry);
}

static int64_t wrong_bins(const Job *job, const Job *peer) {
    int64_t counts[BINS], wrong = 0;
    uint32_t expected[BINS];
    bench_check(ambi_buffer_read(job->y, 0, counts, sizeof counts, NULL, bench_error()));
    bench_check(ambi_buffer_read(peer->y, 0, expected, sizeof expected, NULL, bench_error()));
    for (size_t i = 0; i < BINS; i++)
        wrong += counts[i] != expected[i];
    return wrong;
}

// The two may be on different devices.
static int64_t wrong_elements(const Job *job, ambi_buffer *actual, ambi_buffer *expected) {
    const bool is_sum = job->work == WORK_SUM || job->work == WORK_COMPLEX_SUM;
    const double tolerance = is_sum ? 1e-3 : job->work == WORK_SOFTMAX ? 1e-7 : 0;
    const int64_t count = result_count(job);
    const uint64_t size = (uint64_t)count * bench_element_size(job->type);
    ambi_buffer *beside = bench_buffer(ambi_buffer_device(expected), size);
    bench_check(ambi_buffer_copy(beside, 0, actual, 0, size, NULL, bench_error()));
    const int64_t wrong = bench_mismatches(job->type, beside, expected, count, tolerance);
    ambi_buffer_release(beside);
    return wrong;
}

static void check_job(const Case *c, Job *job, const Job *peer) {
    run_with_ambi(job);
    int64_t wrong =
        c->work == WORK_HISTOGRAM ? wrong_bins(job, peer) : wrong_elements(job, job->y, peer->y);
    if (job->values)
        wrong += wrong_elements(job, job->values, peer->values);
    if (wrong || job->kept != peer->kept || !(fabsf(job->variance - peer->variance) < 1e-4f))
        bench_fail("%s: the results differ from the peer's in %lld places", c->name,
                   (long long)wrong);
}

// From the call until the wait for it ends, by the host's clock.
static double time_calls(Job *job, BenchRun *run, BenchRun *wait, size_t runs) {
    double samples[SHORT_RUNS];
    runs = bench_is_quick() ? 1 : runs;
    for (size_t i = 0; i < runs; i++) {
        reset(job);
        wait_for_ambi(job);
        const double start = bench_now();
        run(job);
        wait(job);
        samples[i] = bench_now() - start;
    }
    return bench_median(samples, runs);
}

static double time_job(const Case *c, Job *job, BenchRun *run) {
    BenchRun *wait = run == run_with_cub ? wait_for_cub : wait_for_ambi;
    if (c->bits == SHORT_BITS)
        return time_calls(job, run, wait, SHORT_RUNS);
    if (is_sort(c->work))
        return time_calls(job, run, wait, SORT_RUNS);
    return bench_time(job->device, run, job);
}

typedef struct {
    BenchTable peers, copies, paths;
} Tables;

static void run_case(Tables *tables, const BenchDevices *devices, ambi_program *program,
                     const Case *c) {
    ambi_device *device = devices->best;
    const int bits = bench_is_quick() ? QUICK_BITS : c->bits;
    BenchRun *run_peer = has_peer(c->work) ? run_with_cub : run_with_ambi;
    Job job = make_job(device, program, c, bits, "");
    Job peer = make_job(device, program, c, bits, has_peer(c->work) ? "" : "plain_");
    run_peer(&peer);
    check_job(c, &job, &peer);
    char name[64];
    snprintf(name, sizeof name, "%s, 2^%d", c->name, bits);
    const double seconds = time_job(c, &job, run_with_ambi);
    const uint64_t moved = input_bytes(&job) * (c->work == WORK_RANDOM ? 1 : 2);
    if (has_peer(c->work))
        bench_add_row(&tables->peers, name, seconds, time_job(c, &job, run_peer));
    else
        bench_add_row(&tables->copies, name, seconds, bench_copy_time(device, moved));
    if (devices->opencl_gpu && c->bits != SHORT_BITS) {
        Job other = make_job(devices->opencl_gpu, program, c, bits, "");
        check_job(c, &other, &peer);
        bench_add_row(&tables->paths, name, time_job(c, &other, run_with_ambi), seconds);
        release_job(&other);
        ambi_device_trim(devices->opencl_gpu);
    }
    release_job(&job);
    release_job(&peer);
    ambi_device_trim(device);
}

int main(int argc, char **argv) {
    bench_start(argc, argv);
    const BenchDevices devices = bench_open_devices();
    if (!devices.cuda)
        return 0;
    ambi_program *program = bench_compile("tests/bench/library.ambi", false);
    static Tables tables = {
        .peers = {"The standard library against CUB", "CUB"},
        .copies = {"The standard library against a device copy of the same bytes", "copy"},
        .paths = {"The standard library through OpenCL against through CUDA", "CUDA"}};
    for (const Case *c = CASES; c < CASES + sizeof CASES / sizeof CASES[0]; c++)
        if (bench_wanted(c->name))
            run_case(&tables, &devices, program, c);
    bench_print_table(&tables.peers);
    bench_print_table(&tables.copies);
    bench_print_table(&tables.paths);
    return 0;
}
