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

static void *address(const ambi_buffer *buffer) {
    uint64_t offset = 0;
    char *start = ambi_buffer_native(buffer, &offset);
    return start + offset;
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
    Run run = {.x = address(transform->x), .y = address(transform->y)};
    int lengths[3];
    for (int i = 0; i < transform->rank; i++)
        lengths[i] = (int)transform->lengths[i];
    check(cufftPlanMany(&run.plan, transform->rank, lengths, NULL, 1, 0, NULL, 1, 0,
                        plan_type(transform), (int)transform->batch));
    check(cufftSetStream(run.plan, ambi_stream_native(ambi_device_stream(transform->device))));
    const double seconds = bench_time(transform->device, run_plan, &run);
    check(cufftDestroy(run.plan));
    return seconds;
}
