using System.Runtime.InteropServices;

namespace Ambi;

/// <summary>The C API, whose declarations are generated.</summary>
internal static partial class Native
{
    // On Windows, a plain ambi.dll would be the same file as this assembly.
    private const string Library = "libambi";
    private const StringMarshalling Utf8 = StringMarshalling.Utf8;

    internal static string Text(nint text) => Marshal.PtrToStringUTF8(text) ?? "";

    /// <summary>Gives back a string that C will read whole.</summary>
    internal static string Whole(string text) =>
        text.Contains('\0') ? throw AmbiException.Refusal("a name holds a NUL character") : text;

    internal static void Check(Status status, nint error)
    {
        if (status == Status.Ok)
            return;
        var message = Text(ambi_error_message(error));
        ambi_error_release(error);
        if (status == Status.ErrorInterrupted)
            Cancellation.ThrowIfRequested();
        throw new AmbiException((AmbiStatus)status, message);
    }
}
