// Chooses the variant for a launch.
#include "schedule/schedule.h"

enum {
    SHORTEST_TILED_ROW = 256,
    SHORTEST_LONG_ROW = 1024,
    // A smaller launch leaves most of a GPU idle even with a thread for each index.
    FEWEST_TILED = 1 << 15,
    USUAL_ROWS_IN_A_GROUP = 8,
    // So many idle threads cost a launch less than another variant costs to build.
    MOST_IDLE_IGNORED = 1 << 17,
};

static bool view_is_small(const IrVar *parameter, const EvalView *view) {
    const uint32_t rank = parameter->type->count;
    const uint64_t size = parameter->type->element->size;
    int64_t count = 1;
    for (uint32_t d = 0; d < rank; d++) {
        if (view->dims[d] > (rank == 1 ? SMALL_LENGTH : SMALL_SIDE))
            return false;
        count = count > SMALL_ELEMENTS && view->dims[d] ? count : count * view->dims[d];
    }
    if (count > SMALL_ELEMENTS || !view_first_packed(parameter))
        return count <= SMALL_ELEMENTS;
    return view_reach(view, rank, size).bytes / size <= SMALL_ELEMENTS &&
           (!view->split || view->split->length <= SMALL_LENGTH);
}

// The first dimension of the rows whose alignment a kernel's code depends on; 0 if it has none. A
// map kernel takes a row of pixels as one of channels, though nothing is promised of those.
static uint32_t row_dimension(const IrFunction *kernel, const IrVar *parameter) {
    if (!view_minds_alignment(parameter) || view_first_packed(parameter) == parameter->type->count)
        return 0;
    const uint32_t first = view_row_rank(parameter);
    const bool matters = kernel->kind == FUNCTION_MAP_KERNEL || kernel->is_reduction ||
                         first + 1 == parameter->type->count || view_first_packed(parameter);
    return matters ? first : 0;
}

static bool rows_are_even(const IrFunction *kernel, const IrVar *parameter, const EvalView *view) {
    const uint32_t first = row_dimension(kernel, parameter);
    uint64_t bytes = parameter->type->element->size;
    for (uint32_t d = first; d < parameter->type->count; d++)
        bytes *= (uint64_t)view->dims[d];
    const uint32_t strided = view_first_packed(parameter);
    return !first || (bytes | (strided ? view_stride_bits(view, strided) : 0)) % WIDEST_ACCESS == 0;
}

Variant variant_completed(const IrFunction *kernel, Variant variant) {
    for (uint32_t i = 0; i < kernel->parameters.count; i++)
        if (row_dimension(kernel, kernel->parameters.items[i]))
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

static Variant shape_hints(const int64_t *counts, uint32_t rank, int64_t total, bool is_even) {
    const Variant few = total < FEWEST_TILED ? VARIANT_FEW : 0;
    if (rank < 2 || total == INT64_MAX)
        return few;
    const Variant sparse = is_sparse(counts, rank, total) ? VARIANT_SPARSE : 0;
    if (few)
        return few | sparse;
    if (counts[rank - 1] < SHORTEST_TILED_ROW)
        return sparse ? sparse : VARIANT_SHORT_ROWS;
    if (counts[rank - 2] < THREADS_IN_A_ROW / THREADS_CROSSWISE)
        return sparse | VARIANT_FEW_ROWS;
    const bool is_long = counts[rank - 1] >= SHORTEST_LONG_ROW && counts[rank - 2] <= OUTER_GROUPS;
    return is_long && !is_even ? VARIANT_LONG_ROWS : sparse;
}

static Variant size_hint(int64_t total) {
    if (total < FEWEST_TILED || total > SMALL_LENGTH)
        return 0;
    return total < FEWEST_OF_MANY ? VARIANT_MODERATE : VARIANT_MANY;
}

Variant variant_for_launch(const IrFunction *kernel, const EvalArgument *arguments,
                           const EvalBinding *binding, Variant addresses) {
    bool is_small = axes_are_small(kernel, binding);
    bool is_even = (addresses & VARIANT_ALIGNED) != 0;
    for (uint32_t i = 0; i < kernel->parameters.count; i++) {
        const IrVar *parameter = kernel->parameters.items[i];
        if (parameter->mode == MODE_VALUE)
            continue;
        is_small &= view_is_small(parameter, &arguments[i].view);
        is_even &= rows_are_even(kernel, parameter, &arguments[i].view);
    }
    Variant variant = addresses | (is_even ? VARIANT_EVEN_ROWS : 0);
    if (kernel->kind == FUNCTION_MAP_KERNEL && kernel->axes.count) {
        const int64_t total = variant_index_count(kernel, binding);
        variant |=
            shape_hints(binding->counts, kernel->axes.count, total, is_even) | size_hint(total);
        is_small &= total <= SMALL_LENGTH || !(variant & VARIANT_COUNTED);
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

Variant variant_for_target(const Target *target, Variant variant) {
    if (!target_is_serial(target))
        return variant;
    return (variant & (VARIANT_SMALL | VARIANT_DISTINCT)) |
           (variant & VARIANT_COUNTED ? VARIANT_MANY : 0);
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
