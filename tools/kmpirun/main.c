// SPDX-License-Identifier: GPL-2.0 OR MIT
/* kmpirun: runs this node's ranks itself, and hands a job of several nodes over. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tools/kmpirun/agent.h"
#include "tools/kmpirun/cluster.h"
#include "tools/kmpirun/job.h"

static struct options options;
static struct placement placement;

/* Otherwise a pipe could land on a standard descriptor that the caller left closed. */
static void fill_standard_descriptors(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) != fd)
			exit(EXIT_FAILURE);
	}
}

static int run_as_agent(int argc, char **argv)
{
	int node = agent_join();

	cluster_borrow_input(node);
	cluster_parse_agent_options(&options, argc, argv);
	placement_init(&placement, &options);
	return job_run(&options, &placement, node);
}

int main(int argc, char **argv)
{
	struct strings wrapped;
	bool uses_slurm;

	fill_standard_descriptors();
	loop_init();
	if (argc > 2 && !strcmp(argv[1], AGENT_OPTION))
		return run_as_agent(argc, argv);

	wrapped = cluster_wrap_arguments(argc, argv);
	options_parse(&options, argc, argv);
	binding_check(options.bind_to);
	uses_slurm = cluster_add_default_hosts(&options);
	placement_init(&placement, &options);
	if (!cluster_is_only_this_node(&placement, uses_slurm))
		cluster_hand_over(&options, &placement, uses_slurm, &wrapped);
	free(wrapped.bytes);

	/* This node may go by several names. */
	memset(placement.node_of_rank, 0, placement.size * sizeof(*placement.node_of_rank));
	return job_run(&options, &placement, 0);
}
