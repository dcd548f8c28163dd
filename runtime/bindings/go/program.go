// Calling and launching a program's entries.

package ambi

// #include <ambi.h>
import "C"

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"unsafe"
)

// Program is compiled source, for one device.
type Program struct {
	handle   *handle[*C.ambi_program]
	device   *handle[*C.ambi_device]
	warnings []string
	matched  sync.Map // the forms of the calls whose structs have been found right
}

func newProgram(program *C.ambi_program, device *C.ambi_device) *Program {
	p := &Program{device: ownDevice(C.ambi_device_retain(device))}
	for w := C.ambi_program_warnings(program); w != nil; w = C.ambi_diagnostic_next(w) {
		p.warnings = append(p.warnings, C.GoString(C.ambi_diagnostic_render(w, C.AMBI_STYLE_PLAIN)))
	}
	p.handle = own(program, "program",
		func(program *C.ambi_program) { C.ambi_program_retain(program) },
		func(program *C.ambi_program) { C.ambi_program_release(program) })
	return p
}

// Warnings gives what the compiler warned of.
func (p *Program) Warnings() []string { return slices.Clone(p.warnings) }

// Close lets go of the program. Entries that were prepared from it go on working.
func (p *Program) Close() error {
	p.handle.close()
	p.device.close()
	return nil
}

// request is a call by name, in C's terms.
type request struct {
	device  *C.ambi_device
	program *C.ambi_program
	entry   *C.char
	arguments
}

func (p *Program) request(s *scope, entry string, args []any) (r request, err error) {
	if r.program, err = p.handle.borrow(s); err != nil {
		return r, err
	}
	if r.device, err = p.device.borrow(s); err != nil {
		return r, err
	}
	if r.entry, err = s.text(entry); err != nil {
		return r, err
	}
	r.arguments, err = s.arguments(args)
	return r, err
}

// Call runs an entry and waits for it. The entry is a name, or a spelling such as "sort[u32]".
//
// An argument is a number, a bool, a struct or an array; a slice of those, or a pointer to one,
// which is moved to the device and back as its parameter's mode requires; a [*Buffer]; an [Arg];
// or nil, for an `out` that is not wanted.
func (p *Program) Call(entry string, args ...any) error {
	return p.CallContext(context.Background(), entry, args...)
}

// CallContext is [Program.Call], but stops a host function, or a kernel on sim, once the context is
// done. The error then wraps the context's, and slices are as they were.
func (p *Program) CallContext(ctx context.Context, entry string, args ...any) error {
	var s scope
	defer s.end()
	r, err := p.request(&s, entry, args)
	if err != nil {
		return err
	}
	if err = p.matchStructs(entry, &r, args); err != nil {
		return err
	}
	return s.tryUntil(ctx, func(failure **C.ambi_error) C.ambi_status {
		return C.ambi_call(r.device, r.program, r.entry, r.first(), r.count(), failure)
	})
}

// Result calls a host function as [Program.Call] does, and gives the value that it returns.
func Result[T any](p *Program, entry string, args ...any) (T, error) {
	return ResultContext[T](context.Background(), p, entry, args...)
}

// ResultContext is [Result] with a context, as for [Program.CallContext].
func ResultContext[T any](ctx context.Context, p *Program, entry string, args ...any) (T, error) {
	var result T
	err := p.CallContext(ctx, entry, append(slices.Clip(args), Named("result", &result))...)
	return result, err
}

// Only a prepared entry tells its fields, so each form of a call with structs costs one, the first
// time. Any argument's type may decide those of a generic struct.
func (p *Program) matchStructs(name string, r *request, args []any) error {
	if !slices.ContainsFunc(r.given, Arg.isStruct) {
		return nil
	}
	form := []byte(name)
	for _, arg := range r.given {
		form = fmt.Appendf(form, " %q %p %d %d", arg.name, arg.element, arg.raw._type, len(arg.shape))
	}
	if _, known := p.matched.Load(string(form)); known {
		return nil
	}
	entry, err := p.Prepare(name, args...)
	if err != nil {
		return err
	}
	defer entry.Close()
	if err = entry.matchStructs(r.given); err == nil {
		p.matched.Store(string(form), true)
	}
	return err
}

// Entry is a kernel or host function whose compile-time arguments are settled.
type Entry struct {
	handle     *handle[*C.ambi_entry]
	parameters []parameter
	stream     *Stream
}

type parameter struct {
	name, typeName string
	fields         []field
}

// Prepare checks an entry once for many launches. Its type parameters are inferred from args, which
// may be left out if there are none to infer.
func (p *Program) Prepare(entry string, args ...any) (*Entry, error) {
	var s scope
	defer s.end()
	r, err := p.request(&s, entry, args)
	if err != nil {
		return nil, err
	}
	var prepared *C.ambi_entry
	err = try(func(failure **C.ambi_error) C.ambi_status {
		return C.ambi_entry_prepare(r.device, r.program, r.entry, r.first(), r.count(), &prepared, failure)
	})
	if err != nil {
		return nil, err
	}
	e := &Entry{parameters: parametersOf(C.ambi_entry_signature(prepared))}
	e.handle = own(prepared, "entry",
		func(entry *C.ambi_entry) { C.ambi_entry_retain(entry) },
		func(entry *C.ambi_entry) { C.ambi_entry_release(entry) })
	return e, nil
}

func parametersOf(signature *C.ambi_signature) []parameter {
	var parameters []parameter
	for i := range C.ambi_signature_parameter_count(signature) {
		t := C.ambi_signature_parameter_type(signature, i)
		name := C.GoString(C.ambi_signature_parameter_name(signature, i))
		parameters = append(parameters, parameter{name, C.GoString(C.ambi_type_name(t)), fieldsOf(t, 0, nil)})
	}
	return parameters
}

// The library checks a struct's size, and this its fields.
func (e *Entry) matchStructs(given []Arg) error {
	for i, arg := range given {
		if !arg.isStruct() {
			continue
		}
		for j, p := range e.parameters {
			isMeant := arg.name == p.name || arg.name == "" && i == j
			if isMeant && !slices.Equal(arg.element.fields, p.fields) {
				return refuse("the argument `%s` is of %s, whose fields are not those of %s",
					p.name, arg.element.name, p.typeName)
			}
		}
	}
	return nil
}

// On gives the same entry, whose calls and launches go to that stream. Closing one closes both.
func (e *Entry) On(stream *Stream) *Entry { return &Entry{e.handle, e.parameters, stream} }

// Call is [Program.Call] for this entry.
func (e *Entry) Call(args ...any) error { return e.CallContext(context.Background(), args...) }

// CallContext is [Program.CallContext] for this entry.
func (e *Entry) CallContext(ctx context.Context, args ...any) error {
	return e.run(ctx, args, func(entry *C.ambi_entry, stream *C.ambi_stream, a arguments, failure **C.ambi_error) C.ambi_status {
		return C.ambi_entry_call(entry, stream, a.first(), a.count(), failure)
	})
}

// Launch queues the entry and does not wait, so every array must be a [*Buffer]. A fault is reported
// by whatever next waits for its stream: [Device.Wait], [Stream.Wait], [Buffer.Read] or a call.
func (e *Entry) Launch(args ...any) error { return e.LaunchContext(context.Background(), args...) }

// LaunchContext is [Entry.Launch] with a context, as for [Program.CallContext]. What has been queued
// still runs.
func (e *Entry) LaunchContext(ctx context.Context, args ...any) error {
	return e.run(ctx, args, func(entry *C.ambi_entry, stream *C.ambi_stream, a arguments, failure **C.ambi_error) C.ambi_status {
		return C.ambi_entry_launch(entry, stream, a.first(), a.count(), failure)
	})
}

func (e *Entry) run(ctx context.Context, args []any, run func(*C.ambi_entry, *C.ambi_stream, arguments, **C.ambi_error) C.ambi_status) error {
	var s scope
	defer s.end()
	entry, err := e.handle.borrow(&s)
	if err != nil {
		return err
	}
	stream, err := e.stream.borrow(&s)
	if err != nil {
		return err
	}
	a, err := s.arguments(args)
	if err != nil {
		return err
	}
	if err = e.matchStructs(a.given); err != nil {
		return err
	}
	return s.tryUntil(ctx, func(failure **C.ambi_error) C.ambi_status { return run(entry, stream, a, failure) })
}

// Close lets go of the entry. Launches that are queued still run.
func (e *Entry) Close() error {
	e.handle.close()
	return nil
}

// arguments are those of one call, as Go and as C see them.
type arguments struct {
	given []Arg
	raw   []C.ambi_arg
}

func (a arguments) first() *C.ambi_arg { return unsafe.SliceData(a.raw) }
func (a arguments) count() C.size_t    { return C.size_t(len(a.raw)) }

func (s *scope) arguments(args []any) (a arguments, err error) {
	a = arguments{make([]Arg, len(args)), make([]C.ambi_arg, len(args))}
	for i, value := range args {
		a.given[i] = argOf(value)
		if a.raw[i], err = a.given[i].lower(s); err != nil {
			break
		}
	}
	return a, err
}
