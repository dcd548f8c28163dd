// Lowered kernels to CUDA or OpenCL C text.
#ifndef AMBI_EMIT_EMIT_H
#define AMBI_EMIT_EMIT_H

#include "lower/lower.h"

// One line of the output, counted from 1, and the source that it came from.
typedef struct {
    uint32_t line;
    Span span;
} EmittedLine;

typedef struct {
    const char *text;
    size_t length;
    const char **symbols;     // the name that each kernel has in the text
    const char **build_flags; // what the vendor's compiler must be given; ends in NULL
    LIST(EmittedLine) lines;
} Emitted;

// One standalone source file. Under session_run_deep. NULL, with an error reported, if the kernels
// need what the target lacks. A function that is_made and has no place in any source must be the
// same in every kernel that has one of its spelling.
Emitted *emit_kernels(Session *session, LoweredKernel *const *kernels, uint32_t count,
                      const Target *target, const Options *options);

// Appends the versioned JSON that tells a host how to launch them without Ambi.
void emit_reflection(Session *session, Text *out, const Emitted *emitted,
                     LoweredKernel *const *kernels, uint32_t count, const Target *target);

#endif
