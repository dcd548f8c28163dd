# frozen_string_literal: true

module Ambi
  module Types
    # A number or a bool. Its +range+ holds the values that fit.
    Scalar = Struct.new(:name, :kind, :bytesize, :directive, :range) do
      def pack(values)
        return values.map { |value| bit(value) }.pack('C*') if name == :bool

        check(values)
        values.pack("#{known_directive}*")
      end

      def unpack(bytes, _count)
        values = bytes.unpack("#{known_directive}*")
        name == :bool ? values.map(&:positive?) : values
      end

      private

      def known_directive
        directive or raise Refusal, "Ruby has no #{name}: use the bytes of an Ambi::Packed"
      end

      def bit(value) = [false, true].index(value) || refuse(value)
      def refuse(value) = raise(Refusal, "#{value.inspect[0, 40]} does not fit the type #{name}")

      def check(values)
        return if values.all?(Integer) && values.minmax.all?(range)

        misfit = values.index { |value| !fits?(value) }
        refuse(values[misfit]) if misfit
      end

      def fits?(value)
        return range.cover?(value) if value.is_a?(Integer)

        value.is_a?(Float) && range.end.is_a?(Float) && (range.cover?(value) || !value.finite?)
      end
    end

    # The largest double that rounds to a finite f32.
    F32_LIMIT = ((2.0**128) - (2.0**103)).prev_float

    # In the order of ambi_kind.
    SCALARS = [
      [:bool, 1, 'C', 0..1], [:i8, 1, 'c', -128..127], [:i16, 2, 's', -32_768..32_767],
      [:i32, 4, 'l', -(2**31)...(2**31)], [:i64, 8, 'q', -(2**63)...(2**63)],
      [:u8, 1, 'C', 0..255], [:u16, 2, 'S', 0..65_535], [:u32, 4, 'L', 0...(2**32)],
      [:u64, 8, 'Q', 0...(2**64)], [:f16, 2, nil, -65_504.0..65_504.0],
      [:bf16, 2, nil, -F32_LIMIT..F32_LIMIT], [:f32, 4, 'f', -F32_LIMIT..F32_LIMIT],
      [:f64, 8, 'd', -Float::MAX..Float::MAX]
    ].each.with_index(1).to_h { |(name, *rest), kind| [name, Scalar.new(name, kind, *rest).freeze] }
              .freeze
  end
end
