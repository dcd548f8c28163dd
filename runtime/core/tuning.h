// The values chosen for entries' @tune parameters, and their file.
#ifndef AMBI_CORE_TUNING_H
#define AMBI_CORE_TUNING_H

#include "core/plan.h"

// A reference to what the device applies, or NULL.
ambi_tuning *tuning_of(ambi_device *device);
// Inside a step of the plan's session: puts the chosen values in its request. False if there are
// none.
bool tuning_apply(Plan *plan);

#endif
