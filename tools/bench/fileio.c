// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Times strided writes and reads of a new file in the current folder, on any MPI. The ranks' pieces
 * take turns. Prints the best of a few runs, in microseconds.
 */
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define RUNS 3

static int rank, ranks;

static double now_us(void)
{
	MPI_Barrier(MPI_COMM_WORLD);
	return MPI_Wtime() * 1e6;
}

static MPI_File open_striped(int piece, int bytes)
{
	int amode = MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE;
	MPI_Datatype stripes;
	MPI_File file;

	MPI_File_open(MPI_COMM_WORLD, "fileio.scratch", amode, MPI_INFO_NULL, &file);
	MPI_Type_vector(bytes / piece, piece, piece * ranks, MPI_BYTE, &stripes);
	MPI_Type_commit(&stripes);
	MPI_File_set_view(file, (MPI_Offset)rank * piece, MPI_BYTE, stripes, "native",
			  MPI_INFO_NULL);
	MPI_Type_free(&stripes);
	return file;
}

static void time_pieces(bool together, int piece, int bytes)
{
	char *data = malloc(bytes), *back = malloc(bytes);
	double best[2] = { 1e30, 1e30 };

	for (int i = 0; i < bytes; i++)
		data[i] = (char)(i % 251 + rank);
	for (int run = 0; run < RUNS; run++) {
		MPI_File file = open_striped(piece, bytes);
		double times[3];

		memset(back, 0, bytes);
		times[0] = now_us();
		(together ? MPI_File_write_at_all : MPI_File_write_at)(file, 0, data, bytes,
								       MPI_BYTE, MPI_STATUS_IGNORE);
		times[1] = now_us();
		(together ? MPI_File_read_at_all : MPI_File_read_at)(file, 0, back, bytes, MPI_BYTE,
								     MPI_STATUS_IGNORE);
		times[2] = now_us();
		MPI_File_close(&file);
		MPI_Barrier(MPI_COMM_WORLD);
		if (memcmp(data, back, bytes) != 0)
			MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
		for (int i = 0; i < 2; i++) {
			if (times[i + 1] - times[i] < best[i])
				best[i] = times[i + 1] - times[i];
		}
	}
	for (int i = 0; rank == 0 && i < 2; i++)
		printf("%s%s-%dk-by-%d %.0f\n", i ? "read" : "write", together ? "-all" : "",
		       bytes >> 10, piece, best[i]);
	free(data);
	free(back);
}

int main(int argc, char **argv)
{
	static const int pieces[] = { 8, 256, 4096, 65536 };

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
	for (size_t i = 0; i < sizeof(pieces) / sizeof(*pieces); i++) {
		time_pieces(true, pieces[i], 128 << 10);
		time_pieces(true, pieces[i], 4 << 20);
		time_pieces(false, pieces[i], 1 << 20);
	}
	return MPI_Finalize();
}
