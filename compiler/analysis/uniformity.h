// Refuses group and warp operations that only some threads can reach.
#ifndef AMBI_ANALYSIS_UNIFORMITY_H
#define AMBI_ANALYSIS_UNIFORMITY_H

#include "ir/ir.h"

// Reports each such operation in a checked group kernel or in what it calls.
void uniformity_check(Session *session, IrFunction *kernel, const Target *target);

#endif
