// Times std's matrix products beside cuBLAS, and through NVIDIA's OpenCL beside CUDA. Every result,
// the peer's too, is checked against sums in f64.
#include "matmul.h"

#include <stdio.h>

static const Shape gpu_shapes[] = {
    {AMBI_F32, 4096, 4096, 4096, 1, .is_headline = true},
    {AMBI_F32, 4093, 4097, 4099, 1, .is_headline = true},
    {AMBI_F16, 4096, 4096, 4096, 1, .is_headline = true},
    {AMBI_BF16, 4096, 4096, 4096, 1},
    {AMBI_F16, 8192, 8192, 8192, 1},
    {AMBI_BF16, 8192, 8192, 8192, 1},
    {AMBI_F64, 4096, 4096, 4096, 1},
    {AMBI_F32, 256, 256, 256, 1},
    {AMBI_F32, 1000, 1000, 1000, 1},
    {AMBI_F32, 2048, 2048, 2048, 1},
    {AMBI_F32, 4096, 4096, 4096, 1, .transposes_b = true},
    {AMBI_F32, 8192, 8192, 64, 1},
    {AMBI_F32, 16, 8192, 8192, 1},
    {AMBI_F32, 8192, 1, 8192, 1},
    {AMBI_F32, 64, 64, 262144, 1},
    {AMBI_F32, 64, 64, 64, 4096},
    {AMBI_F32, 8, 8, 8, 262144},
    {AMBI_F16, 512, 512, 512, 1},
    {AMBI_F16, 1000, 1000, 1000, 1},
    {AMBI_F16, 2048, 2048, 2048, 1},
    {AMBI_F16, 4093, 4097, 4099, 1},
    {AMBI_F16, 4096, 4096, 4096, 1, .transposes_a = true},
    {AMBI_F16, 4096, 4096, 4096, 1, .transposes_b = true},
    {AMBI_F16, 8192, 8192, 256, 1},
    {AMBI_F16, 16, 8192, 8192, 1},
    {AMBI_F16, 128, 128, 262144, 1},
    {AMBI_F16, 1024, 1024, 64, 64},
    {AMBI_F16, 64, 64, 64, 4096},
    {0},
};

static const Shape quick_shapes[] = {{AMBI_F32, 61, 65, 67, 1, .is_headline = true}, {0}};

static const char *name_of(const Shape *shape) {
    static char name[80];
    const char *type = shape->type == AMBI_F16    ? "f16"
                       : shape->type == AMBI_BF16 ? "bf16"
                       : shape->type == AMBI_F32  ? "f32"
                                                  : "f64";
    const int length =
        snprintf(name, sizeof name, "matmul %s %dx%dx%d%s%s", type, shape->m, shape->n, shape->k,
                 shape->transposes_a ? " a'" : "", shape->transposes_b ? " b'" : "");
    if (shape->batch > 1)
        snprintf(name + length, sizeof name - (size_t)length, " *%d", shape->batch);
    return name;
}

static ambi_arg random_operand(const Product *product, int64_t each, uint32_t seed) {
    const ambi_kind type = product->shape.type;
    const int64_t count = each * product->shape.batch;
    return ambi_view(type, bench_random(product->device, type, count, -1, 1, seed), count);
}

// The output starts as noise, so that a result which is never written shows.
static Product make_product(ambi_device *device, Shape shape) {
    Product product = {device, shape};
    product.args[0] = random_operand(&product, (int64_t)shape.m * shape.k, 1);
    product.args[1] = random_operand(&product, (int64_t)shape.k * shape.n, 2);
    ambi_arg *c = &product.args[2];
    *c = random_operand(&product, (int64_t)shape.m * shape.n, 3);
    c->rank = 3;
    c->shape[0] = shape.batch;
    c->shape[1] = shape.m;
    c->shape[2] = shape.n;
    return product;
}

static void check_and_release(const Product *product, ambi_program *program, const char *whose) {
    uint32_t wrong = 0;
    const ambi_arg args[] = {product->args[0],
                             product->args[1],
                             product->args[2],
                             ambi_int(product->shape.transposes_a),
                             ambi_int(product->shape.transposes_b),
                             ambi_array(AMBI_U32, &wrong, 1)};
    bench_check(ambi_call(product->device, program, "count_wrong", args, 6, bench_error()));
    if (wrong)
        bench_fail("%s: %u of %s results are wrong", name_of(&product->shape), wrong, whose);
    for (int i = 0; i < 3; i++)
        ambi_buffer_release(product->args[i].buffer);
}

static double time_ambi(ambi_device *device, ambi_program *program, Shape shape) {
    const Product product = make_product(device, shape);
    char entry[32];
    snprintf(entry, sizeof entry, "product[%s, %s]", shape.transposes_a ? "true" : "false",
             shape.transposes_b ? "true" : "false");
    const double seconds = bench_time_entry(device, program, entry, product.args, 3);
    check_and_release(&product, program, "Ambi's");
    return seconds;
}

static void compare(ambi_device *device, ambi_program *program) {
    BenchTable table = {"Matrix products", "cuBLAS"};
    for (const Shape *shape = bench_is_quick() ? quick_shapes : gpu_shapes; shape->m; shape++) {
        if (!bench_wanted(name_of(shape)))
            continue;
        const double seconds = time_ambi(device, program, *shape);
        Product product = make_product(device, *shape);
        const double peer_seconds = bench_time(device, run_cublas, &product);
        check_and_release(&product, program, "the peer's");
        bench_add_row(&table, name_of(shape), seconds, peer_seconds);
    }
    bench_print_table(&table);
}

static void compare_dialects(BenchDevices devices, ambi_program *program) {
    BenchTable table = {"Matrix products through OpenCL", "CUDA"};
    for (const Shape *shape = bench_is_quick() ? quick_shapes : gpu_shapes; shape->m; shape++) {
        if (!shape->is_headline || !bench_wanted(name_of(shape)))
            continue;
        const double seconds = time_ambi(devices.opencl_gpu, program, *shape);
        bench_add_row(&table, name_of(shape), seconds, time_ambi(devices.cuda, program, *shape));
    }
    bench_print_table(&table);
}

int main(int argc, char **argv) {
    bench_start(argc, argv);
    const BenchDevices devices = bench_open_devices();
    ambi_program *program = bench_compile("tests/bench/matmul.ambi", false);
    if (devices.cuda)
        compare(devices.cuda, program);
    if (devices.cuda && devices.opencl_gpu)
        compare_dialects(devices, program);
    ambi_program_release(program);
    return 0;
}
