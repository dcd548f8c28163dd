// The behaviours of ../behaviours.txt, in C#.
using System.Numerics;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using Ambi;

var path = Environment.GetEnvironmentVariable("AMBI_BEHAVIOURS")!;
using var device = Device.Open();
using var program = device.CompileFile(path);
if (Environment.GetEnvironmentVariable("AMBI_UNTIL_CTRL_C") is not null)
{
    Console.WriteLine();
    program.Call("churn_often", 1L << 60, new uint[] { 7 });
}

Behaviour("devices", () =>
{
    Holds(Device.List().Any(info => info.Id == "sim"));
    Holds(Device.Open("sim") is { Info.Id: "sim", FallbackReason: null });
    Fails(AmbiStatus.NoDevice, () => Device.Open("no-such"), "no-such");
    Fails(AmbiStatus.Refused, () => Device.Open("sim\0x"), "NUL");
});
Behaviour("compile_string", () =>
{
    Gives([7], device.Compile("kernel k(out y: i32[1]) { y[0] = 7; }"), "k");
    const string Line = "y[0] = oops; // é";
    Fails(AmbiStatus.Compile, () => device.Compile("kernel k(out y: i32[1]) {\n" + Line + "\n}"), ":2:", Line);
});
Behaviour("compile_file", () =>
{
    var options = new CompileOptions { Math = MathMode.Reproducible, Unchecked = true };
    Gives([9f], device.CompileFile(path, options), "square", Floats(3));
    Fails(AmbiStatus.File, () => device.CompileFile("missing.ambi"), "missing.ambi");
});
Behaviour("imports", () =>
{
    const string Source = """import "helper.ambi" as h; kernel k(out y: i32) { y = h.value(); }""";
    foreach (var value in Ints(1, 2))
    {
        var folder = Directory.CreateDirectory($"imports{value}").FullName;
        File.WriteAllText($"{folder}/helper.ambi", $"pub fn value() -> i32 {{ return {value}; }}");
        File.WriteAllText($"{folder}/main.ambi", Source);
        Gives([value], device.CompileFile($"{folder}/main.ambi"), "k");
        Gives([value], device.Compile(Source, new() { Includes = [folder] }), "k");
    }
});
Behaviour("call", () =>
{
    Gives([1f, 4, 9], program, "square", Floats(1, 2, 3));
    Gives(Floats(), program, "square", Floats());
});
Behaviour("unknown_entry", () => Fails(AmbiStatus.NotFound, () => program.Call("nothing"), "nothing"));
Behaviour("inout", () =>
{
    float[] y = [10, 20, 30];
    program.Call("saxpy", 2, Floats(1, 2, 3), Arg.Named("y", y));
    Same(y, [12, 24, 36]);
});
Behaviour("sizes", () =>
{
    Gives([0, 1, 2, 3], program, "ramp");
    program.Call("ramp", null, Arg.Named("n", 4));
});
Behaviour("matrix", () =>
{
    Gives([6, 15], program, "row_sums", new[,] { { 1, 2, 3 }, { 4, 5, 6 } });
    Gives([6, 15], program, "row_sums", Arg.Of(Ints(1, 2, 3, 4, 5, 6)).Shaped(2, 3));
});
Behaviour("generics", () =>
{
    Gives([2, 4], program, "twice", Ints(1, 2));
    Gives([2f, 4], program, "twice", Floats(1, 2));
    Gives([(Half)2], program, "twice", new[] { Half.One });
    Gives([new BFloat16Bits(0x4000)], program, "twice", new[] { new BFloat16Bits(0x3f80) });
    Gives([2, 4], program, "twice[i32]", Ints(1, 2));
});
Behaviour("result", () =>
{
    Holds(program.Call<long>("first_plus", Ints(7), 1L << 40) == (1L << 40) + 7);
    Fails(AmbiStatus.Refused, () => program.Call<double>("first_plus", Ints(7), 1), "`result`");
});
Behaviour("numbers", () =>
{
    Gives<ulong>([255, 1UL << 63, ulong.MaxValue, 1], program, "echo", 255, long.MinValue, ulong.MaxValue, true);
    Gives([5f], program, "saxpy", 5.0, Floats(1));
    Gives([5f], program, "saxpy", 5, Floats(1));
});
Behaviour("vectors", () =>
{
    Vector3[] points = [new(0), new(10)];
    program.Call("shift", new Vector3(1, 2, 3), points);
    program.Call("shift", default(Lanes), points);
    Same(points, [new(1, 2, 3), new(11, 12, 13)]);
});
Behaviour("structs", () =>
{
    Body[] bodies = [new(new(1), 1, 1), new(new(2), 2, 2)];
    program.Call("absorb", new Body(new(1, 2, 3), 4, 0.5), bodies);
    Same(bodies, [new(new(2, 3, 4), 5, 1.5), new(new(3, 4, 5), 6, 2.5)]);
    Refused("`bodies`", "absorb", default(Body), new SameSize[1]);
    Refused("C's layout", "absorb", (Vector3.Zero, (byte)0, 0.0), bodies);
});
Behaviour("layouts", () =>
{
    Gives([new Padded(0, new(1, 0), 0)], program, "pad");
    Refused("`p`", "pad", new Flat[1]);
    Gives([new Boxed<float>(1.5f)], program, "box", 1.5f);
    Refused("`boxes`", "box", 1, new Boxed<float>[1]);
});
Behaviour("buffers", () =>
{
    using var x = device.Upload([1f, 2, 3]);
    using var y = device.Allocate<float>(3);
    Same(y.ToArray(), [0, 0, 0]);
    program.Call("square", x, y);
    program.Call("square", y, x);
    Same(x.ToArray(), [1, 16, 81]);
    Same(device.Upload<float>([]).ToArray(), []);
    Fails(AmbiStatus.Refused, () => x.Read(new float[2]), "3 elements");
    Fails(AmbiStatus.Refused, () => device.Allocate<double>(1L << 61));
});
Behaviour("launch", () =>
{
    program.Prepare("pick").Launch(device.Upload([1, 2, 3]), 3);
    Fails(AmbiStatus.Fault, device.Wait, "out of range");
    var (saxpy, x, y) = (program.Prepare("saxpy"), device.Upload([1f, 2]), device.Allocate<float>(2));
    for (var i = 0; i < 100; i++)
        saxpy.Launch(1, x, y);
    device.Wait();
    Same(y.ToArray(), [100, 200]);
    Fails(AmbiStatus.Refused, () => saxpy.Launch(1, Floats(1, 2), y), "`x`");
    saxpy.Call(1, Floats(1, 2), y);
    Same(y.ToArray(), [101, 202]);
});
Behaviour("streams", () =>
{
    var (stream, y) = (device.CreateStream(), device.Allocate<float>(3));
    program.Prepare("square").On(stream).Launch(device.Upload([1f, 2, 3]), y);
    Same(y.On(stream).ToArray(), [1, 4, 9]);
    program.Prepare("pick").On(stream).Launch(device.Upload([1, 2, 3]), 3);
    device.GetDefaultStream().Wait();
    Fails(AmbiStatus.Fault, stream.Wait, "out of range");
    Holds(Thrown<AmbiException>(y.On(Device.Open("sim").CreateStream()).Clear).Message.Contains("device"));
    stream.Dispose();
    Thrown<ObjectDisposedException>(y.On(stream).Clear);
});
Behaviour("events", () =>
{
    var (first, second) = (device.CreateStream(), device.CreateStream());
    var (saxpy, x, y) = (program.Prepare("saxpy").On(first), device.Upload([1f, 2]), device.Allocate<float>(2));
    using var start = first.Record();
    for (var i = 0; i < 100; i++)
        saxpy.Launch(1, x, y);
    using var end = first.Record();
    second.After(end);
    program.Prepare("square").On(second).Launch(y, x);
    Same(x.On(second).ToArray(), [10000, 40000]);
    end.Wait();
    Holds(end.IsReached && end.Since(start).TotalSeconds is > 0 and < 60);
});
Behaviour("graphs", () =>
{
    using var stream = device.CreateStream();
    var (x, y) = (device.Upload([1f, 2]), device.Allocate<float>(2).On(stream));
    var saxpy = program.Prepare("saxpy").On(stream);
    using var graph = stream.Capture(() =>
    {
        saxpy.Launch(1, x, y);
        saxpy.Launch(1, x, y);
    });
    Same(y.ToArray(), [0, 0]);
    Holds(Thrown<AmbiException>(() => stream.Capture(() => y.ToArray())).Message.Contains("record"));
    x.Dispose();
    for (var i = 0; i < 3; i++)
        graph.Launch();
    Same(y.ToArray(), [6, 12]);
});
Behaviour("std", () =>
{
    using var std = device.Std();
    int[] keys = [3, 1, 2];
    std.Call("sort", keys);
    Same([.. keys, std.Call<int>("sum", keys)], [1, 2, 3, 6]);
});
Behaviour("fault", () =>
{
    Fails(AmbiStatus.Fault, () => program.Call("pick", Ints(1, 2, 3), 3), "behaviours.ambi:", "fault", "out of range");
    Gives([3], program, "pick", Ints(1, 2, 3), 2);
});
Behaviour("wrong_type", () =>
{
    Refused("`x`", "square", new double[1]);
    Refused("`x`", "square", Ints(1));
    Refused("String", "square", "text");
    Refused("Arg.Of", "square", Floats(1).AsMemory());
    Refused("Decimal", "saxpy", 1m, Floats(1), Floats(1));
});
Behaviour("wrong_shape", () =>
{
    float[] y = [1, 2];
    Refused("`y`", "saxpy", 2, Floats(1, 2, 3), y);
    Same(y, [1, 2]);
    Fails(AmbiStatus.Refused, () => Arg.Of(Ints(1, 2, 3)).Shaped(2, 3), "shape");
    Fails(AmbiStatus.Refused, () => Arg.Of(Ints()).Shaped(1L << 32, 1L << 32), "shape");
});
Behaviour("wrong_count", () =>
{
    Refused("missing", "saxpy", 2);
    Refused("takes 3", "saxpy", 2, Floats(1), Floats(1), 4);
});
Behaviour("strided", () =>
{
    Refused("contiguous", "row_sums", new[] { Ints(1, 2), Ints(3, 4) }, Ints(0, 0));
    float[] y = [1, 1, 1, 1];
    program.Call("saxpy", 2, Floats(1, 2), Arg.Of(y.AsMemory(1, 2)));
    Same(y, [1, 3, 5, 1]);
    y = new float[6];
    program.Call("saxpy", 1, Every(Floats(1, 2, 3), 2, 3, -1), Every(y, 0, 3, 2));
    Same(y, [3, 0, 2, 0, 1, 0]);
    Gives([6, 15], program, "row_sums", Arg.Of(Ints(1, 4, 2, 5, 3, 6)).Strided(0, [2, 3], [1, 2]));
    Gives([25f, 25], program, "square", Every(Floats(5), 0, 2, 0));
    var points = new Vector3[3];
    program.Call("shift", new Vector3(1, 2, 3), Every(points, 2, 2, -2));
    Same(points, [new(1, 2, 3), default, new(1, 2, 3)]);
});
Behaviour("strided_buffers", () =>
{
    using var a = device.Upload([1f, 0, 2, 0, 3, 0]);
    program.Prepare("square").Launch(Every(a, 4, 3, -2), Every(a, 1, 3, 2));
    Same(a.ToArray(), [1, 9, 2, 4, 3, 1]);
    Refused("overlap", "square", Every(a, 0, 3, 1), Every(a, 0, 3, 2));
});
Behaviour("strided_bounds", () =>
{
    foreach (var x in new object[] { Arg.Of(new float[9].AsMemory(2, 4)), device.Allocate<float>(4) })
    {
        foreach (var (offset, length, stride) in new[] { (0, 3, 2), (1, 3, -1), (0, 5, 1L << 62) })
            Fails(AmbiStatus.Refused, () => Every(x, offset, length, stride), "outside");
        Fails(AmbiStatus.Refused, () => Every(x, 0, -1, 1), "0 or more");
        Fails(AmbiStatus.Refused, () => Arg.Of(x).Strided(0, [2], []), "a stride");
        Fails(AmbiStatus.Refused, () => Every(x, 0, 9, 0).Shaped(9), "strided view");
        Refused("overlaps itself", "square", Floats(1, 2), Every(x, 0, 2, 0));
        Gives(Floats(), program, "square", Every(x, 9, 0, 1));
    }
});
Behaviour("leading_axes", () =>
{
    int[,,] a = { { { 1, 2 } }, { { 3, 4 } } };
    var sums = Ints(0, 0);
    program.Call("totals", a, Arg.Of(sums).Shaped(2, 1));
    Same(sums, [3, 7]);
    program.Call("totals", a, null);
    program.Call("totals", Ints(1, 2), Arg.Of(sums).Strided(1, [], []));
    Same(sums, [3, 3]);
    Refused("leading axes", "totals", a, sums);
});
Behaviour("read_only", () =>
{
    var readOnly = Arg.Of(new ReadOnlyMemory<float>([1]));
    Gives([2f], program, "saxpy", 2, readOnly);
    Refused("read-only", "saxpy", 2, Floats(1), readOnly);
});
Behaviour("no_fit", () =>
{
    foreach (var small in new object[] { 256, -1, 1.5 })
        Refused("`small`", "echo", small, 0, 0, true);
    Refused("`a`", "saxpy", 1e300, Floats(1), Floats(1));
});
Behaviour("closed", () =>
{
    var other = Device.Open();
    var (compiled, buffer) = (other.CompileFile(path), other.Allocate<float>(1));
    var (entry, view) = (compiled.Prepare("constant"), Arg.Of(buffer));
    buffer.Dispose();
    Thrown<ObjectDisposedException>(() => buffer.ToArray());
    Thrown<ObjectDisposedException>(() => compiled.Call("constant", view));
    foreach (var each in new IDisposable[] { buffer, compiled, compiled, entry, entry, other, other })
        each.Dispose();
    Thrown<ObjectDisposedException>(() => compiled.Call("constant"));
    Thrown<ObjectDisposedException>(() => entry.Launch());
    Thrown<ObjectDisposedException>(other.Wait);
});
Behaviour("any_order", () =>
{
    var (compiled, y) = LaunchAndDrop();
    Collect();
    Gives([16f, 81], compiled, "square", y);
    compiled.Dispose();
    Collect();
    Same(y.ToArray(), [4, 9]);
});
Behaviour("threads", () => Task.WaitAll(Enumerable.Range(0, 4).Select(thread => Task.Factory.StartNew(() =>
{
    for (float x = thread * 25; x < thread * 25 + 25; x++)
        Gives([x * x], program, "square", Floats(x));
}, TaskCreationOptions.LongRunning))));
Behaviour("locale", () =>
{
    const int All = 6;
    setlocale(All, "de_DE.UTF-8");
    Gives([0.45f], device.CompileFile(path), "constant");
    setlocale(All, "C");
});
Behaviour("reopen", () =>
{
    var data = Enumerable.Repeat<byte>(1, 1 << 20).ToArray();
    var before = Environment.WorkingSet;
    for (var i = 0; i < 500; i++)
    {
        using var sim = Device.Open("sim");
        sim.Upload(data).Dispose();
        Device.Open("sim").Upload(data);
        if (i % 20 == 0)
            Collect();
    }
    Holds(Environment.WorkingSet - before < 100 << 20);
});
Behaviour("two_devices", () =>
{
    using var other = Device.Open("sim");
    var there = other.Allocate<float>(2);
    there.CopyFrom(device.Upload([2f, 3]));
    Gives([4f, 9], other.CompileFile(path), "square", there);
    Refused("another device", "square", there);
});
Behaviour("interrupt", () =>
{
    var sim = Device.Open("sim").CompileFile(path);
    var other = Task.Run(() => sim.Call("churn", 2_000_000, new uint[1]));
    foreach (var (entry, compiled) in new[] { ("churn_often", program), ("churn", sim) })
    {
        uint[] x = [7];
        using var soon = new CancellationTokenSource(100);
        var thrown = Thrown<OperationCanceledException>(() => compiled.Call(entry, soon.Token, 1L << 60, x));
        Thrown<OperationCanceledException>(() => compiled.Prepare(entry).Call(soon.Token, 1, x));
        Holds(thrown.CancellationToken == soon.Token && x[0] == 7);
        compiled.Call(entry, 2, x);
        Same(x, [67u]);
    }
    other.Wait();
});
Behaviour("float_modes", () =>
{
    if (RuntimeInformation.ProcessArchitecture != Architecture.X64)
        return;
    object[] values = [BitConverter.UInt32BitsToSingle(0x116c2), -float.Epsilon, Half.Epsilon, 0.7];
    var kept = new float[values.Length];
    var usual = new int[8];
    Holds(fegetenv(usual) == 0 && fesetenv([.. usual[..7], usual[7] | 0xc040]) == 0);
    for (var i = 0; i < values.Length; i++)
        program.Call("keep", values[i], Arg.Of(kept.AsMemory(i, 1)));
    Holds(fesetenv(usual) == 0);
    Same<uint>([.. kept.Select(BitConverter.SingleToUInt32Bits)], [0x116c2u, 0x80000001, 0x33800000, 0x3f333333]);
});
Behaviour("zeros", () =>
{
    device.Upload([1, 1, 1]).Dispose();
    device.Wait();
    Same(device.Allocate<int>(3).ToArray(), [0, 0, 0]);
});
Behaviour("eight_bits", () =>
{
    Float8E4M3Bits[] x = [new(0x3c), new(0xfe)];
    var (y, both) = (new Float8E5M2Bits[2], new Tiny[2]);
    program.Call("redouble", x, y, both);
    Same(y, [new(0x42), new(0xe3)]);
    Same(both, [new(x[0], y[0]), new(x[1], y[1])]);
    Fails(AmbiStatus.Refused, () => program.Call("redouble", y), "`x`");
});
Behaviour("tuning", () =>
{
    using var sim = Device.Open("sim");
    using var compiled = sim.CompileFile(path);
    Gives([1], compiled, "step");
    sim.LoadTuning(Path.ChangeExtension(path, "tuning"));
    Gives([2], compiled, "step");
    Gives([.. Enumerable.Repeat(4, 100)], compiled, "step");
    sim.LoadTuning(null);
    Gives([1], compiled, "step");
    Fails(AmbiStatus.File, () => sim.LoadTuning("missing.tuning"), "missing.tuning");
});

(AmbiProgram, DeviceBuffer<float>) LaunchAndDrop()
{
    var other = Device.Open();
    var (compiled, y) = (other.CompileFile(path), other.Allocate<float>(2));
    compiled.Prepare("square").Launch(other.Upload([2f, 3]), y);
    return (compiled, y);
}

static void Behaviour(string name, Action body)
{
    try
    {
        body();
        Console.WriteLine($"ok {name}");
    }
    catch (Exception e)
    {
        Console.WriteLine(e);
    }
}

static float[] Floats(params float[] values) => values;
static int[] Ints(params int[] values) => values;

static Arg Every(object array, long offset, long length, long stride) =>
    Arg.Of(array).Strided(offset, [length], [stride]);

static void Holds(bool condition, [CallerArgumentExpression(nameof(condition))] string problem = "")
{
    if (!condition)
        throw new InvalidOperationException(problem);
}

static void Same<T>(T[] got, T[] want) => Holds(got.SequenceEqual(want), $"got {string.Join(", ", got)}");

// Calls an entry whose last parameter is an `out`.
static void Gives<T>(T[] want, AmbiProgram program, string entry, params ReadOnlySpan<object?> args)
{
    var got = new T[want.Length];
    program.Call(entry, [.. args, got]);
    Same(got, want);
}

static T Thrown<T>(Action action) where T : Exception
{
    try
    {
        action();
    }
    catch (T e)
    {
        return e;
    }
    throw new InvalidOperationException("nothing was thrown");
}

static void Fails(AmbiStatus status, Action action, params string[] words)
{
    var e = Thrown<AmbiException>(action);
    Holds(e.Status == status && words.All(e.Message.Contains), $"{e.Status}: {e.Message}");
}

void Refused(string word, string entry, params object?[] args) =>
    Fails(AmbiStatus.Refused, () => program.Call(entry, args), word);

static void Collect()
{
    GC.Collect();
    GC.WaitForPendingFinalizers();
}

[DllImport("libc")]
static extern nint setlocale(int category, string name);

[DllImport("libm.so.6")]
static extern int fegetenv([Out] int[] modes);

[DllImport("libm.so.6")]
static extern int fesetenv(int[] modes);

record struct Body(Vector3 Pos, byte Id, double Mass);

record struct SameSize(double A, double B, double C);

record struct Inner(byte B, ushort C);

record struct Padded(byte A, Inner Inner, ulong D);

record struct Flat(byte A, byte B, ushort C, ulong D);

record struct Boxed<T>(T Value);

[InlineArray(3)]
struct Lanes
{
    private float lane;
}

record struct Tiny(Float8E4M3Bits Given, Float8E5M2Bits Doubled);
