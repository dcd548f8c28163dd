// `ambi bench`: times an entry, and says what its kernels take of the device.
#include "cli/json.h"
#include "cli/kernel_times.h"
#include "cli/load.h"
#include "cli/message.h"
#include "cli/trial.h"
#include "cli/units.h"

#include <inttypes.h>

static const struct {
    ambi_kernel_number number;
    const char *key, *label;
} FACTS[] = {
    {AMBI_KERNEL_THREADS, "threads", "threads"},
    {AMBI_KERNEL_REGISTERS, "registers", "registers"},
    {AMBI_KERNEL_LOCAL_BYTES, "local_bytes", "bytes of spills and local arrays"},
    {AMBI_KERNEL_SHARED_BYTES, "shared_bytes", "shared bytes"},
    {AMBI_KERNEL_CHECKS, "checks", "checks"},
};

// As if each element were read or written once, and for `inout` both.
static double bytes_moved(const Call *call) {
    double bytes = 0;
    for (size_t i = 0; i < call->parameter_count; i++) {
        const ambi_mode mode = call->parameters[i].mode;
        const int times = mode == AMBI_MODE_INOUT ? 2 : mode != AMBI_MODE_VALUE;
        bytes += times * (double)array_bytes(&call->parameters[i].array);
    }
    return bytes;
}

static json_t *describe_kernel(ambi_entry *entry, size_t index) {
    json_t *kernel =
        json_pack("{s:o}", "name", report_string(ambi_entry_kernel_name(entry, index)));
    for (size_t i = 0; i < sizeof FACTS / sizeof *FACTS; i++) {
        const int64_t value = ambi_entry_kernel_number(entry, index, FACTS[i].number);
        report_set(kernel, FACTS[i].key, value < 0 ? json_null() : json_integer(value));
    }
    return kernel;
}

static void print_json(const Call *call, Timing timing, const KernelTimes *profile) {
    json_t *report = report_create("ambi-bench"), *kernels = json_array();
    const double bytes = bytes_moved(call);
    for (size_t i = 0; i < ambi_entry_kernel_count(call->entry); i++)
        report_append(kernels, describe_kernel(call->entry, i));
    report_set(report, "entry",
               report_string(ambi_signature_entry(ambi_entry_signature(call->entry))));
    report_set(report, "device", report_string(load_device_id(call->device)));
    report_set(report, "runs", json_integer((json_int_t)timing.runs));
    report_set(report, "seconds",
               json_pack("{s:f, s:f, s:f, s:f}", "fastest", timing.fastest, "p10", timing.low,
                         "median", timing.median, "p90", timing.high));
    report_set(report, "bytes", json_integer((json_int_t)bytes));
    report_set(report, "bytes_per_second",
               timing.median > 0 ? json_real(bytes / timing.median) : json_null());
    report_set(report, "kernels", kernels);
    if (profile)
        report_set(report, "profile", kernel_times_describe(*profile));
    report_print(report);
}

static void print_kernel(ambi_entry *entry, size_t index) {
    const char *separator = ":";
    (void)printf("  kernel  %s", ambi_entry_kernel_name(entry, index));
    for (size_t i = 0; i < sizeof FACTS / sizeof *FACTS; i++) {
        const int64_t value = ambi_entry_kernel_number(entry, index, FACTS[i].number);
        if (value >= 0) {
            (void)printf("%s %s %" PRId64, separator, FACTS[i].label, value);
            separator = ",";
        }
    }
    (void)putchar('\n');
}

static void print_text(const Call *call, Timing timing, const KernelTimes *profile) {
    Arena *arena = &call->command->arena;
    const double bytes = bytes_moved(call);
    (void)printf("%s on %s (%s)\n", ambi_signature_entry(ambi_entry_signature(call->entry)),
                 load_device_id(call->device),
                 ambi_device_info_text(ambi_device_get_info(call->device), AMBI_INFO_NAME));
    (void)printf("  time    %s, the median of %zu\n", units_time(arena, timing.median),
                 timing.runs);
    (void)printf("  spread  %s to %s for 8 in 10; the fastest %s\n", units_time(arena, timing.low),
                 units_time(arena, timing.high), units_time(arena, timing.fastest));
    if (timing.median > 0)
        (void)printf("  memory  %s, if it moves %s\n", units_rate(arena, bytes / timing.median),
                     units_bytes(arena, bytes));
    for (size_t i = 0; i < ambi_entry_kernel_count(call->entry); i++)
        print_kernel(call->entry, i);
    if (profile)
        kernel_times_print(arena, *profile);
}

static bool bench_call(Call *call, void *runs) {
    Trial trial;
    Timing timing;
    KernelTimes times = {0},
                *profile = command_option(call->command, OPTION_PROFILE) ? &times : NULL;
    const bool timed = trial_open(&trial, call) && trial_run(&trial, call->entry) &&
                       trial_time(&trial, call->entry, *(uint64_t *)runs, &timing) &&
                       (!profile || kernel_times_measure(&trial, timing.runs, profile));
    trial_close(&trial);
    if (timed)
        (command_option(call->command, OPTION_JSON) ? print_json : print_text)(call, timing,
                                                                               profile);
    return timed;
}

static Exit run_bench(Command *command) {
    uint64_t runs = 0;
    if (!command_number(command, OPTION_RUNS, 1, MAX_RUNS, &runs))
        return EXIT_USAGE;
    return call_with(command, command_option(command, OPTION_TUNING), bench_call, &runs);
}

const Subcommand BENCH_SUBCOMMAND = {
    .name = "bench",
    .summary = "time a kernel or a host function",
    .operands = CALL_OPERANDS,
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .options = CALL_OPTIONS | OPTION_BIT(RUNS) | OPTION_BIT(PROFILE) | OPTION_BIT(JSON),
    .details = "Times an entry by the device's clock, with values as for `ambi run`. Building and\n"
               "copying are left out, and every run starts from the same values.",
    .example = "examples/saxpy.ambi saxpy a=2 x=random:100000 y=random:100000",
    .run = run_bench,
};
