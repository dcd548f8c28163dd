using System.Collections.Concurrent;
using static Ambi.Native;

namespace Ambi;

/// <summary>Compiled source, for one device.</summary>
public sealed class AmbiProgram : IDisposable
{
    private readonly ProgramHandle handle;
    private readonly DeviceHandle device;
    private readonly ConcurrentDictionary<string, bool> matched = new();

    internal AmbiProgram(DeviceHandle device, ProgramHandle handle)
    {
        this.device = ambi_device_retain(device);
        this.handle = handle;
        List<string> warnings = [];
        for (var each = ambi_program_warnings(handle); each != 0; each = ambi_diagnostic_next(each))
            warnings.Add(Text(ambi_diagnostic_render(each, Style.Plain)));
        GC.KeepAlive(handle);
        Warnings = warnings.AsReadOnly();
    }

    /// <summary>What the compiler warned of.</summary>
    public IReadOnlyList<string> Warnings { get; }

    /// <summary>
    /// Runs an entry, by its name or a spelling such as <c>sort[u32]</c>, and waits. An argument is a number, a
    /// bool or a struct; an array of those, which is moved to the device and back as its parameter's mode
    /// requires; a <see cref="DeviceBuffer{T}"/>; an <see cref="Arg"/>; or null, for an <c>out</c> that is not
    /// wanted.
    /// </summary>
    public void Call(string entry, params ReadOnlySpan<object?> args)
    {
        ObjectDisposedException.ThrowIf(handle.IsClosed, this);
        using var arguments = new Arguments(args);
        MatchStructs(entry, arguments);
        Check(ambi_call(device, handle, Whole(entry), arguments.Raw, args.Length, out var error), error);
    }

    /// <summary>
    /// The same, but the token can stop a host function, or a kernel on <c>sim</c>, with an
    /// <see cref="OperationCanceledException"/>. Arrays are then as they were.
    /// </summary>
    public void Call(string entry, CancellationToken token, params ReadOnlySpan<object?> args)
    {
        using var watching = new Cancellation(token);
        Call(entry, args);
    }

    /// <summary>Calls a host function, and gives the value that it returns.</summary>
    public T Call<T>(string entry, params ReadOnlySpan<object?> args) where T : unmanaged
    {
        var result = new T[1];
        Call(entry, [.. args, Arg.Named("result", result)]);
        return result[0];
    }

    /// <summary>The same, until the token is cancelled.</summary>
    public T Call<T>(string entry, CancellationToken token, params ReadOnlySpan<object?> args) where T : unmanaged
    {
        using var watching = new Cancellation(token);
        return Call<T>(entry, args);
    }

    /// <summary>Checks an entry once for many launches. Any arguments serve to infer its type parameters.</summary>
    public Entry Prepare(string entry, params ReadOnlySpan<object?> args)
    {
        ObjectDisposedException.ThrowIf(handle.IsClosed, this);
        using var arguments = new Arguments(args);
        return Prepare(entry, arguments.Raw);
    }

    /// <summary>Lets go of the program. Entries that were prepared from it go on working.</summary>
    public void Dispose()
    {
        handle.Dispose();
        device.Dispose();
    }

    private Entry Prepare(string entry, RawArg[] args)
    {
        var status = ambi_entry_prepare(device, handle, Whole(entry), args, args.Length, out var made, out var error);
        Check(status, error);
        return new Entry(made);
    }

    // Only a prepared entry tells its fields, so each form of a call with structs costs one, the first time. Any
    // argument's type may decide those of a generic struct.
    private void MatchStructs(string entry, Arguments arguments)
    {
        if (!arguments.Given.Any(arg => arg.Element is { Kind: Kind.Struct }))
            return;
        var form = entry + string.Concat(
            arguments.Given.Select(arg => $"\0{arg.Name} {arg.Element?.Id} {arg.Raw.Type} {arg.Shape.Length}"));
        if (matched.ContainsKey(form))
            return;
        using var prepared = Prepare(entry, arguments.Raw);
        prepared.MatchStructs(arguments);
        matched[form] = true;
    }
}
