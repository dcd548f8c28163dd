// The peer of a small launch on a CPU.
#include "saxpy_openmp.h"

void saxpy_with_openmp(float a, const float *restrict x, float *restrict y, int n) {
#pragma omp parallel for
    for (int i = 0; i < n; i++)
        y[i] += a * x[i];
}
