// Prepared entries, and calls by name.
#include "core/entry.h"

#include "core/binding.h"
#include "core/call.h"
#include "core/choice.h"
#include "core/recent.h"

#include <string.h>

static const Type *natural_type(const ambi_arg *number) {
    if (number->kind == AMBI_ARG_FLOAT || number->kind == AMBI_ARG_BOOL)
        return type_scalar(number->kind == AMBI_ARG_FLOAT ? TYPE_F32 : TYPE_BOOL);
    if (number->kind == AMBI_ARG_UNSIGNED && number->value.u > INT64_MAX)
        return type_scalar(TYPE_U64);
    return type_scalar(number->value.i == (int32_t)number->value.i ? TYPE_I32 : TYPE_I64);
}

static ArgumentHint hint_of(const ambi_arg *arg) {
    if (arg->kind == AMBI_ARG_OMITTED)
        return (ArgumentHint){0};
    const Type *scalar = api_scalar(arg->type);
    if (arg->kind >= AMBI_ARG_HOST)
        return (ArgumentHint){.scalar = scalar, .rank = arg->rank, .dims = arg->shape};
    return (ArgumentHint){.scalar = scalar ? scalar : natural_type(arg), .is_weak = !scalar};
}

// An argument that has no parameter is left for the call to refuse.
static void gather_hints(const ambi_declaration *declaration, const ambi_arg *args, size_t count,
                         ArgumentHint *hints, size_t hint_count) {
    memset(hints, 0, hint_count * sizeof *hints);
    for (size_t i = 0; i < count; i++) {
        size_t place = args[i].name ? 0 : i;
        while (args[i].name && place < hint_count &&
               strcmp(ambi_declaration_parameter_name(declaration, place), args[i].name) != 0)
            place++;
        if (place < hint_count)
            hints[place] = hint_of(&args[i]);
    }
}

typedef ambi_status Planner(ambi_device *device, const ambi_program *program,
                            const PlanRequest *request, Plan **plan, ambi_error **error);

static ambi_status plan_by_name(Planner *planner, ambi_device *device, const ambi_program *program,
                                const char *entry, const ambi_arg *args, size_t count, Plan **plan,
                                ambi_error **error) {
    TRY(device_check(device, error));
    if (!program || !entry)
        return fail_null(error, program ? "the entry's name" : "the program");
    TRY(binding_check_form(args, count, error));
    const ambi_declaration *declaration = ambi_program_find_entry(program, entry);
    if (!declaration)
        TRY(api_require_entry(program, entry, error));
    const size_t hint_count = ambi_declaration_generic_count(declaration)
                                  ? ambi_declaration_parameter_count(declaration)
                                  : 0;
    Scratch scratch;
    scratch_open(&scratch);
    ArgumentHint *hints = scratch_take(&scratch, hint_count * sizeof *hints);
    if (!hints) {
        (void)api_fail_memory(error);
        return AMBI_ERROR_MEMORY;
    }
    gather_hints(declaration, args, count, hints, hint_count);
    const PlanRequest request = {
        .entry = {.spelling = entry, .hints = hints, .hint_count = (uint32_t)hint_count}};
    const ambi_status status = planner(device, program, &request, plan, error);
    scratch_close(&scratch);
    return status;
}

ambi_status ambi_call(ambi_device *device, const ambi_program *program, const char *entry,
                      const ambi_arg *args, size_t count, ambi_error **error) {
    Plan *plan = NULL;
    TRY(plan_by_name(recent_plan, device, program, entry, args, count, &plan, error));
    const ambi_status status = call_and_wait(plan, NULL, args, count, error);
    counted_release(plan);
    return status;
}

static void destroy_entry(Counted *self) {
    Plan *plan = ((ambi_entry *)self)->plan;
    ambi_device *device = plan->device;
    counted_release(plan);
    device_forget_child(device);
    free(self);
}

// Takes over the plan, even on failure.
static ambi_status make_entry(Plan *plan, ambi_entry **entry, ambi_error **error) {
    if (!(*entry = counted_create(sizeof **entry, destroy_entry))) {
        counted_release(plan);
        return api_fail_memory(error);
    }
    (*entry)->plan = plan;
    ambi_device_retain(ambi_entry_device(*entry));
    return AMBI_OK;
}

ambi_status ambi_entry_prepare(ambi_device *device, const ambi_program *program, const char *entry,
                               const ambi_arg *args, size_t count, ambi_entry **prepared,
                               ambi_error **error) {
    if (!prepared)
        return fail_null(error, "the place for the entry");
    *prepared = NULL;
    Plan *plan = NULL;
    TRY(plan_by_name(plan_create, device, program, entry, args, count, &plan, error));
    return make_entry(plan, prepared, error);
}

ambi_entry *ambi_entry_retain(ambi_entry *entry) {
    return counted_retain(entry);
}

void ambi_entry_release(ambi_entry *entry) {
    if (entry)
        device_release_child(entry->plan->device, entry);
}

ambi_device *ambi_entry_device(const ambi_entry *entry) {
    return entry ? entry->plan->device : NULL;
}

const ambi_signature *ambi_entry_signature(const ambi_entry *entry) {
    return entry ? entry->plan->signature : NULL;
}

ambi_status ambi_entry_shapes(ambi_entry *entry, const ambi_arg *args, size_t count,
                              ambi_arg *shapes, ambi_error **error) {
    const uint32_t shape_count = entry ? entry->plan->parameter_count : 0;
    if (!entry || (!shapes && shape_count))
        return fail_null(error, entry ? "the place for the shapes" : "the entry");
    DEFAULT_FLOATS(floats);
    Plan *plan = entry->plan;
    TRY(choice_select(&plan, args, count, error));
    EntryCall call;
    const ambi_status status = binding_open(&call, plan, args, count, error);
    for (uint32_t i = 0; status == AMBI_OK && i < shape_count; i++)
        shapes[i] = binding_shape(&call, i);
    binding_close(&call);
    return status;
}

ambi_status ambi_entry_call(ambi_entry *entry, ambi_stream *stream, const ambi_arg *args,
                            size_t count, ambi_error **error) {
    return entry ? call_and_wait(entry->plan, stream, args, count, error)
                 : fail_null(error, "the entry");
}

ambi_status ambi_entry_launch(ambi_entry *entry, ambi_stream *stream, const ambi_arg *args,
                              size_t count, ambi_error **error) {
    return entry ? call_queue(entry->plan, stream, args, count, error)
                 : fail_null(error, "the entry");
}

// NULL past the end, where `passed` is the count.
static const Build *build_at(const ambi_entry *entry, size_t index, size_t *passed) {
    *passed = 0;
    if (device_check(ambi_entry_device(entry), NULL) != AMBI_OK)
        return NULL;
    pthread_mutex_lock(&entry->plan->lock);
    const Build *build = entry->plan->builds;
    for (; build && *passed < index; build = build->next)
        ++*passed;
    pthread_mutex_unlock(&entry->plan->lock);
    return build;
}

size_t ambi_entry_kernel_count(const ambi_entry *entry) {
    size_t count;
    (void)build_at(entry, SIZE_MAX, &count);
    return count;
}

const char *ambi_entry_kernel_name(const ambi_entry *entry, size_t index) {
    const Build *build = build_at(entry, index, &(size_t){0});
    return build ? build->function->spelling : NULL;
}

int64_t ambi_entry_kernel_number(const ambi_entry *entry, size_t index, ambi_kernel_number key) {
    const Build *build = build_at(entry, index, &(size_t){0});
    const LoweredKernel *lowered = build ? build->lowered : NULL;
    if (!lowered)
        return build ? -1 : 0;
    switch (key) {
    case AMBI_KERNEL_REGISTERS: return build->resources.registers;
    case AMBI_KERNEL_LOCAL_BYTES: return build->resources.local_bytes;
    case AMBI_KERNEL_SHARED_BYTES: return (int64_t)build->shared_bytes;
    case AMBI_KERNEL_THREADS:
        return (int64_t)lowered->block[0] * lowered->block[1] * lowered->block[2];
    case AMBI_KERNEL_CHECKS: return lowered->fault_sites.count;
    }
    return 0;
}

size_t ambi_entry_tune_count(const ambi_entry *entry) {
    return entry ? entry->plan->tune_axes.count : 0;
}

const char *ambi_entry_tune_name(const ambi_entry *entry, size_t index) {
    return index < ambi_entry_tune_count(entry) ? entry->plan->tune_axes.items[index].name : NULL;
}

const int64_t *ambi_entry_tune_values(const ambi_entry *entry, size_t index, size_t *count) {
    const TuneAxis *axis =
        index < ambi_entry_tune_count(entry) ? &entry->plan->tune_axes.items[index] : NULL;
    if (count)
        *count = axis ? axis->value_count : 0;
    return axis ? axis->values : NULL;
}

int ambi_entry_is_tuned(const ambi_entry *entry) {
    return entry && (entry->plan->request.entry.tuned_count || entry->plan->request.is_from_tuning);
}

int ambi_entry_is_tuned_for(ambi_entry *entry, const ambi_arg *args, size_t count) {
    return entry && device_check(entry->plan->device, NULL) == AMBI_OK &&
           choice_is_exact(entry->plan, args, count);
}

ambi_status ambi_entry_select(ambi_entry *entry, const ambi_arg *args, size_t count,
                              ambi_entry **selected, ambi_error **error) {
    if (!selected)
        return fail_null(error, "the place for the entry");
    *selected = NULL;
    if (!entry)
        return fail_null(error, "the entry");
    Plan *plan = entry->plan;
    TRY(device_check(plan->device, error));
    TRY(choice_select(&plan, args, count, error));
    return make_entry(counted_retain(plan), selected, error);
}

ambi_status ambi_entry_retune(ambi_entry *entry, const int64_t *values, size_t count,
                              ambi_entry **prepared, ambi_error **error) {
    if (!prepared)
        return fail_null(error, "the place for the entry");
    *prepared = NULL;
    if (!entry || (count && !values))
        return fail_null(error, entry ? "the array of values" : "the entry");
    const Plan *model = entry->plan;
    TRY(device_check(model->device, error));
    if (count && count != model->tune_axes.count)
        return api_fail(error, AMBI_ERROR_USAGE, "`%s` tunes %zu parameters, not %zu",
                        model->function->name, ambi_entry_tune_count(entry), count);
    TunedValue *tuned = calloc(count + 1, sizeof *tuned);
    if (!tuned)
        return api_fail_memory(error);
    for (size_t i = 0; i < count; i++)
        tuned[i] = (TunedValue){model->tune_axes.items[i].name, values[i]};
    PlanRequest request = model->request;
    request.is_from_tuning = false;
    request.entry.tuned = tuned;
    request.entry.tuned_count = (uint32_t)count;
    Plan *plan = NULL;
    const ambi_status status = plan_create(model->device, model->program, &request, &plan, error);
    free(tuned);
    return status == AMBI_OK ? make_entry(plan, prepared, error) : status;
}
