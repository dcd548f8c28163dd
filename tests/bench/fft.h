// The vendors' Fourier transforms, on Ambi's buffers and streams, as peers for fft.c.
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

// Each plans the transform, and gives the seconds of one run. The result is left in `y`.
// Each is there only if its library was.
double cufft_time(const Transform *transform) __attribute__((weak));
// Gives 0 for a transform that clFFT does not offer.
double clfft_time(const Transform *transform) __attribute__((weak));

#endif
