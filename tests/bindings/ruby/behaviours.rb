# frozen_string_literal: true

# The behaviours of ../behaviours.txt, in Ruby.
require 'ambi'
require 'etc'
require 'timeout'
require 'tmpdir'

PATH = ENV.fetch('AMBI_BEHAVIOURS')

# The C library's locale, which Ruby has no way to set.
module Locale
  extend FFI::Library
  ffi_lib FFI::Library::LIBC
  attach_function :setlocale, %i[int string], :string
  ALL = 6
end

# The thread's floating-point modes, likewise.
module Modes
  extend FFI::Library
  ffi_lib 'm'
  attach_function :fegetenv, %i[buffer_out], :int
  attach_function :fesetenv, %i[buffer_in], :int

  def self.odd
    fegetenv(usual = "\0".b * 32)
    fesetenv(usual.unpack('L*').tap { |words| words[7] |= 0xc040 }.pack('L*'))
    yield
  ensure
    fesetenv(usual)
  end
end

def device = Ambi.device
def program = @program ||= Ambi.compile_file(PATH)
def f32(*values) = Ambi::Packed.from(:f32, values)
def every(array, offset, length, stride) = array.strided([length], [stride], offset:)
def body(pos, id, mass) = { pos:, id:, mass: }
def resident_bytes = File.read('/proc/self/statm').split[1].to_i * Etc.sysconf(Etc::SC_PAGESIZE)
def same(got, want) = got == want || raise("got #{got.inspect}, not #{want.inspect}")
def refused(*words, &) = fails(Ambi::RefusedError, *words, &)

def fails(kind, *words)
  yield
  raise "there was no #{kind}"
rescue kind => e
  words.each { |word| raise "#{word} is not in: #{e.message}" unless e.message.include?(word) }
end

# The ties between some of a narrow type's numbers, and the points beside them.
def near_ties(type)
  bits = [*0..40, *0x3f8..0x408, *0x3bf0..0x3c10, *0x7bf0..0x7bff, 0x8000, 0xbc01]
  exact = Ambi::Packed.new(type, bits.size, bytes: bits.pack('S*')).to_a
  same Ambi::Packed.from(type, exact).bytes.unpack('S*'), bits
  exact.each_cons(2).map { |pair| pair.sum / 2 }.flat_map { [_1.prev_float, _1, _1.next_float] }
end

def rounds_as_ambi_does(type, values)
  source = "kernel k(in x: f64[n], out y: f64[n]) for i in n { y[i] = f64(#{type}(x[i])); }"
  same Ambi::Packed.from(type, values).to_a, Ambi.compile(source).k(values)
end

def behaviour(name)
  yield
  puts "ok #{name}"
rescue StandardError => e
  puts e.full_message
end

if ENV.key?('AMBI_UNTIL_CTRL_C')
  $stdout.sync = true
  puts
  program.churn_often(2**60, [7])
end

behaviour :devices do
  same Ambi.devices.map(&:id).include?('sim'), true
  same Ambi::Device.open('sim') { |sim| [sim.info.id, sim.info.gpu?] }, ['sim', false]
  fails(Ambi::DeviceError, 'no-such') { Ambi::Device.new('no-such') }
end

behaviour :compile_string do
  same Ambi.compile('kernel select(out a: i32, out b: bool) { a = 7; b = true; }').select, [7, true]
  fails(Ambi::CompileError, ':2:', 'y[0] = oops; // é') do
    Ambi.compile("kernel k(out y: i32[1]) {\n    y[0] = oops; // é\n}")
  end
end

behaviour :compile_file do
  same Ambi.compile_file(PATH, math: :reproducible, unchecked: true).square([3]), [9]
  fails(Ambi::FileError, 'missing.ambi') { Ambi.compile_file('missing.ambi') }
end

behaviour :imports do
  source = 'import "helper.ambi" as helper; kernel k(out y: i32) { y = helper.value(); }'
  [1, 2].each do |value|
    Dir.mktmpdir do |folder|
      File.write("#{folder}/helper.ambi", "pub fn value() -> i32 { return #{value}; }")
      File.write("#{folder}/main.ambi", source)
      same Ambi.compile_file("#{folder}/main.ambi").k, value
      same Ambi.compile(source, include: folder).k, value
    end
  end
end

behaviour :call do
  same program.square([1, 2, 3]), [1, 4, 9]
  same program.square([], nil), []
  same program.square([Float::INFINITY]), [Float::INFINITY]
end

behaviour :unknown_entry do
  fails(Ambi::Error, 'nothing') { program.call(:nothing) }
  fails(NoMethodError, 'nothing') { program.nothing }
end

behaviour :inout do
  x = [1, 2, 3]
  y = [10, 20, 30]
  same program.saxpy(2, x, y:), nil
  refused('overlap') { program.saxpy(2, y, y) }
  same [x.map(&:class).uniq, y], [[Integer], [12, 24, 36]]
end

behaviour :sizes do
  same program.ramp(n: 4), [0, 1, 2, 3]
  same [9, 9, 9, 9].tap { |y| program.ramp(y) }, [0, 1, 2, 3]
end

behaviour :matrix do
  same program.row_sums([[1, 2, 3], [4, 5, 6]]), [6, 15]
  same program.row_sums([[], []]), [0, 0]
end

behaviour :generics do
  same program.twice(Ambi::Packed.from(:i32, [1, 2])).inspect, '[2, 4]'
  same program.twice(f32(1, 2)).inspect, '[2.0, 4.0]'
  same program.call('twice[i32]', [1, 2]), [2, 4]
  same program.twice([2**40]), [2**41]
  same program.twice([1, 0.1]), [2, 0.2]
  same program.twice(Ambi::Packed.new(:f16, 1, bytes: [0x3c00].pack('S'))), [2]
  length = Ambi.compile('host fn length[N: i32](in x: i64[N]) -> i64 { return N + x[0]; }')
  same [100, 200].map { |n| length.length([0] * n) }, [100, 200]
end

behaviour(:result) { same program.first_plus([7], 2**40), (2**40) + 7 }

behaviour :numbers do
  same program.echo(255, -(2**63), (2**64) - 1, true), [255, 2**63, (2**64) - 1, 1]
  [5.0, 5].each { |a| same [0].tap { |y| program.saxpy(a, [1], y) }, [5] }
  same [0].tap { |y| program.saxpy(2**100, [1], y) }, [2**100]
  same f32(3.4028235e38).to_a, [(2**128) - (2**104)]
  %i[f16 bf16].each { |type| rounds_as_ambi_does(type, [*near_ties(type), -Float::INFINITY]) }
end

behaviour :vectors do
  same Ambi.std.fft([Complex(1.0, 0.0), Complex(0, 1)]), [[1, 1], [1, -1]]
  refused('does not fit the type f64') { Ambi.std.sum([Complex(1.0, 0.0)]) }
  refused('rank 1, but must have rank 2') { program.row_sums([1, 2]) }
  points = [[0, 0, 0], [10, 10, 10]]
  program.shift([1, 2, 3], points)
  same points, [[1, 2, 3], [11, 12, 13]]
end

behaviour :structs do
  bodies = [body([1, 1, 1], 1, 1), Struct.new(:pos, :id, :mass).new([2, 2, 2], 2, 2)]
  kept = device.upload(program.type_of(:absorb, :bodies), bodies)
  [bodies, kept].each do |each|
    program.absorb(body([1, 2, 3], 4, 0.5), each)
    same each.to_a, [body([2, 3, 4], 5, 1.5), body([3, 4, 5], 6, 2.5)]
  end
  same kept.bytesize, 48
  pairs = 'struct Q { a: i32 } kernel k(in q: Q[2][1], out r: Q[2][1]) { r[0][0] = q[0][1]; }'
  same Ambi.compile(pairs).k([[{ a: 1 }, { a: 2 }]]), [[{ a: 2 }, { a: 0 }]]
  refused('`other`', 'mass') { program.absorb({ pos: [1, 2, 3], id: 4 }, bodies) }
end

behaviour :layouts do
  padded = [{ a: 0, inner: { b: 0, c: 0 }, d: 0 }]
  program.pad(padded)
  same padded.first[:inner], { b: 1, c: 0 }
  flat = Ambi.compile('struct S { a: u8, b: u8, c: u16, d: u64 } kernel k(inout s: S[n]) {}')
  refused('`p`', 'must be') { program.pad(device.buffer(flat.type_of(:k, :s), 1)) }
  boxes = device.buffer(program.type_of('box[f32]', :boxes), 1)
  program.call('box[f32]', 1.5, boxes)
  refused('`boxes`') { program.call('box[i32]', 1, boxes) }
  same boxes.to_a, [{ value: 1.5 }]
end

behaviour :buffers do
  held = device.upload(f32(1, 2))
  same [held, f32(1, 2), [1, 2], f32(1, 3), [1], nil].map { held == _1 }.count(true), 3
  same [f32(1, 2), f32(1, 2), f32(1, 3)].uniq.size, 2
  x = device.upload(:f32, [1, 2, 3])
  y = device.buffer(:f32, 3)
  same [y.inspect, y.to_a], ['#<Ambi::Buffer f32[3]>', [0, 0, 0]]
  program.square(x, y)
  program.square(y, x)
  same x.to_a, [1, 16, 81]
  refused { x.write(f32(1)) }
  fails(TypeError, 'copy') { x.dup }
  refused('shape') { device.buffer(:f32, 2**62) }
end

behaviour :launch do
  program.launch(:pick, device.upload(:i32, [1, 2, 3]), 3)
  fails(Ambi::Fault, 'out of range') { device.wait }
  x = device.upload(:f32, [1, 2])
  y = device.buffer(:f32, 2)
  100.times { program.launch(:saxpy, 1, x, y) }
  device.wait
  same y.to_a, [100, 200]
  same program.launch(:square, program.launch(:square, x)).read.to_a, [1, 16]
  same program.launch(:first_plus, device.upload(:i32, [7]), 1), 8
  refused('`x`') { program.launch(:saxpy, 1, [1, 2], y) }
end

behaviour :std do
  keys = [3, 1, 2]
  Ambi.std.sort(keys)
  same [keys, Ambi.std.sum(keys)], [[1, 2, 3], 6]
  same Ambi.std.call('reduce[add]', f32(1, 2), 0), 3
end

behaviour :fault do
  fails(Ambi::Fault, 'behaviours.ambi:', 'fault', 'out of range') { program.pick([1, 2, 3], 3) }
  same program.pick([1, 2, 3], 2), [3]
end

behaviour :wrong_type do
  %i[f64 i32].each { |type| refused('`x`') { program.square(Ambi::Packed.from(type, [1])) } }
  [['1'], [nil], [[1]], 1].each { |x| refused('`x`') { program.square(x) } }
  refused('`x`') { program.pick([1.5], 0) }
  refused('Range') { program.square(1..3) }
  refused('String') { program.square('1') }
end

behaviour :wrong_shape do
  y = [1, 2]
  refused { program.saxpy(2, [1, 2, 3], y) }
  same y.inspect, '[1, 2]'
  refused('`a`') { program.row_sums([[1, 2], [3], [4, 5, 6]]) }
  refused('bytes') { Ambi::Packed.new(:i32, 2, 3, bytes: 'x' * 12) }
end

behaviour :wrong_count do
  refused('missing') { program.saxpy(2) }
  refused('takes 3') { program.saxpy(2, [1], [1], [1]) }
end

behaviour :strided do
  y = [1, 2, 3, 4]
  same program.square(y[(0..).step(2)]), [1, 9]
  part = y[1, 2]
  program.saxpy(2, [1, 2], part)
  same [part, y], [[4, 7], [1, 2, 3, 4]]
  y = Ambi::Packed.new(:f32, 6)
  program.saxpy(1, every(f32(1, 2, 3), 2, 3, -1), every(y, 0, 3, 2))
  same y, [3, 0, 2, 0, 1, 0]
  same program.totals(f32(1, 4, 2, 5, 3, 6).strided([2, 3], [1, 2])), [6, 15]
  same program.square(every(f32(5), 0, 2, 0)), [25, 25]
end

behaviour :strided_buffers do
  a = device.upload(:f32, [1, 0, 2, 0, 3, 0])
  program.launch(:square, every(a, 4, 3, -2), every(a, 1, 3, 2))
  same a, [1, 9, 2, 4, 3, 1]
  refused('overlap') { program.square(every(a, 0, 3, 1), every(a, 0, 3, 2)) }
end

behaviour :strided_bounds do
  [f32(0, 0, 0, 0), device.buffer(:f32, 4)].each do |x|
    [[0, 3, 2], [1, 3, -1], [0, 5, 2**62]].each { |view| refused('outside') { every(x, *view) } }
    refused('shape') { every(x, 0, -1, 1) }
    refused('a stride') { x.strided([2], []) }
    refused('overlaps itself') { program.square([1, 2], every(x, 0, 2, 0)) }
    same program.square(every(x, 9, 0, 1)), []
    refused('read-only') { program.square([1], every(x.freeze, 0, 1, 1)) }
  end
end

behaviour :leading_axes do
  a = [[[1, 2]], [[3, 4]]]
  same [program.totals(a), program.totals([1, 2])], [[[3], [7]], 3]
  same program.launch(:totals, device.upload(:i32, a)), [[3], [7]]
  refused('leading axes') { program.totals(a, [0, 0]) }
  swap = 'kernel k(in x: i32x2[...n], out y: i32x2[...n]) for i in n { y[i] = x[i].yx; }'
  same Ambi.compile(swap).k(a), [[[2, 1]], [[4, 3]]]
end

behaviour :read_only do
  same [0].tap { |y| program.saxpy(2, [1].freeze, y) }, [2]
  [[1], f32(1), device.buffer(:f32, 1)].each do |y|
    refused('read-only') { program.saxpy(2, [1], y.freeze) }
  end
end

behaviour :no_fit do
  [256, -1, 1.5].each { |small| refused('`small`') { program.echo(small, 0, 0, true) } }
  refused('`a`') { program.saxpy(1e300, [1], [1]) }
  refused('`unsigned`') { program.echo(0, 0, 2**64, true) }
  refused('f16') { Ambi::Packed.from(:f16, [65_520]) }
  refused('`x`') { program.square([1e300]) }
  refused('`x`') { program.pick([2**31], 0) }
end

behaviour :closed do
  other = Ambi::Device.new
  compiled = other.compile_file(PATH)
  buffer = other.buffer(:f32, 1)
  2.times { buffer.close }
  fails(Ambi::ClosedError, 'buffer') { buffer.to_a }
  fails(Ambi::ClosedError, 'buffer') { compiled.constant(buffer) }
  2.times { [compiled, other].each(&:close) }
  fails(Ambi::ClosedError, 'program') { compiled.constant }
  fails(Ambi::ClosedError, 'device') { other.std }
end

behaviour :any_order do
  compiled, y = Ambi::Device.open do |other|
    pair = [other.compile_file(PATH), other.buffer(:f32, 2)]
    pair.first.launch(:square, other.upload(:f32, [2, 3]), pair.last)
    pair
  end
  GC.start
  same compiled.square(y), [16, 81]
  compiled.close
  GC.start
  same y.to_a, [4, 9]
end

behaviour :threads do
  threads = Array.new(4) do |thread|
    Thread.new { (thread * 25).upto((thread * 25) + 24) { |x| same program.square([x]), [x * x] } }
  end
  threads.each(&:join)
end

behaviour :locale do
  Locale.setlocale(Locale::ALL, 'de_DE.UTF-8')
  same Ambi.compile_file(PATH).constant, f32(0.45).to_a
  Locale.setlocale(Locale::ALL, 'C')
end

behaviour :reopen do
  data = Ambi::Packed.new(:u8, 2**20, bytes: 'x' * (2**20))
  before = resident_bytes
  500.times { Ambi::Device.open('sim') { |sim| sim.upload(data).close } }
  25.times do
    20.times { Ambi::Device.new('sim').upload(data) }
    GC.start
  end
  same resident_bytes - before < 100 * (2**20), true
end

behaviour :two_devices do
  other = Ambi::Device.new('sim')
  there = other.buffer(:f32, 2).write(device.upload(:f32, [2, 3]))
  same other.compile_file(PATH).square(there), [4, 9]
  refused('another device') { program.square(there) }
end

behaviour :interrupt do
  trap('INT', 'DEFAULT')
  sim = Ambi::Device.new('sim').compile_file(PATH)
  other = Thread.new { sim.churn(2_000_000, [0]) }
  { churn_often: program, churn: sim }.each do |entry, compiled|
    x = [7]
    Thread.new { sleep(0.1) && Process.kill('INT', Process.pid) }
    fails(Interrupt) { compiled.call(entry, 2**60, x) }
    fails(Timeout::Error) { Timeout.timeout(0.1) { compiled.call(entry, 2**60, x) } }
    Thread.new { compiled.call(entry, 2**60, x) }.tap { sleep(0.1) }.kill.join
    compiled.call(entry, 2, x)
    same x, [67]
  end
  other.join
  # Having been stopped must not stop a later call that lasts long enough to ask.
  source = 'kernel k(m: i32, out y: u32[n]) for i in n { for _ in m { y[i] = y[i] * 3 + 1; } }'
  device.compile(source).k(device.info.id == 'sim' ? 1 : 16_384, y = device.buffer(:u32, 2**16))
  same y.to_a.uniq.size, 1
end

behaviour :float_modes do
  next unless RUBY_PLATFORM.start_with?('x86_64')

  tiny = [0x116c2].pack('L').unpack1('f')
  want = [tiny, [0x3f333333].pack('L').unpack1('f')]
  same Modes.odd { [tiny, 0.7].flat_map { program.keep(_1) } }, want
  same Modes.odd { f32(tiny, 0.7).bytes }.unpack('L*'), [0x116c2, 0x3f333333]
  same Modes.odd { Ambi::Packed.from(:bf16, [tiny, 0.7]).bytes }.unpack('S*'), [1, 0x3f33]
end

behaviour :zeros do
  device.upload(:i32, [1, 1, 1]).close
  device.wait
  same device.buffer(:i32, 3).to_a, [0, 0, 0]
end

behaviour :eight_bits do
  y = Ambi::Packed.new(:f8e5m2, 2)
  x = Ambi::Packed.from(:f8e4m3, [1.5, -448])
  same program.redouble(x, y), [{ given: 1.5, doubled: 3 }, { given: -448, doubled: -896 }]
  same (x.bytes + y.bytes).bytes, [0x3c, 0xfe, 0x42, 0xe3]
  refused('`x`') { program.redouble(y) }
  [465, Float::INFINITY].each { |value| refused('f8e4m3') { program.redouble([value]) } }
  %i[f8e4m3 f8e5m2].each do |type|
    widen = device.compile("kernel k(in x: #{type}[n], out y: f32[n]) for i in n { y[i] = x[i]; }")
    all = Ambi::Packed.new(type, 256, bytes: [*0..255].pack('C*'))
    same all.to_a.inspect, widen.k(all).inspect
    same widen.k(all.to_a).inspect, all.to_a.inspect
  end
end

behaviour :tuning do
  Ambi::Device.open('sim') do |sim|
    compiled = sim.compile_file(PATH)
    same compiled.step(n: 1), [1]
    sim.load_tuning(PATH.sub(/ambi\z/, 'tuning'))
    same [compiled.step(n: 1), compiled.step(n: 100)], [[2], [4] * 100]
    sim.load_tuning(nil)
    same compiled.step(n: 1), [1]
    fails(Ambi::FileError, 'missing.tuning') { sim.load_tuning('missing.tuning') }
  end
end

behaviour :streams do
  stream = device.new_stream
  x = device.upload(:f32, [1, 2, 3])
  same stream.use { program.launch(:square, x).to_a }, [1, 4, 9]
  stream.use { program.launch(:pick, device.upload(:i32, [1, 2, 3]), 3) }
  device.default_stream.wait
  fails(Ambi::Fault, 'out of range') { stream.wait }
  same Ambi::Device.new('sim').new_stream.use { x.to_a }, [1, 2, 3]
  stream.close
  fails(Ambi::ClosedError) { stream.use { x.clear } }
end

behaviour :events do
  first, second = Array.new(2) { device.new_stream }
  x = device.upload(:f32, [1, 2])
  y = device.buffer(:f32, 2)
  start = first.record
  first.use { 100.times { program.launch(:saxpy, 1, x, y) } }
  finish = first.record
  same second.after(finish).use { program.launch(:square, y).to_a }, [10_000, 40_000]
  finish.wait
  same [finish.reached?, (finish - start).positive?, finish - start < 60], [true] * 3
end

behaviour :graphs do
  stream = device.new_stream
  x = device.upload(:f32, [1, 2])
  y = device.buffer(:f32, 2)
  graph = stream.capture { 2.times { program.launch(:saxpy, 1, x, y) } }
  same stream.use { y.to_a }, [0, 0]
  fails(Ambi::Error, 'record') { stream.capture { y.to_a } }
  x.close
  3.times { graph.launch }
  same stream.use { y.to_a }, [6, 12]
end
