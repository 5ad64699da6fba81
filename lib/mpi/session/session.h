/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Sessions, and the process sets that they name. */
#ifndef KMPI_MPI_SESSION_H
#define KMPI_MPI_SESSION_H

#include "lib/mpi/frame/object.h"

struct kmpi_mpi_session {
	struct kmpi_mpi_object object;
	struct kmpi_mpi_bsend *bsend;
	struct kmpi_mpi_info *hints;
	uint64_t orphans;
};

/* A process set is a range of the job's ranks. False if there is none of this name. */
bool kmpi_mpi_pset_find(const char *name, int *first_peer, int *size);

#endif
