// The tests for overlap, against marking every byte of seeded random views.
#include "core/overlap.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum { TRIALS = 40000, MOST_AXES = 4, MOST_LENGTH = 7, SPACE = 1 << 15 };

static uint64_t random_state = 1;

static int64_t below(int64_t bound) {
    random_state = random_state * 6364136223846793005U + 1442695040888963407U;
    return (int64_t)(random_state >> 33) % bound;
}

// Each byte holds the mark of the view that last had it.
static uint32_t marks[SPACE], last_mark;

// Whether any byte had the mark `wanted`.
static bool mark_bytes(const SizedView *view, uint32_t axis, uint64_t at, uint32_t wanted) {
    bool found = false;
    for (uint64_t i = 0; axis == view->rank && i < view->element_bytes; i++) {
        found |= marks[at + i] == wanted;
        marks[at + i] = last_mark;
    }
    for (int64_t i = 0; axis < view->rank && i < view->at.dims[axis]; i++)
        found |= mark_bytes(view, axis + 1, at + view_distance(&view->at, axis, i), wanted);
    return found;
}

static bool repeats_a_byte(const SizedView *view) {
    last_mark++;
    return mark_bytes(view, 0, view->at.offset, last_mark);
}

static bool share_a_byte(const SizedView *a, const SizedView *b) {
    repeats_a_byte(a);
    last_mark++;
    return mark_bytes(b, 0, b->at.offset, last_mark - 1);
}

static SizedView random_array(void) {
    SizedView array = {.at.offset = 64, .rank = 1 + (uint32_t)below(MOST_AXES)};
    array.element_bytes = (uint64_t[]){1, 4, 12}[below(3)];
    for (uint32_t d = 0; d < array.rank; d++)
        array.at.dims[d] = 1 + below(MOST_LENGTH);
    view_make_contiguous(&array.at, array.rank, array.element_bytes);
    return array;
}

static SizedView random_part(SizedView view) {
    uint8_t order[MAX_RANK] = {0};
    for (uint32_t d = 0; d < view.rank; d++) {
        const int64_t length = view.at.dims[d], low = below(2) ? 0 : below(length);
        view_slice(&view.at, d, low, below(2) ? length : low + 1 + below(length - low));
        view_step(&view.at, d, below(2) ? 1 : 1 + below(4));
        if (below(3) == 0) {
            view.at.offset += view_distance(&view.at, d, view.at.dims[d] - 1);
            view.at.strides[d] *= -1;
        }
        const int64_t other = below(d + 1);
        order[d] = order[other];
        order[other] = (uint8_t)d;
    }
    view_permute(&view.at, view.rank, order);
    return view;
}

static SizedView random_strides(void) {
    SizedView view = random_array();
    view.at.offset = SPACE / 2 + (uint64_t)below(200);
    for (uint32_t d = 0; d < view.rank; d++)
        view.at.strides[d] = below(201) - 100;
    return view;
}

// Some leading axes become one dimension, as for a parameter with `...`.
static SizedView merged(const SizedView *view, EvalSplit *split) {
    SizedView result = *view;
    result.rank = 1 + (uint32_t)below(view->rank);
    view_merge(&result.at, split, result.rank, view->rank + 1 - result.rank, view->at.dims,
               view->at.strides);
    return result;
}

static void parts_of_one_array_are_judged_exactly(void **state) {
    (void)state;
    int overlapping = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        const SizedView array = random_array(), x = random_part(array), y = random_part(array);
        EvalSplit splits[2];
        const SizedView a = merged(&x, &splits[0]), b = merged(&y, &splits[1]);
        const bool wanted = share_a_byte(&x, &y);
        if (views_overlap(&x, &y) != wanted || views_overlap(&a, &b) != wanted ||
            view_overlaps_itself(&x) || view_overlaps_itself(&a))
            fail_msg("trial %d", trial);
        overlapping += wanted;
    }
    assert_in_range(overlapping, TRIALS / 4, TRIALS * 3 / 4);
}

static void no_strides_are_wrongly_called_apart(void **state) {
    (void)state;
    int apart = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        const SizedView a = random_strides(), b = random_strides();
        const bool is_apart = !views_overlap(&a, &b);
        if ((is_apart && share_a_byte(&a, &b)) || (!view_overlaps_itself(&a) && repeats_a_byte(&a)))
            fail_msg("trial %d", trial);
        apart += is_apart;
    }
    assert_in_range(apart, TRIALS / 10, TRIALS * 9 / 10);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parts_of_one_array_are_judged_exactly),
        cmocka_unit_test(no_strides_are_wrongly_called_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
