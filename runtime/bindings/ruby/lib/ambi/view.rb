# frozen_string_literal: true

module Ambi
  # Some elements of a Packed or a Buffer, as an argument. Make one with their +strided+.
  class View
    # A vector's lanes are the last axis of the shape.
    attr_reader :shape
    attr_reader :whole # :nodoc:

    def initialize(whole, shape, strides, offset) # :nodoc:
      unless [shape, strides].all?(Array) && shape.size == strides.size &&
             [offset, *strides].all?(Integer)
        raise RefusedError, 'a view needs an Integer offset, and such a stride for each axis'
      end

      @whole = whole
      @shape = Types.layout(element, shape.dup).last
      place(strides, offset)
    end

    def element = whole.element # :nodoc:
    def byte_offset = @offset * element.bytesize # :nodoc:
    def byte_strides = @strides.map { |stride| stride * element.bytesize } # :nodoc:
    def inspect = "#<#{self.class} #{element.name}#{shape}>"

    private

    # What leads to no element is dropped, since it may be too large for C.
    def place(strides, offset)
      @offset = 0
      @strides = [0] * shape.size
      return if shape.include?(0)

      @offset = offset
      @strides = strides.zip(shape).map { |stride, length| length == 1 ? 0 : stride }
      check_reach(whole.shape.reduce(1, :*))
    end

    def check_reach(count)
      spans = @strides.zip(shape).map { |stride, length| stride * (length - 1) }
      low, high = spans.partition(&:negative?).map { |part| part.sum(@offset) }
      return if low >= 0 && high < count

      raise RefusedError, "the view reaches from element #{low} to #{high}, outside its #{count}"
    end
  end
end
