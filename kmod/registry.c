// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The node's contexts, and what they add up to. */
#include "kmod/registry.h"

/* Never held while a context is waited for. */
static DEFINE_MUTEX(registry_mutex);
static LIST_HEAD(contexts);
static u64 last_serial;
static struct kmpi_stats retired;

static void add_stats(struct kmpi_stats *sum, const struct kmpi_stats *stats)
{
	for (unsigned int i = 0; i < KMPI_STAT_COUNT; i++)
		((u64 *)sum)[i] += READ_ONCE(((const u64 *)stats)[i]);
}

void kmpi_registry_add(struct kmpi_context *context)
{
	mutex_lock(&registry_mutex);
	context->serial = ++last_serial;
	list_add_tail(&context->all, &contexts);
	mutex_unlock(&registry_mutex);
}

void kmpi_registry_remove(struct kmpi_context *context)
{
	mutex_lock(&registry_mutex);
	list_del(&context->all);
	add_stats(&retired, &context->engine.stats);
	mutex_unlock(&registry_mutex);
}

struct kmpi_context *kmpi_registry_next(u64 *serial)
{
	struct kmpi_context *context, *found = NULL;

	mutex_lock(&registry_mutex);
	list_for_each_entry(context, &contexts, all) {
		if (context->serial > *serial) {
			kmpi_context_get(context);
			*serial = context->serial;
			found = context;
			break;
		}
	}
	mutex_unlock(&registry_mutex);
	return found;
}

void kmpi_registry_sum(struct kmpi_totals *totals)
{
	struct kmpi_context *context;

	*totals = (struct kmpi_totals){ .memory_bytes = kmpi_memory_in_use() };
	mutex_lock(&registry_mutex);
	totals->stats = retired;
	list_for_each_entry(context, &contexts, all) {
		add_stats(&totals->stats, &context->engine.stats);
		totals->contexts++;
		totals->links += READ_ONCE(context->link_count);
	}
	mutex_unlock(&registry_mutex);
}
