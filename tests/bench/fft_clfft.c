// Times clFFT.
#include "fft.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <clFFT.h>

typedef struct {
    clfftPlanHandle plan;
    cl_command_queue queue;
    cl_mem x, y;
} Run;

static void check(clfftStatus status) {
    if (status != CLFFT_SUCCESS)
        bench_fail("clFFT failed with %d", (int)status);
}

static void run_plan(void *context) {
    Run *run = context;
    check(clfftEnqueueTransform(run->plan, CLFFT_FORWARD, 1, &run->queue, 0, NULL, NULL, &run->x,
                                &run->y, NULL));
}

static bool has_only_small_primes(int64_t length) {
    for (int64_t factor = 2; factor <= 13; factor++)
        while (length % factor == 0)
            length /= factor;
    return length == 1;
}

// clFFT lists the fastest axis first.
static void describe(clfftPlanHandle plan, const Transform *transform, const size_t *lengths) {
    size_t strides[4] = {1, transform->is_real ? lengths[0] / 2 + 1 : lengths[0]};
    size_t count = lengths[0];
    for (int i = 1; i < transform->rank; i++) {
        strides[i + 1] = strides[i] * lengths[i];
        count *= lengths[i];
    }
    check(clfftSetPlanPrecision(plan, transform->type == AMBI_F64 ? CLFFT_DOUBLE : CLFFT_SINGLE));
    check(clfftSetResultLocation(plan, CLFFT_OUTOFPLACE));
    if (transform->is_real)
        check(clfftSetLayout(plan, CLFFT_REAL, CLFFT_HERMITIAN_INTERLEAVED));
    check(clfftSetPlanOutStride(plan, (clfftDim)transform->rank, strides));
    check(clfftSetPlanDistance(plan, count, strides[transform->rank]));
    check(clfftSetPlanBatchSize(plan, (size_t)transform->batch));
}

double clfft_time(const Transform *transform) {
    size_t lengths[3] = {1, 1, 1};
    for (int i = 0; i < transform->rank; i++) {
        if (!has_only_small_primes(transform->lengths[i]))
            return 0;
        lengths[transform->rank - 1 - i] = (size_t)transform->lengths[i];
    }
    Run run = {.queue = bench_native_stream(transform->device),
               .x = bench_native_memory(transform->x),
               .y = bench_native_memory(transform->y)};
    clfftSetupData setup;
    check(clfftInitSetupData(&setup));
    check(clfftSetup(&setup));
    check(clfftCreateDefaultPlan(&run.plan, ambi_device_native_context(transform->device),
                                 (clfftDim)transform->rank, lengths));
    describe(run.plan, transform, lengths);
    check(clfftBakePlan(run.plan, 1, &run.queue, NULL, NULL));
    const double seconds = bench_time(transform->device, run_plan, &run);
    check(clfftDestroyPlan(&run.plan));
    check(clfftTeardown());
    return seconds;
}
