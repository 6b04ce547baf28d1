! The Fortran names that release 0.2 added. It prints each error, with the cures that are commands.
program every_name
  use, intrinsic :: iso_c_binding
  use hookcheck
  implicit none
  type(c_ptr) :: now
  integer :: index, line

  if (hookcheck_self_check() /= hookcheck_go_on) stop 2
  now = hookcheck_repair()
  do index = 1, int(hookcheck_report_findings(now))
    if (hookcheck_finding_severity(now, index) /= 'error') cycle
    if (hookcheck_finding_repaired(now, index)) stop 3
    if (hookcheck_finding_summary(now, index) == '') stop 3
    if (hookcheck_finding_risk(now, index) == '') stop 3
    if (hookcheck_finding_evidence(now, index, 1) == '') stop 3
    if (hookcheck_finding_cure_price(now, index, 99) /= '') stop 3
    print '(a)', trim(hookcheck_finding_id(now, index))
    do line = 1, 9
      if (hookcheck_finding_cure_is_command(now, index, line)) &
        print '(a)', trim(hookcheck_finding_cure(now, index, line))
    end do
  end do
  if (hookcheck_finding_id(now, index) /= '') stop 3
  call hookcheck_report_free(now)
end program
