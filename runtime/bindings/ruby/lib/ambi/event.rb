# frozen_string_literal: true

module Ambi
  # A point in a stream's work, from Stream#record. It reports no kernel's fault.
  class Event
    attr_reader :handle # :nodoc:

    def initialize(pointer) # :nodoc:
      @handle = Handle.new(:event, pointer)
    end

    def wait = handle.use { Native.try(:event_wait, _1) }
    def reached? = handle.use { Native.ask(:int, :event_query, _1).positive? }

    # Waits for both, and gives the seconds between them by the device's clock.
    def -(other)
      other.handle.use { |start| handle.use { Native.ask(:double, :event_elapsed, start, _1) } }
    end

    def close = handle.close
    def closed? = handle.closed?
    def inspect = "#<#{self.class}>"
  end
end
