// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The node's counters in sysfs. */
#include <linux/device.h>

#include "kmod/registry.h"
#include "kmod/tunables.h"

struct total {
	struct device_attribute file;
	size_t offset; /* in struct kmpi_totals */
};

static ssize_t total_show(struct device *device, struct device_attribute *file, char *text)
{
	size_t offset = container_of(file, struct total, file)->offset;
	struct kmpi_totals totals;

	kmpi_registry_sum(&totals);
	return sysfs_emit(text, "%llu\n", *(u64 *)((char *)&totals + offset));
}

#define DEFINE_TOTAL(name, field)                                                  \
	static struct total total_##name = { __ATTR(name, 0444, total_show, NULL), \
					     offsetof(struct kmpi_totals, field) }
#define DEFINE_STAT(name, ...) DEFINE_TOTAL(name, stats.name);
KMPI_STATS(DEFINE_STAT)
DEFINE_TOTAL(contexts, contexts);
DEFINE_TOTAL(links, links);
DEFINE_TOTAL(memory_bytes, memory_bytes);

#define LIST_FILE(name, ...) &total_##name.file.attr,
static struct attribute *files[] = {
	&total_contexts.file.attr,
	&total_links.file.attr,
	&total_memory_bytes.file.attr,
	KMPI_STATS(LIST_FILE) NULL,
};

const struct attribute_group kmpi_stats_group = { .name = "stats", .attrs = files };
