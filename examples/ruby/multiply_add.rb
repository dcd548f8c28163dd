# frozen_string_literal: true

# a = b * c + d over a million integers, on the best device that there is.
require 'ambi'

program = Ambi.compile(<<~AMBI)
  kernel multiply_add(in b: i64[n], in c: i64[n], in d: i64[n], out a: i64[n]) for i in n {
      a[i] = b[i] * c[i] + d[i];
  }
AMBI

b, c, d = Array.new(3) { Array.new(1_000_000) { rand(-1_000_000..1_000_000) } }
a = program.multiply_add(b, c, d)

abort 'The results differ' unless a == Array.new(b.size) { |i| (b[i] * c[i]) + d[i] }
puts "on #{Ambi.device.info.id}", "#{a.size} results agree with Ruby"
