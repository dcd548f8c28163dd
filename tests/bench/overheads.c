// Times what the host spends, on CUDA: a prepared launch, and source to first result.
#include "harness.h"

#include <cuda.h>
#include <nvrtc.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

// Small launches are timed for the host's cost, and first results at a size that is given tiles.
enum { BLOCK = 256, LENGTH = 1 << 16, ROUNDS = 31, LAUNCHES_IN_A_ROUND = 500, BUILDS = 15 };
// Of buffers, which launches with changing arguments take in turn.
enum { PAIRS = 7 };

typedef struct {
    ambi_device *device;
    ambi_buffer *x, *y;
    CUstream stream;
} Context;

static void check_cuda(int status, const char *what) {
    if (status != 0)
        bench_fail("%s failed with status %d", what, status);
}

// A constant that no cache has seen, Ambi's or NVIDIA's.
static long fresh_constant(int build) {
    return (long)(getpid() % 4096) * 4096 + (long)(bench_now() * 1000) % 128 * 32 + build;
}

static const char *arch_of(const Context *context) {
    return ambi_device_info_text(ambi_device_get_info(context->device), AMBI_INFO_ARCH);
}

// NVRTC and module loading alone. `is_hurried` adds the flags by which Ambi saves NVRTC time.
static CUfunction build(const Context *context, const char *source, const char *symbol,
                        bool is_hurried) {
    char arch[32];
    snprintf(arch, sizeof arch, "-arch=%s", arch_of(context));
    const char *flags[] = {arch, "--builtin-move-forward=false", "--builtin-initializer-list=false",
                           "--minimal", "--no-cache"};
    const int hurried_count = CUDA_VERSION >= 12090 ? 5 : CUDA_VERSION >= 12040 ? 4 : 3;
    nvrtcProgram program;
    size_t size = 0;
    check_cuda(nvrtcCreateProgram(&program, source, "shift.cu", 0, NULL, NULL),
               "nvrtcCreateProgram");
    check_cuda(nvrtcCompileProgram(program, is_hurried ? hurried_count : 1, flags),
               "nvrtcCompileProgram");
    check_cuda(nvrtcGetCUBINSize(program, &size), "nvrtcGetCUBINSize");
    char *cubin = malloc(size);
    CUmodule module;
    CUfunction function;
    check_cuda(!cubin || nvrtcGetCUBIN(program, cubin), "nvrtcGetCUBIN");
    check_cuda(cuModuleLoadData(&module, cubin), "cuModuleLoadData");
    check_cuda(cuModuleGetFunction(&function, module, symbol), "cuModuleGetFunction");
    nvrtcDestroyProgram(&program);
    free(cubin);
    return function;
}

static CUfunction build_by_hand(const Context *context, long constant) {
    char source[512];
    snprintf(source, sizeof source,
             "extern \"C\" __global__ void shift(const int *__restrict__ x, int *__restrict__ y, "
             "int n) {\n"
             "    int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
             "    if (i < n) y[i] = x[i] + %ld;\n}\n",
             constant);
    return build(context, source, "shift", false);
}

static ambi_program *compile_shift(long constant) {
    char source[256];
    snprintf(source, sizeof source,
             "kernel shift(in x: i32[n], out y: i32[n]) for i in n { y[i] = x[i] + %ld; }",
             constant);
    ambi_program *program = NULL;
    bench_check(ambi_compile("shift.ambi", source, NULL, &program, bench_error()));
    return program;
}

static double time_nvrtc_on_emitted(const Context *context, long constant) {
    ambi_program *program = compile_shift(constant);
    ambi_target *target = NULL;
    ambi_output *output = NULL;
    bench_check(ambi_target_create(AMBI_DIALECT_CUDA, arch_of(context), &target, bench_error()));
    bench_check(ambi_emit(program, target, NULL, 0, AMBI_ASSUME_SMALL | AMBI_ASSUME_ALIGNED,
                          &output, bench_error()));
    const double start = bench_now();
    build(context, ambi_output_text(output), ambi_output_kernel_symbol(output, 0), true);
    const double seconds = bench_now() - start;
    ambi_output_release(output);
    ambi_target_release(target);
    ambi_program_release(program);
    return seconds;
}

static ambi_entry *prepare(const Context *context, long constant) {
    ambi_program *program = compile_shift(constant);
    ambi_entry *entry = NULL;
    bench_check(
        ambi_entry_prepare(context->device, program, "shift", NULL, 0, &entry, bench_error()));
    ambi_program_release(program);
    return entry;
}

static void launch_by_hand(const Context *context, CUfunction function, int times) {
    void *x = bench_native_memory(context->x), *y = bench_native_memory(context->y);
    int length = BLOCK;
    void *arguments[] = {(void *)&x, (void *)&y, &length};
    for (int i = 0; i < times; i++)
        check_cuda(
            cuLaunchKernel(function, 1, 1, 1, BLOCK, 1, 1, 0, context->stream, arguments, NULL),
            "cuLaunchKernel");
}

static void launch(const Context *context, ambi_entry *entry, int length, int times) {
    const ambi_arg args[] = {ambi_view(AMBI_I32, context->x, length),
                             ambi_view(AMBI_I32, context->y, length)};
    for (int i = 0; i < times; i++)
        bench_check(ambi_entry_launch(entry, NULL, args, 2, bench_error()));
}

static void check_shifted(const Context *context, long constant, int length) {
    static int32_t x[LENGTH], y[LENGTH];
    bench_check(ambi_buffer_read(context->x, 0, x, sizeof x, NULL, bench_error()));
    bench_check(ambi_buffer_read(context->y, 0, y, sizeof y, NULL, bench_error()));
    for (int i = 0; i < length; i++)
        if (y[i] != x[i] + constant)
            bench_fail("shift: element %d is wrong", i);
}

static void time_launches(const Context *context, BenchTable *table) {
    CUfunction function = build_by_hand(context, 1);
    ambi_entry *entry = prepare(context, 2);
    double bare[ROUNDS], prepared[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        double start = bench_now();
        launch_by_hand(context, function, LAUNCHES_IN_A_ROUND);
        bare[round] = (bench_now() - start) / LAUNCHES_IN_A_ROUND;
        check_shifted(context, 1, BLOCK);
        start = bench_now();
        launch(context, entry, BLOCK, LAUNCHES_IN_A_ROUND);
        prepared[round] = (bench_now() - start) / LAUNCHES_IN_A_ROUND;
        check_shifted(context, 2, BLOCK);
    }
    bench_add_row(table, "prepared launch", bench_median(prepared, ROUNDS),
                  bench_median(bare, ROUNDS));
    ambi_entry_release(entry);
}

// A launch of `offset`, each of whose arguments differs from the last launch's.
typedef struct {
    ambi_buffer *x, *y;
    void *native_x, *native_y;
    int amount, length;
} Turn;

static void check_turns(const Turn *turns) {
    for (const Turn *turn = turns + LAUNCHES_IN_A_ROUND - PAIRS; turn < turns + LAUNCHES_IN_A_ROUND;
         turn++)
        check_shifted(&(Context){.x = turn->x, .y = turn->y}, turn->amount, turn->length);
}

// No two launches of a run have the same amount, so no cache of arguments can help.
static void advance_turns(Turn *turns) {
    for (int i = 0; i < LAUNCHES_IN_A_ROUND; i++)
        turns[i].amount += LAUNCHES_IN_A_ROUND;
}

static double time_turns_by_hand(const Context *context, CUfunction function, Turn *turns) {
    const double start = bench_now();
    for (Turn *turn = turns; turn < turns + LAUNCHES_IN_A_ROUND; turn++) {
        void *arguments[] = {&turn->amount, (void *)&turn->native_x, (void *)&turn->native_y,
                             &turn->length};
        check_cuda(cuLaunchKernel(function, (turn->length + BLOCK - 1) / BLOCK, 1, 1, BLOCK, 1, 1,
                                  0, context->stream, arguments, NULL),
                   "cuLaunchKernel");
    }
    return (bench_now() - start) / LAUNCHES_IN_A_ROUND;
}

static double time_turns(ambi_entry *entry, const Turn *turns) {
    const double start = bench_now();
    for (const Turn *turn = turns; turn < turns + LAUNCHES_IN_A_ROUND; turn++) {
        const ambi_arg args[] = {ambi_int(turn->amount), ambi_view(AMBI_I32, turn->x, turn->length),
                                 ambi_view(AMBI_I32, turn->y, turn->length)};
        bench_check(ambi_entry_launch(entry, NULL, args, 3, bench_error()));
    }
    return (bench_now() - start) / LAUNCHES_IN_A_ROUND;
}

static void make_turns(ambi_device *device, Turn *turns) {
    for (int i = 0; i < LAUNCHES_IN_A_ROUND; i++) {
        ambi_buffer *x =
            i < PAIRS ? bench_random(device, AMBI_I32, LENGTH, 0, 1000, i) : turns[i - PAIRS].x;
        ambi_buffer *y =
            i < PAIRS ? bench_buffer(device, LENGTH * sizeof(int32_t)) : turns[i - PAIRS].y;
        turns[i] = (Turn){x, y, bench_native_memory(x), bench_native_memory(y), i, BLOCK + i};
    }
}

static void time_changing_launches(const Context *context, BenchTable *table) {
    CUfunction function =
        build(context,
              "extern \"C\" __global__ void offset(int amount, const int *__restrict__ x,\n"
              "                                    int *__restrict__ y, int n) {\n"
              "    int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
              "    if (i < n) y[i] = x[i] + amount;\n}\n",
              "offset", false);
    const char *source = "kernel offset(amount: i32, in x: i32[n], out y: i32[n]) for i in n {\n"
                         "    y[i] = x[i] + amount;\n}\n";
    ambi_program *program = NULL;
    ambi_entry *entry = NULL;
    bench_check(ambi_compile("offset.ambi", source, NULL, &program, bench_error()));
    bench_check(
        ambi_entry_prepare(context->device, program, "offset", NULL, 0, &entry, bench_error()));
    static Turn turns[LAUNCHES_IN_A_ROUND];
    make_turns(context->device, turns);
    double bare[ROUNDS], prepared[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        bare[round] = time_turns_by_hand(context, function, turns);
        check_turns(turns);
        advance_turns(turns);
        prepared[round] = time_turns(entry, turns);
        check_turns(turns);
        advance_turns(turns);
    }
    bench_add_row(table, "launch with new arguments", bench_median(prepared, ROUNDS),
                  bench_median(bare, ROUNDS));
    for (int i = 0; i < PAIRS; i++) {
        ambi_buffer_release(turns[i].x);
        ambi_buffer_release(turns[i].y);
    }
    ambi_entry_release(entry);
    ambi_program_release(program);
}

static double time_first_result(const Context *context, long constant) {
    const double start = bench_now();
    ambi_entry *entry = prepare(context, constant);
    launch(context, entry, LENGTH, 1);
    bench_check(ambi_stream_wait(ambi_device_stream(context->device), bench_error()));
    const double seconds = bench_now() - start;
    check_shifted(context, constant, LENGTH);
    ambi_entry_release(entry);
    return seconds;
}

static void time_builds(const Context *context, BenchTable *table) {
    double plain[BUILDS], emitted[BUILDS], cold[BUILDS], warm[BUILDS];
    for (int i = 0; i < BUILDS; i++) {
        const long constant = fresh_constant(i);
        const double start = bench_now();
        build_by_hand(context, constant);
        plain[i] = bench_now() - start;
        emitted[i] = time_nvrtc_on_emitted(context, constant + BUILDS);
        cold[i] = time_first_result(context, constant);
        warm[i] = time_first_result(context, constant);
    }
    if (ambi_device_counter(context->device, AMBI_COUNT_LOADS) < BUILDS)
        bench_fail("the disk cache was not used; is AMBI_CACHE off?");
    bench_add_row(table, "first result / the emitted text", bench_median(cold, BUILDS),
                  bench_median(emitted, BUILDS));
    bench_add_row(table, "first result / a plain kernel", bench_median(cold, BUILDS),
                  bench_median(plain, BUILDS));
    bench_add_row(table, "warm cache / the emitted text", bench_median(warm, BUILDS),
                  bench_median(emitted, BUILDS));
}

int main(int argc, char **argv) {
    bench_start(argc, argv);
    Context context = {.device = bench_open_devices().cuda};
    if (!context.device || !bench_wanted("overheads"))
        return 0;
    context.x = bench_random(context.device, AMBI_I32, LENGTH, 0, 1000, 1);
    context.y = bench_buffer(context.device, LENGTH * sizeof(int32_t));
    context.stream = bench_native_stream(context.device);
    check_cuda(cuCtxSetCurrent(ambi_device_native_context(context.device)), "cuCtxSetCurrent");
    static BenchTable table = {
        .title = "Host time against cuLaunchKernel, and against NVRTC and module loading",
        .peer = "bare"};
    time_launches(&context, &table);
    time_changing_launches(&context, &table);
    time_builds(&context, &table);
    bench_print_table(&table);
    return 0;
}
