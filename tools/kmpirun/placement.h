/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Which node runs which rank. Every agent works out the same answer from the same options. */
#ifndef KMPIRUN_PLACEMENT_H
#define KMPIRUN_PLACEMENT_H

#include "tools/kmpirun/options.h"

struct placement {
	int size;
	int *node_of_rank;
	struct host_list nodes; /* each once, in the order of their first ranks */
};

/* Also settles each program's rank count. The first program must have hosts. */
void placement_init(struct placement *placement, struct options *options);

#endif
