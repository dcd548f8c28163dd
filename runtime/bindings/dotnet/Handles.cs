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

internal sealed class BufferHandle() : Handle(Native.ambi_buffer_release);
internal sealed class DeviceHandle() : Handle(Native.ambi_device_release);
internal sealed class DeviceListHandle() : Handle(Native.ambi_device_list_release);
internal sealed class EntryHandle() : Handle(Native.ambi_entry_release);
internal sealed class OptionsHandle() : Handle(Native.ambi_options_release);
internal sealed class ProgramHandle() : Handle(Native.ambi_program_release);
internal sealed class TuningHandle() : Handle(Native.ambi_tuning_release);
