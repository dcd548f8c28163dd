# frozen_string_literal: true

module Ambi
  module Types
    # A number or a bool. A subclass says which values +fit?+, and how to +encode+ them.
    class Scalar
      attr_reader :name, :kind, :bytesize

      def initialize(name, directive)
        @name = name
        @kind = Native.const_get("AMBI_#{name.upcase}")
        @directive = "#{directive}*"
        @bytesize = [0].pack(directive).bytesize
      end

      def pack(values)
        return values.pack(@directive) if ready?(values)

        misfit = values.index { |value| !fit?(value) }
        return encode(values).pack(@directive) unless misfit

        raise RefusedError, "#{values[misfit].inspect[0, 40]} does not fit the type #{name}"
      end

      def unpack(bytes, _count) = decode(bytes.unpack(@directive))
      def inspect = "#<Ambi type #{name}>"

      private

      # A quick test for the common case: all fit, and need no encoding.
      def ready?(_values) = false
      def encode(values) = values
      def decode(values) = values
    end

    # bool.
    class Bool < Scalar
      private

      def fit?(value) = [true, false].include?(value)
      def encode(values) = values.map { |value| value ? 1 : 0 }
      def decode(bytes) = bytes.map(&:positive?)
    end

    # The integers. A lower-case directive is for a signed one.
    class Whole < Scalar
      def initialize(name, directive)
        super
        count = 2**(8 * bytesize)
        @range = directive == directive.downcase ? (-count / 2)...(count / 2) : 0...count
      end

      private

      def fit?(value) = value.is_a?(Integer) && @range.cover?(value)
      def ready?(values) = values.all?(Integer) && values.minmax.all?(@range)
    end

    # f32 and f64, by the widths of their exponents and fractions.
    class Real < Scalar
      def initialize(name, directive, exponent_bits, fraction_bits)
        super(name, directive)
        @fraction_bits = fraction_bits
        @bias = (2**(exponent_bits - 1)) - 1
        @largest = Math.ldexp(2 - (0.5**fraction_bits), @bias)
        @overflow = (2**(@bias + 1)) - (2**(@bias - fraction_bits - 1))
      end

      def pack(values) = FloatModes.exactly { super }
      def unpack(bytes, count) = FloatModes.exactly { super }

      private

      def fit?(value)
        (value in Integer | Float) && (value.abs < @overflow || !value.finite?)
      end

      def ready?(values) = values.all?(Float) && values.sum(&:abs) <= @largest

      # Array#pack makes infinite even what rounds to the largest number.
      def encode(values)
        values.map { |v| v.abs > @largest && v.finite? ? v.clamp(-@largest, @largest) : v }
      end
    end

    # The narrower floats, for which Array#pack has no directive.
    class Narrow < Real
      private

      def minus = 1 << ((8 * bytesize) - 1)
      def ready?(_values) = false
      def infinity = (minus - 1) >> @fraction_bits << @fraction_bits
      def sign(value) = [value].pack('G').getbyte(0) < 0x80 ? 0 : minus
      def encode(values) = values.map { |value| sign(value) | bits(value.abs) }
      def decode(values) = values.map { |bits| magnitude(bits % minus) * (bits < minus ? 1 : -1) }
      def exponent_of(value) = Math.frexp([value, Math.ldexp(1, 1 - @bias)].max).last - 1

      # A significand that rounds up to 2 carries into the exponent.
      def bits(value)
        return value.nan? ? minus - 1 : infinity unless value.finite?

        exponent = exponent_of(value)
        significand = Math.ldexp(value, @fraction_bits - exponent).round(half: :even)
        ((exponent + @bias - 1) << @fraction_bits) + significand
      end

      def magnitude(bits)
        return bits == infinity ? Float::INFINITY : Float::NAN if bits >= infinity

        steps = [(bits >> @fraction_bits) - 1, 0].max
        Math.ldexp(bits - (steps << @fraction_bits), steps + 1 - @bias - @fraction_bits)
      end
    end

    # f8e4m3, which has no infinity, and numbers in its place.
    class Finite < Narrow
      def initialize(...)
        super
        @largest = 448.0
        @overflow = 464.0.next_float
      end

      private

      def fit?(value) = super && !value.infinite?
      def infinity = minus - 1
      def magnitude(bits) = bits == infinity ? Float::NAN : super
    end

    # Each has its class first.
    SCALARS = {
      bool: [Bool, 'C'],
      i8: [Whole, 'c'], i16: [Whole, 's'], i32: [Whole, 'l'], i64: [Whole, 'q'],
      u8: [Whole, 'C'], u16: [Whole, 'S'], u32: [Whole, 'L'], u64: [Whole, 'Q'],
      f16: [Narrow, 'S', 5, 10], bf16: [Narrow, 'S', 8, 7],
      f32: [Real, 'f', 8, 23], f64: [Real, 'd', 11, 52],
      f8e4m3: [Finite, 'C', 4, 3], f8e5m2: [Narrow, 'C', 5, 2]
    }.to_h { |name, (type, *rest)| [name, type.new(name, *rest)] }.freeze
  end
end
