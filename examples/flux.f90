! The loop sets the flux through each face but the last, and the sum reads them all.
program total_flux
  implicit none
  integer, parameter :: cells = 1000
  real(8), allocatable :: flux(:)
  integer :: face
  allocate(flux(cells + 1))
  do face = 1, cells
    flux(face) = 1
  end do
  print '(f6.1)', sum(flux)
end program
