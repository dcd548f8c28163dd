using System.Runtime.InteropServices;

namespace Ambi;

/// <summary>An ambi_kind.</summary>
internal enum Kind
{
    None, Bool, I8, I16, I32, I64, U8, U16, U32, U64, F16, BF16, F32, F64, Vector, Array, Struct, F8E4M3, F8E5M2,
}

/// <summary>An ambi_arg_kind.</summary>
internal enum ArgKind { Omitted, Signed, Unsigned, Float, Bool, Host, Buffer }

/// <summary>An ambi_arg.</summary>
internal unsafe struct RawArg
{
    public const int MaxAxes = 12, ReadOnly = 1;

    public ArgKind Kind;
    public int Flags;
    public Kind Type;
    public int Rank;
    public nint Name;
    public long Value;
    public nint Data;
    public nint Buffer;
    public long Offset;
    public long ElementSize;
    public fixed long Shape[MaxAxes];
    public nint Strides;
    public fixed long Reserved[3];
}

/// <summary>The C API.</summary>
internal static unsafe partial class Native
{
    private const string Library = "ambi";
    // Users see an OperationCanceledException instead.
    private const AmbiStatus Interrupted = (AmbiStatus)12;

    internal static string Text(nint text) => Marshal.PtrToStringUTF8(text) ?? "";

    /// <summary>Gives back a string that C will read whole.</summary>
    internal static string Whole(string text) =>
        text.Contains('\0') ? throw AmbiException.Refusal("a name holds a NUL character") : text;

    internal static void Check(AmbiStatus status, nint error)
    {
        if (status == AmbiStatus.Ok)
            return;
        var message = Text(ambi_error_message(error));
        ambi_error_release(error);
        if (status == Interrupted)
            Cancellation.ThrowIfRequested();
        throw new AmbiException(status, message);
    }

    [LibraryImport(Library)]
    internal static partial nint ambi_error_message(nint error);
    [LibraryImport(Library)]
    internal static partial void ambi_error_release(nint error);
    [LibraryImport(Library)]
    internal static partial nint ambi_diagnostic_next(nint diagnostic);
    [LibraryImport(Library)]
    internal static partial nint ambi_diagnostic_render(nint diagnostic, int style);

    [LibraryImport(Library)]
    internal static partial AmbiStatus ambi_options_create(out OptionsHandle options, out nint error);
    [LibraryImport(Library, StringMarshalling = StringMarshalling.Utf8)]
    internal static partial AmbiStatus ambi_options_add_include(
        OptionsHandle options, string folder, out nint error);
    [LibraryImport(Library)]
    internal static partial void ambi_options_set_math(OptionsHandle options, MathMode math);
    [LibraryImport(Library)]
    internal static partial void ambi_options_set_unchecked(OptionsHandle options, int isUnchecked);
    [LibraryImport(Library)]
    internal static partial void ambi_options_release(nint options);

    [LibraryImport(Library, StringMarshalling = StringMarshalling.Utf8)]
    internal static partial AmbiStatus ambi_compile_bytes(
        string name, byte[] bytes, nint size, OptionsHandle options, out ProgramHandle program, out nint error);
    [LibraryImport(Library, StringMarshalling = StringMarshalling.Utf8)]
    internal static partial AmbiStatus ambi_compile_file(
        string path, OptionsHandle options, out ProgramHandle program, out nint error);
    [LibraryImport(Library)]
    internal static partial AmbiStatus ambi_compile_std(
        OptionsHandle options, out ProgramHandle program, out nint error);
    [LibraryImport(Library)]
    internal static partial nint ambi_program_warnings(ProgramHandle program);
    [LibraryImport(Library)]
    internal static partial void ambi_program_release(nint program);

    [LibraryImport(Library)]
    internal static partial nint ambi_signature_parameter_count(nint signature);
    [LibraryImport(Library)]
    internal static partial nint ambi_signature_parameter_name(nint signature, nint index);
    [LibraryImport(Library)]
    internal static partial nint ambi_signature_parameter_type(nint signature, nint index);
    [LibraryImport(Library)]
    internal static partial Kind ambi_type_kind(nint type);
    [LibraryImport(Library)]
    internal static partial nint ambi_type_part_count(nint type);
    [LibraryImport(Library)]
    internal static partial nint ambi_type_part(nint type, nint index);
    [LibraryImport(Library)]
    internal static partial nint ambi_type_part_offset(nint type, nint index);

    [LibraryImport(Library)]
    internal static partial AmbiStatus ambi_device_list_create(out DeviceListHandle list, out nint error);
    [LibraryImport(Library)]
    internal static partial nint ambi_device_list_count(DeviceListHandle list);
    [LibraryImport(Library)]
    internal static partial nint ambi_device_list_at(DeviceListHandle list, nint index);
    [LibraryImport(Library)]
    internal static partial void ambi_device_list_release(nint list);
    [LibraryImport(Library)]
    internal static partial nint ambi_device_info_text(nint info, int key);
    [LibraryImport(Library)]
    internal static partial long ambi_device_info_number(nint info, int key);

    [LibraryImport(Library, StringMarshalling = StringMarshalling.Utf8)]
    internal static partial AmbiStatus ambi_device_open(
        string? name, out DeviceHandle device, out nint error);
    [LibraryImport(Library)]
    internal static partial DeviceHandle ambi_device_retain(DeviceHandle device);
    [LibraryImport(Library)]
    internal static partial void ambi_device_release(nint device);
    [LibraryImport(Library)]
    internal static partial nint ambi_device_get_info(DeviceHandle device);
    [LibraryImport(Library)]
    internal static partial nint ambi_device_fallback_reason(DeviceHandle device);
    [LibraryImport(Library)]
    internal static partial void ambi_device_set_interrupt(
        DeviceHandle device, delegate* unmanaged<nint, int> callback, nint context);
    [LibraryImport(Library)]
    internal static partial nint ambi_device_stream(DeviceHandle device);
    [LibraryImport(Library)]
    internal static partial AmbiStatus ambi_stream_wait(nint stream, out nint error);

    [LibraryImport(Library, StringMarshalling = StringMarshalling.Utf8)]
    internal static partial AmbiStatus ambi_tuning_load(string path, out TuningHandle tuning, out nint error);
    [LibraryImport(Library)]
    internal static partial AmbiStatus ambi_device_set_tuning(DeviceHandle device, TuningHandle tuning, out nint error);
    [LibraryImport(Library)]
    internal static partial void ambi_tuning_release(nint tuning);

    [LibraryImport(Library)]
    internal static partial AmbiStatus ambi_buffer_create(
        DeviceHandle device, long size, out BufferHandle buffer, out nint error);
    [LibraryImport(Library)]
    internal static partial AmbiStatus ambi_buffer_write(
        BufferHandle buffer, long offset, void* from, long size, nint stream, out nint error);
    [LibraryImport(Library)]
    internal static partial AmbiStatus ambi_buffer_read(
        BufferHandle buffer, long offset, void* to, long size, nint stream, out nint error);
    [LibraryImport(Library)]
    internal static partial AmbiStatus ambi_buffer_fill(
        BufferHandle buffer, long offset, in byte pattern, nint size, long count, nint stream, out nint error);
    [LibraryImport(Library)]
    internal static partial AmbiStatus ambi_buffer_copy(
        BufferHandle to, long toOffset, BufferHandle from, long fromOffset, long size, nint stream, out nint error);
    [LibraryImport(Library)]
    internal static partial BufferHandle ambi_buffer_retain(BufferHandle buffer);
    [LibraryImport(Library)]
    internal static partial void ambi_buffer_release(nint buffer);

    [LibraryImport(Library, StringMarshalling = StringMarshalling.Utf8)]
    internal static partial AmbiStatus ambi_call(
        DeviceHandle device, ProgramHandle program, string entry, RawArg[] args, nint count, out nint error);
    [LibraryImport(Library, StringMarshalling = StringMarshalling.Utf8)]
    internal static partial AmbiStatus ambi_entry_prepare(
        DeviceHandle device, ProgramHandle program, string entry, RawArg[] args, nint count,
        out EntryHandle prepared, out nint error);
    [LibraryImport(Library)]
    internal static partial nint ambi_entry_signature(EntryHandle entry);
    [LibraryImport(Library)]
    internal static partial AmbiStatus ambi_entry_call(
        EntryHandle entry, nint stream, RawArg[] args, nint count, out nint error);
    [LibraryImport(Library)]
    internal static partial AmbiStatus ambi_entry_launch(
        EntryHandle entry, nint stream, RawArg[] args, nint count, out nint error);
    [LibraryImport(Library)]
    internal static partial void ambi_entry_release(nint entry);
}
