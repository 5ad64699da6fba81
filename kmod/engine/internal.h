/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the engine's files share. */
#ifndef KMPI_ENGINE_INTERNAL_H
#define KMPI_ENGINE_INTERNAL_H

#include "host.h"
#include "link.h"

/* What a message costs in credit beside its payload: about the memory of its envelope. */
#define KMPI_MESSAGE_OVERHEAD 384U
/* Programs rely on a standard send of up to this size completing with no receive posted. */
#define KMPI_BUFFERED_LIMIT KMPI_KIB(64)

/* work.c */

enum kmpi_work_state {
	KMPI_WORK_LOOSE, /* on no list */
	KMPI_WORK_POSTED,
	KMPI_WORK_ATTACHED, /* to a peer, as are the next two */
	KMPI_WORK_OFFERED,
	KMPI_WORK_STREAMING,
	KMPI_WORK_FINISHED, /* only frames and links still hold it */
};

enum kmpi_handle_kind {
	KMPI_HANDLE_WORK,
	KMPI_HANDLE_OFFER,
	KMPI_HANDLE_TAKEN,
	KMPI_HANDLE_WINDOW,
};

static inline struct kmpi_key kmpi_handle_key(enum kmpi_handle_kind kind, u32 rank, u64 handle)
{
	return (struct kmpi_key){ (u64)kind << 32 | rank, handle };
}

u32 kmpi_handle_insert(struct kmpi_engine *engine, struct kmpi_node *node,
		       enum kmpi_handle_kind kind, u32 rank);

static inline void kmpi_work_init(struct kmpi_work *work)
{
	work->result = (struct kmpi_result){ 0 };
	work->state = KMPI_WORK_LOOSE;
	work->is_internal = false;
	work->is_inbound = false;
	work->wants_cancel = false;
	work->holds = 1;
}

/* Makes a work from the pool one of the engine's own. */
void kmpi_work_adopt(struct kmpi_work *work, struct kmpi_peer *peer, bool is_inbound);
/* A work of the engine's own, attached to the peer. NULL without memory. */
struct kmpi_work *kmpi_work_create(struct kmpi_peer *peer);
/* The same, for an answer that the peer asked for. It counts against the peer's envelopes. */
int kmpi_work_create_reply(struct kmpi_peer *peer, const struct kmpi_header *question,
			   struct kmpi_work **reply);
void kmpi_work_attach(struct kmpi_work *work, struct kmpi_peer *peer, bool is_inbound);
/* Gives an attached work the handle by which the peer's frames find it. */
__le32 kmpi_work_name(struct kmpi_work *work);
struct kmpi_work *kmpi_work_named(struct kmpi_peer *peer, __le32 handle);
void kmpi_work_detach(struct kmpi_engine *engine, struct kmpi_work *work);
void kmpi_work_destroy(struct kmpi_engine *engine, struct kmpi_work *work);

static inline void kmpi_work_put(struct kmpi_engine *engine, struct kmpi_work *work)
{
	if (--work->holds)
		return;
	if (unlikely(work->is_internal))
		kmpi_work_destroy(engine, work);
	else
		kmpi_host_complete(engine, work);
}

/* A failure outranks truncation, and the first one stays. */
static inline void kmpi_work_note_error(struct kmpi_work *work, int error)
{
	if (unlikely(error) && (!work->result.error || work->result.error == -EMSGSIZE))
		work->result.error = error;
}

/* Ends the work's part in the protocol. It completes once nothing holds its buffer. */
static inline void kmpi_work_finish(struct kmpi_engine *engine, struct kmpi_work *work, int error)
{
	if (work->state != KMPI_WORK_LOOSE)
		kmpi_work_detach(engine, work);
	work->state = KMPI_WORK_FINISHED;
	kmpi_work_note_error(work, error);
	kmpi_work_put(engine, work);
}

/* match.c */

void kmpi_match_post(struct kmpi_engine *engine, struct kmpi_work *work);
void kmpi_match_unpost(struct kmpi_engine *engine, struct kmpi_work *work);
/* The oldest posted receive or probe that an arrival matches. */
struct kmpi_work *kmpi_match_posted(struct kmpi_engine *engine, u64 tag, u32 comm, s32 source);
void kmpi_match_store(struct kmpi_engine *engine, struct kmpi_message *message,
		      const struct kmpi_envelope *envelope);
void kmpi_match_unstore(struct kmpi_engine *engine, struct kmpi_message *message);
/* The oldest unexpected message that a receive matches. */
struct kmpi_message *kmpi_match_stored(struct kmpi_engine *engine,
				       const struct kmpi_envelope *wanted);

typedef void kmpi_visitor(struct kmpi_engine *engine, struct kmpi_message *message);
/* Each stored message of one communicator. `visit` may unstore the one that it is given. */
void kmpi_match_visit_comm(struct kmpi_engine *engine, u32 comm, kmpi_visitor *visit);

/* message.c */

/* For a message that has no payload yet. */
bool kmpi_message_make_room(struct kmpi_engine *engine, struct kmpi_message *message, u32 size);
int kmpi_message_create(struct kmpi_peer *peer, const struct kmpi_header *header,
			struct kmpi_message **message);
/* Makes it unfindable, whether it is unexpected or was set aside. */
void kmpi_message_unlist(struct kmpi_engine *engine, struct kmpi_message *message);
void kmpi_message_destroy(struct kmpi_message *message);
u32 kmpi_message_set_aside(struct kmpi_engine *engine, struct kmpi_message *message);
void kmpi_message_drop_comm(struct kmpi_engine *engine, u32 comm);
int kmpi_message_withdraw(struct kmpi_peer *peer, const struct kmpi_header *header);
void kmpi_messages_exit(struct kmpi_engine *engine);

/* readahead.c */

void kmpi_read_ahead(struct kmpi_peer *peer);

/* receive.c */

void kmpi_receive_submit(struct kmpi_engine *engine, struct kmpi_work *work);
void kmpi_receive_message(struct kmpi_engine *engine, struct kmpi_work *work);
int kmpi_receive_begin(struct kmpi_link *link, struct kmpi_rx *rx);
void kmpi_receive_end(struct kmpi_peer *peer, struct kmpi_rx *rx);
/* An eager frame in one step. Returns false, having taken nothing, if it needs the two above. */
bool kmpi_receive_whole(struct kmpi_peer *peer, const struct kmpi_header *header,
			const void *payload);
/* Spares those for a private tag. */
void kmpi_receive_fail_any_source(struct kmpi_engine *engine, u32 comm);
/* The payload of an unexpected message is all here, or `error` says why it never will be. */
void kmpi_receive_settle(struct kmpi_message *message, int error);
void kmpi_receive_abandon(struct kmpi_peer *peer);
void kmpi_receive_fill_matched(struct kmpi_work *work, struct kmpi_frame *frame);
int kmpi_receive_data_begin(struct kmpi_peer *peer, struct kmpi_rx *rx);
void kmpi_receive_data_end(struct kmpi_peer *peer, struct kmpi_rx *rx);

/* send.c */

void kmpi_send_fill(struct kmpi_work *work, struct kmpi_frame *frame);
void kmpi_send_fill_fragment(struct kmpi_work *work, struct kmpi_frame *frame, u32 size);
/* Sends the bytes from work->moved to work->length as fragments. */
void kmpi_send_stream(struct kmpi_work *work);
int kmpi_send_matched(struct kmpi_peer *peer, const struct kmpi_header *header);
void kmpi_send_cancel(struct kmpi_work *work);

/* credit.c */

void kmpi_credit_init(struct kmpi_engine *engine);
void kmpi_credit_starved(struct kmpi_peer *peer, u64 length);
void kmpi_credit_release(struct kmpi_peer *peer);
void kmpi_credit_fill(struct kmpi_peer *peer, struct kmpi_frame *frame);
int kmpi_credit_granted(struct kmpi_peer *peer, const struct kmpi_header *header);

/* outbox.c */

/* NULL when the peer must wait for its frames to be acked, or for memory. */
struct kmpi_frame *kmpi_frame_get(struct kmpi_peer *peer);
/* `error` goes to the work whose payload it carries. */
void kmpi_frame_put(struct kmpi_peer *peer, struct kmpi_frame *frame, int error);
void kmpi_frames_drop(struct kmpi_peer *peer, struct kmpi_list *frames, int error);
/* -ENOBUFS when the copy is past the budget or the memory. */
int kmpi_frame_copy(struct kmpi_peer *peer, struct kmpi_frame *frame,
		    const struct kmpi_buffer *from, u64 offset, u32 size);
void kmpi_frame_borrow(struct kmpi_frame *frame, struct kmpi_work *work, u32 size);
/* The work's next `size` bytes: copied if that lets it complete sooner, or else borrowed. */
void kmpi_frame_load(struct kmpi_frame *frame, struct kmpi_work *work, u32 size);
void kmpi_frame_queue(struct kmpi_peer *peer, struct kmpi_frame *frame);
/* Queues an attached work for a frame of this type. It allocates nothing. */
void kmpi_outbox_add(struct kmpi_work *work, enum kmpi_frame_type type);
void kmpi_outbox_pump(struct kmpi_peer *peer);

/* link.c */

int kmpi_link_acked(struct kmpi_link *link, u32 count);
void kmpi_link_count(struct kmpi_link *link, const struct kmpi_header *header);

/* stripe.c */

/* The size of the next fragment for this link, or 0 if other links will do better. */
u32 kmpi_stripe_size(const struct kmpi_link *link);
/* Gives them the first turn, or a rail of known speed would leave nothing to measure them by. */
void kmpi_stripe_try_idle_rails(struct kmpi_peer *peer);
void kmpi_stripe_sent(struct kmpi_link *link, u32 bytes);
void kmpi_stripe_acked(struct kmpi_link *link, u32 bytes);

/* recovery.c */

void kmpi_recovery_run(struct kmpi_peer *peer);
void kmpi_recovery_choose_lead(struct kmpi_peer *peer);
bool kmpi_recovery_fill_report(struct kmpi_link *link, struct kmpi_header *header);
int kmpi_recovery_reported(struct kmpi_link *link, const struct kmpi_header *header);
void kmpi_recovery_drop_links(struct kmpi_peer *peer, int error);

/* peer.c */

#define KMPI_FAREWELL_WANTED 0x01
#define KMPI_FAREWELL_ABANDON 0x02
#define KMPI_FAREWELL_SENT_GOODBYE 0x04
#define KMPI_FAREWELL_GOT_GOODBYE 0x08
#define KMPI_FAREWELL_SENT_FINISHED 0x10
#define KMPI_FAREWELL_GOT_FINISHED 0x20

int kmpi_peer_get(struct kmpi_engine *engine, s32 rank, struct kmpi_peer **peer);
void kmpi_peer_flush(struct kmpi_peer *peer);
void kmpi_peer_close(struct kmpi_peer *peer, struct kmpi_work *work);
/* The frame that closing needs next, or KMPI_FRAME_TYPE_COUNT. */
enum kmpi_frame_type kmpi_peer_next_farewell(const struct kmpi_peer *peer);
int kmpi_peer_farewell(struct kmpi_peer *peer, const struct kmpi_header *header);
void kmpi_peer_announce(struct kmpi_peer *peer, enum kmpi_event_kind kind, u32 link, int error);

static inline void kmpi_peer_touch(struct kmpi_peer *peer)
{
	if (kmpi_list_is_empty(&peer->dirty))
		kmpi_list_append(&peer->engine->dirty, &peer->dirty);
}

static inline bool kmpi_peer_has_finished(const struct kmpi_peer *peer)
{
	const u8 both = KMPI_FAREWELL_SENT_FINISHED | KMPI_FAREWELL_GOT_FINISHED;

	return (peer->farewell & both) == both;
}

static inline bool kmpi_peer_is_lossless(const struct kmpi_peer *peer)
{
	return peer->best && peer->best->ops->is_lossless;
}

static inline u64 kmpi_peer_eager_limit(const struct kmpi_peer *peer)
{
	return peer->best ? peer->best->eager_limit : peer->engine->tunables.eager_limit;
}

/* The credit that the peer still has, as far as its frames have told. */
static inline u64 kmpi_credit_left(const struct kmpi_peer *peer)
{
	return peer->allowance - peer->held - peer->owed;
}

static inline void kmpi_credit_return(struct kmpi_peer *peer, u64 cost)
{
	peer->owed += cost;
	if (unlikely(peer->owed >= peer->allowance / 4)) {
		peer->credit_is_due = true;
		kmpi_peer_touch(peer);
	}
}

/* window.c */

int kmpi_window_add(struct kmpi_engine *engine, struct kmpi_work *work);
void kmpi_window_remove(struct kmpi_engine *engine, struct kmpi_work *work);
void kmpi_window_put(struct kmpi_engine *engine, struct kmpi_window *window);
void kmpi_windows_exit(struct kmpi_engine *engine);
void kmpi_window_submit(struct kmpi_peer *peer, struct kmpi_work *work);
void kmpi_window_fill(struct kmpi_work *work, struct kmpi_frame *frame);
int kmpi_window_begin(struct kmpi_peer *peer, struct kmpi_rx *rx);

#endif
