// Matrix products by cuBLAS.
#include "matmul.h"

#include <cublas_v2.h>

static void check_cublas(cublasStatus_t status) {
    if (status != CUBLAS_STATUS_SUCCESS)
        bench_fail("cuBLAS: %s", cublasGetStatusString(status));
}

// A run uses one CUDA device. Left to itself, cuBLAS may add the parts of a long sum in 16 bits,
// which fails the check.
static cublasHandle_t handle_for(ambi_device *device) {
    static cublasHandle_t handle;
    if (!handle) {
        check_cublas(cublasCreate(&handle));
        check_cublas(cublasSetStream(handle, bench_native_stream(device)));
        check_cublas(cublasSetMathMode(handle, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION));
    }
    return handle;
}

// cuBLAS counts by columns, so it is asked for the transpose of the product.
void run_cublas(void *context) {
    const Product *product = context;
    const Shape *s = &product->shape;
    const void *a = bench_native_memory(product->args[0].buffer);
    const void *b = bench_native_memory(product->args[1].buffer);
    void *c = bench_native_memory(product->args[2].buffer);
    const bool is_double = s->type == AMBI_F64;
    const cudaDataType type = s->type == AMBI_F16    ? CUDA_R_16F
                              : s->type == AMBI_BF16 ? CUDA_R_16BF
                              : is_double            ? CUDA_R_64F
                                                     : CUDA_R_32F;
    static const float singles[] = {1, 0};
    static const double doubles[] = {1, 0};
    check_cublas(cublasGemmStridedBatchedEx(
        handle_for(product->device), s->transposes_b ? CUBLAS_OP_T : CUBLAS_OP_N,
        s->transposes_a ? CUBLAS_OP_T : CUBLAS_OP_N, s->n, s->m, s->k,
        is_double ? (const void *)doubles : singles, b, type, s->transposes_b ? s->k : s->n,
        (long long)s->k * s->n, a, type, s->transposes_a ? s->m : s->k, (long long)s->m * s->k,
        is_double ? (const void *)&doubles[1] : &singles[1], c, type, s->n, (long long)s->m * s->n,
        s->batch, is_double ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
}
