! The self-check, a report and a guarded array from Fortran. Compile hookcheck.f90 first, and link
! with -lhookcheck.
program self_check
  use, intrinsic :: iso_c_binding
  use hookcheck
  implicit none
  type(c_ptr) :: report, block
  real(c_double), pointer :: field(:)
  character(len=25) :: start
  integer :: code, index

  code = hookcheck_self_check()
  if (code == 0) stop
  if (code /= hookcheck_go_on) stop 1

  report = hookcheck_inspect(c_null_ptr)
  if (hookcheck_report_is_live(report, 'glibc')) print '(a)', 'glibc is live'
  if (hookcheck_report_text(report, start) > len(start)) print '(a)', start // '...'
  do index = 1, int(hookcheck_report_findings(report))
    print '(5a)', trim(hookcheck_finding_severity(report, index)), ' ', &
      trim(hookcheck_finding_id(report, index)), ': ', trim(hookcheck_finding_cure(report, index, 1))
  end do
  call hookcheck_report_free(report)

  block = hookcheck_guard_allocate(800_c_size_t, 64_c_size_t)
  call c_f_pointer(block, field, [100])
  field = 1
  call hookcheck_guard_deallocate(block)
  if (hookcheck_guard_verify() /= 0) stop 1
end program
