// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Writes 1 MiB from each rank to the named file, whose disk holds much less, in every way. */
#include <mpi.h>

#include "selftests/mpi/support/objects.h"

#define COUNT (1 << 18)

static int values[COUNT], found[COUNT];

/* The ranks take turns, `block` ints at a time. */
static MPI_File open_striped(const char *path, int block)
{
	int amode = MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE;
	MPI_Datatype stripe;
	MPI_File file;

	CHECK_OK(MPI_File_open(MPI_COMM_WORLD, path, amode, MPI_INFO_NULL, &file));
	MPI_Type_create_subarray(1, (int[]){ block * size }, &block, (int[]){ block * rank },
				 MPI_ORDER_C, MPI_INT, &stripe);
	MPI_Type_commit(&stripe);
	CHECK_OK(MPI_File_set_view(file, 0, MPI_INT, stripe, "native", MPI_INFO_NULL));
	MPI_Type_free(&stripe);
	return file;
}

static void a_failed_write_counts_what_it_stored(const char *path, int block)
{
	MPI_File file = open_striped(path, block);
	MPI_Status status;
	int count;

	CHECK_CLASS(MPI_File_write(file, values, COUNT, MPI_INT, &status), MPI_ERR_NO_SPACE);
	MPI_Get_count(&status, MPI_INT, &count);
	memset(found, 0, sizeof(found));
	CHECK_OK(MPI_File_read_at(file, 0, found, count, MPI_INT, MPI_STATUS_IGNORE));

	CHECK(count < COUNT && sum_over(MPI_COMM_WORLD, count) > 0);
	CHECK_OK(memcmp(found, values, count * sizeof(int)));
	CHECK_OK(MPI_File_close(&file));
}

static void other_calls_fail_too(const char *path, int block)
{
	MPI_File file = open_striped(path, block);
	MPI_Request request;

	CHECK_CLASS(MPI_File_preallocate(file, sizeof(values)), MPI_ERR_NO_SPACE);
	CHECK_CLASS(MPI_File_write_all(file, values, COUNT, MPI_INT, MPI_STATUS_IGNORE),
		    MPI_ERR_NO_SPACE);
	CHECK_OK(MPI_File_iwrite(file, values, COUNT, MPI_INT, &request));
	CHECK_CLASS(MPI_Waitany(1, &request, &(int){ 0 }, MPI_STATUS_IGNORE), MPI_ERR_NO_SPACE);
	CHECK_OK(MPI_File_close(&file));
}

int main(int argc, char **argv)
{
	static const int blocks[] = { 2, 1000, COUNT };

	CHECK_EQ(argc, 2);
	join_job(MPI_THREAD_SINGLE);
	for (int i = 0; i < COUNT; i++)
		values[i] = i + 1;
	for (size_t i = 0; i < sizeof(blocks) / sizeof(*blocks); i++) {
		a_failed_write_counts_what_it_stored(argv[1], blocks[i]);
		other_calls_fail_too(argv[1], blocks[i]);
	}
	return MPI_Finalize();
}
