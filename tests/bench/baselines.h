// Launches the plain kernels of the .inc files on the memory and stream of an Ambi device.
#ifndef AMBI_BENCH_BASELINES_H
#define AMBI_BENCH_BASELINES_H

#include "harness.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { MOST_BASELINE_ARGUMENTS = 12 };

typedef struct {
    ambi_device *device;
    const char *name;
    uint32_t groups[3], threads[2];
    // A buffer, or else a number.
    struct {
        ambi_buffer *buffer;
        union {
            float f;
            double d;
            int32_t i;
        } value;
        ambi_kind type; // of the number; 0 is i32 too
    } arguments[MOST_BASELINE_ARGUMENTS];
    size_t argument_count;
    void *kernel; // found by the first launch
} Baseline;

// Each is a BenchRun. The first is there only if nvcc was.
void baseline_launch_cuda(void *baseline) __attribute__((weak));
void baseline_launch_opencl(void *baseline);
void baseline_launch_openmp(void *baseline);

static inline BenchRun *baseline_launcher(const BenchDevices *devices, const ambi_device *device) {
    return device == devices->cuda  ? baseline_launch_cuda
           : device == devices->cpu ? baseline_launch_openmp
                                    : baseline_launch_opencl;
}

#ifdef __cplusplus
}
#endif

#endif
