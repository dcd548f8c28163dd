// Launches a kernel whose arguments are bound. Once the kernel is built, nothing here allocates.
#ifndef AMBI_CORE_LAUNCH_H
#define AMBI_CORE_LAUNCH_H

#include "core/plan.h"
#include "core/scratch.h"

typedef struct {
    ambi_stream *stream; // locked
    Plan *plan;
    Kernel *kernel;
    const EvalArgument *arguments; // each view's memory is a Block
    const EvalBinding *binding;
    Span where; // for a refusal
    Scratch *scratch;
    const ambi_arg *repeatable; // the caller's, one for each parameter, or NULL
    // If set, it is told whether the code that would run has a check. That is built, and not run.
    bool *may_fault;
    bool is_laid_out; // the kernel is the one for its arguments' layouts
} Launch;

ambi_status launch_kernel(const Launch *launch, ambi_error **error);
// Binds the arguments first, with the sizes that are known already unless that is NULL. It needs no
// `scratch`.
ambi_status launch_unbound(Launch launch, EvalArgument *arguments, const int64_t *sizes,
                           ambi_error **error);

#endif
