/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A path is one way to reach a peer: an address of its own, and the local one to call it from. */
#ifndef KMPI_BOOT_PATH_H
#define KMPI_BOOT_PATH_H

#include "lib/boot/card.h"

struct kmpi_path {
	struct kmpi_address local, remote;
	bool is_direct; /* both lie in one subnet */
	bool needs_device; /* routing alone would pick another interface of that subnet */
};

/* A rail is a pair of interfaces. Several paths may share one, as IPv4 and IPv6 do. */
static inline u16 kmpi_rail(u8 local_interface, u8 remote_interface)
{
	return local_interface << 8 | remote_interface;
}

/* Fills `paths`, the most promising first, and returns their number. Sends nothing. */
int kmpi_paths_find(const struct kmpi_card *own, const struct kmpi_card *peer,
		    struct kmpi_path paths[KMPI_MAX_ADDRESSES]);

#endif
