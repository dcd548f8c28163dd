# frozen_string_literal: true

module Ambi
  # A queue of work that runs in order, from Device#new_stream or Device#default_stream.
  class Stream
    # The ambi_stream that this fiber is using for an ambi_device, or nil for the default.
    def self.current(device) = Thread.current[:ambi_streams]&.[](device.address) # :nodoc:

    def initialize(pointer, turns) # :nodoc:
      @handle = Handle.new(:stream, pointer)
      @turns = turns
    end

    # In the block, the stream takes all the work that this fiber gives its device.
    def use
      outer = Thread.current[:ambi_streams] || {}
      @handle.use do |stream|
        device = Native.ambi_stream_device(stream).address
        Thread.current[:ambi_streams] = outer.merge(device => stream)
        yield self
      ensure
        Thread.current[:ambi_streams] = outer
      end
    end

    # As +use+, but gives a Graph of that work, and runs none of it.
    def capture(&)
      @handle.use do |stream|
        Native.try(:graph_begin, stream)
        begin
          use(&)
        ensure
          graph = Graph.new(Native.make(:graph_end, stream), @turns)
        end
        graph
      end
    end

    # An Event that is reached when all that the stream now holds is done.
    def record = @handle.use { Event.new(Native.make(:event_record, _1)) }

    # Holds back its later work until the event, which may be another device's, is reached.
    def after(event)
      @handle.use { |stream| event.handle.use { Native.try(:stream_after, stream, _1) } }
      self
    end

    # Waits for its work, and raises a fault in any of it.
    def wait = @handle.use { Native.try(:stream_wait, _1) }

    # Lets go of the stream. Its work still runs, and this may wait for it.
    def close = @handle.close
    def closed? = @handle.closed?
    def inspect = "#<#{self.class}>"
  end
end
