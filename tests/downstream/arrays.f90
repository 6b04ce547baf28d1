! A Fortran code that leaks at each step, or sums an element that it has not set; and its twins.
program arrays
  implicit none
#ifdef BUILT_IN
  interface
    subroutine install_crash_handler() bind(c)
    end subroutine
  end interface
#endif
  real(8), pointer :: work(:)
  real(8), allocatable :: flux(:)
  real(4), allocatable :: single(:)
  real(8) :: zero
  character(len=20) :: task
  integer :: step
#ifdef BUILT_IN
  call install_crash_handler()
#endif
  call get_command_argument(1, task)
  allocate(flux(1000), single(1000))
  flux(1:999) = 1
  single(2:) = 1
  zero = command_argument_count() - 1
  select case (task)
  case ('leak', 'steps')
    do step = 1, 1000
      allocate(work(100000))  ! [leak]
      work(1) = step
      if (task == 'steps') deallocate(work)
    end do
  case ('unset')
    print *, sum(flux)  ! [unset]
  case ('unset-single')
    print *, sum(single)  ! [unset-single]
  case ('set')
    flux(1000) = 1
    print '(f6.1)', sum(flux)
  case ('invalid')
    print *, (flux(999) - 1) / zero
  end select
end program
