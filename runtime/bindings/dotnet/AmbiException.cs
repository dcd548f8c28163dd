namespace Ambi;

/// <summary>The kinds of failure, as in the C API.</summary>
public enum AmbiStatus
{
    /// <summary>No failure.</summary>
    Ok = Status.Ok,
    /// <summary>The source has a mistake.</summary>
    Compile = Status.ErrorCompile,
    /// <summary>Running code faulted.</summary>
    Fault = Status.ErrorFault,
    /// <summary>The arguments do not suit the entry, which did not run.</summary>
    Refused = Status.ErrorRefused,
    /// <summary>A call broke a rule of the interface.</summary>
    Usage = Status.ErrorUsage,
    /// <summary>There is no such entry.</summary>
    NotFound = Status.ErrorNotFound,
    /// <summary>The device cannot do it.</summary>
    Unsupported = Status.ErrorUnsupported,
    /// <summary>The device or its driver is not there.</summary>
    NoDevice = Status.ErrorNoDevice,
    /// <summary>A driver failed.</summary>
    Device = Status.ErrorDevice,
    /// <summary>The host or the device is out of memory.</summary>
    Memory = Status.ErrorMemory,
    /// <summary>A file could not be read.</summary>
    File = Status.ErrorFile,
    /// <summary>A bug in Ambi.</summary>
    Internal = Status.ErrorInternal,
}

/// <summary>A failure, with Ambi's whole message.</summary>
public sealed class AmbiException : Exception
{
    internal AmbiException(AmbiStatus status, string message) : base(message) => Status = status;

    /// <summary>What kind of failure this is.</summary>
    public AmbiStatus Status { get; }

    internal static AmbiException Refusal(string problem) => new(AmbiStatus.Refused, $"error: {problem}");
}
