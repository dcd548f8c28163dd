# frozen_string_literal: true

module Ambi
  # Work that Stream#capture recorded. It keeps its stream and its buffers alive.
  class Graph
    def initialize(pointer, turns) # :nodoc:
      @handle = Handle.new(:graph, pointer)
      @turns = turns
    end

    # Queues it all, on the stream that recorded it.
    def launch
      @handle.use { |graph| @turns.run(:graph_launch, false) { Native.try(:graph_launch, graph) } }
    end

    # Lets go of the graph. Launches that are queued still run.
    def close = @handle.close
    def closed? = @handle.closed?
    def inspect = "#<#{self.class}>"
  end
end
