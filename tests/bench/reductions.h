// A reduction that plain CUDA or OpenMP does too, on the memory and stream of an Ambi device.
#ifndef AMBI_BENCH_REDUCTIONS_H
#define AMBI_BENCH_REDUCTIONS_H

#include "harness.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    WORK_TOTAL,
    WORK_ROW_SUMS,
    WORK_COLUMN_SUMS,
    WORK_COUNT,
    WORK_MOMENTS,
    // Those from here on have a peer in CUDA.
    WORK_GESUMMV,
    WORK_WRMS,
    WORK_CG,
} Work;

enum { MOST_INPUTS = 3, CG_STEPS = 10, BINS = 256, CHANNELS = 61 };

typedef struct {
    ambi_device *device;
    Work work;
    int m, n;
    int groups; // of a kernel that strides over its indexes
    void *inputs[MOST_INPUTS], *output;
    double *spare; // for CG: three vectors, and then its sums
} Peer;

// Each is a BenchRun. The first is there only if nvcc was.
void peer_run_cuda(void *peer) __attribute__((weak));
void peer_run_openmp(void *peer);

#ifdef __cplusplus
}
#endif

#endif
