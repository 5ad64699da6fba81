/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The ranks as processes: starting them, and making sure that none outlives kmpirun. */
#ifndef KMPIRUN_PROCESS_H
#define KMPIRUN_PROCESS_H

#include "tools/kmpirun/job.h"

/* Exits if the limit on open files is too low for this many ranks. */
void process_init(int rank_count);
/* Returns an errno. `mask` may be NULL. */
int process_start(struct rank *rank, const struct cpu_mask *mask);
/* Reaches the rank's whole process group, if the rank still runs. */
void process_signal(const struct rank *rank, int number);
bool process_is_exiting(const struct rank *rank);
/* "descriptor,inode", by which an MPI program finds its lifeline. The caller frees it. */
char *process_name_lifeline(const struct rank *rank);
/* Kills what is left of the rank's process group, unless the lifeline was disarmed. */
void process_cut_lifeline(struct rank *rank);
void process_disarm_lifeline(const struct rank *rank);
/* Kills and reaps every process that the ranks left behind, in whatever group or session. */
void process_kill_orphans(void);

#endif
