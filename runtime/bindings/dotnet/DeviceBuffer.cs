using static Ambi.Native;

namespace Ambi;

/// <summary>A buffer of any element.</summary>
internal interface IView
{
    BufferHandle Handle { get; }
    Element Element { get; }
    long Length { get; }
}

/// <summary>An array in a device's memory, made by that <see cref="Device"/>.</summary>
public sealed unsafe class DeviceBuffer<T> : IView, IDisposable where T : unmanaged
{
    private readonly BufferHandle handle;
    private readonly Element element = Element.Of(typeof(T));
    private StreamHandle stream = DeviceStream.Default;

    internal DeviceBuffer(DeviceHandle device, long length)
    {
        if (length < 0 || length > long.MaxValue / sizeof(T))
            throw AmbiException.Refusal($"a buffer cannot have {length} elements");
        Length = length;
        Check(ambi_buffer_create(device, Size, out handle, out var error), error);
    }

    /// <summary>The number of elements.</summary>
    public long Length { get; }

    BufferHandle IView.Handle => Live;
    Element IView.Element => element;

    private long Size => Length * sizeof(T);
    private BufferHandle Live => handle.IsClosed ? throw new ObjectDisposedException(nameof(DeviceBuffer<>)) : handle;

    /// <summary>The same buffer, cleared, written and read on that stream. Disposing one disposes both.</summary>
    public DeviceBuffer<T> On(DeviceStream stream)
    {
        var bound = (DeviceBuffer<T>)MemberwiseClone();
        bound.stream = stream.Handle;
        return bound;
    }

    /// <summary>Sets every element to zero.</summary>
    public void Clear()
    {
        byte zero = 0;
        Check(ambi_buffer_fill(Live, 0, &zero, 1, Size, stream, out var error), error);
    }

    /// <summary>Replaces all the elements. The span may be changed as soon as this returns.</summary>
    public void Write(ReadOnlySpan<T> values)
    {
        RequireLength(values.Length);
        fixed (T* from = values)
            Check(ambi_buffer_write(Live, 0, from, Size, stream, out var error), error);
    }

    /// <summary>Waits for its stream, and copies all the elements into a span of the same length.</summary>
    public void Read(Span<T> values)
    {
        RequireLength(values.Length);
        fixed (T* to = values)
            Check(ambi_buffer_read(Live, 0, to, Size, stream, out var error), error);
    }

    /// <summary>As <see cref="Read"/>, into a new array.</summary>
    public T[] ToArray()
    {
        var values = new T[Length];
        Read(values);
        return values;
    }

    /// <summary>Replaces all the elements with those of a buffer of the same length, on any device.</summary>
    public void CopyFrom(DeviceBuffer<T> source)
    {
        RequireLength(source.Length);
        Check(ambi_buffer_copy(Live, 0, source.Live, 0, Size, stream, out var error), error);
    }

    /// <summary>Frees the memory, once the launches that use it have run.</summary>
    public void Dispose() => handle.Dispose();

    private void RequireLength(long length)
    {
        if (length != Length)
            throw AmbiException.Refusal($"the buffer has {Length} elements, but the other side has {length}");
    }
}
