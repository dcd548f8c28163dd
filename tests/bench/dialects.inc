// The words in which CUDA, OpenCL C and C differ, for the baselines.

#ifdef __CUDACC__
#define KERNEL __global__ void
#define DEVICE __device__ __forceinline__
#define IN(T) const T *__restrict__
#define OUT(T) T *__restrict__
#define SHARED __shared__
#define SHARED_POINTER(T) T *
#define THREAD(d) ((int)(d ? threadIdx.y : threadIdx.x))
#define GROUP(d) ((int)(d ? blockIdx.y : blockIdx.x))
#define GLOBAL(d) (GROUP(d) * (int)(d ? blockDim.y : blockDim.x) + THREAD(d))
#define LAYER ((int)blockIdx.z)
#define BARRIER() __syncthreads()
#define LOAD_HALF(p, i) __half2float((p)[i])
#define STORE_HALF(p, i, v) ((p)[i] = __float2half(v))
#define FLOAT4 make_float4
#define UCHAR4 make_uchar4
#define atomic_add atomicAdd
#define atomic_add_double atomicAdd
#define atomic_min atomicMin
#define from_bf16 __bfloat162float
#define to_bf16 __float2bfloat16
typedef __nv_bfloat16 bf16;
#elif defined __OPENCL_VERSION__
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#define KERNEL __kernel void
#define DEVICE __attribute__((always_inline))
#define IN(T) __global const T *restrict
#define OUT(T) __global T *restrict
#define SHARED __local
#define SHARED_POINTER(T) __local T *
#define THREAD(d) ((int)get_local_id(d))
#define GROUP(d) ((int)get_group_id(d))
#define GLOBAL(d) ((int)get_global_id(d))
#define LAYER ((int)get_group_id(2))
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define LOAD_HALF(p, i) vload_half(i, p)
#define STORE_HALF(p, i, v) vstore_half_rte(v, i, p)
#define FLOAT4 (float4)
#define UCHAR4 (uchar4)
typedef ushort bf16;

DEVICE float from_bf16(bf16 x) {
    return as_float((uint)x << 16);
}

// The data has no NaN.
DEVICE bf16 to_bf16(float x) {
    return (as_uint(x) + 0x7FFF + (as_uint(x) >> 16 & 1)) >> 16;
}

DEVICE void atomic_add_double(__global double *place, double v) {
    ulong expected, found = as_ulong(*place);
    do {
        expected = found;
        found = atom_cmpxchg((__global ulong *)place, expected, as_ulong(as_double(expected) + v));
    } while (found != expected);
}
#else
#include <string.h>
#include <tgmath.h>
#define KERNEL static void
#define DEVICE static inline
#define IN(T) const T *restrict
#define OUT(T) T *restrict
#define LOAD_HALF(p, i) ((float)(p)[i])
#define STORE_HALF(p, i, v) ((p)[i] = (half)(v))
#define UCHAR4(...) ((uchar4){__VA_ARGS__})
typedef _Float16 half;
typedef unsigned short bf16;
typedef struct {
    unsigned char x, y, z, w;
} uchar4;

DEVICE int min(int a, int b) {
    return a < b ? a : b;
}

DEVICE int max(int a, int b) {
    return a > b ? a : b;
}

DEVICE float from_bf16(bf16 x) {
    unsigned bits = (unsigned)x << 16;
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

DEVICE bf16 to_bf16(float x) {
    unsigned bits;
    memcpy(&bits, &x, sizeof bits);
    return (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
}

DEVICE void atomic_add_double(double *place, double v) {
#pragma omp atomic
    *place += v;
}

DEVICE void atomic_min(int *place, int v) {
#pragma omp atomic compare
    *place = v < *place ? v : *place;
}
#endif

// Each is followed by the statement for one index, which NEXT leaves. INSIDE leaves out a margin.
#ifdef GLOBAL
#define NEXT return
#define EACH(i, n) \
    int i = GLOBAL(0); \
    if (i < (n))
#define EACH2(y, h, x, w) \
    int x = GLOBAL(0), y = GLOBAL(1); \
    if (x < (w) && y < (h))
#define EACH3(z, d, y, h, x, w) \
    int z = LAYER; \
    EACH2(y, h, x, w)
#define INSIDE2(m, y, h, x, w) \
    int x = GLOBAL(0), y = GLOBAL(1); \
    if (x >= m && y >= m && x < w - m && y < h - m)
#define INSIDE3(m, z, d, y, h, x, w) \
    int x = GLOBAL(0), y = GLOBAL(1), z = LAYER; \
    if (x >= m && y >= m && z >= m && x < w - m && y < h - m && z < d - m)
#else
#define NEXT continue
#define LOOP(m, i, n) for (int i = m; i < (n) - m; i++)
#define PARALLEL(m, i, n) _Pragma("omp parallel for") LOOP(m, i, n)
#define EACH(i, n) PARALLEL(0, i, n)
#define EACH2(y, h, x, w) INSIDE2(0, y, h, x, w)
#define EACH3(z, d, y, h, x, w) INSIDE3(0, z, d, y, h, x, w)
#define INSIDE2(m, y, h, x, w) PARALLEL(m, y, h) LOOP(m, x, w)
#define INSIDE3(m, z, d, y, h, x, w) PARALLEL(m, z, d) LOOP(m, y, h) LOOP(m, x, w)
#endif
