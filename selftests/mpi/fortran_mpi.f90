! SPDX-License-Identifier: GPL-2.0 OR MIT
! The mpi module: special addresses, arrays of types, attributes and generalised requests.
! test: on=shm
module mpi_checks
  use mpi
  implicit none
  integer :: error

contains

  subroutine check(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (.not. holds) error stop what
  end subroutine

  subroutine bottom_reaches_addresses()
    integer, volatile :: value
    integer(MPI_ADDRESS_KIND) :: address(1)
    integer :: absolute, rank

    call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
    value = 7 + rank
    call MPI_Get_address(value, address(1), error)
    call MPI_Type_create_struct(1, [1], address, [MPI_INTEGER], absolute, error)
    call MPI_Type_commit(absolute, error)
    call MPI_Bcast(MPI_BOTTOM, 1, absolute, 1, MPI_COMM_WORLD, error)
    call check(value == 8, "MPI_BOTTOM")
    call MPI_Type_free(absolute, error)
    call check(absolute == MPI_DATATYPE_NULL, "a freed type")
  end subroutine

  subroutine each_peer_has_its_type()
    integer :: values(2), types(2), rank

    call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
    values = 10 * rank + [0, 1]
    types = MPI_INTEGER
    call MPI_Alltoallw(MPI_IN_PLACE, [0], [0], [0], values, [1, 1], [0, 4], types, &
                       MPI_COMM_WORLD, error)
    call check(all(values == rank + [0, 10]), "MPI_Alltoallw")
  end subroutine

  subroutine attributes_keep_their_width()
    integer(MPI_ADDRESS_KIND), parameter :: large = 2_MPI_ADDRESS_KIND**40
    integer(MPI_ADDRESS_KIND) :: value
    integer :: keyval, copy
    logical :: found

    call MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, keyval, large, error)
    call MPI_Comm_set_attr(MPI_COMM_SELF, keyval, large, error)
    call MPI_Comm_dup(MPI_COMM_SELF, copy, error)
    call MPI_Comm_get_attr(copy, keyval, value, found, error)
    call check(found .and. value == large, "a copied attribute")
    call MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, value, found, error)
    call check(found .and. value == huge(0), "a predefined attribute")
    call MPI_Comm_free(copy, error)
    call MPI_Comm_free_keyval(keyval, error)
  end subroutine

  subroutine sizes_follow_kinds()
    double precision :: vector(3)
    integer :: size

    call MPI_Sizeof(vector, size, error)
    call check(size == 8, "the size of a vector's element")
    call MPI_Sizeof(1, size, error)
    call check(size == 4, "the size of a scalar")
  end subroutine

  subroutine query(state, status, result)
    integer(MPI_ADDRESS_KIND) :: state
    integer :: status(MPI_STATUS_SIZE), result
    status(MPI_TAG) = int(state)
    result = MPI_SUCCESS
  end subroutine

  subroutine forget(state, result)
    integer(MPI_ADDRESS_KIND) :: state
    integer :: result
    state = 0
    result = MPI_SUCCESS
  end subroutine

  subroutine generalised_request_calls_back()
    integer(MPI_ADDRESS_KIND), volatile :: state
    integer :: request, status(MPI_STATUS_SIZE)

    state = 5
    call MPI_Grequest_start(query, forget, forget, state, request, error)
    call MPI_Grequest_complete(request, error)
    call MPI_Wait(request, status, error)
    call check(status(MPI_TAG) == 5 .and. state == 0, "a generalised request")
  end subroutine
end module

program fortran_mpi
  use mpi_checks
  implicit none

  call MPI_Init(error)
  call bottom_reaches_addresses()
  call each_peer_has_its_type()
  call attributes_keep_their_width()
  call sizes_follow_kinds()
  call generalised_request_calls_back()
  call MPI_Finalize(error)
end program
