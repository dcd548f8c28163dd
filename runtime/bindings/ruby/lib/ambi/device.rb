# frozen_string_literal: true

module Ambi
  # An open device.
  class Device
    # The +id+ is what Device.new takes: 'cuda:0', 'opencl:1', 'sim'.
    Info = Struct.new(:id, :backend, :name, :gpu, :memory_bytes, keyword_init: true) do
      alias_method :gpu?, :gpu
    end

    MATH_MODES = { precise: Native::AMBI_MATH_PRECISE, fast: Native::AMBI_MATH_FAST,
                   reproducible: Native::AMBI_MATH_REPRODUCIBLE }.freeze
    private_constant :MATH_MODES

    attr_reader :info

    # As +new+, but with a block it closes the device afterwards.
    def self.open(name = nil)
      device = new(name)
      block_given? ? yield(device) : device
    ensure
      device&.close if block_given?
    end

    # With no name, the device in AMBI_DEVICE, or else the best that there is.
    def initialize(name = nil)
      device = Native.make(:device_open, name&.to_s)
      @handle = Handle.new(:device, device)
      @info = Info.new(**Native.describe(Native.ambi_device_get_info(device))).freeze
      @turns = Turns.new(device, @info)
      reason = Native.ambi_device_fallback_reason(device)
      warn "ambi: using the slow `sim` device: #{Native.utf8(reason)}" if reason
    end

    # The options here and below are +include+, a list of folders; +math+, which is :precise,
    # :reproducible or :fast; and +unchecked+.
    def compile(source, name: '<string>', **options)
      text = source.encoding == Encoding::BINARY ? source : source.encode(Encoding::UTF_8)
      program(:compile_bytes, name, Native.memory(text), text.bytesize, **options)
    end

    def compile_file(path, **options) = program(:compile_file, File.path(path), **options)
    def std(**options) = program(:compile_std, **options)

    # A Buffer of zeros. The type is a Symbol such as :f32, or comes from Program#type_of.
    def buffer(type, *shape) = Buffer.new(@handle, type, shape)

    # A Buffer that holds a copy of a Packed, or of a type and nested Arrays.
    def upload(source, values = nil)
      packed = source.is_a?(Packed) ? source : Packed.from(source, values)
      Buffer.new(@handle, packed.element, packed.shape).write(packed).tap { outwait }
    end

    # Applies a file from `ambi tune` to later calls and launches. With nil, the defaults.
    def load_tuning(path)
      tuning = path && Native.make(:tuning_load, File.path(path))
      @handle.use { |device| Native.try(:device_set_tuning, device, tuning) }
      @tuning = Object.new
      nil
    ensure
      Native.ambi_tuning_release(tuning)
    end

    # A Stream, whose work may run beside that of others.
    def new_stream = @handle.use { Stream.new(Native.make(:stream_create, _1), @turns) }

    # Where work goes outside the block of any Stream#use.
    def default_stream
      @handle.use { Stream.new(Native.ambi_stream_retain(Native.ambi_device_stream(_1)), @turns) }
    end

    # Waits for every launch so far on the default stream, and raises a fault in any of them.
    def wait = @handle.use { |device| Native.try(:stream_wait, Native.ambi_device_stream(device)) }

    # Lets go of the device. Its programs and buffers go on working.
    def close = @handle.close
    def closed? = @handle.closed?
    def inspect = "#<#{self.class} #{info.id}>"

    private

    # Unlike +wait+, it leaves faults for later. Any stream may then use what was uploaded.
    def outwait
      @handle.use do |device|
        stream = Stream.current(device) || Native.ambi_device_stream(device)
        Event.new(Native.make(:event_record, stream)).tap(&:wait).close
      end
    end

    def program(function, *args, math: :precise, include: [], unchecked: false)
      mode = MATH_MODES[math] or raise ArgumentError, "math must be one of #{MATH_MODES.keys}"
      options = Native.make(:options_create)
      Native.ambi_options_set_math(options, mode)
      Native.ambi_options_set_unchecked(options, unchecked ? 1 : 0)
      [*include].each { |folder| Native.try(:options_add_include, options, File.path(folder)) }
      Program.new(@handle.share, @turns, Native.make(function, *args, options), -> { @tuning })
    ensure
      Native.ambi_options_release(options)
    end
  end
end
