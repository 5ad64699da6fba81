/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Orphans: operations that the user freed before they were done. Their buffers are the user's again
 * once their communicator is disconnected, or their session or MPI itself is finalised.
 */
#ifndef KMPI_MPI_ORPHANS_H
#define KMPI_MPI_ORPHANS_H

#include "lib/mpi/comm/comm.h"

/* Those of no session. Like the counts in communicators and sessions, it is under kmpi_enter(). */
extern uint64_t kmpi_mpi_sessionless_orphans __attribute__((visibility("hidden")));

/* Takes over the request's word for a round. `comm` is held by the request, or NULL. */
void kmpi_mpi_orphan_add(struct kmpi_request *work, struct kmpi_mpi_comm *comm);
/* From its callback. */
void kmpi_mpi_orphan_remove(const struct kmpi_request *work, struct kmpi_mpi_comm *comm);
void kmpi_mpi_orphans_wait(uint64_t *count);

#endif
