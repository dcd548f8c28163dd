// Made from ambi.h and ambi_compiler.h by `make binding-declarations`. Do not edit.
using System.Runtime.InteropServices;

namespace Ambi;

internal enum Status { Ok = 0, ErrorCompile = 1, ErrorFault = 2, ErrorRefused = 3, ErrorUsage = 4, ErrorNotFound = 5, ErrorUnsupported = 6, ErrorNoDevice = 7, ErrorDevice = 8, ErrorMemory = 9, ErrorFile = 10, ErrorInternal = 11, ErrorInterrupted = 12 }
internal enum Severity { Error = 0, Warning = 1, Note = 2, Fault = 3 }
internal enum Style { Plain = 0, Color = 1 }
internal enum RawMath { Precise = 0, Reproducible = 1, Fast = 2 }
internal enum DeclarationKind { Kernel = 1, HostFn = 2, Test = 3 }
internal enum GenericKind { Type = 1, Value = 2, Fn = 3 }
internal enum Mode { Value = 0, In = 1, Out = 2, Inout = 3 }
internal enum Dialect { Cuda = 1, Opencl = 2, Hip = 3, C = 4 }
internal enum TargetProperty { Warp = 1, WarpStyle = 2, MaxThreads = 3, SharedBytes = 4, ArgumentBytes = 5, NvidiaSm = 6, IsCpu = 7, DeviceSync = 8, HasF64 = 9, HasATOMICS64 = 10, HasSubnormals = 11, HasExactDivision = 12, HasExtendedATOMICS64 = 13 }
internal enum WarpStyle { None = 0, Cuda = 1, Ptx = 2, Amd = 3, Intel = 4 }
internal enum Assumption { Small = 1, Aligned = 2, EvenRows = 4, Distinct = 8, DeviceMemory = 16 }
internal enum Kind { None = 0, Bool = 1, I8 = 2, I16 = 3, I32 = 4, I64 = 5, U8 = 6, U16 = 7, U32 = 8, U64 = 9, F16 = 10, BF16 = 11, F32 = 12, F64 = 13, Vector = 14, Array = 15, Struct = 16, F8E4M3 = 17, F8E5M2 = 18 }
internal enum ParameterFlag { LeadingAxes = 1, Dense = 2 }
internal enum InfoText { Id = 0, Backend = 1, Name = 2, Platform = 3, Driver = 4, Arch = 5 }
internal enum InfoNumber { IsGpu = 0, ComputeUnits = 1, MemoryBytes = 2, MaxAllocation = 3, Warp = 4, MaxThreads = 5, SharedBytes = 6, DeviceSync = 7, NvidiaSm = 8, ArgumentBytes = 9, HasF64 = 10, HasATOMICS64 = 11 }
internal enum Counter { BytesHeld = 0, BytesIdle = 1, Allocations = 2, Builds = 3, Loads = 4, Uploaded = 5, Downloaded = 6 }
internal enum ArgKind { Omitted = 0, Signed = 1, Unsigned = 2, Float = 3, Bool = 4, Host = 5, Buffer = 6 }
internal enum ArgFlag { ReadOnly = 1, Fresh = 2 }
internal enum KernelNumber { Registers = 0, LocalBytes = 1, SharedBytes = 2, Threads = 3, Checks = 4 }
internal enum ProfileKey { Launches = 0, Seconds = 1, Bytes = 2, Occupancy = 3 }

internal sealed class BufferHandle() : Handle(Native.ambi_buffer_release);
internal sealed class DeviceHandle() : Handle(Native.ambi_device_release);
internal sealed class DeviceListHandle() : Handle(Native.ambi_device_list_release);
internal sealed class EntryHandle() : Handle(Native.ambi_entry_release);
internal sealed class EventHandle() : Handle(Native.ambi_event_release);
internal sealed class GraphHandle() : Handle(Native.ambi_graph_release);
internal sealed class OptionsHandle() : Handle(Native.ambi_options_release);
internal sealed class ProgramHandle() : Handle(Native.ambi_program_release);
internal sealed class StreamHandle() : Handle(Native.ambi_stream_release);
internal sealed class TuningHandle() : Handle(Native.ambi_tuning_release);

[StructLayout(LayoutKind.Explicit, Size = 192)]
internal unsafe struct RawArg
{
    [FieldOffset(0)] public int Kind;
    [FieldOffset(4)] public int Flags;
    [FieldOffset(8)] public int Type;
    [FieldOffset(12)] public int Rank;
    [FieldOffset(16)] public nint Name;
    [FieldOffset(24)] public long ValueI;
    [FieldOffset(24)] public long ValueU;
    [FieldOffset(24)] public double ValueF;
    [FieldOffset(32)] public nint Data;
    [FieldOffset(40)] public nint Buffer;
    [FieldOffset(48)] public long Offset;
    [FieldOffset(56)] public long ElementSize;
    [FieldOffset(64)] public fixed long Shape[12];
    [FieldOffset(160)] public nint Strides;
    [FieldOffset(168)] public fixed long Reserved[3];
}

internal static unsafe partial class Native
{
    internal const int MaxAxes = 12;

    [LibraryImport(Library)] internal static partial nint ambi_version();
    [LibraryImport(Library)] internal static partial Status ambi_error_status(nint @error);
    [LibraryImport(Library)] internal static partial nint ambi_error_message(nint @error);
    [LibraryImport(Library)] internal static partial nint ambi_error_render(nint @error, Style @style);
    [LibraryImport(Library)] internal static partial nint ambi_error_diagnostics(nint @error);
    [LibraryImport(Library)] internal static partial nint ambi_error_retain(nint @error);
    [LibraryImport(Library)] internal static partial void ambi_error_release(nint @error);
    [LibraryImport(Library)] internal static partial nint ambi_diagnostic_next(nint @diagnostic);
    [LibraryImport(Library)] internal static partial nint ambi_diagnostic_notes(nint @diagnostic);
    [LibraryImport(Library)] internal static partial Severity ambi_diagnostic_severity(nint @diagnostic);
    [LibraryImport(Library)] internal static partial nint ambi_diagnostic_message(nint @diagnostic);
    [LibraryImport(Library)] internal static partial nint ambi_diagnostic_render(nint @diagnostic, Style @style);
    [LibraryImport(Library)] internal static partial nint ambi_diagnostic_file(nint @diagnostic);
    [LibraryImport(Library)] internal static partial int ambi_diagnostic_line(nint @diagnostic);
    [LibraryImport(Library)] internal static partial int ambi_diagnostic_column(nint @diagnostic);
    [LibraryImport(Library)] internal static partial int ambi_diagnostic_end_line(nint @diagnostic);
    [LibraryImport(Library)] internal static partial int ambi_diagnostic_end_column(nint @diagnostic);
    [LibraryImport(Library, StringMarshalling = Utf8)] internal static partial void ambi_import_provide(nint @import, string? @name, void* @bytes, nint @size);
    [LibraryImport(Library, StringMarshalling = Utf8)] internal static partial void ambi_import_refuse(nint @import, string? @reason);
    [LibraryImport(Library)] internal static partial Status ambi_options_create(out OptionsHandle @options, out nint @error);
    [LibraryImport(Library, StringMarshalling = Utf8)] internal static partial Status ambi_options_add_include(OptionsHandle @options, string? @folder, out nint @error);
    [LibraryImport(Library)] internal static partial void ambi_options_set_import_callback(OptionsHandle @options, void* @callback, void* @context);
    [LibraryImport(Library)] internal static partial void ambi_options_set_math(OptionsHandle @options, RawMath @math);
    [LibraryImport(Library)] internal static partial void ambi_options_set_unchecked(OptionsHandle @options, int @unchecked);
    [LibraryImport(Library)] internal static partial void ambi_options_set_debug(OptionsHandle @options, int @debug);
    [LibraryImport(Library)] internal static partial OptionsHandle ambi_options_retain(OptionsHandle @options);
    [LibraryImport(Library)] internal static partial OptionsHandle ambi_options_retain(nint @options);
    [LibraryImport(Library)] internal static partial void ambi_options_release(nint @options);
    [LibraryImport(Library, StringMarshalling = Utf8)] internal static partial Status ambi_compile(string? @name, string? @source, OptionsHandle @options, out ProgramHandle @program, out nint @error);
    [LibraryImport(Library, StringMarshalling = Utf8)] internal static partial Status ambi_compile_bytes(string? @name, void* @bytes, nint @size, OptionsHandle @options, out ProgramHandle @program, out nint @error);
    [LibraryImport(Library, StringMarshalling = Utf8)] internal static partial Status ambi_compile_file(string? @path, OptionsHandle @options, out ProgramHandle @program, out nint @error);
    [LibraryImport(Library)] internal static partial Status ambi_compile_std(OptionsHandle @options, out ProgramHandle @program, out nint @error);
    [LibraryImport(Library)] internal static partial ProgramHandle ambi_program_retain(ProgramHandle @program);
    [LibraryImport(Library)] internal static partial ProgramHandle ambi_program_retain(nint @program);
    [LibraryImport(Library)] internal static partial void ambi_program_release(nint @program);
    [LibraryImport(Library)] internal static partial nint ambi_program_warnings(ProgramHandle @program);
    [LibraryImport(Library)] internal static partial nint ambi_program_file_count(ProgramHandle @program);
    [LibraryImport(Library)] internal static partial nint ambi_program_file_name(ProgramHandle @program, nint @file);
    [LibraryImport(Library)] internal static partial nint ambi_program_file_text(ProgramHandle @program, nint @file);
    [LibraryImport(Library)] internal static partial nint ambi_program_import_count(ProgramHandle @program, nint @file);
    [LibraryImport(Library)] internal static partial nint ambi_program_import_path(ProgramHandle @program, nint @file, nint @import);
    [LibraryImport(Library)] internal static partial nint ambi_program_import_file(ProgramHandle @program, nint @file, nint @import);
    [LibraryImport(Library)] internal static partial nint ambi_program_entry_count(ProgramHandle @program);
    [LibraryImport(Library)] internal static partial nint ambi_program_entry(ProgramHandle @program, nint @index);
    [LibraryImport(Library)] internal static partial nint ambi_program_test_count(ProgramHandle @program);
    [LibraryImport(Library)] internal static partial nint ambi_program_test(ProgramHandle @program, nint @index);
    [LibraryImport(Library, StringMarshalling = Utf8)] internal static partial nint ambi_program_find_entry(ProgramHandle @program, string? @entry);
    [LibraryImport(Library)] internal static partial DeclarationKind ambi_declaration_get_kind(nint @declaration);
    [LibraryImport(Library)] internal static partial nint ambi_declaration_name(nint @declaration);
    [LibraryImport(Library)] internal static partial nint ambi_declaration_doc(nint @declaration);
    [LibraryImport(Library)] internal static partial nint ambi_declaration_file(nint @declaration);
    [LibraryImport(Library)] internal static partial int ambi_declaration_line(nint @declaration);
    [LibraryImport(Library)] internal static partial int ambi_declaration_column(nint @declaration);
    [LibraryImport(Library)] internal static partial nint ambi_declaration_faults(nint @declaration);
    [LibraryImport(Library)] internal static partial int ambi_declaration_needs_generics(nint @declaration);
    [LibraryImport(Library)] internal static partial nint ambi_declaration_generic_count(nint @declaration);
    [LibraryImport(Library)] internal static partial nint ambi_declaration_generic_name(nint @declaration, nint @index);
    [LibraryImport(Library)] internal static partial GenericKind ambi_declaration_generic_kind(nint @declaration, nint @index);
    [LibraryImport(Library)] internal static partial nint ambi_declaration_generic_constraint(nint @declaration, nint @index);
    [LibraryImport(Library)] internal static partial nint ambi_declaration_generic_default(nint @declaration, nint @index);
    [LibraryImport(Library)] internal static partial nint ambi_declaration_parameter_count(nint @declaration);
    [LibraryImport(Library)] internal static partial nint ambi_declaration_parameter_name(nint @declaration, nint @index);
    [LibraryImport(Library)] internal static partial Mode ambi_declaration_parameter_mode(nint @declaration, nint @index);
    [LibraryImport(Library)] internal static partial nint ambi_declaration_parameter_type(nint @declaration, nint @index);
    [LibraryImport(Library, StringMarshalling = Utf8)] internal static partial Status ambi_target_create(Dialect @dialect, string? @arch, out nint @target, out nint @error);
    [LibraryImport(Library)] internal static partial Status ambi_target_set(nint @target, TargetProperty @property, long @value, out nint @error);
    [LibraryImport(Library)] internal static partial long ambi_target_get(nint @target, TargetProperty @property);
    [LibraryImport(Library)] internal static partial nint ambi_target_retain(nint @target);
    [LibraryImport(Library)] internal static partial void ambi_target_release(nint @target);
    [LibraryImport(Library)] internal static partial Status ambi_check(ProgramHandle @program, nint @target, out nint @report, out nint @error);
    [LibraryImport(Library)] internal static partial nint ambi_report_warnings(nint @report);
    [LibraryImport(Library)] internal static partial nint ambi_report_retain(nint @report);
    [LibraryImport(Library)] internal static partial void ambi_report_release(nint @report);
    [LibraryImport(Library, StringMarshalling = Utf8)] internal static partial Status ambi_emit(ProgramHandle @program, nint @target, string[] @entries, nint @entry_count, int @assumptions, out nint @output, out nint @error);
    [LibraryImport(Library, StringMarshalling = Utf8)] internal static partial Status ambi_emit_strided(ProgramHandle @program, nint @target, string[] @entries, nint @entry_count, int @assumptions, string[] @strided, nint @strided_count, out nint @output, out nint @error);
    [LibraryImport(Library)] internal static partial nint ambi_output_retain(nint @output);
    [LibraryImport(Library)] internal static partial void ambi_output_release(nint @output);
    [LibraryImport(Library)] internal static partial nint ambi_output_text(nint @output);
    [LibraryImport(Library)] internal static partial nint ambi_output_length(nint @output);
    [LibraryImport(Library)] internal static partial nint ambi_output_reflection(nint @output);
    [LibraryImport(Library)] internal static partial nint ambi_output_kernel_count(nint @output);
    [LibraryImport(Library)] internal static partial nint ambi_output_kernel_entry(nint @output, nint @index);
    [LibraryImport(Library)] internal static partial nint ambi_output_kernel_symbol(nint @output, nint @index);
    [LibraryImport(Library)] internal static partial nint ambi_output_flag_count(nint @output);
    [LibraryImport(Library)] internal static partial nint ambi_output_flag(nint @output, nint @index);
    [LibraryImport(Library)] internal static partial nint ambi_output_source_file(nint @output, int @line);
    [LibraryImport(Library)] internal static partial int ambi_output_source_line(nint @output, int @line);
    [LibraryImport(Library)] internal static partial int ambi_output_source_column(nint @output, int @line);
    [LibraryImport(Library)] internal static partial nint ambi_output_checks(nint @output);
    [LibraryImport(Library)] internal static partial nint ambi_output_remarks(nint @output);
    [LibraryImport(Library, StringMarshalling = Utf8)] internal static partial Status ambi_reflect(ProgramHandle @program, nint @target, string? @entry, out nint @signature, out nint @error);
    [LibraryImport(Library)] internal static partial nint ambi_signature_retain(nint @signature);
    [LibraryImport(Library)] internal static partial void ambi_signature_release(nint @signature);
    [LibraryImport(Library)] internal static partial nint ambi_signature_entry(nint @signature);
    [LibraryImport(Library)] internal static partial nint ambi_signature_parameter_count(nint @signature);
    [LibraryImport(Library)] internal static partial nint ambi_signature_parameter_name(nint @signature, nint @index);
    [LibraryImport(Library)] internal static partial Mode ambi_signature_parameter_mode(nint @signature, nint @index);
    [LibraryImport(Library)] internal static partial nint ambi_signature_parameter_type(nint @signature, nint @index);
    [LibraryImport(Library)] internal static partial nint ambi_signature_parameter_rank(nint @signature, nint @index);
    [LibraryImport(Library)] internal static partial int ambi_signature_parameter_flags(nint @signature, nint @index);
    [LibraryImport(Library)] internal static partial nint ambi_signature_dimension_text(nint @signature, nint @index, nint @dimension);
    [LibraryImport(Library)] internal static partial long ambi_signature_dimension_size(nint @signature, nint @index, nint @dimension);
    [LibraryImport(Library)] internal static partial long ambi_signature_dimension_constant(nint @signature, nint @index, nint @dimension);
    [LibraryImport(Library)] internal static partial nint ambi_signature_size_count(nint @signature);
    [LibraryImport(Library)] internal static partial nint ambi_signature_size_name(nint @signature, nint @index);
    [LibraryImport(Library)] internal static partial Kind ambi_type_kind(nint @type);
    [LibraryImport(Library)] internal static partial nint ambi_type_name(nint @type);
    [LibraryImport(Library)] internal static partial nint ambi_type_size(nint @type);
    [LibraryImport(Library)] internal static partial nint ambi_type_alignment(nint @type);
    [LibraryImport(Library)] internal static partial nint ambi_type_part_count(nint @type);
    [LibraryImport(Library)] internal static partial nint ambi_type_part(nint @type, nint @index);
    [LibraryImport(Library)] internal static partial nint ambi_type_part_offset(nint @type, nint @index);
    [LibraryImport(Library)] internal static partial nint ambi_type_part_name(nint @type, nint @index);
    [LibraryImport(Library)] internal static partial nint ambi_bytes_data(nint @bytes);
    [LibraryImport(Library)] internal static partial nint ambi_bytes_size(nint @bytes);
    [LibraryImport(Library)] internal static partial nint ambi_bytes_retain(nint @bytes);
    [LibraryImport(Library)] internal static partial void ambi_bytes_release(nint @bytes);
    [LibraryImport(Library)] internal static partial Status ambi_device_list_create(out DeviceListHandle @list, out nint @error);
    [LibraryImport(Library)] internal static partial nint ambi_device_list_count(DeviceListHandle @list);
    [LibraryImport(Library)] internal static partial nint ambi_device_list_at(DeviceListHandle @list, nint @index);
    [LibraryImport(Library, StringMarshalling = Utf8)] internal static partial nint ambi_device_list_problem(DeviceListHandle @list, string? @backend);
    [LibraryImport(Library)] internal static partial DeviceListHandle ambi_device_list_retain(DeviceListHandle @list);
    [LibraryImport(Library)] internal static partial DeviceListHandle ambi_device_list_retain(nint @list);
    [LibraryImport(Library)] internal static partial void ambi_device_list_release(nint @list);
    [LibraryImport(Library)] internal static partial nint ambi_device_info_text(nint @info, InfoText @key);
    [LibraryImport(Library)] internal static partial long ambi_device_info_number(nint @info, InfoNumber @key);
    [LibraryImport(Library)] internal static partial Status ambi_device_info_target(nint @info, out nint @target, out nint @error);
    [LibraryImport(Library, StringMarshalling = Utf8)] internal static partial Status ambi_device_open(string? @name, out DeviceHandle @device, out nint @error);
    [LibraryImport(Library)] internal static partial DeviceHandle ambi_device_retain(DeviceHandle @device);
    [LibraryImport(Library)] internal static partial DeviceHandle ambi_device_retain(nint @device);
    [LibraryImport(Library)] internal static partial void ambi_device_release(nint @device);
    [LibraryImport(Library)] internal static partial nint ambi_device_get_info(DeviceHandle @device);
    [LibraryImport(Library)] internal static partial nint ambi_device_fallback_reason(DeviceHandle @device);
    [LibraryImport(Library)] internal static partial void ambi_device_set_print(DeviceHandle @device, void* @callback, void* @context);
    [LibraryImport(Library)] internal static partial void ambi_device_set_interrupt(DeviceHandle @device, void* @callback, void* @context);
    [LibraryImport(Library)] internal static partial nint ambi_device_stream(DeviceHandle @device);
    [LibraryImport(Library)] internal static partial Status ambi_stream_create(DeviceHandle @device, out StreamHandle @stream, out nint @error);
    [LibraryImport(Library)] internal static partial StreamHandle ambi_stream_retain(StreamHandle @stream);
    [LibraryImport(Library)] internal static partial StreamHandle ambi_stream_retain(nint @stream);
    [LibraryImport(Library)] internal static partial void ambi_stream_release(nint @stream);
    [LibraryImport(Library)] internal static partial nint ambi_stream_device(StreamHandle @stream);
    [LibraryImport(Library)] internal static partial Status ambi_stream_wait(StreamHandle @stream, out nint @error);
    [LibraryImport(Library)] internal static partial Status ambi_event_record(StreamHandle @stream, out EventHandle @event, out nint @error);
    [LibraryImport(Library)] internal static partial EventHandle ambi_event_retain(EventHandle @event);
    [LibraryImport(Library)] internal static partial EventHandle ambi_event_retain(nint @event);
    [LibraryImport(Library)] internal static partial void ambi_event_release(nint @event);
    [LibraryImport(Library)] internal static partial Status ambi_event_wait(EventHandle @event, out nint @error);
    [LibraryImport(Library)] internal static partial Status ambi_event_query(EventHandle @event, out int @reached, out nint @error);
    [LibraryImport(Library)] internal static partial Status ambi_event_elapsed(EventHandle @start, EventHandle @end, out double @seconds, out nint @error);
    [LibraryImport(Library)] internal static partial Status ambi_stream_after(StreamHandle @stream, EventHandle @event, out nint @error);
    [LibraryImport(Library)] internal static partial Status ambi_buffer_create(DeviceHandle @device, long @size, out BufferHandle @buffer, out nint @error);
    [LibraryImport(Library)] internal static partial Status ambi_buffer_slice(BufferHandle @whole, long @offset, long @size, out BufferHandle @buffer, out nint @error);
    [LibraryImport(Library)] internal static partial Status ambi_buffer_create_pinned(DeviceHandle @device, long @size, out BufferHandle @buffer, out nint @error);
    [LibraryImport(Library)] internal static partial BufferHandle ambi_buffer_retain(BufferHandle @buffer);
    [LibraryImport(Library)] internal static partial BufferHandle ambi_buffer_retain(nint @buffer);
    [LibraryImport(Library)] internal static partial void ambi_buffer_release(nint @buffer);
    [LibraryImport(Library)] internal static partial nint ambi_buffer_device(BufferHandle @buffer);
    [LibraryImport(Library)] internal static partial long ambi_buffer_size(BufferHandle @buffer);
    [LibraryImport(Library)] internal static partial nint ambi_buffer_host(BufferHandle @buffer);
    [LibraryImport(Library)] internal static partial Status ambi_buffer_write(BufferHandle @buffer, long @offset, void* @from, long @size, StreamHandle @stream, out nint @error);
    [LibraryImport(Library)] internal static partial Status ambi_buffer_read(BufferHandle @buffer, long @offset, void* @to, long @size, StreamHandle @stream, out nint @error);
    [LibraryImport(Library)] internal static partial Status ambi_buffer_fill(BufferHandle @buffer, long @offset, void* @pattern, nint @pattern_size, long @count, StreamHandle @stream, out nint @error);
    [LibraryImport(Library)] internal static partial Status ambi_buffer_copy(BufferHandle @to, long @to_offset, BufferHandle @from, long @from_offset, long @size, StreamHandle @stream, out nint @error);
    [LibraryImport(Library)] internal static partial long ambi_device_counter(DeviceHandle @device, Counter @counter);
    [LibraryImport(Library)] internal static partial void ambi_device_trim(DeviceHandle @device);
    [LibraryImport(Library, StringMarshalling = Utf8)] internal static partial Status ambi_call(DeviceHandle @device, ProgramHandle @program, string? @entry, RawArg[] @args, nint @count, out nint @error);
    [LibraryImport(Library, StringMarshalling = Utf8)] internal static partial Status ambi_entry_prepare(DeviceHandle @device, ProgramHandle @program, string? @entry, RawArg[] @args, nint @count, out EntryHandle @prepared, out nint @error);
    [LibraryImport(Library)] internal static partial EntryHandle ambi_entry_retain(EntryHandle @entry);
    [LibraryImport(Library)] internal static partial EntryHandle ambi_entry_retain(nint @entry);
    [LibraryImport(Library)] internal static partial void ambi_entry_release(nint @entry);
    [LibraryImport(Library)] internal static partial nint ambi_entry_device(EntryHandle @entry);
    [LibraryImport(Library)] internal static partial nint ambi_entry_signature(EntryHandle @entry);
    [LibraryImport(Library)] internal static partial Status ambi_entry_shapes(EntryHandle @entry, RawArg[] @args, nint @count, [Out] RawArg[] @shapes, out nint @error);
    [LibraryImport(Library)] internal static partial Status ambi_entry_call(EntryHandle @entry, StreamHandle @stream, RawArg[] @args, nint @count, out nint @error);
    [LibraryImport(Library)] internal static partial Status ambi_entry_launch(EntryHandle @entry, StreamHandle @stream, RawArg[] @args, nint @count, out nint @error);
    [LibraryImport(Library)] internal static partial Status ambi_test_run(DeviceHandle @device, ProgramHandle @program, nint @index, out nint @error);
    [LibraryImport(Library)] internal static partial nint ambi_entry_kernel_count(EntryHandle @entry);
    [LibraryImport(Library)] internal static partial nint ambi_entry_kernel_name(EntryHandle @entry, nint @index);
    [LibraryImport(Library)] internal static partial long ambi_entry_kernel_number(EntryHandle @entry, nint @index, KernelNumber @key);
    [LibraryImport(Library)] internal static partial Status ambi_graph_begin(StreamHandle @stream, out nint @error);
    [LibraryImport(Library)] internal static partial Status ambi_graph_end(StreamHandle @stream, out GraphHandle @graph, out nint @error);
    [LibraryImport(Library)] internal static partial Status ambi_graph_launch(GraphHandle @graph, out nint @error);
    [LibraryImport(Library)] internal static partial GraphHandle ambi_graph_retain(GraphHandle @graph);
    [LibraryImport(Library)] internal static partial GraphHandle ambi_graph_retain(nint @graph);
    [LibraryImport(Library)] internal static partial void ambi_graph_release(nint @graph);
    [LibraryImport(Library)] internal static partial Status ambi_profile_begin(StreamHandle @stream, out nint @error);
    [LibraryImport(Library)] internal static partial Status ambi_profile_end(StreamHandle @stream, out nint @profile, out nint @error);
    [LibraryImport(Library)] internal static partial nint ambi_profile_retain(nint @profile);
    [LibraryImport(Library)] internal static partial void ambi_profile_release(nint @profile);
    [LibraryImport(Library)] internal static partial nint ambi_profile_count(nint @profile);
    [LibraryImport(Library)] internal static partial nint ambi_profile_name(nint @profile, nint @index);
    [LibraryImport(Library)] internal static partial double ambi_profile_number(nint @profile, nint @index, ProfileKey @key);
    [LibraryImport(Library)] internal static partial Status ambi_device_wrap_cuda(void* @context, out DeviceHandle @device, out nint @error);
    [LibraryImport(Library)] internal static partial Status ambi_device_wrap_opencl(void* @context, void* @device_id, out DeviceHandle @device, out nint @error);
    [LibraryImport(Library)] internal static partial Status ambi_stream_wrap(DeviceHandle @device, void* @native, out StreamHandle @stream, out nint @error);
    [LibraryImport(Library)] internal static partial Status ambi_buffer_wrap(DeviceHandle @device, void* @native, long @size, void* @done, void* @context, out BufferHandle @buffer, out nint @error);
    [LibraryImport(Library)] internal static partial nint ambi_device_native_context(DeviceHandle @device);
    [LibraryImport(Library)] internal static partial long ambi_device_native_id(DeviceHandle @device);
    [LibraryImport(Library)] internal static partial nint ambi_stream_native(StreamHandle @stream);
    [LibraryImport(Library)] internal static partial nint ambi_buffer_native(BufferHandle @buffer, out long @offset);
    [LibraryImport(Library)] internal static partial nint ambi_entry_tune_count(EntryHandle @entry);
    [LibraryImport(Library)] internal static partial nint ambi_entry_tune_name(EntryHandle @entry, nint @index);
    [LibraryImport(Library)] internal static partial nint ambi_entry_tune_values(EntryHandle @entry, nint @index, out nint @count);
    [LibraryImport(Library)] internal static partial Status ambi_entry_retune(EntryHandle @entry, long[] @values, nint @count, out EntryHandle @prepared, out nint @error);
    [LibraryImport(Library)] internal static partial int ambi_entry_is_tuned(EntryHandle @entry);
    [LibraryImport(Library)] internal static partial int ambi_entry_is_tuned_for(EntryHandle @entry, RawArg[] @args, nint @count);
    [LibraryImport(Library)] internal static partial Status ambi_entry_select(EntryHandle @entry, RawArg[] @args, nint @count, out EntryHandle @selected, out nint @error);
    [LibraryImport(Library)] internal static partial Status ambi_tuning_create(out TuningHandle @tuning, out nint @error);
    [LibraryImport(Library, StringMarshalling = Utf8)] internal static partial Status ambi_tuning_load(string? @path, out TuningHandle @tuning, out nint @error);
    [LibraryImport(Library, StringMarshalling = Utf8)] internal static partial Status ambi_tuning_save(TuningHandle @tuning, string? @path, out nint @error);
    [LibraryImport(Library)] internal static partial Status ambi_tuning_choose(TuningHandle @tuning, EntryHandle @entry, out nint @error);
    [LibraryImport(Library)] internal static partial Status ambi_tuning_choose_for(TuningHandle @tuning, EntryHandle @entry, RawArg[] @args, nint @count, out nint @error);
    [LibraryImport(Library)] internal static partial TuningHandle ambi_tuning_retain(TuningHandle @tuning);
    [LibraryImport(Library)] internal static partial TuningHandle ambi_tuning_retain(nint @tuning);
    [LibraryImport(Library)] internal static partial void ambi_tuning_release(nint @tuning);
    [LibraryImport(Library)] internal static partial Status ambi_device_set_tuning(DeviceHandle @device, TuningHandle @tuning, out nint @error);
    [LibraryImport(Library, StringMarshalling = Utf8)] internal static partial Status ambi_binaries_build(ProgramHandle @program, string? @arch, string[] @entries, nint @count, out nint @binaries, out nint @error);
    [LibraryImport(Library)] internal static partial Status ambi_binaries_attach(ProgramHandle @program, void* @binaries, nint @size, out nint @error);
    [LibraryImport(Library)] internal static partial Status ambi_cache_query(out nint @folder, out long @entries, out long @size, out nint @error);
    [LibraryImport(Library)] internal static partial Status ambi_cache_clear(out nint @error);
}
