/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A zeroed window of any flavor, with a unit of one byte. */
#ifndef KMPI_SELFTESTS_WINDOWS_H
#define KMPI_SELFTESTS_WINDOWS_H

#include "selftests/mpi/support/objects.h"

#define MAX_RANKS 16

enum flavor {
	ALLOCATED,
	CREATED,
	DYNAMIC,
	FLAVORS
};

struct window {
	MPI_Win win;
	enum flavor flavor;
	void *memory;
	MPI_Aint starts[MAX_RANKS]; /* the displacement of each rank's first byte */
};

static inline struct window open_window(enum flavor flavor, MPI_Aint bytes)
{
	struct window window = { .flavor = flavor };
	MPI_Aint start = 0;

	CHECK(size <= MAX_RANKS);
	if (flavor == ALLOCATED) {
		MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window.memory,
				 &window.win);
		memset(window.memory, 0, bytes);
	} else if (flavor == CREATED) {
		window.memory = calloc(1, bytes);
		MPI_Win_create(window.memory, bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window.win);
	} else {
		window.memory = calloc(1, bytes);
		MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &window.win);
		MPI_Win_attach(window.win, window.memory, bytes);
		MPI_Get_address(window.memory, &start);
	}
	MPI_Allgather(&start, 1, MPI_AINT, window.starts, 1, MPI_AINT, MPI_COMM_WORLD);
	return window;
}

static inline void close_window(struct window *window)
{
	CHECK_OK(MPI_Win_free(&window->win));
	if (window->flavor != ALLOCATED)
		free(window->memory);
}

#endif
