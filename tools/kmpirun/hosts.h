/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Host lists and hostfiles, in the spellings of both MPICH and Open MPI. */
#ifndef KMPIRUN_HOSTS_H
#define KMPIRUN_HOSTS_H

#include <stddef.h>

#define MAX_RANKS (1 << 20)

struct host {
	char *name; /* in lower case, but for a leading "user@" */
	int slots;
};

/* A name may come more than once. */
struct host_list {
	struct host *hosts;
	int count;
};

/* Appends to `list`. Returns NULL, or a complaint that names the line and that the caller frees. */
char *host_list_parse(struct host_list *list, const char *text, size_t size);
/* Reads the counts of SLURM_TASKS_PER_NODE, as in "2(x3),1", under made-up names. */
int host_list_parse_slurm(struct host_list *list, const char *text);
void host_list_add(struct host_list *list, const char *name, int slots);
void host_list_clear(struct host_list *list);

#endif
