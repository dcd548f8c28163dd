// Keeps the caller's floating-point environment (rounding, flushing of subnormals, traps) out of
// Ambi, and Ambi's out of the caller's.
//
// Each public function that may compute, or start a driver's threads, does so between the two
// calls. It leaves before a callback, and enters again after it.
#ifndef AMBI_BASE_FLOATS_H
#define AMBI_BASE_FLOATS_H

#include <fenv.h>
#include <stdbool.h>

typedef struct {
    bool is_saved; // in `whole`; else it was the default but for its flags
    unsigned control;
    int flags;
    fenv_t whole;
} CallersFloats;

void floats_enter(CallersFloats *callers);
void floats_leave(const CallersFloats *callers);

// Enters for the rest of the block, which no `longjmp` may leave.
#define DEFAULT_FLOATS(callers)                                                                    \
    __attribute__((cleanup(floats_leave))) CallersFloats callers;                                  \
    floats_enter(&(callers))

#endif
