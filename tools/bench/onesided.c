// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Times one-sided operations and communicator creation between ranks 0 and 1, on any MPI. Each row
 * is the median, in microseconds, of several short runs. Arguments choose the rows that contain one.
 */
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define WINDOW_BYTES (4 << 20)
#define STREAM_LENGTH 64
#define RUNS 5
#define RUN_SECONDS 0.01

enum epoch {
	FLUSHED,
	LOCKED,
	LOCKED_WHILE_COMPUTING,
	FENCED,
	POSTED,
	NO_EPOCH
};

struct row {
	const char *name;
	void (*operate)(int bytes);
	int bytes;
	enum epoch epoch;
};

static char buffer[WINDOW_BYTES];
static MPI_Datatype column;
static MPI_Group other;
static MPI_Win win;
static int rank;

static void put(int bytes)
{
	MPI_Put(buffer, bytes, MPI_BYTE, 1, 0, bytes, MPI_BYTE, win);
}

static void get(int bytes)
{
	MPI_Get(buffer, bytes, MPI_BYTE, 1, 0, bytes, MPI_BYTE, win);
}

static void put_stream(int bytes)
{
	for (MPI_Aint i = 0; i < STREAM_LENGTH; i++)
		MPI_Put(buffer, bytes, MPI_BYTE, 1, i * bytes, bytes, MPI_BYTE, win);
}

static void get_stream(int bytes)
{
	for (MPI_Aint i = 0; i < STREAM_LENGTH; i++)
		MPI_Get(buffer + i * bytes, bytes, MPI_BYTE, 1, i * bytes, bytes, MPI_BYTE, win);
}

static void put_column(int bytes)
{
	MPI_Put(buffer, bytes / 8, MPI_DOUBLE, 1, 0, bytes / 8, column, win);
}

static void accumulate(int bytes)
{
	MPI_Accumulate(buffer, bytes / 8, MPI_DOUBLE, 1, 0, bytes / 8, MPI_DOUBLE, MPI_SUM, win);
}

static void fetch_and_op(int bytes)
{
	MPI_Fetch_and_op(buffer, buffer + bytes, MPI_LONG, 1, 0, MPI_SUM, win);
}

static void compare_and_swap(int bytes)
{
	MPI_Compare_and_swap(buffer, buffer, buffer + bytes, MPI_LONG, 1, 0, win);
}

static void split_and_free(int bytes)
{
	MPI_Comm comm;

	MPI_Comm_split(MPI_COMM_WORLD, bytes, 0, &comm);
	MPI_Comm_free(&comm);
}

static const struct row rows[] = {
	{ "put-8", put, 8, FLUSHED },
	{ "put-64k", put, 1 << 16, FLUSHED },
	{ "put-4m", put, WINDOW_BYTES, FLUSHED },
	{ "get-8", get, 8, FLUSHED },
	{ "get-64k", get, 1 << 16, FLUSHED },
	{ "get-4m", get, WINDOW_BYTES, FLUSHED },
	{ "puts-64x8", put_stream, 8, FLUSHED },
	{ "gets-64x8", get_stream, 8, FLUSHED },
	{ "column-64k", put_column, 1 << 16, FLUSHED },
	{ "accumulate-8", accumulate, 8, FLUSHED },
	{ "accumulate-1m", accumulate, 1 << 20, FLUSHED },
	{ "fetch-and-op", fetch_and_op, 8, FLUSHED },
	{ "compare-and-swap", compare_and_swap, 8, FLUSHED },
	{ "lock-waiting", put, 8, LOCKED },
	{ "lock-computing", put, 8, LOCKED_WHILE_COMPUTING },
	{ "fence", put, 8, FENCED },
	{ "post-start", put, 8, POSTED },
	{ "comm-split", split_and_free, 0, NO_EPOCH },
};

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static void step_as_origin(const struct row *row)
{
	bool locks = row->epoch == LOCKED || row->epoch == LOCKED_WHILE_COMPUTING;

	if (locks)
		MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, win);
	else if (row->epoch == POSTED)
		MPI_Win_start(other, 0, win);
	row->operate(row->bytes);
	if (locks)
		MPI_Win_unlock(1, win);
	else if (row->epoch == POSTED)
		MPI_Win_complete(win);
	else if (row->epoch == FLUSHED)
		MPI_Win_flush(1, win);
	else if (row->epoch == FENCED)
		MPI_Win_fence(0, win);
}

static void step_as_target(const struct row *row)
{
	if (row->epoch == POSTED) {
		MPI_Win_post(other, 0, win);
		MPI_Win_wait(win);
	} else if (row->epoch == FENCED) {
		MPI_Win_fence(0, win);
	} else {
		row->operate(row->bytes);
	}
}

/* Seconds for so many steps. A target that computes does so for longer than a run should take. */
static double run(const struct row *row, long steps)
{
	double start, seconds;

	MPI_Barrier(MPI_COMM_WORLD);
	if (row->epoch == FENCED)
		MPI_Win_fence(MPI_MODE_NOPRECEDE, win);
	if (row->epoch == FLUSHED && rank == 0)
		MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, win);
	start = now();
	for (long i = 0; i < steps && (rank == 0 || row->epoch >= FENCED); i++)
		(rank == 0 ? step_as_origin : step_as_target)(row);
	while (rank == 1 && row->epoch == LOCKED_WHILE_COMPUTING && now() < start + 4 * RUN_SECONDS)
		;
	seconds = now() - start;
	if (row->epoch == FLUSHED && rank == 0)
		MPI_Win_unlock(1, win);
	if (row->epoch == FENCED)
		MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
	MPI_Bcast(&seconds, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
	return seconds;
}

static int compare_times(const void *one, const void *another)
{
	return *(const double *)one < *(const double *)another ? -1 : 1;
}

static void time_row(const char *flavor, const struct row *row, char *const *wanted)
{
	bool is_wanted = !*wanted;
	double times[RUNS];
	char name[64];
	long steps = 1;

	snprintf(name, sizeof(name), "%s/%s", flavor, row->name);
	for (; *wanted; wanted++)
		is_wanted |= strstr(name, *wanted) != NULL;
	if (!is_wanted)
		return;
	run(row, 1);
	/* One long run may be an accident. */
	for (int long_runs = 0; long_runs < 2;) {
		if (run(row, steps) < RUN_SECONDS / 2)
			steps *= 2;
		else
			long_runs++;
	}
	for (int i = 0; i < RUNS; i++)
		times[i] = run(row, steps) / (double)steps;
	qsort(times, RUNS, sizeof(*times), compare_times);
	if (rank == 0)
		printf("%-28s %12.3f\n", name, times[RUNS / 2] * 1e6);
}

static void time_window(const char *flavor, char *const *wanted)
{
	for (size_t i = 0; i < sizeof(rows) / sizeof(*rows); i++)
		time_row(flavor, &rows[i], wanted);
	MPI_Win_free(&win);
}

int main(int argc, char **argv)
{
	static char created[WINDOW_BYTES];
	MPI_Group world;
	void *allocated;
	int size;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	if (size != 2) {
		fprintf(stderr, "%s: needs 2 ranks, not %d\n", argv[0], size);
		MPI_Abort(MPI_COMM_WORLD, 2);
	}
	MPI_Comm_group(MPI_COMM_WORLD, &world);
	MPI_Group_excl(world, 1, &rank, &other);
	MPI_Type_create_resized(MPI_DOUBLE, 0, 64, &column);
	MPI_Type_commit(&column);
	memset(buffer, 0, sizeof(buffer));

	MPI_Win_allocate(WINDOW_BYTES, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &allocated, &win);
	time_window("allocated", argv + 1);
	MPI_Win_create(created, WINDOW_BYTES, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
	time_window("created", argv + 1);

	MPI_Type_free(&column);
	MPI_Group_free(&other);
	MPI_Group_free(&world);
	return MPI_Finalize();
}
