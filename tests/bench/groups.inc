// The baselines that lay out their own threads, in the style of baselines.inc. They are not C.

KERNEL transpose(IN(float) a, OUT(float) t, int m, int n) {
    SHARED float tile[32][33];
    int tx = THREAD(0), ty = THREAD(1);
    int x = GROUP(0) * 32 + tx, y = GROUP(1) * 32 + ty;
    for (int r = 0; r < 32; r += 8)
        if (y + r < m && x < n)
            tile[ty + r][tx] = a[(y + r) * n + x];
    BARRIER();
    x = GROUP(1) * 32 + tx;
    y = GROUP(0) * 32 + ty;
    for (int r = 0; r < 32; r += 8)
        if (y + r < n && x < m)
            t[(y + r) * m + x] = tile[tx][ty + r];
}

KERNEL tiled_product(IN(float) a, IN(float) b, OUT(float) c, int m, int n, int k) {
    SHARED float left[16][16];
    SHARED float right[16][16];
    int tx = THREAD(0), ty = THREAD(1), column = GLOBAL(0), row = GLOBAL(1);
    float sum = 0.0f;
    for (int first = 0; first < k; first += 16) {
        left[ty][tx] = row < m && first + tx < k ? a[row * k + first + tx] : 0.0f;
        right[ty][tx] = first + ty < k && column < n ? b[(first + ty) * n + column] : 0.0f;
        BARRIER();
        for (int i = 0; i < 16; i++)
            sum += left[ty][i] * right[i][tx];
        BARRIER();
    }
    if (row < m && column < n)
        c[row * n + column] = sum;
}

KERNEL n_body(IN(float4) bodies, OUT(float4) pull, int n) {
    SHARED float4 near[256];
    int t = THREAD(0), i = GLOBAL(0);
    float4 own = i < n ? bodies[i] : FLOAT4(0.0f, 0.0f, 0.0f, 0.0f);
    float ax = 0.0f, ay = 0.0f, az = 0.0f;
    for (int first = 0; first < n; first += 256) {
        near[t] = first + t < n ? bodies[first + t] : FLOAT4(0.0f, 0.0f, 0.0f, 0.0f);
        BARRIER();
        for (int j = 0; j < 256; j++) {
            float4 other = near[j];
            float dx = other.x - own.x, dy = other.y - own.y, dz = other.z - own.z;
            float inverse = rsqrt(dx * dx + (dy * dy + (dz * dz + 0.01f)));
            float strength = other.w * inverse * inverse * inverse;
            ax += dx * strength;
            ay += dy * strength;
            az += dz * strength;
        }
        BARRIER();
    }
    if (i < n)
        pull[i] = FLOAT4(ax, ay, az, 0.0f);
}

// Shuffles in CUDA; in OpenCL, which has none, a tree in local memory.
#ifdef __CUDACC__
#define PARTIALS 8
DEVICE float across_group(float v, bool is_max, SHARED_POINTER(float) partial) {
    for (int distance = 16; distance > 0; distance /= 2) {
        float other = __shfl_xor_sync(0xFFFFFFFF, v, distance);
        v = is_max ? fmaxf(v, other) : v + other;
    }
    if (threadIdx.x % 32 == 0)
        partial[threadIdx.x / 32] = v;
    BARRIER();
    float total = partial[0];
    for (int w = 1; w < PARTIALS; w++)
        total = is_max ? fmaxf(total, partial[w]) : total + partial[w];
    return total;
}
#else
#define PARTIALS 256
DEVICE float across_group(float v, bool is_max, SHARED_POINTER(float) partial) {
    int t = THREAD(0);
    partial[t] = v;
    BARRIER();
    for (int span = 128; span > 0; span /= 2) {
        if (t < span)
            partial[t] = is_max ? fmax(partial[t], partial[t + span]) : partial[t] + partial[t + span];
        BARRIER();
    }
    return partial[0];
}
#endif

KERNEL shuffle_sum(IN(float) x, OUT(float) sums, int n) {
    SHARED float partial[PARTIALS];
    float sum = 0.0f;
    for (int k = 0; k < 16; k++) {
        int i = GROUP(0) * 4096 + k * 256 + THREAD(0);
        if (i < n)
            sum += x[i];
    }
    float total = across_group(sum, false, partial);
    if (THREAD(0) == 0)
        sums[GROUP(0)] = total;
}

KERNEL histogram(IN(unsigned char) x, OUT(unsigned) counts, int n) {
    SHARED unsigned bins[256];
    int t = THREAD(0);
    bins[t] = 0;
    BARRIER();
    for (int k = 0; k < 64; k++) {
        int i = GROUP(0) * 16384 + k * 256 + t;
        if (i < n)
            atomic_add(&bins[x[i]], 1u);
    }
    BARRIER();
    atomic_add(&counts[t], bins[t]);
}

KERNEL softmax(IN(float) x, OUT(float) y, int rows, int n) {
    SHARED float maxima[PARTIALS];
    SHARED float sums[PARTIALS];
    int first = GROUP(0) * n;
    float highest = -INFINITY;
    for (int i = THREAD(0); i < n; i += 256)
        highest = fmax(highest, x[first + i]);
    highest = across_group(highest, true, maxima);
    float sum = 0.0f;
    for (int i = THREAD(0); i < n; i += 256)
        sum += exp(x[first + i] - highest);
    float scale = 1.0f / across_group(sum, false, sums);
    for (int i = THREAD(0); i < n; i += 256)
        y[first + i] = exp(x[first + i] - highest) * scale;
}

// For the first of each 32 threads. In OpenCL, every thread of the group must call it.
DEVICE float across_warp(float v, SHARED_POINTER(float) partial) {
#ifdef __CUDACC__
    for (int distance = 16; distance > 0; distance /= 2)
        v += __shfl_down_sync(0xFFFFFFFF, v, distance);
#else
    partial[THREAD(1) * 32 + THREAD(0)] = v;
    BARRIER();
    for (int lane = 1; lane < 32 && THREAD(0) == 0; lane++)
        v += partial[THREAD(1) * 32 + lane];
#endif
    return v;
}

// A warp a row, so that loads coalesce.
KERNEL gesummv_by_warps(float alpha, float beta, IN(float) a, IN(float) b, IN(float) x,
                        OUT(float) y, int m, int n) {
    SHARED float partial[2][256];
    int i = GLOBAL(1);
    float sa = 0.0f, sb = 0.0f;
    if (i < m)
        for (int j = THREAD(0); j < n; j += 32) {
            sa += a[i * n + j] * x[j];
            sb += b[i * n + j] * x[j];
        }
    sa = across_warp(sa, partial[0]);
    sb = across_warp(sb, partial[1]);
    if (i < m && THREAD(0) == 0)
        y[i] = alpha * sa + beta * sb;
}
