// Package ambi compiles Ambi kernels and runs them on CUDA and OpenCL devices.
//
// Every type may be used from several goroutines at once. Close frees an object now; one that is
// never closed is freed by the garbage collector. Either may happen in any order.
package ambi

/*
#cgo LDFLAGS: -lm -ldl -pthread
#include <ambi.h>
*/
import "C"

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"unsafe"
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

// A scope keeps what one call into C needs until that call is over.
type scope struct {
	pinner   runtime.Pinner
	releases []func()
}

func (s *scope) end() {
	for _, release := range s.releases {
		release()
	}
	s.pinner.Unpin()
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

func (s *scope) text(text string) (*C.char, error) {
	if strings.IndexByte(text, 0) >= 0 {
		return nil, refuse("%q holds a NUL character", text)
	}
	bytes := append([]byte(text), 0)
	s.pinner.Pin(&bytes[0])
	return (*C.char)(unsafe.Pointer(&bytes[0])), nil
}

// A handle owns one reference to an object of the C library.
type handle[T comparable] struct {
	mutex   sync.Mutex
	pointer T
	noun    string
	retain  func(T)
	release func(T)
}

func own[T comparable](pointer T, noun string, retain, release func(T)) *handle[T] {
	h := &handle[T]{pointer: pointer, noun: noun, retain: retain, release: release}
	runtime.SetFinalizer(h, (*handle[T]).close)
	return h
}

// borrow gives the scope a reference of its own, so that a Close meanwhile is harmless.
func (h *handle[T]) borrow(s *scope) (T, error) {
	var none T
	if h == nil {
		return none, &Error{StatusUsage, "error: a zero value is not a device, program, entry or buffer"}
	}
	h.mutex.Lock()
	defer h.mutex.Unlock()
	pointer := h.pointer
	if pointer == none {
		return none, fmt.Errorf("error: the %s is %w", h.noun, ErrClosed)
	}
	h.retain(pointer)
	s.releases = append(s.releases, func() { h.release(pointer) })
	return pointer, nil
}

// use makes a call that needs this object alone.
func (h *handle[T]) use(call func(pointer T, failure **C.ambi_error) C.ambi_status) error {
	var s scope
	defer s.end()
	pointer, err := h.borrow(&s)
	if err != nil {
		return err
	}
	return try(func(failure **C.ambi_error) C.ambi_status { return call(pointer, failure) })
}

func (h *handle[T]) close() {
	if h == nil {
		return
	}
	h.mutex.Lock()
	pointer := h.pointer
	h.pointer = *new(T)
	h.mutex.Unlock()
	h.release(pointer)
}
