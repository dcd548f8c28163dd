using System.Runtime.InteropServices;

namespace Ambi;

/// <summary>One reference to an object of the C library, which outlasts any call that uses it.</summary>
internal abstract class Handle(Action<nint> release) : SafeHandle(0, ownsHandle: true)
{
    public override bool IsInvalid => handle == 0;

    protected override bool ReleaseHandle()
    {
        release(handle);
        return true;
    }
}
