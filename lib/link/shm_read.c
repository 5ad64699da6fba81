// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Cells into frames. The receiver copies one piece while the sender writes the next. */
#include "lib/link/shm_internal.h"

#define CELLS_PER_READ 64
/* Any further, and it would take lines away from a sender that is only just ahead. */
#define CELLS_AHEAD 2
#define FIRST_BYTES_OF_PIECE 320U

/* Two plain copies beat one system call for longer, the more the two ends can overlap them. */
void kmpi_shm_note_turns(struct kmpi_shm_link *link, bool takes_turns)
{
	link->takes_turns = takes_turns;
	if (link->shm->context->is_crowded)
		link->link->eager_limit = KMPI_SHM_PULL_LIMIT;
	else
		link->link->eager_limit = takes_turns ? KMPI_KIB(240) : KMPI_KIB(96);
}

static noinline void feed(struct kmpi_shm_link *link, const u8 *bytes, u32 size)
{
	if (unlikely(kmpi_link_feed(link->link, bytes, size) != size))
		kmpi_link_fail(link->link, -ENOMEM);
}

static inline const u8 *piece_of(const struct kmpi_shm_link *link, const struct kmpi_cell *cell)
{
	if (cell->kind == KMPI_CELL_BATON)
		return link->baton->payload;
	return (cell->kind == KMPI_CELL_POOL ? link->pool : link->in->reserve) + cell->piece.offset;
}

static inline void read_cell(struct kmpi_shm_link *link, const struct kmpi_cell *cell)
{
	const u8 *payload = cell->bytes + KMPI_SHORT_HEADER;
	u32 size = cell->used - KMPI_SHORT_HEADER;

	if (unlikely(cell->kind == KMPI_CELL_HELP)) {
		link->helps[cell->used] = cell->help;
		link->helps_open |= !link->cannot_help << cell->used;
		return;
	}
	if (cell->kind != KMPI_CELL_BYTES) {
		payload = piece_of(link, cell);
		size = cell->piece.size;
		for (u32 at = 0; at < min(size, FIRST_BYTES_OF_PIECE); at += KMPI_LINE_BYTES)
			__builtin_prefetch(payload + at);
	}
	if (likely(kmpi_link_take_eager(link->link, &cell->header, payload, size)))
		return;
	feed(link, cell->bytes, cell->used);
	if (cell->kind != KMPI_CELL_BYTES)
		feed(link, payload, size);
}

/*
 * It stops when it has served the last posted receive. Reading on would only make unexpected
 * messages of those that the caller is about to ask for.
 */
int kmpi_shm_read(struct kmpi_shm_link *link, const struct kmpi_cell *cell)
{
	const struct kmpi_engine *engine = &link->shm->context->engine;
	bool had_receives = !kmpi_list_is_empty(&engine->posted_order);
	int count = 0;

	do {
		if (count)
			__builtin_prefetch(kmpi_shm_cell(link->in, link->head + CELLS_AHEAD));
		if (unlikely(link->takes_turns != (cell->seen == link->cells_written)))
			kmpi_shm_note_turns(link, !link->takes_turns);
		link->cells_read++;
		read_cell(link, cell);
		if (cell == &link->baton->cell)
			link->has_baton = true;
		else
			kmpi_release(&link->in->consumed, ++link->head);
	} while (++count < CELLS_PER_READ &&
		 !(had_receives && kmpi_list_is_empty(&engine->posted_order)) &&
		 (cell = kmpi_shm_next_cell(link)));
	link->was_active = true;
	if (unlikely(kmpi_peek(&link->in->sender_waits)))
		kmpi_shm_wake(link, KMPI_SLEEP_DEEP);
	return count;
}
