// The scheduler: decides which thread takes which of a kernel's indexes, and how it moves memory.
#ifndef AMBI_SCHEDULE_SCHEDULE_H
#define AMBI_SCHEDULE_SCHEDULE_H

#include "optimize/optimize.h"
#include "schedule/decisions.h"

Premises variant_premises(Variant variant, const Target *target);

// Optimizes and rewrites the unit, and leaves it marked by range analysis. If the options ask
// for none of that, it only chooses the groups' shape.
Schedule schedule_kernel(KernelUnit *unit, const Target *target, const Options *options,
                         Variant variant);

#endif
