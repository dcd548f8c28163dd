// The kernels of workloads.ambi as they are usually written: restricted pointers, 32-bit indexes,
// no checks. One text is both CUDA and OpenCL C.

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
#else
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
#endif

KERNEL saxpy(float a, IN(float) x, OUT(float) y, int n) {
    int i = GLOBAL(0);
    if (i < n)
        y[i] += a * x[i];
}

KERNEL add_one(IN(unsigned char) x, OUT(unsigned char) y, int n) {
    int i = GLOBAL(0);
    if (i < n)
        y[i] = x[i] + 1;
}

KERNEL scale_half(IN(half) x, OUT(half) y, int n) {
    int i = GLOBAL(0);
    if (i < n)
        STORE_HALF(y, i, LOAD_HALF(x, i) * 0.75f + 1.0f);
}

KERNEL softplus(IN(float) x, OUT(float) y, int n) {
    int i = GLOBAL(0);
    if (i < n)
        y[i] = log1p(exp(x[i]));
}

KERNEL stencil(IN(float) a, OUT(float) b, int h, int w) {
    int x = GLOBAL(0), y = GLOBAL(1);
    if (x >= w || y >= h)
        return;
    float across = a[y * w + max(x - 1, 0)] + a[y * w + min(x + 1, w - 1)];
    float down = a[max(y - 1, 0) * w + x] + a[min(y + 1, h - 1) * w + x];
    b[y * w + x] = 0.2f * (a[y * w + x] + across + down);
}

KERNEL life(IN(unsigned char) board, OUT(unsigned char) next, int h, int w) {
    int x = GLOBAL(0), y = GLOBAL(1);
    if (x >= w || y >= h)
        return;
    int left = x == 0 ? w - 1 : x - 1, right = x == w - 1 ? 0 : x + 1;
    int up = (y == 0 ? h - 1 : y - 1) * w, row = y * w, down = (y == h - 1 ? 0 : y + 1) * w;
    int around = board[up + left] + board[up + x] + board[up + right] + board[row + left] +
                 board[row + right] + board[down + left] + board[down + x] + board[down + right];
    next[row + x] = around == 3 || (around == 2 && board[row + x] == 1);
}

DEVICE void filter(int taps, IN(float) image, IN(float) weights, OUT(float) result, int h, int w) {
    int x = GLOBAL(0), y = GLOBAL(1);
    if (x >= w || y >= h)
        return;
    float sum = 0.0f;
#pragma unroll
    for (int dy = 0; dy < taps; dy++) {
        int row = min(max(y + dy - taps / 2, 0), h - 1) * w;
#pragma unroll
        for (int dx = 0; dx < taps; dx++)
            sum += weights[dy * taps + dx] * image[row + min(max(x + dx - taps / 2, 0), w - 1)];
    }
    result[y * w + x] = sum;
}

KERNEL convolve(IN(float) image, IN(float) weights, OUT(float) result, int h, int w) {
    filter(5, image, weights, result, h, w);
}

KERNEL conv7(IN(float) image, IN(float) weights, OUT(float) result, int h, int w) {
    filter(7, image, weights, result, h, w);
}

KERNEL conv9(IN(float) image, IN(float) weights, OUT(float) result, int h, int w) {
    filter(9, image, weights, result, h, w);
}

KERNEL mandelbrot(int limit, OUT(int) counts, int h, int w) {
    int x = GLOBAL(0), y = GLOBAL(1);
    if (x >= w || y >= h)
        return;
    float re = x * (3.0f / w) - 2.0f, im = y * (3.0f / h) - 1.5f, a = 0.0f, b = 0.0f;
    int count = 0;
    while (count < limit && a * a + b * b <= 4.0f) {
        float next = a * a + (re - b * b);
        b = 2.0f * a * b + im;
        a = next;
        count++;
    }
    counts[y * w + x] = count;
}

DEVICE float normal_cdf(float x) {
    return 0.5f * erfc(x * -0.70710678f);
}

KERNEL black_scholes(float rate, float volatility, IN(float) price, IN(float) strike,
                     IN(float) years, OUT(float) call, OUT(float) put, int n) {
    int i = GLOBAL(0);
    if (i >= n)
        return;
    float s = price[i], k = strike[i], t = years[i];
    float spread = volatility * sqrt(t);
    float d1 = (log(s / k) + (rate + 0.5f * volatility * volatility) * t) / spread;
    float present = k * exp(-rate * t);
    float value = s * normal_cdf(d1) - present * normal_cdf(d1 - spread);
    call[i] = value;
    put[i] = value - s + present;
}

KERNEL gather(IN(float) table, IN(int) index, OUT(float) y, int n) {
    int i = GLOBAL(0);
    if (i < n)
        y[i] = table[index[i]];
}

KERNEL csr_product(IN(int) starts, IN(int) columns, IN(float) values, IN(float) x, OUT(float) y,
                   int rows) {
    int row = GLOBAL(0);
    if (row >= rows)
        return;
    float sum = 0.0f;
    for (int k = starts[row], end = starts[row + 1]; k < end; k++)
        sum += values[k] * x[columns[k]];
    y[row] = sum;
}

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
