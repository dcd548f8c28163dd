# frozen_string_literal: true

# Made from ambi.h and ambi_compiler.h by `make binding-declarations`. Do not edit.
module Ambi
  module Native
    AMBI_OK = 0
    AMBI_ERROR_COMPILE = 1
    AMBI_ERROR_FAULT = 2
    AMBI_ERROR_REFUSED = 3
    AMBI_ERROR_USAGE = 4
    AMBI_ERROR_NOT_FOUND = 5
    AMBI_ERROR_UNSUPPORTED = 6
    AMBI_ERROR_NO_DEVICE = 7
    AMBI_ERROR_DEVICE = 8
    AMBI_ERROR_MEMORY = 9
    AMBI_ERROR_FILE = 10
    AMBI_ERROR_INTERNAL = 11
    AMBI_ERROR_INTERRUPTED = 12
    AMBI_SEVERITY_ERROR = 0
    AMBI_SEVERITY_WARNING = 1
    AMBI_SEVERITY_NOTE = 2
    AMBI_SEVERITY_FAULT = 3
    AMBI_STYLE_PLAIN = 0
    AMBI_STYLE_COLOR = 1
    AMBI_MATH_PRECISE = 0
    AMBI_MATH_REPRODUCIBLE = 1
    AMBI_MATH_FAST = 2
    AMBI_DECLARATION_KERNEL = 1
    AMBI_DECLARATION_HOST_FN = 2
    AMBI_DECLARATION_TEST = 3
    AMBI_GENERIC_TYPE = 1
    AMBI_GENERIC_VALUE = 2
    AMBI_GENERIC_FN = 3
    AMBI_MODE_VALUE = 0
    AMBI_MODE_IN = 1
    AMBI_MODE_OUT = 2
    AMBI_MODE_INOUT = 3
    AMBI_DIALECT_CUDA = 1
    AMBI_DIALECT_OPENCL = 2
    AMBI_DIALECT_HIP = 3
    AMBI_DIALECT_C = 4
    AMBI_TARGET_WARP = 1
    AMBI_TARGET_WARP_STYLE = 2
    AMBI_TARGET_MAX_THREADS = 3
    AMBI_TARGET_SHARED_BYTES = 4
    AMBI_TARGET_ARGUMENT_BYTES = 5
    AMBI_TARGET_NVIDIA_SM = 6
    AMBI_TARGET_IS_CPU = 7
    AMBI_TARGET_DEVICE_SYNC = 8
    AMBI_TARGET_HAS_F64 = 9
    AMBI_TARGET_HAS_ATOMICS64 = 10
    AMBI_TARGET_HAS_SUBNORMALS = 11
    AMBI_TARGET_HAS_EXACT_DIVISION = 12
    AMBI_TARGET_HAS_EXTENDED_ATOMICS64 = 13
    AMBI_WARP_NONE = 0
    AMBI_WARP_CUDA = 1
    AMBI_WARP_PTX = 2
    AMBI_WARP_AMD = 3
    AMBI_WARP_INTEL = 4
    AMBI_ASSUME_SMALL = 1
    AMBI_ASSUME_ALIGNED = 2
    AMBI_ASSUME_EVEN_ROWS = 4
    AMBI_ASSUME_DISTINCT = 8
    AMBI_ASSUME_DEVICE_MEMORY = 16
    AMBI_NONE = 0
    AMBI_BOOL = 1
    AMBI_I8 = 2
    AMBI_I16 = 3
    AMBI_I32 = 4
    AMBI_I64 = 5
    AMBI_U8 = 6
    AMBI_U16 = 7
    AMBI_U32 = 8
    AMBI_U64 = 9
    AMBI_F16 = 10
    AMBI_BF16 = 11
    AMBI_F32 = 12
    AMBI_F64 = 13
    AMBI_VECTOR = 14
    AMBI_ARRAY = 15
    AMBI_STRUCT = 16
    AMBI_F8E4M3 = 17
    AMBI_F8E5M2 = 18
    AMBI_LEADING_AXES = 1
    AMBI_DENSE = 2
    AMBI_INFO_ID = 0
    AMBI_INFO_BACKEND = 1
    AMBI_INFO_NAME = 2
    AMBI_INFO_PLATFORM = 3
    AMBI_INFO_DRIVER = 4
    AMBI_INFO_ARCH = 5
    AMBI_INFO_IS_GPU = 0
    AMBI_INFO_COMPUTE_UNITS = 1
    AMBI_INFO_MEMORY_BYTES = 2
    AMBI_INFO_MAX_ALLOCATION = 3
    AMBI_INFO_WARP = 4
    AMBI_INFO_MAX_THREADS = 5
    AMBI_INFO_SHARED_BYTES = 6
    AMBI_INFO_DEVICE_SYNC = 7
    AMBI_INFO_NVIDIA_SM = 8
    AMBI_INFO_ARGUMENT_BYTES = 9
    AMBI_INFO_HAS_F64 = 10
    AMBI_INFO_HAS_ATOMICS64 = 11
    AMBI_COUNT_BYTES_HELD = 0
    AMBI_COUNT_BYTES_IDLE = 1
    AMBI_COUNT_ALLOCATIONS = 2
    AMBI_COUNT_BUILDS = 3
    AMBI_COUNT_LOADS = 4
    AMBI_COUNT_UPLOADED = 5
    AMBI_COUNT_DOWNLOADED = 6
    AMBI_ARG_OMITTED = 0
    AMBI_ARG_SIGNED = 1
    AMBI_ARG_UNSIGNED = 2
    AMBI_ARG_FLOAT = 3
    AMBI_ARG_BOOL = 4
    AMBI_ARG_HOST = 5
    AMBI_ARG_BUFFER = 6
    AMBI_READ_ONLY = 1
    AMBI_FRESH = 2
    AMBI_MAX_AXES = 12
    AMBI_KERNEL_REGISTERS = 0
    AMBI_KERNEL_LOCAL_BYTES = 1
    AMBI_KERNEL_SHARED_BYTES = 2
    AMBI_KERNEL_THREADS = 3
    AMBI_KERNEL_CHECKS = 4
    AMBI_PROFILE_LAUNCHES = 0
    AMBI_PROFILE_SECONDS = 1
    AMBI_PROFILE_BYTES = 2
    AMBI_PROFILE_OCCUPANCY = 3

    class Arg < FFI::Struct
      layout :kind, :uint32, 0,
             :flags, :uint32, 4,
             :type, :uint32, 8,
             :rank, :uint32, 12,
             :name, :pointer, 16,
             :value_i, :int64, 24,
             :value_u, :uint64, 24,
             :value_f, :double, 24,
             :data, :pointer, 32,
             :buffer, :pointer, 40,
             :offset, :uint64, 48,
             :element_size, :uint64, 56,
             :shape, [:int64, 12], 64,
             :strides, :pointer, 160,
             :reserved, [:uint64, 3], 168
    end

    # Other threads run during a call that can fail.
    attach_function :ambi_version, %i[], :string
    attach_function :ambi_error_status, %i[pointer], :int
    attach_function :ambi_error_message, %i[pointer], :string
    attach_function :ambi_error_render, %i[pointer int], :string
    attach_function :ambi_error_diagnostics, %i[pointer], :pointer
    attach_function :ambi_error_retain, %i[pointer], :pointer
    attach_function :ambi_error_release, %i[pointer], :void
    attach_function :ambi_diagnostic_next, %i[pointer], :pointer
    attach_function :ambi_diagnostic_notes, %i[pointer], :pointer
    attach_function :ambi_diagnostic_severity, %i[pointer], :int
    attach_function :ambi_diagnostic_message, %i[pointer], :string
    attach_function :ambi_diagnostic_render, %i[pointer int], :string
    attach_function :ambi_diagnostic_file, %i[pointer], :string
    attach_function :ambi_diagnostic_line, %i[pointer], :uint32
    attach_function :ambi_diagnostic_column, %i[pointer], :uint32
    attach_function :ambi_diagnostic_end_line, %i[pointer], :uint32
    attach_function :ambi_diagnostic_end_column, %i[pointer], :uint32
    attach_function :ambi_import_provide, %i[pointer string pointer size_t], :void
    attach_function :ambi_import_refuse, %i[pointer string], :void
    attach_function :ambi_options_create, %i[pointer pointer], :int, blocking: true
    attach_function :ambi_options_add_include, %i[pointer string pointer], :int, blocking: true
    attach_function :ambi_options_set_import_callback, %i[pointer pointer pointer], :void
    attach_function :ambi_options_set_math, %i[pointer int], :void
    attach_function :ambi_options_set_unchecked, %i[pointer int], :void
    attach_function :ambi_options_set_debug, %i[pointer int], :void
    attach_function :ambi_options_retain, %i[pointer], :pointer
    attach_function :ambi_options_release, %i[pointer], :void
    attach_function :ambi_compile, %i[string string pointer pointer pointer], :int, blocking: true
    attach_function :ambi_compile_bytes, %i[string pointer size_t pointer pointer pointer], :int, blocking: true
    attach_function :ambi_compile_file, %i[string pointer pointer pointer], :int, blocking: true
    attach_function :ambi_compile_std, %i[pointer pointer pointer], :int, blocking: true
    attach_function :ambi_program_retain, %i[pointer], :pointer
    attach_function :ambi_program_release, %i[pointer], :void
    attach_function :ambi_program_warnings, %i[pointer], :pointer
    attach_function :ambi_program_file_count, %i[pointer], :size_t
    attach_function :ambi_program_file_name, %i[pointer size_t], :string
    attach_function :ambi_program_file_text, %i[pointer size_t], :string
    attach_function :ambi_program_import_count, %i[pointer size_t], :size_t
    attach_function :ambi_program_import_path, %i[pointer size_t size_t], :string
    attach_function :ambi_program_import_file, %i[pointer size_t size_t], :size_t
    attach_function :ambi_program_entry_count, %i[pointer], :size_t
    attach_function :ambi_program_entry, %i[pointer size_t], :pointer
    attach_function :ambi_program_test_count, %i[pointer], :size_t
    attach_function :ambi_program_test, %i[pointer size_t], :pointer
    attach_function :ambi_program_find_entry, %i[pointer string], :pointer
    attach_function :ambi_declaration_get_kind, %i[pointer], :int
    attach_function :ambi_declaration_name, %i[pointer], :string
    attach_function :ambi_declaration_doc, %i[pointer], :string
    attach_function :ambi_declaration_file, %i[pointer], :string
    attach_function :ambi_declaration_line, %i[pointer], :uint32
    attach_function :ambi_declaration_column, %i[pointer], :uint32
    attach_function :ambi_declaration_faults, %i[pointer], :string
    attach_function :ambi_declaration_needs_generics, %i[pointer], :int
    attach_function :ambi_declaration_generic_count, %i[pointer], :size_t
    attach_function :ambi_declaration_generic_name, %i[pointer size_t], :string
    attach_function :ambi_declaration_generic_kind, %i[pointer size_t], :int
    attach_function :ambi_declaration_generic_constraint, %i[pointer size_t], :string
    attach_function :ambi_declaration_generic_default, %i[pointer size_t], :string
    attach_function :ambi_declaration_parameter_count, %i[pointer], :size_t
    attach_function :ambi_declaration_parameter_name, %i[pointer size_t], :string
    attach_function :ambi_declaration_parameter_mode, %i[pointer size_t], :int
    attach_function :ambi_declaration_parameter_type, %i[pointer size_t], :string
    attach_function :ambi_target_create, %i[int string pointer pointer], :int, blocking: true
    attach_function :ambi_target_set, %i[pointer int uint64 pointer], :int, blocking: true
    attach_function :ambi_target_get, %i[pointer int], :uint64
    attach_function :ambi_target_retain, %i[pointer], :pointer
    attach_function :ambi_target_release, %i[pointer], :void
    attach_function :ambi_check, %i[pointer pointer pointer pointer], :int, blocking: true
    attach_function :ambi_report_warnings, %i[pointer], :pointer
    attach_function :ambi_report_retain, %i[pointer], :pointer
    attach_function :ambi_report_release, %i[pointer], :void
    attach_function :ambi_emit, %i[pointer pointer pointer size_t uint32 pointer pointer], :int, blocking: true
    attach_function :ambi_emit_strided, %i[pointer pointer pointer size_t uint32 pointer size_t pointer pointer], :int, blocking: true
    attach_function :ambi_output_retain, %i[pointer], :pointer
    attach_function :ambi_output_release, %i[pointer], :void
    attach_function :ambi_output_text, %i[pointer], :string
    attach_function :ambi_output_length, %i[pointer], :size_t
    attach_function :ambi_output_reflection, %i[pointer], :string
    attach_function :ambi_output_kernel_count, %i[pointer], :size_t
    attach_function :ambi_output_kernel_entry, %i[pointer size_t], :string
    attach_function :ambi_output_kernel_symbol, %i[pointer size_t], :string
    attach_function :ambi_output_flag_count, %i[pointer], :size_t
    attach_function :ambi_output_flag, %i[pointer size_t], :string
    attach_function :ambi_output_source_file, %i[pointer uint32], :string
    attach_function :ambi_output_source_line, %i[pointer uint32], :uint32
    attach_function :ambi_output_source_column, %i[pointer uint32], :uint32
    attach_function :ambi_output_checks, %i[pointer], :pointer
    attach_function :ambi_output_remarks, %i[pointer], :pointer
    attach_function :ambi_reflect, %i[pointer pointer string pointer pointer], :int, blocking: true
    attach_function :ambi_signature_retain, %i[pointer], :pointer
    attach_function :ambi_signature_release, %i[pointer], :void
    attach_function :ambi_signature_entry, %i[pointer], :string
    attach_function :ambi_signature_parameter_count, %i[pointer], :size_t
    attach_function :ambi_signature_parameter_name, %i[pointer size_t], :string
    attach_function :ambi_signature_parameter_mode, %i[pointer size_t], :int
    attach_function :ambi_signature_parameter_type, %i[pointer size_t], :pointer
    attach_function :ambi_signature_parameter_rank, %i[pointer size_t], :size_t
    attach_function :ambi_signature_parameter_flags, %i[pointer size_t], :uint32
    attach_function :ambi_signature_dimension_text, %i[pointer size_t size_t], :string
    attach_function :ambi_signature_dimension_size, %i[pointer size_t size_t], :int64
    attach_function :ambi_signature_dimension_constant, %i[pointer size_t size_t], :int64
    attach_function :ambi_signature_size_count, %i[pointer], :size_t
    attach_function :ambi_signature_size_name, %i[pointer size_t], :string
    attach_function :ambi_type_kind, %i[pointer], :int
    attach_function :ambi_type_name, %i[pointer], :string
    attach_function :ambi_type_size, %i[pointer], :size_t
    attach_function :ambi_type_alignment, %i[pointer], :size_t
    attach_function :ambi_type_part_count, %i[pointer], :size_t
    attach_function :ambi_type_part, %i[pointer size_t], :pointer
    attach_function :ambi_type_part_offset, %i[pointer size_t], :size_t
    attach_function :ambi_type_part_name, %i[pointer size_t], :string
    attach_function :ambi_bytes_data, %i[pointer], :pointer
    attach_function :ambi_bytes_size, %i[pointer], :size_t
    attach_function :ambi_bytes_retain, %i[pointer], :pointer
    attach_function :ambi_bytes_release, %i[pointer], :void
    attach_function :ambi_device_list_create, %i[pointer pointer], :int, blocking: true
    attach_function :ambi_device_list_count, %i[pointer], :size_t
    attach_function :ambi_device_list_at, %i[pointer size_t], :pointer
    attach_function :ambi_device_list_problem, %i[pointer string], :string
    attach_function :ambi_device_list_retain, %i[pointer], :pointer
    attach_function :ambi_device_list_release, %i[pointer], :void
    attach_function :ambi_device_info_text, %i[pointer int], :string
    attach_function :ambi_device_info_number, %i[pointer int], :int64
    attach_function :ambi_device_info_target, %i[pointer pointer pointer], :int, blocking: true
    attach_function :ambi_device_open, %i[string pointer pointer], :int, blocking: true
    attach_function :ambi_device_retain, %i[pointer], :pointer
    attach_function :ambi_device_release, %i[pointer], :void
    attach_function :ambi_device_get_info, %i[pointer], :pointer
    attach_function :ambi_device_fallback_reason, %i[pointer], :string
    attach_function :ambi_device_set_print, %i[pointer pointer pointer], :void
    attach_function :ambi_device_set_interrupt, %i[pointer pointer pointer], :void
    attach_function :ambi_device_stream, %i[pointer], :pointer
    attach_function :ambi_stream_create, %i[pointer pointer pointer], :int, blocking: true
    attach_function :ambi_stream_retain, %i[pointer], :pointer
    attach_function :ambi_stream_release, %i[pointer], :void
    attach_function :ambi_stream_device, %i[pointer], :pointer
    attach_function :ambi_stream_wait, %i[pointer pointer], :int, blocking: true
    attach_function :ambi_event_record, %i[pointer pointer pointer], :int, blocking: true
    attach_function :ambi_event_retain, %i[pointer], :pointer
    attach_function :ambi_event_release, %i[pointer], :void
    attach_function :ambi_event_wait, %i[pointer pointer], :int, blocking: true
    attach_function :ambi_event_query, %i[pointer pointer pointer], :int, blocking: true
    attach_function :ambi_event_elapsed, %i[pointer pointer pointer pointer], :int, blocking: true
    attach_function :ambi_stream_after, %i[pointer pointer pointer], :int, blocking: true
    attach_function :ambi_buffer_create, %i[pointer uint64 pointer pointer], :int, blocking: true
    attach_function :ambi_buffer_slice, %i[pointer uint64 uint64 pointer pointer], :int, blocking: true
    attach_function :ambi_buffer_create_pinned, %i[pointer uint64 pointer pointer], :int, blocking: true
    attach_function :ambi_buffer_retain, %i[pointer], :pointer
    attach_function :ambi_buffer_release, %i[pointer], :void
    attach_function :ambi_buffer_device, %i[pointer], :pointer
    attach_function :ambi_buffer_size, %i[pointer], :uint64
    attach_function :ambi_buffer_host, %i[pointer], :pointer
    attach_function :ambi_buffer_write, %i[pointer uint64 pointer uint64 pointer pointer], :int, blocking: true
    attach_function :ambi_buffer_read, %i[pointer uint64 pointer uint64 pointer pointer], :int, blocking: true
    attach_function :ambi_buffer_fill, %i[pointer uint64 pointer size_t uint64 pointer pointer], :int, blocking: true
    attach_function :ambi_buffer_copy, %i[pointer uint64 pointer uint64 uint64 pointer pointer], :int, blocking: true
    attach_function :ambi_device_counter, %i[pointer int], :int64
    attach_function :ambi_device_trim, %i[pointer], :void
    attach_function :ambi_call, %i[pointer pointer string pointer size_t pointer], :int, blocking: true
    attach_function :ambi_entry_prepare, %i[pointer pointer string pointer size_t pointer pointer], :int, blocking: true
    attach_function :ambi_entry_retain, %i[pointer], :pointer
    attach_function :ambi_entry_release, %i[pointer], :void
    attach_function :ambi_entry_device, %i[pointer], :pointer
    attach_function :ambi_entry_signature, %i[pointer], :pointer
    attach_function :ambi_entry_shapes, %i[pointer pointer size_t pointer pointer], :int, blocking: true
    attach_function :ambi_entry_call, %i[pointer pointer pointer size_t pointer], :int, blocking: true
    attach_function :ambi_entry_launch, %i[pointer pointer pointer size_t pointer], :int, blocking: true
    attach_function :ambi_test_run, %i[pointer pointer size_t pointer], :int, blocking: true
    attach_function :ambi_entry_kernel_count, %i[pointer], :size_t
    attach_function :ambi_entry_kernel_name, %i[pointer size_t], :string
    attach_function :ambi_entry_kernel_number, %i[pointer size_t int], :int64
    attach_function :ambi_graph_begin, %i[pointer pointer], :int, blocking: true
    attach_function :ambi_graph_end, %i[pointer pointer pointer], :int, blocking: true
    attach_function :ambi_graph_launch, %i[pointer pointer], :int, blocking: true
    attach_function :ambi_graph_retain, %i[pointer], :pointer
    attach_function :ambi_graph_release, %i[pointer], :void
    attach_function :ambi_profile_begin, %i[pointer pointer], :int, blocking: true
    attach_function :ambi_profile_end, %i[pointer pointer pointer], :int, blocking: true
    attach_function :ambi_profile_retain, %i[pointer], :pointer
    attach_function :ambi_profile_release, %i[pointer], :void
    attach_function :ambi_profile_count, %i[pointer], :size_t
    attach_function :ambi_profile_name, %i[pointer size_t], :string
    attach_function :ambi_profile_number, %i[pointer size_t int], :double
    attach_function :ambi_device_wrap_cuda, %i[pointer pointer pointer], :int, blocking: true
    attach_function :ambi_device_wrap_opencl, %i[pointer pointer pointer pointer], :int, blocking: true
    attach_function :ambi_stream_wrap, %i[pointer pointer pointer pointer], :int, blocking: true
    attach_function :ambi_buffer_wrap, %i[pointer pointer uint64 pointer pointer pointer pointer], :int, blocking: true
    attach_function :ambi_device_native_context, %i[pointer], :pointer
    attach_function :ambi_device_native_id, %i[pointer], :int64
    attach_function :ambi_stream_native, %i[pointer], :pointer
    attach_function :ambi_buffer_native, %i[pointer pointer], :pointer
    attach_function :ambi_entry_tune_count, %i[pointer], :size_t
    attach_function :ambi_entry_tune_name, %i[pointer size_t], :string
    attach_function :ambi_entry_tune_values, %i[pointer size_t pointer], :pointer
    attach_function :ambi_entry_retune, %i[pointer pointer size_t pointer pointer], :int, blocking: true
    attach_function :ambi_entry_is_tuned, %i[pointer], :int
    attach_function :ambi_entry_is_tuned_for, %i[pointer pointer size_t], :int
    attach_function :ambi_entry_select, %i[pointer pointer size_t pointer pointer], :int, blocking: true
    attach_function :ambi_tuning_create, %i[pointer pointer], :int, blocking: true
    attach_function :ambi_tuning_load, %i[string pointer pointer], :int, blocking: true
    attach_function :ambi_tuning_save, %i[pointer string pointer], :int, blocking: true
    attach_function :ambi_tuning_choose, %i[pointer pointer pointer], :int, blocking: true
    attach_function :ambi_tuning_choose_for, %i[pointer pointer pointer size_t pointer], :int, blocking: true
    attach_function :ambi_tuning_retain, %i[pointer], :pointer
    attach_function :ambi_tuning_release, %i[pointer], :void
    attach_function :ambi_device_set_tuning, %i[pointer pointer pointer], :int, blocking: true
    attach_function :ambi_binaries_build, %i[pointer string pointer size_t pointer pointer], :int, blocking: true
    attach_function :ambi_binaries_attach, %i[pointer pointer size_t pointer], :int, blocking: true
    attach_function :ambi_cache_query, %i[pointer pointer pointer pointer], :int, blocking: true
    attach_function :ambi_cache_clear, %i[pointer], :int, blocking: true
  end
end
