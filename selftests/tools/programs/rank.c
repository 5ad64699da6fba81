// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * A rank that speaks only to the launcher. Usage: rank ACTION [ARGUMENT]
 * Rank 1 takes the action, between an exchange of values and the last barrier.
 *
 * links: lib/boot/launcher.c lib/boot/pmi.c lib/boot/pmi_line.c lib/boot/pmix.c
 * links: lib/boot/singleton.c
 */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>

#include "lib/boot/launcher.h"
#include "selftests/check.h"

#define LATE_GETS 50

static struct kmpi_job job;
static int stay;

/* The longest value that the library may publish, and different for each rank and stay. */
static void make_value(int rank, char value[KMPI_LAUNCHER_VALUE_MAX])
{
	snprintf(value, KMPI_LAUNCHER_VALUE_MAX, "%d:%0*d", stay, KMPI_LAUNCHER_VALUE_MAX - 3,
		 rank);
}

static void check_value(int rank)
{
	char value[KMPI_LAUNCHER_VALUE_MAX], expected[KMPI_LAUNCHER_VALUE_MAX];

	make_value(rank, expected);
	CHECK_OK(kmpi_launcher_get(rank, "card", value));
	CHECK_STR(value, expected);
}

static void *get_late(void *unused)
{
	for (int i = 0; i < LATE_GETS; i++)
		check_value((job.rank + i) % job.size);
	return NULL;
}

static void join(void)
{
	char value[KMPI_LAUNCHER_VALUE_MAX];

	stay++;
	CHECK_OK(kmpi_launcher_init(&job));
	make_value(job.rank, value);
	CHECK_OK(kmpi_launcher_put("card", value));
	CHECK_EQ(kmpi_launcher_put("card", "two words"), -EINVAL);
	CHECK_OK(kmpi_launcher_barrier());
	check_value((job.rank + 1) % job.size);
	CHECK_EQ(kmpi_launcher_get(job.size, "card", value), -EINVAL);
}

/* The other ranks' gets overlap a barrier that rank 0 holds up until its own are over. */
static void leave(void)
{
	pthread_t thread;

	if (!job.rank)
		get_late(NULL);
	CHECK_OK(pthread_create(&thread, NULL, get_late, NULL));
	CHECK_OK(kmpi_launcher_barrier());
	CHECK_OK(pthread_join(thread, NULL));
	CHECK_OK(kmpi_launcher_barrier());
	kmpi_launcher_exit();
}

static void fork_and_meddle(void)
{
	int status;

	if (!fork()) {
		CHECK_EQ(kmpi_launcher_barrier(), -ENOTCONN);
		kmpi_launcher_exit();
		kmpi_launcher_abort(9);
	}
	CHECK(wait(&status) > 0);
	CHECK_EQ(WEXITSTATUS(status), 9);
}

static void act(const char *action, const char *argument)
{
	int number = (int)strtol(argument, NULL, 10);

	if (!strcmp(action, "exit"))
		exit(number);
	if (!strcmp(action, "signal"))
		raise(number);
	if (!strcmp(action, "abort"))
		kmpi_launcher_abort(number);
	if (!strcmp(action, "fork"))
		fork_and_meddle();
	if (!strcmp(action, "system"))
		CHECK_OK(system(argument)); /* NOLINT(bugprone-command-processor): under test */
}

int main(int argc, char **argv)
{
	const char *action = argc > 1 ? argv[1] : "", *argument = argc > 2 ? argv[2] : "";

	if (!strcmp(action, "abort-early"))
		kmpi_launcher_abort((int)strtol(argument, NULL, 10));
	join();
	if (!strcmp(action, "rejoin")) {
		leave();
		join();
	}
	if (!strcmp(action, "hang")) {
		printf("pid %d\n", getpid());
		fflush(stdout);
		pause();
	}
	if (job.rank == 1)
		act(action, argument);
	leave();
	printf("rank %d of %d, program %d\n", job.rank, job.size, job.program_index);
	return job.rank == 1 && !strcmp(action, "fail-late") ? 6 : 0;
}
