using System.Runtime.InteropServices;
using System.Text;
using static Ambi.Native;

namespace Ambi;

/// <summary>
/// An open device. It and all that is made from it may be shared among threads, and disposed in any order or left to
/// the garbage collector.
/// </summary>
public sealed class Device : IDisposable
{
    private readonly DeviceHandle handle;

    private Device(DeviceHandle handle)
    {
        this.handle = handle;
        Cancellation.Allow(handle);
        Info = new(ambi_device_get_info(handle));
        FallbackReason = Marshal.PtrToStringUTF8(ambi_device_fallback_reason(handle));
        GC.KeepAlive(handle);
    }

    /// <summary>Describes the device.</summary>
    public DeviceInfo Info { get; }

    /// <summary>Why no real device would do, if none was named and this is the slow <c>sim</c>.</summary>
    public string? FallbackReason { get; }

    private DeviceHandle Live => handle.IsClosed ? throw new ObjectDisposedException(nameof(Device)) : handle;

    /// <summary>CUDA's devices, then OpenCL's, HIP's, <c>cpu</c> and <c>sim</c>.</summary>
    public static IReadOnlyList<DeviceInfo> List()
    {
        Check(ambi_device_list_create(out var list, out var error), error);
        using (list)
        {
            var indexes = Enumerable.Range(0, (int)ambi_device_list_count(list));
            return [.. indexes.Select(index => new DeviceInfo(ambi_device_list_at(list, index)))];
        }
    }

    /// <summary>
    /// Opens a device by its name, such as <c>cuda</c>, <c>opencl:1</c> or <c>sim</c>. No name means the one in
    /// AMBI_DEVICE, or else the best that there is.
    /// </summary>
    public static Device Open(string? name = null)
    {
        Check(ambi_device_open(Whole(name ?? ""), out var device, out var error), error);
        return new Device(device);
    }

    /// <summary>Compiles source text.</summary>
    public unsafe AmbiProgram Compile(string source, CompileOptions? options = null)
    {
        using var lowered = CompileOptions.Lower(options);
        var size = Encoding.UTF8.GetByteCount(source);
        fixed (byte* bytes = Encoding.UTF8.GetBytes(source + '\0'))
        {
            Check(ambi_compile_bytes("<string>", bytes, size, lowered, out var program, out var error), error);
            return new AmbiProgram(Live, program);
        }
    }

    /// <summary>Compiles a file and those that it imports.</summary>
    public AmbiProgram CompileFile(string path, CompileOptions? options = null)
    {
        using var lowered = CompileOptions.Lower(options);
        Check(ambi_compile_file(Whole(path), lowered, out var program, out var error), error);
        return new AmbiProgram(Live, program);
    }

    /// <summary>Compiles the standard library.</summary>
    public AmbiProgram Std(CompileOptions? options = null)
    {
        using var lowered = CompileOptions.Lower(options);
        Check(ambi_compile_std(lowered, out var program, out var error), error);
        return new AmbiProgram(Live, program);
    }

    /// <summary>Makes a buffer of zeros.</summary>
    public DeviceBuffer<T> Allocate<T>(long length) where T : unmanaged => new(Live, length);

    /// <summary>Makes a buffer that holds a copy of the values.</summary>
    public DeviceBuffer<T> Upload<T>(ReadOnlySpan<T> values) where T : unmanaged
    {
        var buffer = new DeviceBuffer<T>(Live, values.Length);
        buffer.Write(values);
        // Any stream may use it next.
        using var stream = GetDefaultStream();
        using var written = stream.Record();
        written.Wait();
        return buffer;
    }

    /// <summary>
    /// Applies a file from <c>ambi tune</c> to later calls, and to entries prepared from now on. Null goes back to
    /// the defaults.
    /// </summary>
    public void LoadTuning(string? path)
    {
        using var tuning = path is null ? new TuningHandle() : ReadTuning(path);
        Check(ambi_device_set_tuning(Live, tuning, out var error), error);
    }

    /// <summary>Makes a stream, whose work may run beside that of others.</summary>
    public DeviceStream CreateStream()
    {
        Check(ambi_stream_create(Live, out var stream, out var error), error);
        return new DeviceStream(stream);
    }

    /// <summary>Where work goes unless it is given a stream.</summary>
    public DeviceStream GetDefaultStream()
    {
        using var device = ambi_device_retain(Live);
        return new DeviceStream(ambi_stream_retain(ambi_device_stream(device)));
    }

    /// <summary>Waits for every launch so far on the default stream, and throws a fault in any of them.</summary>
    public void Wait()
    {
        using var stream = GetDefaultStream();
        stream.Wait();
    }

    /// <summary>Lets go of the device. Its programs and buffers go on working.</summary>
    public void Dispose() => handle.Dispose();

    private static TuningHandle ReadTuning(string path)
    {
        Check(ambi_tuning_load(Whole(path), out var tuning, out var error), error);
        return tuning;
    }
}
