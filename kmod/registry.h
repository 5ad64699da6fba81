/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The node's contexts, and what they add up to. */
#ifndef KMPI_REGISTRY_H
#define KMPI_REGISTRY_H

#include "kmod/context.h"

struct kmpi_totals {
	struct kmpi_stats stats; /* since the module was loaded */
	u64 contexts, links, memory_bytes; /* now */
};

void kmpi_registry_add(struct kmpi_context *context);
void kmpi_registry_remove(struct kmpi_context *context);
/*
 * Returns the first context whose serial number is above *serial, with a reference, and stores its
 * number there; or NULL. Start from 0. The caller filters by `uid` and `net`, and reads the engine
 * only after kmpi_context_hold() with a short timeout.
 */
struct kmpi_context *kmpi_registry_next(u64 *serial);
/* Waits for no context. */
void kmpi_registry_sum(struct kmpi_totals *totals);

#endif
