// Making programs.

package ambi

// #include <ambi.h>
import "C"

import "unsafe"

// MathMode is how exact floating-point arithmetic is.
type MathMode int

// The math modes of the language.
const (
	MathPrecise      MathMode = C.AMBI_MATH_PRECISE
	MathReproducible MathMode = C.AMBI_MATH_REPRODUCIBLE
	MathFast         MathMode = C.AMBI_MATH_FAST
)

// Option changes how a program is compiled.
type Option struct {
	apply func(*scope, *C.ambi_options) error
}

// WithMath sets the math mode, which is otherwise [MathPrecise].
func WithMath(math MathMode) Option {
	return Option{func(_ *scope, options *C.ambi_options) error {
		C.ambi_options_set_math(options, C.ambi_math(math))
		return nil
	}}
}

// WithInclude adds a folder in which imports are looked for.
func WithInclude(folder string) Option {
	return Option{func(s *scope, options *C.ambi_options) error {
		text, err := s.text(folder)
		if err != nil {
			return err
		}
		return try(func(failure **C.ambi_error) C.ambi_status {
			return C.ambi_options_add_include(options, text, failure)
		})
	}}
}

// WithoutChecks drops the run-time checks of indexes and the like.
func WithoutChecks() Option {
	return Option{func(_ *scope, options *C.ambi_options) error {
		C.ambi_options_set_unchecked(options, 1)
		return nil
	}}
}

func (s *scope) options(chosen []Option) (*C.ambi_options, error) {
	var options *C.ambi_options
	err := try(func(failure **C.ambi_error) C.ambi_status {
		return C.ambi_options_create(&options, failure)
	})
	s.releases = append(s.releases, func() { C.ambi_options_release(options) })
	for _, option := range chosen {
		if err == nil && option.apply != nil {
			err = option.apply(s, options)
		}
	}
	return options, err
}

type compiler func(*C.char, *C.ambi_options, **C.ambi_program, **C.ambi_error) C.ambi_status

// Compile compiles source text, which messages call "<string>".
func (d *Device) Compile(source string, options ...Option) (*Program, error) {
	bytes := append([]byte(source), 0)
	return d.compile("<string>", options,
		func(name *C.char, o *C.ambi_options, p **C.ambi_program, e **C.ambi_error) C.ambi_status {
			return C.ambi_compile_bytes(name, unsafe.Pointer(&bytes[0]), C.size_t(len(source)), o, p, e)
		})
}

// CompileFile compiles a file and those that it imports.
func (d *Device) CompileFile(path string, options ...Option) (*Program, error) {
	return d.compile(path, options,
		func(name *C.char, o *C.ambi_options, p **C.ambi_program, e **C.ambi_error) C.ambi_status {
			return C.ambi_compile_file(name, o, p, e)
		})
}

// Std compiles the standard library.
func (d *Device) Std(options ...Option) (*Program, error) {
	return d.compile("std", options,
		func(_ *C.char, o *C.ambi_options, p **C.ambi_program, e **C.ambi_error) C.ambi_status {
			return C.ambi_compile_std(o, p, e)
		})
}

func (d *Device) compile(name string, chosen []Option, compile compiler) (*Program, error) {
	var s scope
	defer s.end()
	device, err := d.handle.borrow(&s)
	if err != nil {
		return nil, err
	}
	text, err := s.text(name)
	if err != nil {
		return nil, err
	}
	options, err := s.options(chosen)
	if err != nil {
		return nil, err
	}
	var program *C.ambi_program
	err = try(func(failure **C.ambi_error) C.ambi_status {
		return compile(text, options, &program, failure)
	})
	if err != nil {
		return nil, err
	}
	return newProgram(program, device), nil
}
