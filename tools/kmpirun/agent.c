// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Joins the nodes of a job through the PMI of the launcher above, to which each node is one rank.
 *
 * That launcher's barrier needs every agent, so one whose ranks have ended keeps entering it. It
 * first publishes how they ended; when all agents have done so, all leave after the same round.
 */
#include "tools/kmpirun/agent.h"

#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "lib/boot/launcher_client.h"
#include "tools/kmpirun/job.h"
#include "tools/kmpirun/memory.h"

static const struct kmpi_launcher_client *const above = &kmpi_pmi_client;

struct ending {
	long long round; /* the first barrier that the node entered with no ranks */
	long long status;
	long long failure_us;
};

static struct {
	struct kmpi_job nodes;

	struct watch barrier_done;
	pthread_t barrier_thread;
	int barrier_error;
	void (*passed)(void); /* NULL unless a barrier is under way */
	long long rounds;

	struct ending own;
	struct ending first_failure;
	int nodes_ended; /* nodes below this index are known to have ended */
} agent;

static void check(int error)
{
	if (error)
		job_fail(EXIT_FAILURE, "lost the launcher above: %s", strerror(-error));
}

void agent_put(const char *key, const char *value)
{
	check(above->put(key, value));
}

bool agent_get(const char *key, char value[KMPI_PMI_VALUE_MAX])
{
	return !above->get(0, key, value);
}

static void publish(const char *name, const char *value)
{
	char key[KMPI_PMI_KEY_MAX];

	snprintf(key, sizeof(key), "%s-%d", name, agent.nodes.rank);
	agent_put(key, value);
}

static bool look_up(const char *name, int node, char value[KMPI_PMI_VALUE_MAX])
{
	char key[KMPI_PMI_KEY_MAX];

	snprintf(key, sizeof(key), "%s-%d", name, node);
	return agent_get(key, value);
}

bool agent_elect_reporter(int status)
{
	char value[KMPI_PMI_VALUE_MAX];

	publish("ready", status ? "no" : "yes");
	check(above->barrier());
	for (int node = 0; status && node < agent.nodes.rank; node++) {
		if (look_up("ready", node, value) && !strcmp(value, "no"))
			return false;
	}
	return true;
}

static void *wait_in_barrier(void *unused)
{
	agent.barrier_error = above->barrier();
	eventfd_write(agent.barrier_done.fd, 1);
	return NULL;
}

/* A thread waits, so that the loop can go on serving output, deaths and requests for values. */
void agent_barrier(void (*passed)(void))
{
	agent.passed = passed;
	check(-pthread_create(&agent.barrier_thread, NULL, wait_in_barrier, NULL));
}

static bool read_ending(int node, struct ending *ending)
{
	char value[KMPI_PMI_VALUE_MAX], *next = value;

	if (!look_up("ended", node, value))
		return false;
	ending->round = strtoll(next, &next, 10);
	ending->status = strtoll(next + !!*next, &next, 10);
	ending->failure_us = strtoll(next + !!*next, &next, 10);
	/* Hydra shows values early, and this node would then leave a round before the others. */
	return ending->round < agent.rounds;
}

void agent_fail_if_deserted(void)
{
	struct ending ending;

	for (int node = 0; node < agent.nodes.size && !job.options->keep_going; node++) {
		if (read_ending(node, &ending))
			job_fail_for_absence(node);
	}
}

static void count_ended_nodes(void)
{
	struct ending ending;

	while (agent.nodes_ended < agent.nodes.size && read_ending(agent.nodes_ended, &ending)) {
		if (ending.status && (!agent.first_failure.status ||
				      ending.failure_us < agent.first_failure.failure_us))
			agent.first_failure = ending;
		agent.nodes_ended++;
	}
	if (agent.nodes_ended == agent.nodes.size)
		return;
	if (job.options->keep_going)
		agent_barrier(count_ended_nodes);
	else
		job_fail_for_absence(job.node);
}

static void announce_ending(void)
{
	char *value =
		format_text("%lld,%lld,%lld", agent.rounds, agent.own.status, agent.own.failure_us);

	publish("ended", value);
	free(value);
	agent_barrier(count_ended_nodes);
}

static void barrier_readable(struct watch *watch)
{
	void (*passed)(void) = agent.passed;
	eventfd_t count;

	eventfd_read(watch->fd, &count);
	pthread_join(agent.barrier_thread, NULL);
	agent.passed = NULL;
	agent.rounds++;
	check(agent.barrier_error);
	if (!agent.barrier_error)
		passed();
}

int agent_join(void)
{
	bool can_rejoin;

	if (above->join(&agent.nodes, &can_rejoin))
		exit(EXIT_FAILURE);
	loop_watch(&agent.barrier_done, eventfd(0, EFD_CLOEXEC), barrier_readable);
	return agent.nodes.rank;
}

void agent_note_failure(int status)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	agent.own.status = status;
	agent.own.failure_us = now.tv_sec * 1000000LL + now.tv_nsec / 1000;
}

void agent_begin_finish(void)
{
	/* The ranks may have died inside a barrier, which has to pass first. */
	if (agent.passed)
		agent.passed = announce_ending;
	else
		announce_ending();
}

bool agent_has_finished(int *status)
{
	if (agent.nodes_ended < agent.nodes.size)
		return false;
	*status = (int)agent.first_failure.status;
	return true;
}

/* Slurm answers an abort with SIGKILL, and srun would report that in place of the status. */
static bool recall_slurm_agents(void)
{
	char *step = format_text("%s.%s", getenv("SLURM_JOB_ID"), getenv("SLURM_STEP_ID"));
	char *option = format_text("--signal=%d", AGENT_RECALL_SIGNAL);
	char *const argv[] = { "scancel", option, step, NULL };
	int status = -1;
	pid_t pid;

	if (!posix_spawnp(&pid, argv[0], NULL, NULL, argv, environ))
		waitpid(pid, &status, 0);
	free(option);
	free(step);
	return !status;
}

bool agent_is_under_slurm(void)
{
	return getenv("PMI_JOBID") && getenv("SLURM_JOB_ID") && getenv("SLURM_STEP_ID");
}

void agent_leave(int status, bool abort)
{
	if (!abort)
		above->leave();
	else if (!agent_is_under_slurm() || !recall_slurm_agents())
		above->abort(status);
}
