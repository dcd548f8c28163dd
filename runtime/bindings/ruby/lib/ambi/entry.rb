# frozen_string_literal: true

module Ambi
  # A prepared entry, whose signature says how to pack Ruby's Arrays and Hashes.
  class Entry
    OUT = 2

    # One parameter of the signature.
    Parameter = Struct.new(:name, :mode, :rank, :type) do
      def self.reflect(signature, index)
        new(Native.utf8(Native.ambi_signature_parameter_name(signature, index)).to_sym,
            Native.ambi_signature_parameter_mode(signature, index),
            Native.ambi_signature_parameter_rank(signature, index),
            Types.reflect(Native.ambi_signature_parameter_type(signature, index)))
      end

      def allocate(arg) = Packed.new(type, *arg[:shape].first(rank))

      def convert(value)
        case value
        when Packed, Buffer then match(value)
        when Enumerable, ->(it) { it.respond_to?(:each_pair) } then pack(value)
        else value
        end
      rescue Refusal => e
        raise Refusal, "error: in the argument `#{name}`, #{e.message}", cause: nil
      end

      private

      # The library checks a struct's size, and this its fields.
      def match(array)
        return array if array.element.is_a?(Types::Scalar) || array.element == type

        raise Refusal, "the elements are structs of another type than the parameter's"
      end

      # Only an Array can be given what the entry writes.
      def pack(value)
        shape = Types.shape_of(value, rank)
        packed = Packed.from(type, value, shape: shape.fill(0, shape.size...rank))
        value.is_a?(Array) && !value.frozen? ? packed : packed.freeze
      end
    end

    attr_reader :parameters

    def initialize(pointer)
      @handle = Handle.new(:entry, pointer)
      signature = Native.ambi_entry_signature(pointer)
      @parameters = Array.new(Native.ambi_signature_parameter_count(signature)) do |index|
        Parameter.reflect(signature, index)
      end
    end

    # Gives the omitted `out`s, as Packed.
    def call(given)
      pairs = convert(given)
      outputs = supply_outputs(pairs)
      run(:entry_call, pairs)
      given.each_with_index do |(name, value), index|
        next unless value.is_a?(Array) && parameter_of(name, index).mode >= OUT

        value.replace(pairs[index].last.to_a)
      end
      outputs
    end

    def launch(given)
      pairs = convert(given)
      given.each_with_index do |(name, value), index|
        next unless value.is_a?(Array) && parameter_of(name, index)&.mode&.>=(OUT)

        raise Refusal, 'error: a launch cannot write to an Array: pass a buffer, or make a call'
      end
      run(:entry_launch, pairs)
    end

    def close = @handle.close

    private

    def parameter_of(name, index)
      name ? parameters.find { |parameter| parameter.name == name } : parameters[index]
    end

    # What has no parameter is left for the library to judge.
    def convert(given)
      given.each_with_index.map do |(name, value), index|
        parameter = parameter_of(name, index)
        next [name, parameter.convert(value)] if parameter

        [name, value.is_a?(Numeric) ? value : nil]
      end
    end

    def run(function, pairs)
      @handle.use do |entry|
        Arguments.lower(pairs) { |args, count| Native.try(function, entry, nil, args, count) }
      end
    end

    def supply_outputs(pairs)
      shapes = nil
      parameters.each_with_index.filter_map do |parameter, index|
        next unless parameter.mode == OUT

        pair = pair_of(parameter, pairs)
        next unless pair.last.nil?

        shapes ||= shapes_of(pairs)
        pair[1] = parameter.allocate(shapes[index])
      end
    end

    def pair_of(parameter, pairs)
      found = pairs.find.with_index { |(name, _), i| parameter_of(name, i).equal?(parameter) }
      found || pairs.push([parameter.name, nil]).last
    end

    def shapes_of(pairs)
      shapes = Arguments.new(parameters.size)
      @handle.use do |entry|
        Arguments.lower(pairs) { |*args| Native.try(:entry_shapes, entry, *args, shapes.memory) }
      end
      shapes
    end
  end
end
