// The shape of a kernel's groups, and how many of them a launch needs.
#include "lower/lowerer.h"

#include <string.h>

enum { DEEPEST_BLOCK = 64 }; // CUDA's limit on the third dimension

// Intel's sub-groups follow the flat index only in a group of one dimension.
bool threads_are_in_one_row(const Target *target, const IrFunction *kernel) {
    return target->warp_style == WARP_STYLE_INTEL && (kernel->effects & EFFECT_MEETS_WARP);
}

static void plan_group_block(uint32_t *block, const IrAxisList *threads) {
    for (uint32_t d = 0; d < threads->count; d++)
        block[d] = ir_axis_length(&threads->items[threads->count - 1 - d]);
    if (block[2] > DEEPEST_BLOCK) {
        block[1] *= block[2];
        block[2] = 1;
    }
}

static void plan_map_grid(LoweredKernel *result, const Schedule *schedule, uint32_t rank) {
    const Tile *tile = &schedule->tile;
    GridRule *grid = result->grid;
    memcpy(result->block, schedule->block, sizeof schedule->block);
    result->least_groups = schedule->least_groups;
    grid[0].limit = UINT32_MAX / result->block[0] / 2;
    grid[0].padding = tile->padding + (tile->is_skewed ? tile->counts[COLUMNS] - 1 : 0);
    for (uint32_t t = 0; t < TILE_RANK; t++)
        grid[t].per_group = result->block[t] * (schedule->is_folded ? 1 : tile->counts[t]);
    if (rank == 1 || schedule->is_folded) {
        grid[0].first_axis = 0;
        grid[0].axis_count = result->checked->axes.count - schedule->absorbed_axes;
        grid[1].axis_count = grid[2].axis_count = 0;
    }
    if (schedule->is_folded)
        memcpy(grid[0].per_thread, tile->counts, sizeof tile->counts);
    // The limit is CUDA's, whose groups are never so small.
    else if (rank > 1 && grid[1].per_group < FEWEST_ROWS_IN_A_GROUP)
        grid[1].limit *= FEWEST_ROWS_IN_A_GROUP;
}

// Any number of parts is right. `block` keeps a group's shape until the kernel is lowered.
static void plan_parts(LoweredKernel *result, const Schedule *schedule, const IrFunction *kernel) {
    enum { MOST_PARTS = 256 };
    if (kernel->kind == FUNCTION_GROUP_KERNEL)
        plan_group_block(result->block, &kernel->threads);
    result->grid[0] =
        (GridRule){.axis_count = result->checked->axes.count,
                   .per_group = schedule->indexes_in_a_part ? schedule->indexes_in_a_part : 1,
                   .limit = MOST_PARTS};
    result->grid[1].axis_count = result->grid[2].axis_count = 0;
}

void plan_geometry(Lowering *unit, const IrFunction *kernel) {
    LoweredKernel *result = unit->result;
    const uint32_t rank = kernel->axes.count;
    for (uint32_t d = 0; d < 3; d++) {
        result->block[d] = 1;
        result->grid[d] = grid_rule(d, rank);
    }
    if (unit->is_serial) {
        plan_parts(result, &unit->schedule, kernel);
        return;
    }
    if (kernel->kind == FUNCTION_GROUP_KERNEL) {
        if (threads_are_in_one_row(unit->target, kernel))
            result->block[0] = ir_group_size(kernel);
        else
            plan_group_block(result->block, &kernel->threads);
        result->grid_is_folded = variant_needs_loops(unit->variant);
        for (uint32_t d = 0; result->grid_is_folded && d < 3; d++) {
            result->grid[d].first_axis = 0;
            result->grid[d].axis_count = d ? 0 : rank;
        }
        return;
    }
    if (!rank)
        result->grid[0].limit = 1;
    else
        plan_map_grid(result, &unit->schedule, rank);
}

GridRule grid_rule(uint32_t dimension, uint32_t axis_count) {
    // The last axis is dimension 0, the one before it dimension 1, and all others dimension 2.
    const uint32_t remaining = axis_count > dimension ? axis_count - dimension : 0;
    const bool takes_one = dimension < 2 && remaining;
    return (GridRule){.first_axis = takes_one ? remaining - 1 : 0,
                      .axis_count = takes_one ? 1 : remaining,
                      .per_group = 1,
                      .limit = dimension ? OUTER_GROUPS : INNER_GROUPS};
}

// False if it does not fit an i64.
static bool groups_wanted(const GridRule *rule, const int64_t *counts, uint64_t *groups) {
    int64_t count = 1;
    uint32_t padding = rule->padding;
    for (uint32_t t = 0; t < rule->axis_count; t++) {
        int64_t length = counts[rule->first_axis + rule->axis_count - 1 - t];
        if (t < TILE_RANK && rule->per_thread[t] > 1) {
            length = (length + padding + rule->per_thread[t] - 1) / rule->per_thread[t];
            padding = 0;
        }
        if (__builtin_mul_overflow(count, length, &count))
            return false;
    }
    *groups = (uint64_t)count;
    if (rule->per_group > 1)
        *groups = (*groups + padding + rule->per_group - 1) / rule->per_group;
    return true;
}

bool lowered_grid(const LoweredKernel *kernel, const EvalBinding *binding, uint32_t groups[3]) {
    uint64_t wanted = 0;
    for (uint32_t d = 0; d < 3; d++) {
        const GridRule *rule = &kernel->grid[d];
        if (d > 0 && kernel->grid_is_folded)
            wanted = (wanted + groups[d - 1] - 1) / groups[d - 1];
        else if (!groups_wanted(rule, binding->counts, &wanted))
            return false;
        groups[d] = wanted < rule->limit ? (uint32_t)wanted : rule->limit;
    }
    return !kernel->grid_is_folded || wanted == groups[2];
}
