// Stopping a call when its context is done.

package ambi

/*
#include <ambi.h>

// The library asks on the thread that made the call, so each call has a flag of its own.
static _Thread_local const int32_t *stop;

static int is_stopped(void *context) {
	return stop && __atomic_load_n(stop, __ATOMIC_RELAXED);
}

static void allow_interrupts(ambi_device *device) { ambi_device_set_interrupt(device, is_stopped, NULL); }
static void watch(const int32_t *flag) { stop = flag; }
*/
import "C"

import (
	"context"
	"fmt"
	"runtime"
	"sync/atomic"
)

func allowInterrupts(device *C.ambi_device) { C.allow_interrupts(device) }

// tryUntil is try for a call that may run a host function or sim.
func (s *scope) tryUntil(ctx context.Context, call func(failure **C.ambi_error) C.ambi_status) error {
	if ctx.Done() == nil {
		return try(call)
	}
	if ctx.Err() != nil {
		return interruption(ctx)
	}
	flag := new(int32)
	s.pinner.Pin(flag)
	defer context.AfterFunc(ctx, func() { atomic.StoreInt32(flag, 1) })()
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	C.watch((*C.int32_t)(flag))
	defer C.watch(nil)
	err := try(call)
	if failure, ok := err.(*Error); ok && failure.Status == StatusInterrupted {
		return interruption(ctx)
	}
	return err
}

func interruption(ctx context.Context) error {
	return fmt.Errorf("%w: %w", &Error{StatusInterrupted, "error: interrupted"}, ctx.Err())
}
