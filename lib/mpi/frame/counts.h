/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A user's array of counts or displacements, whose width depends on the variant that was called. */
#ifndef KMPI_MPI_COUNTS_H
#define KMPI_MPI_COUNTS_H

#include <mpi.h>
#include <stddef.h>

struct kmpi_mpi_counts {
	void *values; /* may be NULL where the entry point could not check it */
	bool wide; /* 64 bits each, or else int */
	bool large_call; /* the _c variant was called */
};

static inline MPI_Count kmpi_mpi_count_at(struct kmpi_mpi_counts counts, size_t index)
{
	if (counts.wide)
		return ((const MPI_Count *)counts.values)[index];
	return ((const int *)counts.values)[index];
}

static inline void kmpi_mpi_count_set(struct kmpi_mpi_counts counts, size_t index, MPI_Count value)
{
	if (counts.wide)
		((MPI_Count *)counts.values)[index] = value;
	else
		((int *)counts.values)[index] = (int)value;
}

#endif
