// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Communicators, one-sided communication and files. */
#include "tools/bench/mpi/rows.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define PIECES 64

static MPI_Win window;
static MPI_File file;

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

enum {
	PUT,
	GET,
	ACCUMULATE,
	FETCH_AND_OP,
	PUT_TO_OWN_MEMORY
};

static void create_window(size_t size)
{
	void *base;

	if (variant == PUT_TO_OWN_MEMORY)
		MPI_Win_create(in, (MPI_Aint)size, 1, MPI_INFO_NULL, WORLD, &window);
	else
		MPI_Win_allocate((MPI_Aint)size, 1, MPI_INFO_NULL, WORLD, &base, &window);
}

static void free_window(void)
{
	MPI_Win_free(&window);
}

static void access_window(size_t size, int target)
{
	int bytes = (int)size, longs = (int)(size / sizeof(long));

	if (variant == GET)
		MPI_Get(out, bytes, MPI_BYTE, target, 0, bytes, MPI_BYTE, window);
	else if (variant == ACCUMULATE)
		MPI_Accumulate(out, longs, MPI_LONG, target, 0, longs, MPI_LONG, MPI_SUM, window);
	else if (variant == FETCH_AND_OP)
		MPI_Fetch_and_op(out, in, MPI_LONG, target, 0, MPI_SUM, window);
	else
		MPI_Put(out, bytes, MPI_BYTE, target, 0, bytes, MPI_BYTE, window);
}

static long access_and_flush(size_t size, long rounds)
{
	if (rank)
		return rounds;
	MPI_Win_lock(MPI_LOCK_SHARED, partner, 0, window);
	for (long round = 0; round < rounds; round++) {
		access_window(size, partner);
		MPI_Win_flush(partner, window);
	}
	MPI_Win_unlock(partner, window);
	return rounds;
}

static long access_between_fences(size_t size, long rounds)
{
	MPI_Win_fence(MPI_MODE_NOPRECEDE, window);
	for (long round = 0; round < rounds; round++) {
		access_window(size, (rank + 1) % ranks);
		MPI_Win_fence(round + 1 < rounds ? 0 : MPI_MODE_NOSUCCEED, window);
	}
	return rounds;
}

/* The ranks' pieces take turns in the file, as the rows of a distributed array do. */
static void open_file(size_t size)
{
	int piece = size < PIECES ? 1 : (int)(size / PIECES), job = getpid();
	MPI_Datatype pieces;
	char path[PATH_MAX];

	MPI_Bcast(&job, 1, MPI_INT, 0, WORLD);
	snprintf(path, sizeof(path), "%s/kmpi-bench-%d",
		 getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp", job);
	require(!MPI_File_open(WORLD, path,
			       MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_WRONLY |
				       MPI_MODE_DELETE_ON_CLOSE,
			       MPI_INFO_NULL, &file),
		"MPI_File_open");
	MPI_Type_vector(PIECES, piece, piece * ranks, MPI_BYTE, &pieces);
	MPI_Type_commit(&pieces);
	require(!MPI_File_set_view(file, (MPI_Offset)rank * piece, MPI_BYTE, pieces, "native",
				   MPI_INFO_NULL),
		"MPI_File_set_view");
	MPI_Type_free(&pieces);
}

static void close_file(void)
{
	MPI_File_close(&file);
}

static long write_together(size_t size, long rounds)
{
	for (long round = 0; round < rounds; round++)
		require(!MPI_File_write_at_all(file, 0, out, (int)size, MPI_BYTE,
					       MPI_STATUS_IGNORE),
			"MPI_File_write_at_all");
	return rounds;
}

#define PASSIVE(name, sizes, kind)                                                       \
	{                                                                                \
		name, PAIR, sizes, access_and_flush, kind, 1, create_window, free_window \
	}

const struct row object_rows[] = {
	{ "comm-dup", ALL, "0", .run = create_comms, .variant = DUP },
	{ "comm-split", ALL, "0", .run = create_comms, .variant = SPLIT },
	PASSIVE("put", SMALL_AND_LARGE, PUT),
	PASSIVE("put-created", SMALL_AND_LARGE, PUT_TO_OWN_MEMORY),
	PASSIVE("get", SMALL_AND_LARGE, GET),
	PASSIVE("accumulate", SMALL_AND_LARGE, ACCUMULATE),
	PASSIVE("fetch-and-op", "8", FETCH_AND_OP),
	{ "put-fence", ALL, "8,1048576", access_between_fences, PUT, 1, create_window,
	  free_window },
	{ "write-all", ALL, "4096,1048576", write_together, 0, 1, open_file, close_file },
	{ 0 },
};
