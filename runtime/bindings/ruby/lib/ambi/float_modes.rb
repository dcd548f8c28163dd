# frozen_string_literal: true

module Ambi
  # Another library may have set the thread's rounding mode, or made it flush small numbers to zero.
  module FloatModes
    extend FFI::Library
    ffi_lib FFI::Platform::OS == 'linux' ? 'libm.so.6' : FFI::Library::LIBC
    attach_function :fegetenv, %i[pointer], :int
    attach_function :fesetenv, %i[pointer], :int

    MOST_BYTES = 64

    # C's FE_DFL_ENV is a macro, which each system defines in its own way.
    if FFI::Platform.windows?
      attach_function :reset, :_fpreset, [], :void
    else
      symbol = ffi_libraries.first.find_variable('_FE_DFL_ENV') if FFI::Platform.mac?
      DEFAULT = symbol || FFI::Pointer.new(-1)
      def self.reset = fesetenv(DEFAULT)
    end

    # Yields under the default modes.
    def self.exactly
      callers = Native.zeros(MOST_BYTES)
      fegetenv(callers)
      begin
        reset
        yield
      ensure
        fesetenv(callers)
      end
    end
  end
end
