// The baselines, compiled by nvcc.
#include "baselines.h"

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <map>
#include <string>

#include "dialects.inc"

#include "baselines.inc"
#include "fields.inc"
#include "groups.inc"

#define ROW(name)                                                                                  \
    { #name, (void *)name }

void baseline_launch_cuda(void *context) {
    static const std::map<std::string, void *> kernels = {
#include "cuda_names.inc"
    };
    Baseline *baseline = static_cast<Baseline *>(context);
    if (!baseline->kernel)
        baseline->kernel = kernels.at(baseline->name);
    void *pointers[MOST_BASELINE_ARGUMENTS];
    void *arguments[MOST_BASELINE_ARGUMENTS];
    for (size_t i = 0; i < baseline->argument_count; i++) {
        arguments[i] = &baseline->arguments[i].value;
        if (!baseline->arguments[i].buffer)
            continue;
        pointers[i] = bench_native_memory(baseline->arguments[i].buffer);
        arguments[i] = &pointers[i];
    }
    const auto stream = static_cast<cudaStream_t>(bench_native_stream(baseline->device));
    const cudaError_t status = cudaLaunchKernel(
        baseline->kernel, dim3(baseline->groups[0], baseline->groups[1], baseline->groups[2]),
        dim3(baseline->threads[0], baseline->threads[1]), arguments, 0, stream);
    if (status != cudaSuccess)
        bench_fail("%s: %s", baseline->name, cudaGetErrorString(status));
}
