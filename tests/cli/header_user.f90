! Uses the module that test_header.py builds.
program user
  use ambi
  use k
  implicit none
  type(c_ptr) :: device, kernels, error, entry, x, y
  type(k_Body) :: bodies(2)
  real(c_double) :: matrix(3, 2) = reshape([1, 2, 3, 4, 5, 6], [3, 2]), picked
  real(c_float) :: values(3) = [1, 2, 3]
  integer(c_int64_t), parameter :: zero = 0, two = 2, three = 3, bytes = 12

  call check(ambi_device_open("sim" // c_null_char, device, error))
  call check(k_load(kernels, error))
  bodies = k_Body(k_f32x3(1, 2, 3), 0, 0)
  call check(k_push(device, kernels, k_f32x3(1, 2, 3), 2.0, [7, 8], bodies, two, error))
  print '(*(i0, :, 1x))', int([bodies(2)%pos%x, bodies(2)%pos%y, bodies(2)%pos%z]), &
    bodies(2)%u_grid(1, 2)
  call check(k_pick(device, kernels, matrix, two - 1, .true._c_bool, picked, two, three, error))
  print '(i0)', int(picked)

  call check(ambi_buffer_create(device, bytes, x, error))
  call check(ambi_buffer_create(device, bytes, y, error))
  call check(ambi_buffer_write(x, zero, values, bytes, c_null_ptr, error))
  call check(k_square_prepare(device, kernels, entry, error))
  call check(k_square_launch(entry, c_null_ptr, x, y, three, error))
  call check(ambi_buffer_read(y, zero, values, bytes, c_null_ptr, error))
  print '(*(i0, :, 1x))', int(values)

  if (k_pick(device, kernels, matrix, three, .true._c_bool, picked, two, three, error) &
      /= AMBI_ERROR_FAULT) error stop
  print '(a)', ambi_string(ambi_error_message(error))
contains
  subroutine check(status)
    integer(c_int), intent(in) :: status
    if (status /= AMBI_OK) error stop ambi_string(ambi_error_message(error))
  end subroutine
end program
