// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Times rows. `PROGRAM` alone lists them. `PROGRAM SECONDS NAME:SIZE...` spends about that long on
 * each, and prints its microseconds per operation. Every run also times its own start and end.
 */
#include "tools/bench/harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define BATCHES 5
#define PAGE_BYTES 4096
#define STREAM_BYTES (4 << 20)

char *out, *in;
int rank, ranks, partner, variant;

static double off_clock_us;

void require(bool condition, const char *what)
{
	if (condition)
		return;
	fprintf(stderr, "bench: rank %d: %s failed\n", rank, what);
	exit(EXIT_FAILURE);
}

double now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

void compute(double duration_us)
{
	double start = now_us(), spent;

	do
		spent = now_us() - start;
	while (spent < duration_us);
	off_clock_us += spent;
}

int window_for(size_t size)
{
	if (size <= STREAM_BYTES / WINDOW)
		return WINDOW;
	return size < STREAM_BYTES ? (int)(STREAM_BYTES / size) : 1;
}

static const struct row *find_row(const char *request)
{
	size_t length = strcspn(request, ":");

	for (const struct row *const *table = tables; *table; table++) {
		for (const struct row *row = *table; row->name; row++) {
			if (request[length] && strlen(row->name) == length &&
			    !strncmp(row->name, request, length))
				return row;
		}
	}
	fprintf(stderr, "bench: '%s' is not NAME:SIZE with the name of a row\n", request);
	exit(EXIT_FAILURE);
}

/* Returns the slowest rank's time for an operation. */
static double time_batch(const struct row *row, size_t size, long rounds, double *elapsed_us)
{
	bool takes_part = row->scope == ALL || rank == 0 || rank == ranks - 1;
	double start, elapsed;
	long operations;

	job_maximum(0);
	off_clock_us = 0;
	start = now_us();
	operations = takes_part ? row->run(size, rounds) : 1;
	elapsed = takes_part ? now_us() - start : 0;
	if (elapsed_us)
		*elapsed_us = job_maximum(elapsed);
	return job_maximum((elapsed - off_clock_us) / (double)operations);
}

static int ascending(const void *one, const void *other)
{
	double a = *(const double *)one, b = *(const double *)other;

	return (a > b) - (a < b);
}

/* Adds rounds until a batch fills its share of the time, which also warms up; takes the median. */
static double measure(const struct row *row, size_t size, double budget_us)
{
	double share_us = budget_us / (BATCHES + 2), elapsed_us, costs[BATCHES];
	int batches = BATCHES;
	long rounds = 1;

	time_batch(row, size, 2, NULL);
	for (;;) {
		time_batch(row, size, rounds, &elapsed_us);
		if (elapsed_us >= share_us / 2)
			break;
		rounds *= elapsed_us < share_us / 16 ? 8 : 2;
	}
	if (elapsed_us > budget_us / 2)
		batches = 1;
	for (int i = 0; i < batches; i++)
		costs[i] = time_batch(row, size, rounds, NULL);
	qsort(costs, batches, sizeof(*costs), ascending);
	return costs[batches / 2];
}

static char *allocate(size_t size)
{
	char *memory = aligned_alloc(PAGE_BYTES, (size / PAGE_BYTES + 2) * PAGE_BYTES);

	require(memory, "allocating a buffer");
	return memset(memory, 0, size + PAGE_BYTES);
}

static void report(const char *name, double cost_us)
{
	if (rank != 0)
		return;
	printf("%s %.4f us\n", name, cost_us);
	fflush(stdout);
}

static void time_row(const char *request, double budget_us)
{
	const struct row *row = find_row(request);
	size_t size = strtoull(strchr(request, ':') + 1, NULL, 10);
	size_t blocks = row->blocks == EACH_RANK ? ranks :
			row->blocks == WINDOW	 ? window_for(size) :
						   row->blocks;
	char *buffers[] = { allocate(size * (blocks ? blocks : 1)),
			    allocate(size * (blocks ? blocks : 1)) };

	out = buffers[0] + size % 2;
	in = buffers[1] + size % 2 * 3;
	variant = row->variant;
	if (row->set_up)
		row->set_up(size);
	report(request, measure(row, size, budget_us));
	if (row->tear_down)
		row->tear_down();
	free(buffers[0]);
	free(buffers[1]);
}

static void list_rows(void)
{
	static const char *const scopes[] = { "pair", "threaded", "all" };

	for (const struct row *const *table = tables; *table; table++) {
		for (const struct row *row = *table; row->name; row++)
			printf("%s %s %s\n", row->name, scopes[row->scope], row->sizes);
	}
}

static void time_call(const char *name, void (*call)(void))
{
	double start = now_us();

	call();
	report(name, now_us() - start);
}

int main(int argc, char **argv)
{
	double start = now_us();

	if (argc < 2) {
		list_rows();
		return 0;
	}
	job_start(argc > 2 && find_row(argv[2])->scope == THREADED_PAIR);
	report("init:0", now_us() - start);
	partner = rank ? 0 : ranks - 1;
	require(ranks > 1, "finding a second rank");
	if (rank == 0 || rank == ranks - 1)
		time_call("connect:0", job_greet);
	for (int i = 2; i < argc; i++)
		time_row(argv[i], strtod(argv[1], NULL) * 1e6);
	job_maximum(0);
	time_call("finalize:0", job_end);
	return 0;
}
