using static Ambi.Native;

namespace Ambi;

/// <summary>Describes a device.</summary>
public sealed record DeviceInfo
{
    internal DeviceInfo(nint info)
    {
        Id = Text(ambi_device_info_text(info, InfoText.Id));
        Backend = Text(ambi_device_info_text(info, InfoText.Backend));
        Name = Text(ambi_device_info_text(info, InfoText.Name));
        IsGpu = ambi_device_info_number(info, InfoNumber.IsGpu) != 0;
        MemoryBytes = ambi_device_info_number(info, InfoNumber.MemoryBytes);
    }

    /// <summary>What <see cref="Device.Open"/> takes: <c>cuda:0</c>, <c>opencl:1</c>, <c>sim</c>.</summary>
    public string Id { get; }

    /// <summary><c>cuda</c>, <c>opencl</c>, <c>hip</c>, <c>cpu</c> or <c>sim</c>.</summary>
    public string Backend { get; }

    /// <summary>Its maker's name for it.</summary>
    public string Name { get; }

    /// <summary>Whether it is a GPU.</summary>
    public bool IsGpu { get; }

    /// <summary>The size of its memory.</summary>
    public long MemoryBytes { get; }
}
