// Sets up a launch on sim, and takes it down.
#include "backends/sim/launch.h"

#include <stdlib.h>

static unsigned bits_to_count(uint32_t count) {
    unsigned bits = 0;
    while ((uint64_t)1 << bits < count)
        bits++;
    return bits;
}

static bool count_groups(SimRun *launch) {
    const IrFunction *kernel = launch->outline->function;
    // A ThreadId leaves two bits free, and so does a count of groups.
    const uint64_t most_groups = (uint64_t)1 << (62 - launch->thread_bits);
    launch->group_count = 1;
    for (uint32_t i = 0; i < kernel->axes.count; i++)
        if (__builtin_mul_overflow(launch->group_count, (uint64_t)launch->binding->counts[i],
                                   &launch->group_count) ||
            launch->group_count > most_groups)
            return backend_fail(launch->error, BACKEND_REFUSED,
                                "this launch of `%s` has more than 2^62 threads", kernel->name);
    return true;
}

static bool open_group(SimRun *launch, SimGroup *group) {
    const uint32_t size = launch->group_size;
    const uint32_t warp_count = (size + launch->warp - 1) / launch->warp;
    const size_t frame_bytes = launch->outline->frame_bytes;
    group->all = (ThreadSet){calloc(size, sizeof(SimThread)), .size = size};
    group->warps = calloc(warp_count, sizeof(ThreadSet));
    group->frames = calloc(size, frame_bytes);
    group->shared = calloc(launch->outline->shared.count + 1, sizeof(Region));
    if (!group->all.threads || !group->warps || !group->frames || !group->shared)
        return sim_out_of_memory(launch->error);
    for (uint32_t i = 0; i < size; i++) {
        SimThread *thread = &group->all.threads[i];
        ThreadSet *warp = &group->warps[i >> launch->warp_bits];
        if (warp->size++ == 0)
            warp->threads = thread;
        thread->index = i;
        thread->eval.frame = group->frames + i * frame_bytes;
        thread->eval.device = &launch->services;
        eval_thread_load(&thread->eval, launch->code, launch->arguments, launch->binding->sizes);
    }
    return true;
}

// Groups take turns only if they can tell, which is through atomics.
static bool open_groups(SimRun *launch) {
    const uint32_t wanted =
        (launch->outline->function->effects & EFFECT_ATOMIC) && !launch->is_in_order
            ? MAX_RESIDENT_GROUPS
            : 1;
    while (launch->resident_count < wanted && launch->resident_count < launch->group_count)
        if (!open_group(launch, &launch->groups[launch->resident_count++]))
            return false;
    return true;
}

static void close_launch(SimRun *launch) {
    for (uint32_t i = 0; i < launch->resident_count; i++) {
        SimGroup *group = &launch->groups[i];
        sim_close_shared(launch, group);
        sim_table_clear(&group->uniforms);
        free(group->all.threads);
        free(group->warps);
        free(group->frames);
    }
    sim_close_totals(launch);
    sim_close_views(launch);
    sim_table_clear(&launch->fences);
}

bool sim_run(const SimDevice *device, const EvalCode *code, const SimLaunch *request,
             BackendError *error) {
    SimRun launch = {.device = device,
                     .code = code,
                     .outline = eval_outline(code),
                     .binding = request->binding,
                     .request = request,
                     .error = error,
                     .group_size = ir_group_size(eval_outline(code)->function),
                     .warp = device->base.description.target.warp};
    launch.services = (EvalDevice){&launch, sim_observe, sim_find_shared, request->printed};
    launch.is_in_order = launch.outline->has_ordered_terms;
    launch.thread_bits = bits_to_count(launch.group_size);
    launch.warp_bits = bits_to_count(launch.warp);

    const bool succeeded = count_groups(&launch) && sim_open_views(&launch, request->arguments) &&
                           open_groups(&launch) && sim_schedule(&launch);
    close_launch(&launch);
    return succeeded;
}
