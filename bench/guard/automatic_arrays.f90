! Each call has two automatic arrays of 80 to 160 kB, of another size than in the call before.
program automatic_arrays
  implicit none
  integer, parameter :: least = 10000
  real(8), allocatable :: field(:)
  integer :: step
  allocate (field(2*least), source=1d0)
  do step = 1, 20000
    call relax(field, least + mod(step*7919, least))
  end do
  print *, field(2)
contains
  subroutine relax(cells, n)
    integer, intent(in) :: n
    real(8), intent(inout) :: cells(n)
    real(8) :: west(n), east(n)
    west(1) = 0
    west(2:) = cells(:n - 1)
    east(:n - 1) = cells(2:)
    east(n) = 0
    cells = (west + east)/2 + 1d-3
  end subroutine
end program
