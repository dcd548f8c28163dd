using System.Runtime.InteropServices;

namespace Ambi;

/// <summary>Lets a token stop a call. The library asks on the thread that made it.</summary>
internal readonly unsafe ref struct Cancellation
{
    [ThreadStatic]
    private static CancellationToken watched;
    private readonly CancellationToken former;

    /// <summary>Watches the token until this is disposed.</summary>
    public Cancellation(CancellationToken token)
    {
        token.ThrowIfCancellationRequested();
        (former, watched) = (watched, token);
    }

    public static void Allow(DeviceHandle device) =>
        Native.ambi_device_set_interrupt(device, (delegate* unmanaged<nint, int>)&IsRequested, null);

    public static void ThrowIfRequested() => watched.ThrowIfCancellationRequested();

    public void Dispose() => watched = former;

    [UnmanagedCallersOnly]
    private static int IsRequested(nint context) => watched.IsCancellationRequested ? 1 : 0;
}
