! SPDX-License-Identifier: GPL-2.0 OR MIT
! mpif.h in fixed form, with its common blocks and functions.
! test: on=shm
      program fortran_include
      implicit none
      include 'mpif.h'
      character*(MPI_MAX_OBJECT_NAME) name
      integer error, length, pair, ranks, total
      double precision start

      call MPI_Init(error)
      start = MPI_Wtime()
      call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
      total = 3
      call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_SUM,
     &                   MPI_COMM_WORLD, error)
      if (total .ne. 3 * ranks) error stop 'MPI_IN_PLACE'
      call MPI_Recv(total, 1, MPI_INTEGER, MPI_PROC_NULL, 0,
     &              MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
      if (any(MPI_STATUS_IGNORE .ne. 0)) error stop 'MPI_STATUS_IGNORE'
      call MPI_Comm_get_name(MPI_COMM_WORLD, name, length, error)
      if (name .ne. 'MPI_COMM_WORLD') error stop 'the name'
      call MPI_Type_hindexed(2, [1, 1], [-8, 16], MPI_INTEGER, pair,
     &                       error)
      call MPI_Type_ub(pair, length, error)
      if (length .ne. 20) error stop 'the removed calls'
      call MPI_Type_struct(2, [1, 1], [0, 40], [MPI_INTEGER, MPI_UB],
     &                     pair, error)
      call MPI_Type_extent(pair, length, error)
      if (length .ne. 40) error stop 'MPI_UB'
      if (MPI_Wtime() .le. start) error stop 'MPI_Wtime'
      call MPI_Finalize(error)
      end
