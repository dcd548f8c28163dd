// How long C's objects and Go's memory live.

package ambi

// #include <ambi.h>
import "C"

import (
	"fmt"
	"runtime"
	"strings"
	"sync"
	"unsafe"
)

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
		return none, &Error{StatusUsage, "error: a zero value is no object of Ambi's"}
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
