// Times each kernel of workloads.ambi beside its twin, once their results agree.
#include "twins.h"
#include "workloads.h"

#include <stdio.h>

typedef struct {
    ambi_arg args[MOST_OPERANDS];
    size_t count;
} Launch;

typedef struct {
    double checked, unchecked, twin, copy;
} Times;

static int64_t element_count(const Operand *operand) {
    return (operand->rows ? operand->rows : 1) * operand->columns;
}

static ambi_buffer *make_data(ambi_device *device, const Operand *operand, uint32_t seed) {
    const int64_t count = element_count(operand);
    ambi_buffer *buffer =
        bench_random(device, operand->type, count, operand->low, operand->high, seed);
    if (operand->role == ROLE_ROW_STARTS) {
        ambi_program *data = bench_compile("tests/bench/data.ambi", false);
        const ambi_arg args[] = {ambi_int((int64_t)operand->high),
                                 ambi_view(operand->type, buffer, count)};
        bench_check(ambi_call(device, data, "spread_rows", args, 2, bench_error()));
        ambi_program_release(data);
    }
    return buffer;
}

static ambi_arg make_argument(ambi_device *device, const Operand *operand, uint32_t seed) {
    if (operand->role == ROLE_SCALAR)
        return operand->type == AMBI_F32 ? ambi_float(operand->low)
                                         : ambi_int((int64_t)operand->low);
    const ambi_arg view =
        ambi_view(operand->type, make_data(device, operand, seed), operand->columns);
    return operand->rows ? ambi_matrix(view, operand->rows, operand->columns) : view;
}

static Launch make_launch(ambi_device *device, const Workload *workload) {
    Launch launch = {0};
    for (; launch.count < MOST_OPERANDS && workload->operands[launch.count].role; launch.count++)
        launch.args[launch.count] =
            make_argument(device, &workload->operands[launch.count], (uint32_t)launch.count);
    return launch;
}

static void release_launch(Launch *launch) {
    for (size_t i = 0; i < launch->count; i++)
        ambi_buffer_release(launch->args[i].buffer);
}

// On the memory of a launch.
static Twin make_twin(ambi_device *device, const Workload *workload, const Launch *launch) {
    Twin twin = {.device = device, .name = workload->name, .argument_count = launch->count};
    for (int d = 0; d < 2; d++) {
        twin.threads[d] = workload->threads[d];
        twin.groups[d] =
            (uint32_t)((workload->extent[d] + workload->per_group[d] - 1) / workload->per_group[d]);
    }
    for (size_t i = 0; i < launch->count; i++) {
        const Operand *operand = &workload->operands[i];
        twin.arguments[i].buffer = launch->args[i].buffer;
        if (operand->type == AMBI_F32)
            twin.arguments[i].value.f = (float)operand->low;
        else
            twin.arguments[i].value.i = (int32_t)operand->low;
    }
    for (size_t i = 0; i < MOST_SIZES && workload->sizes[i]; i++)
        twin.arguments[twin.argument_count++].value.i = (int32_t)workload->sizes[i];
    return twin;
}

static void check_results(ambi_device *device, ambi_program *program, const Workload *workload,
                          const Launch *expected) {
    Launch launch = make_launch(device, workload);
    bench_check(
        ambi_call(device, program, workload->name, launch.args, launch.count, bench_error()));
    for (size_t i = 0; i < launch.count; i++) {
        const Operand *operand = &workload->operands[i];
        const int64_t count = element_count(operand);
        const int64_t wrong =
            operand->role != ROLE_OUTPUT
                ? 0
                : bench_mismatches(operand->type, launch.args[i].buffer, expected->args[i].buffer,
                                   count, workload->tolerance);
        if ((double)wrong > workload->chaotic_share * (double)count)
            bench_fail("%s: %lld of %lld results differ from the twin's", workload->name,
                       (long long)wrong, (long long)count);
    }
    release_launch(&launch);
}

// All three are timed on the same memory, since where it lies affects the time.
static Times time_workload(ambi_device *device, BenchRun *launch_twin,
                           ambi_program *const *programs, const Workload *workload) {
    Launch launch = make_launch(device, workload);
    Twin twin = make_twin(device, workload, &launch);
    launch_twin(&twin);
    check_results(device, programs[0], workload, &launch);
    check_results(device, programs[1], workload, &launch);
    Times times = {.twin = bench_time(device, launch_twin, &twin)};
    times.checked =
        bench_time_entry(device, programs[0], workload->name, launch.args, launch.count);
    times.unchecked =
        bench_time_entry(device, programs[1], workload->name, launch.args, launch.count);
    release_launch(&launch);
    if (workload->streamed_bytes)
        times.copy = bench_copy_time(device, (uint64_t)workload->streamed_bytes);
    ambi_device_trim(device);
    return times;
}

typedef struct {
    BenchTable maps, groups, streaming, checks, paths;
} Tables;

static void add_rows(Tables *tables, const Workload *workload, Times times, bool is_gpu) {
    const bool is_apart = is_gpu && workload->kind == KIND_GROUP;
    bench_add_row(is_apart ? &tables->groups : &tables->maps, workload->name, times.checked,
                  times.twin);
    if (!is_gpu)
        return;
    bench_add_row(&tables->checks, workload->name, times.checked, times.unchecked);
    if (workload->streamed_bytes)
        bench_add_row(&tables->streaming, workload->name, times.checked, times.copy);
}

static void run_workload(Tables *tables, const BenchDevices *devices, ambi_program *const *programs,
                         const Workload *workload) {
    ambi_device *opencl = devices->opencl;
    if (!devices->cuda) {
        add_rows(tables, workload, time_workload(opencl, twin_launch_opencl, programs, workload),
                 devices->opencl_gpu);
        return;
    }
    const Times times = time_workload(devices->cuda, twin_launch_cuda, programs, workload);
    add_rows(tables, workload, times, true);
    if (opencl)
        bench_add_row(&tables->paths, workload->name,
                      time_workload(opencl, twin_launch_opencl, programs, workload).checked,
                      times.checked);
}

int main(int argc, char **argv) {
    bench_start(argc, argv);
    const BenchDevices devices = bench_open_devices();
    if (devices.cuda && !twin_launch_cuda)
        bench_fail("the CUDA twins need nvcc on the PATH when `make bench` builds them");
    ambi_program *const programs[] = {bench_compile("tests/bench/workloads.ambi", false),
                                      bench_compile("tests/bench/workloads.ambi", true)};
    static Tables tables = {
        .maps = {"Map kernels against their twins", "twin"},
        .groups = {"Group kernels against their twins", "twin"},
        .streaming = {"Streaming map kernels against a device copy of the same bytes", "copy"},
        .checks = {"With checks against --unchecked", "unchecked"},
        .paths = {"Through OpenCL against through CUDA", "CUDA"}};
    if (devices.opencl_cpu)
        tables.maps.title = "Kernels against their twins in OpenCL C";
    Workload workloads[WORKLOAD_COUNT];
    describe_workloads(workloads, bench_is_quick() ? 6 : devices.opencl_cpu ? 3 : 0);
    for (size_t i = 0; i < WORKLOAD_COUNT; i++)
        if (bench_wanted(workloads[i].name))
            run_workload(&tables, &devices, programs, &workloads[i]);
    BenchTable *const all[] = {&tables.maps, &tables.streaming, &tables.groups, &tables.checks,
                               &tables.paths};
    for (size_t i = 0; i < sizeof all / sizeof all[0]; i++)
        bench_print_table(all[i]);
    return 0;
}
