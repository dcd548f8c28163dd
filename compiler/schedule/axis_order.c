// Weighs each axis of a map kernel by how far a step along it moves through memory.
#include "schedule/axis_order.h"

#include "optimize/optimize.h"

#include <stdlib.h>

// A scattered write costs more than a scattered read, which a cache forgives.
enum { WRITE_WEIGHT = 2, LOOP_WEIGHT = 16 };
// The base 2 logarithm of a distance: across a dimension, and by an index that has no stride.
enum { ACROSS_DIMENSION = 40, IRREGULAR = 6 };

typedef struct {
    IrFunction *kernel;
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

static void order_axes(Session *scratch, void *context) {
    AxisWeights weights = {.kernel = context};
    IrAxis *axes = weights.kernel->axes.items;
    const uint32_t rank = weights.kernel->axes.count;
    KernelUnit unit = unit_create(scratch, scratch, weights.kernel);
    unit.premises = (Premises){.is_small = true, .is_distinct = true, .warp = 1};
    unit.is_scheduled = true;
    optimize_spelling(&unit);
    const Accesses *accesses = unit_accesses(&unit);
    for (uint32_t i = 0; i < accesses->list.count; i++)
        weigh_access(&weights, accesses->list.items[i]);
    if (accesses->hidden || weights.seen != (1U << rank) - 1 || has_conflict(&weights))
        return;
    // The costliest first, and equals as they were written.
    for (uint32_t i = 1; i < rank; i++) {
        const IrAxis axis = axes[i];
        const uint64_t cost = weights.costs[i];
        uint32_t place = i;
        for (; place > 0 && weights.costs[place - 1] < cost; place--) {
            axes[place] = axes[place - 1];
            weights.costs[place] = weights.costs[place - 1];
        }
        axes[place] = axis;
        weights.costs[place] = cost;
    }
}

void axis_order_choose(Session *session, IrFunction *kernel) {
    if (kernel->axes.count > 1 && !session->diagnostics.error_count)
        session_with_scratch(session, order_axes, kernel);
}
