! SPDX-License-Identifier: GPL-2.0 OR MIT
! mpi_f08: nonblocking calls reach the section of a component itself, and no copy of it.
program fortran_components
  use mpi_f08
  implicit none
  type :: pair
    integer :: kept, moved
  end type
  type(pair), asynchronous :: pairs(6)
  type(MPI_Request) :: request
  integer :: rank, i

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)

  pairs = pair(-1, 0)
  call MPI_Irecv(pairs%moved, 6, MPI_INTEGER, rank, 0, MPI_COMM_WORLD, request)
  call MPI_Send([(i, i = 1, 6)], 6, MPI_INTEGER, rank, 0, MPI_COMM_WORLD)
  call MPI_Wait(request, MPI_STATUS_IGNORE)
  if (any(pairs%moved /= [(i, i = 1, 6)]) .or. any(pairs%kept /= -1)) error stop "a receive"

  pairs%moved = rank + 1
  call MPI_Ibcast(pairs%moved, 6, MPI_INTEGER, 0, MPI_COMM_WORLD, request)
  call MPI_Wait(request, MPI_STATUS_IGNORE)
  if (any(pairs%moved /= 1) .or. any(pairs%kept /= -1)) error stop "a broadcast"

  call MPI_Finalize()
end program
