// Times cuFFT.
#include "fft.h"

#include <cufftXt.h>

typedef struct {
    cufftHandle plan;
    void *x, *y;
} Run;

static void check(cufftResult result) {
    if (result != CUFFT_SUCCESS)
        bench_fail("cuFFT failed with %d", (int)result);
}

static void run_plan(void *context) {
    const Run *run = context;
    check(cufftXtExec(run->plan, run->x, run->y, CUFFT_FORWARD));
}

static cufftType plan_type(const Transform *transform) {
    if (transform->type == AMBI_F64)
        return transform->is_real ? CUFFT_D2Z : CUFFT_Z2Z;
    return transform->is_real ? CUFFT_R2C : CUFFT_C2C;
}

double cufft_time(const Transform *transform) {
    Run run = {.x = bench_native_memory(transform->x), .y = bench_native_memory(transform->y)};
    int lengths[3];
    for (int i = 0; i < transform->rank; i++)
        lengths[i] = (int)transform->lengths[i];
    check(cufftPlanMany(&run.plan, transform->rank, lengths, NULL, 1, 0, NULL, 1, 0,
                        plan_type(transform), (int)transform->batch));
    check(cufftSetStream(run.plan, bench_native_stream(transform->device)));
    const double seconds = bench_time(transform->device, run_plan, &run);
    check(cufftDestroy(run.plan));
    return seconds;
}
