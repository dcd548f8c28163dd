// The baselines that only a CPU has: the same order of arithmetic, with a strip of indexes innermost.

enum { STRIP = 256 };

KERNEL gemm_in_strips(float alpha, float beta, IN(float) a, IN(float) b, OUT(float) c, int m, int n,
                      int k) {
    EACH2(i, m, strip, (n + STRIP - 1) / STRIP) {
        int first = strip * STRIP, count = min(STRIP, n - first);
        float s[STRIP] = {0};
        for (int p = 0; p < k; p++)
            for (int j = 0; j < count; j++)
                s[j] += a[i * k + p] * b[p * n + first + j];
        for (int j = 0; j < count; j++)
            c[i * n + first + j] = alpha * s[j] + beta * c[i * n + first + j];
    }
}
