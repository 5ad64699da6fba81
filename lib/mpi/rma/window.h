/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Windows. */
#ifndef KMPI_MPI_WINDOW_H
#define KMPI_MPI_WINDOW_H

#include "lib/mpi/comm/comm.h"

struct kmpi_mpi_win {
	struct kmpi_mpi_object object;
	void *base;
	MPI_Aint size;
	int disp_unit;
	int flavor;
	struct kmpi_mpi_attributes attributes;
};

#endif
