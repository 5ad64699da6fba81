/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The library's one thread, which makes progress while the application is away. */
#ifndef KMPI_CORE_WORKER_H
#define KMPI_CORE_WORKER_H

#include "lib/core/context.h"

int kmpi_worker_start(struct kmpi_context *context);
/* The caller does not hold the context. */
void kmpi_worker_stop(struct kmpi_context *context);
/* The caller, which does not hold the context, is about to block: the worker takes over now. */
void kmpi_worker_hand_over(struct kmpi_context *context);
/* The application is back, and has the lock. */
void kmpi_worker_recall(struct kmpi_context *context);
void kmpi_worker_rouse(struct kmpi_worker *worker);

/* Until the matching kmpi_worker_relax(), the worker takes over soon after the application leaves. */
static inline void kmpi_worker_urge(struct kmpi_worker *worker)
{
	kmpi_poke(&worker->urgent, worker->urgent + 1);
	if (unlikely(kmpi_peek(&worker->is_dozing)))
		kmpi_worker_rouse(worker);
}

static inline void kmpi_worker_relax(struct kmpi_worker *worker)
{
	kmpi_poke(&worker->urgent, worker->urgent - 1);
}

#endif
