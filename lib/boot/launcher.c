// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Picks the launcher's protocol from the environment, and holds what all protocols share.
 *
 * MPI's Sessions let a process leave the job and join again, which most launchers forbid. Those
 * hear of the leaving only when the process exits, and each stay has keys of its own.
 */
#include "lib/boot/launcher.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/boot/launcher_client.h"
#include "lib/boot/pmi_line.h"

#define KEY_LENGTH_MAX 24

static struct {
	const struct kmpi_launcher_client *client;
	struct kmpi_job job;
	pid_t owner; /* a forked child shares the connection, and must stay off it */
	unsigned int stay;
	bool joined; /* as the launcher sees it */
	bool in_use; /* between init and exit */
	bool can_rejoin;
	bool exiting;
} launcher;

static const struct kmpi_launcher_client *choose_client(void)
{
	int tasks;

	if (getenv("PMI_FD") || getenv("PMI_PORT"))
		return &kmpi_pmi_client;
	if (getenv("PMIX_NAMESPACE"))
		return &kmpi_pmix_client;
	/* Each task would take itself for the whole job. Nested programs keep a rank's variable. */
	if (!kmpi_parse_int(getenv("SLURM_STEP_NUM_TASKS"), &tasks) && tasks > 1 &&
	    !getenv("PMI_RANK") && !getenv("PMIX_RANK")) {
		fprintf(stderr,
			"kmpi: srun started %d tasks without PMI; give it --mpi=pmi2 or --mpi=pmix, or unset SLURM_STEP_NUM_TASKS to run each alone\n",
			tasks);
		return NULL;
	}
	return &kmpi_singleton_client;
}

static bool is_joined(void)
{
	return launcher.joined && launcher.owner == getpid();
}

static void leave_if_due(void)
{
	if (!is_joined() || launcher.in_use || !(launcher.can_rejoin || launcher.exiting))
		return;
	launcher.client->leave();
	launcher.joined = false;
}

/* A later exit handler may still finalize, and then leaves at once. */
static void note_exit(void)
{
	launcher.exiting = true;
	leave_if_due();
}

static int join(void)
{
	int error;

	if (launcher.owner && launcher.owner != getpid()) {
		fprintf(stderr, "kmpi: a process forked from a rank cannot join the job\n");
		return -EPERM;
	}
	if (launcher.joined)
		return 0;
	launcher.client = launcher.client ?: choose_client();
	if (!launcher.client)
		return -ENOTCONN;
	error = launcher.client->join(&launcher.job, &launcher.can_rejoin);
	if (error)
		return error;
	launcher.owner = getpid();
	launcher.joined = true;
	if (!launcher.can_rejoin)
		atexit(note_exit);
	return 0;
}

int kmpi_launcher_init(struct kmpi_job *job)
{
	int error = join();

	if (error)
		return error;
	launcher.in_use = true;
	launcher.stay++;
	*job = launcher.job;
	return 0;
}

void kmpi_launcher_exit(void)
{
	launcher.in_use = false;
	leave_if_due();
}

static int qualify_key(int rank, const char *key, char qualified[KMPI_PMI_KEY_MAX])
{
	if (!is_joined())
		return -ENOTCONN;
	if (rank < 0 || rank >= launcher.job.size || strlen(key) > KEY_LENGTH_MAX)
		return -EINVAL;
	snprintf(qualified, KMPI_PMI_KEY_MAX, "kmpi%u-%d-%s", launcher.stay, rank, key);
	return 0;
}

int kmpi_launcher_put(const char *key, const char *value)
{
	char qualified[KMPI_PMI_KEY_MAX];

	if (!*value || strlen(value) >= KMPI_LAUNCHER_VALUE_MAX || strpbrk(value, " =\n"))
		return -EINVAL;
	return qualify_key(launcher.job.rank, key, qualified) ?:
		       launcher.client->put(qualified, value);
}

int kmpi_launcher_get(int rank, const char *key, char value[KMPI_LAUNCHER_VALUE_MAX])
{
	char qualified[KMPI_PMI_KEY_MAX];

	return qualify_key(rank, key, qualified) ?: launcher.client->get(rank, qualified, value);
}

int kmpi_launcher_barrier(void)
{
	return is_joined() ? launcher.client->barrier() : -ENOTCONN;
}

void kmpi_launcher_abort(int status)
{
	/* Only eight bits reach the shell, and a failure must not turn into success. */
	int exit_status = status && !(status & 0xff) ? EXIT_FAILURE : status & 0xff;
	/* A client that is chosen but never joined has failed, and has said so already. */
	bool may_join = !launcher.client || launcher.owner == getpid();

	fflush(stdout);
	fflush(stderr);
	if (may_join && !join() && launcher.client && launcher.client->abort)
		launcher.client->abort(exit_status);
	_exit(exit_status);
}
