# frozen_string_literal: true

module Ambi
  # An array in a device's memory, made by Device#buffer or Device#upload.
  class Buffer
    include Values

    # A vector's lanes are the last axis of the shape.
    attr_reader :shape
    attr_reader :element, :handle # :nodoc:

    def initialize(device, type, shape) # :nodoc:
      @element, @shape = Types.layout(type, shape)
      @handle = Handle.new(:buffer, device.use { Native.make(:buffer_create, _1, bytesize) })
    end

    # The copy would be the same memory.
    def initialize_copy(_other) = raise(TypeError, 'to copy a buffer, write it to another')

    def bytesize = Types.nest(element, shape).bytesize

    # Sets every element to zero.
    def clear = change(:buffer_fill, Native.memory("\0"), 1)

    # Replaces the elements with those of nested Arrays, a Packed, or a Buffer of any device.
    def write(source)
      source = Packed.from(element, source, shape:) unless source in Packed | Buffer
      unless source.element == element && source.shape == shape
        raise RefusedError, "the source's type or shape is not the buffer's"
      end
      return change(:buffer_write, source.memory) if source.is_a?(Packed)

      source.handle.use { |from| change(:buffer_copy, from, 0) }
    end

    # Waits for its stream, and gives the elements as a Packed.
    def read
      packed = Packed.new(element, *shape)
      transfer(:buffer_read, packed.memory)
      packed
    end

    def to_a = read.to_a

    # Frees the memory, once the launches that use it have run.
    def close = handle.close
    def closed? = handle.closed?
    def inspect = "#<#{self.class} #{element.name}#{shape}>"

    private

    def change(function, *source)
      raise RefusedError, 'the buffer is frozen' if frozen?

      transfer(function, *source)
      self
    end

    def transfer(function, *other)
      handle.use do |buffer|
        stream = Stream.current(Native.ambi_buffer_device(buffer))
        Native.try(function, buffer, 0, *other, bytesize, stream)
      end
    end
  end
end
