// Times each kernel of workloads.c beside its baseline, once their results agree. A kernel that
// fails is reported and left out of the tables, and the rest are still timed.
#include "operands.h"

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

static const char *const SOURCES[] = {"tests/bench/workloads.ambi", "tests/bench/fields.ambi",
                                      "tests/bench/spellings.ambi"};

enum { SOURCE_COUNT = sizeof SOURCES / sizeof SOURCES[0], MOST_THREADS = 16, LABEL_SIZE = 64 };

// What is timed of a workload. The other spellings follow the first.
enum { WAY_WRITTEN, WAY_UNCHECKED = 1 + MOST_SPELLINGS, WAY_OPENCL, WAY_ODD, WAY_COUNT };

typedef struct {
    const Workload *workload; // NULL if it is not timed in this way
    const char *name;
    ambi_device *device;
    ambi_program *const *programs;
    ambi_entry *entry;
    ambi_error *error;
    double seconds, baseline_seconds; // 0 if it failed
} Trial;

static struct {
    BenchDevices devices;
    ambi_program *checked[SOURCE_COUNT], *unchecked[SOURCE_COUNT];
    Trial trials[MOST_WORKLOADS][WAY_COUNT];
    size_t count;
    int failures;
} run;

static void plan_trials(Trial *trials, const Workload *workload, const Workload *odd) {
    const BenchDevices *devices = &run.devices;
    const Trial written = {workload, workload->name, devices->best, run.checked};
    trials[WAY_WRITTEN] = written;
    for (int i = 0; i < MOST_SPELLINGS && workload->spellings[i]; i++)
        trials[1 + i] = (Trial){workload, workload->spellings[i], devices->best, run.checked};
    if (workload->is_also_odd)
        trials[WAY_ODD] = (Trial){odd, workload->name, devices->best, run.checked};
    if (devices->cpu || bench_is_only_cuda() ||
        (workload->kind != KIND_MAP && workload->kind != KIND_GROUP))
        return;
    trials[WAY_UNCHECKED] = (Trial){workload, workload->name, devices->best, run.unchecked};
    if (devices->cuda && devices->opencl_gpu)
        trials[WAY_OPENCL] = (Trial){workload, workload->name, devices->opencl_gpu, run.checked};
}

// C has no groups, so on a CPU their baselines run through OpenCL. NULL if there is no baseline.
static ambi_device *device_of_baseline(const Workload *workload, ambi_device *device) {
    const bool is_cpu = device == run.devices.cpu;
    if (workload->kind == (is_cpu ? KIND_AGAINST_WARPS : KIND_AGAINST_STRIPS))
        return NULL;
    return is_cpu && workload->kind == KIND_GROUP ? run.devices.opencl_cpu : device;
}

// ---- Building ahead
//
// Building takes far longer than timing, so threads do it first. A kernel is built by a launch, for
// that launch's sizes. These launches all read one buffer of zeros, and write to the same few.

typedef struct {
    ambi_device *device;
    ambi_buffer *zeros, *outputs[MOST_OPERANDS];
    atomic_size_t next;
} Builds;

static Trial *trial_at(size_t position) {
    return &run.trials[position / WAY_COUNT][position % WAY_COUNT];
}

static void build_trial(const Builds *builds, Trial *trial, ambi_stream *stream) {
    ambi_program *const *program = trial->programs;
    while (program < trial->programs + SOURCE_COUNT - 1 &&
           !ambi_program_find_entry(*program, trial->name))
        program++;
    ambi_buffer *buffers[MOST_OPERANDS];
    for (size_t i = 0; i < MOST_OPERANDS; i++)
        buffers[i] =
            trial->workload->operands[i].role == ROLE_OUTPUT ? builds->outputs[i] : builds->zeros;
    const Launch launch = launch_on(trial->workload, buffers);
    if (!ambi_entry_prepare(trial->device, *program, trial->name, NULL, 0, &trial->entry,
                            &trial->error) &&
        !ambi_entry_launch(trial->entry, stream, launch.args, launch.count, &trial->error))
        ambi_stream_wait(stream, &trial->error);
}

static void *build_trials(void *context) {
    Builds *builds = context;
    ambi_stream *stream = NULL;
    ambi_error *error = NULL;
    if (ambi_stream_create(builds->device, &stream, &error))
        bench_fail("%s", ambi_error_message(error));
    for (size_t i; (i = builds->next++) < run.count * WAY_COUNT;)
        if (trial_at(i)->device == builds->device)
            build_trial(builds, trial_at(i), stream);
    ambi_stream_release(stream);
    return NULL;
}

// Large enough for each operand with this role at these positions.
static ambi_buffer *make_zeros(ambi_device *device, Role role, size_t first, size_t end) {
    uint64_t most = 1;
    for (size_t i = 0; i < run.count * WAY_COUNT; i++) {
        const Workload *workload = trial_at(i)->workload;
        for (size_t at = first; workload && at < end; at++)
            if (workload->operands[at].role == role &&
                operand_bytes(&workload->operands[at]) > most)
                most = operand_bytes(&workload->operands[at]);
    }
    return bench_random(device, AMBI_U32, (int64_t)(most + 3) / 4, 0, 0, 0);
}

static void build_ahead(ambi_device *device) {
    Builds builds = {.device = device, .zeros = make_zeros(device, ROLE_INPUT, 0, MOST_OPERANDS)};
    for (size_t i = 0; i < MOST_OPERANDS; i++)
        builds.outputs[i] = make_zeros(device, ROLE_OUTPUT, i, i + 1);
    pthread_t threads[MOST_THREADS];
    long count = 0;
    for (; count < MOST_THREADS && count < sysconf(_SC_NPROCESSORS_ONLN); count++)
        if (pthread_create(&threads[count], NULL, build_trials, &builds) != 0)
            bench_fail("cannot start a thread");
    while (count > 0)
        pthread_join(threads[--count], NULL);
    ambi_buffer_release(builds.zeros);
    for (size_t i = 0; i < MOST_OPERANDS; i++)
        ambi_buffer_release(builds.outputs[i]);
    ambi_device_trim(device);
}

// ---- Checking and timing

static const char *label_of(const Trial *trials, int way) {
    static const char *const notes[WAY_COUNT] = {
        [WAY_UNCHECKED] = ", unchecked", [WAY_OPENCL] = ", through OpenCL", [WAY_ODD] = ", odd"};
    static char label[LABEL_SIZE];
    const WorkloadKind kind = trials[way].workload->kind;
    snprintf(label, sizeof label, "%s%s", trials[way].name,
             kind == KIND_AGAINST_WARPS    ? ", against warps"
             : kind == KIND_AGAINST_STRIPS ? ", against strips"
             : notes[way]                  ? notes[way]
                                           : "");
    return label;
}

static bool agrees(Trial *trial, const char *label, const Launch *expected) {
    Launch launch = make_launch(trial->device, trial->workload);
    int64_t wrong = 0;
    if (trial->error ||
        ambi_entry_call(trial->entry, NULL, launch.args, launch.count, &trial->error))
        fprintf(stderr, "FAILED %s: %s\n", label, ambi_error_message(trial->error));
    else if ((wrong = count_wrong(trial->workload, &launch, expected)) != 0)
        fprintf(stderr, "FAILED %s: %lld results differ from the baseline's\n", label,
                (long long)wrong);
    release_launch(&launch);
    run.failures += trial->error || wrong;
    return !trial->error && !wrong;
}

typedef struct {
    ambi_entry *entry;
    const Launch *launch;
} Call;

static void queue_call(void *context) {
    const Call *call = context;
    bench_check(ambi_entry_launch(call->entry, NULL, call->launch->args, call->launch->count,
                                  bench_error()));
}

// A CPU shares its caches and clock with other work, so each side has its best of a few turns.
enum { CPU_ROUNDS = 5 };

static void time_again(Trial *trial, const Launch *launch) {
    const double seconds = bench_time(trial->device, queue_call, &(Call){trial->entry, launch});
    trial->seconds = trial->seconds > 0 ? fmin(trial->seconds, seconds) : seconds;
}

// The ways `first..end` share a device and sizes. They and the baseline are timed on the same
// memory, since where it lies affects the time.
static void time_trials(Trial *trials, int first, int end) {
    const Workload *workload = trials[first].workload;
    ambi_device *device = trials[first].device;
    if (!workload)
        return;
    ambi_device *other = device_of_baseline(workload, device);
    BenchRun *launch_baseline = baseline_launcher(&run.devices, other);
    Launch launch = make_launch(device, workload);
    Launch expected = other == device ? launch : make_launch(other, workload);
    Baseline baseline = make_baseline(other, workload, &expected);
    launch_baseline(&baseline);
    if (other != device)
        copy_launch(&launch, &expected);
    bool is_right[WAY_COUNT] = {0};
    for (int way = first; way < end; way++)
        is_right[way] =
            trials[way].workload && agrees(&trials[way], label_of(trials, way), &launch);
    double baseline_seconds = INFINITY;
    for (int round = 0; round < (run.devices.cpu && !bench_is_quick() ? CPU_ROUNDS : 1); round++) {
        baseline_seconds = fmin(baseline_seconds, bench_time(other, launch_baseline, &baseline));
        for (int way = first; way < end; way++)
            if (is_right[way])
                time_again(&trials[way], &launch);
    }
    for (int way = first; way < end; way++) {
        trials[way].baseline_seconds = baseline_seconds;
        if (is_right[way])
            printf("%-32s %9.3f ms %9.3f ms %7.3f\n", label_of(trials, way),
                   trials[way].seconds * 1e3, baseline_seconds * 1e3,
                   trials[way].seconds / baseline_seconds);
    }
    if (other != device)
        release_launch(&expected);
    release_launch(&launch);
    ambi_device_trim(device);
}

// ---- Tables

enum { MAPS, VARIANTS, WARPS, STRIPS, GROUPS, SPELLINGS, ODD, COPIES, CHECKS, PATHS, TABLE_COUNT };

static BenchTable tables[TABLE_COUNT] = {
    [MAPS] = {"Map kernels against their baselines", "baseline"},
    [VARIANTS] = {"Their other spellings and sizes against the baselines", "baseline"},
    [WARPS] = {"Map kernels that walk rows against a warp a row", "warps"},
    [STRIPS] = {"Map kernels against C with a strip innermost", "strips"},
    [GROUPS] = {"Group kernels against their baselines", "baseline"},
    [SPELLINGS] = {"Each spelling against the best spelling", "best"},
    [ODD] = {"Odd sizes against the next power of two, scaled to the same work", "even"},
    [COPIES] = {"Streaming kernels and filters against a device copy of the same bytes", "copy"},
    [CHECKS] = {"With checks against --unchecked", "unchecked"},
    [PATHS] = {"Through OpenCL against through CUDA", "CUDA"}};

static void add_row(int table, const char *label, double seconds, double peer_seconds) {
    if (seconds > 0 && peer_seconds > 0)
        bench_add_row(&tables[table], label, seconds, peer_seconds);
}

static double work_of(const Workload *workload) {
    double work = 1;
    for (size_t i = 0; i < MOST_SIZES && workload->sizes[i]; i++)
        work *= (double)workload->sizes[i];
    return work;
}

static void add_spellings(const Trial *trials) {
    double best = INFINITY;
    for (int way = 0; way <= MOST_SPELLINGS; way++)
        if (trials[way].seconds > 0)
            best = fmin(best, trials[way].seconds);
    for (int way = 0; way <= MOST_SPELLINGS; way++) {
        const Trial *trial = &trials[way];
        add_row(SPELLINGS, trial->name, trial->seconds, best);
        if (way != WAY_WRITTEN)
            add_row(VARIANTS, trial->name, trial->seconds, trial->baseline_seconds);
    }
}

static void add_rows(const Trial *trials) {
    static const int table_of[] = {[KIND_MAP] = MAPS,
                                   [KIND_VARIANT] = VARIANTS,
                                   [KIND_AGAINST_WARPS] = WARPS,
                                   [KIND_AGAINST_STRIPS] = STRIPS,
                                   [KIND_GROUP] = GROUPS};
    const Trial *written = &trials[WAY_WRITTEN], *odd = &trials[WAY_ODD];
    const Workload *workload = written->workload;
    add_row(table_of[workload->kind], written->name, written->seconds, written->baseline_seconds);
    add_row(CHECKS, written->name, written->seconds, trials[WAY_UNCHECKED].seconds);
    add_row(PATHS, written->name, trials[WAY_OPENCL].seconds, written->seconds);
    if (workload->spellings[0])
        add_spellings(trials);
    if (odd->workload) {
        add_row(VARIANTS, label_of(trials, WAY_ODD), odd->seconds, odd->baseline_seconds);
        add_row(ODD, odd->name, odd->seconds * work_of(workload) / work_of(odd->workload),
                written->seconds);
    }
    if (workload->streamed_bytes)
        add_row(COPIES, written->name, written->seconds,
                bench_copy_time(written->device, (uint64_t)workload->streamed_bytes));
}

static void plan(void) {
    for (size_t i = 0; i < SOURCE_COUNT; i++) {
        run.checked[i] = bench_compile(SOURCES[i], false);
        run.unchecked[i] = bench_compile(SOURCES[i], true);
    }
    static Workloads even, odd = {.less = 1};
    even.shrink = odd.shrink = bench_is_quick() ? 6 : run.devices.cpu ? 3 : 0;
    describe_workloads(&even);
    describe_workloads(&odd);
    for (size_t i = 0; i < even.count; i++)
        if (bench_wanted(even.items[i].name) &&
            device_of_baseline(&even.items[i], run.devices.best))
            plan_trials(run.trials[run.count++], &even.items[i], &odd.items[i]);
}

int main(int argc, char **argv) {
    bench_start(argc, argv);
    run.devices = bench_open_devices();
    if (run.devices.cuda && !baseline_launch_cuda)
        bench_fail("the CUDA baselines need nvcc on the PATH when `make bench` builds them");
    plan();
    if (run.count == 0)
        return 0;
    const double start = bench_now();
    build_ahead(run.devices.best);
    if (run.devices.cuda && run.devices.opencl_gpu)
        build_ahead(run.devices.opencl_gpu);
    printf("built in %.1f s\n\n%-32s %12s %12s %7s\n", bench_now() - start, "", "Ambi", "baseline",
           "ratio");
    for (size_t i = 0; i < run.count; i++) {
        time_trials(run.trials[i], WAY_WRITTEN, WAY_OPENCL);
        time_trials(run.trials[i], WAY_OPENCL, WAY_ODD);
        time_trials(run.trials[i], WAY_ODD, WAY_COUNT);
        add_rows(run.trials[i]);
    }
    for (size_t i = 0; i < TABLE_COUNT; i++)
        bench_print_table(&tables[i]);
    if (run.failures)
        bench_fail("%d failed, and are missing from the tables", run.failures);
    return 0;
}
