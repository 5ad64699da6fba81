// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Reading and setting the fields of a status. */
#include "lib/mpi/frame/frame.h"

int kmpi_call_test_cancelled(const MPI_Status *status, int *flag)
{
	*flag = kmpi_mpi_status_is_cancelled(status);
	return MPI_SUCCESS;
}

int kmpi_call_status_set_cancelled(MPI_Status *status, int flag)
{
	kmpi_mpi_status_set_hidden(status, kmpi_mpi_status_size(status), flag);
	return MPI_SUCCESS;
}

int kmpi_call_status_get_source(const MPI_Status *status, int *source)
{
	*source = status->MPI_SOURCE;
	return MPI_SUCCESS;
}

int kmpi_call_status_set_source(MPI_Status *status, int source)
{
	status->MPI_SOURCE = source;
	return MPI_SUCCESS;
}

int kmpi_call_status_get_tag(const MPI_Status *status, int *tag)
{
	*tag = status->MPI_TAG;
	return MPI_SUCCESS;
}

int kmpi_call_status_set_tag(MPI_Status *status, int tag)
{
	status->MPI_TAG = tag;
	return MPI_SUCCESS;
}

int kmpi_call_status_get_error(const MPI_Status *status, int *err)
{
	*err = status->MPI_ERROR;
	return MPI_SUCCESS;
}

int kmpi_call_status_set_error(MPI_Status *status, int err)
{
	status->MPI_ERROR = err;
	return MPI_SUCCESS;
}
