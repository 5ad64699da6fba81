// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Generalised requests whose callbacks are Fortran's. */
#include "lib/mpi/fortran/bridge.h"
#include "lib/mpi/fortran/glue.h"

/* The state is passed by address, and programs count on its being their own variable. */
struct procedures {
	void (*query)(MPI_Aint *state, MPI_Status *status, int *error);
	void (*release)(MPI_Aint *state, int *error);
	void (*cancel)(MPI_Aint *state, int *is_complete, int *error);
	MPI_Aint *state;
};

static int call_query(void *argument, MPI_Status *status)
{
	const struct procedures *procedures = argument;
	int error = MPI_SUCCESS;

	procedures->query(procedures->state, status, &error);
	return error;
}

static int call_release(void *argument)
{
	struct procedures *procedures = argument;
	int error = MPI_SUCCESS;

	procedures->release(procedures->state, &error);
	free(procedures);
	return error;
}

static int call_cancel(void *argument, int is_complete)
{
	const struct procedures *procedures = argument;
	int error = MPI_SUCCESS;

	procedures->cancel(procedures->state, &is_complete, &error);
	return error;
}

int kmpi_fortran_grequest_start(void *query, void *release, void *cancel, MPI_Aint *state,
				MPI_Fint *request)
{
	struct procedures *procedures = malloc(sizeof(*procedures));
	MPI_Request started;
	int error;

	if (!procedures)
		return kmpi_mpi_bridge_fail(MPI_ERR_NO_MEM, "out of memory");
	*procedures = (struct procedures){ query, release, cancel, state };
	error = MPI_Grequest_start(call_query, call_release, call_cancel, procedures, &started);
	if (error)
		free(procedures);
	*request = (MPI_Fint)KMPI_MPI_NUMBER(started);
	return error;
}
