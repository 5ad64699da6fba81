/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A rank's state. Whoever holds the context (owner.h) may use all of it. */
#ifndef KMPI_CORE_CONTEXT_H
#define KMPI_CORE_CONTEXT_H

#include "kmod/engine/host.h"
#include "lib/boot/launcher.h"
#include "lib/core/kmpi.h"
#include "lib/core/loop.h"
#include "lib/core/settings.h"

#define KMPI_SECRET_BYTES 32

struct kmpi_context {
	struct kmpi_engine engine;
	struct kmpi_ring *ring; /* NULL without the module */
	struct kmpi_net *net; /* NULL when every peer is local */
	struct kmpi_loop loop;
	struct kmpi_job job;
	int node_name; /* what kmpi_peer_node() says of this rank */
	struct kmpi_settings settings;
	u8 secret[KMPI_SECRET_BYTES]; /* the job's */
};

/* Gives a peer up, in whichever engine serves it. `cause` ends "rank R on HOST failed: ". */
void kmpi_route_fail(struct kmpi_context *context, int peer, const char *cause);

/* A small dense number for a work of the library's, and the way back; NULL for a free one. */
u32 kmpi_work_id(const struct kmpi_work *work);
struct kmpi_work *kmpi_work_find(struct kmpi_context *context, u32 id);

#endif
