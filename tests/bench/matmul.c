// Times std's matrix products beside cuBLAS, through NVIDIA's OpenCL beside CUDA, and on a CPU
// beside CLBlast. Every result, the peers' too, is first checked against sums in f64.
#include "harness.h"

#include <dlfcn.h>
#include <stdio.h>
#ifdef HAS_CUBLAS
#include <cublas_v2.h>
#endif

typedef struct {
    ambi_kind type;
    int m, n, k, batch;
    bool transposes_a, transposes_b;
    bool is_headline; // so it runs through NVIDIA's OpenCL too
} Shape;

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

static const Shape cpu_shapes[] = {
    {AMBI_F32, 1024, 1024, 1024, 1}, {AMBI_F32, 1021, 1025, 1027, 1}, {AMBI_F32, 256, 256, 256, 1},
    {AMBI_F32, 16, 2048, 2048, 1},   {AMBI_F32, 64, 64, 32768, 1},    {0},
};

static const Shape quick_shapes[] = {{AMBI_F32, 61, 65, 67, 1, .is_headline = true}, {0}};

typedef struct {
    ambi_device *device;
    ambi_program *program;
    Shape shape;
    ambi_arg args[3];
    ambi_entry *entry;
    void *peer; // cuBLAS's handle, or CLBlast's function
} Product;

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
static Product make_product(ambi_device *device, ambi_program *program, Shape shape) {
    Product product = {device, program, shape};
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

static double time_product(Product *product, BenchRun *run, const char *whose) {
    uint32_t wrong = 0;
    const ambi_arg args[] = {product->args[0],
                             product->args[1],
                             product->args[2],
                             ambi_int(product->shape.transposes_a),
                             ambi_int(product->shape.transposes_b),
                             ambi_array(AMBI_U32, &wrong, 1)};
    run(product);
    bench_check(
        ambi_call(product->device, product->program, "count_wrong", args, 6, bench_error()));
    if (wrong)
        bench_fail("%s: %u of %s results are wrong", name_of(&product->shape), wrong, whose);
    const double seconds = bench_time(product->device, run, product);
    for (int i = 0; i < 3; i++)
        ambi_buffer_release(product->args[i].buffer);
    ambi_entry_release(product->entry);
    return seconds;
}

static void run_ambi(void *context) {
    Product *product = context;
    bench_check(ambi_entry_launch(product->entry, NULL, product->args, 3, bench_error()));
}

static double time_ambi(ambi_device *device, ambi_program *program, Shape shape) {
    Product product = make_product(device, program, shape);
    char entry[32];
    snprintf(entry, sizeof entry, "product[%s, %s]", shape.transposes_a ? "true" : "false",
             shape.transposes_b ? "true" : "false");
    bench_check(
        ambi_entry_prepare(device, program, entry, product.args, 3, &product.entry, bench_error()));
    return time_product(&product, run_ambi, "Ambi's");
}

static void compare(BenchTable *table, ambi_device *device, ambi_program *program,
                    const Shape *shapes, BenchRun *run_peer, void *peer) {
    for (const Shape *shape = bench_is_quick() ? quick_shapes : shapes; shape->m; shape++) {
        if (!bench_wanted(name_of(shape)))
            continue;
        const double seconds = time_ambi(device, program, *shape);
        Product product = make_product(device, program, *shape);
        product.peer = peer;
        const double peer_seconds = time_product(&product, run_peer, "the peer's");
        bench_add_row(table, name_of(shape), seconds, peer_seconds);
    }
    bench_print_table(table);
}

// A buffer that has just been made starts its memory.
static void *memory_of(const Product *product, int operand) {
    uint64_t offset = 0;
    void *memory = ambi_buffer_native(product->args[operand].buffer, &offset);
    if (offset)
        bench_fail("a buffer starts inside its memory");
    return memory;
}

#ifdef HAS_CUBLAS
static void check_cublas(cublasStatus_t status) {
    if (status != CUBLAS_STATUS_SUCCESS)
        bench_fail("cuBLAS: %s", cublasGetStatusString(status));
}

// cuBLAS counts by columns, so it is asked for the transpose of the product.
static void run_cublas(void *context) {
    const Product *product = context;
    const Shape *s = &product->shape;
    const bool is_double = s->type == AMBI_F64;
    const cudaDataType type = s->type == AMBI_F16    ? CUDA_R_16F
                              : s->type == AMBI_BF16 ? CUDA_R_16BF
                              : is_double            ? CUDA_R_64F
                                                     : CUDA_R_32F;
    static const float singles[] = {1, 0};
    static const double doubles[] = {1, 0};
    check_cublas(cublasGemmStridedBatchedEx(
        product->peer, s->transposes_b ? CUBLAS_OP_T : CUBLAS_OP_N,
        s->transposes_a ? CUBLAS_OP_T : CUBLAS_OP_N, s->n, s->m, s->k,
        is_double ? (const void *)doubles : singles, memory_of(product, 1), type,
        s->transposes_b ? s->k : s->n, (long long)s->k * s->n, memory_of(product, 0), type,
        s->transposes_a ? s->m : s->k, (long long)s->m * s->k,
        is_double ? (const void *)&doubles[1] : &singles[1], memory_of(product, 2), type, s->n,
        (long long)s->m * s->n, s->batch, is_double ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F,
        CUBLAS_GEMM_DEFAULT));
}

// Left to itself, cuBLAS may add the parts of a long sum in 16 bits, which fails the check.
static void compare_with_cublas(ambi_device *device, ambi_program *program) {
    cublasHandle_t handle = NULL;
    check_cublas(cublasCreate(&handle));
    check_cublas(cublasSetStream(handle, ambi_stream_native(ambi_device_stream(device))));
    check_cublas(cublasSetMathMode(handle, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION));
    BenchTable table = {"Matrix products through CUDA", "cuBLAS"};
    compare(&table, device, program, gpu_shapes, run_cublas, handle);
    check_cublas(cublasDestroy(handle));
}
#else
static void compare_with_cublas(ambi_device *device, ambi_program *program) {
    (void)device;
    (void)program;
    puts("matmul: built without nvcc, so there is no cuBLAS to compare with");
}
#endif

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

// CLBlastSgemm, which is looked up at run time so that the benchmark builds without it.
typedef int ClblastGemm(int layout, int transpose_a, int transpose_b, size_t m, size_t n, size_t k,
                        float alpha, void *a, size_t a_offset, size_t a_pitch, void *b,
                        size_t b_offset, size_t b_pitch, float beta, void *c, size_t c_offset,
                        size_t c_pitch, void **queue, void **event);

static void run_clblast(void *context) {
    enum { ROW_MAJOR = 101, AS_IT_IS = 111 };
    const Product *product = context;
    const size_t m = (size_t)product->shape.m, n = (size_t)product->shape.n;
    const size_t k = (size_t)product->shape.k;
    void *queue = ambi_stream_native(ambi_device_stream(product->device));
    const int status = ((ClblastGemm *)product->peer)(
        ROW_MAJOR, AS_IT_IS, AS_IT_IS, m, n, k, 1, memory_of(product, 0), 0, k,
        memory_of(product, 1), 0, n, 0, memory_of(product, 2), 0, n, &queue, NULL);
    if (status != 0)
        bench_fail("CLBlast failed with %d", status);
}

static void compare_with_clblast(ambi_device *device, ambi_program *program) {
    void *library = dlopen("libclblast.so.1", RTLD_NOW);
    void *gemm = library ? dlsym(library, "CLBlastSgemm") : NULL;
    BenchTable table = {"Matrix products through OpenCL", "CLBlast"};
    if (gemm)
        compare(&table, device, program, cpu_shapes, run_clblast, gemm);
    else
        puts("matmul: install CLBlast (libclblast1) to compare with it");
}

int main(int argc, char **argv) {
    bench_start(argc, argv);
    const BenchDevices devices = bench_open_devices();
    ambi_program *program = bench_compile("tests/bench/matmul.ambi", false);
    if (devices.cuda)
        compare_with_cublas(devices.cuda, program);
    if (devices.cuda && devices.opencl_gpu)
        compare_dialects(devices, program);
    if (!devices.cuda)
        compare_with_clblast(devices.opencl_gpu ? devices.opencl_gpu : devices.opencl_cpu, program);
    ambi_program_release(program);
    return 0;
}
