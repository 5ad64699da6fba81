/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The hidden fields of MPI_Status: two ints that hold a size in bytes and a cancelled bit. */
#ifndef KMPI_MPI_STATUS_H
#define KMPI_MPI_STATUS_H

#include <mpi.h>
#include <stdint.h>

#ifdef MPI_ABI_VERSION
#define KMPI_STATUS_LOW MPI_internal[0]
#define KMPI_STATUS_HIGH MPI_internal[1]
#else
#define KMPI_STATUS_LOW count_lo
#define KMPI_STATUS_HIGH count_hi_and_cancelled
#endif

static inline MPI_Count kmpi_mpi_status_size(const MPI_Status *status)
{
	uint64_t high = (uint32_t)status->KMPI_STATUS_HIGH >> 1;

	return (MPI_Count)(high << 32 | (uint32_t)status->KMPI_STATUS_LOW);
}

static inline bool kmpi_mpi_status_is_cancelled(const MPI_Status *status)
{
	return status->KMPI_STATUS_HIGH & 1;
}

static inline void kmpi_mpi_status_set_hidden(MPI_Status *status, uint64_t size, bool cancelled)
{
	status->KMPI_STATUS_LOW = (int)(uint32_t)size;
	status->KMPI_STATUS_HIGH = (int)((uint32_t)(size >> 32) << 1 | cancelled);
}

/* Fills all but MPI_ERROR, unless `status` is NULL. `size` is in bytes. */
static inline void kmpi_mpi_status_set(MPI_Status *status, int source, int tag, uint64_t size)
{
	if (!status)
		return;
	status->MPI_SOURCE = source;
	status->MPI_TAG = tag;
	kmpi_mpi_status_set_hidden(status, size, false);
}

#endif
