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
} Launch;

ambi_status launch_kernel(const Launch *launch, ambi_error **error);
// Whether the code that launch_kernel would run has a check. It builds that code, and runs nothing.
ambi_status launch_may_fault(const Launch *launch, bool *may_fault, ambi_error **error);

#endif
