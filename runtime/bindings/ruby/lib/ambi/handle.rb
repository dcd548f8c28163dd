# frozen_string_literal: true

module Ambi
  # Owns one reference to an object of the C library, until it is closed or collected.
  class Handle
    def initialize(noun, pointer)
      @noun = noun
      @retain = Native.method(:"ambi_#{noun}_retain")
      @release = Native.method(:"ambi_#{noun}_release")
      @pointer = FFI::AutoPointer.new(pointer, @release)
      @mutex = Mutex.new
    end

    # Yields a reference of the block's own, so that a +close+ meanwhile is harmless.
    def use
      pointer = @mutex.synchronize { @retain.call(@pointer) }
      raise ClosedError, "the #{@noun} is closed" if pointer.null?

      yield pointer
    ensure
      @release.call(pointer)
    end

    def share = use { |pointer| Handle.new(@noun, @retain.call(pointer)) }
    def closed? = @pointer.nil?

    def close
      @mutex.synchronize do
        @pointer&.free
        @pointer = nil
      end
    end
  end
end
