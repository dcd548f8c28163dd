// Launches a kernel on arguments that are not contiguous.
#ifndef AMBI_CORE_STRIDED_H
#define AMBI_CORE_STRIDED_H

#include "core/launch.h"

// Their overlaps have been checked.
ambi_status strided_launch(const Launch *launch, ambi_error **error);

#endif
