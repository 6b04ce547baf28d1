! One OpenMP worker needs 6 MB of stack, at once or by recursion.
program workers
  use omp_lib
  implicit none
  character(len=16) :: way
  call get_command_argument(1, way)
  !$omp parallel
  if (omp_get_thread_num() == 1) then
    if (way == 'array') then
      call descend(1, 750000)
    else
      call descend(7500, 100)
    end if
  end if
  !$omp end parallel
contains
  recursive subroutine descend(depth, count)
    integer, intent(in) :: depth, count
    double precision :: small(100)
    small = depth
    if (count > 100) call use_array()
    if (depth > 1) call descend(depth - 1, count)
    if (small(1) < 0) print *, small
  end subroutine

  recursive subroutine use_array()
    double precision :: large(750000)
    large = 1
    if (large(1) < 0) print *, large
  end subroutine
end program
