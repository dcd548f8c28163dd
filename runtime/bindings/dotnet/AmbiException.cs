namespace Ambi;

/// <summary>The kinds of failure, as in the C API.</summary>
public enum AmbiStatus
{
    /// <summary>No failure.</summary>
    Ok,
    /// <summary>The source has a mistake.</summary>
    Compile,
    /// <summary>Running code faulted.</summary>
    Fault,
    /// <summary>The arguments do not suit the entry, which did not run.</summary>
    Refused,
    /// <summary>A call broke a rule of the interface.</summary>
    Usage,
    /// <summary>There is no such entry.</summary>
    NotFound,
    /// <summary>The device cannot do it.</summary>
    Unsupported,
    /// <summary>The device or its driver is not there.</summary>
    NoDevice,
    /// <summary>A driver failed.</summary>
    Device,
    /// <summary>The host or the device is out of memory.</summary>
    Memory,
    /// <summary>A file could not be read.</summary>
    File,
    /// <summary>A bug in Ambi.</summary>
    Internal,
}

/// <summary>A failure, with Ambi's whole message.</summary>
public sealed class AmbiException : Exception
{
    internal AmbiException(AmbiStatus status, string message) : base(message) => Status = status;

    /// <summary>What kind of failure this is.</summary>
    public AmbiStatus Status { get; }

    internal static AmbiException Refusal(string problem) => new(AmbiStatus.Refused, $"error: {problem}");
}
