// Chooses the variant for a launch, and works out its grid.
#include "lower/rewrite.h"

enum {
    OUTER_GROUPS = 65535,
    // With more groups in a row, a launch could have 2^32 threads in it, which AMD cannot count.
    INNER_GROUPS = (1 << 22) - 1,
    SHORTEST_TILED_ROW = 256,
    // A smaller launch leaves most of a GPU idle even with a thread for each index.
    FEWEST_TILED = 1 << 15,
    USUAL_ROWS_IN_A_GROUP = 8,
    // So many idle threads cost a launch less than another variant costs to build.
    MOST_IDLE_IGNORED = 1 << 17,
};

static bool view_is_small(const IrVar *parameter, const int64_t *dims) {
    const uint32_t rank = parameter->type->count;
    int64_t count = 1;
    for (uint32_t d = 0; d < rank; d++) {
        if (dims[d] > (rank == 1 ? SMALL_LENGTH : SMALL_SIDE))
            return false;
        count = count > SMALL_ELEMENTS && dims[d] ? count : count * dims[d];
    }
    return count <= SMALL_ELEMENTS;
}

static bool has_rows_of_any_length(const IrVar *parameter) {
    const uint32_t rank = parameter->type->count;
    return parameter->mode != MODE_VALUE && rank > 1 &&
           parameter->dims[rank - 1]->kind != IR_CONSTANT;
}

static bool rows_are_even(const IrVar *parameter, const int64_t *dims) {
    return !has_rows_of_any_length(parameter) || (uint64_t)dims[parameter->type->count - 1] *
                                                         parameter->type->element->size %
                                                         WIDEST_ACCESS ==
                                                     0;
}

Variant variant_completed(const IrFunction *kernel, Variant variant) {
    for (uint32_t i = 0; i < kernel->parameters.count; i++)
        if (has_rows_of_any_length(kernel->parameters.items[i]))
            return variant;
    return variant & VARIANT_ALIGNED ? variant | VARIANT_EVEN_ROWS : variant;
}

static bool axes_are_small(const IrFunction *kernel, const EvalBinding *binding) {
    for (uint32_t i = 0; i < kernel->axes.count; i++) {
        const int64_t start = binding->starts[i], count = binding->counts[i];
        if (start < -SMALL_LENGTH || count > SMALL_LENGTH || start > SMALL_LENGTH - count)
            return false;
    }
    return true;
}

static bool fits_grid(const IrFunction *kernel, const int64_t *counts) {
    const uint32_t rank = kernel->axes.count;
    const bool is_map = kernel->kind == FUNCTION_MAP_KERNEL;
    if (rank > 0 && !is_map && counts[rank - 1] > INNER_GROUPS)
        return false;
    if (rank > 1 &&
        counts[rank - 2] > (int64_t)OUTER_GROUPS * (is_map ? FEWEST_ROWS_IN_A_GROUP : 1))
        return false;
    int64_t layers = 1;
    for (uint32_t i = 0; i + 2 < rank && layers <= OUTER_GROUPS; i++)
        layers *= counts[i];
    return layers <= OUTER_GROUPS;
}

// It saturates.
static int64_t product_of(const int64_t *counts, uint32_t count) {
    int64_t product = 1;
    for (uint32_t i = 0; i < count; i++)
        if (__builtin_mul_overflow(product, counts[i], &product))
            return INT64_MAX;
    return product;
}

int64_t variant_index_count(const IrFunction *kernel, const EvalBinding *binding) {
    return product_of(binding->counts, kernel->axes.count);
}

static bool is_sparse(const int64_t *counts, uint32_t rank, int64_t total) {
    const Wide threads = (Wide)product_of(counts, rank - 2) *
                         round_up((uint64_t)counts[rank - 2], USUAL_ROWS_IN_A_GROUP) *
                         round_up((uint64_t)counts[rank - 1], THREADS_ACROSS);
    return threads - total > MOST_IDLE_IGNORED && 3 * threads > 4 * (Wide)total;
}

static Variant shape_hints(const int64_t *counts, uint32_t rank, int64_t total) {
    const Variant few = total < FEWEST_TILED ? VARIANT_FEW : 0;
    if (rank < 2 || total == INT64_MAX)
        return few;
    const Variant sparse = is_sparse(counts, rank, total) ? VARIANT_SPARSE : 0;
    if (few)
        return few | sparse;
    if (counts[rank - 1] < SHORTEST_TILED_ROW)
        return sparse ? sparse : VARIANT_SHORT_ROWS;
    return sparse |
           (counts[rank - 2] < THREADS_IN_A_ROW / THREADS_CROSSWISE ? VARIANT_FEW_ROWS : 0);
}

Variant variant_for_launch(const IrFunction *kernel, const EvalArgument *arguments,
                           const EvalBinding *binding, Variant addresses) {
    bool is_small = axes_are_small(kernel, binding);
    bool is_even = (addresses & VARIANT_ALIGNED) != 0;
    for (uint32_t i = 0; i < kernel->parameters.count; i++) {
        const IrVar *parameter = kernel->parameters.items[i];
        if (parameter->mode == MODE_VALUE)
            continue;
        is_small &= view_is_small(parameter, arguments[i].view.dims);
        is_even &= rows_are_even(parameter, arguments[i].view.dims);
    }
    Variant variant = addresses | (is_even ? VARIANT_EVEN_ROWS : 0);
    if (kernel->kind == FUNCTION_MAP_KERNEL && kernel->axes.count) {
        const int64_t total = variant_index_count(kernel, binding);
        variant |= shape_hints(binding->counts, kernel->axes.count, total);
        is_small &= total <= SMALL_LENGTH || !(variant & VARIANT_MAY_MERGE);
    }
    if (is_small)
        variant |= VARIANT_SMALL | (fits_grid(kernel, binding->counts) ? 0 : VARIANT_TALL);
    return variant;
}

void variant_print_promises(Text *out, Variant variant, const char *quote) {
    static const char *const names[] = {"small", "aligned", "even_rows", "distinct"};
    for (uint32_t i = 0, listed = 0; i < COUNT_OF(names); i++)
        if (variant & 1U << i)
            text_format(out, "%s%s%s%s", listed++ ? ", " : "", quote, names[i], quote);
}

bool variant_needs_loops(Variant variant) {
    return !(variant & VARIANT_SMALL) || (variant & VARIANT_TALL);
}

Premises variant_premises(Variant variant, const Target *target) {
    return (Premises){.is_small = variant & VARIANT_SMALL,
                      .is_aligned = variant & VARIANT_ALIGNED,
                      .has_even_rows = variant & VARIANT_EVEN_ROWS,
                      .is_distinct = variant & VARIANT_DISTINCT,
                      .warp = target->warp};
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
    for (uint32_t i = 0; i < rule->axis_count; i++)
        if (__builtin_mul_overflow(count, counts[rule->first_axis + i], &count))
            return false;
    *groups = (uint64_t)count;
    if (rule->per_group > 1)
        *groups = (*groups + rule->padding + rule->per_group - 1) / rule->per_group;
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
