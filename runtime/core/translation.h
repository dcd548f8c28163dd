// One checked kernel, lowered and printed for a vendor's compiler.
#ifndef AMBI_CORE_TRANSLATION_H
#define AMBI_CORE_TRANSLATION_H

#include "api/for_runtime.h"
#include "core/failure.h"

// The runtime's own flag of a variant: the kernel may write memory that `is_remote`. It goes with
// the promises alone, and no hint, so that it adds few variants.
enum {
    VARIANT_REMOTE = VARIANT_COUNT,
    KEPT_IF_REMOTE = VARIANT_PROMISES | VARIANT_TALL,
    BUILT_VARIANT_COUNT = VARIANT_REMOTE + KEPT_IF_REMOTE + 1,
};

typedef struct {
    const ambi_program *program;
    const IrFunction *kernel;
    const Target *target;
    Variant variant;
    // The results, in the session.
    LoweredKernel *lowered;
    const char *symbol;
    BuildRequest request;
    const IrFunction *assembly; // one whose `@ptx` the user wrote; or NULL
} Translation;

ambi_status translation_run(Session *session, Translation *translation, ambi_error **error);
// For a failure of the vendor's compiler. It frees `cause`.
ambi_status translation_fail(const Translation *translation, BackendError *cause,
                             ambi_error **error);

#endif
