# frozen_string_literal: true

Gem::Specification.new do |spec|
  spec.name = 'ambi'
  spec.version = ENV.fetch('AMBI_VERSION')
  spec.summary = 'Compiles Ambi kernels and runs them on CUDA, HIP, OpenCL and CPUs'
  spec.authors = ['The Ambi project']
  spec.required_ruby_version = '>= 3.1'
  spec.files = Dir['lib/**/*.rb', 'lib/ambi/native/*/*']
  spec.add_dependency 'ffi', '~> 1.15'
end
