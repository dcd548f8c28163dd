// Which memory a view has, and whether two views share any.
#ifndef AMBI_CORE_OVERLAP_H
#define AMBI_CORE_OVERLAP_H

#include "api/for_runtime.h"
#include "core/transfer.h"

// A view, with what its type would say. Its memory is a Block, or NULL for the host's.
typedef struct {
    EvalView at;
    uint32_t rank;
    uint64_t element_bytes;
} SizedView;

static inline SizedView sized_view(const EvalView *view, const Type *type) {
    return (SizedView){*view, type->count, type->element->size};
}

static inline uint64_t sized_bytes(const SizedView *view) {
    return view_bytes(&view->at, view->rank, view->element_bytes);
}

static inline bool sized_is_contiguous(const SizedView *view) {
    return !view_first_contiguous(&view->at, view->rank, view->element_bytes);
}

// From its lowest byte to its highest.
Extent sized_extent(const SizedView *view);
// Whether they have the same elements, in the same order.
bool views_are_same(const SizedView *a, const SizedView *b);
// These two are exact for slices and permutations of one array. Otherwise they may say so wrongly.
bool views_overlap(const SizedView *a, const SizedView *b);
bool view_overlaps_itself(const SizedView *view);

#endif
