// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The PMI-1 server: a table of values and a barrier. An agent also passes both on to the launcher
 * above it. A rank may ask for a value while it waits in the barrier.
 */
#include "tools/kmpirun/pmi_server.h"

#include <errno.h>
#include <search.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tools/kmpirun/agent.h"
#include "tools/kmpirun/memory.h"
#include "tools/kmpirun/process.h"

/* Each entry is a key and its value, end to end. */
static void *values;
static int ranks_in_barrier;
static bool awaits_other_nodes;

/* A rank that does not read its replies loses its connection rather than stalling the job. */
__attribute__((format(printf, 2, 3))) static void reply(struct rank *rank, const char *format, ...)
{
	char line[KMPI_PMI_LINE_MAX];
	va_list arguments;
	int size;

	va_start(arguments, format);
	size = vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	if (rank->pmi.fd >= 0 && send(rank->pmi.fd, line, size, MSG_NOSIGNAL) < 0 &&
	    errno == EAGAIN)
		loop_close(&rank->pmi);
}

static int compare_keys(const void *left, const void *right)
{
	return strcmp(left, right);
}

static void store(const char *key, const char *value)
{
	char *entry = format_text("%s%c%s", key, '\0', value);
	char **slot = allocated(tsearch(entry, &values, compare_keys));

	if (*slot != entry) {
		free(*slot);
		*slot = entry;
	}
}

/* Each program that a script runs in turn has keys of its own. */
static bool qualify_key(const struct rank *rank, const struct kmpi_pmi_line *line,
			char key[KMPI_PMI_NAME_MAX])
{
	const char *name = kmpi_pmi_line_get(line, "key");

	return name && strlen(name) < KMPI_PMI_KEY_MAX &&
	       snprintf(key, KMPI_PMI_NAME_MAX, "%d.%s", rank->stays, name) > 0;
}

static void serve_put(struct rank *rank, const struct kmpi_pmi_line *line)
{
	const char *value = kmpi_pmi_line_get(line, "value");
	char key[KMPI_PMI_NAME_MAX];

	if (!qualify_key(rank, line, key) || !value || strlen(value) >= KMPI_PMI_VALUE_MAX) {
		reply(rank, "cmd=put_result rc=-1 msg=invalid_key_or_value\n");
		return;
	}
	store(key, value);
	if (job.options->is_agent)
		agent_put(key, value);
	reply(rank, "cmd=put_result rc=0\n");
}

static void serve_get(struct rank *rank, const struct kmpi_pmi_line *line)
{
	char key[KMPI_PMI_NAME_MAX], remote[KMPI_PMI_VALUE_MAX];
	char **entry = NULL;

	if (qualify_key(rank, line, key)) {
		/* MPICH's own library asks this; with no answer it works the layout out itself. */
		if (!job.options->is_agent && strstr(key, ".PMI_process_mapping"))
			store(key, "(vector,(0,1,1))");
		if (job.options->is_agent && !tfind(key, &values, compare_keys) &&
		    agent_get(key, remote))
			store(key, remote);
		entry = tfind(key, &values, compare_keys);
	}
	if (!entry && job.options->is_agent)
		agent_fail_if_deserted();
	if (entry)
		reply(rank, "cmd=get_result rc=0 value=%s\n", *entry + strlen(*entry) + 1);
	else
		reply(rank, "cmd=get_result rc=-1 msg=key_not_found\n");
}

static void release_barrier(void)
{
	awaits_other_nodes = false;
	ranks_in_barrier = 0;
	for (int i = 0; i < job.rank_count; i++) {
		if (job.ranks[i].in_barrier)
			reply(&job.ranks[i], "cmd=barrier_out\n");
		job.ranks[i].in_barrier = false;
	}
}

static void check_barrier(void)
{
	if (!ranks_in_barrier || awaits_other_nodes)
		return;
	if (job.running < job.rank_count && !job.options->keep_going) {
		job_fail_for_absence(job.node);
	} else if (ranks_in_barrier == job.running && job.options->is_agent) {
		awaits_other_nodes = true;
		agent_barrier(release_barrier);
	} else if (ranks_in_barrier == job.running) {
		release_barrier();
	}
}

static void serve_barrier(struct rank *rank, const struct kmpi_pmi_line *line)
{
	if (rank->in_barrier || !rank->pid)
		return;
	rank->in_barrier = true;
	ranks_in_barrier++;
	check_barrier();
}

static void serve_init(struct rank *rank, const struct kmpi_pmi_line *line)
{
	char *lifeline;

	if (rank->joined) {
		job_fail(EXIT_FAILURE,
			 "rank %d began a second MPI program before its first finalized",
			 rank->number);
		return;
	}
	rank->joined = true;
	rank->stays++;
	lifeline = process_name_lifeline(rank);
	reply(rank,
	      "cmd=response_to_init pmi_version=1 pmi_subversion=1 rc=0 kmpi_rejoin=1 kmpi_lifeline=%s\n",
	      lifeline);
	free(lifeline);
}

static void serve_finalize(struct rank *rank, const struct kmpi_pmi_line *line)
{
	rank->joined = false;
	reply(rank, "cmd=finalize_ack\n");
}

static void serve_abort(struct rank *rank, const struct kmpi_pmi_line *line)
{
	int status = EXIT_FAILURE;

	kmpi_parse_int(kmpi_pmi_line_get(line, "exitcode"), &status);
	job_abort(rank, status);
}

static void serve_name(struct rank *rank, const struct kmpi_pmi_line *line)
{
	reply(rank, "cmd=my_kvsname kvsname=kmpi\n");
}

static void serve_program(struct rank *rank, const struct kmpi_pmi_line *line)
{
	reply(rank, "cmd=appnum appnum=%d\n", rank->program);
}

static void serve_limits(struct rank *rank, const struct kmpi_pmi_line *line)
{
	reply(rank, "cmd=maxes kvsname_max=%d keylen_max=%d vallen_max=%d\n", KMPI_PMI_NAME_MAX,
	      KMPI_PMI_KEY_MAX, KMPI_PMI_VALUE_MAX);
}

static void serve_universe(struct rank *rank, const struct kmpi_pmi_line *line)
{
	reply(rank, "cmd=universe_size size=%d\n", job.placement->size);
}

static void serve(struct rank *rank, const struct kmpi_pmi_line *line)
{
	static const struct {
		const char *name;
		void (*serve)(struct rank *rank, const struct kmpi_pmi_line *line);
	} commands[] = {
		{ "get", serve_get },
		{ "put", serve_put },
		{ "barrier_in", serve_barrier },
		{ "init", serve_init },
		{ "finalize", serve_finalize },
		{ "abort", serve_abort },
		{ "get_my_kvsname", serve_name },
		{ "get_appnum", serve_program },
		{ "get_maxes", serve_limits },
		{ "get_universe_size", serve_universe },
	};

	for (size_t i = 0; i < sizeof(commands) / sizeof(*commands); i++) {
		if (kmpi_pmi_line_is(line, commands[i].name)) {
			commands[i].serve(rank, line);
			return;
		}
	}
	job_fail(EXIT_FAILURE, "rank %d sent the PMI command '%.40s', which kmpirun does not serve",
		 rank->number, kmpi_pmi_line_get(line, "cmd"));
}

void pmi_server_drain(struct rank *rank)
{
	struct kmpi_pmi_input *input = &rank->pmi_input;
	struct kmpi_pmi_line line;
	ssize_t size;
	int error;

	if (rank->pmi.fd < 0)
		return;
	size = read(rank->pmi.fd, input->bytes + input->used, sizeof(input->bytes) - input->used);
	if (size <= 0) {
		if (!size || errno != EAGAIN)
			loop_close(&rank->pmi);
		return;
	}
	input->used += size;
	while (!(error = kmpi_pmi_line_take(input, &line)))
		serve(rank, &line);
	if (error != -EAGAIN) {
		job_fail(EXIT_FAILURE, "rank %d wrote something other than PMI-1 to PMI_FD",
			 rank->number);
		loop_close(&rank->pmi);
	}
}

static void rank_readable(struct watch *watch)
{
	pmi_server_drain(container_of(watch, struct rank, pmi));
}

void pmi_server_add(struct rank *rank, int fd)
{
	loop_watch(&rank->pmi, fd, rank_readable);
}

void pmi_server_remove(struct rank *rank)
{
	loop_close(&rank->pmi);
	ranks_in_barrier -= rank->in_barrier;
	rank->in_barrier = false;
	check_barrier();
}
