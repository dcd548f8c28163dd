// The sizes and data of each workload.
#include "workloads.h"

static Operand scalar(ambi_kind type, double value) {
    return (Operand){ROLE_SCALAR, type, 0, 0, value, 0};
}

static Operand input(ambi_kind type, int64_t rows, int64_t columns, double low, double high) {
    return (Operand){ROLE_INPUT, type, rows, columns, low, high};
}

static Operand floats(int64_t rows, int64_t columns) {
    return input(AMBI_F32, rows, columns, -4, 4);
}

static Operand output(ambi_kind type, int64_t rows, int64_t columns) {
    return (Operand){ROLE_OUTPUT, type, rows, columns, 10, 100};
}

#define LINE(n) .sizes = {n}, .threads = {256, 1}, .extent = {n, 1}, .per_group = {256, 1}
#define PLANE(h, w, bx, by)                                                                        \
    .sizes = {h, w}, .threads = {bx, by}, .extent = {w, h}, .per_group = {bx, by}

static Workload *describe_lines(Workload *next, int shrink) {
    const int64_t n = (int64_t)1 << (28 - 2 * shrink), quarter = n / 4, table = n / 64;
    const int64_t rows = n / 64, mean = 16;
    *next++ = (Workload){
        "saxpy", KIND_STREAMING_MAP, {scalar(AMBI_F32, 0.5), floats(0, n), output(AMBI_F32, 0, n)},
        LINE(n), .tolerance = 1e-6,  .streamed_bytes = 12 * n};
    *next++ = (Workload){"add_one",
                         KIND_STREAMING_MAP,
                         {input(AMBI_U8, 0, 4 * n, 0, 256), output(AMBI_U8, 0, 4 * n)},
                         LINE(4 * n),
                         .streamed_bytes = 8 * n};
    *next++ = (Workload){"scale_half",
                         KIND_STREAMING_MAP,
                         {input(AMBI_F16, 0, 2 * n, -4, 4), output(AMBI_F16, 0, 2 * n)},
                         LINE(2 * n),
                         .streamed_bytes = 8 * n};
    *next++ = (Workload){
        "softplus", KIND_MAP, {floats(0, n), output(AMBI_F32, 0, n)}, LINE(n), .tolerance = 1e-5};
    *next++ = (Workload){"black_scholes",
                         KIND_MAP,
                         {scalar(AMBI_F32, 0.02), scalar(AMBI_F32, 0.3),
                          input(AMBI_F32, 0, quarter, 5, 30), input(AMBI_F32, 0, quarter, 1, 100),
                          input(AMBI_F32, 0, quarter, 0.25, 10), output(AMBI_F32, 0, quarter),
                          output(AMBI_F32, 0, quarter)},
                         LINE(quarter),
                         .tolerance = 1e-4};
    *next++ = (Workload){"gather",
                         KIND_MAP,
                         {floats(0, table), input(AMBI_I32, 0, quarter, 0, (double)table),
                          output(AMBI_F32, 0, quarter)},
                         LINE(quarter)};
    *next++ = (Workload){"csr_product",
                         KIND_MAP,
                         {{ROLE_ROW_STARTS, AMBI_I32, 0, rows + 1, 0, (double)mean},
                          input(AMBI_I32, 0, rows * mean, 0, (double)rows),
                          floats(0, rows * mean),
                          floats(0, rows),
                          output(AMBI_F32, 0, rows)},
                         LINE(rows),
                         .tolerance = 1e-4};
    return next;
}

static Workload *describe_planes(Workload *next, int shrink) {
    const int64_t side = 16384 >> shrink, half = side / 2;
    *next++ = (Workload){"stencil",
                         KIND_MAP,
                         {floats(side, side), output(AMBI_F32, side, side)},
                         PLANE(side, side, 64, 4),
                         .tolerance = 1e-6};
    *next++ = (Workload){"life",
                         KIND_MAP,
                         {input(AMBI_U8, side, side, 0, 2), output(AMBI_U8, side, side)},
                         PLANE(side, side, 64, 4)};
    *next++ = (Workload){"convolve",
                         KIND_MAP,
                         {floats(half, half), floats(5, 5), output(AMBI_F32, half, half)},
                         PLANE(half, half, 32, 8),
                         .tolerance = 1e-4};
    *next++ = (Workload){"mandelbrot",
                         KIND_MAP,
                         {scalar(AMBI_I32, 256), output(AMBI_I32, half, half)},
                         PLANE(half, half, 16, 16),
                         .chaotic_share = 0.01};
    return next;
}

static void describe_groups(Workload *next, int shrink) {
    const int64_t n = (int64_t)1 << (28 - 2 * shrink), side = 16384 >> shrink, cube = side / 8;
    const int64_t bodies = 131072 >> (shrink + shrink / 2), row = 4096;
    *next++ = (Workload){"transpose",
                         KIND_GROUP,
                         {floats(side, side), output(AMBI_F32, side, side)},
                         .sizes = {side, side},
                         .threads = {32, 8},
                         .extent = {side, side},
                         .per_group = {32, 32}};
    *next++ = (Workload){"tiled_product",
                         KIND_GROUP,
                         {floats(cube, cube), floats(cube, cube), output(AMBI_F32, cube, cube)},
                         .sizes = {cube, cube, cube},
                         .threads = {16, 16},
                         .extent = {cube, cube},
                         .per_group = {16, 16},
                         .tolerance = 1e-3};
    *next++ = (Workload){"n_body",
                         KIND_GROUP,
                         {input(AMBI_F32, bodies, 4, 0, 10), output(AMBI_F32, bodies, 4)},
                         LINE(bodies),
                         .tolerance = 1e-2};
    *next++ = (Workload){
        "shuffle_sum",         KIND_GROUP,          {floats(0, n), output(AMBI_F32, 0, n / row)},
        .sizes = {n},          .threads = {256, 1}, .extent = {n, 1},
        .per_group = {row, 1}, .tolerance = 1e-3};
    *next++ = (Workload){"histogram",
                         KIND_GROUP,
                         {input(AMBI_U8, 0, 2 * n, 0, 256), output(AMBI_U32, 0, 256)},
                         .sizes = {2 * n},
                         .threads = {256, 1},
                         .extent = {2 * n, 1},
                         .per_group = {16384, 1}};
    *next = (Workload){"softmax",
                       KIND_GROUP,
                       {floats(n / row, row), output(AMBI_F32, n / row, row)},
                       .sizes = {n / row, row},
                       .threads = {256, 1},
                       .extent = {n / row, 1},
                       .per_group = {1, 1},
                       .tolerance = 1e-6};
}

void describe_workloads(Workload workloads[WORKLOAD_COUNT], int shrink) {
    describe_groups(describe_planes(describe_lines(workloads, shrink), shrink), shrink);
}
