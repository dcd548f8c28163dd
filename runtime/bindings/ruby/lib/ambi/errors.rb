# frozen_string_literal: true

module Ambi
  # Any failure, with Ambi's whole message.
  class Error < StandardError; end

  # The source has a mistake.
  class CompileError < Error; end

  # Running code faulted.
  class Fault < Error; end

  # The arguments do not suit the entry, which did not run.
  class RefusedError < Error; end

  # The device or its driver is missing, has failed, or cannot do this.
  class DeviceError < Error; end

  # The host or the device is out of memory.
  class OutOfMemoryError < Error; end

  # A file could not be read.
  class FileError < Error; end

  # Something was used after its +close+.
  class ClosedError < Error; end
end
