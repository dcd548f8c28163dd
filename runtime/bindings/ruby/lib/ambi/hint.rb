# frozen_string_literal: true

module Ambi
  # What type inference needs to know of an argument. A number has no shape.
  Hint = Struct.new(:element, :shape) do
    def self.of(value)
      case value
      when Packed, Buffer, View then new(value.element, value.shape)
      when Array then new(scalar_of(value), Types.shape_of(value) + lanes_of(value))
      when Complex then new(scalar_of([value]), [2])
      when Numeric, true, false then new(scalar_of([value]), nil)
      end
    end

    def self.flat(values) = values.first.is_a?(Array) ? values.flatten(Types::MAX_AXES) : values
    def self.lanes_of(values) = flat(values).first.is_a?(Complex) ? [2] : []

    # Ruby's own numbers count as i64 and f64, which lose nothing.
    def self.scalar_of(values)
      values = flat(values)
      return Types::SCALARS[:bool] if [true, false].include?(values.first)

      Types::SCALARS[values.all?(Integer) ? :i64 : :f64]
    end
  end
end
