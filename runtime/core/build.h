// Builds the variants of a plan's kernels, each when a launch first needs it.
#ifndef AMBI_CORE_BUILD_H
#define AMBI_CORE_BUILD_H

#include "core/plan.h"

ambi_status build_missing(Plan *plan, Kernel *kernel, Variant variant, const Build **build,
                          ambi_error **error);
// Whether it runs from attached binaries, so that nothing derived from it should need a compiler.
ambi_status build_is_ahead(Plan *plan, Kernel *kernel, bool *is_ahead, ambi_error **error);
void build_free(Build *build);
// Refuses a group that needs more shared memory than the device has.
ambi_status build_check_shared(const Build *build, uint64_t sized_bytes, Span where,
                               ambi_error **error);

static inline ambi_status build_find(Plan *plan, Kernel *kernel, Variant variant,
                                     const Build **build, ambi_error **error) {
    *build = atomic_load_explicit(&kernel->builds[variant], memory_order_acquire);
    return *build ? AMBI_OK : build_missing(plan, kernel, variant, build, error);
}

#endif
