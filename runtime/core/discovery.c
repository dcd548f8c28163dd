// Finds devices, and opens the one that a name means.
#include "core/discovery.h"

#include "core/failure.h"
#include "core/fork.h"
#include "core/handle.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const Backend *const BACKENDS[] = {&cuda_backend, &opencl_backend, &hip_backend,
                                          &cpu_backend, &sim_backend};

enum { BACKEND_COUNT = COUNT_OF(BACKENDS) };

typedef struct {
    ambi_device_info *items;
    size_t count, capacity;
    const Backend *visited;
    bool failed;
} Found;

struct ambi_device_list {
    Counted counted;
    Found found;
    BackendError problems[BACKEND_COUNT];
};

void discovery_describe(ambi_device_info *info, const Backend *backend,
                        const DeviceDescription *description) {
    *info = (ambi_device_info){.backend = backend, .description = *description};

    if (backend->is_built_in)
        (void)snprintf(info->id, sizeof info->id, "%s", backend->name);
    else
        (void)snprintf(info->id, sizeof info->id, "%s:%" PRIu32, backend->name, description->index);
}

void discovery_note_options(ambi_device_info *info, const char *name) {
    const char *wanted = name && *name ? name : getenv("AMBI_DEVICE");
    if (info->backend == &sim_backend && wanted && *wanted)
        (void)snprintf(info->id, sizeof info->id, "%s", wanted);
}

static void note_device(const DeviceDescription *description, void *context) {
    Found *found = context;
    ambi_device_info *items =
        heap_grow(found->items, found->count, &found->capacity, sizeof *items);
    if (!items) {
        found->failed = true;
        return;
    }
    found->items = items;
    discovery_describe(&items[found->count++], found->visited, description);
}

static bool find_devices(const Backend *backend, Found *found, BackendError *problem) {
    const size_t before = found->count;
    found->visited = backend;
    if (!backend->enumerate(note_device, found, problem))
        return false;
    if (!backend->is_built_in)
        fork_note_driver_started();
    if (found->failed)
        return backend_fail(problem, BACKEND_OUT_OF_MEMORY, "out of memory");
    return found->count > before ||
           backend_fail(problem, BACKEND_UNAVAILABLE, "the driver lists no device");
}

static void destroy_list(Counted *self) {
    ambi_device_list *list = (ambi_device_list *)self;
    for (size_t i = 0; i < BACKEND_COUNT; i++)
        backend_error_free(&list->problems[i]);
    free(list->found.items);
    free(list);
}

ambi_status ambi_device_list_create(ambi_device_list **list, ambi_error **error) {
    if (!list)
        return fail_null(error, "the place for the list");
    *list = NULL;
    DEFAULT_FLOATS(floats);
    fork_watch();
    TRY(fork_check_drivers(error));
    ambi_device_list *made = counted_create(sizeof *made, destroy_list);
    if (!made)
        return api_fail_memory(error);
    for (size_t i = 0; i < BACKEND_COUNT; i++)
        (void)find_devices(BACKENDS[i], &made->found, &made->problems[i]);
    if (made->found.failed) {
        counted_release(made);
        return api_fail_memory(error);
    }
    *list = made;
    return AMBI_OK;
}

size_t ambi_device_list_count(const ambi_device_list *list) {
    return list ? list->found.count : 0;
}

const ambi_device_info *ambi_device_list_at(const ambi_device_list *list, size_t index) {
    return index < ambi_device_list_count(list) ? &list->found.items[index] : NULL;
}

const char *ambi_device_list_problem(const ambi_device_list *list, const char *backend) {
    for (size_t i = 0; list && backend && i < BACKEND_COUNT; i++)
        if (strcmp(BACKENDS[i]->name, backend) == 0)
            return list->problems[i].message.data;
    return NULL;
}

ambi_device_list *ambi_device_list_retain(ambi_device_list *list) {
    return counted_retain(list);
}

void ambi_device_list_release(ambi_device_list *list) {
    counted_release(list);
}

const char *ambi_device_info_text(const ambi_device_info *info, ambi_info_text key) {
    if (!info)
        return NULL;
    switch (key) {
    case AMBI_INFO_ID: return info->id;
    case AMBI_INFO_BACKEND: return info->backend->name;
    case AMBI_INFO_NAME: return info->description.name;
    case AMBI_INFO_PLATFORM: return info->description.platform;
    case AMBI_INFO_DRIVER: return info->description.driver;
    case AMBI_INFO_ARCH: return info->description.arch;
    }
    return NULL;
}

int64_t ambi_device_info_number(const ambi_device_info *info, ambi_info_number key) {
    if (!info)
        return 0;
    const DeviceDescription *device = &info->description;
    switch (key) {
    case AMBI_INFO_IS_GPU: return device->is_gpu;
    case AMBI_INFO_COMPUTE_UNITS: return device->compute_units;
    case AMBI_INFO_MEMORY_BYTES: return (int64_t)device->memory_bytes;
    case AMBI_INFO_MAX_ALLOCATION: return (int64_t)device->max_allocation;
    case AMBI_INFO_WARP: return device->target.warp;
    case AMBI_INFO_MAX_THREADS: return device->target.max_threads;
    case AMBI_INFO_SHARED_BYTES: return device->target.shared_bytes;
    case AMBI_INFO_DEVICE_SYNC: return device->target.device_sync;
    case AMBI_INFO_NVIDIA_SM: return device->target.nvidia_sm;
    case AMBI_INFO_ARGUMENT_BYTES: return device->target.argument_bytes;
    case AMBI_INFO_HAS_F64: return device->target.has_f64;
    case AMBI_INFO_HAS_ATOMICS64: return device->target.has_atomics64;
    }
    return 0;
}

ambi_status ambi_device_info_target(const ambi_device_info *info, ambi_target **target,
                                    ambi_error **error) {
    if (!target)
        return fail_null(error, "the place for the target");
    *target = NULL;
    if (!info)
        return fail_null(error, "the device's information");
    if (info->backend == &sim_backend)
        return api_fail(error, AMBI_ERROR_UNSUPPORTED,
                        "%s runs no generated code, so it is no target", info->id);
    return api_target_create(&info->description.target, target, error);
}

static bool is_discrete(const DeviceDescription *device) {
    return device->target.nvidia_sm || target_is_amd(&device->target);
}

// Compute units compare only within a maker, and an integrated GPU counts many small ones, so the
// makers of discrete cards come first.
static uint64_t merit(const DeviceDescription *device) {
    return (uint64_t)device->is_gpu << 33 | (uint64_t)is_discrete(device) << 32 |
           device->compute_units;
}

static int ascii_lower(char character) {
    return character >= 'A' && character <= 'Z' ? character - 'A' + 'a' : character;
}

static bool holds_text(const char *whole, const char *part) {
    for (; *whole; whole++) {
        size_t same = 0;
        while (part[same] && ascii_lower(whole[same]) == ascii_lower(part[same]))
            same++;
        if (!part[same])
            return true;
    }
    return false;
}

static bool is_selected(const ambi_device_info *info, const char *selector) {
    if (selector[strspn(selector, "0123456789")] == '\0')
        return strcmp(strchr(info->id, ':') + 1, selector) == 0;
    // The name that everybody knows PoCL by is in neither its platform's name nor its devices'.
    if (holds_text("pocl", selector) && holds_text(selector, "pocl") &&
        holds_text(info->description.platform, "Portable Computing Language"))
        return true;
    return holds_text(info->description.platform, selector) ||
           holds_text(info->description.name, selector);
}

// With no selector, the best.
static const ambi_device_info *choose(const Found *found, const char *selector) {
    const ambi_device_info *best = NULL;
    for (size_t i = 0; i < found->count; i++) {
        const ambi_device_info *info = &found->items[i];
        if (selector && is_selected(info, selector))
            return info;
        if (!selector && (!best || merit(&info->description) > merit(&best->description)))
            best = info;
    }
    return best;
}

static bool open_among(const Found *found, const char *selector, BackendDevice **device,
                       BackendError *problem) {
    const ambi_device_info *chosen = choose(found, selector);
    if (chosen)
        return chosen->backend->open(chosen->description.index, "", device, problem);
    backend_fail(problem, BACKEND_UNAVAILABLE, "there is no such device, only");
    for (size_t i = 0; i < found->count; i++)
        text_format(&problem->message, "%s %s (%s)", i ? "," : "", found->items[i].id,
                    found->items[i].description.name);
    return false;
}

static bool open_in(const Backend *backend, const char *selector, BackendDevice **device,
                    BackendError *problem) {
    Found found = {0};
    const bool opened =
        find_devices(backend, &found, problem) && open_among(&found, selector, device, problem);
    free(found.items);
    return opened;
}

static ambi_status open_named(const char *name, const char *origin, BackendDevice **device,
                              ambi_error **error) {
    const size_t length = strcspn(name, ":");
    const Backend *backend = NULL;
    for (size_t i = 0; i < BACKEND_COUNT; i++)
        if (strlen(BACKENDS[i]->name) == length && memcmp(BACKENDS[i]->name, name, length) == 0)
            backend = BACKENDS[i];
    if (!backend)
        return api_fail(
            error, AMBI_ERROR_NO_DEVICE,
            "unknown device `%s`%s: a device is `cuda`, `cuda:N`, `hip`, `hip:N`, `opencl`, "
            "`opencl:N`, `opencl:NAME`, `cpu`, `sim` or `sim:warp=N`",
            name, origin);
    if (!backend->is_built_in)
        TRY(fork_check_drivers(error));
    BackendError problem = {0};
    const char *selector = name[length] ? name + length + 1 : NULL;
    if (backend->is_built_in ? backend->open(0, selector ? selector : "", device, &problem)
                             : open_in(backend, selector, device, &problem))
        return AMBI_OK;
    BackendError cause = {0};
    backend_fail(&cause, problem.status == BACKEND_REFUSED ? BACKEND_UNAVAILABLE : problem.status,
                 "cannot open the device `%s`%s: %s", name, origin, text_string(&problem.message));
    backend_error_free(&problem);
    return fail_backend(error, &cause);
}

// Notes the reason for a failure.
static bool try_best_of(const Backend *backend, BackendDevice **device, Text *reasons) {
    BackendError problem = {0};
    const bool opened = open_in(backend, NULL, device, &problem);
    if (!opened)
        text_format(reasons, "%s%s: %s", reasons->length ? "\n" : "", backend->name,
                    text_string(&problem.message));
    backend_error_free(&problem);
    return opened;
}

// How many of HIP and `cpu` are better than the best that OpenCL has. An AMD GPU goes through
// AMD's OpenCL, and through HIP only if that is missing.
static size_t place_of_opencl(void) {
    Found found = {0};
    BackendError ignored = {0};
    const DeviceDescription *best =
        find_devices(&opencl_backend, &found, &ignored) ? &choose(&found, NULL)->description : NULL;
    const size_t place = !best || is_discrete(best) ? 0 : best->is_gpu ? 1 : 2;
    backend_error_free(&ignored);
    free(found.items);
    return place;
}

static bool try_all_but_cuda(BackendDevice **device, Text *reasons) {
    static const Backend *const ORDERS[][3] = {{&opencl_backend, &hip_backend, &cpu_backend},
                                               {&hip_backend, &opencl_backend, &cpu_backend},
                                               {&hip_backend, &cpu_backend, &opencl_backend}};
    const Backend *const *order = ORDERS[place_of_opencl()];
    for (size_t i = 0; i < COUNT_OF(*ORDERS); i++)
        if (try_best_of(order[i], device, reasons))
            return true;
    return false;
}

static ambi_status open_best(BackendDevice **device, Text *fallback, ambi_error **error) {
    TRY(fork_check_drivers(error));
    if (!try_best_of(&cuda_backend, device, fallback) && !try_all_but_cuda(device, fallback))
        return open_named("sim", "", device, error);
    text_free(fallback);
    return AMBI_OK;
}

ambi_status discovery_open(const char *name, BackendDevice **device, Text *fallback,
                           ambi_error **error) {
    fork_watch();
    if (name && *name)
        return open_named(name, "", device, error);
    const char *setting = getenv("AMBI_DEVICE");
    if (setting && *setting)
        return open_named(setting, " (from AMBI_DEVICE)", device, error);
    return open_best(device, fallback, error);
}
