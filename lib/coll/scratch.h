/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Temporary buffers for one collective, which seldom cost a malloc or a page fault. */
#ifndef KMPI_COLL_SCRATCH_H
#define KMPI_COLL_SCRATCH_H

#include "lib/core/kmpi.h"

#define KMPI_CACHE_LINE 64

struct kmpi_scratch_chunk;

/* Copy it to remember a position, and assign it back to reuse all that was taken since. */
struct kmpi_scratch_mark {
	char *next;
	size_t room;
	struct kmpi_scratch_chunk **unused; /* the link to the first chunk that is not in use */
};

struct kmpi_scratch {
	struct kmpi_scratch_mark mark;
	struct kmpi_scratch_chunk *chunks;
};

/* `first` is used before any chunk, and is aligned to a cache line. */
static inline void kmpi_scratch_init(struct kmpi_scratch *scratch, void *first, size_t size)
{
	scratch->mark = (struct kmpi_scratch_mark){ first, size, &scratch->chunks };
	scratch->chunks = NULL;
}

/* Returns NULL when out of memory. */
void *kmpi_scratch_take(struct kmpi_context *context, struct kmpi_scratch *scratch, size_t size);
void kmpi_scratch_exit(struct kmpi_context *context, struct kmpi_scratch *scratch);

#endif
