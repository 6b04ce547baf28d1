! Every Fortran name of release 0.1 but those for MPI.
program every_name
  use, intrinsic :: iso_c_binding
  use hookcheck
  implicit none
  type(c_ptr) :: first, now, pool
  character(len=12) :: start
  character(len=200) :: id
  integer :: code, index

  code = hookcheck_self_check()
  if (code == 0) stop
  if (code == 1) stop 1
  if (code /= hookcheck_go_on) stop 2
  if (hookcheck_crash_install() /= 0) print '(a)', 'installed'

  first = hookcheck_inspect(c_null_ptr)
  now = hookcheck_inspect(first)
  call hookcheck_report_free(first)
  if (hookcheck_report_ok(now) .neqv. hookcheck_report_errors(now) == 0) stop 3
  if (hookcheck_report_warnings(now) + hookcheck_report_unchecked(now) /= 0) stop 3
  if (hookcheck_report_text(now, start) < 100) stop 3
  if (start /= 'hookcheck: m') stop 3
  if (hookcheck_report_json(now, start) < 100) stop 3
  if (start /= '{"schema":1,') stop 3
  do index = 1, command_argument_count()
    call get_command_argument(index, id)
    if (hookcheck_report_has_finding(now, id)) print '(a)', trim(id)
    if (hookcheck_report_is_live(now, id)) print '(a)', trim(id)
  end do
  call hookcheck_report_free(now)

  pool = hookcheck_guard_allocate_zeroed(count=4_c_size_t, size=8_c_size_t, alignment=64_c_size_t)
  pool = hookcheck_guard_reallocate(block=pool, size=256_c_size_t)
  if (.not. c_associated(pool)) stop 3
  call hookcheck_pool_created(pool=pool, size=256_c_size_t, gap=0_c_size_t)
  call hookcheck_pool_allocated(pool=pool, block=pool, size=16_c_size_t)
  call hookcheck_mark_inaccessible(bytes=pool, size=16_c_size_t)
  call hookcheck_mark_undefined(bytes=pool, size=16_c_size_t)
  call hookcheck_mark_defined(bytes=pool, size=16_c_size_t)
  call hookcheck_pool_freed(pool=pool, block=pool, size=16_c_size_t)
  call hookcheck_pool_destroyed(pool=pool, size=256_c_size_t)
  call hookcheck_guard_deallocate(block=pool)
  call hookcheck_guard_deallocate(hookcheck_guard_allocate(size=8_c_size_t, alignment=0_c_size_t))
  if (hookcheck_guard_verify() /= 0) stop 3
end program
