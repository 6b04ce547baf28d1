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
    type(c_funptr) :: maximum, broadcast, reduce
  end type

  type, bind(c) :: messages
    type(c_ptr) :: context
    type(c_funptr) :: start, is_done
  end type

  type, bind(c) :: exchange
    integer(c_int) :: ranks, requests(2)
  end type

  interface
    integer(c_int) function check_job(job, post) bind(c, name='hookcheck_detail_check_job_with')
      import
      type(collectives), intent(in) :: job
      type(messages), intent(in) :: post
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
    integer, target :: ranks
    type(exchange), target :: pending
    type(collectives) :: job
    type(messages) :: post
    logical :: started, finished
    integer :: rank, size, error
    ranks = communicator
    rank = 0
    size = 0
    call MPI_Initialized(started, error)
    call MPI_Finalized(finished, error)
    if (started .and. .not. finished) then
      call MPI_Comm_rank(ranks, rank, error)
      call MPI_Comm_size(ranks, size, error)
    end if
    job = collectives(c_loc(ranks), rank, size, c_funloc(maximum), c_funloc(broadcast), &
                      c_funloc(reduce))
    pending%ranks = ranks
    post = messages(c_loc(pending), c_funloc(start), c_funloc(is_done))
    hookcheck_mpi_self_check = check_job(job, post)
  end function

  subroutine start(pending, outbox, to, inbox, from, size) bind(c, name='hookcheck_fortran_start')
    type(exchange), intent(inout) :: pending
    integer(c_int), asynchronous :: outbox(*), inbox(*)
    integer(c_int), value :: to, from, size
    integer, parameter :: tag = 32767
    integer :: error
    call MPI_Irecv(inbox, size, MPI_BYTE, from, tag, pending%ranks, pending%requests(1), error)
    call MPI_Isend(outbox, size, MPI_BYTE, to, tag, pending%ranks, pending%requests(2), error)
  end subroutine

  integer(c_int) function is_done(pending) bind(c, name='hookcheck_fortran_is_done')
    type(exchange), intent(inout) :: pending
    integer :: statuses(MPI_STATUS_SIZE, 2), error
    logical :: done
    call MPI_Testall(2, pending%requests, done, statuses, error)
    is_done = merge(1, 0, done)
  end function

  subroutine maximum(ranks, values, count) bind(c, name='hookcheck_fortran_maximum')
    integer(c_int), intent(in) :: ranks
    integer(c_int), value :: count
    integer(c_int), intent(inout) :: values(count)
    integer(c_int) :: mine(count)
    integer :: error
    mine = values
    call MPI_Allreduce(mine, values, count, MPI_INTEGER, MPI_MAX, ranks, error)
  end subroutine

  subroutine broadcast(ranks, bytes, size, root) bind(c, name='hookcheck_fortran_broadcast')
    integer(c_int), intent(in) :: ranks
    integer(c_int), intent(inout) :: bytes(*)
    integer(c_int), value :: size, root
    integer :: error
    call MPI_Bcast(bytes, size, MPI_BYTE, root, ranks, error)
  end subroutine

  subroutine reduce(ranks, mine, all, size) bind(c, name='hookcheck_fortran_reduce')
    integer(c_int), intent(in) :: ranks, mine(*)
    integer(c_int), intent(inout) :: all(*)
    integer(c_int), value :: size
    integer :: whole, operation, error
    call MPI_Type_contiguous(size, MPI_BYTE, whole, error)
    call MPI_Type_commit(whole, error)
    call MPI_Op_create(combine_for_mpi, .false., operation, error)
    call MPI_Reduce(mine, all, 1, whole, operation, 0, ranks, error)
    call MPI_Op_free(operation, error)
    call MPI_Type_free(whole, error)
  end subroutine

  subroutine combine_for_mpi(from, into, count, whole)
    integer(c_int) :: from(*), into(*)
    integer :: count, whole
    if (whole /= MPI_DATATYPE_NULL) call combine(from, into, count)
  end subroutine

end module
