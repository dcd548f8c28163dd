# frozen_string_literal: true

module Ambi
  # One call's array of ambi_arg, and all that it points at.
  class Arguments
    # Yields the array and its length. Each of +pairs+ is a name or nil, and a value.
    def self.lower(pairs)
      arguments = new(pairs.size)
      pairs.each_with_index { |(name, value), index| arguments.set(index, name, value) }
      yield arguments.memory, pairs.size
    ensure
      arguments&.release
    end

    attr_reader :memory

    def initialize(count)
      @memory = FFI::MemoryPointer.new(Native::Arg, count + 1)
      @kept = []
      @buffers = []
    end

    def [](index) = Native::Arg.new(memory + (index * Native::Arg.size))

    def set(index, name, value)
      arg = self[index]
      arg[:name] = text(name.to_s) if name
      set_value(arg, value) unless value.nil?
    end

    def release = @buffers.each { |buffer| Native.ambi_buffer_release(buffer) }

    private

    def set_value(arg, value)
      case value
      when Packed, Buffer, View then set_array(arg, value)
      when Hint then value.shape ? set_array(arg, value) : set_hint(arg, value.element)
      when true, false then set_number(arg, Native::AMBI_ARG_BOOL, :value_u, value ? 1 : 0)
      when Numeric then set_number(arg, *number(value))
      else raise RefusedError, "a #{value.class} cannot be an argument"
      end
    end

    def text(name)
      raise RefusedError, "#{name.inspect} holds a NUL character" if name.include?("\0")

      keep(name)
    end

    def keep(bytes) = @kept.push(Native.memory(bytes)).last

    def number(value)
      case value
      in Integer if value.bit_length < 64 then [Native::AMBI_ARG_SIGNED, :value_i, value]
      in Integer if value.between?(0, (2**64) - 1) then [Native::AMBI_ARG_UNSIGNED, :value_u, value]
      in Float then [Native::AMBI_ARG_FLOAT, :value_f, value]
      else
        raise RefusedError, "#{value.inspect[0, 40]} is neither a Float nor an Integer of 64 bits"
      end
    end

    def set_number(arg, kind, member, value)
      arg[:kind] = kind
      arg[member] = value
    end

    def set_hint(arg, scalar)
      arg[:kind] = Native::AMBI_ARG_SIGNED
      arg[:type] = scalar.kind
    end

    def set_array(arg, array)
      arg[:type] = array.element.kind
      arg[:element_size] = array.element.bytesize
      set_shape(arg, array.shape)
      array.is_a?(View) ? set_view(arg, array) : set_place(arg, array)
    end

    def set_shape(arg, shape)
      arg[:rank] = shape.size
      shape.each_with_index { |length, axis| arg[:shape][axis] = length }
    end

    def set_view(arg, view)
      set_place(arg, view.whole)
      arg[:flags] = Native::AMBI_READ_ONLY if view.frozen?
      arg[:strides] = keep(view.byte_strides.pack('q*'))
      arg[view.whole.is_a?(Buffer) ? :offset : :data] += view.byte_offset
    end

    def set_place(arg, array)
      arg[:flags] = Native::AMBI_READ_ONLY if array.frozen?
      arg[:kind] = array.is_a?(Buffer) ? Native::AMBI_ARG_BUFFER : Native::AMBI_ARG_HOST
      arg[:data] = array.memory if array.is_a?(Packed)
      return unless array.is_a?(Buffer)

      array.handle.use { |buffer| @buffers << Native.ambi_buffer_retain(buffer) }
      arg[:buffer] = @buffers.last
    end
  end
end
