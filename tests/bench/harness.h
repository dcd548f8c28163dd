// What every benchmark shares: its command line, devices, random data, checks, timing and table.
// Any failure ends the program with a message, so that no figure is printed for a wrong result.
#ifndef AMBI_BENCH_HARNESS_H
#define AMBI_BENCH_HARNESS_H

#include <ambi.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

// Reads `[--quick] [--cpu] [--only-cuda] [NAME...]`. Benchmarks run from the project's root.
void bench_start(int argc, char **argv);
// Whether the command line names no benchmark, or part of this name.
bool bench_wanted(const char *name);
// With --quick, sizes are tiny: the results are still checked, but the times mean nothing.
bool bench_is_quick(void);
// With --only-cuda, a GPU that has CUDA is not opened through OpenCL, and `kernels` leaves out the
// builds with --unchecked.
bool bench_is_only_cuda(void);

__attribute__((noreturn, format(printf, 1, 2))) void bench_fail(const char *format, ...);
// For `bench_check(ambi_...(..., bench_error()))`.
ambi_error **bench_error(void);
void bench_check(ambi_status status);

typedef struct {
    ambi_device *cuda; // each NULL if there is none
    ambi_device *opencl_gpu;
    ambi_device *cpu; // this and the next only where there is no GPU, or with --cpu
    ambi_device *opencl_cpu;
    ambi_device *best; // never NULL
} BenchDevices;

// Opens them, and prints their names.
BenchDevices bench_open_devices(void);

ambi_program *bench_compile(const char *path, bool is_unchecked);
ambi_buffer *bench_buffer(ambi_device *device, uint64_t size);
// For a peer: the device pointer or cl_mem of a whole buffer, and the device's default stream.
void *bench_native_memory(const ambi_buffer *buffer);
void *bench_native_stream(ambi_device *device);
size_t bench_element_size(ambi_kind type);

// Uniform in `low..high`, and the same on every device. The type is u8, i32, u32, u64, f16, bf16,
// f32 or f64.
ambi_buffer *bench_random(ambi_device *device, ambi_kind type, int64_t count, double low,
                          double high, uint32_t seed);
// Calls a kernel of data.ambi that takes an integer and the elements.
void bench_shape(const char *kernel, int64_t argument, ambi_kind type, ambi_buffer *buffer,
                 int64_t count);
// How many elements differ by more than `tolerance * (1 + abs(expected))`. A NaN always does.
int64_t bench_mismatches(ambi_kind type, ambi_buffer *actual, ambi_buffer *expected, int64_t count,
                         double tolerance);

// Queues one run on the device's default stream.
typedef void BenchRun(void *context);

// The median seconds of a run, by the device's clock, after warming up.
double bench_time(ambi_device *device, BenchRun *run, void *context);
// The same for an entry, on these arguments.
double bench_time_entry(ambi_device *device, ambi_program *program, const char *name,
                        const ambi_arg *args, size_t count);
// The seconds of a device-to-device copy that reads and writes this many bytes in all.
double bench_copy_time(ambi_device *device, uint64_t bytes);
double bench_now(void);
double bench_median(double *samples, size_t count);

// A table of Ambi's time over a peer's. Ending it prints it, with the geometric mean and the worst.
typedef struct {
    const char *name;
    double ambi_seconds, peer_seconds;
} BenchRow;

enum { BENCH_MOST_ROWS = 64 };

typedef struct {
    const char *title, *peer;
    BenchRow rows[BENCH_MOST_ROWS];
    size_t count;
} BenchTable;

// The name is copied.
void bench_add_row(BenchTable *table, const char *name, double ambi_seconds, double peer_seconds);
void bench_print_table(BenchTable *table);

#ifdef __cplusplus
}
#endif

#endif
