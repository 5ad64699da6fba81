/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the benchmark programs share: rows, buffers and timing. */
#ifndef KMPI_BENCH_HARNESS_H
#define KMPI_BENCH_HARNESS_H

#include <stddef.h>

#define WINDOW 64

enum scope {
	PAIR, /* the first rank and the last */
	THREADED_PAIR,
	ALL,
};

struct row {
	const char *name;
	enum scope scope;
	const char *sizes; /* timed by default, separated by commas */
	/* Does `rounds` rounds, and returns how many operations that was. */
	long (*run)(size_t size, long rounds);
	int variant; /* for a function that serves several rows */
	/* How many times `size` each buffer holds: 0 stands for once, and EACH_RANK for all ranks. */
	int blocks;
	void (*set_up)(size_t size);
	void (*tear_down)(void);
};

#define EACH_RANK (-1)

/* A buffer of an odd size starts at an odd address. */
extern char *out, *in;
extern int rank, ranks, partner, variant;

/* Each program defines these. A table ends with an empty row, and `tables` with NULL. */
extern const struct row *const tables[];
void job_start(bool is_threaded);
void job_end(void);
/* Waits for every rank, and returns the greatest of their values. */
double job_maximum(double value);
/* One round trip between the pair. */
void job_greet(void);

void require(bool condition, const char *what);
double now_us(void);
/* Works for this long, off the clock. */
void compute(double duration_us);
/* How many messages of this size a stream keeps in flight. */
int window_for(size_t size);

#endif
