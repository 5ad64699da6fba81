/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Which processors each of a node's ranks may use. */
#ifndef KMPIRUN_BINDING_H
#define KMPIRUN_BINDING_H

#include <sched.h>

/* Room for the most processors that Linux can be built for. */
struct cpu_mask {
	cpu_set_t sets[8];
};

/* Exits, naming the choices, unless `policy` is NULL or a valid argument of -bind-to. */
void binding_check(const char *policy);
/* One mask a rank, within `allowed`, for the caller to free; or NULL to leave ranks unbound. */
struct cpu_mask *binding_choose(const char *policy, const struct cpu_mask *allowed, int rank_count);
/* As in "0-3,8". The caller frees it. */
char *binding_describe(const struct cpu_mask *mask);

#endif
