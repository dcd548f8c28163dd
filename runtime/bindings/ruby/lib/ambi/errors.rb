# frozen_string_literal: true

module Ambi
  # Any failure, with Ambi's whole message.
  class Error < StandardError; end

  # The source has a mistake.
  class CompileError < Error; end

  # Running code faulted.
  class Fault < Error; end

  # The arguments do not suit the entry, which did not run.
  class Refusal < Error; end

  # A device, program or buffer was used after its +close+.
  class ClosedError < Error; end
end
