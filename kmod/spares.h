/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Blocks that kmpi_host_free() keeps for reuse. They still count as used. All need a hold. */
#ifndef KMPI_SPARES_H
#define KMPI_SPARES_H

#include <linux/types.h>

/* From this size on, a block of kmpi_host_alloc()'s may be lent to a socket. */
#define KMPI_MIN_LENT_SHIFT 14
#define KMPI_LARGE_SPARES 64

struct kmpi_context;

struct kmpi_spares {
	void *small[KMPI_MIN_LENT_SHIFT]; /* lists, by the logarithm of the size */
	/* A socket may still read these, so they cannot hold a list's links. */
	void *large[KMPI_LARGE_SPARES];
	u8 large_shifts[KMPI_LARGE_SPARES];
	u32 large_count;
	size_t bytes;
};

void kmpi_spares_trim(struct kmpi_context *context);

#endif
