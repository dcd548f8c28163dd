// Kernels for arguments that are not contiguous.
#ifndef AMBI_SCHEDULE_LAYOUTS_H
#define AMBI_SCHEDULE_LAYOUTS_H

#include "eval/view.h"

// All zeros is contiguous. It has no padding, so that its bytes can be a key.
typedef struct {
    // Dimension d of what is passed is dimension d + turns[d] of the parameter.
    int8_t turns[MAX_RANK];
    Layout layout; // of what is passed
} ArgumentLayout;

// Permutes a view so that its shortest strides come last, and says how it then lies.
ArgumentLayout argument_layout(EvalView *view, const Type *type);
// In elements.
int64_t view_word(const EvalView *view, uint64_t element_bytes, LayoutWord word);

// Under session_run_deep. A copy that takes such arguments, one for each parameter. Its axes may be
// in another order, unless it `keeps_axes` or a reduction's order follows them.
IrFunction *kernel_for_layouts(Session *session, const IrFunction *kernel,
                               const ArgumentLayout *layouts, bool keeps_axes);
// `copy(in from: U[...], out to: U[...])`, for unsigned integers of that size.
IrFunction *kernel_for_copying(Session *session, uint32_t unit_bytes, uint32_t rank);

#endif
