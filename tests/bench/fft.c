// Times the standard library's Fourier transforms beside cuFFT, or through OpenCL beside clFFT.
#include "fft.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

typedef struct {
    const char *entry;
    ambi_kind type;
    int64_t lengths[3];
    bool is_single; // one array, in place of a batch that fills the device
} Case;

// The first few are also run with --quick, and through a GPU's OpenCL.
enum { HEADLINE_CASES = 3 };
static const Case CASES[] = {
    {"fft", AMBI_F32, {1024}},
    {"fft", AMBI_F32, {1000}},
    {"fft", AMBI_F32, {1 << 20}},
    {"fft", AMBI_F32, {8}},
    {"fft", AMBI_F32, {17}},
    {"fft", AMBI_F32, {64}},
    {"fft", AMBI_F32, {100}},
    {"fft", AMBI_F32, {127}},
    {"fft", AMBI_F32, {256}},
    {"fft", AMBI_F32, {1001}},
    {"fft", AMBI_F32, {1009}},
    {"fft", AMBI_F32, {1920}},
    {"fft", AMBI_F32, {2187}},
    {"fft", AMBI_F32, {4096}},
    {"fft", AMBI_F32, {8192}},
    {"fft", AMBI_F32, {10000}},
    {"fft", AMBI_F32, {16384}},
    {"fft", AMBI_F32, {44100}},
    {"fft", AMBI_F32, {65536}},
    {"fft", AMBI_F32, {65537}},
    {"fft", AMBI_F32, {1000000}},
    {"fft", AMBI_F32, {1 << 22}},
    {"fft", AMBI_F32, {1 << 24}},
    {"fft", AMBI_F64, {1024}},
    {"fft", AMBI_F64, {1000}},
    {"fft", AMBI_F64, {1 << 20}},
    {"rfft", AMBI_F32, {1024}},
    {"rfft", AMBI_F32, {1 << 20}},
    {"fft2", AMBI_F32, {1024, 1024}},
    {"rfft2", AMBI_F32, {1080, 1920}},
    {"fft3", AMBI_F32, {128, 128, 128}},
    {"fft", AMBI_F32, {4096}, true},
    {"fft", AMBI_F32, {1 << 20}, true},
};

static int64_t points(const Transform *transform) {
    int64_t count = 1;
    for (int i = 0; i < transform->rank; i++)
        count *= transform->lengths[i];
    return count;
}

static int64_t result_scalars(const Transform *transform) {
    const int64_t n = transform->lengths[transform->rank - 1];
    return 2 * transform->batch * (points(transform) / n) * (transform->is_real ? n / 2 + 1 : n);
}

static ambi_buffer *result_buffer(const Transform *transform) {
    return bench_random(transform->device, transform->type, result_scalars(transform), 5, 6, 2);
}

// The batch fills `bytes` with complex numbers, and the results are about 1 in size.
static Transform make_transform(ambi_device *device, const Case *each, int64_t bytes) {
    Transform transform = {device, each->type, each->entry[0] == 'r'};
    for (; transform.rank < 3 && each->lengths[transform.rank]; transform.rank++)
        transform.lengths[transform.rank] = each->lengths[transform.rank];
    const int64_t count = points(&transform);
    const int64_t fit = bytes / (2 * count * (int64_t)bench_element_size(each->type));
    transform.batch = each->is_single || fit == 0 ? 1 : fit;
    const double size = 1 / sqrt((double)count);
    transform.x = bench_random(
        device, each->type, transform.batch * count * (transform.is_real ? 1 : 2), -size, size, 1);
    transform.y = result_buffer(&transform);
    return transform;
}

static double ambi_time(ambi_program *library, const char *entry, const Transform *transform) {
    const size_t rank = (size_t)transform->rank;
    int64_t shape[5] = {transform->batch};
    for (size_t i = 0; i < rank; i++)
        shape[i + 1] = transform->lengths[i];
    shape[rank + 1] = 2;
    ambi_arg args[2];
    args[0] = ambi_shaped(ambi_view(transform->type, transform->x, 0),
                          rank + (transform->is_real ? 1 : 2), shape);
    if (transform->is_real)
        shape[rank] = shape[rank] / 2 + 1;
    args[1] = ambi_shaped(ambi_view(transform->type, transform->y, 0), rank + 2, shape);
    return bench_time_entry(transform->device, library, entry, args, 2);
}

static void check_result(const char *name, const Transform *transform, ambi_buffer *expected) {
    const double epsilon = transform->type == AMBI_F64 ? DBL_EPSILON : FLT_EPSILON;
    const int64_t wrong = bench_mismatches(transform->type, transform->y, expected,
                                           result_scalars(transform), 200 * epsilon);
    if (wrong != 0)
        bench_fail("%s: %lld values differ from the peer's", name, (long long)wrong);
}

static void release_transform(const Transform *transform) {
    ambi_buffer_release(transform->x);
    ambi_buffer_release(transform->y);
}

typedef struct {
    ambi_program *library;
    ambi_device *device;
    ambi_device *opencl; // the same GPU through OpenCL, or NULL
    int64_t bytes;
    BenchTable table, opencl_table;
} Contest;

static void time_through_opencl(Contest *contest, const char *name, const Case *each,
                                ambi_buffer *expected, double seconds) {
    const Transform transform = make_transform(contest->opencl, each, contest->bytes);
    ambi_buffer *copy = result_buffer(&transform);
    bench_check(
        ambi_buffer_copy(copy, 0, expected, 0, ambi_buffer_size(copy), NULL, bench_error()));
    bench_add_row(&contest->opencl_table, name,
                  ambi_time(contest->library, each->entry, &transform), seconds);
    check_result(name, &transform, copy);
    ambi_buffer_release(copy);
    release_transform(&transform);
}

static void time_case(Contest *contest, const char *name, const Case *each) {
    const Transform transform = make_transform(contest->device, each, contest->bytes);
    Transform peer = transform;
    peer.y = result_buffer(&transform);
    const double peer_seconds = cufft_time(&peer);
    const double seconds = ambi_time(contest->library, each->entry, &transform);
    check_result(name, &transform, peer.y);
    bench_add_row(&contest->table, name, seconds, peer_seconds);
    if (contest->opencl && each < CASES + HEADLINE_CASES)
        time_through_opencl(contest, name, each, peer.y, seconds);
    ambi_buffer_release(peer.y);
    release_transform(&transform);
    ambi_device_trim(contest->device);
}

static void name_case(char *name, size_t size, const Case *each) {
    int used = snprintf(name, size, "%s %s%s", each->entry, each->is_single ? "single " : "",
                        each->type == AMBI_F64 ? "f64" : "f32");
    for (int i = 0; i < 3 && each->lengths[i]; i++)
        used += snprintf(name + used, size - (size_t)used, "%s%lld", i ? " x " : " ",
                         (long long)each->lengths[i]);
}

int main(int argc, char **argv) {
    bench_start(argc, argv);
    const BenchDevices devices = bench_open_devices();
    if (!devices.cuda)
        return 0;
    Contest contest = {.device = devices.cuda,
                       .opencl = devices.opencl_gpu,
                       .bytes = bench_is_quick() ? 1 << 16 : 1 << 30,
                       .table = {"Fourier transforms", "cuFFT"},
                       .opencl_table = {"Fourier transforms through OpenCL", "Ambi, CUDA"}};
    bench_check(ambi_compile_std(NULL, &contest.library, bench_error()));
    const size_t count = bench_is_quick() ? HEADLINE_CASES : sizeof CASES / sizeof *CASES;
    for (size_t i = 0; i < count; i++) {
        char name[96];
        name_case(name, sizeof name, &CASES[i]);
        if (bench_wanted(name))
            time_case(&contest, name, &CASES[i]);
    }
    bench_print_table(&contest.table);
    bench_print_table(&contest.opencl_table);
    ambi_program_release(contest.library);
    return 0;
}
