# frozen_string_literal: true

module Ambi
  # Lets an Interrupt, a Timeout or Thread#kill stop a device's long calls.
  #
  # Ruby raises those between any two steps, so none of its code can safely run inside the library.
  # Instead another thread makes the call, and the library reads a flag, with C's atoi as the
  # callback. The flag is the device's, so such calls take turns here, as they would there.
  class Turns
    ATOI = FFI::DynamicLibrary.open(FFI::Library::LIBC, FFI::DynamicLibrary::RTLD_LAZY)
                              .find_function('atoi')

    def initialize(device, info)
      @mutex = Mutex.new
      @flag = Native.zeros(1)
      @backend = info.backend
      Native.ambi_device_set_interrupt(device, ATOI, @flag)
    end

    # The library never reads the flag for a kernel on a GPU, or for one that `cpu` only queues, so
    # those need no thread.
    def run(function, is_host_fn, &)
      is_asked = is_host_fn || @backend == 'sim' || (@backend == 'cpu' && function == :entry_call)
      is_asked ? @mutex.synchronize { stoppably(&) } : yield
    end

    private

    def stoppably(&)
      worker = nil
      @flag.put_bytes(0, '0')
      Thread.handle_interrupt(Object => :never) { worker = start(&) }
      worker.value
    ensure
      @flag.put_bytes(0, '1')
      outwait(worker)
    end

    # It inherits the mask, so nothing can end it while the library uses the call's memory.
    def start
      Thread.new do
        Thread.current.report_on_exception = false
        yield
      end
    end

    # Even a second Ctrl-C, which no mask holds back, must not free that memory early.
    def outwait(worker)
      worker.join if worker&.alive?
    rescue Error
      nil # the interruption itself
    ensure
      outwait(worker) if worker&.alive?
    end
  end
end
