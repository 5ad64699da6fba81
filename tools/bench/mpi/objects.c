// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Making communicators. */
#include "tools/bench/mpi/rows.h"

enum {
	DUP,
	SPLIT
};

static long create_comms(size_t size, long rounds)
{
	for (long round = 0; round < rounds; round++) {
		MPI_Comm comm;

		if (variant == DUP)
			MPI_Comm_dup(WORLD, &comm);
		else
			MPI_Comm_split(WORLD, rank % 2, -rank, &comm);
		MPI_Comm_free(&comm);
	}
	return rounds;
}

const struct row object_rows[] = {
	{ "comm-dup", ALL, "0", .run = create_comms, .variant = DUP },
	{ "comm-split", ALL, "0", .run = create_comms, .variant = SPLIT },
	{ 0 },
};
