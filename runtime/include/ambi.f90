! Made from ambi.h and ambi_compiler.h by `make binding-declarations`. Do not edit.
module ambi
  use, intrinsic :: iso_c_binding
  implicit none
  integer(c_int), parameter :: AMBI_OK = 0
  integer(c_int), parameter :: AMBI_ERROR_COMPILE = 1
  integer(c_int), parameter :: AMBI_ERROR_FAULT = 2
  integer(c_int), parameter :: AMBI_ERROR_REFUSED = 3
  integer(c_int), parameter :: AMBI_ERROR_USAGE = 4
  integer(c_int), parameter :: AMBI_ERROR_NOT_FOUND = 5
  integer(c_int), parameter :: AMBI_ERROR_UNSUPPORTED = 6
  integer(c_int), parameter :: AMBI_ERROR_NO_DEVICE = 7
  integer(c_int), parameter :: AMBI_ERROR_DEVICE = 8
  integer(c_int), parameter :: AMBI_ERROR_MEMORY = 9
  integer(c_int), parameter :: AMBI_ERROR_FILE = 10
  integer(c_int), parameter :: AMBI_ERROR_INTERNAL = 11
  integer(c_int), parameter :: AMBI_ERROR_INTERRUPTED = 12
  interface
    type(c_ptr) function ambi_version() bind(C)
      import
    end function
    type(c_ptr) function ambi_error_message(error) bind(C)
      import
      type(c_ptr), value :: error
    end function
    subroutine ambi_error_release(error) bind(C)
      import
      type(c_ptr), value :: error
    end subroutine
    subroutine ambi_program_release(program) bind(C)
      import
      type(c_ptr), value :: program
    end subroutine
    subroutine ambi_entry_release(entry) bind(C)
      import
      type(c_ptr), value :: entry
    end subroutine
    integer(c_int) function ambi_device_open(name, device, error) bind(C)
      import
      character(kind=c_char), intent(in) :: name(*)
      type(c_ptr), intent(inout) :: device
      type(c_ptr), intent(inout) :: error
    end function
    type(c_ptr) function ambi_device_stream(device) bind(C)
      import
      type(c_ptr), value :: device
    end function
    subroutine ambi_device_release(device) bind(C)
      import
      type(c_ptr), value :: device
    end subroutine
    integer(c_int) function ambi_stream_create(device, stream, error) bind(C)
      import
      type(c_ptr), value :: device
      type(c_ptr), intent(inout) :: stream
      type(c_ptr), intent(inout) :: error
    end function
    integer(c_int) function ambi_stream_wait(stream, error) bind(C)
      import
      type(c_ptr), value :: stream
      type(c_ptr), intent(inout) :: error
    end function
    integer(c_int) function ambi_stream_after(stream, event, error) bind(C)
      import
      type(c_ptr), value :: stream
      type(c_ptr), value :: event
      type(c_ptr), intent(inout) :: error
    end function
    subroutine ambi_stream_release(stream) bind(C)
      import
      type(c_ptr), value :: stream
    end subroutine
    integer(c_int) function ambi_event_record(stream, event, error) bind(C)
      import
      type(c_ptr), value :: stream
      type(c_ptr), intent(inout) :: event
      type(c_ptr), intent(inout) :: error
    end function
    integer(c_int) function ambi_event_wait(event, error) bind(C)
      import
      type(c_ptr), value :: event
      type(c_ptr), intent(inout) :: error
    end function
    integer(c_int) function ambi_event_elapsed(start, end, seconds, error) bind(C)
      import
      type(c_ptr), value :: start
      type(c_ptr), value :: end
      real(c_double), intent(inout) :: seconds
      type(c_ptr), intent(inout) :: error
    end function
    subroutine ambi_event_release(event) bind(C)
      import
      type(c_ptr), value :: event
    end subroutine
    integer(c_int) function ambi_graph_begin(stream, error) bind(C)
      import
      type(c_ptr), value :: stream
      type(c_ptr), intent(inout) :: error
    end function
    integer(c_int) function ambi_graph_end(stream, graph, error) bind(C)
      import
      type(c_ptr), value :: stream
      type(c_ptr), intent(inout) :: graph
      type(c_ptr), intent(inout) :: error
    end function
    integer(c_int) function ambi_graph_launch(graph, error) bind(C)
      import
      type(c_ptr), value :: graph
      type(c_ptr), intent(inout) :: error
    end function
    subroutine ambi_graph_release(graph) bind(C)
      import
      type(c_ptr), value :: graph
    end subroutine
    integer(c_int) function ambi_buffer_create(device, size, buffer, error) bind(C)
      import
      type(c_ptr), value :: device
      integer(c_int64_t), value :: size
      type(c_ptr), intent(inout) :: buffer
      type(c_ptr), intent(inout) :: error
    end function
    integer(c_int) function ambi_buffer_write(buffer, offset, from, size, stream, error) bind(C)
      import
      type(c_ptr), value :: buffer
      integer(c_int64_t), value :: offset
      type(*), intent(in) :: from(*)
      integer(c_int64_t), value :: size
      type(c_ptr), value :: stream
      type(c_ptr), intent(inout) :: error
    end function
    integer(c_int) function ambi_buffer_read(buffer, offset, to, size, stream, error) bind(C)
      import
      type(c_ptr), value :: buffer
      integer(c_int64_t), value :: offset
      type(*), intent(inout) :: to(*)
      integer(c_int64_t), value :: size
      type(c_ptr), value :: stream
      type(c_ptr), intent(inout) :: error
    end function
    integer(c_int) function ambi_buffer_copy(to, to_offset, from, from_offset, size, stream, error) bind(C)
      import
      type(c_ptr), value :: to
      integer(c_int64_t), value :: to_offset
      type(c_ptr), value :: from
      integer(c_int64_t), value :: from_offset
      integer(c_int64_t), value :: size
      type(c_ptr), value :: stream
      type(c_ptr), intent(inout) :: error
    end function
    subroutine ambi_buffer_release(buffer) bind(C)
      import
      type(c_ptr), value :: buffer
    end subroutine
  end interface
contains
  ! A copy of a string that the library gave.
  function ambi_string(text) result(copy)
    type(c_ptr), intent(in) :: text
    character(:), allocatable :: copy
    character(kind=c_char), pointer :: bytes(:)
    interface
      integer(c_size_t) function strlen(text) bind(C)
        import
        type(c_ptr), value :: text
      end function
    end interface
    call c_f_pointer(text, bytes, [strlen(text)])
    allocate(character(size(bytes)) :: copy)
    copy = transfer(bytes, copy)
  end function
end module
