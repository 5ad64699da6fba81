/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Jobs that reach beyond this node: Hydra or srun starts one kmpirun, an agent, on each node. */
#ifndef KMPIRUN_CLUSTER_H
#define KMPIRUN_CLUSTER_H

#include "tools/kmpirun/placement.h"

/* Gives the first program hosts if the user named none. Returns whether they are Slurm's. */
bool cluster_add_default_hosts(struct options *options);
bool cluster_is_only_this_node(const struct placement *placement, bool uses_slurm);
/* The user's arguments, in a form that the launchers pass on untouched. */
struct strings cluster_wrap_arguments(int argc, char **argv);
[[noreturn]] void cluster_hand_over(const struct options *options,
				    const struct placement *placement, bool uses_slurm,
				    const struct strings *wrapped);
/* In an agent, recovers the options from what cluster_hand_over() passed. */
void cluster_parse_agent_options(struct options *options, int argc, char **argv);
/* In the agent of rank 0, takes up the standard input that was kept from Hydra. */
void cluster_borrow_input(int node);

#endif
