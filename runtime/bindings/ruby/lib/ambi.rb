# frozen_string_literal: true

require 'ffi'
require 'monitor'

require_relative 'ambi/errors'
require_relative 'ambi/library'
require_relative 'ambi/declarations'
require_relative 'ambi/native'
require_relative 'ambi/handle'
require_relative 'ambi/turns'
require_relative 'ambi/float_modes'
require_relative 'ambi/scalars'
require_relative 'ambi/types'
require_relative 'ambi/packed'
require_relative 'ambi/buffer'
require_relative 'ambi/view'
require_relative 'ambi/hint'
require_relative 'ambi/arguments'
require_relative 'ambi/parameter'
require_relative 'ambi/entry'
require_relative 'ambi/program'
require_relative 'ambi/stream'
require_relative 'ambi/event'
require_relative 'ambi/graph'
require_relative 'ambi/device'

# Compiles Ambi kernels and runs them on CUDA, HIP, OpenCL and CPUs.
module Ambi
  VERSION = Native.ambi_version.freeze
  DEFAULTS = Monitor.new
  private_constant :Native, :Handle, :Turns, :FloatModes, :Types, :Hint, :Arguments, :Parameter,
                   :Entry, :Values, :DEFAULTS

  class << self
    # Describes CUDA's devices, then OpenCL's, HIP's, `cpu` and `sim`.
    def devices
      list = Native.make(:device_list_create)
      Array.new(Native.ambi_device_list_count(list)) do |index|
        Device::Info.new(**Native.describe(Native.ambi_device_list_at(list, index))).freeze
      end
    ensure
      Native.ambi_device_list_release(list)
    end

    # The device that the methods below use: the one in AMBI_DEVICE, or else the best there is.
    def device = DEFAULTS.synchronize { @device ||= Device.new }
    def compile(...) = device.compile(...)
    def compile_file(...) = device.compile_file(...)
    def std = DEFAULTS.synchronize { @std ||= device.std }
  end
end
