// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Tunables and counters by number, for tools. */
#include "lib/core/owner.h"
#include "lib/core/ring.h"

#define COUNTER_ROW(name, meaning) { #name, meaning, 0 },

static const struct kmpi_variable counters[] = { KMPI_STATS(COUNTER_ROW) };

int kmpi_tunable_get(struct kmpi_context *context, unsigned int index, struct kmpi_variable *out)
{
	if (index >= KMPI_TUNABLE_COUNT)
		return -ENOENT;
	out->name = kmpi_tunable_rows[index].name;
	out->meaning = kmpi_tunable_rows[index].meaning;
	out->value = context ? context->settings.values[index] : kmpi_tunable_rows[index].initial;
	return 0;
}

int kmpi_counter_get(struct kmpi_context *context, unsigned int index, struct kmpi_variable *out)
{
	union {
		struct kmpi_stats stats;
		u64 values[KMPI_STAT_COUNT];
	} embedded, module = {};
	int error = 0;

	if (index >= KMPI_STAT_COUNT)
		return -ENOENT;
	*out = counters[index];
	if (!context)
		return 0;
	kmpi_hold(context);
	embedded.stats = context->engine.stats;
	if (context->ring)
		error = kmpi_ring_stats(context->ring, &module.stats);
	kmpi_drop(context);
	out->value = embedded.values[index] + module.values[index];
	return error;
}
