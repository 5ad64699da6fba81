/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * RDMA links, which the module makes. A call on the line only carries the invitation, whose token
 * admits the connection.
 */
#ifndef KMPI_BOOT_RDMA_H
#define KMPI_BOOT_RDMA_H

#include "lib/boot/call.h"
#include "uapi/ops.h"

struct kmpi_line;
struct kmpi_remote;

/* A line may take calls and yet carry no RDMA, so attempts have a back-off of their own. */
struct kmpi_rdma_attempts {
	u64 next_ns, backoff_ns;
	bool has_succeeded;
};

/*
 * Finds which of the card's addresses have a device, and without any, takes RDMA off the card.
 * If that leaves no way to the network, it prints why and fails.
 */
int kmpi_rdma_find_devices(struct kmpi_net *net);

/* The hooks of struct kmpi_link_kind. */
bool kmpi_rdma_is_wanted(const struct kmpi_line *line);
int kmpi_rdma_offer(struct kmpi_call *call, const struct kmpi_link_config *config, const u8 *asked,
		    u8 terms[KMPI_TERMS_BYTES]);
int kmpi_rdma_open(struct kmpi_call *call, struct kmpi_link_config *config);

/* A link that was agreed on this interface has come up; or has died, or never came up. */
void kmpi_rdma_note_success(struct kmpi_remote *remote, u8 interface);
void kmpi_rdma_note_failure(struct kmpi_remote *remote, u8 interface);

#endif
