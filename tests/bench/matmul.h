// A matrix product, which Ambi and its peer queue on the default stream of an Ambi device.
#ifndef AMBI_BENCH_MATMUL_H
#define AMBI_BENCH_MATMUL_H

#include "harness.h"

typedef struct {
    ambi_kind type;
    int m, n, k, batch;
    bool transposes_a, transposes_b;
    bool is_headline; // so it runs through NVIDIA's OpenCL too
} Shape;

typedef struct {
    ambi_device *device;
    Shape shape;
    ambi_arg args[3]; // a, b and c
} Product;

// A BenchRun.
void run_cublas(void *product);

#endif
