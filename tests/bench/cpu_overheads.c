// Times what the `cpu` device spends beside its kernels: a launch and its wait, and a first result.
#include "harness.h"
#include "saxpy_openmp.h"

#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

extern char **environ;

enum { LONGEST = 1 << 16, ROUNDS = 31, LAUNCHES_IN_A_ROUND = 500, BUILDS = 15 };

static const char SAXPY[] =
    "kernel saxpy(a: f32, in x: f32[n], inout y: f32[n]) for i in n { y[i] += a * x[i]; }";

typedef struct {
    ambi_device *device;
    ambi_buffer *ones, *y;
} Context;

static ambi_entry *prepare(const Context *context) {
    ambi_program *program = NULL;
    ambi_entry *entry = NULL;
    bench_check(ambi_compile("saxpy.ambi", SAXPY, NULL, &program, bench_error()));
    bench_check(
        ambi_entry_prepare(context->device, program, "saxpy", NULL, 0, &entry, bench_error()));
    ambi_program_release(program);
    return entry;
}

// It takes `a` from the turn, so that no two launches in a row have the same arguments.
static void launch_and_wait(const Context *context, ambi_entry *entry, int turn, int length) {
    const ambi_arg args[] = {ambi_float(turn % 3), ambi_view(AMBI_F32, context->ones, length),
                             ambi_view(AMBI_F32, context->y, length)};
    bench_check(ambi_entry_launch(entry, NULL, args, 3, bench_error()));
    bench_check(ambi_stream_wait(ambi_device_stream(context->device), bench_error()));
}

// Checks what so many turns have added, and clears it.
static void check_turns(const Context *context, int first, int end, int length) {
    float *y = bench_native_memory(context->y), expected = 0;
    for (int turn = first; turn < end; turn++)
        expected += (float)(turn % 3);
    for (int i = 0; i < length; i++)
        if (y[i] != expected)
            bench_fail("saxpy: element %d is wrong", i);
    memset(y, 0, (size_t)length * sizeof *y);
}

// One side has all its rounds first, so that its threads do not spin beside the other's.
static double time_launches(const Context *context, ambi_entry *entry, int length) {
    const float *ones = bench_native_memory(context->ones);
    float *y = bench_native_memory(context->y);
    double rounds[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        const double start = bench_now();
        for (int turn = 0; turn < LAUNCHES_IN_A_ROUND; turn++)
            if (entry)
                launch_and_wait(context, entry, turn, length);
            else
                saxpy_with_openmp((float)(turn % 3), ones, y, length);
        rounds[round] = (bench_now() - start) / LAUNCHES_IN_A_ROUND;
        check_turns(context, 0, LAUNCHES_IN_A_ROUND, length);
    }
    return bench_median(rounds, ROUNDS);
}

static double time_compiler(void) {
    static char *const words[] = {
        "cc", "-O3", "-shared", "-fPIC", "tests/bench/saxpy_openmp.c", "-o", "/dev/null", NULL};
    const double start = bench_now();
    pid_t child = 0;
    int status = 0;
    if (posix_spawnp(&child, *words, NULL, NULL, words, environ) != 0 ||
        waitpid(child, &status, 0) < 0 || status != 0)
        bench_fail("cc did not build saxpy");
    return bench_now() - start;
}

static void time_builds(const Context *context, BenchTable *table) {
    double plain[BUILDS], cold[BUILDS];
    for (int i = 0; i < BUILDS; i++) {
        plain[i] = time_compiler();
        const double start = bench_now();
        ambi_entry *entry = prepare(context);
        launch_and_wait(context, entry, 1, LONGEST);
        cold[i] = bench_now() - start;
        check_turns(context, 1, 2, LONGEST);
        ambi_entry_release(entry);
    }
    if (ambi_device_counter(context->device, AMBI_COUNT_BUILDS) < BUILDS)
        bench_fail("a first result was not built anew");
    bench_add_row(table, "first result / cc -O3", bench_median(cold, BUILDS),
                  bench_median(plain, BUILDS));
}

int main(int argc, char **argv) {
    setenv("AMBI_CACHE", "off", 1);
    bench_start(argc, argv);
    Context context = {bench_open_devices().cpu};
    if (!context.device || !bench_wanted("overheads"))
        return 0;
    context.ones = bench_random(context.device, AMBI_F32, LONGEST, 1, 1, 0);
    context.y = bench_random(context.device, AMBI_F32, LONGEST, 0, 0, 0);
    static BenchTable table = {"Host time against OpenMP's parallel loop, and against cc", "bare"};
    time_builds(&context, &table);
    ambi_entry *entry = prepare(&context);
    for (int length = LONGEST >> 8; length <= LONGEST; length <<= 4) {
        char name[32];
        snprintf(name, sizeof name, "launch and wait, %d", length);
        const double seconds = time_launches(&context, entry, length);
        bench_add_row(&table, name, seconds, time_launches(&context, NULL, length));
    }
    bench_print_table(&table);
    return 0;
}
