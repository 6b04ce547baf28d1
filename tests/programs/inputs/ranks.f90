program ranks
  use mpi
  implicit none
  integer :: rank, total, error
  call mpi_init(error)
  call mpi_comm_rank(mpi_comm_world, rank, error)
  call mpi_reduce(rank + 20, total, 1, mpi_integer, mpi_sum, 0, mpi_comm_world, error)
  if (rank == 0) print '(a, i0)', 'total ', total
  call mpi_finalize(error)
end program
