// Definite initialization of shared memory.
#ifndef AMBI_ANALYSIS_INITIALIZATION_H
#define AMBI_ANALYSIS_INITIALIZATION_H

#include "ir/ir.h"

// Whether `function`, which declares the `shared` array, is proved to read only elements that it
// has written before a barrier. It uses the marks of range analysis, if there are any. `kernel` is
// the function or a caller of it.
bool shared_is_written_first(Session *session, const IrFunction *function, const IrVar *array,
                             const IrFunction *kernel, uint32_t warp);

#endif
