# frozen_string_literal: true

module Ambi
  # Compiled source, for one device. Its entries are its methods.
  class Program
    ENTRIES_KEPT = 256
    private_constant :ENTRIES_KEPT

    # What the compiler warned of, and the entries' names.
    attr_reader :warnings, :entries

    # +tuning+ gives another object each time that the device loads one.
    def initialize(device, turns, pointer, tuning) # :nodoc:
      @device = device
      @turns = turns
      @tuning = tuning
      @handle = Handle.new(:program, pointer)
      @prepared = {}
      @mutex = Mutex.new
      @warnings = render(Native.ambi_program_warnings(pointer)).freeze
      @entries = Array.new(Native.ambi_program_entry_count(pointer)) do |index|
        Native.utf8(Native.ambi_declaration_name(Native.ambi_program_entry(pointer, index))).to_sym
      end.freeze
    end

    # Runs an entry, by its name or a spelling such as 'sort[u32]', and waits. Gives the `out`s that
    # were omitted, a returned value among them: nil for none, and an Array of them for several.
    def call(entry, *args, **named)
      given = pairs(args, named)
      returned(prepare(entry, given).call(given))
    end

    # Queues an entry whose arrays are all Buffers, and gives the omitted `out`s as Buffers. The
    # stream's next wait reports any fault.
    def launch(entry, *args, **named)
      given = pairs(args, named)
      returned(prepare(entry, given).launch(given, @device))
    end

    # The element type of one of an entry's parameters, for a Buffer or a Packed of structs.
    def type_of(entry, name)
      parameter = prepare(entry, []).parameters.find { |each| each.name == name.to_sym }
      parameter&.type or raise RefusedError, "`#{entry}` has no parameter `#{name}`"
    end

    def close
      @mutex.synchronize do
        [@handle, @device, *@prepared.values].each(&:close)
        @prepared.clear
      end
      nil
    end

    def closed? = @handle.closed?
    def inspect = "#<#{self.class} #{entries.join(', ')}>"

    private

    def method_missing(name, *args, **named)
      entries.include?(name) ? call(name, *args, **named) : super
    end

    def respond_to_missing?(name, _private) = entries.include?(name)

    def render(first)
      list = Enumerator.produce(first) { |each| Native.ambi_diagnostic_next(each) }
      list.take_while { |each| !each.null? }
          .map { |each| Native.utf8(Native.ambi_diagnostic_render(each, Native::AMBI_STYLE_PLAIN)) }
    end

    def pairs(args, named) = args.map { |value| [nil, value] } + named.transform_keys(&:to_sym).to_a

    def returned(outputs)
      values = outputs.map { |output| output.is_a?(Packed) ? output.value : output }
      values.size > 1 ? values : values.first
    end

    def prepare(entry, given)
      @handle.use do |program|
        declaration = Native.ambi_program_find_entry(program, entry.to_s)
        is_generic = Native.ambi_declaration_generic_count(declaration).positive?
        hints = is_generic ? given.map { |name, value| [name, Hint.of(value)] } : []
        remember(-entry.to_s, hints) { make_entry(program, declaration, entry.to_s, hints) }
      end
    end

    # Arrays of another length usually lead to the same entry, whose kernels are then already built.
    def remember(entry, hints)
      @mutex.synchronize do
        forget_stale
        @prepared[[entry, hints]] ||= yield.then do |made|
          twin = @prepared.find { |(name, _), it| name == entry && it.spelling == made.spelling }
          twin ? twin.last : made
        end
      end
    end

    def forget_stale
      tuning = @tuning.call
      @prepared.clear unless tuning.equal?(@prepared_under)
      @prepared_under = tuning
      @prepared.shift if @prepared.size > ENTRIES_KEPT
    end

    def make_entry(program, declaration, entry, hints)
      @device.use do |device|
        Arguments.lower(hints) do |args, count|
          prepared = Native.make(:entry_prepare, device, program, entry, args, count)
          Entry.new(prepared, declaration, @turns)
        end
      end
    end
  end
end
