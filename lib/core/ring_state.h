/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the ring client's own files share. */
#ifndef KMPI_CORE_RING_STATE_H
#define KMPI_CORE_RING_STATE_H

#include "lib/core/context.h"
#include "lib/core/ring.h"
#include "uapi/ring.h"

struct kmpi_ring {
	struct kmpi_rings *shared;
	u32 descriptor_tail;
	u32 descriptor_head; /* as of the last doorbell */
	u32 completion_head;
	u32 send_area_used; /* starts over whenever the module has consumed everything */
	struct kmpi_list backlog; /* works that found the ring full, in order */
	struct kmpi_context *context;
	struct kmpi_watch watch;
	u64 *claims[KMPI_CLAIM_CHUNKS];
};

#endif
