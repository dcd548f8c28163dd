// The twins, compiled by nvcc.
#include "twins.h"

#include <cuda_fp16.h>

#include <map>
#include <string>

#include "twins.inc"

#define ROW(name)                                                                                  \
    { #name, (void *)name }

void twin_launch_cuda(void *context) {
    static const std::map<std::string, void *> kernels = {
        ROW(saxpy),       ROW(add_one),   ROW(scale_half),    ROW(softplus),      ROW(stencil),
        ROW(life),        ROW(convolve),  ROW(mandelbrot),    ROW(black_scholes), ROW(gather),
        ROW(csr_product), ROW(transpose), ROW(tiled_product), ROW(n_body),        ROW(shuffle_sum),
        ROW(histogram),   ROW(softmax)};
    Twin *twin = static_cast<Twin *>(context);
    if (!twin->kernel)
        twin->kernel = kernels.at(twin->name);
    void *pointers[MOST_TWIN_ARGUMENTS];
    void *arguments[MOST_TWIN_ARGUMENTS];
    for (size_t i = 0; i < twin->argument_count; i++) {
        arguments[i] = &twin->arguments[i].value;
        if (!twin->arguments[i].buffer)
            continue;
        pointers[i] = bench_native_memory(twin->arguments[i].buffer);
        arguments[i] = &pointers[i];
    }
    const auto stream = static_cast<cudaStream_t>(bench_native_stream(twin->device));
    const cudaError_t status =
        cudaLaunchKernel(twin->kernel, dim3(twin->groups[0], twin->groups[1]),
                         dim3(twin->threads[0], twin->threads[1]), arguments, 0, stream);
    if (status != cudaSuccess)
        bench_fail("%s: %s", twin->name, cudaGetErrorString(status));
}
