// The peers of reductions in plain CUDA: a sum in each thread, shuffles, and an atomic for a block.
#include "reductions.h"

#define R __restrict__
#define INDEX (int)(blockIdx.x * blockDim.x + threadIdx.x)
#define EACH(i, n) for (int i = INDEX; i < n; i += gridDim.x * blockDim.x)

enum { THREADS = 256, WARPS = THREADS / 32 };

template <class T> __device__ T warp_sum(T v) {
    for (int d = 16; d > 0; d /= 2)
        v += __shfl_down_sync(0xffffffffU, v, d);
    return v;
}

__device__ void block_add(double v, double *total) {
    __shared__ double parts[WARPS];
    v = warp_sum(v);
    if (threadIdx.x % 32 == 0)
        parts[threadIdx.x / 32] = v;
    __syncthreads();
    if (threadIdx.x != 0)
        return;
    double sum = 0;
    for (int i = 0; i < WARPS; i++)
        sum += parts[i];
    atomicAdd(total, sum);
}

__global__ void gesummv(const float *R a, const float *R b, const float *R x, float *R y, int m,
                        int n) {
    const int i = blockIdx.x * WARPS + threadIdx.y;
    if (i >= m)
        return;
    float sa = 0, sb = 0;
    for (int j = threadIdx.x; j < n; j += 32) {
        sa += a[i * n + j] * x[j];
        sb += b[i * n + j] * x[j];
    }
    sa = warp_sum(sa);
    sb = warp_sum(sb);
    if (threadIdx.x == 0)
        y[i] = 1.5F * sa + 1.2F * sb;
}

__global__ void wrms(const double *R a, const double *R b, const double *R w, double *total,
                     int n) {
    double sum = 0;
    EACH(i, n) {
        const double d = (a[i] - b[i]) * w[i];
        sum += d * d;
    }
    block_add(sum, total);
}

__global__ void cg_start(const double *R b, double *R u, double *R r, double *R p, double *s,
                         int n) {
    double rr = 0;
    EACH(i, n) {
        u[i] = 0;
        r[i] = p[i] = b[i];
        rr += b[i] * b[i];
    }
    block_add(rr, s);
}

__global__ void cg_laplace(const double *R p, double *R ap, double *s, int h, int w) {
    double sum = 0;
    EACH(i, h * w) {
        const int y = i / w, x = i - y * w;
        const double v = 4 * p[i] - (y > 0 ? p[i - w] : 0) - (y < h - 1 ? p[i + w] : 0) -
                         (x > 0 ? p[i - 1] : 0) - (x < w - 1 ? p[i + 1] : 0);
        ap[i] = v;
        sum += v * p[i];
    }
    block_add(sum, s + 1);
}

__global__ void cg_advance(const double *R p, const double *R ap, double *R u, double *R r,
                           double *s, int n) {
    const double alpha = s[0] / s[1];
    double rr = 0;
    EACH(i, n) {
        u[i] += alpha * p[i];
        const double v = r[i] - alpha * ap[i];
        r[i] = v;
        rr += v * v;
    }
    block_add(rr, s + 2);
}

__global__ void cg_turn(const double *R r, double *R p, const double *R s, int n) {
    if (INDEX < n)
        p[INDEX] = r[INDEX] + s[2] / s[0] * p[INDEX];
}

static void run_cg(const Peer *peer, int groups, cudaStream_t stream) {
    const int n = peer->m * peer->n;
    double *u = (double *)peer->output, *r = peer->spare, *p = r + n, *ap = p + n, *s = ap + n;
    cudaMemsetAsync(s, 0, (2 * CG_STEPS + 1) * sizeof *s, stream);
    cg_start<<<groups, THREADS, 0, stream>>>((double *)peer->inputs[0], u, r, p, s, n);
    for (int k = 0; k < CG_STEPS; k++, s += 2) {
        cg_laplace<<<groups, THREADS, 0, stream>>>(p, ap, s, peer->m, peer->n);
        cg_advance<<<groups, THREADS, 0, stream>>>(p, ap, u, r, s, n);
        cg_turn<<<(n + THREADS - 1) / THREADS, THREADS, 0, stream>>>(r, p, s, n);
    }
}

void peer_run_cuda(void *context) {
    const Peer *peer = static_cast<Peer *>(context);
    const auto stream = static_cast<cudaStream_t>(bench_native_stream(peer->device));
    void *const *in = peer->inputs;
    const int groups = min(peer->groups, (peer->m * peer->n + THREADS - 1) / THREADS);
    if (peer->work == WORK_GESUMMV)
        gesummv<<<(peer->m + WARPS - 1) / WARPS, dim3(32, WARPS), 0, stream>>>(
            (float *)in[0], (float *)in[1], (float *)in[2], (float *)peer->output, peer->m,
            peer->n);
    else if (peer->work == WORK_WRMS)
        wrms<<<groups, THREADS, 0, stream>>>((double *)in[0], (double *)in[1], (double *)in[2],
                                             (double *)peer->output, peer->n);
    else
        run_cg(peer, groups, stream);
    const cudaError_t status = cudaGetLastError();
    if (status != cudaSuccess)
        bench_fail("%s", cudaGetErrorString(status));
}
