/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* This node's part of a job: its ranks, and what becomes of the job when one of them ends. */
#ifndef KMPIRUN_JOB_H
#define KMPIRUN_JOB_H

#include <sys/types.h>

#include "lib/boot/pmi_line.h"
#include "tools/kmpirun/binding.h"
#include "tools/kmpirun/command.h"
#include "tools/kmpirun/placement.h"
#include "tools/kmpirun/streams.h"

struct rank {
	int number;
	int program;
	pid_t pid; /* also its process group; 0 unless it runs */
	int lifeline[2];
	struct stream output;
	struct stream errors;
	bool failed_before_abort; /* it was on its way out when another rank aborted */

	struct watch pmi;
	struct kmpi_pmi_input pmi_input;
	int stays; /* how often it has called init: a script may run several programs */
	bool joined;
	bool in_barrier;
};

struct job {
	const struct options *options;
	const struct placement *placement;
	int node;
	struct command *commands;
	struct rank *ranks;
	int rank_count;
	int running;
};

extern struct job job;

/* Runs the ranks of one node, and returns kmpirun's exit status. */
int job_run(const struct options *options, const struct placement *placement, int node);
/* Ends the job. The first failure gives the status, and the line that is printed at the end. */
__attribute__((format(printf, 2, 3))) void job_fail(int status, const char *format, ...);
void job_abort(struct rank *rank, int status);
/* Fails the job because others wait for a rank of `node` that has ended. */
void job_fail_for_absence(int node);

#endif
