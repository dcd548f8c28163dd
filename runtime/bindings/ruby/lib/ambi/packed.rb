# frozen_string_literal: true

module Ambi
  # What a Packed and a Buffer share.
  module Values
    # A View whose element (i, j, ...) is the one at <tt>offset + i * strides[0] + j * strides[1] +
    # ...</tt> in row-major order. A stride may be negative, or 0 for an `in` parameter.
    def strided(shape, strides, offset: 0) = View.new(self, shape, strides, offset)

    # Compares by value, as an Array does, with a Packed, a Buffer or nested Arrays.
    def ==(other)
      return other.shape == shape && other.to_a == to_a if other.is_a?(Values)

      other.is_a?(Array) && other == to_a
    end

    def eql?(other) = other.instance_of?(self.class) && other.element == element && other == self
    def hash = [shape, to_a].hash
  end

  # A host array of one element type, which calls use with no conversion. Freeze it to make it
  # read-only.
  class Packed
    include Values

    # A vector's lanes are the last axis of the shape.
    attr_reader :shape
    attr_reader :element, :memory # :nodoc:

    # From nested Arrays. The type is a Symbol such as :f32, or comes from Program#type_of.
    def self.from(type, values, shape: nil)
      element, inner = Types.split(Types.find(type))
      shape ||= Types.shape_of(values).then { |all| all[0, [all.size - inner.size, 1].max] }
      new(type, *shape, bytes: Types.nest(element, shape + inner).pack([values]))
    end

    # Zeros, or a copy of a binary String.
    def initialize(type, *shape, bytes: nil)
      @element, @shape = Types.layout(type, shape)
      if bytes && bytes.bytesize != bytesize
        raise RefusedError, "the shape #{@shape} needs #{bytesize} bytes, not #{bytes.bytesize}"
      end

      @memory = bytes ? Native.memory(bytes) : Native.zeros(bytesize)
    end

    def initialize_copy(other)
      super
      @memory = Native.memory(other.bytes)
    end

    def bytesize = Types.nest(element, shape).bytesize
    def bytes = memory.get_bytes(0, bytesize)

    # Nested Arrays, or the one element if there are no axes.
    def value = Types.nest(element, shape).unpack(bytes, 1).first
    def to_a = shape.empty? ? [value] : value
    def inspect = "#<#{self.class} #{element.name}#{shape}>"
  end
end
