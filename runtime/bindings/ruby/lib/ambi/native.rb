# frozen_string_literal: true

module Ambi
  # Ways to call the C API.
  module Native
    ERRORS = {
      AMBI_ERROR_COMPILE => CompileError, AMBI_ERROR_FAULT => Fault,
      AMBI_ERROR_REFUSED => RefusedError, AMBI_ERROR_UNSUPPORTED => DeviceError,
      AMBI_ERROR_NO_DEVICE => DeviceError, AMBI_ERROR_DEVICE => DeviceError,
      AMBI_ERROR_MEMORY => OutOfMemoryError, AMBI_ERROR_FILE => FileError
    }.freeze

    def self.utf8(bytes) = bytes.dup.force_encoding(Encoding::UTF_8).scrub

    # Calls a function that can fail.
    def self.try(name, *args)
      slot = FFI::MemoryPointer.new(:pointer)
      status = public_send(:"ambi_#{name}", *args, slot)
      return if status == AMBI_OK

      message = utf8(ambi_error_message(slot.read_pointer))
      ambi_error_release(slot.read_pointer)
      raise ERRORS.fetch(status, Error), message
    end

    # Calls a function that stores a result of this type.
    def self.ask(type, name, *args)
      slot = FFI::MemoryPointer.new(type)
      try(name, *args, slot)
      slot.read(type)
    end

    # Calls a function that makes a handle.
    def self.make(...) = ask(:pointer, ...)

    # With a NUL after them. As a count, unlike a size, the number may be past 2**31.
    def self.zeros(bytesize) = FFI::MemoryPointer.new(:char, bytesize + 1)

    # A copy of a string that the garbage collector will not move.
    def self.memory(bytes) = zeros(bytes.bytesize).put_bytes(0, bytes)

    # The members of a Device::Info.
    def self.describe(info)
      id, backend, name = [AMBI_INFO_ID, AMBI_INFO_BACKEND, AMBI_INFO_NAME].map do |key|
        utf8(ambi_device_info_text(info, key)).freeze
      end
      gpu = ambi_device_info_number(info, AMBI_INFO_IS_GPU)
      memory_bytes = ambi_device_info_number(info, AMBI_INFO_MEMORY_BYTES)
      { id:, backend:, name:, gpu: gpu.positive?, memory_bytes: }
    end
  end
end
