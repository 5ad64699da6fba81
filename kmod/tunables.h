/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The node's tunables, as module parameters and sysfs files. */
#ifndef KMPI_TUNABLES_H
#define KMPI_TUNABLES_H

#include <linux/sysfs.h>

#include "uapi/tunables.h"

extern const struct attribute_group kmpi_tuning_group;
extern const struct attribute_group kmpi_stats_group;

/*
 * Turns a job's wishes into the values in force: the node's, but for those in `overridden`. A limit
 * can only be lowered. Returns -EINVAL for a wish that is out of range.
 */
int kmpi_tunables_resolve(struct kmpi_tunables *tunables, u64 overridden);

#endif
