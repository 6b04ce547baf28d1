! The self-check of a whole MPI job. Compile this file after hookcheck.f90, with your MPI's compiler.
module hookcheck_mpi
  use, intrinsic :: iso_c_binding
  use hookcheck, only: hookcheck_go_on, hookcheck_mpi_before_init
  use mpi
  implicit none
  private
  public :: hookcheck_go_on, hookcheck_mpi_before_init, hookcheck_mpi_self_check

  ! The library links no MPI, so this module lends it the program's. All data travels as integers.
  type, bind(c) :: collectives
    type(c_ptr) :: context
    integer(c_int) :: rank, size
    type(c_funptr) :: maximum, broadcast, reduce, isolate, start, is_done
    type(c_funptr) :: open_window, put_and_get, close_window
  end type

  type, bind(c) :: handles
    integer(c_int) :: ranks, trial, requests(2), window
  end type

  interface
    integer(c_int) function check_job(job) bind(c, name='hookcheck_detail_check_job_3')
      import
      type(collectives), intent(in) :: job
    end function
    subroutine combine(from, into, count) bind(c, name='hookcheck_detail_combine')
      import
      integer(c_int), intent(in) :: from(*)
      integer(c_int), intent(inout) :: into(*)
      integer(c_int), value :: count
    end subroutine
  end interface

contains

  ! Collective. With mpi_f08, pass the communicator's MPI_VAL.
  integer function hookcheck_mpi_self_check(communicator)
    integer, intent(in) :: communicator
    type(handles), target :: own
    logical :: started, finished
    integer :: rank, size, error
    own%ranks = communicator
    rank = 0
    size = 0
    call MPI_Initialized(started, error)
    call MPI_Finalized(finished, error)
    if (started .and. .not. finished) then
      call MPI_Comm_rank(communicator, rank, error)
      call MPI_Comm_size(communicator, size, error)
    end if
    hookcheck_mpi_self_check = check_job(collectives( &
      c_loc(own), rank, size, c_funloc(maximum), c_funloc(broadcast), c_funloc(reduce), &
      c_funloc(isolate), c_funloc(start), c_funloc(is_done), c_funloc(open_window), &
      c_funloc(put_and_get), c_funloc(close_window)))
  end function

  subroutine isolate(own, begins) bind(c, name='hookcheck_fortran_isolate')
    type(handles), intent(inout) :: own
    integer(c_int), value :: begins
    integer :: error
    if (begins /= 0) call MPI_Comm_dup(own%ranks, own%trial, error)
    if (begins == 0) call MPI_Comm_free(own%trial, error)
  end subroutine

  subroutine start(own, outbox, to, inbox, from, size) bind(c, name='hookcheck_fortran_start')
    type(handles), intent(inout) :: own
    integer(c_int), asynchronous :: outbox(*), inbox(*)
    integer(c_int), value :: to, from, size
    integer :: error
    call MPI_Irecv(inbox, size, MPI_BYTE, from, 0, own%trial, own%requests(1), error)
    call MPI_Isend(outbox, size, MPI_BYTE, to, 0, own%trial, own%requests(2), error)
  end subroutine

  integer(c_int) function is_done(own) bind(c, name='hookcheck_fortran_is_done')
    type(handles), intent(inout) :: own
    integer :: statuses(MPI_STATUS_SIZE, 2), error
    logical :: done
    call MPI_Testall(2, own%requests, done, statuses, error)
    is_done = merge(1, 0, done)
  end function

  ! The profiling names keep the program from looking like one with one-sided transfers.
  integer(c_int) function open_window(own, base, size) bind(c, name='hookcheck_fortran_open_window')
    type(handles), intent(inout) :: own
    integer(c_int), asynchronous :: base(*)
    integer(c_int), value :: size
    integer :: before, status, error
    call MPI_Comm_get_errhandler(own%ranks, before, error)
    call MPI_Comm_set_errhandler(own%ranks, MPI_ERRORS_RETURN, error)
    call PMPI_Win_create(base, int(size, MPI_ADDRESS_KIND), 1, MPI_INFO_NULL, own%ranks, &
                         own%window, status)
    call MPI_Comm_set_errhandler(own%ranks, before, error)
    call MPI_Errhandler_free(before, error)
    if (status == MPI_SUCCESS) call PMPI_Win_set_name(own%window, 'hookcheck', error)
    open_window = merge(1, 0, status == MPI_SUCCESS)
  end function

  subroutine put_and_get(own, outbox, to, inbox, from, offset, size) &
      bind(c, name='hookcheck_fortran_put_and_get')
    type(handles), intent(in) :: own
    integer(c_int), asynchronous :: outbox(*), inbox(*)
    integer(c_int), value :: to, from, offset, size
    integer :: error
    call PMPI_Win_fence(0, own%window, error)
    call PMPI_Put(outbox, size, MPI_BYTE, to, 0_MPI_ADDRESS_KIND, size, MPI_BYTE, own%window, error)
    call PMPI_Get(inbox, size, MPI_BYTE, from, int(offset, MPI_ADDRESS_KIND), size, MPI_BYTE, &
                  own%window, error)
    call PMPI_Win_fence(0, own%window, error)
  end subroutine

  subroutine close_window(own) bind(c, name='hookcheck_fortran_close_window')
    type(handles), intent(inout) :: own
    integer :: error
    call PMPI_Win_free(own%window, error)
  end subroutine

  subroutine maximum(own, values, count) bind(c, name='hookcheck_fortran_maximum')
    type(handles), intent(in) :: own
    integer(c_int), value :: count
    integer(c_int), intent(inout) :: values(count)
    integer(c_int) :: mine(count)
    integer :: error
    mine = values
    call MPI_Allreduce(mine, values, count, MPI_INTEGER, MPI_MAX, own%ranks, error)
  end subroutine

  subroutine broadcast(own, bytes, size, root) bind(c, name='hookcheck_fortran_broadcast')
    type(handles), intent(in) :: own
    integer(c_int), intent(inout) :: bytes(*)
    integer(c_int), value :: size, root
    integer :: error
    call MPI_Bcast(bytes, size, MPI_BYTE, root, own%ranks, error)
  end subroutine

  subroutine reduce(own, mine, all, size) bind(c, name='hookcheck_fortran_reduce')
    type(handles), intent(in) :: own
    integer(c_int), intent(in) :: mine(*)
    integer(c_int), intent(inout) :: all(*)
    integer(c_int), value :: size
    integer :: whole, operation, error
    call MPI_Type_contiguous(size, MPI_BYTE, whole, error)
    call MPI_Type_commit(whole, error)
    call MPI_Op_create(combine_for_mpi, .false., operation, error)
    call MPI_Reduce(mine, all, 1, whole, operation, 0, own%ranks, error)
    call MPI_Op_free(operation, error)
    call MPI_Type_free(whole, error)
  end subroutine

  subroutine combine_for_mpi(from, into, count, whole)
    integer(c_int) :: from(*), into(*)
    integer :: count, whole
    if (whole /= MPI_DATATYPE_NULL) call combine(from, into, count)
  end subroutine

end module
