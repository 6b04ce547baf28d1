program count_ranks
  use mpi
  integer :: ranks, error
  call MPI_Init(error)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
  print '(a,i0)', 'ranks: ', ranks
  call MPI_Finalize(error)
end
