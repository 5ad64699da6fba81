// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Files in which the ranks' pieces take turns, as the rows of a distributed array do. */
#include "tools/bench/mpi/rows.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define PIECES 64
#define FINE_PIECE_BYTES 8

enum {
	WRITE_ALL,
	READ_ALL,
	WRITE_ALONE,
	CALLS = 3,
	FINE = 4,
};

static MPI_File file;

static void access_file(int call, MPI_Offset offset, int bytes)
{
	int error;

	if (call == WRITE_ALL)
		error = MPI_File_write_at_all(file, offset, out, bytes, MPI_BYTE,
					      MPI_STATUS_IGNORE);
	else if (call == READ_ALL)
		error = MPI_File_read_at_all(file, offset, in, bytes, MPI_BYTE, MPI_STATUS_IGNORE);
	else
		error = MPI_File_write_at(file, offset, out, bytes, MPI_BYTE, MPI_STATUS_IGNORE);
	require(!error, "a file access");
}

static void view_own_pieces(size_t size)
{
	int piece = variant & FINE ? FINE_PIECE_BYTES : (int)(size / PIECES) ?: 1;
	int count = (int)size / piece ?: 1;
	MPI_Datatype vector, pieces;

	MPI_Type_vector(count, piece, piece * ranks, MPI_BYTE, &vector);
	MPI_Type_create_resized(vector, 0, (MPI_Aint)count * piece * ranks, &pieces);
	MPI_Type_commit(&pieces);
	require(!MPI_File_set_view(file, (MPI_Offset)rank * piece, MPI_BYTE, pieces, "native",
				   MPI_INFO_NULL),
		"MPI_File_set_view");
	MPI_Type_free(&pieces);
	MPI_Type_free(&vector);
}

static void open_file(size_t size)
{
	int amode = MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE;
	char path[PATH_MAX];
	int job = getpid();

	MPI_Bcast(&job, 1, MPI_INT, 0, WORLD);
	snprintf(path, sizeof(path), "%s/kmpi-bench-%d", getenv("TMPDIR") ?: "/tmp", job);
	require(!MPI_File_open(WORLD, path, amode, MPI_INFO_NULL, &file), "MPI_File_open");
	view_own_pieces(size);
	access_file(WRITE_ALL, 0, (int)size);
}

static void close_file(void)
{
	MPI_File_close(&file);
}

static long access_repeatedly(size_t size, long rounds)
{
	for (long round = 0; round < rounds; round++)
		access_file(variant & CALLS, 0, (int)size);
	return rounds;
}

static long write_new_file(size_t size, long rounds)
{
	for (long round = 0; round < rounds; round++)
		access_file(WRITE_ALL, round * (MPI_Offset)size, (int)size);
	require(!MPI_File_set_size(file, 0), "MPI_File_set_size");
	return rounds;
}

#define ROW(name, run, kind) \
	{ name, ALL, "4096,65536,1048576", run, kind, 1, open_file, close_file }

const struct row file_rows[] = {
	ROW("write-all", access_repeatedly, WRITE_ALL),
	ROW("write-all-new", write_new_file, WRITE_ALL),
	ROW("write-all-fine", access_repeatedly, WRITE_ALL | FINE),
	ROW("read-all", access_repeatedly, READ_ALL),
	ROW("read-all-fine", access_repeatedly, READ_ALL | FINE),
	ROW("write-alone", access_repeatedly, WRITE_ALONE),
	{ 0 },
};
