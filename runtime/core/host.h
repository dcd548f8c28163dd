// Runs a host function on a stream.
#ifndef AMBI_CORE_HOST_H
#define AMBI_CORE_HOST_H

#include "core/plan.h"

// The stream is locked, and the arguments are bound. Each view's memory is a Block.
ambi_status host_run(ambi_stream *stream, Plan *plan, const EvalArgument *arguments,
                     const EvalBinding *binding, void *result, const ambi_arg *repeatable,
                     ambi_error **error);

#endif
