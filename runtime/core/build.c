// Builds the variants of a plan's kernels, each when a launch first needs it.
#include "core/build.h"

#include "core/binaries.h"
#include "core/cache.h"
#include "core/reduction.h"

#include <inttypes.h>
#include <stdlib.h>

void build_free(Build *build) {
    if (build->module)
        build->plan->device->backend->free_module(build->module);
    session_free(&build->session);
    free(build);
}

ambi_status build_check_shared(const Build *build, uint64_t sized_bytes, Span where,
                               ambi_error **error) {
    const uint64_t limit = build->plan->device->info.description.target.shared_bytes;
    const uint64_t fixed = build->shared_bytes;
    const uint64_t bytes = sized_bytes > UINT64_MAX - fixed ? UINT64_MAX : fixed + sized_bytes;
    if (bytes <= limit)
        return AMBI_OK;
    return api_fail_at(error, AMBI_ERROR_REFUSED, SEVERITY_ERROR, where,
                       "`%s` needs %" PRIu64 " bytes of shared memory, but SHARED_BYTES is %" PRIu64
                       " on this device",
                       build->function->spelling, bytes, limit);
}

typedef struct {
    Build *build;
    IrFunction *function;
} Simulation;

static void prepare_simulation(Session *session, void *context) {
    const Simulation *simulation = context;
    Build *build = simulation->build;
    build->kernel =
        build->plan->device->backend->prepare_ir(session, simulation->function, &build->resources);
    build->shared_bytes = (uint64_t)build->resources.shared_bytes;
    build->may_fault = true;
}

static ambi_status build_for_sim(Build *build, IrFunction *function, ambi_error **error) {
    if (!session_run_deep(&build->session, prepare_simulation, &(Simulation){build, function}))
        return api_fail_session(error, AMBI_ERROR_COMPILE, &build->session);
    return build_check_shared(build, 0, function->span, error);
}

// Loads the best variant that was built ahead and is right for the launches that `variant` is.
static bool load_attached_for(Build *build, Translation *translation, const char *arch) {
    ambi_device *device = build->plan->device;
    if (!binaries_has_arch(translation->program, arch))
        return false;
    const Variant taken_back = translation->variant & VARIANT_TALL ? VARIANT_SMALL : 0;
    const Variant holds = (translation->variant & ~taken_back) | VARIANT_REMOTE;
    for (size_t i = 0; i < AHEAD_VARIANT_COUNT; i++) {
        Translation ahead = *translation;
        ahead.variant =
            binaries_variant(translation->kernel, i) | (translation->variant & VARIANT_REMOTE);
        if (ahead.variant & ~holds || translation_run(&build->session, &ahead, NULL) != AMBI_OK)
            continue;
        size_t size = 0;
        const void *binary = binaries_find(translation->program, arch, &ahead.request, &size);
        if (!binary)
            continue;
        BackendError cause = {0};
        if (device->backend->load(device->driver, &ahead.request, binary, size, &build->module,
                                  &cause)) {
            *translation = ahead;
            return true;
        }
        device_log(device, "an attached binary did not load: %s", text_string(&cause.message));
        backend_error_free(&cause);
        break;
    }
    return false;
}

static bool load_attached(Build *build, Translation *translation) {
    const Backend *backend = build->plan->device->backend;
    const char *arch = backend->compile ? build->plan->device->info.description.arch : NULL;
    while (arch && !load_attached_for(build, translation, arch))
        arch = backend->older_arch ? backend->older_arch(arch) : NULL;
    return arch;
}

static bool has_binary(const Plan *plan, const IrFunction *kernel) {
    const Backend *backend = plan->device->backend;
    const DeviceDescription *device = &plan->device->info.description;
    Translation any = {.program = plan->program,
                       .kernel = kernel,
                       .target = &device->target,
                       .variant = binaries_variant(kernel, AHEAD_VARIANT_COUNT - 1)};
    Session session = {0};
    const char *arch = translation_run(&session, &any, NULL) == AMBI_OK ? device->arch : NULL;
    while (arch && !binaries_find(plan->program, arch, &any.request, &(size_t){0}))
        arch = backend->older_arch ? backend->older_arch(arch) : NULL;
    session_free(&session);
    return arch;
}

ambi_status build_is_ahead(Plan *plan, Kernel *kernel, bool *is_ahead, ambi_error **error) {
    *is_ahead = false;
    if (!binaries_serve(plan))
        return AMBI_OK;
    Kernel *portable = NULL;
    TRY(reduction_portable(plan, kernel, &portable, error));
    if (atomic_load(&kernel->aheadness) == AHEAD_UNKNOWN)
        atomic_store(&kernel->aheadness,
                     has_binary(plan, portable->function) ? AHEAD_YES : AHEAD_NO);
    *is_ahead = atomic_load(&kernel->aheadness) == AHEAD_YES;
    return AMBI_OK;
}

static void note_origin(const Build *build, const char *origin, ambi_counter counter) {
    device_count(build->plan->device, counter, 1);
    device_log(build->plan->device, "%s %s (variant %u)", origin, build->function->spelling,
               build->lowered->variant);
}

static void adopt_lowered(Build *build, const LoweredKernel *lowered) {
    build->lowered = lowered;
    build->shared_bytes = lowered->static_shared_bytes + lowered->dynamic_shared_bytes;
    for (uint32_t i = 0; i < lowered->kernel->parameters.count; i++) {
        build->may_fault |= lowered->arguments[i].kind == ARGUMENT_FAULT;
        build->may_print |= lowered->arguments[i].kind == ARGUMENT_PRINT;
    }
}

static ambi_status obtain_module(Build *build, Translation *translation, ambi_error **error) {
    if (load_attached(build, translation)) {
        adopt_lowered(build, translation->lowered);
        note_origin(build, "attached", AMBI_COUNT_LOADS);
        return AMBI_OK;
    }
    TRY(translation_run(&build->session, translation, error));
    adopt_lowered(build, translation->lowered);
    TRY(build_check_shared(build, 0, build->function->span, error));
    BackendError cause = {0};
    bool was_cached = false;
    if (!cache_build(build->plan->device->driver, &translation->request, &build->module,
                     &was_cached, &cause))
        return translation_fail(translation, &cause, error);
    note_origin(build, was_cached ? "cached" : "built",
                was_cached ? AMBI_COUNT_LOADS : AMBI_COUNT_BUILDS);
    return AMBI_OK;
}

static ambi_status build_for_target(Build *build, const Target *target, Variant variant,
                                    ambi_error **error) {
    Translation translation = {.program = build->plan->program,
                               .kernel = build->function,
                               .target = target,
                               .variant = variant};
    TRY(obtain_module(build, &translation, error));
    BackendError cause = {0};
    if (!build->plan->device->backend->find_kernel(build->module, translation.symbol,
                                                   &build->kernel, &build->resources, &cause))
        return translation_fail(&translation, &cause, error);
    return AMBI_OK;
}

// A driver says only after a build how many threads of it fit a group. A map kernel's groups are
// Ambi's to choose, so it is built again with fewer.
static ambi_status build_from_text(Build *build, Variant variant, ambi_error **error) {
    Target target = build->plan->device->info.description.target;
    for (;;) {
        TRY(build_for_target(build, &target, variant, error));
        const uint32_t *block = build->lowered->block;
        const int64_t threads = (int64_t)block[0] * block[1] * block[2];
        const int64_t most = build->resources.max_threads;
        if (most < 0 || threads <= most)
            return AMBI_OK;
        if (build->function->kind != FUNCTION_MAP_KERNEL || most == 0)
            return api_fail_at(error, AMBI_ERROR_UNSUPPORTED, SEVERITY_ERROR, build->function->span,
                               "`%s` has groups of %" PRId64 " threads, but this device has "
                               "resources for only %" PRId64 " of them",
                               build->function->spelling, threads, most);
        build->plan->device->backend->free_module(build->module);
        build->module = NULL;
        target.max_threads = (uint32_t)most;
    }
}

static ambi_status add_build(Plan *plan, Kernel *kernel, Variant variant, ambi_error **error) {
    Build *build = calloc(1, sizeof *build);
    if (!build)
        return api_fail_memory(error);
    build->plan = plan;
    build->function = kernel->function;
    while (!build->tag)
        build->tag = atomic_fetch_add(&plan->device->last_tag, 1);
    const ambi_status status = plan->device->backend->prepare_ir
                                   ? build_for_sim(build, kernel->function, error)
                                   : build_from_text(build, variant, error);
    if (status != AMBI_OK) {
        build_free(build);
        return status;
    }
    *plan->builds_end = build;
    plan->builds_end = &build->next;
    atomic_store_explicit(&kernel->builds[variant], build, memory_order_release);
    return AMBI_OK;
}

ambi_status build_missing(Plan *plan, Kernel *kernel, Variant variant, const Build **build,
                          ambi_error **error) {
    pthread_mutex_lock(&plan->lock);
    const ambi_status status =
        atomic_load(&kernel->builds[variant]) ? AMBI_OK : add_build(plan, kernel, variant, error);
    pthread_mutex_unlock(&plan->lock);
    *build = atomic_load(&kernel->builds[variant]);
    return status;
}
