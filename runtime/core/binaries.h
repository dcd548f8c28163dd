// Kernels built ahead of time, and attached to a program.
#ifndef AMBI_CORE_BINARIES_H
#define AMBI_CORE_BINARIES_H

#include "core/plan.h"

enum { AHEAD_VARIANT_COUNT = 5 };

// The variants that are built ahead, the fastest first. The last is right for any launch.
Variant binaries_variant(const IrFunction *kernel, size_t index);

// Whether the program has any that the plan's device can load.
bool binaries_serve(const Plan *plan);
bool binaries_has_arch(const ambi_program *program, const char *arch);
// What was built from exactly this request, or NULL.
const void *binaries_find(const ambi_program *program, const char *arch,
                          const BuildRequest *request, size_t *size);

#endif
