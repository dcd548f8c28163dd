// Memory that stays on a device.

package ambi

/*
#include <ambi.h>

// Given a `void *`, cgo would reject a slice of an array that lies beside pointers in a struct.
static ambi_status write_all(ambi_buffer *buffer, const char *from, ambi_stream *stream, ambi_error **error) {
	return ambi_buffer_write(buffer, 0, from, ambi_buffer_size(buffer), stream, error);
}

static ambi_status read_all(ambi_buffer *buffer, char *to, ambi_stream *stream, ambi_error **error) {
	return ambi_buffer_read(buffer, 0, to, ambi_buffer_size(buffer), stream, error);
}
*/
import "C"

import (
	"math"
	"reflect"
	"unsafe"
)

// Buffer is an array in a device's memory.
type Buffer[T any] struct {
	handle  *handle[*C.ambi_buffer]
	element *element
	length  int
	stream  *Stream
}

// NewBuffer makes a buffer of zeros.
func NewBuffer[T any](d *Device, length int) (*Buffer[T], error) {
	element, err := elementOf(reflect.TypeFor[T]())
	if err != nil {
		return nil, err
	}
	if length < 0 || length > math.MaxInt/max(int(element.size), 1) {
		return nil, refuse("a buffer cannot have %d elements", length)
	}
	b := &Buffer[T]{element: element, length: length}
	var buffer *C.ambi_buffer
	err = d.handle.use(func(device *C.ambi_device, failure **C.ambi_error) C.ambi_status {
		return C.ambi_buffer_create(device, b.size(), &buffer, failure)
	})
	if err != nil {
		return nil, err
	}
	b.handle = own(buffer, "buffer",
		func(buffer *C.ambi_buffer) { C.ambi_buffer_retain(buffer) },
		func(buffer *C.ambi_buffer) { C.ambi_buffer_release(buffer) })
	return b, nil
}

// Upload makes a buffer that holds a copy of the values.
func Upload[T any](d *Device, values []T) (*Buffer[T], error) {
	b, err := NewBuffer[T](d, len(values))
	if err != nil {
		return nil, err
	}
	if err = b.Write(values); err == nil {
		err = d.outwait() // any stream may use it next
	}
	if err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}

// On gives the same buffer, cleared, written and read on that stream. Closing one closes both.
func (b *Buffer[T]) On(stream *Stream) *Buffer[T] {
	return &Buffer[T]{b.handle, b.element, b.length, stream}
}

// Len is the number of elements.
func (b *Buffer[T]) Len() int { return b.length }

func (b *Buffer[T]) size() C.uint64_t {
	return C.uint64_t(uintptr(b.length) * reflect.TypeFor[T]().Size())
}

func (b *Buffer[T]) view() Arg {
	if b == nil {
		return Arg{err: refuse("a buffer is nil")}
	}
	raw := C.ambi_arg{kind: C.AMBI_ARG_BUFFER}
	return Arg{raw: raw, element: b.element, shape: []int{b.length}, buffer: b.handle}
}

func (b *Buffer[T]) transfer(length int, move func(*C.ambi_buffer, *C.ambi_stream, **C.ambi_error) C.ambi_status) error {
	if length != b.length {
		return refuse("the buffer has %d elements, but the other side has %d", b.length, length)
	}
	var s scope
	defer s.end()
	stream, err := b.stream.borrow(&s)
	if err != nil {
		return err
	}
	return b.handle.use(func(buffer *C.ambi_buffer, failure **C.ambi_error) C.ambi_status {
		return move(buffer, stream, failure)
	})
}

func bytesOf[T any](values []T) *C.char { return (*C.char)(unsafe.Pointer(unsafe.SliceData(values))) }

// Clear sets every element to zero.
func (b *Buffer[T]) Clear() error {
	return b.transfer(b.length, func(buffer *C.ambi_buffer, stream *C.ambi_stream, failure **C.ambi_error) C.ambi_status {
		return C.ambi_buffer_fill(buffer, 0, unsafe.Pointer(new(byte)), 1, b.size(), stream, failure)
	})
}

// Write replaces all the elements. The slice may be changed as soon as it returns.
func (b *Buffer[T]) Write(values []T) error {
	return b.transfer(len(values), func(buffer *C.ambi_buffer, stream *C.ambi_stream, failure **C.ambi_error) C.ambi_status {
		return C.write_all(buffer, bytesOf(values), stream, failure)
	})
}

// ReadInto waits for its stream, and copies all the elements into a slice of the same length.
func (b *Buffer[T]) ReadInto(values []T) error {
	return b.transfer(len(values), func(buffer *C.ambi_buffer, stream *C.ambi_stream, failure **C.ambi_error) C.ambi_status {
		return C.read_all(buffer, bytesOf(values), stream, failure)
	})
}

// Read is [Buffer.ReadInto] with a new slice.
func (b *Buffer[T]) Read() ([]T, error) {
	values := make([]T, b.length)
	if err := b.ReadInto(values); err != nil {
		return nil, err
	}
	return values, nil
}

// CopyFrom replaces all the elements with those of a buffer of the same length, on any device.
func (b *Buffer[T]) CopyFrom(source *Buffer[T]) error {
	var s scope
	defer s.end()
	from, err := source.handle.borrow(&s)
	if err != nil {
		return err
	}
	return b.transfer(source.length, func(to *C.ambi_buffer, stream *C.ambi_stream, failure **C.ambi_error) C.ambi_status {
		return C.ambi_buffer_copy(to, 0, from, 0, b.size(), stream, failure)
	})
}

// Close frees the memory, once the launches that use it have run.
func (b *Buffer[T]) Close() error {
	b.handle.close()
	return nil
}
