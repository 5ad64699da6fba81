// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Frames into cells. */
#include "lib/core/cpu.h"
#include "lib/link/shm_internal.h"

#define ROOM_AFTER_HEADER (KMPI_SHM_CELL_BYTES - KMPI_SHORT_HEADER)
/* A burst runs at the speed of its stores, so the lines of the next few are fetched together. */
#define LINES_AHEAD 3
#define SHORT_PIECE_BYTES 128
/* Below this, the string move takes longer to start than it saves. */
#define OVERWRITE_BYTES 512

static inline struct kmpi_cell *free_cell(struct kmpi_shm_link *link)
{
	if (unlikely(link->tail - link->consumed == KMPI_SHM_CELLS)) {
		link->consumed = kmpi_acquire(&link->out->consumed);
		if (link->tail - link->consumed == KMPI_SHM_CELLS)
			return NULL;
	}
	return kmpi_shm_cell(link->out, link->tail);
}

static inline void announce(struct kmpi_shm_link *link, enum kmpi_sleep wakes)
{
	link->cells_written++;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	if (unlikely(!kmpi_peek(&link->out->is_polled)))
		kmpi_shm_ring_doorbell(link);
	kmpi_shm_wake(link, wakes);
}

static inline void publish(struct kmpi_shm_link *link, struct kmpi_cell *cell,
			   enum kmpi_sleep wakes)
{
	cell->seen = link->cells_read;
	kmpi_release(&cell->stamp, ++link->tail);
	kmpi_cpu_claim_line(kmpi_shm_cell(link->out, link->tail + LINES_AHEAD));
	announce(link, wakes);
}

/* Packing straight into lines that the receiver has would fetch each of them first. */
static noinline void fill_from_layout(u8 *room, const struct kmpi_buffer *payload, u64 offset,
				      u32 size)
{
	alignas(64) u8 packed[KMPI_SHM_CHUNK_BYTES];

	kmpi_buffer_read(payload, offset, packed, size);
	kmpi_cpu_overwrite(room, packed, size);
}

static void fill(u8 *room, const struct kmpi_buffer *payload, u64 offset, u32 size)
{
	if (size < OVERWRITE_BYTES)
		kmpi_buffer_read(payload, offset, room, size);
	else if (payload->local)
		kmpi_cpu_overwrite(room, payload->local + offset, size);
	else if (payload->layout)
		fill_from_layout(room, payload, offset, size);
	else
		kmpi_cpu_overwrite(room, (const u8 *)(uintptr_t)payload->address + offset, size);
}

static inline void name_piece(struct kmpi_cell *cell, struct kmpi_piece piece)
{
	cell->kind = piece.kind;
	cell->piece.offset = piece.offset;
	cell->piece.size = piece.size;
}

/* The payload is copied before the cell is touched, since the receiver may be polling that line. */
static noinline bool write_piece(struct kmpi_shm_link *link, struct kmpi_cell *cell,
				 const struct kmpi_buffer *payload)
{
	struct kmpi_piece piece = { .room = link->baton->payload,
				    .size = payload->size,
				    .kind = KMPI_CELL_BATON };

	if (payload->size > KMPI_SHM_CHUNK_BYTES ||
	    (cell != &link->baton->cell && !kmpi_shm_pool_take_whole(link, &piece)))
		return false;
	fill(piece.room, payload, 0, piece.size);
	if (piece.kind == KMPI_CELL_POOL && piece.size <= SHORT_PIECE_BYTES)
		for (u32 at = 0; at < piece.size; at += KMPI_LINE_BYTES)
			kmpi_cpu_claim_line(piece.room + at + (LINES_AHEAD + 1) * KMPI_LINE_BYTES);
	name_piece(cell, piece);
	cell->used = KMPI_SHORT_HEADER;
	return true;
}

static inline void pass_baton(struct kmpi_shm_link *link, struct kmpi_cell *baton)
{
	baton->stamp = link->tail;
	baton->seen = link->cells_read;
	kmpi_release(&baton->writer, link->own_end);
	link->has_baton = false;
	announce(link, KMPI_SLEEP_LIGHT);
}

bool kmpi_shm_inject(struct kmpi_link *engine_link, const struct kmpi_envelope *envelope,
		     const struct kmpi_buffer *payload)
{
	struct kmpi_shm_link *link = engine_link->transport;
	struct kmpi_cell *cell =
		link->has_baton && link->takes_turns ? &link->baton->cell : free_cell(link);
	u64 size = payload->size;

	if (unlikely(link->frame || !cell))
		return false;
	if (size <= ROOM_AFTER_HEADER) {
		kmpi_buffer_read(payload, 0, cell->bytes + KMPI_SHORT_HEADER, size);
		cell->kind = KMPI_CELL_BYTES;
		cell->used = KMPI_SHORT_HEADER + size;
	} else if (!write_piece(link, cell, payload)) {
		return false;
	}
	kmpi_header_eager(&cell->header, envelope, size);
	if (cell == &link->baton->cell)
		pass_baton(link, cell);
	else
		publish(link, cell, KMPI_SLEEP_LIGHT);
	return true;
}

/* Fills a cell with the frame's next bytes, or with the name of the piece that holds them. */
static bool write_cell(struct kmpi_shm_link *link, struct kmpi_cell *cell)
{
	const struct kmpi_frame *frame = link->frame;
	u32 header_size = link->header_is_sent ? 0 : kmpi_header_size(&frame->header);
	struct kmpi_piece piece = {
		.room = cell->bytes + header_size,
		.size = min(kmpi_header_payload(&frame->header) - link->frame_sent,
			    KMPI_SHM_CHUNK_BYTES),
		.kind = KMPI_CELL_BYTES,
	};

	if (header_size + piece.size > KMPI_SHM_CELL_BYTES && !kmpi_shm_pool_take(link, &piece))
		return false;
	fill(piece.room, &frame->payload, frame->offset + link->frame_sent, piece.size);
	kmpi_copy(cell->bytes, &frame->header, header_size);
	cell->kind = piece.kind;
	cell->used = header_size;
	if (piece.kind == KMPI_CELL_BYTES)
		cell->used += piece.size;
	else
		name_piece(cell, piece);
	link->header_is_sent = true;
	link->frame_sent += piece.size;
	return true;
}

/* Returns false when the ring or the pool is full. */
static bool write_frame(struct kmpi_shm_link *link)
{
	const struct kmpi_header *header = &link->frame->header;
	bool is_awaited = header->type != KMPI_FRAME_EAGER && header->type != KMPI_FRAME_CREDIT;

	do {
		struct kmpi_cell *cell = free_cell(link);

		if (!cell || !write_cell(link, cell))
			return false;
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
