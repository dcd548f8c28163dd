// The peers of reductions on a CPU, with OpenMP's `reduction` clause. Each has ended when it
// returns.
#include "reductions.h"

static void total(const float *restrict a, float *restrict s, int n) {
    float sum = 0;
#pragma omp parallel for simd reduction(+ : sum)
    for (int i = 0; i < n; i++)
        sum += a[i];
    *s += sum;
}

static void row_sums(const float *restrict a, float *restrict s, int m, int n) {
#pragma omp parallel for
    for (int i = 0; i < m; i++) {
        float sum = 0;
#pragma omp simd reduction(+ : sum)
        for (int j = 0; j < n; j++)
            sum += a[i * n + j];
        s[i] += sum;
    }
}

// The clause would put a copy of a long row on each thread's stack.
static void column_sums(const float *restrict a, float *restrict s, int m, int n) {
    if (n > m) {
#pragma omp parallel
        for (int i = 0; i < m; i++)
#pragma omp for simd schedule(static) nowait
            for (int j = 0; j < n; j++)
                s[j] += a[i * n + j];
        return;
    }
#pragma omp parallel for reduction(+ : s[:n])
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++)
            s[j] += a[i * n + j];
}

static void count(const uint8_t *restrict bin, int64_t *restrict counts, int n) {
#pragma omp parallel for reduction(+ : counts[:BINS])
    for (int i = 0; i < n; i++)
        counts[bin[i]]++;
}

static void moments(const _Float16 *restrict x, float *restrict s, int m, int n) {
#pragma omp parallel for collapse(2) reduction(+ : s[:2 * CHANNELS])
    for (int i = 0; i < m; i++)
        for (int k = 0; k < CHANNELS; k++) {
            float sum = 0, squares = 0;
#pragma omp simd reduction(+ : sum, squares)
            for (int j = 0; j < n; j++) {
                const float v = x[(i * CHANNELS + k) * n + j];
                sum += v;
                squares += v * v;
            }
            s[k] += sum;
            s[CHANNELS + k] += squares;
        }
}

static void gesummv(const float *restrict a, const float *restrict b, const float *restrict x,
                    float *restrict y, int m, int n) {
#pragma omp parallel for
    for (int i = 0; i < m; i++) {
        float sum = 0;
#pragma omp simd reduction(+ : sum)
        for (int j = 0; j < n; j++)
            sum += (1.5F * a[i * n + j] + 1.2F * b[i * n + j]) * x[j];
        y[i] += sum;
    }
}

static void wrms(const double *restrict a, const double *restrict b, const double *restrict w,
                 double *restrict s, int n) {
    double sum = 0;
#pragma omp parallel for simd reduction(+ : sum)
    for (int i = 0; i < n; i++)
        sum += (a[i] - b[i]) * w[i] * ((a[i] - b[i]) * w[i]);
    *s += sum;
}

static double laplace(const double *restrict p, double *restrict ap, int h, int w) {
    double sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (int y = 0; y < h; y++)
#pragma omp simd reduction(+ : sum)
        for (int x = 0; x < w; x++) {
            const int i = y * w + x;
            ap[i] = 4 * p[i] - (y > 0 ? p[i - w] : 0) - (y < h - 1 ? p[i + w] : 0) -
                    (x > 0 ? p[i - 1] : 0) - (x < w - 1 ? p[i + 1] : 0);
            sum += ap[i] * p[i];
        }
    return sum;
}

static void cg(const double *restrict b, double *restrict u, double *spare, int h, int w) {
    const int n = h * w;
    double *restrict r = spare, *restrict p = r + n, *restrict ap = p + n, rr = 0;
#pragma omp parallel for simd reduction(+ : rr)
    for (int i = 0; i < n; i++) {
        u[i] = 0;
        r[i] = p[i] = b[i];
        rr += b[i] * b[i];
    }
    for (int k = 0; k < CG_STEPS; k++) {
        const double alpha = rr / laplace(p, ap, h, w);
        double next = 0;
#pragma omp parallel for simd reduction(+ : next)
        for (int i = 0; i < n; i++) {
            u[i] += alpha * p[i];
            r[i] -= alpha * ap[i];
            next += r[i] * r[i];
        }
#pragma omp parallel for
        for (int i = 0; i < n; i++)
            p[i] = r[i] + next / rr * p[i];
        rr = next;
    }
}

void peer_run_openmp(void *context) {
    const Peer *peer = context;
    void *const *in = peer->inputs, *out = peer->output;
    const int m = peer->m, n = peer->n;
    bench_check(ambi_stream_wait(ambi_device_stream(peer->device), bench_error()));
    switch (peer->work) {
    case WORK_TOTAL: total(in[0], out, m * n); break;
    case WORK_ROW_SUMS: row_sums(in[0], out, m, n); break;
    case WORK_COLUMN_SUMS: column_sums(in[0], out, m, n); break;
    case WORK_COUNT: count(in[0], out, n); break;
    case WORK_MOMENTS: moments(in[0], out, m, n); break;
    case WORK_GESUMMV: gesummv(in[0], in[1], in[2], out, m, n); break;
    case WORK_WRMS: wrms(in[0], in[1], in[2], out, n); break;
    case WORK_CG: cg(in[0], out, peer->spare, m, n); break;
    }
}
