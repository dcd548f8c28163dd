# frozen_string_literal: true

module Ambi
  # Ambi's types. Each has a +bytesize+, packs a list of Ruby values into bytes, and unpacks them.
  module Types
    MAX_AXES = Native::AMBI_MAX_AXES

    # A vector, or one axis of an array: a Ruby Array.
    Sequence = Struct.new(:element, :lanes) do
      def name = "#{element.name}[#{lanes}]"
      def inspect = "#<Ambi type #{name}>"
      def bytesize = element.bytesize * lanes

      def pack(values)
        values.each do |value|
          raise RefusedError, "an Array is needed, not a #{value.class}" unless value.is_a?(Array)
          raise RefusedError, "a length is #{value.size}, not #{lanes}" if value.size != lanes
        end
        element.pack(values.flatten(1))
      end

      def unpack(bytes, count)
        values = element.unpack(bytes, count * lanes)
        Array.new(count) { |index| values[index * lanes, lanes] }
      end
    end

    # A part of a Record.
    Field = Struct.new(:name, :type, :offset) do
      def store(bytes, stride, records)
        column = type.pack(records.map { |record| record[name] })
        width = type.bytesize
        records.each_index do |index|
          bytes[(index * stride) + offset, width] = column.byteslice(index * width, width)
        end
      end

      def load(bytes, stride, count)
        parts = Array.new(count) { |i| bytes.byteslice((i * stride) + offset, type.bytesize) }
        type.unpack(parts.join, count)
      end
    end

    # A struct: a Hash with a Symbol for each field.
    Record = Struct.new(:fields, :bytesize) do
      def kind = Native::AMBI_STRUCT
      def name = "{#{fields.map { |field| "#{field.name}: #{field.type.name}" }.join(', ')}}"
      def inspect = "#<Ambi type #{name}>"

      def pack(values)
        records = values.map { |value| record(value) }
        bytes = "\0".b * (bytesize * values.size)
        fields.each { |field| field.store(bytes, bytesize, records) }
        bytes
      end

      def unpack(bytes, count)
        columns = fields.map { |field| field.load(bytes, bytesize, count) }
        columns.transpose.map { |row| names.zip(row).to_h }
      end

      private

      def names = fields.map(&:name)

      def record(value)
        hash = value.respond_to?(:each_pair) ? value.to_h : {}
        return hash if hash.size == fields.size && fields.all? { |field| hash.key?(field.name) }

        raise RefusedError, "#{value.inspect[0, 40]} is not a Hash of just #{names.inspect}"
      end
    end

    class << self
      # From a Symbol such as :f32, or from what Program#type_of gave.
      def find(type)
        return type if type in Scalar | Sequence | Record

        SCALARS.fetch(type) { raise RefusedError, "#{type.inspect} is not an element type" }
      end

      # From an ambi_type.
      def reflect(type)
        kind = Native.ambi_type_kind(type)
        scalar = SCALARS.each_value.find { |each| each.kind == kind }
        return scalar if scalar

        count = Native.ambi_type_part_count(type)
        return Sequence.new(part(type, 0), count) unless kind == Native::AMBI_STRUCT

        Record.new(Array.new(count) { |index| field(type, index) }, Native.ambi_type_size(type))
      end

      # The type of a whole array.
      def nest(type, shape) = shape.reverse.reduce(type) { |inner, n| Sequence.new(inner, n) }

      # The opposite: the innermost type, and the shape.
      def split(type, shape = [])
        type.is_a?(Sequence) ? split(type.element, [*shape, type.lanes]) : [type, shape]
      end

      # The lengths of nested Arrays, judged by their first elements.
      def shape_of(value, depth = MAX_AXES)
        value.is_a?(Array) && depth.positive? ? [value.size, *shape_of(value.first, depth - 1)] : []
      end

      # With each Complex as its two lanes.
      def rectangular(value, depth = MAX_AXES)
        return value.rect if value.is_a?(Complex)

        value.is_a?(Array) && depth.positive? ? value.map { rectangular(_1, depth - 1) } : value
      end

      # The innermost type and the whole shape of an array of a user's choosing.
      def layout(type, shape)
        element, whole = split(find(type), shape)
        is_shape = whole.all?(Integer) && whole.all?(0...(2**63)) && whole.size <= MAX_AXES
        return [element, whole.freeze] if is_shape && nest(element, whole).bytesize < 2**63

        raise RefusedError, "no array has the shape #{whole.inspect}"
      end

      private

      def part(type, index) = reflect(Native.ambi_type_part(type, index))

      def field(type, index)
        name = Native.utf8(Native.ambi_type_part_name(type, index)).to_sym
        Field.new(name, part(type, index), Native.ambi_type_part_offset(type, index))
      end
    end
  end
end
