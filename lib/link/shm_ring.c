// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Frames through a ring of cells. The receiver copies one piece while the sender writes the next. */
#include "lib/link/shm_internal.h"

#define ROOM_AFTER_HEADER (KMPI_SHM_CELL_BYTES - KMPI_SHORT_HEADER)
#define CELLS_PER_READ 64

static inline struct kmpi_cell *free_cell(struct kmpi_shm_link *link)
{
	if (unlikely(link->tail - link->consumed == KMPI_SHM_CELLS)) {
		link->consumed = kmpi_acquire(&link->out->consumed);
		if (link->tail - link->consumed == KMPI_SHM_CELLS)
			return NULL;
	}
	return &link->out->cells[link->tail % KMPI_SHM_CELLS];
}

static inline void publish(struct kmpi_shm_link *link, struct kmpi_cell *cell,
			   enum kmpi_sleep wakes)
{
	kmpi_release(&cell->stamp, ++link->tail);
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	if (unlikely(!kmpi_peek(&link->out->is_polled)))
		kmpi_shm_ring_doorbell(link);
	kmpi_shm_wake(link, wakes);
}

/* The payload is copied before the cell is touched, since the receiver may be polling that line. */
static noinline bool inject_through_pool(struct kmpi_shm_link *link, struct kmpi_cell *cell,
					 const struct kmpi_envelope *envelope,
					 const struct kmpi_buffer *payload)
{
	struct kmpi_cell draft;
	u8 *room;

	if (payload->size > KMPI_SHM_CHUNK_BYTES)
		return false;
	room = kmpi_shm_pool_take_whole(link, &draft, payload->size);
	if (!room)
		return false;
	kmpi_buffer_read(payload, 0, room, payload->size);
	cell->kind = draft.kind;
	cell->piece.offset = draft.piece.offset;
	cell->piece.size = draft.piece.size;
	cell->used = KMPI_SHORT_HEADER;
	kmpi_header_eager(&cell->header, envelope, payload->size);
	publish(link, cell, KMPI_SLEEP_LIGHT);
	return true;
}

bool kmpi_shm_inject(struct kmpi_link *engine_link, const struct kmpi_envelope *envelope,
		     const struct kmpi_buffer *payload)
{
	struct kmpi_shm_link *link = engine_link->transport;
	struct kmpi_cell *cell = likely(!link->frame) ? free_cell(link) : NULL;
	u64 size = payload->size;

	if (unlikely(!cell))
		return false;
	if (size > ROOM_AFTER_HEADER)
		return inject_through_pool(link, cell, envelope, payload);
	kmpi_buffer_read(payload, 0, cell->bytes + KMPI_SHORT_HEADER, size);
	kmpi_header_eager(&cell->header, envelope, size);
	cell->kind = KMPI_CELL_BYTES;
	cell->used = KMPI_SHORT_HEADER + size;
	publish(link, cell, KMPI_SLEEP_LIGHT);
	return true;
}

/* Drafts the frame's next cell, and copies the piece that it names. */
static bool draft_cell(struct kmpi_shm_link *link, struct kmpi_cell *draft)
{
	const struct kmpi_frame *frame = link->frame;
	u32 header_size = link->header_is_sent ? 0 : kmpi_header_size(&frame->header);
	u32 size =
		min(kmpi_header_payload(&frame->header) - link->frame_sent, KMPI_SHM_CHUNK_BYTES);
	u8 *room = draft->bytes + header_size;

	draft->kind = KMPI_CELL_BYTES;
	draft->used = header_size;
	if (header_size + size <= KMPI_SHM_CELL_BYTES)
		draft->used += size;
	else
		room = kmpi_shm_pool_take(link, draft, &size);
	if (!room)
		return false;
	memcpy(draft->bytes, &frame->header, header_size);
	kmpi_buffer_read(&frame->payload, frame->offset + link->frame_sent, room, size);
	link->header_is_sent = true;
	link->frame_sent += size;
	return true;
}

/* Returns false when the ring or the pool is full. */
static bool write_frame(struct kmpi_shm_link *link)
{
	const struct kmpi_header *header = &link->frame->header;
	bool is_awaited = header->type != KMPI_FRAME_EAGER && header->type != KMPI_FRAME_CREDIT;

	do {
		struct kmpi_cell *cell = free_cell(link), draft = { 0 };

		if (!cell || !draft_cell(link, &draft))
			return false;
		memcpy(cell->bytes, draft.bytes, sizeof(cell->bytes));
		cell->kind = draft.kind;
		cell->used = draft.used;
		publish(link, cell, is_awaited ? KMPI_SLEEP_DEEP : KMPI_SLEEP_LIGHT);
	} while (link->frame_sent < kmpi_header_payload(header));
	return true;
}

static void set_blocked(struct kmpi_shm_link *link, bool is_blocked)
{
	if (link->is_blocked != is_blocked)
		kmpi_poke(&link->out->sender_waits, is_blocked);
	link->is_blocked = is_blocked;
	if (!is_blocked)
		return;
	kmpi_shm_heat(link);
	kmpi_shm_wake(link, KMPI_SLEEP_DEEP);
}

void kmpi_shm_transmit(struct kmpi_link *engine_link)
{
	struct kmpi_shm_link *link = engine_link->transport;

	if (unlikely(kmpi_peek(&link->out->cannot_pull)))
		engine_link->pull_limit = U64_MAX;
	for (;;) {
		if (!link->frame) {
			link->frame = kmpi_link_next(engine_link);
			link->frame_sent = 0;
			link->header_is_sent = false;
		}
		if (!link->frame || !write_frame(link))
			break;
		kmpi_link_sent(engine_link, link->frame);
		link->frame = NULL;
	}
	set_blocked(link, link->frame);
}

bool kmpi_shm_ask_for_help(struct kmpi_shm_link *link, u32 index)
{
	struct kmpi_cell *cell = free_cell(link);

	if (!cell)
		return false;
	cell->kind = KMPI_CELL_HELP;
	cell->used = index;
	cell->help = link->pulls[index].job;
	publish(link, cell, KMPI_SLEEP_DEEP);
	return true;
}

static noinline void feed(struct kmpi_shm_link *link, const u8 *bytes, u32 size)
{
	if (unlikely(kmpi_link_feed(link->link, bytes, size) != size))
		kmpi_link_fail(link->link, -ENOMEM);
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
		payload = (cell->kind == KMPI_CELL_POOL ? link->pool : link->in->reserve) +
			  cell->piece.offset;
		size = cell->piece.size;
		__builtin_prefetch(payload);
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
int kmpi_shm_read(struct kmpi_shm_link *link)
{
	const struct kmpi_engine *engine = &link->shm->context->engine;
	bool had_receives = !kmpi_list_is_empty(&engine->posted_order);
	int count = 0;

	do {
		read_cell(link, &link->in->cells[link->head % KMPI_SHM_CELLS]);
		kmpi_release(&link->in->consumed, ++link->head);
	} while (++count < CELLS_PER_READ &&
		 !(had_receives && kmpi_list_is_empty(&engine->posted_order)) &&
		 kmpi_shm_has_cell(link));
	link->was_active = true;
	if (unlikely(kmpi_peek(&link->in->sender_waits)))
		kmpi_shm_wake(link, KMPI_SLEEP_DEEP);
	return count;
}
