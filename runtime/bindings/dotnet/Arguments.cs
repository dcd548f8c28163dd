using System.Buffers;
using System.Text;

namespace Ambi;

/// <summary>One call's array of ambi_arg. What it points at stays pinned and alive until it is disposed.</summary>
internal sealed unsafe class Arguments : IDisposable
{
    private readonly List<IDisposable> held = [];

    public Arguments(ReadOnlySpan<object?> args)
    {
        Given = [.. args.ToArray().Select(Arg.Of)];
        try
        {
            Raw = [.. Given.Select(Lower)];
        }
        catch
        {
            Dispose();
            throw;
        }
    }

    public Arg[] Given { get; }
    public RawArg[] Raw { get; }

    public void Dispose() => held.ForEach(each => each.Dispose());

    private nint Hold(MemoryHandle pinned)
    {
        held.Add(pinned);
        return (nint)pinned.Pointer;
    }

    private nint Hold(BufferHandle buffer)
    {
        held.Add(buffer);
        return buffer.DangerousGetHandle();
    }

    private RawArg Lower(Arg arg)
    {
        var raw = arg.Raw;
        if (arg.Name is not null)
            raw.Name = Hold(Encoding.UTF8.GetBytes(arg.Name + '\0').AsMemory().Pin());
        if (arg.Pin is not null)
            raw.Data = Hold(arg.Pin()) + (nint)arg.Offset;
        if (arg.Buffer is not null)
            (raw.Buffer, raw.Offset) = (Hold(Native.ambi_buffer_retain(arg.Buffer)), arg.Offset);
        if (arg.Element is not { } element)
            return raw;
        long[] shape = [.. arg.Shape, .. element.Axes];
        if (shape.Length > Native.MaxAxes)
            throw AmbiException.Refusal($"an array may have at most {Native.MaxAxes} axes");
        shape.CopyTo(new Span<long>(raw.Shape, Native.MaxAxes));
        if (arg.Strides is not null)
        {
            long[] strides = [.. arg.Strides, .. element.Axes.Select(lanes => element.Size / lanes)];
            raw.Strides = Hold(strides.AsMemory().Pin());
        }
        return raw with { Type = (int)element.Kind, ElementSize = element.Size, Rank = shape.Length };
    }
}
