// Public errors from what back ends and the interpreter report.
#ifndef AMBI_CORE_FAILURE_H
#define AMBI_CORE_FAILURE_H

#include "api/for_runtime.h"
#include "backends/backend.h"

// Returns from the calling function unless the call succeeds.
#define TRY(call)                                                                                  \
    do {                                                                                           \
        const ambi_status tried = (call);                                                          \
        if (tried != AMBI_OK)                                                                      \
            return tried;                                                                          \
    } while (0)

// These two free what they are given.
ambi_status fail_backend(ambi_error **error, BackendError *cause);
// `call`, if it is a place, is the host function's launch that was refused.
ambi_status fail_evaluation(ambi_error **error, ambi_status status, EvalFailure *failure,
                            Span call);

// Inline, so that an analyzer sees that it never gives AMBI_OK.
static inline ambi_status fail_null(ambi_error **error, const char *what) {
    (void)api_fail(error, AMBI_ERROR_USAGE, "%s is NULL", what);
    return AMBI_ERROR_USAGE;
}

// Hands a finished error to the caller.
ambi_status fail_again(ambi_error **error, ambi_error *made);

static inline ambi_status backend_outcome(bool succeeded, BackendError *cause, ambi_error **error) {
    return succeeded ? AMBI_OK : fail_backend(error, cause);
}

#endif
