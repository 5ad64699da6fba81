// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * MPI-IO: views, merged pieces, pointers, atomic mode, representations and failures.
 *
 * test: ranks=1,3,4 on=shm,tcp,mpich,6.12
 */
#include <mpi.h>
#include <signal.h>
#include <sys/resource.h>

#include "selftests/mpi/support/classes.h"

#define SCRATCH (MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE)
#define ATOMIC_INTS 64
#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE

enum way {
	ALONE,
	TOGETHER,
	SPLIT,
	NONBLOCKING,
	WAYS
};

static int rank, ranks;
static char path[4096];

static int count_of(const MPI_Status *status, MPI_Datatype type)
{
	int count;

	MPI_Get_count(status, type, &count);
	return count;
}

/* Small windows make many rounds. */
static MPI_File open_scratch(void)
{
	MPI_File file;
	MPI_Info info;

	MPI_Info_create(&info);
	MPI_Info_set(info, "cb_buffer_size", "20000");
	CHECK_OK(MPI_File_open(WORLD, path, SCRATCH, info, &file));
	MPI_Info_free(&info);
	return file;
}

static void settle(MPI_File file)
{
	CHECK_OK(MPI_File_sync(file));
	MPI_Barrier(WORLD);
	CHECK_OK(MPI_File_sync(file));
}

/* From the int at `first`, `block` ints out of every `period`. */
static void view_stripes(MPI_File file, int first, int block, int period, const char *datarep)
{
	MPI_Datatype stripe;

	MPI_Type_create_subarray(1, &period, &block, (int[]){ 0 }, MPI_ORDER_C, MPI_INT, &stripe);
	MPI_Type_commit(&stripe);
	CHECK_OK(MPI_File_set_view(file, first * 4L, MPI_INT, stripe, datarep, MPI_INFO_NULL));
	MPI_Type_free(&stripe);
}

/* Returns how many elements were moved. */
static int move(MPI_File file, enum way way, bool is_write, int *values, int count,
		MPI_Datatype type)
{
	MPI_Request request;
	MPI_Status status;

	if (way == NONBLOCKING) {
		CHECK_OK(is_write ? MPI_File_iwrite_at_all(file, 0, values, count, type, &request) :
				    MPI_File_iread_at_all(file, 0, values, count, type, &request));
		CHECK_OK(MPI_Waitany(1, &request, &(int){ 0 }, &status));
	} else if (way == SPLIT && is_write) {
		CHECK_OK(MPI_File_write_at_all_begin(file, 0, values, count, type));
		CHECK_OK(MPI_File_write_at_all_end(file, values, &status));
	} else if (way == ALONE) {
		CHECK_OK(is_write ? MPI_File_write_at(file, 0, values, count, type, &status) :
				    MPI_File_read_at(file, 0, values, count, type, &status));
	} else {
		CHECK_OK(is_write ? MPI_File_write_at_all(file, 0, values, count, type, &status) :
				    MPI_File_read_at_all(file, 0, values, count, type, &status));
	}
	return count_of(&status, type);
}

/* The ranks' stripes and a `hole` take turns. Memory uses every `spread`th int. */
static void stripes_interleave_and_spare_holes(enum way way, int block, int hole, int spread,
					       int stripes)
{
	int period = ranks * block + hole, count = stripes * block, total = stripes * period;
	int *values = calloc(count, spread * sizeof(int)), *all = malloc(total * sizeof(int));
	MPI_File file = open_scratch();
	MPI_Datatype item;

	MPI_Type_create_resized(MPI_INT, 0, spread * 4L, &item);
	MPI_Type_commit(&item);
	memset(all, 0xff, total * sizeof(int));
	CHECK_OK(MPI_File_write_at(file, 0, all, rank || !hole ? 0 : total, MPI_INT, IGNORE));
	settle(file);
	for (long i = 0; i < count; i++)
		values[i * spread] = (int)(i / block * period + i % block) + rank * block;
	view_stripes(file, rank * block, block, period, "native");
	CHECK_EQ(move(file, way, true, values, count, item), count);
	settle(file);
	memset(values, 0, sizeof(int) * count * spread);
	CHECK_EQ(move(file, way, false, values, count, item), count);
	view_stripes(file, 0, 1, 1, "native");
	CHECK_EQ(move(file, way, false, all, total, MPI_INT), total);

	for (long i = 0; i < count; i++)
		CHECK_EQ(values[i * spread], i / block * period + i % block + (long)rank * block);
	for (int i = 0; i < total; i++)
		CHECK_EQ(all[i], i % period < ranks * block ? i : -1);
	CHECK_OK(MPI_File_close(&file));
	MPI_Type_free(&item);
	free(values);
	free(all);
}

static void reads_stop_at_the_end_of_the_file(void)
{
	MPI_File file = open_scratch();
	MPI_Offset position, place;
	int values[1000];

	CHECK_OK(MPI_File_set_size(file, 4L * (300 * ranks + 1)));
	view_stripes(file, rank, 1, ranks, "native");
	for (enum way way = ALONE; way < WAYS; way++) {
		memset(values, 0xff, sizeof(values));
		CHECK_EQ(move(file, way, false, values, 1000, MPI_INT), 300 + !rank);
		CHECK(values[299] == 0 && values[301] == -1);
	}
	CHECK_OK(MPI_File_seek(file, -1, MPI_SEEK_END));
	MPI_File_get_position(file, &position);
	MPI_File_get_byte_offset(file, position, &place);

	CHECK_EQ(position, 299 + !rank);
	CHECK_EQ(place, 4 * (position * ranks + rank));
	CHECK_OK(MPI_File_close(&file));
}

static void the_shared_pointer_gives_each_write_its_place(void)
{
	int *found = calloc(ranks, 11 * sizeof(int)), *seen = calloc(ranks, sizeof(int));
	MPI_File file = open_scratch();
	MPI_Offset position;

	CHECK_OK(MPI_File_write_shared(file, "xyz", 3, MPI_CHAR, IGNORE));
	view_stripes(file, 4 * ranks, 1, 1, "native");
	CHECK_OK(MPI_File_write_ordered(file, &rank, 1, MPI_INT, IGNORE));
	for (int i = 0; i < 10; i++)
		CHECK_OK(MPI_File_write_shared(file, &rank, 1, MPI_INT, IGNORE));
	settle(file);
	MPI_File_get_position_shared(file, &position);
	CHECK_EQ(position, 11 * ranks);
	CHECK_OK(MPI_File_read(file, found, 11 * ranks, MPI_INT, IGNORE));
	for (int i = 0; i < 11 * ranks; i++)
		seen[found[i]]++;
	for (int i = 0; i < ranks; i++)
		CHECK(found[i] == i && seen[i] == 11);
	CHECK_OK(MPI_File_seek_shared(file, 0, MPI_SEEK_SET));
	CHECK_OK(MPI_File_read_ordered(file, found, 1, MPI_INT, IGNORE));
	CHECK_EQ(found[0], rank);
	CHECK_OK(MPI_File_close(&file));
	free(found);
	free(seen);
}

static void atomic_writes_are_seen_whole(int rounds, int count)
{
	MPI_File file = open_scratch();
	int values[ATOMIC_INTS];

	CHECK_OK(MPI_File_set_atomicity(file, 1));
	view_stripes(file, 0, 2, 3000, "native");
	for (int round = 0; round < rounds; round++) {
		for (int i = 0; i < count; i++)
			values[i] = round * ranks + rank;
		move(file, ALONE, true, values, count, MPI_INT);
		move(file, ALONE, false, values, count, MPI_INT);
		for (int i = 0; i < count; i++)
			CHECK_EQ(values[i], values[0]);
	}
	CHECK_OK(MPI_File_close(&file));
}

static void external32_scales_the_view(void)
{
	long values[2] = { -2, 258 }, back[3];
	MPI_File file = open_scratch();
	MPI_Datatype spaced;
	MPI_Status status;
	char bytes[12];

	MPI_Type_vector(2, 1, 2, MPI_LONG, &spaced);
	MPI_Type_commit(&spaced);
	CHECK_OK(MPI_File_set_view(file, 0, MPI_LONG, spaced, "external32", MPI_INFO_NULL));
	CHECK_OK(MPI_File_write_all(file, values, rank ? 0 : 2, MPI_LONG, IGNORE));
	settle(file);
	CHECK_OK(MPI_File_read_at(file, 0, back, 3, MPI_LONG, &status));
	CHECK_OK(MPI_File_set_view(file, 0, MPI_BYTE, MPI_BYTE, "native", MPI_INFO_NULL));
	CHECK_OK(MPI_File_read(file, bytes, 12, MPI_BYTE, IGNORE));

	CHECK_EQ(count_of(&status, MPI_LONG), 2);
	CHECK(back[0] == -2 && back[1] == 258);
	CHECK(!memcmp(bytes, "\xff\xff\xff\xfe\0\0\0\0\0\0\1\2", 12));
	CHECK_OK(MPI_File_close(&file));
	MPI_Type_free(&spaced);
}

static int narrow_extent(MPI_Datatype type, MPI_Aint *extent, void *state)
{
	*extent = 1;
	return MPI_SUCCESS;
}

static int narrow_write(void *user, MPI_Datatype type, int count, void *stored, MPI_Offset position,
			void *state)
{
	for (int i = 0; i < count; i++)
		((char *)stored)[i] = (char)((int *)user)[position + i];
	return MPI_SUCCESS;
}

static void a_users_representation_converts(void)
{
	MPI_File file = open_scratch();
	char text[3] = {};

	CHECK_OK(MPI_Register_datarep("narrow", MPI_CONVERSION_FN_NULL, narrow_write, narrow_extent,
				      NULL));
	CHECK_CLASS(MPI_Register_datarep("narrow", NULL, NULL, narrow_extent, NULL),
		    MPI_ERR_DUP_DATAREP);
	view_stripes(file, 0, 1, 1, "narrow");
	CHECK_OK(MPI_File_write(file, (int[]){ 'o', 'k' }, rank ? 0 : 2, MPI_INT, IGNORE));
	settle(file);
	CHECK_OK(MPI_File_set_view(file, 0, MPI_BYTE, MPI_BYTE, "native", MPI_INFO_NULL));
	CHECK_OK(MPI_File_read(file, text, 2, MPI_CHAR, IGNORE));

	CHECK_STR(text, "ok");
	CHECK_OK(MPI_File_close(&file));
}

static void a_full_disk_fails_every_kind_of_write(void)
{
	static int values[100000];
	MPI_Request request;
	MPI_File file;

	CHECK_OK(MPI_File_open(WORLD, "/dev/full", MPI_MODE_WRONLY, MPI_INFO_NULL, &file));
	view_stripes(file, rank, 1, ranks, "native");
	CHECK_CLASS(MPI_File_write(file, values, 1, MPI_INT, IGNORE), MPI_ERR_NO_SPACE);
	CHECK_CLASS(MPI_File_write_all(file, values, 100, MPI_INT, IGNORE), MPI_ERR_NO_SPACE);
	CHECK_OK(MPI_File_iwrite(file, values, 100000, MPI_INT, &request));
	CHECK_CLASS(MPI_Waitany(1, &request, &(int){ 0 }, IGNORE), MPI_ERR_NO_SPACE);
	CHECK_OK(MPI_File_close(&file));
}

static void a_short_write_is_an_error(void)
{
	MPI_File file = open_scratch();
	static int values[4000];
	struct rlimit before;
	MPI_Status status;
	int error;

	view_stripes(file, 0, 1, 2, "native");
	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &before);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 800, before.rlim_max });
	error = MPI_File_write(file, values, 4000, MPI_INT, &status);
	setrlimit(RLIMIT_FSIZE, &before);

	CHECK_CLASS(error, MPI_ERR_IO);
	CHECK_EQ(count_of(&status, MPI_INT), 100);
	CHECK_OK(MPI_File_close(&file));
}

static void bad_calls_name_their_class(void)
{
	MPI_File file, other;
	int value = 0;

	CHECK_CLASS(MPI_File_open(WORLD, path, MPI_MODE_RDONLY, MPI_INFO_NULL, &file),
		    MPI_ERR_NO_SUCH_FILE);
	CHECK_CLASS(MPI_File_open(WORLD, "/", MPI_MODE_RDONLY, MPI_INFO_NULL, &file),
		    MPI_ERR_BAD_FILE);
	CHECK_CLASS(MPI_File_open(WORLD, path, MPI_MODE_CREATE, MPI_INFO_NULL, &file),
		    MPI_ERR_AMODE);
	file = open_scratch();
	CHECK_CLASS(MPI_File_open(WORLD, path, SCRATCH, MPI_INFO_NULL, &other),
		    MPI_ERR_FILE_EXISTS);
	CHECK_CLASS(MPI_File_write_at_all(file, -rank, &value, 1, MPI_INT, IGNORE),
		    rank ? MPI_ERR_ARG : 0);
	CHECK_CLASS(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, rank ? "native" : "none",
				      MPI_INFO_NULL),
		    MPI_ERR_UNSUPPORTED_DATAREP);
	CHECK_CLASS(MPI_File_set_size(file, rank), ranks > 1 ? MPI_ERR_NOT_SAME : 0);
	CHECK_OK(MPI_File_open(WORLD, path, MPI_MODE_RDONLY, MPI_INFO_NULL, &other));
	CHECK_CLASS(MPI_File_write(other, &value, 1, MPI_INT, IGNORE), MPI_ERR_READ_ONLY);
	CHECK_OK(MPI_File_close(&other));
	CHECK_OK(MPI_File_close(&file));
	CHECK_CLASS(MPI_File_delete(path, MPI_INFO_NULL), MPI_ERR_NO_SUCH_FILE);
}

/* The guests' folder takes a round trip for each call, and for each piece that is not merged. */
static void check_across_nodes(void)
{
	stripes_interleave_and_spare_holes(TOGETHER, 3, 0, 2, 3000);
	stripes_interleave_and_spare_holes(TOGETHER, 200, 1, 1, 10);
	the_shared_pointer_gives_each_write_its_place();
	atomic_writes_are_seen_whole(2, 8);
}

static void check_within_a_node(void)
{
	for (enum way way = ALONE; way < WAYS; way++) {
		stripes_interleave_and_spare_holes(way, 3, 0, 1 + (int)way % 2, 30000);
		stripes_interleave_and_spare_holes(way, 1, 5, 2, 3000);
		stripes_interleave_and_spare_holes(way, 200, 1, 3, 500);
		stripes_interleave_and_spare_holes(way, 700, 0, 1, 20);
	}
	reads_stop_at_the_end_of_the_file();
	the_shared_pointer_gives_each_write_its_place();
	atomic_writes_are_seen_whole(20, ATOMIC_INTS);
	external32_scales_the_view();
	a_users_representation_converts();
	a_full_disk_fails_every_kind_of_write();
	a_short_write_is_an_error();
	bad_calls_name_their_class();
}

int main(int argc, char **argv)
{
	const char *shared = getenv("VM_SHARED"), *scratch = getenv("TMPDIR");

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(WORLD, &rank);
	MPI_Comm_size(WORLD, &ranks);
	snprintf(path, sizeof(path), "%s/kmpi-io-%d", shared ?: scratch ?: "/tmp", getpid());
	MPI_Bcast(path, sizeof(path), MPI_CHAR, 0, WORLD);
	if (shared)
		check_across_nodes();
	else
		check_within_a_node();
	return MPI_Finalize();
}
