# frozen_string_literal: true

module Ambi
  # What type inference needs to know of an argument. A number has no shape.
  Hint = Struct.new(:element, :shape) do
    def self.of(value)
      case value
      when Packed, Buffer, View then new(value.element, value.shape)
      when Array then new(scalar_of(value), Types.shape_of(value))
      when Numeric, true, false then new(scalar_of([value]), nil)
      end
    end

    # Ruby's own numbers count as i64 and f64, which lose nothing.
    def self.scalar_of(values)
      values = values.flatten(Native::MAX_AXES) if values.first.is_a?(Array)
      return Types::SCALARS[:bool] if [true, false].include?(values.first)

      Types::SCALARS[values.any?(Float) ? :f64 : :i64]
    end
  end
end
