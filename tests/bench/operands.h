// Turns a workload's operands into data on a device, for Ambi and for the baseline.
#ifndef AMBI_BENCH_OPERANDS_H
#define AMBI_BENCH_OPERANDS_H

#include "baselines.h"
#include "workloads.h"

typedef struct {
    ambi_arg args[MOST_OPERANDS];
    size_t count;
} Launch;

uint64_t operand_bytes(const Operand *operand);
// `buffers` has one, of at least that many bytes, at the position of each array.
Launch launch_on(const Workload *workload, ambi_buffer *const *buffers);
// On new buffers, which have the same random data each time.
Launch make_launch(ambi_device *device, const Workload *workload);
void release_launch(Launch *launch);
void copy_launch(const Launch *to, const Launch *from);
// On the memory of a launch.
Baseline make_baseline(ambi_device *device, const Workload *workload, const Launch *launch);
// How many results differ, in the first output of which more differ than may; or 0.
int64_t count_wrong(const Workload *workload, const Launch *actual, const Launch *expected);

#endif
