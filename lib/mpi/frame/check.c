// SPDX-License-Identifier: GPL-2.0 OR MIT
/* What to say about a bad argument. */
#include "lib/mpi/frame/check.h"

int kmpi_mpi_not_running(void)
{
	return kmpi_mpi_error(MPI_ERR_OTHER, "called %s",
			      kmpi_mpi_is_finalized() ? "after MPI_Finalize" : "before MPI_Init");
}

int kmpi_mpi_unsupported(void)
{
	return kmpi_mpi_error(MPI_ERR_UNSUPPORTED_OPERATION, "kmpi does not support this function");
}

int kmpi_mpi_null_argument(const char *name)
{
	return kmpi_mpi_error(MPI_ERR_ARG, "%s is a null pointer", name);
}

int kmpi_mpi_bad_buffer(const char *name, const void *buffer)
{
	if (buffer)
		return kmpi_mpi_error(MPI_ERR_BUFFER,
				      "%s is MPI_IN_PLACE, which is not allowed here", name);
	return kmpi_mpi_error(MPI_ERR_BUFFER, "%s is a null pointer, but its count is not 0", name);
}

int kmpi_mpi_bad_handle(int class, const char *name, const char *null)
{
	if (null)
		return kmpi_mpi_error(class, "%s is %s", name, null);
	return kmpi_mpi_error(class, "%s is not a valid handle, or was freed", name);
}

int kmpi_mpi_uncommitted(const char *name)
{
	return kmpi_mpi_error(MPI_ERR_TYPE, "%s is not committed: call MPI_Type_commit", name);
}

int kmpi_mpi_bad_count(const char *name, MPI_Count count)
{
	return kmpi_mpi_error(MPI_ERR_COUNT, "%s is %lld, but must not be negative", name,
			      (long long)count);
}

int kmpi_mpi_huge_count(const char *name, MPI_Count count)
{
	return kmpi_mpi_error(MPI_ERR_COUNT, "%s is %lld, which no memory holds", name,
			      (long long)count);
}

int kmpi_mpi_bad_tag(const char *name, int tag)
{
	return kmpi_mpi_error(MPI_ERR_TAG, "%s is %d, but must not be negative", name, tag);
}

int kmpi_mpi_bad_rank(const char *name, int rank, const struct kmpi_mpi_comm *comm)
{
	return kmpi_mpi_error(MPI_ERR_RANK, "%s is %d, but the communicator's ranks are 0 to %d",
			      name, rank, comm->peer_count - 1);
}

struct kmpi_mpi_type *kmpi_mpi_type_of_nothing(MPI_Datatype handle, MPI_Count count)
{
	return handle == MPI_DATATYPE_NULL && !count ? kmpi_mpi_type_find(MPI_BYTE) : NULL;
}

int kmpi_mpi_tool_error(int code)
{
	switch (kmpi_mpi_error_class(code)) {
	case MPI_ERR_ARG:
	case MPI_ERR_INFO:
		return MPI_T_ERR_INVALID;
	case MPI_ERR_NO_MEM:
		return MPI_T_ERR_MEMORY;
	case MPI_ERR_UNSUPPORTED_OPERATION:
		return MPI_T_ERR_NOT_SUPPORTED;
	default:
		return kmpi_mpi_error_class(code);
	}
}
