// The behaviours of ../behaviours.txt, in Go.
package main

// #include <fenv.h>
// #include <locale.h>
// static void odd_float_modes(void) {
// #ifdef __x86_64__
//	__builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0xc040);
// #endif
// }
// static void usual_float_modes(void) { fesetenv(FE_DFL_ENV); }
// #cgo LDFLAGS: -lm
import "C"

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"ambi"
)

type floats = []float32
type ints = []int32

type body struct {
	pos  [3]float32
	id   uint8
	mass float64
}

var (
	path    = os.Getenv("AMBI_BEHAVIOURS")
	device  = get(ambi.Open(""))
	program = get(device.CompileFile(path))
)

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func get[T any](value T, err error) T {
	must(err)
	return value
}

func every(array any, offset, length, stride int) ambi.Arg {
	return ambi.Strided(array, offset, []int{length}, []int{stride})
}

func errorOf[T any](_ T, err error) error { return err }

func equal[T any](got, want T) {
	if !reflect.DeepEqual(got, want) {
		panic(fmt.Sprintf("got %v, not %v", got, want))
	}
}

func fails(err error, status ambi.Status, words ...string) {
	var failure *ambi.Error
	if !errors.As(err, &failure) || failure.Status != status {
		panic(fmt.Sprintf("got %v, not the status %d", err, status))
	}
	for _, word := range words {
		if !strings.Contains(failure.Message, word) {
			panic(fmt.Sprintf("%q is not in: %v", word, err))
		}
	}
}

func refused(err error, words ...string) { fails(err, ambi.StatusRefused, words...) }

// gives calls an entry whose last parameter is an `out`.
func gives[T any](want []T, p *ambi.Program, entry string, args ...any) {
	got := make([]T, len(want))
	must(p.Call(entry, append(args, got)...))
	equal(got, want)
}

func collect() {
	runtime.GC()
	time.Sleep(10 * time.Millisecond)
}

func residentBytes() (pages int) {
	get(fmt.Sscan(string(get(os.ReadFile("/proc/self/statm"))), new(int), &pages))
	return pages * os.Getpagesize()
}

var behaviours = map[string]func(){
	"devices": func() {
		isSim := func(info ambi.DeviceInfo) bool { return info.ID == "sim" }
		equal(slices.ContainsFunc(get(ambi.Devices()), isSim), true)
		sim := get(ambi.Open("sim"))
		equal([]string{sim.Info().ID, sim.FallbackReason()}, []string{"sim", ""})
		fails(errorOf(ambi.Open("no-such")), ambi.StatusNoDevice, "no-such")
		refused(errorOf(ambi.Open("sim\x00x")), "NUL")
	},
	"compile_string": func() {
		gives(ints{7}, get(device.Compile("kernel k(out y: i32[1]) { y[0] = 7; }")), "k")
		err := errorOf(device.Compile("kernel k(out y: i32[1]) {\n    y[0] = oops;\n}"))
		fails(err, ambi.StatusCompile, ":2:", "y[0] = oops;")
	},
	"compile_file": func() {
		options := []ambi.Option{ambi.WithMath(ambi.MathReproducible), ambi.WithoutChecks()}
		gives(floats{9}, get(device.CompileFile(path, options...)), "square", floats{3})
		fails(errorOf(device.CompileFile("missing.ambi")), ambi.StatusFile, "missing.ambi")
	},
	"imports": func() {
		const source = `import "helper.ambi" as helper; kernel k(out y: i32[1]) { y[0] = helper.value(); }`
		for value := range int32(2) {
			folder := get(os.MkdirTemp("", "ambi"))
			defer os.RemoveAll(folder)
			helper := fmt.Sprintf("pub fn value() -> i32 { return %d; }", value+1)
			must(os.WriteFile(filepath.Join(folder, "helper.ambi"), []byte(helper), 0o600))
			must(os.WriteFile(filepath.Join(folder, "main.ambi"), []byte(source), 0o600))
			gives(ints{value + 1}, get(device.CompileFile(filepath.Join(folder, "main.ambi"))), "k")
			gives(ints{value + 1}, get(device.Compile(source, ambi.WithInclude(folder))), "k")
		}
	},
	"call": func() {
		gives(floats{1, 4, 9}, program, "square", floats{1, 2, 3})
		gives(floats{}, program, "square", floats(nil))
	},
	"unknown_entry": func() { fails(program.Call("nothing"), ambi.StatusNotFound, "nothing") },
	"inout": func() {
		y := floats{10, 20, 30}
		must(program.Call("saxpy", 2, floats{1, 2, 3}, ambi.Named("y", y)))
		equal(y, floats{12, 24, 36})
	},
	"sizes": func() {
		gives(ints{0, 1, 2, 3}, program, "ramp")
		must(program.Call("ramp", nil, ambi.Named("n", 4)))
	},
	"matrix": func() {
		gives(ints{6, 15}, program, "row_sums", ambi.Shaped(ints{1, 2, 3, 4, 5, 6}, 2, 3))
		gives(ints{6, 15}, program, "row_sums", [][3]int32{{1, 2, 3}, {4, 5, 6}})
	},
	"generics": func() {
		gives(ints{2, 4}, program, "twice", ints{1, 2})
		gives([]int{2, 4}, program, "twice", []int{1, 2})
		gives(floats{2, 4}, program, "twice", floats{1, 2})
		gives([]ambi.Float16{0x4000}, program, "twice", []ambi.Float16{0x3c00})
		gives(ints{2, 4}, program, "twice[i32]", ints{1, 2})
	},
	"result": func() {
		equal(get(ambi.Result[int64](program, "first_plus", ints{7}, 1<<40)), 1<<40+7)
		refused(errorOf(ambi.Result[float64](program, "first_plus", ints{7}, 1)), "`result`")
	},
	"numbers": func() {
		want := []uint64{255, 1 << 63, math.MaxUint64, 1}
		gives(want, program, "echo", 255, math.MinInt64, uint64(math.MaxUint64), true)
		gives(floats{5}, program, "saxpy", 5.0, floats{1})
		gives(floats{5}, program, "saxpy", 5, floats{1})
	},
	"vectors": func() {
		points := [][3]float32{{0, 0, 0}, {10, 10, 10}}
		must(program.Call("shift", [3]float32{1, 2, 3}, points))
		equal(points, [][3]float32{{1, 2, 3}, {11, 12, 13}})
	},
	"structs": func() {
		bodies := []body{{[3]float32{1, 1, 1}, 1, 1}, {[3]float32{2, 2, 2}, 2, 2}}
		must(program.Call("absorb", body{[3]float32{1, 2, 3}, 4, 0.5}, bodies))
		equal(bodies, []body{{[3]float32{2, 3, 4}, 5, 1.5}, {[3]float32{3, 4, 5}, 6, 2.5}})
		sameSize := make([]struct{ a, b, c float64 }, 1)
		refused(program.Call("absorb", body{}, sameSize), "`bodies`", "fields")
		refused(program.Call("absorb", body{}, make([]struct{ a, b, c *int }, 1)), "cannot go")
	},
	"layouts": func() {
		type inner struct {
			b uint8
			c uint16
		}
		type padded struct {
			a uint8
			inner
			d uint64
		}
		type flat struct {
			a, b uint8
			c    uint16
			d    uint64
		}
		type boxed[T any] struct{ value T }
		gives([]padded{{inner: inner{b: 1}}}, program, "pad")
		refused(program.Call("pad", []flat{{}}), "`p`", "fields")
		gives([]boxed[float32]{{1.5}}, program, "box", float32(1.5))
		refused(program.Call("box", int32(1), []boxed[float32]{{}}), "`boxes`", "fields")
		gives([]boxed[int]{{1}}, program, "box", 1)
	},
	"buffers": func() {
		holder := &struct {
			beside *int
			values [3]float32
		}{new(int), [3]float32{1, 2, 3}}
		x, y := get(ambi.Upload(device, holder.values[:])), get(ambi.NewBuffer[float32](device, 3))
		equal(get(y.Read()), floats{0, 0, 0})
		must(program.Call("square", x, y))
		must(program.Call("square", y, x))
		equal(get(x.Read()), floats{1, 16, 81})
		gives(floats{1, 4, 9}, program, "square", holder.values[:])
		equal(get(get(ambi.NewBuffer[float32](device, 0)).Read()), floats{})
		refused(x.ReadInto(floats{0}), "3 elements")
		refused(errorOf(ambi.NewBuffer[float64](device, 1<<61)))
	},
	"launch": func() {
		pick, saxpy := get(program.Prepare("pick")), get(program.Prepare("saxpy"))
		must(pick.Launch(get(ambi.Upload(device, ints{1, 2, 3})), 3, nil))
		fails(device.Wait(), ambi.StatusFault, "out of range")
		x, y := get(ambi.Upload(device, floats{1, 2})), get(ambi.NewBuffer[float32](device, 2))
		for range 100 {
			must(saxpy.Launch(1, x, y))
		}
		must(device.Wait())
		equal(get(y.Read()), floats{100, 200})
		refused(saxpy.Launch(1, floats{1, 2}, y), "`x`")
		must(saxpy.Call(1, floats{1, 2}, y))
		equal(get(y.Read()), floats{101, 202})
	},
	"std": func() {
		std, keys := get(device.Std()), ints{3, 1, 2}
		must(std.Call("sort", keys))
		equal(keys, ints{1, 2, 3})
		equal(get(ambi.Result[int32](std, "sum", keys)), 6)
	},
	"fault": func() {
		err := program.Call("pick", ints{1, 2, 3}, 3, ints{0})
		fails(err, ambi.StatusFault, "behaviours.ambi:", "fault", "out of range")
		gives(ints{3}, program, "pick", ints{1, 2, 3}, 2)
	},
	"wrong_type": func() {
		refused(program.Call("square", []float64{1}, floats{0}), "`x`")
		refused(program.Call("square", ints{1}, floats{0}), "`x`")
		refused(program.Call("square", "text", floats{0}), "string")
	},
	"wrong_shape": func() {
		y := floats{1, 2}
		refused(program.Call("saxpy", 2, floats{1, 2, 3}, y))
		equal(y, floats{1, 2})
		refused(program.Call("row_sums", ambi.Shaped(ints{1, 2, 3}, 2, 3), nil), "shape")
		refused(program.Call("row_sums", ambi.Shaped(ints{}, 1<<32, 1<<32), nil), "shape")
	},
	"wrong_count": func() {
		refused(program.Call("saxpy", 2), "missing")
		refused(program.Call("saxpy", 2, floats{1}, floats{1}, 4), "takes 3")
	},
	"strided": func() {
		refused(program.Call("row_sums", []ints{{1, 2}, {3, 4}}, nil), "contiguous")
		y := floats{1, 1, 1, 1}
		must(program.Call("saxpy", 2, floats{1, 2}, y[1:3]))
		equal(y, floats{1, 3, 5, 1})
		y = make(floats, 6)
		must(program.Call("saxpy", 1, every(floats{1, 2, 3}, 2, 3, -1), every(y, 0, 3, 2)))
		equal(y, floats{3, 0, 2, 0, 1, 0})
		gives(ints{6, 15}, program, "row_sums", ambi.Strided(ints{1, 4, 2, 5, 3, 6}, 0, []int{2, 3}, []int{1, 2}))
		gives(floats{25, 25}, program, "square", every(floats{5}, 0, 2, 0))
		points := make([][3]float32, 3)
		must(program.Call("shift", [3]float32{1, 2, 3}, every(points, 2, 2, -2)))
		equal(points, [][3]float32{{1, 2, 3}, {}, {1, 2, 3}})
	},
	"strided_buffers": func() {
		a, square := get(ambi.Upload(device, floats{1, 0, 2, 0, 3, 0})), get(program.Prepare("square"))
		must(square.Launch(every(a, 4, 3, -2), every(a, 1, 3, 2)))
		equal(get(a.Read()), floats{1, 9, 2, 4, 3, 1})
		refused(square.Launch(every(a, 0, 3, 1), every(a, 0, 3, 2)), "overlap")
	},
	"strided_bounds": func() {
		for _, x := range []any{make(floats, 4, 9), get(ambi.NewBuffer[float32](device, 4))} {
			for _, view := range []ambi.Arg{every(x, 0, 3, 2), every(x, 1, 3, -1), every(x, 0, 5, 1<<62)} {
				refused(program.Call("square", view, nil), "outside")
			}
			refused(program.Call("square", every(x, 0, -1, 1), nil), "0 or more")
			refused(program.Call("square", ambi.Strided(x, 0, []int{2}, nil), nil), "a stride")
			refused(program.Call("square", ambi.Shaped(every(x, 0, 9, 0), 9), nil), "strided view")
			refused(program.Call("square", floats{1, 2}, every(x, 0, 2, 0)), "overlaps itself")
			gives(floats{}, program, "square", every(x, 9, 0, 1))
		}
	},
	"leading_axes": func() {
		a, sums := ambi.Shaped(ints{1, 2, 3, 4}, 2, 1, 2), ints{0, 0}
		must(program.Call("totals", a, ambi.Shaped(sums, 2, 1)))
		equal(sums, ints{3, 7})
		must(program.Call("totals", a, nil))
		must(program.Call("totals", ints{1, 2}, &sums[1]))
		equal(sums, ints{3, 3})
		refused(program.Call("totals", a, sums), "leading axes")
	},
	"read_only": func() {
		gives(floats{2}, program, "saxpy", 2, ambi.ReadOnly(floats{1}))
		refused(program.Call("saxpy", 2, floats{1}, ambi.ReadOnly(floats{1})), "read-only")
		refused(program.Call("saxpy", 2, floats{1}, [1]float32{1}), "read-only")
	},
	"no_fit": func() {
		for _, small := range []any{256, -1, 1.5} {
			refused(program.Call("echo", small, 0, 0, true, nil), "`small`")
		}
		refused(program.Call("saxpy", 1e300, floats{1}, floats{1}), "`a`")
	},
	"closed": func() {
		d := get(ambi.Open(""))
		p, b := get(d.CompileFile(path)), get(ambi.NewBuffer[float32](d, 1))
		e := get(p.Prepare("constant"))
		must(errors.Join(b.Close(), b.Close()))
		errs := []error{errorOf(b.Read()), p.Call("constant", b)}
		must(errors.Join(p.Close(), p.Close(), e.Close(), e.Close(), d.Close(), d.Close()))
		for _, err := range append(errs, p.Call("constant"), e.Launch(), d.Wait(), errorOf(d.Std())) {
			equal(errors.Is(err, ambi.ErrClosed), true)
		}
		fails(program.Call("constant", new(ambi.Buffer[float32])), ambi.StatusUsage)
	},
	"any_order": func() {
		d := get(ambi.Open(""))
		p, y := get(d.CompileFile(path)), get(ambi.NewBuffer[float32](d, 2))
		must(get(p.Prepare("square")).Launch(get(ambi.Upload(d, floats{2, 3})), y))
		must(d.Close())
		collect()
		gives(floats{16, 81}, p, "square", y)
		collect()
		equal(get(y.Read()), floats{4, 9})
	},
	"threads": func() {
		results := make(chan bool)
		for thread := range 4 {
			go func() {
				results <- passes(func() {
					for i := range 25 {
						x := float32(thread*25 + i)
						gives(floats{x * x}, program, "square", floats{x})
					}
				})
			}()
		}
		equal([]bool{<-results, <-results, <-results, <-results}, []bool{true, true, true, true})
	},
	"locale": func() {
		C.setlocale(C.LC_ALL, C.CString("de_DE.UTF-8"))
		defer C.setlocale(C.LC_ALL, C.CString("C"))
		gives(floats{0.45}, get(device.CompileFile(path)), "constant")
	},
	"reopen": func() {
		data := []byte(strings.Repeat("x", 1<<20))
		before := residentBytes()
		for i := range 1000 {
			d := get(ambi.Open("sim"))
			b := get(ambi.Upload(d, data))
			// The second half is left to the collector.
			if i < 500 {
				must(errors.Join(d.Close(), b.Close()))
			} else if i%20 == 0 {
				collect()
			}
		}
		equal(residentBytes()-before < 100<<20, true)
	},
	"two_devices": func() {
		other := get(ambi.Open("sim"))
		there := get(ambi.NewBuffer[float32](other, 2))
		must(there.CopyFrom(get(ambi.Upload(device, floats{2, 3}))))
		gives(floats{4, 9}, get(other.CompileFile(path)), "square", there)
		refused(program.Call("square", there, nil), "another device")
	},
	"interrupt": func() {
		sim := get(get(ambi.Open("sim")).CompileFile(path))
		other := make(chan error)
		go func() { other <- sim.Call("churn", 2_000_000, []uint32{0}) }()
		for entry, p := range map[string]*ambi.Program{"churn_often": program, "churn": sim} {
			x := []uint32{7}
			ctx, cancel := context.WithTimeout(context.Background(), 100*time.Millisecond)
			defer cancel()
			err := p.CallContext(ctx, entry, 1<<60, x)
			fails(err, ambi.StatusInterrupted)
			equal(errors.Is(err, context.DeadlineExceeded), true)
			fails(get(p.Prepare(entry)).CallContext(ctx, 1, x), ambi.StatusInterrupted)
			equal(x, []uint32{7})
			must(p.Call(entry, 2, x))
			equal(x, []uint32{67})
		}
		must(<-other)
	},
	"float_modes": func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		C.odd_float_modes()
		defer C.usual_float_modes()
		tiny, negative := math.Float32frombits(0x116c2), math.Float32frombits(0x800116c2)
		for bits, value := range map[uint32]any{0x116c2: tiny, 0x800116c2: negative, 0x3f333333: 0.7} {
			y := floats{0}
			must(program.Call("keep", value, y))
			equal(math.Float32bits(y[0]), bits)
		}
	},
	"zeros": func() {
		must(errors.Join(get(ambi.Upload(device, ints{1, 1, 1})).Close(), device.Wait()))
		equal(get(get(ambi.NewBuffer[int32](device, 3)).Read()), ints{0, 0, 0})
	},
	"eight_bits": func() {
		type tiny struct {
			given   ambi.Float8E4M3
			doubled ambi.Float8E5M2
		}
		y, both := make([]ambi.Float8E5M2, 2), make([]tiny, 2)
		must(program.Call("redouble", []ambi.Float8E4M3{0x3c, 0xfe}, y, both))
		equal(y, []ambi.Float8E5M2{0x42, 0xe3})
		equal(both, []tiny{{0x3c, 0x42}, {0xfe, 0xe3}})
		refused(program.Call("redouble", y, nil, nil), "`x`")
	},
	"streams": func() {
		stream, y := get(device.NewStream()), get(ambi.NewBuffer[float32](device, 3))
		must(get(program.Prepare("square")).On(stream).Launch(get(ambi.Upload(device, floats{1, 2, 3})), y))
		equal(get(y.On(stream).Read()), floats{1, 4, 9})
		must(get(program.Prepare("pick")).On(stream).Launch(get(ambi.Upload(device, ints{1, 2, 3})), 3, nil))
		must(get(device.DefaultStream()).Wait())
		fails(stream.Wait(), ambi.StatusFault, "out of range")
		fails(y.On(get(get(ambi.Open("sim")).NewStream())).Clear(), ambi.StatusUsage, "device")
		must(stream.Close())
		equal(errors.Is(y.On(stream).Clear(), ambi.ErrClosed), true)
	},
	"events": func() {
		first, second := get(device.NewStream()), get(device.NewStream())
		x, y := get(ambi.Upload(device, floats{1, 2})), get(ambi.NewBuffer[float32](device, 2))
		saxpy, start := get(program.Prepare("saxpy")).On(first), get(first.Record())
		for range 100 {
			must(saxpy.Launch(1, x, y))
		}
		end := get(first.Record())
		must(second.After(end))
		must(get(program.Prepare("square")).On(second).Launch(y, x))
		equal(get(x.On(second).Read()), floats{10000, 40000})
		must(end.Wait())
		equal(get(end.Reached()) && get(end.Sub(start)) > 0 && get(end.Sub(start)) < time.Minute, true)
	},
	"graphs": func() {
		stream := get(device.NewStream())
		x, y := get(ambi.Upload(device, floats{1, 2})), get(ambi.NewBuffer[float32](device, 2)).On(stream)
		saxpy := get(program.Prepare("saxpy")).On(stream)
		graph := get(stream.Capture(func() error { return errors.Join(saxpy.Launch(1, x, y), saxpy.Launch(1, x, y)) }))
		equal(get(y.Read()), floats{0, 0})
		fails(errorOf(stream.Capture(func() error { return errorOf(y.Read()) })), ambi.StatusUsage, "record")
		must(errors.Join(x.Close(), graph.Launch(), graph.Launch(), graph.Launch()))
		equal(get(y.Read()), floats{6, 12})
	},
	"tuning": func() {
		sim := get(ambi.Open("sim"))
		compiled := get(sim.CompileFile(path))
		step := func(length int) int32 {
			y := make(ints, length)
			must(compiled.Call("step", y))
			return y[0]
		}
		before := step(1)
		must(sim.LoadTuning(filepath.Join(filepath.Dir(path), "behaviours.tuning")))
		tuned := ints{step(1), step(100)}
		must(sim.LoadTuning(""))
		equal(append(tuned, before, step(1)), ints{2, 4, 1, 1})
		fails(sim.LoadTuning("missing.tuning"), ambi.StatusFile, "missing.tuning")
	},
}

func passes(behaviour func()) (passed bool) {
	defer func() {
		if problem := recover(); problem != nil {
			fmt.Printf("%v\n%s", problem, debug.Stack())
		}
	}()
	behaviour()
	return true
}

func main() {
	if os.Getenv("AMBI_UNTIL_CTRL_C") != "" {
		fmt.Println()
		must(program.Call("churn_often", 1<<60, []uint32{7}))
	}
	for name, behaviour := range behaviours {
		if passes(behaviour) {
			fmt.Println("ok", name)
		}
	}
}
