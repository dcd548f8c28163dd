using System.Buffers;
using System.Collections;
using System.Globalization;
using System.Numerics;
using System.Runtime.InteropServices;

namespace Ambi;

/// <summary>An argument with a name, a shape or other qualities. Each method gives a changed copy.</summary>
public sealed class Arg
{
    private Arg() { }

    internal string? Name { get; private set; }
    internal RawArg Raw { get; private set; }
    internal Element? Element { get; private init; }
    internal long[] Shape { get; private set; } = [];
    // Both in bytes. Only Strided sets them.
    internal long[]? Strides { get; private set; }
    internal long Offset { get; private set; }
    internal Func<MemoryHandle>? Pin { get; private init; }
    internal BufferHandle? Buffer { get; private init; }

    /// <summary>From anything that <see cref="AmbiProgram.Call(string, ReadOnlySpan{object})"/> takes.</summary>
    public static Arg Of(object? value) => value switch
    {
        null => new(),
        Arg arg => arg,
        IView view => new()
        {
            Raw = new() { Kind = (int)ArgKind.Buffer },
            Element = view.Element,
            Shape = [view.Length],
            Buffer = view.Handle,
        },
        Array array => Host(array.GetType().GetElementType()!, ShapeOf(array), () => PinObject(array)),
        _ when value is IEnumerable || value.GetType().Name is "Memory`1" or "ReadOnlyMemory`1" =>
            throw AmbiException.Refusal($"{value.GetType().Name} is no array: pass one, or Arg.Of(memory)"),
        _ => OfValue(value),
    };

    /// <summary>From part of an array, or other contiguous memory.</summary>
    public static Arg Of<T>(Memory<T> memory) where T : unmanaged => Host(typeof(T), [memory.Length], memory.Pin);

    /// <summary>The same, for a parameter that only reads.</summary>
    public static Arg Of<T>(ReadOnlyMemory<T> memory) where T : unmanaged =>
        Host(typeof(T), [memory.Length], memory.Pin).ReadOnly();

    /// <summary>An argument, or a size that no input fixes, by name. Such arguments come last.</summary>
    public static Arg Named(string name, object? value)
    {
        var arg = Of(value).Copy();
        arg.Name = Native.Whole(name);
        return arg;
    }

    /// <summary>With a row-major shape of just as many elements.</summary>
    public Arg Shaped(params ReadOnlySpan<long> shape)
    {
        var arg = WithShape(shape);
        if (Count(arg.Shape) != Count(Shape))
            throw AmbiException.Refusal(
                $"the shape [{string.Join(", ", arg.Shape)}] does not suit {Count(Shape)} elements");
        return arg;
    }

    /// <summary>
    /// A view whose element (i, j, ...) is the one at <c>offset + i * strides[0] + j * strides[1] + ...</c>. A stride
    /// may be negative, or 0 for an <c>in</c> parameter.
    /// </summary>
    public Arg Strided(long offset, ReadOnlySpan<long> shape, ReadOnlySpan<long> strides)
    {
        var arg = WithShape(shape);
        if (shape.Length != strides.Length || arg.Shape.Any(length => length < 0))
            throw AmbiException.Refusal("each axis needs a stride, and a length of 0 or more");
        arg.Strides = new long[shape.Length];
        if (arg.Shape.Contains(0))
            return arg;
        BigInteger low = offset, high = offset;
        foreach (var (axis, length) in arg.Shape.Index())
        {
            var stride = length == 1 ? 0 : strides[axis];
            var span = (BigInteger)stride * (length - 1);
            (low, high) = span < 0 ? (low + span, high) : (low, high + span);
            arg.Strides[axis] = stride * Element!.Size;
        }
        if (low < 0 || high >= Count(Shape))
            throw AmbiException.Refusal($"the view reaches from element {low} to {high}, outside its {Count(Shape)}");
        arg.Offset = offset * Element!.Size;
        return arg;
    }

    /// <summary>So that a parameter that may write to it refuses it.</summary>
    public Arg ReadOnly()
    {
        var arg = Copy();
        arg.Raw = Raw with { Flags = (int)ArgFlag.ReadOnly };
        return arg;
    }

    private Arg Copy() => (Arg)MemberwiseClone();

    private Arg WithShape(ReadOnlySpan<long> shape)
    {
        if (Element is null || Strides is not null)
            throw AmbiException.Refusal("only an array or a buffer can be given a shape, and not a strided view");
        var arg = Copy();
        arg.Shape = shape.ToArray();
        return arg;
    }

    private static BigInteger Count(long[] shape) => shape.Aggregate(BigInteger.One, (total, n) => total * n);

    private static long[] ShapeOf(Array array) => [.. Enumerable.Range(0, array.Rank).Select(array.GetLongLength)];

    private static Arg Host(Type type, long[] shape, Func<MemoryHandle> pin) =>
        new() { Raw = new() { Kind = (int)ArgKind.Host }, Element = Element.Of(type), Shape = shape, Pin = pin };

    private static unsafe MemoryHandle PinObject(object value)
    {
        var handle = GCHandle.Alloc(value, GCHandleType.Pinned);
        return new MemoryHandle((void*)handle.AddrOfPinnedObject(), handle);
    }

    // Native code can make a thread read a subnormal float as zero, so that goes by its bits.
    private static double Widen(float number)
    {
        var bits = BitConverter.SingleToInt32Bits(number);
        return (bits & 0x7f800000) == 0 ? Math.CopySign(Math.ScaleB(bits & 0x7fffff, -149), bits) : number;
    }

    // What was written to a boxed struct would be lost, so it is read-only.
    private static Arg OfValue(object value)
    {
        var type = Element.KindOf(value.GetType());
        var culture = CultureInfo.InvariantCulture;
        return type switch
        {
            Kind.Bool => Number(ArgKind.Bool, (bool)value ? 1 : 0),
            >= Kind.I8 and <= Kind.I64 => Number(ArgKind.Signed, Convert.ToInt64(value, culture)),
            >= Kind.U8 and <= Kind.U64 => Number(ArgKind.Unsigned, (long)Convert.ToUInt64(value, culture)),
            Kind.F16 => Float((double)(Half)value),
            Kind.F32 => Float(Widen((float)value)),
            Kind.F64 => Float((double)value),
            _ => Host(value.GetType(), [], () => PinObject(value)).ReadOnly(),
        };

        Arg Number(ArgKind kind, long bits) =>
            new() { Raw = new() { Kind = (int)kind, Type = (int)type, ValueI = bits } };
        Arg Float(double number) => Number(ArgKind.Float, BitConverter.DoubleToInt64Bits(number));
    }
}
