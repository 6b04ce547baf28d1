! Every Fortran name that release 0.1 has for MPI.
program job
  use hookcheck_mpi, only: hookcheck_go_on, hookcheck_mpi_before_init, hookcheck_mpi_self_check
  use mpi
  implicit none
  integer :: code, error

  call hookcheck_mpi_before_init()
  call MPI_Init(error)
  code = hookcheck_mpi_self_check(communicator=MPI_COMM_WORLD)
  call MPI_Finalize(error)
  if (code == hookcheck_go_on) code = -1
  print '(a,i0)', 'code ', code
end program
