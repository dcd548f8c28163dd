// Go's values as arguments.

package ambi

// #include <ambi.h>
import "C"

import (
	"math"
	"math/big"
	"reflect"
	"slices"
	"unsafe"
)

// Arg is an argument with a name, a shape or other qualities. A mistake in making one is reported
// by the call that gets it.
type Arg struct {
	raw     C.ambi_arg
	name    string
	element *element // of memory
	shape   []int    // without the element's axes
	strides []int    // in bytes; nil unless it is from Strided
	buffer  *handle[*C.ambi_buffer]
	err     error
}

// Named gives an argument, or a size that no input fixes, by name. Such arguments come last.
func Named(name string, value any) Arg {
	arg := argOf(value)
	arg.name = name
	return arg
}

// Shaped gives a slice or a buffer a row-major shape, which must have just as many elements.
func Shaped(array any, shape ...int) Arg {
	arg := wholeArray(array)
	switch {
	case arg.err != nil:
	case product(shape).Cmp(product(arg.shape)) != 0:
		arg.err = refuse("the shape %v does not suit %v elements", shape, product(arg.shape))
	default:
		arg.shape = slices.Clone(shape)
	}
	return arg
}

// Strided gives a view of a slice or a buffer, whose element (i, j, ...) is the one at
// offset + i*strides[0] + j*strides[1] + ... A stride may be negative, or 0 for an `in` parameter.
func Strided(array any, offset int, shape, strides []int) Arg {
	arg := wholeArray(array)
	if arg.err == nil {
		arg.err = checkReach(product(arg.shape), offset, shape, strides)
	}
	if arg.err != nil {
		return arg
	}
	arg.shape, arg.strides = slices.Clone(shape), make([]int, len(shape))
	if slices.Contains(shape, 0) {
		return arg
	}
	size := int(arg.element.size)
	for axis, length := range shape {
		if length > 1 {
			arg.strides[axis] = strides[axis] * size
		}
	}
	if arg.raw.kind == C.AMBI_ARG_BUFFER {
		arg.raw.offset = C.uint64_t(offset * size)
	} else if arg.raw.data != nil {
		arg.raw.data = unsafe.Add(arg.raw.data, offset*size)
	}
	return arg
}

func wholeArray(array any) Arg {
	arg := argOf(array)
	if arg.err == nil && (arg.element == nil || arg.strides != nil) {
		arg.err = refuse("only a slice or a buffer can be given a shape, and not a strided view")
	}
	return arg
}

func checkReach(count *big.Int, offset int, shape, strides []int) error {
	if len(shape) != len(strides) || slices.ContainsFunc(shape, func(n int) bool { return n < 0 }) {
		return refuse("each axis needs a stride, and a length of 0 or more")
	}
	low, high := big.NewInt(int64(offset)), big.NewInt(int64(offset))
	for axis, length := range shape {
		if span := product([]int{strides[axis], length - 1}); span.Sign() < 0 {
			low.Add(low, span)
		} else {
			high.Add(high, span)
		}
	}
	if !slices.Contains(shape, 0) && (low.Sign() < 0 || high.Cmp(count) >= 0) {
		return refuse("the view reaches from element %v to %v, outside its %v", low, high, count)
	}
	return nil
}

// ReadOnly marks a slice or a buffer so that a parameter that may write to it refuses it.
func ReadOnly(array any) Arg {
	arg := argOf(array)
	arg.raw.flags |= C.AMBI_READ_ONLY
	return arg
}

func product(shape []int) *big.Int {
	total := big.NewInt(1)
	for _, length := range shape {
		total.Mul(total, big.NewInt(int64(length)))
	}
	return total
}

// viewer is any instance of Buffer.
type viewer interface{ view() Arg }

func argOf(value any) Arg {
	switch value := value.(type) {
	case nil:
		return Arg{}
	case Arg:
		return value
	case viewer:
		return value.view()
	case Float16, BFloat16, Float8E4M3, Float8E5M2:
		return copied(reflect.ValueOf(value))
	}
	switch v := reflect.ValueOf(value); {
	case v.Kind() == reflect.Slice:
		return host(v.Type().Elem(), v.UnsafePointer(), v.Len())
	case v.Kind() == reflect.Pointer:
		return host(v.Type().Elem(), v.UnsafePointer())
	case v.Kind() == reflect.Bool && v.Bool():
		return Arg{raw: C.ambi_bool(1)}
	case v.Kind() == reflect.Bool:
		return Arg{raw: C.ambi_bool(0)}
	case v.CanInt():
		return number(C.ambi_int(C.int64_t(v.Int())), v)
	case v.CanUint():
		return number(C.ambi_uint(C.uint64_t(v.Uint())), v)
	case v.CanFloat():
		return number(C.ambi_float(C.double(widen(v))), v)
	default:
		return copied(v)
	}
}

func number(raw C.ambi_arg, v reflect.Value) Arg {
	raw._type = C.uint32_t(scalarKind(plain(v.Type())))
	return Arg{raw: raw}
}

// C code can make a thread read a subnormal float32 as zero, so one is widened from its bits.
func widen(v reflect.Value) float64 {
	if v.Kind() == reflect.Float32 {
		if bits := *(*uint32)(copied(v).raw.data); bits&0x7f800000 == 0 {
			return math.Copysign(float64(bits&0x7fffff)*0x1p-149, float64(int32(bits)))
		}
	}
	return v.Float()
}

// What was written to a copy would be lost, so it is read-only.
func copied(v reflect.Value) Arg {
	pointer := reflect.New(v.Type())
	pointer.Elem().Set(v)
	return ReadOnly(host(v.Type(), pointer.UnsafePointer()))
}

func host(t reflect.Type, data unsafe.Pointer, shape ...int) Arg {
	element, err := elementOf(t)
	raw := C.ambi_arg{kind: C.AMBI_ARG_HOST, data: data}
	return Arg{raw: raw, element: element, shape: shape, err: err}
}

func (a Arg) isStruct() bool { return a.element != nil && a.element.kind == C.AMBI_STRUCT }

// lower gives the argument as C takes it, valid until the scope ends.
func (a Arg) lower(s *scope) (raw C.ambi_arg, err error) {
	raw, err = a.raw, a.err
	if err == nil && a.name != "" {
		raw.name, err = s.text(a.name)
	}
	if err == nil && raw.kind == C.AMBI_ARG_BUFFER {
		raw.buffer, err = a.buffer.borrow(s)
	}
	if err != nil || a.element == nil {
		return raw, err
	}
	if raw.data != nil {
		s.pinner.Pin(raw.data)
	}
	shape := slices.Concat(a.shape, a.element.axes)
	if len(shape) > C.AMBI_MAX_AXES {
		return raw, refuse("an array may have %d axes, but not %d", C.AMBI_MAX_AXES, len(shape))
	}
	for axis, length := range shape {
		raw.shape[axis] = C.int64_t(length)
	}
	raw.rank = C.uint32_t(len(shape))
	raw._type = C.uint32_t(a.element.kind)
	raw.element_size = C.uint64_t(a.element.size)
	if len(a.strides) > 0 {
		raw = C.ambi_strided(raw, a.lowerStrides(s))
	}
	return raw, nil
}

// lowerStrides adds those of the element's own axes.
func (a Arg) lowerStrides(s *scope) *C.int64_t {
	var strides []C.int64_t
	for _, stride := range a.strides {
		strides = append(strides, C.int64_t(stride))
	}
	size := int(a.element.size)
	for _, length := range a.element.axes {
		size /= max(length, 1)
		strides = append(strides, C.int64_t(size))
	}
	s.pinner.Pin(&strides[0])
	return &strides[0]
}
