/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the engine's host defines. No hook may call the engine. */
#ifndef KMPI_ENGINE_HOST_H
#define KMPI_ENGINE_HOST_H

#include "engine.h"

/* Returns memory that holds junk, or NULL. Sizes reach a few MiB. The engine survives failure. */
void *kmpi_host_alloc(struct kmpi_engine *engine, size_t size);
void kmpi_host_free(struct kmpi_engine *engine, void *memory, size_t size);
/* For a table, whose buckets are small beside its nodes. No limit of the user's may stop its growth. */
void *kmpi_host_alloc_buckets(struct kmpi_engine *engine, size_t size);

/*
 * Between the steps of a loop that a user can make very long. It may sleep. Returns false once the
 * process is being killed, and then whatever can be left to kmpi_engine_exit() should be.
 */
bool kmpi_host_pause(void);

/* The result is final, and neither the engine nor a link touches the work or its buffer again. */
void kmpi_host_complete(struct kmpi_engine *engine, struct kmpi_work *work);

/*
 * A receive has matched, or a get's bytes are due, and result.size says how many will be written.
 * The host may still redirect them, by setting buffer.local. A lying peer can leave some of them
 * unwritten, unless they all come in the frame at hand.
 */
void kmpi_host_matched(struct kmpi_engine *engine, struct kmpi_work *work);

/* Comes only from kmpi_engine_flush() and kmpi_engine_exit(). */
void kmpi_host_event(struct kmpi_engine *engine, const struct kmpi_event *event);

/* Applies kmpi_atomic_apply() to an aligned word of the application's. Returns 0 or -EFAULT. */
int kmpi_host_atomic(struct kmpi_engine *engine, u64 address, const struct kmpi_op *op, u64 *old);

#endif
