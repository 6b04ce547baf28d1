! A program that knows nothing of hookcheck. One of its arrays has no room for its halo.
module fields
  implicit none
  real(8), allocatable :: density(:), energy(:), pressure(:)
contains
  subroutine set_up(n)
    integer, intent(in) :: n
    allocate(density(n + 2), source=1d0)
    allocate(energy(n), source=1.5d0)
    allocate(pressure(n + 2), source=2d0)
  end subroutine

  subroutine fill_halo(x, n)
    integer, intent(in) :: n
    real(8), intent(inout) :: x(n + 2)
    x(n + 1:n + 2) = x(1:2)
  end subroutine
end module

program halo
  use fields
  implicit none
  call set_up(1000)
  call fill_halo(density, 1000)
  call fill_halo(energy, 1000)
  deallocate(density, energy, pressure)
end program
