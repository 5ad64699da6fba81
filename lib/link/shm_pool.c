// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Room for payloads that do not fit in cells. All of a rank's links share one pool of chunks, so
 * memory does not grow with peers. Each ring also has a small reserve, so that a stopped peer
 * that holds chunks cannot hold up the others.
 */
#include "lib/link/shm_internal.h"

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

bool kmpi_shm_pool_take_whole(struct kmpi_shm_link *link, struct kmpi_piece *piece)
{
	struct kmpi_chunk_use *newest;

	if ((link->first_chunk == link->end_chunk ||
	     link->chunk_used + piece->size > KMPI_SHM_CHUNK_BYTES) &&
	    !add_chunk(link))
		return false;
	newest = use_at(link, link->end_chunk - 1);
	newest->last_cell = link->tail;
	piece->kind = KMPI_CELL_POOL;
	piece->offset = newest->chunk * KMPI_SHM_CHUNK_BYTES + link->chunk_used;
	piece->room = link->shm->pool + piece->offset;
	link->chunk_used += (piece->size + KMPI_LINE_BYTES - 1) & ~(KMPI_LINE_BYTES - 1);
	return true;
}

static bool take_reserve(struct kmpi_shm_link *link, struct kmpi_piece *piece)
{
	u32 half = link->reserve_turn % 2;

	link->consumed = kmpi_acquire(&link->out->consumed);
	if (!has_read(link, link->reserve_cells[half]))
		return false;
	link->reserve_cells[half] = link->tail + 1;
	link->reserve_turn++;
	piece->kind = KMPI_CELL_RESERVE;
	piece->offset = half * RESERVE_HALF;
	piece->size = min(piece->size, RESERVE_HALF);
	piece->room = link->out->reserve + piece->offset;
	return true;
}

bool kmpi_shm_pool_take(struct kmpi_shm_link *link, struct kmpi_piece *piece)
{
	return kmpi_shm_pool_take_whole(link, piece) ||
	       (link->first_chunk == link->end_chunk && take_reserve(link, piece));
}
