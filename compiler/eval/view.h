// A view at run time: where its elements are, whatever its layout.
#ifndef AMBI_EVAL_VIEW_H
#define AMBI_EVAL_VIEW_H

#include "ir/layout.h"

// The axes that a split dimension counts through; see Layout. Jumps are in bytes.
typedef struct {
    int64_t length; // of them all together
    uint32_t count;

    struct {
        int64_t period, jump;
    } carries[MAX_CARRIES]; // the longest period first
} EvalSplit;

typedef struct {
    void *memory;    // the runtime's own handle; with none, `offset` is an address of the host
    uint64_t offset; // in bytes, of the first element, or of position 0 in a split dimension
    int64_t dims[MAX_RANK];
    int64_t strides[MAX_RANK]; // in bytes
    // NULL, or index i of that dimension stands for the position `split_start + i * split_step`.
    const EvalSplit *split;
    int64_t split_dimension, split_start, split_step;
} EvalView;

static inline bool view_is_split_at(const EvalView *view, uint32_t dimension) {
    return view->split && view->split_dimension == dimension;
}

// In bytes, which wrap.
uint64_t view_split_distance(const EvalView *view, int64_t index);

static inline uint64_t view_distance(const EvalView *view, uint32_t dimension, int64_t index) {
    return view_is_split_at(view, dimension) ? view_split_distance(view, index)
                                             : (uint64_t)index * (uint64_t)view->strides[dimension];
}

// Gives it the row-major strides of its dimensions.
static inline void view_make_contiguous(EvalView *view, uint32_t rank, uint64_t element_bytes) {
    for (uint32_t d = rank; d-- > 0; element_bytes *= (uint64_t)view->dims[d])
        view->strides[d] = (int64_t)element_bytes;
    view->split = NULL;
}

// The bytes of its elements, for a view that exists.
static inline uint64_t view_bytes(const EvalView *view, uint32_t rank, uint64_t element_bytes) {
    for (uint32_t d = 0; d < rank; d++)
        element_bytes *= (uint64_t)view->dims[d];
    return element_bytes;
}

// As layout_first_packed. The stride of a dimension of length 1 does not matter, nor any in an
// empty view.
static inline uint32_t view_first_contiguous(const EvalView *view, uint32_t rank,
                                             uint64_t element_bytes) {
    uint32_t first = 0;
    for (uint32_t d = rank; d-- > 0; element_bytes *= (uint64_t)view->dims[d])
        if (!first && (view_is_split_at(view, d) ||
                       (view->dims[d] != 1 && (uint64_t)view->strides[d] != element_bytes)))
            first = d + 1;
    return element_bytes ? first : 0;
}

// One axis of the box of elements that holds a view: its dimensions, with all of a split one.
typedef struct {
    int64_t length, stride;
} ViewAxis;

enum { MAX_VIEW_AXES = MAX_RANK + MAX_CARRIES };

// Gives their number. They are in order, without those of length 1.
uint32_t view_axes(const EvalView *view, uint32_t rank, ViewAxis axes[MAX_VIEW_AXES]);

typedef struct {
    uint64_t start, bytes;
} ViewReach;

// The bytes from that box's lowest element to its highest; none if the view is empty.
ViewReach view_reach(const EvalView *view, uint32_t rank, uint64_t element_bytes);
// Each bit that is set in a step along one of its first `count` dimensions.
uint64_t view_stride_bits(const EvalView *view, uint32_t count);

// Each changes a view of that rank, with arguments that are in range.
void view_drop_first(EvalView *view, uint32_t rank, uint32_t count); // and leaves `offset` alone
void view_slice(EvalView *view, uint32_t dimension, int64_t low, int64_t high);
void view_step(EvalView *view, uint32_t dimension, int64_t step);
void view_permute(EvalView *view, uint32_t rank, const uint8_t *order);

// Gives the view `rank` dimensions: the first for the first `leading` of these axes, which may be
// none, and then one for each of those that follow. `split` must last as long as the view.
void view_merge(EvalView *view, EvalSplit *split, uint32_t rank, uint32_t leading,
                const int64_t *shape, const int64_t *strides);

#endif
