using static Ambi.Native;

namespace Ambi;

/// <summary>A kernel or host function whose compile-time arguments are settled.</summary>
public sealed class Entry : IDisposable
{
    private readonly EntryHandle handle;
    private readonly List<(string Name, Field[] Fields)> parameters = [];
    private StreamHandle stream = DeviceStream.Default;

    internal Entry(EntryHandle handle)
    {
        this.handle = handle;
        var signature = ambi_entry_signature(handle);
        for (nint i = 0; i < ambi_signature_parameter_count(signature); i++)
        {
            var fields = Element.FieldsOf(ambi_signature_parameter_type(signature, i));
            parameters.Add((Text(ambi_signature_parameter_name(signature, i)), [.. fields]));
        }
        GC.KeepAlive(handle);
    }

    /// <summary>The same entry, whose calls and launches go to that stream. Disposing one disposes both.</summary>
    public Entry On(DeviceStream stream)
    {
        var bound = (Entry)MemberwiseClone();
        bound.stream = stream.Handle;
        return bound;
    }

    /// <summary>As <see cref="AmbiProgram.Call(string, ReadOnlySpan{object})"/>.</summary>
    public void Call(params ReadOnlySpan<object?> args)
    {
        using var arguments = new Arguments(args);
        MatchStructs(arguments);
        Check(ambi_entry_call(handle, stream, arguments.Raw, args.Length, out var error), error);
    }

    /// <summary>The same, until the token is cancelled.</summary>
    public void Call(CancellationToken token, params ReadOnlySpan<object?> args)
    {
        using var watching = new Cancellation(token);
        Call(args);
    }

    /// <summary>
    /// Queues the entry and does not wait, so every array must be a <see cref="DeviceBuffer{T}"/>. A fault is
    /// thrown by whatever next waits for its stream.
    /// </summary>
    public void Launch(params ReadOnlySpan<object?> args)
    {
        using var arguments = new Arguments(args);
        MatchStructs(arguments);
        Check(ambi_entry_launch(handle, stream, arguments.Raw, args.Length, out var error), error);
    }

    /// <summary>The same, until the token is cancelled. What has been queued still runs.</summary>
    public void Launch(CancellationToken token, params ReadOnlySpan<object?> args)
    {
        using var watching = new Cancellation(token);
        Launch(args);
    }

    /// <summary>Lets go of the entry. Launches that are queued still run.</summary>
    public void Dispose() => handle.Dispose();

    /// <summary>The library checks a struct's size, and this its fields.</summary>
    internal void MatchStructs(Arguments arguments)
    {
        foreach (var (index, arg) in arguments.Given.Index())
        {
            if (arg.Element is not { Kind: Kind.Struct } element)
                continue;
            var (name, fields) = arg.Name is null
                ? parameters.ElementAtOrDefault(index)
                : parameters.Find(parameter => parameter.Name == arg.Name);
            if (name is not null && !element.Fields.SequenceEqual(fields))
                throw AmbiException.Refusal(
                    $"the argument `{name}` is of {element.Name}, whose fields are not those of its type");
        }
    }
}
