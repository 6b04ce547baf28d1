! fields overrun|underrun|stale|abort|none COUNT: the second of two OpenMP threads commits the bug.
module state
  implicit none
  real(8), pointer, contiguous :: density(:), energy(:)
contains
  subroutine set_up(n)
    integer :: n
    allocate(density(n))
    allocate(energy(n))  ! [allocated]
    density = 1
    energy = 2
  end subroutine

  subroutine fill(x, indices)
    real(8) :: x(*)
    integer :: indices(2), i
    !$omp parallel do num_threads(2) schedule(static)
    do i = 1, 2
      x(indices(i)) = 1.5d0  ! [written]
    end do
  end subroutine
end module

program fields
#ifndef SERIAL
  use mpi
#endif
  use state
  implicit none
  character(20) :: bug, argument
  integer :: n, rank = 0, ranks = 1, status
  real(8), pointer, contiguous :: kept(:)
#ifndef SERIAL
  call MPI_Init(status)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, status)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, status)
#endif
  call get_command_argument(1, bug)
  call get_command_argument(2, argument)
  read (argument, *, iostat=status) n
  if (rank + 1 /= ranks) bug = 'none'
  call set_up(n)
  if (bug == 'overrun' .or. bug == 'abort') call fill(energy, [1, n + 1])
  if (bug == 'underrun') call fill(energy, [1, 0])
#ifndef SERIAL
  if (bug == 'abort') call MPI_Abort(MPI_COMM_WORLD, 3, status)
#endif
  kept => energy
  deallocate(energy)  ! [freed]
  if (bug == 'stale') call fill(kept, [1, 1])
#ifndef SERIAL
  call MPI_Barrier(MPI_COMM_WORLD, status)
  call MPI_Finalize(status)
#endif
end program
