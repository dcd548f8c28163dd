// What a device's tuning has chosen for one entry, and which of those choices a call takes.
#include "core/choice.h"

#include "core/binding.h"
#include "core/tuning.h"

#include <stdlib.h>

enum { ANY_SIZE = -1, LARGEST_EXPONENT = 62 };

struct TunedChoice {
    int *exponents; // of the class of each of the entry's sizes, or ANY_SIZE
    LIST(TunedValue) values;
    _Atomic(Plan *) plan; // once a call has needed it; the latest choice has its owner's
};

static int exponent_of(int64_t size) {
    const int exponent = size > 1 ? 64 - __builtin_clzll((uint64_t)size - 1) : 0;
    return exponent < LARGEST_EXPONENT ? exponent : LARGEST_EXPONENT;
}

int64_t choice_class(int64_t size) {
    return (int64_t)1 << exponent_of(size);
}

static bool setting_is(const char *setting, size_t length, const char *name) {
    return strlen(name) == length && memcmp(name, setting, length) == 0;
}

// Gives where the values start.
static const char *read_sizes(TunedChoice *choice, const IrVarList *sizes, const char *at) {
    const char *end = at + strcspn(at, "\t\n");
    for (uint32_t i = 0; i < sizes->count; i++)
        choice->exponents[i] = ANY_SIZE;
    if (*end == '\n')
        return at;
    while (at < end) {
        const char *name = at;
        size_t length = 0;
        int64_t size = 0;
        at = tuning_read_setting(name, &length, &size);
        for (uint32_t i = 0; i < sizes->count; i++)
            if (setting_is(name, length, sizes->items[i]->name))
                choice->exponents[i] = exponent_of(size);
    }
    return end + 1;
}

// A setting that the entry no longer tunes is passed over. False if they all are.
static bool read_values(TunedChoice *choice, Plan *plan, const char *at) {
    if (strncmp(at, TUNING_DEFAULTS, strlen(TUNING_DEFAULTS)) == 0)
        return true;
    while (*at != '\n') {
        const char *name = at;
        size_t length = 0;
        int64_t value = 0;
        at = tuning_read_setting(name, &length, &value);
        for (uint32_t i = 0; i < plan->tune_axes.count; i++) {
            const char *axis = plan->tune_axes.items[i].name;
            if (setting_is(name, length, axis))
                PUSH(&plan->session, choice->values, ((TunedValue){axis, value}));
        }
    }
    return choice->values.count;
}

static void apply_choice(const TunedChoice *choice, PlanRequest *request) {
    request->entry.tuned = choice->values.items;
    request->entry.tuned_count = choice->values.count;
    request->is_from_tuning = true;
}

static TunedChoice *latest_choice(const Plan *plan) {
    return plan->choices.items[plan->choices.count - 1];
}

bool choice_gather(Plan *plan, const IrFunction *function) {
    Session *session = &plan->session;
    if (!plan->tuning || !plan->tune_axes.count)
        return false;
    Text key = {.session = session};
    tuning_put_key(&key, plan);
    for (const char *at = text_string(&plan->tuning->lines); *at; at = tuning_next_line(at)) {
        if (strncmp(at, key.data, key.length) != 0)
            continue;
        TunedChoice *choice = NEW(session, TunedChoice);
        choice->exponents = NEW_ARRAY(session, int, function->sizes.count);
        if (read_values(choice, plan, read_sizes(choice, &function->sizes, at + key.length)))
            PUSH(session, plan->choices, choice);
    }
    if (plan->choices.count)
        apply_choice(latest_choice(plan), &plan->request);
    return plan->request.entry.tuned_count;
}

void choice_release_all(Plan *plan) {
    for (uint32_t i = 0; i < plan->choices.count; i++)
        counted_release(plan->choices.items[i]->plan);
}

static ambi_status plan_of_choice(Plan *owner, TunedChoice *choice, Plan **plan,
                                  ambi_error **error) {
    *plan = choice == latest_choice(owner) ? owner : atomic_load(&choice->plan);
    if (*plan)
        return AMBI_OK;
    PlanRequest request = owner->request;
    apply_choice(choice, &request);
    Plan *made = NULL;
    TRY(plan_create(owner->device, owner->program, &request, &made, error));
    if (atomic_compare_exchange_strong(&choice->plan, plan, made))
        *plan = made;
    else
        counted_release(made);
    return AMBI_OK;
}

// In halves of a doubling. A choice for all sizes is at 1, so it yields only to the very class.
static int distance_from(const TunedChoice *choice, const int64_t *sizes, uint32_t count) {
    int distance = 0;
    for (uint32_t i = 0; i < count; i++)
        if (choice->exponents[i] == ANY_SIZE)
            distance |= 1;
        else
            distance += 2 * abs(choice->exponents[i] - exponent_of(sizes[i]));
    return distance;
}

typedef struct {
    Plan *taker; // one that takes the arguments, and so told their sizes; or NULL
    TunedChoice *choice;
    int distance;
} NearestChoice;

static NearestChoice nearest_by(const Plan *owner, Plan *plan, const ambi_arg *args, size_t count) {
    NearestChoice nearest = {0};
    EntryCall call;
    const bool takes = binding_open(&call, plan, args, count, NULL) == AMBI_OK;
    for (uint32_t i = 0; takes && i < owner->choices.count; i++) {
        TunedChoice *choice = owner->choices.items[i];
        const int distance = distance_from(choice, call.binding.sizes, plan->function->sizes.count);
        if (!nearest.taker || distance <= nearest.distance)
            nearest = (NearestChoice){plan, choice, distance};
    }
    binding_close(&call);
    return nearest;
}

// A `requires` may hold under some choices and not under others.
static NearestChoice find_nearest(Plan *owner, const ambi_arg *args, size_t count) {
    NearestChoice nearest = {0};
    for (uint32_t i = owner->choices.count; !nearest.taker && i-- > 0;) {
        Plan *plan = NULL;
        if (plan_of_choice(owner, owner->choices.items[i], &plan, NULL) == AMBI_OK)
            nearest = nearest_by(owner, plan, args, count);
    }
    return nearest;
}

ambi_status choice_select(Plan **plan, const ambi_arg *args, size_t count, ambi_error **error) {
    Plan *owner = *plan;
    if (owner->choices.count < 2)
        return AMBI_OK;
    TRY(device_check(owner->device, error));
    DEFAULT_FLOATS(floats);
    const NearestChoice nearest = find_nearest(owner, args, count);
    if (!nearest.taker)
        return AMBI_OK;
    TRY(plan_of_choice(owner, nearest.choice, plan, error));
    if (*plan != nearest.taker && !nearest_by(owner, *plan, args, count).taker)
        *plan = nearest.taker;
    return AMBI_OK;
}

bool choice_is_exact(Plan *plan, const ambi_arg *args, size_t count) {
    DEFAULT_FLOATS(floats);
    const NearestChoice nearest = find_nearest(plan, args, count);
    return nearest.taker && !nearest.distance;
}
