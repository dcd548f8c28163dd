// Launches emitted CUDA from plain CUDA, with no Ambi library.
//
//     ambi emit gather.ambi --target cuda -o gather.cu --launcher launch.h
//     nvcc host_cuda.cu -o host && ./host
#include "gather.cu"
#include "launch.h"

#include "gather_data.h"

static void check(cudaError_t status) {
    require(status ? cudaGetErrorString(status) : NULL);
}

template <typename T> static T *upload(const T *data, size_t count) {
    T *memory = NULL;
    check(cudaMalloc(&memory, count * sizeof(T)));
    check(cudaMemcpy(memory, data, count * sizeof(T), cudaMemcpyHostToDevice));
    return memory;
}

int main(int argc, char **argv) {
    make_data(argc, argv);
    float *result = upload(y, N);
    ambi_fault_record *record = upload(&fault, 1);
    require(launch_gather(0, 2, upload(x, M), upload(indexes, N), result, M, N, record).failure);
    check(cudaMemcpy(&fault, record, sizeof fault, cudaMemcpyDeviceToHost));
    check(cudaMemcpy(y, result, sizeof y, cudaMemcpyDeviceToHost));
    return report();
}
