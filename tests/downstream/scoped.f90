! A unit test in Fortran, for `hookcheck run --guard`. With an argument it leaks.
program scoped
  use, intrinsic :: iso_c_binding
  use hookcheck
  implicit none
  type(c_ptr) :: scope
  type(hookcheck_guard_usage) :: before, after
  real(8), pointer :: work(:)
  scope = hookcheck_guard_scope_begin()
  before = hookcheck_guard_current_usage()
  allocate(work(100))  ! [leak]
  after = hookcheck_guard_current_usage()
  print '(a, i0)', 'it holds ', after%live_bytes - before%live_bytes
  if (command_argument_count() == 0) deallocate(work)
  if (.not. hookcheck_guard_scope_end(scope)) stop 1
end program
