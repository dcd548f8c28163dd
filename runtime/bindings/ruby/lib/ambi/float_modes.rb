# frozen_string_literal: true

module Ambi
  # Another library may have set the thread's rounding mode, or made it flush small numbers to zero.
  module FloatModes
    extend FFI::Library
    ffi_lib 'm'
    attach_function :fegetenv, %i[pointer], :int
    attach_function :fesetenv, %i[pointer], :int

    DEFAULT = FFI::Pointer.new(-1)
    MOST_BYTES = 64

    # Yields under the default modes.
    def self.exactly
      callers = Native.zeros(MOST_BYTES)
      fegetenv(callers)
      begin
        fesetenv(DEFAULT)
        yield
      ensure
        fesetenv(callers)
      end
    end
  end
end
