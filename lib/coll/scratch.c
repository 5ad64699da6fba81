// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Scratch memory comes in chunks, and the process keeps a few for the next collective. */
#include "lib/coll/scratch.h"

#include <stdlib.h>

#define MIN_CHUNK_BYTES 4096
#define MAX_SPARE_BYTES (16 << 20)
#define MAX_SPARES 16

struct kmpi_scratch_chunk {
	struct kmpi_scratch_chunk *next;
	size_t size;
	alignas(KMPI_CACHE_LINE) char bytes[];
};

/* Guarded by kmpi_enter(). The most recently used comes first. */
static struct kmpi_scratch_chunk *spares;

/* Unlinks a chunk that holds `size` bytes and would not be mostly wasted. */
static struct kmpi_scratch_chunk *unlink_fitting(struct kmpi_scratch_chunk **link, size_t size)
{
	for (; *link; link = &(*link)->next) {
		struct kmpi_scratch_chunk *chunk = *link;

		if (chunk->size >= size && chunk->size / 4 <= size) {
			*link = chunk->next;
			return chunk;
		}
	}
	return NULL;
}

static struct kmpi_scratch_chunk *get_chunk(struct kmpi_context *context, size_t size)
{
	struct kmpi_scratch_chunk *chunk;

	kmpi_enter(context);
	chunk = unlink_fitting(&spares, size);
	kmpi_leave(context);
	if (chunk)
		return chunk;
	chunk = aligned_alloc(KMPI_CACHE_LINE, sizeof(*chunk) + size);
	if (chunk)
		chunk->size = size;
	return chunk;
}

static bool add_chunk(struct kmpi_context *context, struct kmpi_scratch_mark *mark, size_t size)
{
	struct kmpi_scratch_chunk *chunk = unlink_fitting(mark->unused, size);

	if (!chunk)
		chunk = get_chunk(context, size);
	if (!chunk)
		return false;
	chunk->next = *mark->unused;
	*mark->unused = chunk;
	*mark = (struct kmpi_scratch_mark){ chunk->bytes, chunk->size, &chunk->next };
	return true;
}

void *kmpi_scratch_take(struct kmpi_context *context, struct kmpi_scratch *scratch, size_t size)
{
	struct kmpi_scratch_mark *mark = &scratch->mark;
	void *taken;

	size = (size + KMPI_CACHE_LINE - 1) / KMPI_CACHE_LINE * KMPI_CACHE_LINE;
	if (size > mark->room &&
	    !add_chunk(context, mark, size < MIN_CHUNK_BYTES ? MIN_CHUNK_BYTES : size))
		return NULL;
	taken = mark->next;
	mark->next += size;
	mark->room -= size;
	return taken;
}

static void trim_spares(void)
{
	size_t kept_bytes = 0, kept = 0;

	for (struct kmpi_scratch_chunk **link = &spares; *link;) {
		struct kmpi_scratch_chunk *chunk = *link;

		if (kept < MAX_SPARES && kept_bytes + chunk->size <= MAX_SPARE_BYTES) {
			kept++;
			kept_bytes += chunk->size;
			link = &chunk->next;
		} else {
			*link = chunk->next;
			free(chunk);
		}
	}
}

void kmpi_scratch_exit(struct kmpi_context *context, struct kmpi_scratch *scratch)
{
	struct kmpi_scratch_chunk **last = &scratch->chunks;

	if (!*last)
		return;
	while (*last)
		last = &(*last)->next;
	kmpi_enter(context);
	*last = spares;
	spares = scratch->chunks;
	trim_spares();
	kmpi_leave(context);
}
