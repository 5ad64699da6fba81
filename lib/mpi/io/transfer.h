/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Moving bytes between memory and a region of a file. Calls return MPI codes. */
#ifndef KMPI_MPI_TRANSFER_H
#define KMPI_MPI_TRANSFER_H

#include "lib/mpi/io/file.h"

struct kmpi_mpi_transfer {
	struct kmpi_mpi_file *file;
	bool is_write;
	struct kmpi_data memory;
	struct kmpi_mpi_region region;
	uint64_t done; /* short of the region's size only at the end of the file, or on an error */
};

/* By this rank alone. */
int kmpi_mpi_transfer_run(struct kmpi_mpi_transfer *transfer);
/* By all ranks, which merge their pieces where that pays. */
int kmpi_mpi_transfer_run_together(struct kmpi_mpi_transfer *transfer);
/* By this rank, perhaps on another thread. The file must stay open until it has ended. */
int kmpi_mpi_transfer_start(const struct kmpi_mpi_transfer *transfer, struct kmpi_mpi_type *type,
			    struct kmpi_request **request);
/* A request for a transfer that has happened. */
int kmpi_mpi_transfer_report(struct kmpi_mpi_file *file, uint64_t bytes,
			     struct kmpi_request **request);
/* Waits until every transfer that was started has ended. */
void kmpi_mpi_transfer_drain(void);

#endif
