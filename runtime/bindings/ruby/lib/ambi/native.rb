# frozen_string_literal: true

module Ambi
  # The C API.
  module Native
    extend FFI::Library
    ffi_lib File.join(__dir__, 'libambi.so.0')

    MAX_AXES = 12
    STRUCT = 16
    ERRORS = { 1 => CompileError, 2 => Fault, 3 => RefusedError, 6 => DeviceError,
               7 => DeviceError, 8 => DeviceError, 9 => OutOfMemoryError, 10 => FileError }.freeze

    # The number in an ambi_arg.
    class Value < FFI::Union
      layout :i, :int64, :u, :uint64, :f, :double
    end

    # An ambi_arg.
    class Arg < FFI::Struct
      layout :kind, :uint32, :flags, :uint32, :type, :uint32, :rank, :uint32, :name, :pointer,
             :value, Value, :data, :pointer, :buffer, :pointer, :offset, :uint64,
             :element_size, :uint64, :shape, [:int64, MAX_AXES], :strides, :pointer,
             :reserved, [:uint64, 3]
    end

    # These take an error last and give a status. Other threads run meanwhile.
    {
      device_list_create: %i[pointer],
      device_open: %i[string pointer],
      stream_wait: %i[pointer],
      tuning_load: %i[string pointer],
      device_set_tuning: %i[pointer pointer],
      options_create: %i[pointer],
      options_add_include: %i[pointer string],
      compile_bytes: %i[string pointer size_t pointer pointer],
      compile_file: %i[string pointer pointer],
      compile_std: %i[pointer pointer],
      buffer_create: %i[pointer uint64 pointer],
      buffer_write: %i[pointer uint64 pointer uint64 pointer],
      buffer_read: %i[pointer uint64 pointer uint64 pointer],
      buffer_fill: %i[pointer uint64 pointer size_t uint64 pointer],
      buffer_copy: %i[pointer uint64 pointer uint64 uint64 pointer],
      entry_prepare: %i[pointer pointer string pointer size_t pointer],
      entry_shapes: %i[pointer pointer size_t pointer],
      entry_call: %i[pointer pointer pointer size_t],
      entry_launch: %i[pointer pointer pointer size_t]
    }.each do |name, parameters|
      attach_function "ambi_#{name}", [*parameters, :pointer], :int, blocking: true
    end

    # These take a handle, and the second lot an index too.
    {
      string: %w[error_message declaration_name device_fallback_reason signature_entry],
      pointer: %w[device_get_info device_stream entry_signature program_warnings diagnostic_next
                  device_retain program_retain buffer_retain entry_retain],
      size_t: %w[device_list_count program_entry_count signature_parameter_count type_size
                 type_part_count declaration_generic_count],
      int: %w[type_kind declaration_get_kind],
      void: %w[error_release options_release device_list_release device_release program_release
               buffer_release entry_release tuning_release]
    }.each do |result, names|
      names.each { |name| attach_function "ambi_#{name}", %i[pointer], result }
    end
    {
      string: %w[signature_parameter_name type_part_name],
      pointer: %w[device_list_at program_entry signature_parameter_type type_part],
      size_t: %w[signature_parameter_rank type_part_offset],
      int: %w[signature_parameter_mode signature_parameter_flags]
    }.each do |result, names|
      names.each { |name| attach_function "ambi_#{name}", %i[pointer size_t], result }
    end

    attach_function :ambi_version, [], :string
    attach_function :ambi_device_set_interrupt, %i[pointer pointer pointer], :void
    attach_function :ambi_device_info_text, %i[pointer int], :string
    attach_function :ambi_device_info_number, %i[pointer int], :int64
    attach_function :ambi_diagnostic_render, %i[pointer int], :string
    attach_function :ambi_options_set_math, %i[pointer int], :void
    attach_function :ambi_options_set_unchecked, %i[pointer int], :void
    attach_function :ambi_program_find_entry, %i[pointer string], :pointer

    def self.utf8(bytes) = bytes.dup.force_encoding(Encoding::UTF_8).scrub

    # Calls a function that can fail.
    def self.try(name, *args)
      slot = FFI::MemoryPointer.new(:pointer)
      status = public_send(:"ambi_#{name}", *args, slot)
      return if status.zero?

      message = utf8(ambi_error_message(slot.read_pointer))
      ambi_error_release(slot.read_pointer)
      raise ERRORS.fetch(status, Error), message
    end

    # Calls a function that makes a handle.
    def self.make(name, *args)
      slot = FFI::MemoryPointer.new(:pointer)
      try(name, *args, slot)
      slot.read_pointer
    end

    # With a NUL after them. As a count, unlike a size, the number may be past 2**31.
    def self.zeros(bytesize) = FFI::MemoryPointer.new(:char, bytesize + 1)

    # A copy of a string that the garbage collector will not move.
    def self.memory(bytes) = zeros(bytes.bytesize).put_bytes(0, bytes)

    # The members of a Device::Info.
    def self.describe(info)
      id, backend, name = [0, 1, 2].map { |key| utf8(ambi_device_info_text(info, key)).freeze }
      gpu, memory_bytes = [0, 2].map { |key| ambi_device_info_number(info, key) }
      { id:, backend:, name:, gpu: gpu.positive?, memory_bytes: }
    end
  end
end
