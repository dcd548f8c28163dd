// The map kernels of workloads.ambi as they are usually written: restricted pointers, 32-bit
// indexes, no checks. With the macros of dialects.inc, one text is CUDA, OpenCL C, and C with OpenMP.

KERNEL saxpy(float a, IN(float) x, OUT(float) y, int n) {
    EACH(i, n)
        y[i] += a * x[i];
}

KERNEL add_one(IN(unsigned char) x, OUT(unsigned char) y, int n) {
    EACH(i, n)
        y[i] = x[i] + 1;
}

KERNEL scale_half(IN(half) x, OUT(half) y, int n) {
    EACH(i, n)
        STORE_HALF(y, i, LOAD_HALF(x, i) * 0.75f + 1.0f);
}

KERNEL softplus(IN(float) x, OUT(float) y, int n) {
    EACH(i, n)
        y[i] = log1p(exp(x[i]));
}

KERNEL stencil(IN(float) a, OUT(float) b, int h, int w) {
    EACH2(y, h, x, w) {
        float across = a[y * w + max(x - 1, 0)] + a[y * w + min(x + 1, w - 1)];
        float down = a[max(y - 1, 0) * w + x] + a[min(y + 1, h - 1) * w + x];
        b[y * w + x] = 0.2f * (a[y * w + x] + across + down);
    }
}

KERNEL life(IN(unsigned char) board, OUT(unsigned char) next, int h, int w) {
    EACH2(y, h, x, w) {
        int left = x == 0 ? w - 1 : x - 1, right = x == w - 1 ? 0 : x + 1;
        int up = (y == 0 ? h - 1 : y - 1) * w, row = y * w, down = (y == h - 1 ? 0 : y + 1) * w;
        int around = board[up + left] + board[up + x] + board[up + right] + board[row + left] +
                     board[row + right] + board[down + left] + board[down + x] + board[down + right];
        next[row + x] = around == 3 || (around == 2 && board[row + x] == 1);
    }
}

DEVICE void filter(int taps, IN(float) image, IN(float) weights, OUT(float) result, int h, int w) {
    EACH2(y, h, x, w) {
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
    EACH2(y, h, x, w) {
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
}

DEVICE float normal_cdf(float x) {
    return 0.5f * erfc(x * -0.70710678f);
}

KERNEL black_scholes(float rate, float volatility, IN(float) price, IN(float) strike,
                     IN(float) years, OUT(float) call, OUT(float) put, int n) {
    EACH(i, n) {
        float s = price[i], k = strike[i], t = years[i];
        float spread = volatility * sqrt(t);
        float d1 = (log(s / k) + (rate + 0.5f * volatility * volatility) * t) / spread;
        float present = k * exp(-rate * t);
        float value = s * normal_cdf(d1) - present * normal_cdf(d1 - spread);
        call[i] = value;
        put[i] = value - s + present;
    }
}

KERNEL gather(IN(float) table, IN(int) index, OUT(float) y, int n) {
    EACH(i, n)
        y[i] = table[index[i]];
}

KERNEL csr_product(IN(int) starts, IN(int) columns, IN(float) values, IN(float) x, OUT(float) y,
                   int rows) {
    EACH(row, rows) {
        float sum = 0.0f;
        for (int k = starts[row], end = starts[row + 1]; k < end; k++)
            sum += values[k] * x[columns[k]];
        y[row] = sum;
    }
}
