program threads
  implicit none
  integer, allocatable :: row(:)
  integer :: i, total = 0
  !$omp parallel do private(row) reduction(+:total) num_threads(3)
  do i = 1, 100
    allocate (row(i), source=1)
    total = total + sum(row)
    deallocate (row)
  end do
  print '(a, i0)', 'total ', total
end program
