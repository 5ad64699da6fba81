// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Counting the operations that were freed early, and waiting for them. */
#include "lib/mpi/frame/frame.h"

#include "lib/mpi/request/orphans.h"
#include "lib/mpi/session/session.h"

uint64_t kmpi_mpi_sessionless_orphans;

/* A session needs no reference, since it does not end before its orphans. */
void kmpi_mpi_orphan_add(struct kmpi_request *work, struct kmpi_mpi_comm *comm)
{
	struct kmpi_mpi_session *session = comm ? kmpi_mpi_group_session(comm->group) : NULL;
	uint64_t *count = session ? &session->orphans : &kmpi_mpi_sessionless_orphans;

	work->user[KMPI_MPI_REQUEST_ROUND] = count;
	kmpi_enter(kmpi_mpi_context);
	++*count;
	if (comm)
		comm->orphans++;
	kmpi_leave(kmpi_mpi_context);
}

void kmpi_mpi_orphan_remove(const struct kmpi_request *work, struct kmpi_mpi_comm *comm)
{
	uint64_t *count = work->user[KMPI_MPI_REQUEST_ROUND];

	--*count;
	if (comm)
		comm->orphans--;
}

static bool is_zero(void *count)
{
	return !*(uint64_t *)count;
}

void kmpi_mpi_orphans_wait(uint64_t *count)
{
	kmpi_wait_until(kmpi_mpi_context, is_zero, count);
}
