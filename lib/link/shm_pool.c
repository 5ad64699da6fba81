// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Room for payloads that do not fit in cells. All of a rank's links share one pool of chunks, so
 * memory does not grow with peers. Each ring also has a small reserve, so that a stopped peer
 * that holds chunks cannot hold up the others.
 */
#include "lib/link/shm_internal.h"

#define PIECE_ALIGNMENT 64U
#define RESERVE_HALF (KMPI_SHM_RESERVE_BYTES / 2)

void kmpi_shm_pool_init(struct kmpi_shm *shm)
{
	kmpi_list_init(&shm->holders);
	for (u32 chunk = KMPI_SHM_CHUNKS; chunk--;)
		shm->free_chunks[shm->free_count++] = chunk;
}

static struct kmpi_chunk_use *use_at(struct kmpi_shm_link *link, u32 position)
{
	return &link->chunks[position % KMPI_SHM_CHUNKS_PER_LINK];
}

static bool has_read(const struct kmpi_shm_link *link, u32 cells)
{
	return link->tail - cells >= link->tail - link->consumed;
}

static void reclaim(struct kmpi_shm_link *link)
{
	struct kmpi_shm *shm = link->shm;

	link->consumed = kmpi_acquire(&link->out->consumed);
	while (link->first_chunk != link->end_chunk &&
	       has_read(link, use_at(link, link->first_chunk)->last_cell + 1))
		shm->free_chunks[shm->free_count++] = use_at(link, link->first_chunk++)->chunk;
	if (link->first_chunk == link->end_chunk)
		kmpi_list_remove(&link->holding);
}

/* Chunks that a peer which is still alive has yet to read are never used again. */
void kmpi_shm_pool_release(struct kmpi_shm_link *link)
{
	struct kmpi_shm *shm = link->shm;

	reclaim(link);
	while (link->link->error == -ECONNRESET && link->first_chunk != link->end_chunk)
		shm->free_chunks[shm->free_count++] = use_at(link, link->first_chunk++)->chunk;
	kmpi_list_remove(&link->holding);
}

/* A link that is waiting for room learns here that it has some, and would not see it again. */
static void reclaim_from_all(struct kmpi_shm *shm, const struct kmpi_shm_link *asker)
{
	kmpi_list_for_each(entry, &shm->holders) {
		struct kmpi_shm_link *link = container_of(entry, struct kmpi_shm_link, holding);

		if (link == asker || !link->is_blocked)
			reclaim(link);
	}
}

static bool add_chunk(struct kmpi_shm_link *link)
{
	struct kmpi_shm *shm = link->shm;

	if (link->end_chunk - link->first_chunk >= KMPI_SHM_CHUNKS_PER_LINK / 2)
		reclaim(link);
	if (!shm->free_count)
		reclaim_from_all(shm, link);
	if (!shm->free_count || link->end_chunk - link->first_chunk == KMPI_SHM_CHUNKS_PER_LINK)
		return false;
	if (kmpi_list_is_empty(&link->holding))
		kmpi_list_append(&shm->holders, &link->holding);
	use_at(link, link->end_chunk++)->chunk = shm->free_chunks[--shm->free_count];
	link->chunk_used = 0;
	return true;
}

u8 *kmpi_shm_pool_take_whole(struct kmpi_shm_link *link, struct kmpi_cell *cell, u32 size)
{
	struct kmpi_chunk_use *newest;
	u32 offset;

	if ((link->first_chunk == link->end_chunk ||
	     link->chunk_used + size > KMPI_SHM_CHUNK_BYTES) &&
	    !add_chunk(link))
		return NULL;
	newest = use_at(link, link->end_chunk - 1);
	newest->last_cell = link->tail;
	offset = newest->chunk * KMPI_SHM_CHUNK_BYTES + link->chunk_used;
	link->chunk_used += (size + PIECE_ALIGNMENT - 1) & ~(PIECE_ALIGNMENT - 1);
	cell->kind = KMPI_CELL_POOL;
	cell->piece.offset = offset;
	cell->piece.size = size;
	return link->shm->pool + offset;
}

u8 *kmpi_shm_pool_take(struct kmpi_shm_link *link, struct kmpi_cell *cell, u32 *size)
{
	u8 *room = kmpi_shm_pool_take_whole(link, cell, *size);
	u32 half = link->reserve_turn % 2;

	if (room || link->first_chunk != link->end_chunk)
		return room;
	link->consumed = kmpi_acquire(&link->out->consumed);
	if (!has_read(link, link->reserve_cells[half]))
		return NULL;
	link->reserve_cells[half] = link->tail + 1;
	link->reserve_turn++;
	*size = min(*size, RESERVE_HALF);
	cell->kind = KMPI_CELL_RESERVE;
	cell->piece.offset = half * RESERVE_HALF;
	cell->piece.size = *size;
	return link->out->reserve + cell->piece.offset;
}
