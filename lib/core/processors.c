// SPDX-License-Identifier: GPL-2.0 OR MIT
/* How much processor the node's ranks have: their affinity masks, and their cgroup's quota. */
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "lib/core/node.h"

#define CGROUP_ROOT "/sys/fs/cgroup"

/* Returns how many numbers open the file, at most two. */
static int read_numbers(const char *root, const char *group, const char *name, double numbers[2])
{
	char path[PATH_MAX], text[64], *next = text, *end;
	int count = 0;
	FILE *file;

	snprintf(path, sizeof(path), "%s%s/%s", root, group, name);
	file = fopen(path, "re");
	if (!file)
		return 0;
	if (!fgets(text, sizeof(text), file))
		text[0] = '\0';
	fclose(file);
	for (; count < 2; count++, next = end) {
		numbers[count] = strtod(next, &end);
		if (end == next)
			break;
	}
	return count;
}

static double quota_of(const char *group, bool is_unified)
{
	double quota[2], period[2];

	if (is_unified)
		return read_numbers(CGROUP_ROOT, group, "cpu.max", quota) == 2 ?
			       quota[0] / quota[1] :
			       INFINITY;
	if (read_numbers(CGROUP_ROOT "/cpu", group, "cpu.cfs_quota_us", quota) && quota[0] > 0 &&
	    read_numbers(CGROUP_ROOT "/cpu", group, "cpu.cfs_period_us", period))
		return quota[0] / period[0];
	return INFINITY;
}

/* `line` is "id:controllers:path". The tightest quota on the way up to the root counts. */
static double quota_on_line(char *line)
{
	char *controllers, *group;
	double tightest = INFINITY;
	bool is_unified, has_cpu = false;

	strsep(&line, ":");
	controllers = strsep(&line, ":");
	group = strsep(&line, "\n");
	if (!group)
		return INFINITY;
	is_unified = !*controllers;
	while (controllers)
		has_cpu |= !strcmp(strsep(&controllers, ","), "cpu");
	for (char *end = strchr(group, '\0'); end && (is_unified || has_cpu);
	     end = strrchr(group, '/')) {
		*end = '\0';
		tightest = min(tightest, quota_of(group, is_unified));
	}
	return tightest;
}

static double quota(void)
{
	FILE *groups = fopen("/proc/self/cgroup", "re");
	double tightest = INFINITY;
	char line[PATH_MAX];

	if (!groups)
		return INFINITY;
	while (fgets(line, sizeof(line), groups))
		tightest = min(tightest, quota_on_line(line));
	fclose(groups);
	return tightest;
}

void kmpi_node_offer_processors(struct kmpi_node_memory *node)
{
	cpu_set_t cpus;

	node->header->quotas[node->slot] = (float)quota();
	if (sched_getaffinity(0, sizeof(cpus), &cpus))
		memset(&cpus, 0xff, sizeof(cpus));
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, &cpus))
			__atomic_fetch_or(&node->header->cpus[cpu / 64], 1ULL << cpu % 64,
					  __ATOMIC_RELAXED);
}

/* Collectives choose their methods by this, so it uses only what all ranks can see. */
double kmpi_node_processors(const struct kmpi_node_memory *node, bool *is_rationed)
{
	double allowed = 0, ration = INFINITY;

	for (u32 slot = 0; slot < node->header->count; slot++)
		ration = min(ration, (double)node->header->quotas[slot]);
	for (size_t i = 0; i < ARRAY_SIZE(node->header->cpus); i++)
		allowed += __builtin_popcountll(node->header->cpus[i]);
	*is_rationed = ration < allowed;
	return min(allowed, ration);
}
