// The benchmarks' command line, devices, data, timing and tables.
#include "harness.h"

#include <getopt.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { WARM_UP_RUNS = 2, TIMED_RUNS = 21, TIMED_RUNS_ON_CPU = 5 };

static struct {
    int is_quick, wants_cpu, is_only_cuda;
    char **names;
    ambi_error *error;
    ambi_program *data;
} bench;

void bench_start(int argc, char **argv) {
    const struct option options[] = {{"quick", no_argument, &bench.is_quick, 1},
                                     {"cpu", no_argument, &bench.wants_cpu, 1},
                                     {"only-cuda", no_argument, &bench.is_only_cuda, 1},
                                     {0}};
    for (int found; (found = getopt_long(argc, argv, "", options, NULL)) != -1;)
        if (found != 0)
            bench_fail("usage: %s [--quick] [--cpu] [--only-cuda] [NAME...]", argv[0]);
    setvbuf(stdout, NULL, _IOLBF, 0);
    bench.names = argv + optind;
    bench.data = bench_compile("tests/bench/data.ambi", false);
}

bool bench_wanted(const char *name) {
    for (char **part = bench.names; *part; part++)
        if (strstr(name, *part))
            return true;
    return !bench.names[0];
}

bool bench_is_quick(void) {
    return bench.is_quick;
}

bool bench_is_only_cuda(void) {
    return bench.is_only_cuda;
}

void bench_fail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    exit(1);
}

ambi_error **bench_error(void) {
    return &bench.error;
}

void bench_check(ambi_status status) {
    if (status != AMBI_OK)
        bench_fail("%s", ambi_error_message(bench.error));
}

static ambi_device *open_first(ambi_device_list *list, const char *backend, bool is_gpu) {
    for (size_t i = 0; i < ambi_device_list_count(list); i++) {
        const ambi_device_info *info = ambi_device_list_at(list, i);
        if (strcmp(ambi_device_info_text(info, AMBI_INFO_BACKEND), backend) != 0 ||
            ambi_device_info_number(info, AMBI_INFO_IS_GPU) != is_gpu)
            continue;
        ambi_device *device = NULL;
        bench_check(
            ambi_device_open(ambi_device_info_text(info, AMBI_INFO_ID), &device, bench_error()));
        printf("%s: %s, driver %s\n", ambi_device_info_text(info, AMBI_INFO_ID),
               ambi_device_info_text(info, AMBI_INFO_NAME),
               ambi_device_info_text(info, AMBI_INFO_DRIVER));
        return device;
    }
    return NULL;
}

BenchDevices bench_open_devices(void) {
    ambi_device_list *list = NULL;
    bench_check(ambi_device_list_create(&list, bench_error()));
    BenchDevices devices = {0};
    if (!bench.wants_cpu) {
        devices.cuda = open_first(list, "cuda", true);
        if (!devices.cuda || !bench.is_only_cuda)
            devices.opencl_gpu = open_first(list, "opencl", true);
    }
    if (!devices.cuda && !devices.opencl_gpu) {
        devices.cpu = open_first(list, "cpu", false);
        devices.opencl_cpu = open_first(list, "opencl", false);
    }
    ambi_device_list_release(list);
    devices.best = devices.cuda ? devices.cuda : devices.cpu ? devices.cpu : devices.opencl_gpu;
    if (!devices.best)
        bench_fail("there is no device to time; `ambi devices` says why");
    return devices;
}

ambi_program *bench_compile(const char *path, bool is_unchecked) {
    ambi_options *options = NULL;
    ambi_program *program = NULL;
    bench_check(ambi_options_create(&options, bench_error()));
    ambi_options_set_unchecked(options, is_unchecked);
    bench_check(ambi_compile_file(path, options, &program, bench_error()));
    ambi_options_release(options);
    return program;
}

ambi_buffer *bench_buffer(ambi_device *device, uint64_t size) {
    ambi_buffer *buffer = NULL;
    bench_check(ambi_buffer_create(device, size, &buffer, bench_error()));
    return buffer;
}

void *bench_native_memory(const ambi_buffer *buffer) {
    uint64_t offset = 0;
    void *memory = ambi_buffer_native(buffer, &offset);
    if (offset != 0)
        bench_fail("a peer needs a whole buffer");
    return memory;
}

void *bench_native_stream(ambi_device *device) {
    return ambi_stream_native(ambi_device_stream(device));
}

size_t bench_element_size(ambi_kind type) {
    switch (type) {
    case AMBI_U8: return 1;
    case AMBI_F16:
    case AMBI_BF16: return 2;
    case AMBI_I64:
    case AMBI_U64:
    case AMBI_F64: return 8;
    default: return 4;
    }
}

ambi_buffer *bench_random(ambi_device *device, ambi_kind type, int64_t count, double low,
                          double high, uint32_t seed) {
    ambi_buffer *buffer = bench_buffer(device, (uint64_t)count * bench_element_size(type));
    const ambi_arg args[] = {ambi_uint(seed), ambi_float(low), ambi_float(high),
                             ambi_view(type, buffer, count)};
    bench_check(ambi_call(device, bench.data, "randomize", args, 4, bench_error()));
    return buffer;
}

void bench_shape(const char *kernel, int64_t argument, ambi_kind type, ambi_buffer *buffer,
                 int64_t count) {
    const ambi_arg args[] = {ambi_int(argument), ambi_view(type, buffer, count)};
    bench_check(ambi_call(ambi_buffer_device(buffer), bench.data, kernel, args, 2, bench_error()));
}

int64_t bench_mismatches(ambi_kind type, ambi_buffer *actual, ambi_buffer *expected, int64_t count,
                         double tolerance) {
    uint32_t mismatches = 0;
    const ambi_arg args[] = {ambi_view(type, actual, count), ambi_view(type, expected, count),
                             ambi_float(tolerance), ambi_array(AMBI_U32, &mismatches, 1)};
    bench_check(ambi_call(ambi_buffer_device(actual), bench.data, "count_mismatches", args, 4,
                          bench_error()));
    return mismatches;
}

static int by_value(const void *a, const void *b) {
    const double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

double bench_median(double *samples, size_t count) {
    qsort(samples, count, sizeof *samples, by_value);
    return samples[count / 2];
}

double bench_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

// All the runs are queued before any is awaited, so the device never waits for the host.
double bench_time(ambi_device *device, BenchRun *run, void *context) {
    ambi_stream *stream = ambi_device_stream(device);
    const bool is_gpu = ambi_device_info_number(ambi_device_get_info(device), AMBI_INFO_IS_GPU);
    const size_t runs = bench.is_quick ? 1 : is_gpu ? TIMED_RUNS : TIMED_RUNS_ON_CPU;
    ambi_event *events[TIMED_RUNS + 1];
    double samples[TIMED_RUNS];
    // OpenMP's threads spin for some milliseconds after their last work.
    if (!bench.is_quick && !is_gpu)
        nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL);
    for (int i = 0; i < WARM_UP_RUNS; i++)
        run(context);
    for (size_t i = 0; i <= runs; i++) {
        if (i > 0)
            run(context);
        bench_check(ambi_event_record(stream, &events[i], bench_error()));
    }
    bench_check(ambi_stream_wait(stream, bench_error()));
    for (size_t i = 0; i < runs; i++)
        bench_check(ambi_event_elapsed(events[i], events[i + 1], &samples[i], bench_error()));
    for (size_t i = 0; i <= runs; i++)
        ambi_event_release(events[i]);
    return bench_median(samples, runs);
}

typedef struct {
    ambi_entry *entry;
    const ambi_arg *args;
    size_t count;
} Call;

static void queue_call(void *context) {
    const Call *call = context;
    bench_check(ambi_entry_launch(call->entry, NULL, call->args, call->count, bench_error()));
}

double bench_time_entry(ambi_device *device, ambi_program *program, const char *name,
                        const ambi_arg *args, size_t count) {
    Call call = {.args = args, .count = count};
    bench_check(ambi_entry_prepare(device, program, name, args, count, &call.entry, bench_error()));
    const double seconds = bench_time(device, queue_call, &call);
    ambi_entry_release(call.entry);
    return seconds;
}

static void run_copy(void *context) {
    ambi_buffer **buffers = context;
    bench_check(ambi_buffer_copy(buffers[0], 0, buffers[1], 0, ambi_buffer_size(buffers[0]), NULL,
                                 bench_error()));
}

double bench_copy_time(ambi_device *device, uint64_t bytes) {
    const int64_t words = (int64_t)bytes / 8;
    ambi_buffer *buffers[] = {bench_buffer(device, (uint64_t)words * 4),
                              bench_random(device, AMBI_U32, words, 0, 0x1p32, 1)};
    const double seconds = bench_time(device, run_copy, (void *)buffers);
    ambi_buffer_release(buffers[0]);
    ambi_buffer_release(buffers[1]);
    return seconds;
}

void bench_add_row(BenchTable *table, const char *name, double ambi_seconds, double peer_seconds) {
    if (table->count == BENCH_MOST_ROWS)
        bench_fail("too many rows in `%s`", table->title);
    table->rows[table->count++] = (BenchRow){strdup(name), ambi_seconds, peer_seconds};
}

void bench_print_table(BenchTable *table) {
    if (table->count == 0)
        return;
    printf("\n%s\n%-32s %12s %12s %7s\n", table->title, "", "Ambi", table->peer, "ratio");
    double log_sum = 0, worst = 0;
    for (size_t i = 0; i < table->count; i++) {
        const BenchRow *row = &table->rows[i];
        const double ratio = row->ambi_seconds / row->peer_seconds;
        const bool is_short = row->peer_seconds < 1e-4;
        const double scale = is_short ? 1e6 : 1e3;
        printf("%-32s %9.3f %s %9.3f %s %7.3f\n", row->name, row->ambi_seconds * scale,
               is_short ? "us" : "ms", row->peer_seconds * scale, is_short ? "us" : "ms", ratio);
        log_sum += log(ratio);
        worst = fmax(worst, ratio);
        free((void *)row->name);
    }
    printf("geometric mean %.3f, worst %.3f\n", exp(log_sum / (double)table->count), worst);
    table->count = 0;
}
