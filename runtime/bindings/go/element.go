// Go's types as Ambi sees them.

package ambi

// #include <ambi.h>
import "C"

import (
	"reflect"
	"sync"
)

// Float16 holds the bits of an `f16`.
type Float16 uint16

// BFloat16 holds the bits of a `bf16`.
type BFloat16 uint16

// Float8E4M3 holds the bits of an `f8e4m3`.
type Float8E4M3 uint8

// Float8E5M2 holds the bits of an `f8e5m2`.
type Float8E5M2 uint8

// An element is a type that holds no pointers. Arrays of scalars, which stand for vectors too, are
// the scalar and their axes; any other type that has parts is a struct.
type element struct {
	name   string
	kind   C.ambi_kind
	size   uintptr
	axes   []int
	fields []field // of a struct
}

// A field is one scalar, at any depth of a struct.
type field struct {
	kind   C.ambi_kind
	offset uintptr
}

var scalarKinds = map[reflect.Kind]C.ambi_kind{
	reflect.Bool: C.AMBI_BOOL, reflect.Float32: C.AMBI_F32, reflect.Float64: C.AMBI_F64,
	reflect.Int8: C.AMBI_I8, reflect.Int16: C.AMBI_I16, reflect.Int32: C.AMBI_I32,
	reflect.Int64: C.AMBI_I64, reflect.Uint8: C.AMBI_U8, reflect.Uint16: C.AMBI_U16,
	reflect.Uint32: C.AMBI_U32, reflect.Uint64: C.AMBI_U64,
}

var elements sync.Map // from reflect.Type to *element

func elementOf(t reflect.Type) (*element, error) {
	if known, ok := elements.Load(t); ok {
		return known.(*element), nil
	}
	e := &element{name: t.String(), kind: C.AMBI_STRUCT, size: t.Size()}
	var axes []int
	inner := plain(t)
	for ; inner.Kind() == reflect.Array; inner = plain(inner.Elem()) {
		axes = append(axes, inner.Len())
	}
	if kind := scalarKind(inner); kind != C.AMBI_NONE {
		e.kind, e.axes = kind, axes
	} else if inner.Kind() == reflect.Slice {
		return nil, refuse("elements of type %s are not contiguous: pass one flat slice to ambi.Shaped", t)
	} else if err := e.gather(t, 0); err != nil {
		return nil, err
	}
	known, _ := elements.LoadOrStore(t, e)
	return known.(*element), nil
}

// plain spells a complex number as two lanes, and int and uint with their widths.
func plain(t reflect.Type) reflect.Type {
	switch kind := t.Kind(); {
	case kind == reflect.Complex64:
		return reflect.TypeFor[[2]float32]()
	case kind == reflect.Complex128:
		return reflect.TypeFor[[2]float64]()
	case kind == reflect.Int && t.Size() == 8:
		return reflect.TypeFor[int64]()
	case kind == reflect.Uint && t.Size() == 8:
		return reflect.TypeFor[uint64]()
	}
	return t
}

func scalarKind(t reflect.Type) C.ambi_kind {
	switch t {
	case reflect.TypeFor[Float16]():
		return C.AMBI_F16
	case reflect.TypeFor[BFloat16]():
		return C.AMBI_BF16
	case reflect.TypeFor[Float8E4M3]():
		return C.AMBI_F8E4M3
	case reflect.TypeFor[Float8E5M2]():
		return C.AMBI_F8E5M2
	}
	return scalarKinds[t.Kind()]
}

func (e *element) gather(t reflect.Type, offset uintptr) (err error) {
	switch t = plain(t); {
	case scalarKind(t) != C.AMBI_NONE:
		e.fields = append(e.fields, field{scalarKind(t), offset})
	case t.Kind() == reflect.Array:
		for i := 0; i < t.Len() && err == nil; i++ {
			err = e.gather(t.Elem(), offset+uintptr(i)*t.Elem().Size())
		}
	case t.Kind() == reflect.Struct:
		for i := 0; i < t.NumField() && err == nil; i++ {
			err = e.gather(t.Field(i).Type, offset+t.Field(i).Offset)
		}
	default:
		err = refuse("%s cannot go to a device: only numbers, bools, arrays and structs of them can", e.name)
	}
	return err
}

// fieldsOf adds those of one of Ambi's types.
func fieldsOf(t *C.ambi_type, offset uintptr, fields []field) []field {
	if kind := C.ambi_type_kind(t); kind < C.AMBI_VECTOR || kind > C.AMBI_STRUCT {
		return append(fields, field{kind, offset})
	}
	for i := range C.ambi_type_part_count(t) {
		fields = fieldsOf(C.ambi_type_part(t, i), offset+uintptr(C.ambi_type_part_offset(t, i)), fields)
	}
	return fields
}
