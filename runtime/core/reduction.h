// Launches a map kernel that reduces, as the group kernels that do its work.
#ifndef AMBI_CORE_REDUCTION_H
#define AMBI_CORE_REDUCTION_H

#include "core/launch.h"

// `is_done` is false if the kernel is best launched as it is.
ambi_status reduction_launch(const Launch *launch, bool *is_done, ambi_error **error);
// The kernel that would have been built ahead of time for it, which may be itself.
ambi_status reduction_portable(Plan *plan, Kernel *kernel, Kernel **portable, ambi_error **error);

#endif
