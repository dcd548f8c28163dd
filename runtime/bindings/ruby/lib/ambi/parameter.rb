# frozen_string_literal: true

module Ambi
  # One parameter of a prepared entry, which says how to pack Ruby's Arrays and Hashes.
  class Parameter
    attr_reader :name, :type

    def initialize(signature, index)
      @name = Native.utf8(Native.ambi_signature_parameter_name(signature, index)).to_sym
      @mode = Native.ambi_signature_parameter_mode(signature, index)
      @rank = Native.ambi_signature_parameter_rank(signature, index)
      @flags = Native.ambi_signature_parameter_flags(signature, index)
      @type = Types.reflect(Native.ambi_signature_parameter_type(signature, index))
    end

    def out? = @mode == Native::AMBI_MODE_OUT
    def written? = @mode >= Native::AMBI_MODE_OUT

    # Of an ambi_arg that is for this parameter, in which a struct is one whole element.
    def shape_in(arg)
      arg[:shape].first(arg[:rank] - (arg[:type] == Native::AMBI_STRUCT ? 0 : axes))
    end

    def convert(value)
      case value
      when Packed, Buffer, View then match(value)
      when Enumerable, Complex, ->(it) { it.respond_to?(:each_pair) } then pack(value)
      when Integer then value.bit_length < 64 ? value : huge(value)
      else value
      end
    rescue RefusedError => e
      raise RefusedError, "in the argument `#{name}`, #{e.message}", cause: nil
    end

    private

    # How many the element has of its own.
    def axes = Types.split(type).last.size

    def complex? = (type in Types::Sequence[Types::Real, 2])

    # Leading axes are as many as the Arrays' depth leaves for them.
    def rank_of(value)
      return @rank unless @flags.anybits?(Native::AMBI_LEADING_AXES)

      shape = Types.shape_of(value)
      shape.include?(0) ? [shape.size, @rank].max : [shape.size - axes, @rank - 1].max
    end

    # The library checks a struct's size, and this its fields.
    def match(array)
      return array if array.element.is_a?(Types::Scalar) || array.element == Types.split(type).first

      raise RefusedError, "the elements are #{array.element.name}, but must be #{type.name}"
    end

    # Only an Array can be given what the entry writes.
    def pack(value)
      packed = pack_lanes(complex? ? Types.rectangular(value) : value)
      value.is_a?(Array) && !value.frozen? ? packed : packed.freeze
    end

    def pack_lanes(value)
      rank = rank_of(value)
      check_rank(Types.shape_of(value), rank + axes) if value.is_a?(Array)
      shape = Types.shape_of(value, rank)
      Packed.from(type, value, shape: shape.fill(0, shape.size...rank))
    end

    def check_rank(shape, rank)
      return if shape.size == rank || shape.include?(0)

      raise RefusedError, "the Arrays have rank #{shape.size}, but must have rank #{rank}"
    end

    # The library takes integers of 64 bits, so one that is larger goes as the float that it means.
    def huge(value)
      scalar = Types.split(type).first
      scalar.is_a?(Types::Scalar) ? scalar.unpack(scalar.pack([value]), 1).first : value
    end
  end
end
