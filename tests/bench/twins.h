// Launches the plain kernels of twins.inc on the stream of an Ambi device.
#ifndef AMBI_BENCH_TWINS_H
#define AMBI_BENCH_TWINS_H

#include "harness.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { MOST_TWIN_ARGUMENTS = 10 };

typedef struct {
    ambi_device *device;
    const char *name;
    uint32_t groups[2], threads[2];
    // A buffer, or else a float or an int.
    struct {
        ambi_buffer *buffer;
        union {
            float f;
            int32_t i;
        } value;
    } arguments[MOST_TWIN_ARGUMENTS];
    size_t argument_count;
    void *kernel; // found by the first launch
} Twin;

// Each is a BenchRun. The first is there only if nvcc was.
void twin_launch_cuda(void *twin) __attribute__((weak));
void twin_launch_opencl(void *twin);

#ifdef __cplusplus
}
#endif

#endif
