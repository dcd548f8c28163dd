// Switches between the caller's floating-point environment and the default one.
#include "base/floats.h"

#include "os/os.h"

#ifdef __x86_64__
#include <xmmintrin.h>

enum { MXCSR_DEFAULT = 0x1F80, FLAGS = 0x3F };

// FE_INEXACT and its kin are these very bits.
static int x87_flags(void) {
    unsigned short status;
    __asm__ volatile("fnstsw %0" : "=a"(status));
    return status & FE_ALL_EXCEPT;
}

// Saving the whole environment is slow only here, where it takes in the x87's. The C library's
// conversions to and from text go by the x87's rounding mode.
static bool note_if_default(CallersFloats *callers) {
    unsigned short x87_control;
    __asm__ volatile("fnstcw %0" : "=m"(x87_control));
    callers->control = _mm_getcsr();
    callers->flags = x87_flags();
    return (callers->control & ~FLAGS) == MXCSR_DEFAULT && x87_control == OS_X87_CONTROL;
}

static void restore_default(const CallersFloats *callers) {
    const int raised = x87_flags() & ~callers->flags;
    if (raised)
        (void)feclearexcept(raised);
    if (_mm_getcsr() != callers->control)
        _mm_setcsr(callers->control);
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
