using System.Diagnostics.CodeAnalysis;
using static Ambi.Native;

namespace Ambi;

/// <summary>
/// A queue of work that runs in order. <see cref="Entry.On"/> and <see cref="DeviceBuffer{T}.On"/> give it work.
/// </summary>
[SuppressMessage("Naming", "CA1711", Justification = "It is what GPU programmers call a stream.")]
public sealed class DeviceStream : IDisposable
{
    internal static readonly StreamHandle Default = new();

    internal DeviceStream(StreamHandle handle) => Handle = handle;

    internal StreamHandle Handle { get; }

    /// <summary>Waits for its work, and throws a fault in any of it.</summary>
    public void Wait() => Check(ambi_stream_wait(Handle, out var error), error);

    /// <summary>Makes an event that is reached when all that the stream now holds is done.</summary>
    public DeviceEvent Record()
    {
        Check(ambi_event_record(Handle, out var made, out var error), error);
        return new DeviceEvent(made);
    }

    /// <summary>Holds back its later work until the event, which may be another device's, is reached.</summary>
    public void After(DeviceEvent point) => Check(ambi_stream_after(Handle, point.Handle, out var error), error);

    /// <summary>Records the work that the stream is given while the action runs, and runs none of it.</summary>
    public DeviceGraph Capture(Action action)
    {
        using var stream = ambi_stream_retain(Handle);
        Check(ambi_graph_begin(stream, out var error), error);
        try
        {
            action();
        }
        catch
        {
            if (ambi_graph_end(stream, out var abandoned, out error) != Status.Ok)
                ambi_error_release(error);
            abandoned.Dispose();
            throw;
        }
        Check(ambi_graph_end(stream, out var graph, out error), error);
        return new DeviceGraph(graph);
    }

    /// <summary>Lets go of the stream. Its work still runs, and this may wait for it.</summary>
    public void Dispose() => Handle.Dispose();
}

/// <summary>A point in a stream's work, from <see cref="DeviceStream.Record"/>. It reports no kernel's fault.</summary>
public sealed class DeviceEvent : IDisposable
{
    internal DeviceEvent(EventHandle handle) => Handle = handle;

    /// <summary>Asks, and does not wait.</summary>
    public bool IsReached
    {
        get
        {
            Check(ambi_event_query(Handle, out var reached, out var error), error);
            return reached != 0;
        }
    }

    internal EventHandle Handle { get; }

    /// <summary>Waits until it is reached.</summary>
    public void Wait() => Check(ambi_event_wait(Handle, out var error), error);

    /// <summary>Waits for both, and gives the time between them by the device's clock.</summary>
    public TimeSpan Since(DeviceEvent start)
    {
        Check(ambi_event_elapsed(start.Handle, Handle, out var seconds, out var error), error);
        return TimeSpan.FromSeconds(seconds);
    }

    /// <summary>Lets go of the event.</summary>
    public void Dispose() => Handle.Dispose();
}

/// <summary>Work that <see cref="DeviceStream.Capture"/> recorded. It keeps its stream and its buffers alive.</summary>
public sealed class DeviceGraph : IDisposable
{
    private readonly GraphHandle handle;

    internal DeviceGraph(GraphHandle handle) => this.handle = handle;

    /// <summary>Queues it all, on the stream that recorded it.</summary>
    public void Launch() => Check(ambi_graph_launch(handle, out var error), error);

    /// <summary>The same, until the token is cancelled. What has been queued still runs.</summary>
    public void Launch(CancellationToken token)
    {
        using var watching = new Cancellation(token);
        Launch();
    }

    /// <summary>Lets go of the graph. Launches that are queued still run.</summary>
    public void Dispose() => handle.Dispose();
}
