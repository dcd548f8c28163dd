# frozen_string_literal: true

module Ambi
  # A prepared entry. What it is +given+ are pairs of a name or nil, and a value.
  class Entry
    attr_reader :spelling, :parameters

    def initialize(pointer, declaration, turns)
      @handle = Handle.new(:entry, pointer)
      @turns = turns
      signature = Native.ambi_entry_signature(pointer)
      @spelling = Native.ambi_signature_entry(signature)
      kind = Native.ambi_declaration_get_kind(declaration)
      @result = :result if kind == Native::AMBI_DECLARATION_HOST_FN
      @parameters = Array.new(Native.ambi_signature_parameter_count(signature)) do |index|
        Parameter.new(signature, index)
      end
    end

    # Gives the omitted `out`s, as Packed.
    def call(given)
      written = written_arrays(given)
      pairs = convert(given, written)
      outputs = supply_outputs(pairs) { |parameter, shape| Packed.new(parameter.type, *shape) }
      run(:entry_call, pairs)
      written.each { |array, packed| array.replace(packed.to_a) }
      outputs
    end

    # Gives them as Buffers, but for a host function's result.
    def launch(given, device)
      unless written_arrays(given).empty?
        raise RefusedError, 'a launch cannot write to an Array: pass a buffer, or make a call'
      end

      pairs = convert(given, {}.compare_by_identity)
      outputs = supply_outputs(pairs) do |parameter, shape|
        next Packed.new(parameter.type) if parameter.name == @result

        Buffer.new(device, parameter.type, shape)
      end
      outputs.tap { run(:entry_launch, pairs) }
    end

    def close = @handle.close

    private

    def parameter_of(name, index)
      name ? parameters.find { |parameter| parameter.name == name } : parameters[index]
    end

    # Each has one Packed however often it is given, so that the rules on overlap apply to it.
    def written_arrays(given)
      given.each_with_index.with_object({}.compare_by_identity) do |((name, value), index), written|
        parameter = parameter_of(name, index)
        written[value] ||= parameter.convert(value) if value.is_a?(Array) && parameter&.written?
      end
    end

    # What has no parameter is left for the library to judge.
    def convert(given, written)
      given.each_with_index.map do |(name, value), index|
        parameter = parameter_of(name, index)
        next [name, parameter.convert(written.fetch(value, value))] if parameter

        [name, value.is_a?(Numeric) ? value : nil]
      end
    end

    def run(function, pairs)
      @handle.use do |entry|
        stream = Stream.current(Native.ambi_entry_device(entry))
        Arguments.lower(pairs) do |args, count|
          @turns.run(function, @result) { Native.try(function, entry, stream, args, count) }
        end
      end
    end

    def supply_outputs(pairs)
      shapes = nil
      parameters.each_with_index.filter_map do |parameter, index|
        next unless parameter.out?

        pair = pair_of(parameter, pairs)
        next unless pair.last.nil?

        shapes ||= shapes_of(pairs)
        pair[1] = yield(parameter, parameter.shape_in(shapes[index]))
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
