/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the tests of communicators, attributes, topologies and windows share. */
#ifndef KMPI_SELFTESTS_OBJECTS_H
#define KMPI_SELFTESTS_OBJECTS_H

#include <mpi.h>

#include "selftests/mpi/support/classes.h"

static int rank, size;

static inline int rank_in(MPI_Comm comm)
{
	int found = -1;

	CHECK_OK(MPI_Comm_rank(comm, &found));
	return found;
}

static inline int size_of(MPI_Comm comm)
{
	int found = -1;

	CHECK_OK(MPI_Comm_size(comm, &found));
	return found;
}

static inline int sum_over(MPI_Comm comm, int value)
{
	int sum = -1;

	CHECK_OK(MPI_Allreduce(&value, &sum, 1, MPI_INT, MPI_SUM, comm));
	return sum;
}

static inline void join_job(int thread_level)
{
	int provided;

	MPI_Init_thread(NULL, NULL, thread_level, &provided);
	rank = rank_in(MPI_COMM_WORLD);
	size = size_of(MPI_COMM_WORLD);
}

static inline void return_errors(void)
{
	MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
	MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
}

static inline void check_hint(MPI_Info info, const char *key, const char *expected)
{
	char value[MPI_MAX_INFO_VAL + 1];
	int room = sizeof(value), found;

	CHECK_OK(MPI_Info_get_string(info, key, &room, value, &found));
	CHECK_EQ(found, expected != NULL);
	if (expected)
		CHECK_STR(value, expected);
}

#endif
