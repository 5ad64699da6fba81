! SPDX-License-Identifier: GPL-2.0 OR MIT
! Finds pi as the integral of 4 / (1 + x^2) from 0 to 1, and checks the answer.
program integrate
  use, intrinsic :: iso_fortran_env, only: real64
  use mpi_f08
  implicit none

  integer, parameter :: intervals = 1000000
  real(real64), parameter :: width = 1.0_real64 / intervals
  real(real64) :: area, x
  integer :: rank, ranks, i

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)

  area = 0
  do i = rank + 1, intervals, ranks
    x = (i - 0.5_real64) * width
    area = area + 4 * width / (1 + x**2)
  end do
  call MPI_Allreduce(MPI_IN_PLACE, area, 1, MPI_REAL8, MPI_SUM, MPI_COMM_WORLD)

  if (abs(area - acos(-1.0_real64)) > 1e-10_real64) error stop "the integral is wrong"
  if (rank == 0) print "(a, f0.10, a, i0, a)", "pi is ", area, " on ", ranks, " ranks"
  call MPI_Finalize()
end program
