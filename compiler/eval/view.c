// Derives one view at run time from another.
#include "eval/view.h"

#include <string.h>

uint64_t view_split_distance(const EvalView *view, int64_t index) {
    const uint64_t position =
        (uint64_t)view->split_start + (uint64_t)index * (uint64_t)view->split_step;
    uint64_t distance = position * (uint64_t)view->strides[view->split_dimension];
    for (uint32_t i = 0; i < view->split->count; i++)
        distance += position / (uint64_t)view->split->carries[i].period *
                    (uint64_t)view->split->carries[i].jump;
    return distance;
}

static uint32_t split_axes(const EvalSplit *split, int64_t stride, ViewAxis *axes) {
    int64_t inner = 1;
    for (uint32_t i = 0; i <= split->count; i++) {
        const bool is_last = i == split->count;
        const int64_t period =
            is_last ? split->length : split->carries[split->count - 1 - i].period;
        axes[split->count - i] = (ViewAxis){period / inner, stride};
        if (!is_last)
            stride = (int64_t)((uint64_t)stride * (uint64_t)(period / inner) +
                               (uint64_t)split->carries[split->count - 1 - i].jump);
        inner = period;
    }
    return split->count + 1;
}

uint32_t view_axes(const EvalView *view, uint32_t rank, ViewAxis axes[MAX_VIEW_AXES]) {
    uint32_t count = 0;
    for (uint32_t d = 0; d < rank; d++)
        if (view_is_split_at(view, d))
            count += split_axes(view->split, view->strides[d], axes + count);
        else if (view->dims[d] != 1)
            axes[count++] = (ViewAxis){view->dims[d], view->strides[d]};
    return count;
}

ViewReach view_reach(const EvalView *view, uint32_t rank, uint64_t element_bytes) {
    ViewReach reach = {view->offset, view_bytes(view, rank, element_bytes)};
    if (!view_first_contiguous(view, rank, element_bytes))
        return reach;
    ViewAxis axes[MAX_VIEW_AXES];
    reach.bytes = element_bytes;
    for (uint32_t i = view_axes(view, rank, axes); i-- > 0;) {
        const int64_t distance = (axes[i].length - 1) * axes[i].stride;
        reach.start += (uint64_t)(distance < 0 ? distance : 0);
        reach.bytes += (uint64_t)(distance < 0 ? -distance : distance);
    }
    return reach;
}

uint64_t view_stride_bits(const EvalView *view, uint32_t count) {
    ViewAxis axes[MAX_VIEW_AXES] = {0};
    uint64_t bits = 0;
    for (uint32_t i = view_axes(view, count, axes); i-- > 0;)
        bits |= (uint64_t)axes[i].stride;
    return bits;
}

void view_drop_first(EvalView *view, uint32_t rank, uint32_t count) {
    for (uint32_t d = count; d < rank; d++) {
        view->dims[d - count] = view->dims[d];
        view->strides[d - count] = view->strides[d];
    }
    if (view->split && (view->split_dimension -= count) < 0)
        view->split = NULL;
}

void view_slice(EvalView *view, uint32_t dimension, int64_t low, int64_t high) {
    view->dims[dimension] = high - low;
    if (!view_is_split_at(view, dimension))
        view->offset += view_distance(view, dimension, low);
    else if (low < high)
        view->split_start += low * view->split_step;
}

// A step that leaves one element is never taken, and may be of any size.
void view_step(EvalView *view, uint32_t dimension, int64_t step) {
    int64_t *length = &view->dims[dimension];
    int64_t *stride =
        view_is_split_at(view, dimension) ? &view->split_step : &view->strides[dimension];
    *length = *length ? (*length - 1) / step + 1 : 0;
    if (*length > 1)
        *stride = (int64_t)((uint64_t)*stride * (uint64_t)step);
}

void view_permute(EvalView *view, uint32_t rank, const uint8_t *order) {
    const EvalView old = *view;
    for (uint32_t d = 0; d < rank; d++) {
        view->dims[d] = old.dims[order[d]];
        view->strides[d] = old.strides[order[d]];
        if (view_is_split_at(&old, order[d]))
            view->split_dimension = d;
    }
}

// Unsigned, since the other lengths of an empty view may be anything.
static void find_carries(EvalSplit *split, int64_t *stride, uint32_t count, const int64_t *shape,
                         const int64_t *strides) {
    uint64_t length = 1, reach = 0;
    split->count = 0;
    for (uint32_t axis = count; axis-- > 0; length *= (uint64_t)shape[axis]) {
        if (shape[axis] == 1)
            continue;
        if (length == 1) {
            *stride = strides[axis];
        } else if ((uint64_t)strides[axis] != reach) {
            memmove(split->carries + 1, split->carries, split->count++ * sizeof *split->carries);
            split->carries[0].period = (int64_t)length;
            split->carries[0].jump = (int64_t)((uint64_t)strides[axis] - reach);
        }
        reach = (uint64_t)strides[axis] * (uint64_t)shape[axis];
    }
    split->length = (int64_t)length;
}

void view_merge(EvalView *view, EvalSplit *split, uint32_t rank, uint32_t leading,
                const int64_t *shape, const int64_t *strides) {
    int64_t stride = 0;
    find_carries(split, &stride, leading, shape, strides);
    memmove(view->dims + 1, shape + leading, (rank - 1) * sizeof *shape);
    memmove(view->strides + 1, strides + leading, (rank - 1) * sizeof *strides);
    view->dims[0] = split->length;
    view->strides[0] = stride;
    view->split = split->count && split->length ? split : NULL;
    view->split_dimension = view->split_start = 0;
    view->split_step = 1;
}
