// `ambi bench --profile`: where the time of one run goes, kernel by kernel.
#ifndef AMBI_CLI_KERNEL_TIMES_H
#define AMBI_CLI_KERNEL_TIMES_H

#include "cli/json.h"
#include "cli/trial.h"

// Of one run, as the mean of several.
typedef struct {
    const char *name;
    double launches, seconds, bytes;
    double occupancy; // negative if the driver does not say
} KernelTime;

// The slowest first. They are in the command's arena.
typedef struct {
    KernelTime *items;
    size_t count;
} KernelTimes;

bool kernel_times_measure(Trial *trial, size_t runs, KernelTimes *times);
json_t *kernel_times_describe(KernelTimes times);
void kernel_times_print(Arena *arena, KernelTimes times);

#endif
