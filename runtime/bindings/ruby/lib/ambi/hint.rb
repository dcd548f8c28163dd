# frozen_string_literal: true

module Ambi
  # What type inference needs to know of an argument. A number has no shape.
  Hint = Struct.new(:element, :shape) do
    def self.of(value)
      case value
      when Packed, Buffer then new(value.element, any_length(value.shape))
      when Array then new(scalar_of(value), any_length(Types.shape_of(value)))
      when Numeric, true, false then new(scalar_of([value]), nil)
      end
    end

    # No vector is longer than 16, so all greater lengths can share one prepared entry.
    def self.any_length(shape) = shape.empty? ? shape : [shape.first.clamp(0, 17), *shape.drop(1)]

    # Ruby's own numbers count as i64 and f64, which lose nothing.
    def self.scalar_of(values)
      values = values.flatten(Native::MAX_AXES) if values.first.is_a?(Array)
      return Types::SCALARS[:bool] if [true, false].include?(values.first)

      Types::SCALARS[values.any?(Float) ? :f64 : :i64]
    end
  end
end
