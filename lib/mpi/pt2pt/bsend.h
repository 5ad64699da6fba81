/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The buffer of MPI_Buffer_attach, which MPI_Finalize has to drain. */
#ifndef KMPI_MPI_BSEND_H
#define KMPI_MPI_BSEND_H

extern struct kmpi_mpi_bsend *kmpi_mpi_process_bsend;

#endif
