// `ambi bench --profile`: where the time of one run goes, kernel by kernel.
#include "cli/kernel_times.h"

#include "cli/units.h"

#include <stdlib.h>
#include <string.h>

static KernelTime *row_named(Arena *arena, KernelTimes *times, const char *name) {
    for (size_t i = 0; i < times->count; i++)
        if (strcmp(times->items[i].name, name) == 0)
            return &times->items[i];
    times->items = arena_extend(arena, times->items, times->count, sizeof *times->items);
    times->items[times->count] = (KernelTime){.name = arena_copy(arena, name, strlen(name))};
    return &times->items[times->count++];
}

static void add_run(Arena *arena, KernelTimes *times, const ambi_profile *run) {
    for (size_t i = 0; i < ambi_profile_count(run); i++) {
        KernelTime *row = row_named(arena, times, ambi_profile_name(run, i));
        row->launches += ambi_profile_number(run, i, AMBI_PROFILE_LAUNCHES);
        row->seconds += ambi_profile_number(run, i, AMBI_PROFILE_SECONDS);
        row->bytes += ambi_profile_number(run, i, AMBI_PROFILE_BYTES);
        row->occupancy = ambi_profile_number(run, i, AMBI_PROFILE_OCCUPANCY);
    }
}

static int slowest_first(const void *a, const void *b) {
    const double first = ((const KernelTime *)a)->seconds;
    const double second = ((const KernelTime *)b)->seconds;
    return (first < second) - (first > second);
}

bool kernel_times_measure(Trial *trial, size_t runs, KernelTimes *times) {
    for (size_t i = 0; i < runs; i++) {
        ambi_profile *run = NULL;
        const bool ran = trial_profile(trial, &run);
        add_run(&trial->call->command->arena, times, run);
        ambi_profile_release(run);
        if (!ran)
            return false;
    }
    for (size_t i = 0; i < times->count; i++) {
        times->items[i].launches /= (double)runs;
        times->items[i].seconds /= (double)runs;
        times->items[i].bytes /= (double)runs;
    }
    if (times->count)
        qsort(times->items, times->count, sizeof *times->items, slowest_first);
    return true;
}

json_t *kernel_times_describe(KernelTimes times) {
    json_t *rows = json_array();
    for (size_t i = 0; i < times.count; i++) {
        const KernelTime *row = &times.items[i];
        json_t *rate = row->seconds > 0 ? json_real(row->bytes / row->seconds) : json_null();
        json_t *occupancy = row->occupancy < 0 ? json_null() : json_real(row->occupancy);
        report_append(rows,
                      json_pack("{s:o, s:I, s:f, s:I, s:o, s:o}", "name", report_string(row->name),
                                "launches", (json_int_t)row->launches, "seconds", row->seconds,
                                "bytes", (json_int_t)row->bytes, "bytes_per_second", rate,
                                "occupancy", occupancy));
    }
    return rows;
}

static const char *percent(Arena *arena, double part) {
    return part >= 0 ? arena_format(arena, "%.0f%%", 100 * part) : "-";
}

void kernel_times_print(Arena *arena, KernelTimes times) {
    double total = 0;
    for (size_t i = 0; i < times.count; i++)
        total += times.items[i].seconds;
    (void)printf("\n      time  share  launches   bandwidth  occupancy  kernel\n");
    for (size_t i = 0; i < times.count; i++) {
        const KernelTime *row = &times.items[i];
        (void)printf("%10s %6s %9.0f %11s %10s  %s\n", units_time(arena, row->seconds),
                     percent(arena, total > 0 ? row->seconds / total : -1), row->launches,
                     row->seconds > 0 ? units_rate(arena, row->bytes / row->seconds) : "-",
                     percent(arena, row->occupancy), row->name);
    }
}
