// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Checking the frames that come in, and leading their payloads to where they belong. */
#include "internal.h"

/* Recovery would replay a frame that is really malformed for ever. */
#define MAX_PROTOCOL_ERRORS 8

static bool may_have_payload(u8 type)
{
	return type == KMPI_FRAME_EAGER || type == KMPI_FRAME_OFFER || type == KMPI_FRAME_DATA ||
	       type == KMPI_FRAME_PUT;
}

static int begin_other(struct kmpi_link *link, struct kmpi_rx *rx)
{
	const struct kmpi_header *header = &rx->header;
	struct kmpi_peer *peer = link->peer;

	if (header->size && !may_have_payload(header->type))
		return -EPROTO;
	/* No ordered frame may pass a message that is still arriving, or was cut off. */
	if (header->type > KMPI_FRAME_DATA && (peer->arriving_work || peer->arriving_message))
		return -EPROTO;
	switch (header->type) {
	case KMPI_FRAME_ACK:
		return 0;
	case KMPI_FRAME_REPORT:
		return kmpi_recovery_reported(link, header);
	case KMPI_FRAME_DATA:
		return kmpi_receive_data_begin(peer, rx);
	case KMPI_FRAME_MATCHED:
		return kmpi_send_matched(peer, header);
	case KMPI_FRAME_CREDIT:
		return kmpi_credit_granted(peer, header);
	case KMPI_FRAME_CANCEL:
		return kmpi_message_withdraw(peer, header);
	case KMPI_FRAME_GOODBYE:
	case KMPI_FRAME_FINISHED:
		return kmpi_peer_farewell(peer, header);
	default:
		return kmpi_window_begin(peer, rx);
	}
}

static int refuse(struct kmpi_link *link, int error)
{
	struct kmpi_peer *peer = link->peer;

	if (error == -ENOMEM)
		return error;
	if (error != -ENOBUFS)
		peer->engine->stats.protocol_errors++;
	if (error != -EPROTO || ++peer->protocol_errors >= MAX_PROTOCOL_ERRORS)
		kmpi_peer_fail(peer, error);
	kmpi_link_fail(link, error);
	return error;
}

static inline bool is_message(const struct kmpi_header *header)
{
	return header->type == KMPI_FRAME_EAGER || header->type == KMPI_FRAME_OFFER;
}

static inline int check_header(struct kmpi_link *link, const struct kmpi_header *header)
{
	if (unlikely(header->version != KMPI_WIRE_VERSION ||
		     header->type >= KMPI_FRAME_TYPE_COUNT ||
		     le32_to_cpu(header->size) > KMPI_MAX_PAYLOAD))
		return -EPROTO;
	return link->ops->is_lossless ? 0 : kmpi_link_acked(link, le32_to_cpu(header->acked));
}

int kmpi_rx_begin(struct kmpi_link *link, struct kmpi_rx *rx)
{
	int error;

	if (unlikely(link->error))
		return -ESHUTDOWN;
	rx->size = kmpi_header_payload(&rx->header);
	rx->error = rx->header.flags & KMPI_FRAME_F_SPOILED ? -EFAULT : 0;
	rx->offset = 0;
	rx->keep = 0;
	rx->done = 0;
	rx->work = NULL;
	rx->window = NULL;
	error = check_header(link, &rx->header);
	if (likely(!error))
		error = is_message(&rx->header) ? kmpi_receive_begin(link, rx) :
						  begin_other(link, rx);
	return unlikely(error) ? refuse(link, error) : 0;
}

void kmpi_rx_copy(struct kmpi_rx *rx, const void *bytes, u32 size)
{
	if (likely(rx->done < rx->keep && !rx->error))
		rx->error = kmpi_buffer_write(&rx->sink, rx->offset + rx->done, bytes,
					      min_t(u32, size, rx->keep - rx->done));
	rx->done += size;
}

void kmpi_rx_abandon(struct kmpi_link *link, struct kmpi_rx *rx)
{
	struct kmpi_peer *peer = link->peer;

	if (rx->work)
		kmpi_work_put(peer->engine, rx->work);
	else if (rx->window)
		kmpi_window_put(peer->engine, rx->window);
	else if (is_message(&rx->header))
		peer->arriving_link = NULL;
}

static inline void count(struct kmpi_link *link, const struct kmpi_header *header)
{
	link->bytes_received += kmpi_header_payload(header);
	if (!link->ops->is_lossless)
		kmpi_link_count(link, header);
}

void kmpi_rx_end(struct kmpi_link *link, struct kmpi_rx *rx)
{
	struct kmpi_peer *peer = link->peer;

	count(link, &rx->header);
	if (is_message(&rx->header)) {
		kmpi_receive_end(peer, rx);
		return;
	}
	if (rx->work)
		kmpi_receive_data_end(peer, rx);
	else if (rx->window && rx->error)
		peer->refused_put = true;
	kmpi_rx_abandon(link, rx);
}

__always_inline bool kmpi_link_take_eager(struct kmpi_link *link, const struct kmpi_header *header,
					  const void *payload, size_t size)
{
	if (!kmpi_link_is_between_frames(link) || header->type != KMPI_FRAME_EAGER ||
	    le32_to_cpu(header->size) > size ||
	    unlikely(header->flags & ~KMPI_FRAME_F_ACK_NOW || link->error ||
		     check_header(link, header) ||
		     !kmpi_receive_whole(link->peer, header, payload)))
		return false;
	count(link, header);
	return true;
}

/* Returns the frame's size, or 0. The sender may still change the bytes, so the header is copied. */
static inline size_t feed_eager(struct kmpi_link *link, const u8 *bytes, size_t size)
{
	struct kmpi_header header;

	if (size < KMPI_SHORT_HEADER)
		return 0;
	memcpy(&header, bytes, KMPI_SHORT_HEADER);
	if (!kmpi_link_take_eager(link, &header, bytes + KMPI_SHORT_HEADER,
				  size - KMPI_SHORT_HEADER))
		return 0;
	return KMPI_SHORT_HEADER + le32_to_cpu(header.size);
}

static inline void end_if_whole(struct kmpi_link *link)
{
	if (link->rx.done < link->rx.size)
		return;
	link->rx_is_open = false;
	kmpi_rx_end(link, &link->rx);
}

/* Copies what the header lacks of its first `wanted` bytes, of which it has `have`. */
static size_t fill_header(struct kmpi_link *link, size_t have, size_t wanted, const u8 *bytes,
			  size_t size)
{
	if (have >= wanted)
		return 0;
	size = min_t(size_t, size, wanted - have);
	memcpy((u8 *)&link->rx.header + have, bytes, size);
	return size;
}

/*
 * Returns the bytes taken. The header's last byte is taken only with the frame, so none if it
 * fails. A sender on this node can still change `bytes`, so only the copy tells the header's size.
 */
static inline size_t feed_header(struct kmpi_link *link, const u8 *bytes, size_t size)
{
	struct kmpi_header *header = &link->rx.header;
	size_t had = link->header_bytes, taken = KMPI_SHORT_HEADER;

	if (likely(!had && size >= KMPI_SHORT_HEADER))
		memcpy(header, bytes, KMPI_SHORT_HEADER);
	else
		taken = fill_header(link, had, KMPI_SHORT_HEADER, bytes, size);
	if (unlikely(had + taken < kmpi_header_size(header))) {
		taken += fill_header(link, had + taken, KMPI_LONG_HEADER, bytes + taken,
				     size - taken);
		if (had + taken < KMPI_LONG_HEADER) {
			link->header_bytes += taken;
			return taken;
		}
	}
	if (kmpi_rx_begin(link, &link->rx))
		return 0;
	link->header_bytes = 0;
	link->rx_is_open = true;
	return taken;
}

size_t kmpi_link_feed(struct kmpi_link *link, const void *bytes, size_t size)
{
	size_t taken = 0;

	while (taken < size && likely(!link->error)) {
		size_t now = feed_eager(link, (const u8 *)bytes + taken, size - taken);

		taken += now;
		if (now)
			continue;
		if (!link->rx_is_open) {
			now = feed_header(link, (const u8 *)bytes + taken, size - taken);
			taken += now;
			if (!link->rx_is_open)
				break;
		}
		now = min_t(size_t, size - taken, link->rx.size - link->rx.done);
		if (now)
			kmpi_rx_copy(&link->rx, (const u8 *)bytes + taken, now);
		taken += now;
		end_if_whole(link);
	}
	return taken;
}

u64 kmpi_link_direct(const struct kmpi_link *link, struct kmpi_buffer *direct)
{
	const struct kmpi_rx *rx = &link->rx;
	u64 offset = rx->offset + rx->done;

	if (!link->rx_is_open || link->error || rx->error || rx->done >= rx->keep)
		return 0;
	*direct = (struct kmpi_buffer){ .size = rx->keep - rx->done };
	if (rx->sink.local)
		direct->local = rx->sink.local + offset;
	else if (!rx->sink.layout)
		direct->address = rx->sink.address + offset;
	else
		direct->size = min_t(u64, direct->size,
				     kmpi_layout_run(rx->sink.layout, rx->sink.address, offset,
						     &direct->address));
	return direct->size;
}

void kmpi_link_landed(struct kmpi_link *link, u32 size, int error)
{
	if (error)
		link->rx.error = error;
	link->rx.done += size;
	end_if_whole(link);
}
