// The plans that ambi_call has made, kept on their device for the next call.
#include "core/recent.h"

#include <string.h>

enum { MOST_RECENT_PLANS = 256 };

// A length can have decided a compile-time argument only if the signature has made it a constant.
static bool may_be_inferred_from(const Plan *plan, uint32_t parameter, uint32_t axis) {
    return axis >= plan->parameters[parameter].rank ||
           plan->function->parameters.items[parameter]->dims[axis]->kind == IR_CONSTANT;
}

static bool infers_alike(const Plan *plan, uint32_t index, const ArgumentHint *hint) {
    const ArgumentHint *known = &plan->request.entry.hints[index];
    if (known->scalar != hint->scalar || known->is_weak != hint->is_weak ||
        known->rank != hint->rank)
        return false;
    for (uint32_t axis = 0; axis < hint->rank; axis++)
        if (known->dims[axis] != hint->dims[axis] && may_be_inferred_from(plan, index, axis))
            return false;
    return true;
}

static bool answers(const Plan *plan, const ambi_program *program, const EntryRequest *request) {
    if (plan->program != program || plan->request.entry.hint_count != request->hint_count ||
        strcmp(plan->request.entry.spelling, request->spelling) != 0)
        return false;
    for (uint32_t i = 0; i < request->hint_count; i++)
        if (!infers_alike(plan, i, &request->hints[i]))
            return false;
    return true;
}

static void put_first(ambi_device *device, Plan *plan) {
    plan->next_recent = device->recent_plans;
    device->recent_plans = plan;
}

static Plan *find_recent(ambi_device *device, const ambi_program *program,
                         const EntryRequest *request) {
    pthread_mutex_lock(&device->settings_lock);
    Plan **link = &device->recent_plans;
    while (*link && !answers(*link, program, request))
        link = &(*link)->next_recent;
    Plan *plan = counted_retain(*link);
    if (plan) {
        *link = plan->next_recent;
        put_first(device, plan);
    }
    pthread_mutex_unlock(&device->settings_lock);
    return plan;
}

// Adds `plan` unless it is NULL, and drops those past `limit` and those of released programs.
static void revise(ambi_device *device, Plan *plan, size_t limit) {
    Plan *dropped = NULL;
    pthread_mutex_lock(&device->settings_lock);
    if (plan && plan->tuning == device->tuning) // another thread may just have changed that
        put_first(device, counted_retain(plan));
    size_t kept = 0;
    for (Plan **link = &device->recent_plans; *link;) {
        Plan *next = *link;
        if (kept < limit && !api_program_is_released(next->program)) {
            kept++;
            link = &next->next_recent;
        } else {
            *link = next->next_recent;
            next->next_recent = dropped;
            dropped = next;
        }
    }
    pthread_mutex_unlock(&device->settings_lock);
    while (dropped) {
        Plan *next = dropped->next_recent;
        counted_release(dropped);
        dropped = next;
    }
}

ambi_status recent_plan(ambi_device *device, const ambi_program *program,
                        const PlanRequest *request, Plan **plan, ambi_error **error) {
    if ((*plan = find_recent(device, program, &request->entry)))
        return AMBI_OK;
    TRY(plan_create(device, program, request, plan, error));
    revise(device, *plan, MOST_RECENT_PLANS);
    return AMBI_OK;
}

void recent_forget(ambi_device *device) {
    revise(device, NULL, 0);
}
