/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The engine as a transport sees it. A link carries frames in order. The transport pulls frames
 * when it has room and pushes what arrives, holding the engine as any other caller would.
 */
#ifndef KMPI_ENGINE_LINK_H
#define KMPI_ENGINE_LINK_H

#include "engine.h"

/* kmpi_header_payload() bytes of `payload`, starting at `offset`, follow the header. */
struct kmpi_frame {
	struct kmpi_list list;
	struct kmpi_header header;
	struct kmpi_buffer payload;
	u64 offset;
	struct kmpi_work *work; /* owns the payload; NULL when that is the frame's own copy */
	u32 end; /* once sent: its link's `tx_position` just after it */
	bool is_sent, is_ordered;
	u8 small[KMPI_SMALL_PAYLOAD];
};

/* A frame that is coming in. Its first `keep` bytes go to `sink`, starting at `offset`. */
struct kmpi_rx {
	struct kmpi_header header;
	struct kmpi_buffer sink;
	u64 offset;
	u32 size, keep, done;
	s32 error;
	struct kmpi_work *work;
	struct kmpi_window *window;
};

struct kmpi_link_ops {
	/* Frames may be waiting: take what there is room for. Comes from kmpi_engine_flush(). */
	void (*transmit)(struct kmpi_link *link);
	/*
	 * Ends the transport: on return it touches no frame, buffer or link again. It abandons any
	 * kmpi_rx of its own first. With `error` 0, what it has sent must still arrive.
	 */
	void (*close)(struct kmpi_link *link, int error);
	/*
	 * For a transport that refers to payloads after kmpi_link_sent(): how many of the last bytes
	 * of the frames reported it may yet send, or send again.
	 */
	u32 (*queued_bytes)(struct kmpi_link *link);

	bool is_rdma; /* only names the transport in kmpictl */

	/* The rest is for a link that cannot fail, and so has no counts, retention or acks. */
	bool is_lossless;
	/* Sends a whole eager frame at once, headed by kmpi_header_eager(), or returns false. */
	bool (*inject)(struct kmpi_link *link, const struct kmpi_envelope *envelope,
		       const struct kmpi_buffer *payload);
	/* Fetches work->length bytes from work->remote_address, then calls kmpi_link_pulled(). */
	void (*pull)(struct kmpi_link *link, struct kmpi_work *work);
};

struct kmpi_link {
	const struct kmpi_link_ops *ops;
	void *transport;
	struct kmpi_peer *peer;
	struct kmpi_link_config config;
	/* The transport may change these two. Contiguous messages over `pull_limit` are pulled. */
	u64 eager_limit, pull_limit;
	/* And this. A longer eager payload is not copied, so its send waits for the link's ack. */
	u64 copy_limit;
	s32 error; /* once set, the link carries nothing */

	/* Counted frames, modulo 2^32 */
	u32 tx_count, tx_acked, tx_released;
	u32 tx_position; /* the bytes of all frames reported as sent, uncounted ones too */
	u32 tx_asked; /* an ack is on its way for this many */
	u32 rx_count, rx_announced;
	u32 rx_unannounced_bytes;
	u32 ordered_retained;
	bool owes_ack, wants_ack, control_is_out;
	bool has_report;
	u32 reported_count; /* what the peer received before it fenced the link */
	u64 report_stamp; /* fenced: when its report became due. Live: the last one it carried */
	struct kmpi_list retained;
	struct kmpi_frame control;

	u64 bytes_sent, bytes_received, bytes_in_flight;
	u64 rate; /* acked bytes a second while busy; 0 until known */
	u64 sample_start_ns, sample_ns, sample_bytes;

	struct kmpi_rx rx; /* for kmpi_link_feed() */
	u32 header_bytes;
	bool rx_is_open;
	struct kmpi_list list;
};

/* -EEXIST for an id that was used or fenced, -EHOSTUNREACH for a peer that is gone. */
int kmpi_link_add(struct kmpi_engine *engine, const struct kmpi_link_config *config,
		  const struct kmpi_link_ops *ops, void *transport, struct kmpi_link **link);
/* Any cause, end of file included. The next flush calls ->close() and starts the recovery. */
void kmpi_link_fail(struct kmpi_link *link, int error);
/* Makes the next flush call ->transmit(), as when the transport has room again. */
void kmpi_link_wake(struct kmpi_link *link);
/* A heartbeat: sends a frame that the peer's engine will ack. */
void kmpi_link_ping(struct kmpi_link *link);
/* Pings the peer's other links: those that share a cable must not be found dead one by one. */
void kmpi_link_warn_siblings(struct kmpi_link *link);

static inline void kmpi_header_set_envelope(struct kmpi_header *header,
					    const struct kmpi_envelope *envelope)
{
	header->message.tag = cpu_to_le64(envelope->tag);
	header->message.comm = cpu_to_le32(envelope->comm);
	header->message.source = cpu_to_le32(envelope->source);
}

/* Writes KMPI_SHORT_HEADER bytes. */
static inline void kmpi_header_eager(struct kmpi_header *header,
				     const struct kmpi_envelope *envelope, u32 size)
{
	header->type = KMPI_FRAME_EAGER;
	header->flags = 0;
	header->version = KMPI_WIRE_VERSION;
	header->atomic = 0;
	header->size = cpu_to_le32(size);
	header->acked = 0;
	header->handle = 0;
	kmpi_header_set_envelope(header, envelope);
}

/* Sending. A transport may hold many frames, and reports each as sent, in order. */

struct kmpi_frame *kmpi_link_next(struct kmpi_link *link);
/* The frame may go now, but its payload stays as it is until the peer's ack or ->close(). */
void kmpi_link_sent(struct kmpi_link *link, struct kmpi_frame *frame);
/*
 * The payload cannot be read: it is left out, and both ends get -EFAULT. Only before any of the
 * header is sent; later, fail the link, and the replay will find out in time.
 */
void kmpi_frame_spoil(struct kmpi_frame *frame);

/*
 * Receiving a byte stream, which may be split anywhere. Returns the bytes taken. That is fewer
 * than `size` if the link has failed, or else if memory is short: offer the rest again later.
 */
size_t kmpi_link_feed(struct kmpi_link *link, const void *bytes, size_t size);
/*
 * A short cut for an eager frame whose payload is all among the `size` bytes. Returns false for
 * any other frame, or on any trouble: feed it then.
 */
bool kmpi_link_take_eager(struct kmpi_link *link, const struct kmpi_header *header,
			  const void *payload, size_t size);
/*
 * Fills `direct` with the next contiguous bytes of the payload in progress, so that the transport
 * can read straight into them. Returns their number, or 0 if the next bytes must be fed.
 */
u64 kmpi_link_direct(const struct kmpi_link *link, struct kmpi_buffer *direct);
/* Reports `size` bytes as written there. After an error, feed the rest, which is dropped. */
void kmpi_link_landed(struct kmpi_link *link, u32 size, int error);

static inline bool kmpi_link_is_between_frames(const struct kmpi_link *link)
{
	return !link->rx_is_open && !link->header_bytes;
}

/*
 * Receiving frame by frame. Only DATA frames may be open together on a link, frames end in the
 * order that they began, and a frame with no payload ends at once. kmpi_rx_begin() takes
 * rx->header. On -ENOMEM it has done nothing; on another error the link has failed.
 *
 * Only payload copies and ATOMIC frames touch the application's memory, and so may sleep. An
 * EAGER or OFFER frame copies to the receive's buffer or to the engine's own memory.
 */
int kmpi_rx_begin(struct kmpi_link *link, struct kmpi_rx *rx);
void kmpi_rx_copy(struct kmpi_rx *rx, const void *bytes, u32 size);
void kmpi_rx_end(struct kmpi_link *link, struct kmpi_rx *rx);
void kmpi_rx_abandon(struct kmpi_link *link, struct kmpi_rx *rx);

/* Keeps a work from completing while a frame, a link or a device has its buffer. */
struct kmpi_work *kmpi_work_hold(struct kmpi_work *work);
void kmpi_work_release(struct kmpi_engine *engine, struct kmpi_work *held);

/* Ends a pull. After an error, the bytes come as fragments instead. */
void kmpi_link_pulled(struct kmpi_link *link, struct kmpi_work *work, int error);

#endif
