/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Two linked contexts, which must leave nothing behind. */
#ifndef KMPI_SELFTESTS_FIXTURE_H
#define KMPI_SELFTESTS_FIXTURE_H

#include "selftests/guest/support/ends.h"

#undef ARRAY_SIZE
/* The debug kernel is slow, and the runner has a time limit of its own. */
#include <kselftest_harness.h>
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 3600

#define SOME_USER 4242

static struct pair pair;
static struct end *const a = &pair.a, *const b = &pair.b;

static inline int exit_status(pid_t child)
{
	int status;

	CHECK_EQ(waitpid(child, &status, 0), child);
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

/* Runs a child until it writes a byte to the descriptor that it is given. */
static inline pid_t start_child(void (*run)(int report))
{
	int report[2];
	pid_t child;
	char byte;

	CHECK_OK(pipe(report));
	child = fork();
	if (!child)
		run(report[1]);
	close(report[1]);
	CHECK_EQ(read(report[0], &byte, 1), 1);
	close(report[0]);
	return child;
}

static inline u64 contexts(void)
{
	return read_number(SYSFS "stats/contexts");
}

FIXTURE(linked)
{
	u64 memory_bytes, pins;
};

FIXTURE_SETUP(linked)
{
	self->memory_bytes = read_number(SYSFS "stats/memory_bytes");
	self->pins = pinned_pages();
	pair_open(&pair, NULL);
}

FIXTURE_TEARDOWN(linked)
{
	pair_close(&pair);
	AWAIT(read_number(SYSFS "stats/memory_bytes") <= self->memory_bytes, usleep(1000));
	EXPECT_EQ(pinned_pages(), self->pins);
}

#endif
