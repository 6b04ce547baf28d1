! It overruns an array that it never frees, and leaves its units to be closed at exit.
program results
  implicit none
  real(8), allocatable, save :: field(:)
  allocate(field(1000))
  field = 1
  field(1001 + command_argument_count()) = 2
  open(10, file='results')
  write(10, *) 'result', sum(field)
  print *, 'energy', sum(field)
end program
