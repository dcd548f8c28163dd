// Matrix products by CLBlast, which is looked up at run time so that nothing needs it to build.
#include "matmul.h"

#include <dlfcn.h>

typedef int ClblastGemm(int layout, int transpose_a, int transpose_b, size_t m, size_t n, size_t k,
                        float alpha, void *a, size_t a_offset, size_t a_pitch, void *b,
                        size_t b_offset, size_t b_pitch, float beta, void *c, size_t c_offset,
                        size_t c_pitch, void **queue, void **event);

static ClblastGemm *sgemm;

bool clblast_is_installed(void) {
    void *library = dlopen("libclblast.so.1", RTLD_NOW);
    sgemm = library ? (ClblastGemm *)dlsym(library, "CLBlastSgemm") : NULL;
    return sgemm;
}

void run_clblast(void *context) {
    enum { ROW_MAJOR = 101, AS_IT_IS = 111 };
    const Product *product = context;
    const size_t m = (size_t)product->shape.m, n = (size_t)product->shape.n;
    const size_t k = (size_t)product->shape.k;
    void *a = bench_native_memory(product->args[0].buffer);
    void *b = bench_native_memory(product->args[1].buffer);
    void *c = bench_native_memory(product->args[2].buffer);
    void *queue = bench_native_stream(product->device);
    const int status = sgemm(ROW_MAJOR, AS_IT_IS, AS_IT_IS, m, n, k, 1, a, 0, k, b, 0, n, 0, c, 0,
                             n, &queue, NULL);
    if (status != 0)
        bench_fail("CLBlast failed with %d", status);
}
