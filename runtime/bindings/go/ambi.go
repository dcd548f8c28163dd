// Package ambi compiles Ambi kernels and runs them on CUDA, HIP, OpenCL and CPUs.
//
// Every type may be used from several goroutines at once. Close frees an object now; one that is
// never closed is freed by the garbage collector. Either may happen in any order.
package ambi

/*
#cgo linux LDFLAGS: -lm -ldl -pthread
#include <ambi.h>
*/
import "C"

import (
	"errors"
	"fmt"
)

// Version is the release of the library in use.
func Version() string { return C.GoString(C.ambi_version()) }

// Status tells one kind of [Error] from another.
type Status int

// The kinds of error, as in the C API.
const (
	StatusCompile     Status = C.AMBI_ERROR_COMPILE     // the source has a mistake
	StatusFault       Status = C.AMBI_ERROR_FAULT       // running code faulted
	StatusRefused     Status = C.AMBI_ERROR_REFUSED     // the arguments do not suit the entry
	StatusUsage       Status = C.AMBI_ERROR_USAGE       // a call broke a rule of the interface
	StatusNotFound    Status = C.AMBI_ERROR_NOT_FOUND   // there is no such entry
	StatusUnsupported Status = C.AMBI_ERROR_UNSUPPORTED // the device cannot do it
	StatusNoDevice    Status = C.AMBI_ERROR_NO_DEVICE   // the device or its driver is not there
	StatusDevice      Status = C.AMBI_ERROR_DEVICE      // a driver failed
	StatusMemory      Status = C.AMBI_ERROR_MEMORY      // the host or the device is out of memory
	StatusFile        Status = C.AMBI_ERROR_FILE        // a file could not be read
	StatusInternal    Status = C.AMBI_ERROR_INTERNAL    // a bug in Ambi
	StatusInterrupted Status = C.AMBI_ERROR_INTERRUPTED // the context was done
)

// Error is a failure with Ambi's whole message, which may have several lines.
type Error struct {
	Status  Status
	Message string
}

func (e *Error) Error() string { return e.Message }

// ErrClosed is wrapped by the error from using something that has been closed.
var ErrClosed = errors.New("closed")

func refuse(format string, values ...any) error {
	return &Error{StatusRefused, "error: " + fmt.Sprintf(format, values...)}
}

func try(call func(failure **C.ambi_error) C.ambi_status) error {
	var failure *C.ambi_error
	status := call(&failure)
	if status == C.AMBI_OK {
		return nil
	}
	defer C.ambi_error_release(failure)
	return &Error{Status(status), C.GoString(C.ambi_error_message(failure))}
}
