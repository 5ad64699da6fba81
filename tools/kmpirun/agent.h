/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The upward side of a kmpirun that Hydra or srun started to serve one node of a job. */
#ifndef KMPIRUN_AGENT_H
#define KMPIRUN_AGENT_H

#include <signal.h>

#include "lib/boot/pmi_line.h"

/* Under Slurm, tells the other agents that the job has failed. Ranks ignore it by default. */
#define AGENT_RECALL_SIGNAL SIGURG

/* Returns this node's index. */
int agent_join(void);
/* Every agent calls this. Of those with a failing `status`, all but the first get false. */
bool agent_elect_reporter(int status);
bool agent_is_under_slurm(void);
void agent_put(const char *key, const char *value);
bool agent_get(const char *key, char value[KMPI_PMI_VALUE_MAX]);
/* Calls `passed` from the event loop once every node has come. */
void agent_barrier(void (*passed)(void));
/* Remembers the time, so that the nodes can tell which failure was the first. */
void agent_note_failure(int status);
/* Call once this node's ranks have ended. The other nodes' barriers then pass without them. */
void agent_begin_finish(void);
/* Whether every node's ranks have ended. If so, `status` becomes the job's. */
bool agent_has_finished(int *status);
/* With `abort`, ends the job on every node. */
void agent_leave(int status, bool abort);
/* A barrier also passes when a node has no ranks left. A value that is missing may be theirs. */
void agent_fail_if_deserted(void);

#endif
