// Copies and fills views of any layout, in the device's memory or the host's, on a stream whose
// lock is held. The host's memory is done with on return.
#ifndef AMBI_CORE_VIEW_COPY_H
#define AMBI_CORE_VIEW_COPY_H

#include "core/overlap.h"
#include "core/plan.h"

typedef struct {
    ambi_stream *stream;
    Plan *plan; // keeps the kernels that this needs
    Span where;
} Mover;

// They have one shape, and may overlap.
ambi_status view_copy(const Mover *mover, const SizedView *to, const SizedView *from,
                      ambi_error **error);
ambi_status view_fill(const Mover *mover, const SizedView *to, const void *element,
                      ambi_error **error);

// New contiguous memory with the view's shape, on the host if the view is. It is not empty.
ambi_status view_borrow_like(const Mover *mover, const SizedView *view, SizedView *borrowed,
                             ambi_error **error);
void view_give_back(const Mover *mover, const SizedView *borrowed);

// The kernels that serve any copy, for those who have no compiler at run time. NULL past the last.
IrFunction *view_copy_kernel(Session *session, size_t index);

#endif
