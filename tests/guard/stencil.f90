! stencil N NZ EXTRA: sets the interior of the last row (NZ = 1) or plane of a field with ghost cells,
! or of the one that is EXTRA beyond it.
program stencil
  implicit none
  real(8), allocatable :: before(:, :, :), field(:, :, :), behind(:, :, :)
  character(16) :: word
  integer :: numbers(3), n, nz, i
  do i = 1, 3
    call get_command_argument(i, word)
    read (word, *) numbers(i)
  end do
  n = numbers(1)
  nz = numbers(2)
  allocate (before(-1:n + 2, -1:n + 2, nz), source=2d0)
  allocate (field(-1:n + 2, -1:n + 2, nz)) ! [allocated]
  allocate (behind(-1:n + 2, -1:n + 2, nz), source=2d0)
  field = 1
  if (nz == 1) call set_row(field, n + 2 + numbers(3))
  if (nz > 1) call set_plane(field, nz + numbers(3))
  print *, count(before /= 2) + count(behind /= 2)
  deallocate (behind, before, field)
contains
  subroutine set_row(cells, row)
    real(8) :: cells(-1:n + 2, -1:*)
    integer :: row
    cells(1:n, row) = 0.75d0 ! [row]
  end subroutine
  subroutine set_plane(cells, plane)
    real(8) :: cells(-1:n + 2, -1:n + 2, *)
    integer :: plane
    cells(1:n, 1:n, plane) = 0.75d0 ! [plane]
  end subroutine
end program
