// Launches emitted CUDA from plain CUDA. An index as the last argument replaces the last one.
//
//     ambi emit gather.ambi --target cuda -o gather.cu --reflect gather.json
//     nvcc -I. host_cuda.cu -o host_cuda -ljansson
//     ./host_cuda gather.json
#include "gather.cu"
#include "plan.h"

static void check(cudaError_t status) {
    require(status == cudaSuccess, cudaGetErrorString(status));
}

static void *upload(const void *data, size_t bytes) {
    void *memory = NULL;
    check(cudaMalloc(&memory, bytes));
    check(cudaMemcpy(memory, data, bytes, cudaMemcpyHostToDevice));
    return memory;
}

int main(int argc, char **argv) {
    require(argc >= 2, "usage: host_cuda gather.json [INDEX]");
    static float x[M], y[N];
    static int32_t index[N];
    static FaultRecord fault;
    make_data(x, index, argc > 2 ? (int32_t)strtol(argv[2], NULL, 10) : 0);

    const Inputs inputs = {2, upload(x, sizeof x), upload(index, sizeof index), upload(y, sizeof y),
                           upload(&fault, sizeof fault)};
    Plan plan;
    plan_launch(&plan, argv[1], &inputs);
    const dim3 groups(plan.groups[0], plan.groups[1], plan.groups[2]);
    const dim3 block(plan.block[0], plan.block[1], plan.block[2]);
    check(cudaLaunchKernel((const void *)gather_ambi, groups, block,
                           const_cast<void **>(plan.values), 0, NULL));
    check(cudaMemcpy(&fault, inputs.fault, sizeof fault, cudaMemcpyDeviceToHost));
    check(cudaMemcpy(y, inputs.y, sizeof y, cudaMemcpyDeviceToHost));
    return report(&plan, &fault, y);
}
