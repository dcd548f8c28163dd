// Switches between the caller's floating-point environment and the default one.
#include "base/floats.h"

#ifdef __x86_64__
#include <xmmintrin.h>

enum { MXCSR_DEFAULT = 0x1F80, MXCSR_FLAGS = 0x3F };

// Saving the whole environment is slow only here, where it takes in the x87's.
static bool note_if_default(CallersFloats *callers) {
    callers->control = _mm_getcsr();
    callers->flags = fetestexcept(FE_ALL_EXCEPT);
    return (callers->control & ~MXCSR_FLAGS) == MXCSR_DEFAULT && fegetround() == FE_TONEAREST;
}

static void restore_default(const CallersFloats *callers) {
    if (_mm_getcsr() != callers->control)
        _mm_setcsr(callers->control);
    const int raised = fetestexcept(FE_ALL_EXCEPT) & ~callers->flags;
    if (raised)
        (void)feclearexcept(raised);
}
#else
#define note_if_default(callers) false
#define restore_default(callers) (void)0
#endif

void floats_enter(CallersFloats *callers) {
    callers->is_saved = !note_if_default(callers);
    if (callers->is_saved) {
        (void)fegetenv(&callers->whole);
        (void)fesetenv(FE_DFL_ENV);
    }
}

void floats_leave(const CallersFloats *callers) {
    if (callers->is_saved)
        (void)fesetenv(&callers->whole);
    else
        restore_default(callers);
}
