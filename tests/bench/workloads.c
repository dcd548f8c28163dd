// The sizes and data of each workload. At full size no array has 2^31 elements, since the baselines
// index with `int`, and no grid has more than 65,535 rows or layers, which is CUDA's limit.
#include "workloads.h"

// clang-format off
#define SCALAR(type, value) {ROLE_SCALAR, AMBI_##type, value}
#define IN(type, low, high, ...) {ROLE_INPUT, AMBI_##type, low, high, {__VA_ARGS__}}
#define INOUT(type, low, high, ...) {ROLE_OUTPUT, AMBI_##type, low, high, {__VA_ARGS__}}
#define STRUCTS(role, type, low, high, ...) \
    {ROLE_##role, AMBI_##type, low, high, {__VA_ARGS__}, true}
#define SHAPED(shaper, argument, type, low, high, ...) \
    {ROLE_INPUT, AMBI_##type, low, high, {__VA_ARGS__}, false, #shaper, argument}
#define OUT(type, ...) INOUT(type, 10, 100, __VA_ARGS__)
#define FLOATS(...) IN(F32, -4, 4, __VA_ARGS__)
#define INDEXES(limit, ...) IN(I32, 0, (double)(limit), __VA_ARGS__)
#define ROW_STARTS(rows, mean) SHAPED(spread_rows, mean, I32, 0, mean, (rows) + 1)

#define BLOCKS(columns, rows, ...) .threads = {columns, rows}, .extent = {__VA_ARGS__}
#define FIRST(first, ...) first
#define LINE(...) .sizes = {__VA_ARGS__}, BLOCKS(256, 1, FIRST(__VA_ARGS__, 0))
#define PLANE(h, w, columns, rows) .sizes = {h, w}, BLOCKS(columns, rows, w, h)
#define CUBE(n) .sizes = {n, n, n}, BLOCKS(32, 8, n, n, n)
#define ADD(...) (*next_of(all) = (Workload){__VA_ARGS__})

static Workload *next_of(Workloads *all) {
    if (all->count == MOST_WORKLOADS)
        bench_fail("too many workloads");
    return &all->items[all->count++];
}

// The length of a line, the side of a square and the edge of a cube, given those at full size.
static int64_t line(const Workloads *all, int64_t full) {
    return (full >> 2 * all->shrink) - all->less;
}

static int64_t side(const Workloads *all, int64_t full) {
    return (full >> all->shrink) - all->less;
}

static int64_t edge(const Workloads *all, int64_t full) {
    return (full >> 2 * all->shrink / 3) - all->less;
}

static void describe_lines(Workloads *all) {
    const int64_t n = line(all, 1 << 28), bytes = line(all, 1 << 30), halves = line(all, 1 << 29);
    const int64_t quarter = n / 4, rows = n / 64;
    ADD("saxpy", {SCALAR(F32, 0.5), FLOATS(n), OUT(F32, n)}, LINE(n), .tolerance = 1e-6,
        .streamed_bytes = 12 * n);
    ADD("add_one", {IN(U8, 0, 256, bytes), OUT(U8, bytes)}, LINE(bytes),
        .spellings = {"via_let", "via_fn"}, .is_also_odd = true, .streamed_bytes = 2 * bytes);
    ADD("scale_half", {IN(F16, -4, 4, halves), OUT(F16, halves)}, LINE(halves),
        .streamed_bytes = 4 * halves);
    ADD("softplus", {FLOATS(n), OUT(F32, n)}, LINE(n), .tolerance = 1e-5);
    ADD("black_scholes",
        {SCALAR(F32, 0.02), SCALAR(F32, 0.3), IN(F32, 5, 30, quarter), IN(F32, 1, 100, quarter),
         IN(F32, 0.25, 10, quarter), OUT(F32, quarter), OUT(F32, quarter)},
        LINE(quarter), .tolerance = 1e-4);
    ADD("gather", {FLOATS(rows), INDEXES(rows, quarter), OUT(F32, quarter)}, LINE(quarter));
    ADD("csr_product",
        {ROW_STARTS(rows, 16), INDEXES(rows, rows * 16), FLOATS(rows * 16), FLOATS(rows),
         OUT(F32, rows)},
        LINE(rows), .tolerance = 1e-4);
}

static void describe_planes(Workloads *all) {
    const int64_t huge = side(all, 32768), n = side(all, 16384), m = side(all, 8192);
    ADD("direct2", {IN(U8, 0, 256, huge, huge), OUT(U8, huge, huge)}, LINE(huge * huge),
        .kind = KIND_VARIANT, .baseline = "add_one", .spellings = {"via_row"}, .is_also_odd = true,
        .streamed_bytes = 2 * huge * huge);
    ADD("stencil", {FLOATS(n, n), OUT(F32, n, n)}, PLANE(n, n, 64, 4), .spellings = {"stencil_fn"},
        .is_also_odd = true, .tolerance = 1e-6, .streamed_bytes = 8 * n * n);
    ADD("life", {IN(U8, 0, 2, n, n), OUT(U8, n, n)}, PLANE(n, n, 64, 4), .is_also_odd = true);
    ADD("convolve", {FLOATS(m, m), FLOATS(5, 5), OUT(F32, m, m)}, PLANE(m, m, 32, 8),
        .spellings = {"convolve_struct"}, .is_also_odd = true, .tolerance = 1e-4,
        .streamed_bytes = 8 * m * m);
    ADD("conv7", {FLOATS(m, m), FLOATS(7, 7), OUT(F32, m, m)}, PLANE(m, m, 32, 8),
        .kind = KIND_VARIANT, .is_also_odd = true, .tolerance = 1e-4, .streamed_bytes = 8 * m * m);
    ADD("conv9", {FLOATS(m, m), FLOATS(9, 9), OUT(F32, m, m)}, PLANE(m, m, 32, 8),
        .kind = KIND_VARIANT, .tolerance = 1e-4, .streamed_bytes = 8 * m * m);
    ADD("mandelbrot", {SCALAR(I32, 256), OUT(I32, m, m)}, PLANE(m, m, 16, 16),
        .chaotic_share = 0.01);
}

static void describe_science(Workloads *all) {
    const int64_t m = side(all, 8192), n = side(all, 2048), w = side(all, 4096), e = edge(all, 322);
    const int64_t box = edge(all, 80), atoms = box * box * box;
    const int64_t charges = line(all, 1 << 23), cells = side(all, 1024);
    ADD("gesummv",
        {SCALAR(F32, 1.5), SCALAR(F32, 0.5), IN(F32, -1, 1, m, m), IN(F32, -1, 1, m, m),
         IN(F32, -1, 1, m), OUT(F32, m)},
        .sizes = {m, m}, BLOCKS(64, 1, m), .is_also_odd = true, .tolerance = 2e-3);
    ADD("gesummv",
        {SCALAR(F32, 1.5), SCALAR(F32, 0.5), IN(F32, -1, 1, m, m), IN(F32, -1, 1, m, m),
         IN(F32, -1, 1, m), OUT(F32, m)},
        .sizes = {m, m}, BLOCKS(32, 8, 32, m), .kind = KIND_AGAINST_WARPS,
        .baseline = "gesummv_by_warps", .tolerance = 2e-3);
    ADD("gemm", {SCALAR(F32, 1.5), SCALAR(F32, 0.5), FLOATS(n, n), FLOATS(n, n), OUT(F32, n, n)},
        .sizes = {n, n, n}, BLOCKS(32, 8, n, n), .spellings = {"gemm_helper"}, .is_also_odd = true,
        .tolerance = 1e-3);
    ADD("gemm", {SCALAR(F32, 1.5), SCALAR(F32, 0.5), FLOATS(m, m), FLOATS(m, m), OUT(F32, m, m)},
        .sizes = {m, m, m}, .kind = KIND_AGAINST_STRIPS, .baseline = "gemm_in_strips",
        .tolerance = 1e-3);
    ADD("lbm",
        {SCALAR(F32, 1.2), IN(U8, 0, 1.1, n, w), IN(F32, 0.05, 0.15, 9, n, w), OUT(F32, 9, n, w)},
        PLANE(n, w, 32, 8), .is_also_odd = true, .tolerance = 1e-5);
    ADD("lennard_jones",
        {SCALAR(F64, (double)box), SCALAR(F64, 5.5),
         SHAPED(place_on_lattice, box, F64, 0, 0.2, atoms, 3), IN(I32, 70, 81, atoms),
         SHAPED(list_neighbours, box, I32, 0, 1, 80, atoms), OUT(F64, atoms, 3)},
        LINE(atoms), .tolerance = 1e-9);
    ADD("jacobi3d",
        {SCALAR(F64, 0.01), IN(F64, -4, 4, e, e, e), IN(F64, -4, 4, e, e, e), OUT(F64, e, e, e)},
        CUBE(e), .spellings = {"jacobi3d_helper"}, .tolerance = 1e-12);
    ADD("deposit",
        {IN(F64, 0, (double)cells - 1, charges), IN(F64, 0, (double)cells - 1, charges),
         IN(F64, -1, 1, charges), OUT(F64, cells, cells)},
        LINE(charges, cells), .tolerance = 1e-10);
}

// Where floats are rounded to bytes, the pixels are bright, so that the tolerance allows one level.
static void describe_imaging(Workloads *all) {
    const int64_t h = side(all, 4320), w = side(all, 7680), n = side(all, 8192);
    const int64_t tall = side(all, 10001), wide = side(all, 15001);
    ADD("grayscale", {IN(U8, 128, 256, 2 * h, 2 * w, 3), OUT(U8, 2 * h, 2 * w)}, LINE(4 * h * w),
        .tolerance = 0.0078);
    ADD("sobel", {IN(U8, 0, 80, tall, wide), OUT(U8, tall, wide)}, PLANE(tall, wide, 64, 4));
    ADD("resize", {IN(U8, 128, 256, h, w, 3), OUT(U8, h * 3 / 2, w * 3 / 2, 3)},
        .sizes = {h, w, h * 3 / 2, w * 3 / 2}, BLOCKS(32, 8, w * 3 / 2, h * 3 / 2),
        .tolerance = 0.0078);
    ADD("blend",
        {STRUCTS(INPUT, U8, 0, 256, n, n, 4), STRUCTS(INPUT, U8, 0, 256, n, n, 4),
         STRUCTS(OUTPUT, U8, 0, 256, n, n, 4)},
        LINE(n * n));
    ADD("median", {IN(U8, 0, 256, n, 2 * n), OUT(U8, n, 2 * n)}, PLANE(n, 2 * n, 64, 4));
    ADD("blur_rows", {SCALAR(I32, 3), IN(U8, 0, 256, h, w, 3), OUT(U8, h, w, 3)}, .sizes = {h, w},
        BLOCKS(256, 1, 3 * w, h));
}

static void describe_grids(Workloads *all) {
    const int64_t e = edge(all, 512), n = side(all, 6000), m = side(all, 4096) + 1, f = 2 * m - 1;
    ADD("wave3d", {IN(F32, 0, 0.1, e, e, e), FLOATS(e, e, e), OUT(F32, e, e, e)}, CUBE(e),
        .is_also_odd = true, .tolerance = 1e-4);
    ADD("gray_scott",
        {SCALAR(F32, 0.04), SCALAR(F32, 0.06), IN(F32, 0, 1, n, n), IN(F32, 0, 1, n, n),
         OUT(F32, n, n), OUT(F32, n, n)},
        PLANE(n, n, 64, 4), .tolerance = 1e-5);
    ADD("red_black", {SCALAR(I32, 1), SCALAR(F64, 1.5), IN(F64, -1, 1, f, f), OUT(F64, f, f)},
        PLANE(f, f, 32, 8), .tolerance = 1e-12);
    ADD("full_weighting", {IN(F64, -4, 4, f, f), OUT(F64, m, m)}, PLANE(m, m, 32, 8),
        .tolerance = 1e-12);
}

static void describe_particles_and_graphs(Workloads *all) {
    const int64_t many = line(all, 20000000), n = line(all, 1 << 21), v = line(all, 3000017);
    const int64_t m = line(all, 1 << 22);
    ADD("bounce", {SCALAR(F32, 0.01), STRUCTS(OUTPUT, F32, -1, 9, many, 6)}, LINE(many),
        .tolerance = 1e-5, .chaotic_share = 1e-7);
    ADD("sph_density",
        {SCALAR(F32, 0.8), IN(F32, 0, 1, n, 3), SHAPED(point_nearby, 32, I32, -50, 250, n, 32),
         OUT(F32, n)},
        LINE(n, 32), .tolerance = 1e-5);
    ADD("pagerank",
        {SCALAR(F32, 0.85), ROW_STARTS(v, 14), INDEXES(v, 14 * v), IN(I32, 1, 28, v),
         IN(F32, 0, 1, v), OUT(F32, v)},
        LINE(v), .tolerance = 1e-5);
    ADD("bfs_step",
        {SCALAR(I32, 3), ROW_STARTS(m, 16), INDEXES(m, 16 * m), IN(I32, -8, 4, m), OUT(I32, m)},
        LINE(m));
    ADD("relax_edges",
        {STRUCTS(INPUT, I32, 0, (double)n, 16 * n, 3), INDEXES(4 * n, n),
         INOUT(I32, 0, 4.0 * (double)n, n)},
        LINE(16 * n));
}

static void describe_finance(Workloads *all) {
    const int64_t paths = line(all, 1 << 22), assets = side(all, 5000), days = side(all, 5041);
    const int64_t bonds = line(all, 1000003);
    ADD("asian_option",
        {SCALAR(I32, 52), SCALAR(F32, 0.0002), SCALAR(F32, 0.04), IN(U32, 0, 0x1p32, paths),
         OUT(F32, paths)},
        LINE(paths), .tolerance = 1e-4);
    ADD("moving_average", {SCALAR(I32, 20), IN(F64, 1, 9, assets, days), OUT(F64, assets, days)},
        PLANE(assets, days, 256, 1), .tolerance = 1e-12);
    ADD("present_value", {IN(F64, 0, 5, bonds, 60), IN(F64, 0, 0.05, bonds), OUT(F64, bonds)},
        LINE(bonds, 60), .tolerance = 1e-12);
}

static void describe_learning(Workloads *all) {
    const int64_t t = side(all, 16384), d = side(all, 11008), n = line(all, 60000001);
    const int64_t heads = 32, turns = line(all, 16384), m = line(all, 1 << 17);
    const int64_t words = line(all, 50257), ids = line(all, 100000), points = line(all, 1 << 21);
    const int64_t batch = edge(all, 128), pooled = edge(all, 56), image = 2 * pooled;
    ADD("bias_gelu", {IN(BF16, -4, 4, t, d), IN(BF16, -1, 1, d), OUT(BF16, t, d)},
        PLANE(t, d, 256, 1), .tolerance = 1e-2);
    ADD("adam",
        {SCALAR(F32, 0.01), IN(BF16, -1, 1, n), INOUT(F32, -1, 1, n), INOUT(F32, 0.1, 1, n),
         INOUT(F32, -1, 1, n)},
        LINE(n), .tolerance = 1e-6);
    ADD("rotary",
        {IN(F16, -4, 4, turns, heads, 128), IN(F32, -1, 1, turns, 64), IN(F32, -1, 1, turns, 64),
         OUT(F16, turns, heads, 128)},
        .sizes = {turns, heads, 64}, BLOCKS(64, 4, 64, heads, turns), .tolerance = 1e-3);
    ADD("swap_halves", {IN(F16, -4, 4, m, 2, 512), OUT(F16, m, 2, 512)}, PLANE(m, 512, 64, 4));
    ADD("embedding", {IN(BF16, -4, 4, words, 768), INDEXES(words, ids), OUT(BF16, ids, 768)},
        PLANE(ids, 768, 128, 2));
    ADD("max_pool", {IN(F16, -4, 4, batch, image, image, 64), OUT(F16, batch, pooled, pooled, 64)},
        .sizes = {image, image, pooled, pooled, 64, batch * pooled},
        BLOCKS(64, 4, 64, pooled, batch * pooled));
    ADD("nearest_centre", {FLOATS(points, 24), FLOATS(10, 24), OUT(I32, points)},
        LINE(points, 10, 24), .chaotic_share = 1e-5);
}

static void describe_groups(Workloads *all) {
    const int64_t n = line(all, 1 << 28), m = side(all, 16384), k = m / 8, row = 4096;
    const int64_t bodies = side(all, 131072) >> all->shrink / 2;
    ADD("transpose", {FLOATS(m, m), OUT(F32, m, m)}, PLANE(m, m, 32, 8), .per_group = {32, 32},
        .kind = KIND_GROUP);
    ADD("tiled_product", {FLOATS(k, k), FLOATS(k, k), OUT(F32, k, k)}, .sizes = {k, k, k},
        BLOCKS(16, 16, k, k), .kind = KIND_GROUP, .tolerance = 1e-3);
    ADD("n_body", {IN(F32, 0, 10, bodies, 4), OUT(F32, bodies, 4)}, LINE(bodies),
        .kind = KIND_GROUP, .tolerance = 1e-2);
    ADD("shuffle_sum", {FLOATS(n), OUT(F32, n / row)}, LINE(n), .per_group = {row},
        .kind = KIND_GROUP, .tolerance = 1e-3);
    ADD("histogram", {IN(U8, 0, 256, 2 * n), OUT(U32, 256)}, LINE(2 * n), .per_group = {16384},
        .kind = KIND_GROUP);
    ADD("softmax", {FLOATS(n / row, row), OUT(F32, n / row, row)}, LINE(n / row, row),
        .per_group = {1}, .kind = KIND_GROUP, .tolerance = 1e-6);
}
// clang-format on

void describe_workloads(Workloads *all) {
    describe_lines(all);
    describe_planes(all);
    describe_science(all);
    describe_imaging(all);
    describe_grids(all);
    describe_particles_and_graphs(all);
    describe_finance(all);
    describe_learning(all);
    describe_groups(all);
}
