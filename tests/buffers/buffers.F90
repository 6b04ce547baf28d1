! buffers NAME DOUBLES, on two ranks: as buffers.c, through one of the three Fortran bindings.
#if defined(F08)
#define USE_MPI use mpi_f08
#define REQUEST_T type(MPI_Request)
#define DATATYPE_T type(MPI_Datatype)
#else
#define USE_MPI use mpi
#define REQUEST_T integer
#define DATATYPE_T integer
#endif
module cases
#if defined(F77)
  implicit none
  include 'mpif.h'
#else
  USE_MPI
  implicit none
#endif
  integer, parameter :: dp = kind(1d0), extra = 16
  real(dp), parameter :: sent = 1.5_dp, other = 7.25_dp
  integer :: rank, ierr, n = 65536
  logical :: bug = .false.
contains
  subroutine expect(a, value, what)
    real(dp), intent(in) :: a(:), value
    character(*), intent(in) :: what
    if (any(a /= value)) print '(a,i0,a,i0,a,i0,2a)', 'rank ', rank, ': WRONG DATA: ', &
      count(a /= value), ' of ', size(a), ' in ', what
  end subroutine

  subroutine meet()
    call MPI_Barrier(MPI_COMM_WORLD, ierr)
  end subroutine

  ! The correct half of a transfer.
  subroutine give(length)
    integer, intent(in) :: length
    real(dp), allocatable :: a(:)
    allocate(a(length), source=sent)
    call MPI_Send(a, length, MPI_DOUBLE_PRECISION, 0, 0, MPI_COMM_WORLD, ierr)
  end subroutine

  subroutine take(length)
    integer, intent(in) :: length
    real(dp), allocatable :: a(:)
    allocate(a(length), source=0.0_dp)
    call MPI_Recv(a, length, MPI_DOUBLE_PRECISION, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, ierr)
    call expect(a, sent, 'the message')
  end subroutine

  subroutine send_over()
    real(dp), allocatable :: a(:)
    if (rank == 1) call take(n + extra)
    if (rank == 1) return
    allocate(a(merge(n, n + extra, bug)), source=sent)  ! [send-over alloc]
    call MPI_Send(a, n + extra, MPI_DOUBLE_PRECISION, 1, 0, MPI_COMM_WORLD, ierr)  ! [send-over]
  end subroutine

  ! Default reals are sent as doubles.
  subroutine send_kind()
    real, allocatable :: a(:)
    if (rank == 1) call take(n)
    if (rank == 1) return
    allocate(a(merge(n, 2 * n, bug)))  ! [send-kind alloc]
    a(:) = transfer(spread(sent, 1, n), a, size(a))
    call send_doubles(a)
  contains
    subroutine send_doubles(b)
      real, intent(in) :: b(*)
      call MPI_Send(b, n, MPI_DOUBLE_PRECISION, 1, 0, MPI_COMM_WORLD, ierr)  ! [send-kind]
    end subroutine
  end subroutine

  ! The halo column is one beyond the last whole one.
  subroutine recv_over()
    real(dp), allocatable :: a(:, :)
    if (rank == 1) call give(n)
    if (rank == 1) return
    allocate(a(n, 3))  ! [recv-over alloc]
    call MPI_Recv(a(merge(2, 1, bug), 3), n, MPI_DOUBLE_PRECISION, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, ierr)  ! [recv-over]
  end subroutine

  subroutine isend_deallocate()
    real(dp), allocatable, asynchronous :: a(:)
    REQUEST_T :: request
    if (rank == 0) then
      allocate(a(n), source=sent)  ! [isend-deallocate alloc]
      call MPI_Isend(a, n, MPI_DOUBLE_PRECISION, 1, 0, MPI_COMM_WORLD, request, ierr)  ! [isend-deallocate]
      if (bug) deallocate(a)  ! [isend-deallocate free]
    end if
    call finish(request, .true.)
  end subroutine

  ! The array goes when its routine returns; no line says "deallocate".
  subroutine isend_scope()
    real(dp), allocatable, asynchronous :: kept(:)
    REQUEST_T :: request
    if (rank == 0) call post()
    call finish(request, .true.)
  contains
    subroutine post()
      real(dp), allocatable, asynchronous :: a(:)
      allocate(a(n), source=sent)  ! [isend-scope alloc]
      call MPI_Isend(a, n, MPI_DOUBLE_PRECISION, 1, 0, MPI_COMM_WORLD, request, ierr)  ! [isend-scope]
      if (.not. bug) call move_alloc(a, kept)
    end subroutine  ! [isend-scope free]
  end subroutine

  ! A row is not contiguous. Unless MPI_SUBARRAYS_SUPPORTED, the compiler hands MPI a copy, and
  ! frees it when the call returns: all three places are this one line.
  subroutine isend_section()
    real(dp), allocatable :: a(:, :)
    REQUEST_T :: request
    allocate(a(merge(2, n, bug), merge(n, 2, bug)), source=sent)
    if (rank == 0 .and. bug) then
      call MPI_Isend(a(1, :), n, MPI_DOUBLE_PRECISION, 1, 0, MPI_COMM_WORLD, request, ierr)  ! [isend-section]
    else if (rank == 0) then
      call MPI_Isend(a(:, 1), n, MPI_DOUBLE_PRECISION, 1, 0, MPI_COMM_WORLD, request, ierr)
    end if
    call finish(request, .true.)
  end subroutine

  subroutine irecv_section()
    real(dp), allocatable :: a(:, :)
    REQUEST_T :: request
    allocate(a(merge(2, n, bug), merge(n, 2, bug)), source=0.0_dp)
    if (rank == 0 .and. bug) then
      call MPI_Irecv(a(1, :), n, MPI_DOUBLE_PRECISION, 1, 0, MPI_COMM_WORLD, request, ierr)  ! [irecv-section]
    else if (rank == 0) then
      call MPI_Irecv(a(:, 1), n, MPI_DOUBLE_PRECISION, 1, 0, MPI_COMM_WORLD, request, ierr)
    end if
    call finish(request, .false.)
    if (rank == 0 .and. bug) call expect(a(1, :), sent, 'the row')
    if (rank == 0 .and. .not. bug) call expect(a(:, 1), sent, 'the column')
  end subroutine

  ! Rank 0 allocates something else, and only then does rank 1 start its half.
  subroutine finish(request, is_send)
    REQUEST_T, intent(inout) :: request
    logical, intent(in) :: is_send
    real(dp), allocatable, volatile :: next(:)
    allocate(next(n), source=other)
    call meet()
    if (rank == 1 .and. is_send) call take(n)
    if (rank == 1 .and. .not. is_send) call give(n)
    if (rank == 0) call MPI_Wait(request, MPI_STATUS_IGNORE, ierr)
    call expect(next, other, 'an unrelated array')
  end subroutine

  subroutine odd_in_place()
    real(dp), allocatable :: a(:)
    allocate(a(n), source=sent)
    call MPI_Allreduce(MPI_IN_PLACE, a, n, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, ierr)
    call expect(a, 2 * sent, 'the sum')
  end subroutine

  subroutine odd_bottom()
    real(dp), allocatable, volatile :: a(:), b(:)
    integer(MPI_ADDRESS_KIND) :: places(2)
    DATATYPE_T :: both
    if (rank == 1) call take(2 * n)
    if (rank == 1) return
    allocate(a(n), b(n), source=sent)
    call MPI_Get_address(a(1), places(1), ierr)
    call MPI_Get_address(b(1), places(2), ierr)
    call MPI_Type_create_hindexed(2, [n, n], places, MPI_DOUBLE_PRECISION, both, ierr)
    call MPI_Type_commit(both, ierr)
    call MPI_Send(MPI_BOTTOM, 1, both, 1, 0, MPI_COMM_WORLD, ierr)
    call MPI_Type_free(both, ierr)
  end subroutine

  ! The copy of a row lives as long as a blocking call needs it. An empty array is a block too.
  subroutine odd_blocking_section()
    real(dp), allocatable :: a(:, :), empty(:)
    allocate(a(2, n), empty(0))
    a = sent
    if (rank == 0) call MPI_Send(a(1, :), n, MPI_DOUBLE_PRECISION, 1, 0, MPI_COMM_WORLD, ierr)
    if (rank == 1) call take(n)
    call MPI_Bcast(empty, 0, MPI_DOUBLE_PRECISION, 0, MPI_COMM_WORLD, ierr)
  end subroutine

  ! The array changes its name while the send is pending, and stays where it is.
  subroutine odd_move_alloc()
    real(dp), allocatable, asynchronous :: a(:), b(:)
    REQUEST_T :: requests(1)
    if (rank == 1) call take(n)
    if (rank == 1) return
    allocate(a(n), source=sent)
    call MPI_Isend(a, n, MPI_DOUBLE_PRECISION, 1, 0, MPI_COMM_WORLD, requests(1), ierr)
    call move_alloc(a, b)
    call MPI_Waitall(1, requests, MPI_STATUSES_IGNORE, ierr)
    deallocate(b)
  end subroutine
end module

program buffers
  use cases
  implicit none
  character(40) :: name, length

  call get_command_argument(1, name)
  call get_command_argument(2, length)
  read (length, *) n
  bug = name /= 'healthy'
  call MPI_Init(ierr)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierr)
  if (is_chosen('send-over')) call send_over()
  if (is_chosen('send-kind')) call send_kind()
  if (is_chosen('recv-over')) call recv_over()
  if (is_chosen('isend-deallocate')) call isend_deallocate()
  if (is_chosen('isend-scope')) call isend_scope()
  if (is_chosen('isend-section')) call isend_section()
  if (is_chosen('irecv-section')) call irecv_section()
  if (is_chosen('odd-in-place')) call odd_in_place()
  if (is_chosen('odd-bottom')) call odd_bottom()
  if (is_chosen('odd-blocking-section')) call odd_blocking_section()
  if (is_chosen('odd-move-alloc')) call odd_move_alloc()
  call meet()
  call MPI_Finalize(ierr)
  print '(a,i0,a)', 'rank ', rank, ': done'
contains
  logical function is_chosen(other_name)
    character(*), intent(in) :: other_name
    is_chosen = .not. bug .or. name == other_name
    if (is_chosen) call meet()
  end function
end program
