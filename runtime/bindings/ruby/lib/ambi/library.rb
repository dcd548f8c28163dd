# frozen_string_literal: true

module Ambi
  # Loads the gem's library for this platform.
  module Native
    extend FFI::Library

    machine = FFI::Platform::ARCH
    file = case FFI::Platform::OS
           when 'windows' then "windows-#{machine}/ambi.dll"
           when 'darwin' then "macos-#{machine.sub('aarch64', 'arm64')}/libambi.dylib"
           else "#{FFI::Platform::OS}-#{machine}/libambi.so.0"
           end
    path = File.join(__dir__, 'native', file)
    raise LoadError, "this ambi gem was built without #{file}" unless File.exist?(path)

    ffi_lib path
  end
end
