using System.Runtime.InteropServices;

namespace Ambi;

/// <summary>One reference to an object of the C library, which outlasts any call that uses it.</summary>
internal abstract class Handle() : SafeHandle(0, ownsHandle: true)
{
    public override bool IsInvalid => handle == 0;
}

internal sealed class DeviceHandle : Handle
{
    protected override bool ReleaseHandle()
    {
        Native.ambi_device_release(handle);
        return true;
    }
}

internal sealed class ProgramHandle : Handle
{
    protected override bool ReleaseHandle()
    {
        Native.ambi_program_release(handle);
        return true;
    }
}

internal sealed class EntryHandle : Handle
{
    protected override bool ReleaseHandle()
    {
        Native.ambi_entry_release(handle);
        return true;
    }
}

internal sealed class BufferHandle : Handle
{
    protected override bool ReleaseHandle()
    {
        Native.ambi_buffer_release(handle);
        return true;
    }
}

internal sealed class OptionsHandle : Handle
{
    protected override bool ReleaseHandle()
    {
        Native.ambi_options_release(handle);
        return true;
    }
}

internal sealed class DeviceListHandle : Handle
{
    protected override bool ReleaseHandle()
    {
        Native.ambi_device_list_release(handle);
        return true;
    }
}
