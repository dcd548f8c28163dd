// The sim back end: its options, and its table of functions. All work is done when it is queued.
#include "api/for_runtime.h"
#include "backends/machine.h"
#include "backends/sim/sim.h"
#include "os/threads.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_WARP = 32, MAX_WARP = 64, MAX_THREADS = 1024, COMPUTE_UNITS = 4 };

static DeviceDescription describe_device(void) {
    const uint64_t bytes = machine_memory("").total;
    return (DeviceDescription){.name = "checking interpreter",
                               .platform = "Ambi",
                               .driver = "built in",
                               .target = target_sim(DEFAULT_WARP),
                               .compute_units = COMPUTE_UNITS,
                               .memory_bytes = bytes,
                               .max_allocation = bytes};
}

static bool enumerate_devices(DeviceVisitor *visit, void *context, BackendError *error) {
    (void)error;
    const DeviceDescription description = describe_device();
    visit(&description, context);
    return true;
}

// One of `flag` and `number` is set.
typedef struct {
    const char *name;
    bool *flag;
    uint32_t *number;
    uint32_t least, most;
} Setting;

static bool is_word(const char *text, size_t length, const char *word) {
    return length == strlen(word) && memcmp(text, word, length) == 0;
}

static bool set_value(const Setting *setting, const char *text, size_t length,
                      BackendError *error) {
    if (setting->flag) {
        *setting->flag = is_word(text, length, "on");
        return *setting->flag || is_word(text, length, "off") ||
               backend_fail(error, BACKEND_REFUSED, "sim's `%s` is `on` or `off`, not `%.*s`",
                            setting->name, (int)length, text);
    }
    uint64_t value = 0;
    size_t digits = 0;
    while (digits < length && text[digits] >= '0' && text[digits] <= '9' && value <= UINT32_MAX)
        value = value * 10 + (uint64_t)(text[digits++] - '0');
    *setting->number = (uint32_t)value;
    return (length && digits == length && value >= setting->least && value <= setting->most) ||
           backend_fail(error, BACKEND_REFUSED,
                        "sim's `%s` is a number from %" PRIu32 " to %" PRIu32 ", not `%.*s`",
                        setting->name, setting->least, setting->most, (int)length, text);
}

static bool set_option(SimDevice *device, const char *text, size_t length, BackendError *error) {
    Target *target = &device->base.description.target;
    const Setting settings[] = {
        {"warp", NULL, &target->warp, 1, MAX_WARP},
        {"threads", NULL, &target->max_threads, 1, MAX_THREADS},
        {"shared", NULL, &target->shared_bytes, 0, INT32_MAX},
        {"sync", .flag = &target->device_sync},
        {"races", .flag = &device->finds_races},
        {"facts", .flag = &device->asserts_facts},
        {"order", NULL, &device->order, 0, UINT32_MAX},
    };
    const size_t name_length = strcspn(text, "=,");
    for (size_t i = 0; name_length < length && i < COUNT_OF(settings); i++)
        if (is_word(text, name_length, settings[i].name))
            return set_value(&settings[i], text + name_length + 1, length - name_length - 1, error);
    return backend_fail(error, BACKEND_REFUSED,
                        "sim has no option `%.*s`; it takes warp=N, threads=N, shared=N, order=N, "
                        "sync=off, races=off and facts=on, joined by commas",
                        (int)length, text);
}

static bool set_options(SimDevice *device, const char *options, BackendError *error) {
    while (*options) {
        const size_t length = strcspn(options, ",");
        if (!set_option(device, options, length, error))
            return false;
        options += length + (options[length] == ',');
    }
    const uint32_t warp = device->base.description.target.warp;
    if (device->base.description.target.max_threads < warp)
        return backend_fail(error, BACKEND_REFUSED,
                            "sim's `threads` must be at least its `warp`, which is %" PRIu32, warp);
    return (warp & (warp - 1)) == 0 ||
           backend_fail(error, BACKEND_REFUSED, "sim's `warp` is a power of two, not %" PRIu32,
                        warp);
}

static void *copy_to_heap(const void *object, size_t size, BackendError *error) {
    void *copy = malloc(size);
    if (!copy)
        sim_out_of_memory(error);
    return copy ? memcpy(copy, object, size) : NULL;
}

static bool open_device(uint32_t index, const char *options, BackendDevice **device,
                        BackendError *error) {
    (void)index;
    SimDevice made = {.base = {&sim_backend, .description = describe_device()},
                      .finds_races = true};
    *device = set_options(&made, options, error) ? copy_to_heap(&made, sizeof made, error) : NULL;
    return *device != NULL;
}

static void close_device(BackendDevice *device) {
    free(device);
}

// A queue has no state, so it is its device.
static bool create_queue(BackendDevice *device, BackendQueue **queue, BackendError *error) {
    (void)error;
    *queue = (BackendQueue *)device;
    return true;
}

static void free_queue(BackendQueue *queue) {
    (void)queue;
}

static bool finish_queue(BackendQueue *queue, BackendError *error) {
    (void)queue, (void)error;
    return true;
}

// An event is the time at which it was recorded.
static bool record_event(BackendQueue *queue, BackendEvent **event, BackendError *error) {
    (void)queue;
    const int64_t now = monotonic_now();
    *event = copy_to_heap(&now, sizeof now, error);
    return *event != NULL;
}

static void free_event(BackendEvent *event) {
    free(event);
}

static bool query_event(BackendEvent *event, bool wait, bool *reached, BackendError *error) {
    (void)event, (void)wait, (void)error;
    *reached = true;
    return true;
}

static bool queue_after(BackendQueue *queue, BackendEvent *event, BackendError *error) {
    (void)event;
    return finish_queue(queue, error);
}

static bool elapsed_between(BackendEvent *start, BackendEvent *end, double *seconds,
                            BackendError *error) {
    (void)error;
    *seconds = (double)(*(int64_t *)end - *(int64_t *)start) * 1e-9;
    return true;
}

// A kernel is its EvalCode.
static BackendKernel *prepare_kernel(Session *session, IrFunction *kernel,
                                     KernelResources *resources) {
    const EvalCode *code = eval_compile(session, kernel);
    const EvalOutline *outline = eval_outline(code);
    *resources = (KernelResources){.registers = -1, .local_bytes = -1, .max_threads = -1};
    for (uint32_t i = 0; i < outline->shared.count; i++)
        resources->shared_bytes += (int64_t)(outline->shared.items[i].bytes + 15) / 16 * 16;
    return (BackendKernel *)code;
}

static Variant address_variant(const IrFunction *kernel, const EvalArgument *arguments) {
    Variant variant = VARIANT_ALIGNED | VARIANT_DISTINCT;
    for (uint32_t i = 0; i < kernel->parameters.count; i++)
        if (view_minds_alignment(kernel->parameters.items[i]) &&
            arguments[i].view.offset % MEMORY_ALIGNMENT)
            variant &= ~(Variant)VARIANT_ALIGNED;
    for (uint32_t i = 0; i < kernel->in_place.count; i++) {
        const EvalView *first = &arguments[kernel->in_place.items[i].first].view;
        const EvalView *second = &arguments[kernel->in_place.items[i].second].view;
        if (first->memory == second->memory && first->offset == second->offset)
            variant &= ~(Variant)VARIANT_DISTINCT;
    }
    return variant;
}

typedef struct {
    const SimDevice *device;
    const SimLaunch *launch;
    const EvalCode *code;
} FactsJob;

static void compile_with_facts(Session *session, void *context) {
    FactsJob *job = context;
    const IrFunction *kernel = eval_outline((const EvalCode *)job->launch->kernel)->function;
    const Variant variant = variant_for_launch(kernel, job->launch->arguments, job->launch->binding,
                                               address_variant(kernel, job->launch->arguments));
    job->code =
        eval_compile(session, kernel_with_facts(session, kernel,
                                                &job->device->base.description.target, variant));
}

// The facts depend on the launch, and this is only for testing, so nothing is kept.
static bool run_with_facts(const SimDevice *device, const SimLaunch *launch, BackendError *error) {
    Session session = {0};
    FactsJob job = {device, launch, NULL};
    bool succeeded = session_run_deep(&session, compile_with_facts, &job);
    if (succeeded)
        succeeded = sim_run(device, job.code, launch, error);
    else if (session.out_of_memory || !session.diagnostics.first)
        sim_out_of_memory(error);
    else
        backend_fail(error, BACKEND_FAILED, "%s", session.diagnostics.first->message);
    session_free(&session);
    return succeeded;
}

static bool launch_kernel(BackendQueue *queue, const SimLaunch *launch, BackendError *error) {
    const SimDevice *device = (SimDevice *)queue;
    return device->asserts_facts ? run_with_facts(device, launch, error)
                                 : sim_run(device, (const EvalCode *)launch->kernel, launch, error);
}

const Backend sim_backend = {
    .name = "sim",
    .is_built_in = true,
    .enumerate = enumerate_devices,
    .open = open_device,
    .close = close_device,
    .allocate = sim_allocate,
    .free_memory = sim_free_memory,
    .mark_unwritten = sim_mark_unwritten,
    .create_queue = create_queue,
    .free_queue = free_queue,
    .finish = finish_queue,
    .write = sim_write,
    .read = sim_read,
    .check_written = sim_check_written,
    .copy = sim_copy,
    .fill = sim_fill,
    .record_event = record_event,
    .free_event = free_event,
    .query_event = query_event,
    .queue_after = queue_after,
    .elapsed = elapsed_between,
    .prepare_ir = prepare_kernel,
    .launch_ir = launch_kernel,
};
