// Weighs each axis of a map kernel by how far a step along it moves through memory.
#include "schedule/axis_order.h"

#include "optimize/optimize.h"

#include <stdlib.h>

// A scattered write costs more than a scattered read, which a cache forgives.
enum { WRITE_WEIGHT = 2, LOOP_WEIGHT = 16 };
// The base 2 logarithm of a distance: across a dimension, and by an index that has no stride.
enum { ACROSS_DIMENSION = 40, IRREGULAR = 6 };

typedef struct {
    const IrFunction *kernel;
    AxisSet seen;            // in some subscript
    AxisSet wider[MAX_RANK]; // those that take longer steps than each axis in some access
    uint64_t costs[MAX_RANK];
} AxisWeights;

// Negative if it does not follow the axis.
static int step_of(const Access *access, uint32_t axis) {
    for (uint32_t d = 0; d < access->row_rank; d++)
        if (subscript_follows(&access->subscripts[d], axis))
            return (int)(access->row_rank - d) * ACROSS_DIMENSION;
    const Subscript *column = access_column(access);
    if (column->strides[axis])
        return 63 - __builtin_clzll((uint64_t)llabs(column->strides[axis]));
    return subscript_follows(column, axis) ? IRREGULAR : -1;
}

static void weigh_access(AxisWeights *weights, const Access *access) {
    const uint64_t weight =
        (uint64_t)(access->is_written ? WRITE_WEIGHT : 1) * (access->loop ? LOOP_WEIGHT : 1);
    for (uint32_t a = 0; a < weights->kernel->axes.count; a++) {
        const int step = step_of(access, a);
        if (step < 0)
            continue;
        weights->seen |= 1U << a;
        weights->costs[a] += weight * (uint64_t)step;
        for (uint32_t other = 0; other < weights->kernel->axes.count; other++)
            weights->wider[a] |= step_of(access, other) > step ? 1U << other : 0;
    }
}

// As in a transpose. Which order is better then depends on the axes' lengths.
static bool has_conflict(const AxisWeights *weights) {
    for (uint32_t a = 0; a < weights->kernel->axes.count; a++)
        for (uint32_t b = 0; b < a; b++)
            if ((weights->wider[a] >> b & 1) && (weights->wider[b] >> a & 1))
                return true;
    return false;
}

static AxisWeights weigh_axes(const IrFunction *kernel, const Accesses *accesses) {
    AxisWeights weights = {.kernel = kernel};
    for (uint32_t i = 0; i < accesses->list.count; i++)
        weigh_access(&weights, accesses->list.items[i]);
    return weights;
}

// The cheapest first. Of equals the last comes first, and those that no subscript follows come
// last.
static void rank_axes(const AxisWeights *weights, uint8_t *ranking) {
    uint64_t costs[MAX_RANK];
    for (uint32_t a = 0; a < weights->kernel->axes.count; a++) {
        const uint64_t cost = weights->seen >> a & 1 ? weights->costs[a] : UINT64_MAX;
        uint32_t place = a;
        for (; place > 0 && costs[place - 1] >= cost; place--) {
            ranking[place] = ranking[place - 1];
            costs[place] = costs[place - 1];
        }
        ranking[place] = (uint8_t)a;
        costs[place] = cost;
    }
}

void axis_order_rank(const IrFunction *kernel, const Accesses *accesses, uint8_t *ranking) {
    const AxisWeights weights = weigh_axes(kernel, accesses);
    rank_axes(&weights, ranking);
}

static void order_axes(Session *scratch, void *context) {
    IrAxisList *axes = &((IrFunction *)context)->axes;
    KernelUnit unit = unit_create(scratch, scratch, context);
    unit.premises = (Premises){.is_small = true, .is_distinct = true, .warp = 1};
    unit.is_scheduled = true;
    optimize_spelling(&unit);
    const AxisWeights weights = weigh_axes(unit.kernel, unit_accesses(&unit));
    if (unit.accesses->hidden || weights.seen != (1U << axes->count) - 1 || has_conflict(&weights))
        return;
    uint8_t ranking[MAX_RANK] = {0};
    rank_axes(&weights, ranking);
    const IrAxis *written = session_copy(scratch, axes->items, axes->count * sizeof *written);
    for (uint32_t i = 0; i < axes->count; i++)
        axes->items[axes->count - 1 - i] = written[ranking[i]];
}

void axis_order_choose(Session *session, IrFunction *kernel) {
    if (kernel->axes.count > 1 && !session->diagnostics.error_count)
        session_with_scratch(session, order_axes, kernel);
}
