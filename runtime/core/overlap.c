// Two views overlap if a sum of multiples of their strides, each within its bound, is the distance
// between them. That is hard in general, so the search has a budget.
#include "core/overlap.h"

#include <stdlib.h>

enum { MOST_TERMS = 2 * MAX_VIEW_AXES + 1, MOST_TRIALS = 1 << 16 };

// `stride` times any number from 0 to `most`.
typedef struct {
    Wide stride, most;
} StrideTerm;

typedef struct {
    StrideTerm terms[MOST_TERMS]; // the longest stride first
    uint32_t count;
    Wide distance;
    int64_t trials;
} OverlapSearch;

static Extent extent_at(const EvalView *view, ViewReach reach) {
    if (!view->memory)
        return (Extent){NULL, reach.start, reach.bytes};
    return transfer_extent(view->memory, reach.start, reach.bytes);
}

Extent sized_extent(const SizedView *view) {
    return extent_at(&view->at, view_reach(&view->at, view->rank, view->element_bytes));
}

static uint64_t address_of(const EvalView *view) {
    return extent_at(view, (ViewReach){view->offset, 1}).start;
}

static bool splits_are_same(const EvalView *a, const EvalView *b) {
    if (!a->split || !b->split)
        return a->split == b->split;
    bool same = a->split->count == b->split->count && a->split->length == b->split->length;
    for (uint32_t i = 0; same && i < a->split->count; i++)
        same = a->split->carries[i].period == b->split->carries[i].period &&
               a->split->carries[i].jump == b->split->carries[i].jump;
    return same && a->strides[a->split_dimension] == b->strides[b->split_dimension];
}

bool views_are_same(const SizedView *a, const SizedView *b) {
    const EvalView *x = &a->at, *y = &b->at;
    bool same = a->rank == b->rank && a->element_bytes == b->element_bytes &&
                sized_extent(a).space == sized_extent(b).space && address_of(x) == address_of(y) &&
                splits_are_same(x, y);
    for (uint32_t d = 0; same && d < a->rank; d++)
        same = x->dims[d] == y->dims[d] && (x->dims[d] == 1 || x->strides[d] == y->strides[d]);
    return same &&
           (!x->split || (x->split_dimension == y->split_dimension &&
                          x->split_start == y->split_start && x->split_step == y->split_step));
}

// A negative stride counts from its other end.
static void add_term(OverlapSearch *search, Wide stride, Wide most) {
    if (stride < 0) {
        stride = -stride;
        search->distance += stride * most;
    }
    if (!stride || !most)
        return;
    uint32_t at = 0;
    while (at < search->count && search->terms[at].stride > stride)
        at++;
    if (at < search->count && search->terms[at].stride == stride) {
        search->terms[at].most += most;
        return;
    }
    for (uint32_t i = search->count++; i > at; i--)
        search->terms[i] = search->terms[i - 1];
    search->terms[at] = (StrideTerm){stride, most};
}

static void add_view_terms(OverlapSearch *search, const SizedView *view, int sign) {
    ViewAxis axes[MAX_VIEW_AXES];
    for (uint32_t i = view_axes(&view->at, view->rank, axes); i-- > 0;)
        add_term(search, (Wide)sign * axes[i].stride, axes[i].length - 1);
    add_term(search, sign, (Wide)view->element_bytes - 1);
}

static Wide common_divisor(Wide a, Wide b) {
    return b ? common_divisor(b, a % b) : a;
}

static Wide greatest_sum(const StrideTerm *terms, uint32_t count) {
    Wide sum = 0;
    for (uint32_t i = 0; i < count; i++)
        sum += terms[i].stride * terms[i].most;
    return sum;
}

// What the terms from `cut` on could add up to: `trials` numbers, `step` apart.
typedef struct {
    uint32_t cut;
    Wide first, step, trials;
} Remainders;

// The terms before a cut give only multiples of their common divisor. In slices of one array, some
// cut leaves the others just a few sums.
static Remainders fewest_remainders(const StrideTerm *terms, uint32_t count, Wide sum) {
    Remainders best = {0};
    Wide divisor = 0;
    for (uint32_t cut = 1; cut < count; cut++) {
        divisor = common_divisor(terms[cut - 1].stride, divisor);
        const Wide first = wide_max(sum % divisor, sum - greatest_sum(terms, cut));
        const Wide last = wide_min(sum, greatest_sum(terms + cut, count - cut));
        const Wide trials = last < first ? 0 : (last - first) / divisor + 1;
        if (!best.cut || trials < best.trials)
            best = (Remainders){cut, first, divisor, trials};
    }
    return best;
}

static bool can_reach(OverlapSearch *search, const StrideTerm *terms, uint32_t count, Wide sum) {
    Wide divisor = 0;
    for (uint32_t i = 0; i < count; i++)
        divisor = common_divisor(terms[i].stride, divisor);
    if (sum < 0 || sum > greatest_sum(terms, count) || (divisor && sum % divisor))
        return false;
    if (count < 2)
        return true;
    const Remainders left = fewest_remainders(terms, count, sum);
    for (Wide trial = 0; trial < left.trials; trial++) {
        const Wide rest = left.first + trial * left.step;
        if (++search->trials > MOST_TRIALS ||
            (can_reach(search, terms + left.cut, count - left.cut, rest) &&
             can_reach(search, terms, left.cut, sum - rest)))
            return true;
    }
    return false;
}

// Parts of one split dimension are apart if their positions are, whatever lies between them.
static bool positions_are_apart(const SizedView *a, const SizedView *b) {
    const EvalView *x = &a->at, *y = &b->at;
    if (!x->split || x->split != y->split)
        return false;
    OverlapSearch search = {.distance = y->split_start - x->split_start};
    add_term(&search, x->split_step, x->dims[x->split_dimension] - 1);
    add_term(&search, -y->split_step, y->dims[y->split_dimension] - 1);
    return !can_reach(&search, search.terms, search.count, search.distance);
}

bool views_overlap(const SizedView *a, const SizedView *b) {
    const Extent first = sized_extent(a), second = sized_extent(b);
    if (!first.bytes || !second.bytes || !extents_overlap(first, second) ||
        positions_are_apart(a, b))
        return false;
    OverlapSearch search = {.distance = (int64_t)(address_of(&b->at) - address_of(&a->at))};
    add_view_terms(&search, a, 1);
    add_view_terms(&search, b, -1);
    return can_reach(&search, search.terms, search.count, search.distance);
}

static int by_stride(const void *a, const void *b) {
    const int64_t x = llabs(((const ViewAxis *)a)->stride),
                  y = llabs(((const ViewAxis *)b)->stride);
    return (x > y) - (x < y);
}

bool view_overlaps_itself(const SizedView *view) {
    if (sized_is_contiguous(view))
        return false;
    ViewAxis axes[MAX_VIEW_AXES];
    const uint32_t count = view_axes(&view->at, view->rank, axes);
    qsort(axes, count, sizeof *axes, by_stride);
    int64_t reach = (int64_t)view->element_bytes;
    for (uint32_t i = 0; i < count; i++) {
        if (llabs(axes[i].stride) < reach)
            return true;
        reach += llabs(axes[i].stride) * (axes[i].length - 1);
    }
    return false;
}
