! hookcheck for Fortran 2003. Compile this file with your program, and link with -lhookcheck.
! A report is a c_ptr. The names and their meanings are those of hookcheck.h.
module hookcheck
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: hookcheck_go_on, hookcheck_self_check, hookcheck_mpi_before_init
  public :: hookcheck_inspect, hookcheck_report_free, hookcheck_report_ok
  public :: hookcheck_repair, hookcheck_finding_repaired
  public :: hookcheck_report_errors, hookcheck_report_warnings, hookcheck_report_unchecked
  public :: hookcheck_report_has_finding, hookcheck_report_is_live
  public :: hookcheck_report_text, hookcheck_report_json
  public :: hookcheck_report_findings, hookcheck_finding_id, hookcheck_finding_severity
  public :: hookcheck_finding_summary, hookcheck_finding_evidence, hookcheck_finding_cure
  public :: hookcheck_finding_risk, hookcheck_finding_cure_price, hookcheck_finding_cure_is_command
  public :: hookcheck_guard_allocate, hookcheck_guard_allocate_zeroed, hookcheck_guard_reallocate
  public :: hookcheck_guard_deallocate, hookcheck_guard_verify
  public :: hookcheck_guard_usage, hookcheck_guard_current_usage
  public :: hookcheck_guard_scope_begin, hookcheck_guard_scope_end
  public :: hookcheck_mark_defined, hookcheck_mark_undefined, hookcheck_mark_inaccessible
  public :: hookcheck_pool_created, hookcheck_pool_allocated, hookcheck_pool_freed
  public :: hookcheck_pool_destroyed, hookcheck_crash_install

  integer, parameter :: hookcheck_go_on = -1

  type, bind(c) :: hookcheck_guard_usage
    integer(c_size_t) :: live_blocks, live_bytes, peak_bytes
  end type

  interface
    type(c_ptr) function hookcheck_guard_allocate(size, alignment) bind(c)
      import
      integer(c_size_t), value :: size, alignment
    end function
    type(c_ptr) function hookcheck_guard_allocate_zeroed(count, size, alignment) bind(c)
      import
      integer(c_size_t), value :: count, size, alignment
    end function
    type(c_ptr) function hookcheck_guard_reallocate(block, size) bind(c)
      import
      type(c_ptr), value :: block
      integer(c_size_t), value :: size
    end function
    subroutine hookcheck_guard_deallocate(block) bind(c)
      import
      type(c_ptr), value :: block
    end subroutine
    integer(c_size_t) function hookcheck_guard_verify() bind(c)
      import
    end function
    function hookcheck_guard_current_usage() result(usage) bind(c)
      import
      type(hookcheck_guard_usage) :: usage
    end function
    type(c_ptr) function hookcheck_guard_scope_begin() bind(c)
      import
    end function
    integer(c_int) function c_scope_end(scope) bind(c, name='hookcheck_guard_scope_end')
      import
      type(c_ptr), value :: scope
    end function
    integer(c_int) function hookcheck_crash_install() bind(c)
      import
    end function
    subroutine hookcheck_mark_defined(bytes, size) bind(c)
      import
      type(c_ptr), value :: bytes
      integer(c_size_t), value :: size
    end subroutine
    subroutine hookcheck_mark_undefined(bytes, size) bind(c)
      import
      type(c_ptr), value :: bytes
      integer(c_size_t), value :: size
    end subroutine
    subroutine hookcheck_mark_inaccessible(bytes, size) bind(c)
      import
      type(c_ptr), value :: bytes
      integer(c_size_t), value :: size
    end subroutine
    subroutine hookcheck_pool_created(pool, size, gap) bind(c)
      import
      type(c_ptr), value :: pool
      integer(c_size_t), value :: size, gap
    end subroutine
    subroutine hookcheck_pool_allocated(pool, block, size) bind(c)
      import
      type(c_ptr), value :: pool, block
      integer(c_size_t), value :: size
    end subroutine
    subroutine hookcheck_pool_freed(pool, block, size) bind(c)
      import
      type(c_ptr), value :: pool, block
      integer(c_size_t), value :: size
    end subroutine
    subroutine hookcheck_pool_destroyed(pool, size) bind(c)
      import
      type(c_ptr), value :: pool
      integer(c_size_t), value :: size
    end subroutine
    type(c_ptr) function hookcheck_inspect(earlier) bind(c)
      import
      type(c_ptr), value :: earlier
    end function
    type(c_ptr) function hookcheck_repair() bind(c)
      import
    end function
    subroutine hookcheck_report_free(report) bind(c)
      import
      type(c_ptr), value :: report
    end subroutine
    integer(c_size_t) function hookcheck_report_errors(report) bind(c)
      import
      type(c_ptr), value :: report
    end function
    integer(c_size_t) function hookcheck_report_warnings(report) bind(c)
      import
      type(c_ptr), value :: report
    end function
    integer(c_size_t) function hookcheck_report_unchecked(report) bind(c)
      import
      type(c_ptr), value :: report
    end function
    integer(c_size_t) function hookcheck_report_findings(report) bind(c)
      import
      type(c_ptr), value :: report
    end function

    integer(c_size_t) function strlen(string) bind(c)
      import
      type(c_ptr), value :: string
    end function
    integer(c_int) function c_repaired(report, index) bind(c, name='hookcheck_finding_repaired')
      import
      type(c_ptr), value :: report
      integer(c_size_t), value :: index
    end function
    integer(c_int) function c_self_check(argc, argv) bind(c, name='hookcheck_self_check')
      import
      integer(c_int), intent(inout) :: argc
      type(c_ptr), intent(inout) :: argv(*)
    end function
    subroutine c_before_init(argc, argv) bind(c, name='hookcheck_mpi_before_init')
      import
      integer(c_int), intent(inout) :: argc
      type(c_ptr), intent(inout) :: argv(*)
    end subroutine
  end interface

  abstract interface
    integer(c_int) function question(report, id) bind(c)
      import
      type(c_ptr), value :: report
      character(kind=c_char), intent(in) :: id(*)
    end function
    integer(c_size_t) function printer(report, buffer, size) bind(c)
      import
      type(c_ptr), value :: report
      character(kind=c_char), intent(out) :: buffer(*)
      integer(c_size_t), value :: size
    end function
    type(c_ptr) function field(report, index) bind(c)
      import
      type(c_ptr), value :: report
      integer(c_size_t), value :: index
    end function
    type(c_ptr) function field_line(report, index, line) bind(c)
      import
      type(c_ptr), value :: report
      integer(c_size_t), value :: index, line
    end function
    integer(c_int) function line_question(report, index, line) bind(c)
      import
      type(c_ptr), value :: report
      integer(c_size_t), value :: index, line
    end function
  end interface
  procedure(line_question), bind(c, name='hookcheck_finding_cure_is_command') :: c_is_command
  procedure(field), bind(c, name='hookcheck_finding_risk') :: c_risk
  procedure(field_line), bind(c, name='hookcheck_finding_cure_price') :: c_price
  procedure(field), bind(c, name='hookcheck_finding_id') :: c_id
  procedure(field), bind(c, name='hookcheck_finding_severity') :: c_severity
  procedure(field), bind(c, name='hookcheck_finding_summary') :: c_summary
  procedure(field_line), bind(c, name='hookcheck_finding_evidence') :: c_evidence
  procedure(field_line), bind(c, name='hookcheck_finding_cure') :: c_cure
  procedure(question), bind(c, name='hookcheck_report_has_finding') :: c_has_finding
  procedure(question), bind(c, name='hookcheck_report_is_live') :: c_is_live
  procedure(printer), bind(c, name='hookcheck_report_text') :: c_text
  procedure(printer), bind(c, name='hookcheck_report_json') :: c_json

  ! The command line as C has it. The library goes on referring to these letters.
  character(kind=c_char), allocatable, target, save :: letters(:)

contains

  ! The flags stay visible to get_command_argument, since Fortran cannot remove them.
  integer function hookcheck_self_check()
    integer(c_int) :: argc
    type(c_ptr), allocatable :: argv(:)
    call command_line(argc, argv)
    hookcheck_self_check = c_self_check(argc, argv)
  end function

  subroutine hookcheck_mpi_before_init()
    integer(c_int) :: argc
    type(c_ptr), allocatable :: argv(:)
    call command_line(argc, argv)
    call c_before_init(argc, argv)
  end subroutine

  ! True if the scope has found no violation and no leak.
  logical function hookcheck_guard_scope_end(scope)
    type(c_ptr), intent(in) :: scope
    hookcheck_guard_scope_end = c_scope_end(scope) /= 0
  end function

  logical function hookcheck_report_ok(report)
    type(c_ptr), intent(in) :: report
    hookcheck_report_ok = hookcheck_report_errors(report) == 0
  end function

  logical function hookcheck_report_has_finding(report, id)
    type(c_ptr), intent(in) :: report
    character(len=*), intent(in) :: id
    hookcheck_report_has_finding = c_has_finding(report, trim(id) // c_null_char) /= 0
  end function

  logical function hookcheck_report_is_live(report, layer)
    type(c_ptr), intent(in) :: report
    character(len=*), intent(in) :: layer
    hookcheck_report_is_live = c_is_live(report, trim(layer) // c_null_char) /= 0
  end function

  ! The length is the caller's to know, as compilers before 2011 have no deferred lengths.
  function hookcheck_report_text(report, buffer) result(length)
    type(c_ptr), intent(in) :: report
    character(len=*), intent(out) :: buffer
    integer :: length
    length = print_into(c_text, report, buffer)
  end function

  function hookcheck_report_json(report, buffer) result(length)
    type(c_ptr), intent(in) :: report
    character(len=*), intent(out) :: buffer
    integer :: length
    length = print_into(c_json, report, buffer)
  end function

  ! Findings and their lines count from 1. Past the end, the result is blank.
  character(len=1000) function hookcheck_finding_id(report, index)
    type(c_ptr), intent(in) :: report
    integer, intent(in) :: index
    hookcheck_finding_id = from_c(c_id(report, place(index)))
  end function

  character(len=1000) function hookcheck_finding_severity(report, index)
    type(c_ptr), intent(in) :: report
    integer, intent(in) :: index
    hookcheck_finding_severity = from_c(c_severity(report, place(index)))
  end function

  character(len=1000) function hookcheck_finding_summary(report, index)
    type(c_ptr), intent(in) :: report
    integer, intent(in) :: index
    hookcheck_finding_summary = from_c(c_summary(report, place(index)))
  end function

  character(len=1000) function hookcheck_finding_evidence(report, index, line)
    type(c_ptr), intent(in) :: report
    integer, intent(in) :: index, line
    hookcheck_finding_evidence = from_c(c_evidence(report, place(index), place(line)))
  end function

  character(len=1000) function hookcheck_finding_cure(report, index, line)
    type(c_ptr), intent(in) :: report
    integer, intent(in) :: index, line
    hookcheck_finding_cure = from_c(c_cure(report, place(index), place(line)))
  end function

  character(len=1000) function hookcheck_finding_risk(report, index)
    type(c_ptr), intent(in) :: report
    integer, intent(in) :: index
    hookcheck_finding_risk = from_c(c_risk(report, place(index)))
  end function

  character(len=1000) function hookcheck_finding_cure_price(report, index, line)
    type(c_ptr), intent(in) :: report
    integer, intent(in) :: index, line
    hookcheck_finding_cure_price = from_c(c_price(report, place(index), place(line)))
  end function

  logical function hookcheck_finding_cure_is_command(report, index, line)
    type(c_ptr), intent(in) :: report
    integer, intent(in) :: index, line
    hookcheck_finding_cure_is_command = c_is_command(report, place(index), place(line)) /= 0
  end function

  logical function hookcheck_finding_repaired(report, index)
    type(c_ptr), intent(in) :: report
    integer, intent(in) :: index
    hookcheck_finding_repaired = c_repaired(report, place(index)) /= 0
  end function

  integer(c_size_t) function place(number)
    integer, intent(in) :: number
    place = int(number - 1, c_size_t)
  end function

  character(len=1000) function from_c(string)
    type(c_ptr), intent(in) :: string
    character(kind=c_char), pointer :: bytes(:)
    integer :: at
    from_c = ''
    if (.not. c_associated(string)) return
    call c_f_pointer(string, bytes, [strlen(string)])
    do at = 1, min(size(bytes), len(from_c))
      from_c(at:at) = bytes(at)
    end do
  end function

  ! Fills the buffer, padded with blanks, and returns the length of the whole text.
  integer function print_into(render, report, buffer)
    procedure(printer) :: render
    type(c_ptr), intent(in) :: report
    character(len=*), intent(out) :: buffer
    character(kind=c_char), allocatable :: bytes(:)
    integer :: at
    allocate(bytes(len(buffer) + 1))
    print_into = int(render(report, bytes, int(size(bytes), c_size_t)))
    buffer = ''
    do at = 1, min(print_into, len(buffer))
      buffer(at:at) = bytes(at)
    end do
  end function

  subroutine command_line(argc, argv)
    integer(c_int), intent(out) :: argc
    type(c_ptr), allocatable, intent(out) :: argv(:)
    integer :: index, length, total
    argc = command_argument_count() + 1
    allocate(argv(0:argc))
    argv = c_null_ptr
    total = 0
    do index = 0, argc - 1
      call get_command_argument(index, length=length)
      total = total + length + 1
    end do
    if (.not. allocated(letters)) allocate(letters(total))
    total = 1
    do index = 0, argc - 1
      call get_command_argument(index, length=length)
      call copy_argument(index, length, letters(total:total + length))
      argv(index) = c_loc(letters(total))
      total = total + length + 1
    end do
  end subroutine

  subroutine copy_argument(index, length, into)
    integer, intent(in) :: index, length
    character(kind=c_char), intent(out) :: into(length + 1)
    character(len=length) :: word
    if (length > 0) call get_command_argument(index, word)
    into = transfer(word // c_null_char, into)
  end subroutine

end module
