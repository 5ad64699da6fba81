/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Checks of arguments, for the generated entry points and for what they cannot check. */
#ifndef KMPI_MPI_CHECK_H
#define KMPI_MPI_CHECK_H

#include <limits.h>
#include <stdckdint.h>

#include "lib/mpi/comm/comm.h"
#include "lib/mpi/datatype/datatype.h"
#include "lib/mpi/frame/frame.h"

/* Each returns an error code whose message names the argument. */
__attribute__((cold)) int kmpi_mpi_not_running(void);
__attribute__((cold)) int kmpi_mpi_unsupported(void);
__attribute__((cold)) int kmpi_mpi_null_argument(const char *name);
__attribute__((cold)) int kmpi_mpi_bad_buffer(const char *name, const void *buffer);
/* `null` names the null handle, if that is what the argument holds. */
__attribute__((cold)) int kmpi_mpi_bad_handle(int class, const char *name, const char *null);
__attribute__((cold)) int kmpi_mpi_uncommitted(const char *name);
__attribute__((cold)) int kmpi_mpi_bad_count(const char *name, MPI_Count count);
__attribute__((cold)) int kmpi_mpi_huge_count(const char *name, MPI_Count count);
__attribute__((cold)) int kmpi_mpi_bad_tag(const char *name, int tag);
__attribute__((cold)) int kmpi_mpi_bad_rank(const char *name, int rank,
					    const struct kmpi_mpi_comm *comm);

/* MPICH lets an empty buffer have MPI_DATATYPE_NULL. Returns a type for that, or else NULL. */
__attribute__((cold)) struct kmpi_mpi_type *kmpi_mpi_type_of_nothing(MPI_Datatype handle,
								     MPI_Count count);

/* The tool interface has classes of its own, and no messages. */
int kmpi_mpi_tool_error(int code);
/* The file, or for NULL the object that holds the handler of MPI_FILE_NULL. */
struct kmpi_mpi_object *kmpi_mpi_file_or_default(struct kmpi_mpi_object *file);

/* A null buffer is MPI_BOTTOM, which makes sense only if the type holds addresses. */
static inline bool kmpi_mpi_lacks_buffer(const void *buffer, MPI_Count count,
					 const struct kmpi_mpi_type *type)
{
	return (buffer == MPI_IN_PLACE || (!buffer && !type->true_lb)) && count > 0 && type->size;
}

static inline bool kmpi_mpi_overflows(MPI_Count count, const struct kmpi_mpi_type *type)
{
	MPI_Count size;

	return ckd_mul(&size, count, type->size);
}

static inline bool kmpi_mpi_status_is_absent(const MPI_Status *status)
{
	return !status || status == MPI_STATUS_IGNORE;
}

static inline int kmpi_mpi_narrow(MPI_Count count)
{
	return count == (int)count ? (int)count : MPI_UNDEFINED;
}

#endif
