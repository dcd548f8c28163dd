// The peer of a small launch on a CPU.
#ifndef AMBI_BENCH_SAXPY_OPENMP_H
#define AMBI_BENCH_SAXPY_OPENMP_H

void saxpy_with_openmp(float a, const float *restrict x, float *restrict y, int n);

#endif
