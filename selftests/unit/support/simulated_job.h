/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Enough of kmpi.h to run the plans of a whole job in one thread. No send completes before its
 * receive is posted, and the bytes move only then, at a random later moment.
 */
#ifndef KMPI_SELFTESTS_SIMULATED_JOB_H
#define KMPI_SELFTESTS_SIMULATED_JOB_H

#include "lib/core/kmpi.h"

#define SIMULATED_RANKS 80

struct simulated_traffic {
	uint64_t messages_between_nodes;
	uint64_t bytes_sent[SIMULATED_RANKS];
};

/* `node_of` names a node by any one number below `ranks`. */
void simulated_job_init(int ranks, const int *node_of, bool is_crowded);
struct kmpi_comm *simulated_world(int rank);
/* Delivers messages until none can be. Returns false if any is left over. */
bool simulated_job_run(struct simulated_traffic *traffic);

#endif
