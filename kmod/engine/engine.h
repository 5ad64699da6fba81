/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The engine as its host sees it: the module, the library or a test.
 *
 * The engine has no lock and no timer. Its host lets one caller in at a time, and does not call
 * it from a hook of host.h. It checks every operation and every frame. Calls only queue frames
 * and note failures; kmpi_engine_flush() acts on them.
 */
#ifndef KMPI_ENGINE_ENGINE_H
#define KMPI_ENGINE_ENGINE_H

#include "buffer.h"
#include "pool.h"
#include "table.h"
#include "uapi/ops.h"
#include "uapi/stats.h"
#include "uapi/tunables.h"
#include "wire.h"

/* Matching classes: which fields of the key are wildcards. */
#define KMPI_CLASS_ANY_SOURCE 1
#define KMPI_CLASS_ANY_TAG 2
#define KMPI_CLASS_COUNT 4

/* Payloads up to this size need no allocation of their own. */
#define KMPI_SMALL_PAYLOAD 64

struct kmpi_link;
struct kmpi_peer;
struct kmpi_window;

/* An operation in progress. The host owns the memory, and fills the first three fields. */
struct kmpi_work {
	struct kmpi_op op;
	struct kmpi_buffer buffer;
	/*
	 * NULL, or a word shared with the other engine, where this receive or probe is posted too.
	 * Whoever changes it from `claim_value`, an even number, to the next has the receive.
	 */
	u64 *claim;
	struct kmpi_result result;

	u8 state;
	u8 next_frame;
	bool is_internal : 1;
	bool is_inbound : 1;
	bool wants_cancel : 1;
	u32 holds;
	u64 stamp; /* posting order; 0 until it is in the table */
	struct kmpi_list queue; /* posted receives, the peer's outbox, or its streams */
	struct kmpi_node node; /* in the table of posted receives, or that of handles */

	u64 claim_value;
	struct kmpi_peer *peer;
	struct kmpi_list transfer;
	u32 handle, remote_handle;
	u64 moved, length; /* bytes so far and in all */
	union {
		u64 remote_address;
		struct kmpi_message *fetched; /* what an internal receive reads ahead */
	};
	struct kmpi_window *window;
};

/* A message that came before its receive. */
struct kmpi_message {
	struct kmpi_list order;
	struct kmpi_peer *peer;
	struct kmpi_work *receiver; /* matched while its payload was still coming */
	u8 *payload;
	u64 length;
	u32 size; /* of the payload here */
	u32 remote_handle;
	s32 error;
	bool is_offer;
	bool is_taken;
	bool is_arriving;
	bool is_charged;
	bool is_fetched;
	u8 classes; /* those whose node is in the table */
	u8 small[KMPI_SMALL_PAYLOAD / 2];
	struct kmpi_node nodes[KMPI_CLASS_COUNT];
	struct kmpi_node named; /* among the handles: by the sender's, or once taken by ours */
	u64 remote_address;
	struct kmpi_list starved; /* of an offer */
};

enum kmpi_peer_state {
	KMPI_PEER_OPEN,
	KMPI_PEER_DOOMED, /* to be torn down by the next flush */
	KMPI_PEER_GONE,
};

struct kmpi_peer {
	struct kmpi_engine *engine;
	s32 rank;
	u8 state;
	u8 farewell; /* which steps of closing have happened */
	bool asked_for_bulk, refused_put, lacks_frames, credit_is_due, needs_recovery;
	u8 protocol_errors;
	s32 error;

	/* Sending */
	u32 frames; /* queued or retained */
	s64 credit;
	struct kmpi_link *lead; /* the one link that may hold ordered frames */
	struct kmpi_link *best; /* the live link that should */
	struct kmpi_list ordered; /* frames */
	struct kmpi_list outbox; /* works that wait for a frame */
	struct kmpi_list streams; /* works with fragments to send */
	struct kmpi_list replays; /* fragments from dead links */
	u64 stream_bytes;

	/* Receiving */
	u64 allowance; /* all the credit that it has been promised */
	u64 held; /* of which unexpected messages use this much */
	u64 owed; /* and this much is still to be returned */
	u32 envelopes;
	struct kmpi_list starved; /* offers that may be read ahead, oldest first */
	struct kmpi_work *arriving_work; /* where the current message's payload goes: a receive, */
	struct kmpi_message *arriving_message; /* or this. Both outlive a link's death */
	struct kmpi_link *arriving_link;
	u32 arriving_size;

	struct kmpi_list transfers; /* every work that waits on this peer, but posted receives */
	u32 sends_open, receives_open;
	struct kmpi_list closers; /* of kmpi_work.queue */

	struct kmpi_list links; /* live */
	struct kmpi_list fenced;
	u32 link_count, fenced_count, failovers;
	u64 report_stamp;
	u32 forgotten[2]; /* by their low bit, ids below these are no longer among the fenced */
	u32 bulk_links, bulk_priority;

	struct kmpi_list dirty;
	struct kmpi_list all;
};

struct kmpi_engine {
	struct kmpi_table posted, unexpected, handles;
	u64 secret[2];
	u64 last_stamp;
	struct kmpi_list *last_filed; /* posted receives after this one are not in the table */
	u32 unfiled_count;
	u32 posted_count[KMPI_CLASS_COUNT]; /* of those that are */
	u32 unexpected_count;
	u32 unexpected_by_comm[64]; /* by the id's low bits, to spare most searches */
	u8 classes; /* those under which unexpected messages can be found */
	struct kmpi_list posted_order; /* of kmpi_work.queue, oldest first */
	struct kmpi_list unexpected_order; /* of kmpi_message.order, oldest first */
	struct kmpi_list taken;
	struct kmpi_list dirty; /* peers that the next flush visits */
	struct kmpi_list windows;
	struct kmpi_list peer_list; /* of kmpi_peer.all */
	struct kmpi_peer **peers;
	u32 ranks;
	u32 next_handle;
	u64 base_credit, spare_credit, copied_bytes, fetched_bytes;
	bool is_short_of_memory; /* something waits for a tick to try again */
	struct kmpi_pool frames, messages, works;
	struct kmpi_tunables tunables;
	struct kmpi_stats stats;
};

/* `tunables` are in range. `secret` is random, and keys the hash. */
int kmpi_engine_init(struct kmpi_engine *engine, u32 ranks, const struct kmpi_tunables *tunables,
		     const u64 secret[2]);
/* Closes every link and completes every work with an error. Touches no application memory. */
void kmpi_engine_exit(struct kmpi_engine *engine);

/* Starts an operation. kmpi_host_complete() ends it exactly once, perhaps within this call. */
void kmpi_engine_submit(struct kmpi_engine *engine, struct kmpi_work *work);
/* `work` has not completed. It will, with -ECANCELED if it could still be withdrawn. */
void kmpi_engine_cancel(struct kmpi_engine *engine, struct kmpi_work *work);
/*
 * A standard send that is over at once, and so needs no work. Returns -EAGAIN, having done
 * nothing, when this message must be submitted instead.
 */
int kmpi_engine_send_now(struct kmpi_engine *engine, s32 rank, const struct kmpi_envelope *envelope,
			 const struct kmpi_buffer *buffer);
/* Whether an eager send to this valid rank lacks credit, or would queue behind earlier ones. */
bool kmpi_engine_is_held_up(const struct kmpi_engine *engine, s32 rank, u64 size);

/* Lets links transmit, closes those that failed, and tears down peers. It may sleep. */
void kmpi_engine_flush(struct kmpi_engine *engine);
/* Call every 100 ms or so: sends lazy acks, and retries what lacked memory. */
void kmpi_engine_tick(struct kmpi_engine *engine);

static inline bool kmpi_engine_needs_flush(const struct kmpi_engine *engine)
{
	return !kmpi_list_is_empty(&engine->dirty);
}

/* Gives a peer up: at the next flush, all that needs it completes with -EHOSTUNREACH. */
void kmpi_peer_fail(struct kmpi_peer *peer, int error);

/* The envelope of an unexpected message. */
struct kmpi_envelope kmpi_message_envelope(const struct kmpi_message *message);

/* What an atomic operation leaves in a word of `width` bytes that held `old`. */
u64 kmpi_atomic_apply(const struct kmpi_op *op, u64 old);

#endif
