// NVIDIA's Fourier transforms, on Ambi's buffers and streams, as the peer for fft.c.
#ifndef AMBI_BENCH_FFT_H
#define AMBI_BENCH_FFT_H

#include "harness.h"

// A forward transform, out of place, of `batch` arrays with `rank` axes.
typedef struct {
    ambi_device *device;
    ambi_kind type;
    bool is_real;
    int rank;
    int64_t batch, lengths[3];
    ambi_buffer *x, *y;
} Transform;

// Plans the transform, and gives the seconds of one run. The result is left in `y`.
double cufft_time(const Transform *transform);

#endif
