// What the standard library must compute, in plain serial C. references.py calls these.
//
// A `long double` holds every integer and float of Ambi's exactly, so it stands for them all
// wherever only values matter. `size` is the width in bytes of the floats being imitated.
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef long double Number;

enum { RUN_BYTES = 16, SIBLINGS = 32 };

static void *allocate(size_t count, size_t size) {
    void *memory = calloc(count + 1, size);
    if (!memory)
        abort();
    return memory;
}

static size_t least(size_t a, size_t b) {
    return a < b ? a : b;
}

// A double has so many more digits that rounding to it first does no harm.
static double rounded(double value, size_t size) {
    if (size > 2 || !isfinite(value) || value == 0)
        return size == 4 ? (float)value : value;
    const int last_digit = ilogb(value) < -14 ? -24 : ilogb(value) - 10;
    const double half = ldexp(nearbyint(ldexp(value, -last_digit)), last_digit);
    return fabs(half) > 65504 ? copysign(INFINITY, half) : half;
}

// Sums and scans

static double pairwise_sum(const double *x, size_t n, size_t size) {
    if (n <= 1)
        return n ? x[0] : 0;
    size_t left = 1;
    while (2 * left < n)
        left *= 2;
    return rounded(pairwise_sum(x, left, size) + pairwise_sum(x + left, n - left, size), size);
}

void sum_float_rows(const double *a, size_t m, size_t n, size_t size, double *totals) {
    for (size_t i = 0; i < m; i++)
        totals[i] = pairwise_sum(a + i * n, n, size);
}

void sum_integer_rows(const uint64_t *a, size_t m, size_t n, uint64_t *totals) {
    for (size_t i = 0; i < m * n; i++)
        totals[i / n] += a[i];
}

void scan_integers(uint64_t *x, size_t n) {
    for (size_t i = 1; i < n; i++)
        x[i] += x[i - 1];
}

// Gives each block of `width` Sklansky's scan, and returns the blocks' totals.
static double *scan_blocks(double *x, size_t n, size_t width, size_t size) {
    double *totals = allocate(n / width, sizeof *totals);
    for (size_t half = 1; half < width; half *= 2)
        for (size_t i = 0; i < n; i++)
            if (i & half)
                x[i] = rounded(x[(i & -half) - 1] + x[i], size);
    for (size_t start = 0; start < n; start += width)
        totals[start / width] = x[least(start + width, n) - 1];
    return totals;
}

// Adding -0.0 changes no float, so it stands for nothing.
static double before_in_block(const double *scanned, size_t i, size_t width) {
    return i % width ? scanned[i - 1] : -0.0;
}

// Replaces each total by what comes before it.
static void find_prefixes(double *totals, size_t n, size_t size) {
    if (n <= 1) {
        totals[0] = -0.0;
        return;
    }
    double *parents = scan_blocks(totals, n, SIBLINGS, size);
    find_prefixes(parents, (n - 1) / SIBLINGS + 1, size);
    for (size_t i = n; i-- > 0;)
        totals[i] = rounded(parents[i / SIBLINGS] + before_in_block(totals, i, SIBLINGS), size);
    free(parents);
}

// In the order of stdlib/prefixes.ambi: runs make rows, and rows make a tree.
void scan_floats(double *x, size_t n, size_t size) {
    const size_t run = RUN_BYTES / size, row = size == 2 ? SIBLINGS : 2 * SIBLINGS;
    const size_t run_count = (n + run - 1) / run;
    double *runs = scan_blocks(x, n, run, size);
    double *rows = scan_blocks(runs, run_count, row, size);
    find_prefixes(rows, (run_count + row - 1) / row, size);
    for (size_t i = 0; i < n; i++) {
        const double within = rounded(before_in_block(runs, i / run, row) + x[i], size);
        x[i] = rounded(rows[i / run / row] + within, size);
    }
    free(runs);
    free(rows);
}

// As in users.ambi.
typedef struct {
    uint64_t scale;
    uint32_t shift;
} Affine;

void scan_maps(Affine *maps, size_t n) {
    for (size_t i = 1; i < n; i++) {
        maps[i].shift = (uint32_t)maps[i - 1].scale * maps[i].shift + maps[i - 1].shift;
        maps[i].scale *= maps[i - 1].scale;
    }
}

// Order and selection

typedef struct {
    Number key;
    int64_t index;
} Keyed;

static bool sorts_before(Number a, Number b) {
    return isnan(b) ? !isnan(a) : a < b || (a == b && signbit(a) && !signbit(b));
}

static int compare_stably(const void *first, const void *second) {
    const Keyed *a = first, *b = second;
    if (sorts_before(a->key, b->key))
        return -1;
    return sorts_before(b->key, a->key) ? 1 : (a->index > b->index) - (a->index < b->index);
}

void stable_order(const Number *keys, size_t n, int64_t *order) {
    Keyed *keyed = allocate(n, sizeof *keyed);
    for (size_t i = 0; i < n; i++)
        keyed[i] = (Keyed){keys[i], (int64_t)i};
    qsort(keyed, n, sizeof *keyed, compare_stably);
    for (size_t i = 0; i < n; i++)
        order[i] = keyed[i].index;
    free(keyed);
}

size_t first_least(const Number *x, size_t n) {
    size_t best = 0;
    for (size_t i = 1; i < n; i++)
        if (sorts_before(x[i], x[best]))
            best = i;
    return best;
}

size_t find_odd(const uint64_t *x, size_t n, size_t *indexes) {
    size_t count = 0;
    for (size_t i = 0; i < n; i++)
        if (x[i] & 1)
            indexes[count++] = i;
    return count;
}

size_t find_new(const Number *x, size_t n, size_t *indexes) {
    size_t count = 0;
    for (size_t i = 0; i < n; i++)
        if (i == 0 || x[i] != x[i - 1])
            indexes[count++] = i;
    return count;
}

void count_integers(const Number *x, size_t n, const Number *bounds, size_t bins, int64_t *counts) {
    const __int128 lo = (__int128)bounds[0], hi = (__int128)bounds[1];
    for (size_t i = 0; i < n; i++)
        if (x[i] >= bounds[0] && x[i] < bounds[1])
            counts[((__int128)x[i] - lo) * bins / (hi - lo)]++;
}

void count_floats(const double *x, size_t n, const double *bounds, size_t bins, size_t size,
                  int64_t *counts) {
    const double lo = bounds[0], hi = bounds[1], width = rounded(hi - lo, size);
    for (size_t i = 0; i < n; i++) {
        const double scaled = rounded(rounded(x[i] - lo, size) * (double)bins, size);
        if (x[i] >= lo && x[i] < hi)
            counts[least((size_t)rounded(scaled / width, size), bins - 1)]++;
    }
}

// Matrices

void transpose(const char *a, size_t m, size_t n, size_t size, char *t) {
    for (size_t i = 0; i < m; i++)
        for (size_t j = 0; j < n; j++)
            memcpy(t + (j * m + i) * size, a + (i * n + j) * size, size);
}

void sparse_product(const size_t *starts, size_t m, const size_t *columns, const double *values,
                    const double *x, double *y) {
    for (size_t row = 0; row < m; row++)
        for (size_t i = starts[row]; i < starts[row + 1]; i++)
            y[row] += values[i] * x[columns[i]];
}

void softmax(Number *a, size_t m, size_t n) {
    for (Number *row = a; row < a + m * n; row += n) {
        Number top = -INFINITY, total = 0;
        for (size_t j = 0; j < n; j++)
            top = fmaxl(top, row[j]);
        for (size_t j = 0; j < n; j++) {
            row[j] = expl(row[j] - top);
            total += row[j];
        }
        for (size_t j = 0; j < n; j++)
            row[j] /= total;
    }
}

// Philox 4x32-10 of the counters 0 to `blocks - 1`.
void philox_stream(uint64_t seed, size_t blocks, uint32_t *words) {
    for (size_t block = 0; block < blocks; block++) {
        uint32_t state[4] = {(uint32_t)block}, key[2] = {(uint32_t)seed, (uint32_t)(seed >> 32)};
        for (int round = 0; round < 10; round++) {
            const uint64_t low = (uint64_t)state[0] * 0xD2511F53;
            const uint64_t high = (uint64_t)state[2] * 0xCD9E8D57;
            state[0] = (uint32_t)(high >> 32) ^ state[1] ^ key[0];
            state[1] = (uint32_t)high;
            state[2] = (uint32_t)(low >> 32) ^ state[3] ^ key[1];
            state[3] = (uint32_t)low;
            key[0] += 0x9E3779B9;
            key[1] += 0xBB67AE85;
        }
        memcpy(words + 4 * block, state, sizeof state);
    }
}
