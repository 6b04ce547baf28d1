! Each step takes a work array, and none gives it back.
program steps
  implicit none
  real(8), allocatable :: state(:)
  integer :: step
  allocate(state(1000000), source=1d0)
  do step = 1, 200
    call advance(state)
  end do
contains
  subroutine advance(values)
    real(8), intent(inout) :: values(:)
    real(8), pointer :: work(:)
    allocate(work(250000))
    work = values(:250000)
    values(1) = sum(work) / size(work)
  end subroutine
end program
