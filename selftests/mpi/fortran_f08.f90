! SPDX-License-Identifier: GPL-2.0 OR MIT
! mpi_f08: array sections, arrays of handles, strings, large counts and callbacks.
module f08_checks
  use, intrinsic :: iso_c_binding, only: c_ptr, c_f_pointer
  use mpi_f08
  implicit none
  integer :: rank, ranks, next, previous, heard = 0

contains

  subroutine check(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (.not. holds) error stop what
  end subroutine

  subroutine sections_travel()
    integer, asynchronous :: sent(4, 5, 3), got(6, 30)
    integer :: expected(30), i
    type(MPI_Request) :: requests(2)

    sent = reshape([(100 * rank + i, i = 1, 60)], shape(sent))
    expected = reshape(sent(3:1:-2, :, :), [30]) + 100 * (previous - rank)
    got = 0
    call MPI_Irecv(got(2, :), 30, MPI_INTEGER, previous, 0, MPI_COMM_WORLD, requests(1))
    call MPI_Isend(sent(3:1:-2, :, :), 23, MPI_INTEGER, next, 0, MPI_COMM_WORLD, requests(2))
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
    call check(all(got(2, :23) == expected(:23)) .and. count(got /= 0) == 23, "nonblocking")
    call check(all(requests == MPI_REQUEST_NULL), "requests are freed")

    got = 1
    call MPI_Allreduce(MPI_IN_PLACE, got(1:6:5, :), 60, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD)
    call check(all(got(1:6:5, :) == ranks) .and. all(got(2:5, :) == 1), "blocking")

    got = rank
    call MPI_Ibcast(got(3, :), 30, MPI_INTEGER, 0, MPI_COMM_WORLD, requests(1))
    call MPI_Wait(requests(1), MPI_STATUS_IGNORE)
    call check(all(got(3, :) == 0) .and. all(got(4, :) == rank), "a nonblocking broadcast")
  end subroutine

  subroutine indices_start_at_one()
    integer, asynchronous :: values(100)
    type(MPI_Request) :: requests(100)
    type(MPI_Status) :: status
    integer(MPI_COUNT_KIND) :: count
    integer :: index

    requests = MPI_REQUEST_NULL
    count = 2
    call MPI_Irecv(values, count, MPI_INTEGER, 0, 9, MPI_COMM_SELF, requests(100))
    call MPI_Send(rank, 1, MPI_INTEGER, 0, 9, MPI_COMM_SELF)
    call MPI_Waitany(100, requests, index, status)
    call MPI_Get_count(status, MPI_INTEGER, count)
    call check(index == 100 .and. status%MPI_TAG == 9 .and. count == 1, "any")
    call MPI_Waitany(100, requests, index, MPI_STATUS_IGNORE)
    call check(index == MPI_UNDEFINED, "none")
  end subroutine

  subroutine strings_are_padded()
    type(MPI_Info) :: info
    character(12) :: value
    integer :: length
    logical :: found

    call MPI_Info_create(info)
    call MPI_Info_set(info, "  colour ", " dark red  ")
    length = 4
    value = repeat("x", 12)
    call MPI_Info_get_string(info, "colour", length, value, found)
    call check(found .and. value == "dark" .and. length == 8, "a short value")
    call MPI_Info_get_string(info, "size", length, value, found)
    call check(.not. found .and. value == "dark", "a missing value")
    call MPI_Info_free(info)
  end subroutine

  subroutine add_twice(from, to, length, datatype)
    type(c_ptr), value :: from, to
    integer :: length
    type(MPI_Datatype) :: datatype
    integer, pointer :: a(:), b(:)

    call check(datatype == MPI_INTEGER, "the operation's type")
    call c_f_pointer(from, a, [length])
    call c_f_pointer(to, b, [length])
    b = b + 2 * a
  end subroutine

  subroutine remember(comm, code)
    type(MPI_Comm) :: comm
    integer :: code
    if (comm == MPI_COMM_SELF) call MPI_Error_class(code, heard)
  end subroutine

  subroutine callbacks_run()
    type(MPI_Errhandler) :: handler
    type(MPI_Request) :: request
    type(MPI_Op) :: op
    integer, asynchronous :: values(4)
    integer :: error

    values = 1
    call MPI_Op_create(add_twice, .false., op)
    call MPI_Reduce_local([1, 2, 3, 4], values, 4, MPI_INTEGER, op)
    call check(all(values == [3, 5, 7, 9]), "a user's operation")
    call MPI_Op_free(op)

    call MPI_Comm_create_errhandler(remember, handler)
    call MPI_Comm_set_errhandler(MPI_COMM_SELF, handler)
    call MPI_Errhandler_free(handler)
    call MPI_Isend(values(::2), 3, MPI_INTEGER, 0, 0, MPI_COMM_SELF, request, error)
    call check(error /= MPI_SUCCESS .and. heard == MPI_ERR_COUNT, "a section that is too short")
  end subroutine
end module

program fortran_f08
  use f08_checks
  implicit none

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  next = modulo(rank + 1, ranks)
  previous = modulo(rank - 1, ranks)
  call sections_travel()
  call indices_start_at_one()
  call strings_are_padded()
  call callbacks_run()
  call MPI_Finalize()
end program
