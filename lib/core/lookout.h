/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Ends the receives for any source on a communicator whose other members have all gone. */
#ifndef KMPI_CORE_LOOKOUT_H
#define KMPI_CORE_LOOKOUT_H

#include "lib/core/context.h"

/* One for each communicator. It watches a single member, since all must go before it matters. */
struct kmpi_lookout {
	struct kmpi_list list;
	int passed; /* members that are gone or are this rank, counted from the next rank on */
	bool is_watching, has_seen_failure;
};

/* Call before posting a receive or probe for any source, unless the lookout is watching. */
void kmpi_lookout_post(struct kmpi_comm *comm, u64 tag);
/* Whether nobody is left to send such a message. It watches from now on. */
bool kmpi_lookout_is_deserted(struct kmpi_comm *comm, u64 tag);
/* A peer has gone. It calls no engine. */
void kmpi_lookouts_alert(struct kmpi_context *context);

#endif
