/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The shared-memory link's layout and parts.
 *
 * Each direction of a pair has a ring of one-line cells. The sender fills a cell, and any piece
 * of its pool that the cell names, then releases the cell's stamp; the receiver acquires the
 * stamp. The receiver releases `consumed` when it has copied the bytes out; the sender acquires
 * it before it reuses cells or pieces.
 *
 * A pair also has one baton, a cell that the two ends use in turn: reading it gives the right
 * to write it. The line is then in the cache of whoever answers, so a short reply crosses between
 * the cores once, where a ring's cell must first be fetched back. Its stamp tells which cell of
 * the ring it precedes, and its `writer` is what is released and acquired. While messages cross
 * each other it only puts the two ends out of step, and its holder keeps it.
 *
 * After publishing, a sender reads `is_polled` and `sleep` with no fence, so it can miss a change
 * that races with it. Therefore a ring is still polled for one sweep after `is_polled` is
 * cleared, and every sleep has a timeout.
 */
#ifndef KMPI_LINK_SHM_INTERNAL_H
#define KMPI_LINK_SHM_INTERNAL_H

#include "kmod/engine/link.h"
#include "lib/core/node.h"
#include "lib/link/shm.h"

#define KMPI_LINE __attribute__((aligned(128)))

#define KMPI_LINE_BYTES 64UL
#define KMPI_SHM_CELLS 256U
#define KMPI_SHM_CELL_BYTES 56U
#define KMPI_SHM_CHUNK_BYTES 16384U
#define KMPI_SHM_CHUNKS 96U
#define KMPI_SHM_CHUNKS_PER_LINK 32U
#define KMPI_SHM_RESERVE_BYTES 8192U
#define KMPI_SHM_PULLS 4U
#define KMPI_SHM_PULL_LIMIT KMPI_KIB(64)

enum kmpi_cell_kind {
	KMPI_CELL_BYTES, /* `used` bytes of the stream */
	KMPI_CELL_POOL, /* the same, and then a piece of the sender's pool */
	KMPI_CELL_RESERVE, /* or of the ring's own reserve */
	KMPI_CELL_BATON, /* or the bytes that go with the baton */
	KMPI_CELL_HELP, /* no part of the stream: asks for help with a pull */
};

struct kmpi_help {
	u64 source, destination, length;
	u32 step, generation;
};

struct kmpi_cell {
	u32 stamp; /* its position in the ring's history, plus one */
	u8 kind;
	u8 used; /* for help, the pull's index */
	u8 seen; /* how many cells its writer had read */
	u8 writer; /* of a baton: which end */
	union {
		u8 bytes[KMPI_SHM_CELL_BYTES];
		struct kmpi_header header;
		struct {
			u8 header[KMPI_LONG_HEADER];
			u32 offset, size;
		} piece;
		struct kmpi_help help;
	};
} __attribute__((aligned(64)));

/* The receiver takes steps from the front of a message, and the sender from its back. */
struct kmpi_shared_pull {
	u64 claims; /* generation << 32 | front << 16 | back */
	u32 helped; /* steps that the sender has finished */
	u32 has_failed;
} KMPI_LINE;

struct kmpi_baton {
	struct kmpi_cell cell;
	u8 payload[KMPI_SHM_CHUNK_BYTES];
};

struct kmpi_channel {
	u32 consumed KMPI_LINE;
	u32 is_polled KMPI_LINE; /* or else the sender rings the doorbell */
	u32 cannot_pull;
	u32 sender_waits KMPI_LINE;
	struct kmpi_shared_pull pulls[KMPI_SHM_PULLS];
	alignas(4096) struct kmpi_cell cells[KMPI_SHM_CELLS];
	u8 reserve[KMPI_SHM_RESERVE_BYTES];
	struct kmpi_baton baton; /* only in the channel from the lower slot, which starts with it */
};

struct kmpi_mailbox {
	u32 sleep KMPI_LINE;
	u32 is_waiting KMPI_LINE; /* a hint */
	u64 rung KMPI_LINE; /* a bit for each word of the doorbell */
	u64 doorbell[KMPI_MAX_LOCAL_RANKS / 64] KMPI_LINE;
};

struct kmpi_pull {
	struct kmpi_work *work;
	struct kmpi_help job;
	u32 steps;
	int error;
};

/* Where a sender puts payload that does not fit in its cell. */
struct kmpi_piece {
	u8 *room;
	u32 offset, size;
	enum kmpi_cell_kind kind;
};

struct kmpi_chunk_use {
	u32 chunk, last_cell;
};

struct kmpi_shm_link {
	struct kmpi_shm *shm;
	struct kmpi_link *link;
	struct kmpi_channel *in, *out;
	struct kmpi_mailbox *mailbox; /* the peer's */
	const u8 *pool; /* the peer's */
	struct kmpi_baton *baton;
	u32 head; /* the next cell to read */
	u32 tail, consumed; /* the next cell to write, and how far the peer is known to have read */
	u32 slot;
	u8 cells_read, cells_written; /* batons included */
	u8 own_end, peer_end;
	bool takes_turns; /* the last cell read was an answer to the last one written */
	bool has_baton, is_hot, was_active, is_blocked;
	u8 pulls_open, helps_open; /* a bit for each */

	struct kmpi_frame *frame; /* partly written */
	u32 frame_sent;
	bool header_is_sent;

	struct kmpi_chunk_use chunks[KMPI_SHM_CHUNKS_PER_LINK]; /* a queue, oldest first */
	u32 first_chunk, end_chunk;
	u32 chunk_used; /* bytes, of the newest */
	u32 reserve_cells[2], reserve_turn; /* each half is free once the peer has read this far */
	struct kmpi_list holding;

	struct kmpi_pull pulls[KMPI_SHM_PULLS];
	struct kmpi_help helps[KMPI_SHM_PULLS];
	struct kmpi_list pulls_waiting;
	u32 generation;
	bool cannot_help;

	pid_t pid; /* 0 when its memory is out of reach */
	struct kmpi_watch lifeline;
};

struct kmpi_shm {
	struct kmpi_context *context;
	struct kmpi_mailbox *mailbox;
	struct kmpi_shm_link **hot;
	u32 hot_count;
	u32 slot, count;
	u64 swept_ns;
	struct kmpi_shm_link **links; /* by slot */

	u8 *pool;
	u32 free_count;
	u16 free_chunks[KMPI_SHM_CHUNKS];
	struct kmpi_list holders; /* links that have chunks */

	u8 *memory;
	size_t memory_bytes;
	int lifeline; /* never accepts: those who connect see it close */
	struct kmpi_watch alarm;
};

/* shm.c */
void kmpi_shm_heat(struct kmpi_shm_link *link);
void kmpi_shm_ring_doorbell(struct kmpi_shm_link *link);
void kmpi_shm_sound_alarm(struct kmpi_shm *shm, struct kmpi_mailbox *mailbox, u32 slot);

/* `level` is the deepest sleep that the news is worth ending. */
static inline void kmpi_shm_wake(struct kmpi_shm_link *link, enum kmpi_sleep level)
{
	if (unlikely(kmpi_peek(&link->mailbox->sleep) >= level))
		kmpi_shm_sound_alarm(link->shm, link->mailbox, link->slot);
}

static inline struct kmpi_cell *kmpi_shm_cell(struct kmpi_channel *channel, u32 position)
{
	return &channel->cells[position % KMPI_SHM_CELLS];
}

/* shm_write.c */
bool kmpi_shm_inject(struct kmpi_link *link, const struct kmpi_envelope *envelope,
		     const struct kmpi_buffer *payload);
void kmpi_shm_transmit(struct kmpi_link *link);
bool kmpi_shm_ask_for_help(struct kmpi_shm_link *link, u32 index);

/* shm_read.c */
void kmpi_shm_note_turns(struct kmpi_shm_link *link, bool takes_turns);
/* Reads from `cell`, the next, until there is none or enough for now. Returns the cells read. */
int kmpi_shm_read(struct kmpi_shm_link *link, const struct kmpi_cell *cell);

/* The ring is looked at first, so that a baton which precedes its cell is seen too. */
static inline const struct kmpi_cell *kmpi_shm_next_cell(const struct kmpi_shm_link *link)
{
	const struct kmpi_cell *cell = kmpi_shm_cell(link->in, link->head);
	const struct kmpi_cell *baton = &link->baton->cell;
	u32 stamp = kmpi_acquire(&cell->stamp);

	if (!link->has_baton && kmpi_acquire(&baton->writer) == link->peer_end &&
	    baton->stamp == link->head)
		return baton;
	return stamp == link->head + 1 ? cell : NULL;
}

/* shm_pool.c */
void kmpi_shm_pool_init(struct kmpi_shm *shm);
/* Finds room for the next cell's piece, of at most a chunk. It may reduce the piece's size. */
bool kmpi_shm_pool_take(struct kmpi_shm_link *link, struct kmpi_piece *piece);
bool kmpi_shm_pool_take_whole(struct kmpi_shm_link *link, struct kmpi_piece *piece);
void kmpi_shm_pool_release(struct kmpi_shm_link *link);

/* shm_pull.c */
void kmpi_shm_pull(struct kmpi_link *link, struct kmpi_work *work);
/* Copies one step of a pull, this rank's own first. Returns 0 when there was nothing to do. */
int kmpi_shm_pull_step(struct kmpi_shm_link *link);
void kmpi_shm_pulls_abandon(struct kmpi_shm_link *link);

#endif
