// SPDX-License-Identifier: GPL-2.0 OR MIT
/* What a link sends next, and the counts and acks by which sent frames are let go. */
#include "internal.h"

/* With nothing to ride on, an ack waits for this much, or for the tick. */
#define LAZY_ACK_FRAMES 1024
#define LAZY_ACK_BYTES KMPI_MIB(1)

/* A stream with more than this to go takes turns with those behind it. */
#define LONG_STREAM_BYTES KMPI_MIB(16)

void kmpi_link_wake(struct kmpi_link *link)
{
	kmpi_peer_touch(link->peer);
}

void kmpi_link_ping(struct kmpi_link *link)
{
	link->wants_ack = !link->ops->is_lossless;
	kmpi_peer_touch(link->peer);
}

static struct kmpi_frame *pop(struct kmpi_list *frames)
{
	struct kmpi_frame *frame = kmpi_list_first(frames, struct kmpi_frame, list);

	kmpi_list_remove(&frame->list);
	return frame;
}

static bool carries_fragments(const struct kmpi_link *link)
{
	const struct kmpi_peer *peer = link->peer;

	if (!peer->bulk_links)
		return link == peer->best;
	return link->config.flags & KMPI_LINK_F_BULK &&
	       link->config.priority == peer->bulk_priority;
}

static struct kmpi_frame *cut_fragment(struct kmpi_link *link)
{
	struct kmpi_peer *peer = link->peer;
	struct kmpi_work *work = kmpi_list_first(&peer->streams, struct kmpi_work, queue);
	u64 left = work->length - work->moved;
	u32 size = kmpi_stripe_size(link);
	struct kmpi_frame *frame = size ? kmpi_frame_get(peer) : NULL;

	if (!frame)
		return NULL;
	if (left > LONG_STREAM_BYTES) {
		kmpi_list_remove(&work->queue);
		kmpi_list_append(&peer->streams, &work->queue);
	}
	kmpi_send_fill_fragment(work, frame, min_t(u64, size, left));
	return frame;
}

static struct kmpi_frame *next_counted(struct kmpi_link *link)
{
	struct kmpi_peer *peer = link->peer;

	if (!kmpi_list_is_empty(&peer->ordered) && link == peer->lead && link == peer->best)
		return pop(&peer->ordered);
	if (!kmpi_list_is_empty(&peer->replays) && carries_fragments(link))
		return pop(&peer->replays);
	if (!kmpi_list_is_empty(&peer->streams) && carries_fragments(link))
		return cut_fragment(link);
	return NULL;
}

static void retain(struct kmpi_link *link, struct kmpi_frame *frame)
{
	frame->is_sent = false;
	kmpi_list_append(&link->retained, &frame->list);
	link->tx_count++;
	link->bytes_sent += le32_to_cpu(frame->header.size);
	if (frame->is_ordered)
		link->ordered_retained++;
	else
		kmpi_stripe_sent(link, le32_to_cpu(frame->header.size));
}

/* The peer waits for acks to get frames back, or to move its ordered frames to another link. */
static bool is_held_up(const struct kmpi_link *link)
{
	const struct kmpi_peer *peer = link->peer;

	return (peer->lacks_frames || peer->farewell ||
		(link == peer->lead && link != peer->best)) &&
	       link->tx_acked != link->tx_count && link->tx_asked != link->tx_count;
}

static struct kmpi_frame *next_uncounted(struct kmpi_link *link, bool only_reports)
{
	struct kmpi_header *header = &link->control.header;

	if (link->control_is_out || link->ops->is_lossless)
		return NULL;
	*header = (struct kmpi_header){ .type = KMPI_FRAME_ACK, .version = KMPI_WIRE_VERSION };
	if (!kmpi_recovery_fill_report(link, header)) {
		if (only_reports)
			return NULL;
		link->wants_ack |= is_held_up(link);
		if (!link->owes_ack && !link->wants_ack)
			return NULL;
		link->peer->engine->stats.link_acks++;
	}
	link->control_is_out = true;
	return &link->control;
}

static struct kmpi_frame *stamp(struct kmpi_link *link, struct kmpi_frame *frame)
{
	if (link->wants_ack)
		frame->header.flags |= KMPI_FRAME_F_ACK_NOW;
	if (frame->header.flags & KMPI_FRAME_F_ACK_NOW)
		link->tx_asked = link->tx_count;
	frame->header.acked = cpu_to_le32(link->rx_count);
	link->rx_announced = link->rx_count;
	link->rx_unannounced_bytes = 0;
	link->owes_ack = false;
	link->wants_ack = false;
	return frame;
}

struct kmpi_frame *kmpi_link_next(struct kmpi_link *link)
{
	struct kmpi_frame *frame = NULL;

	if (unlikely(link->error || !kmpi_host_pause()))
		return NULL;
	if (unlikely(link->report_stamp != link->peer->report_stamp))
		frame = next_uncounted(link, true);
	if (!frame) {
		frame = next_counted(link);
		if (frame)
			retain(link, frame);
		else
			frame = next_uncounted(link, false);
	}
	return frame ? stamp(link, frame) : NULL;
}

/* Only a peer that lies acks such a frame, and it would get what the buffer holds later. */
static bool is_still_queued(struct kmpi_link *link, const struct kmpi_frame *frame)
{
	return frame->work && link->ops->queued_bytes &&
	       link->tx_position - frame->end < link->ops->queued_bytes(link);
}

/* An ack can overtake the transport's word that it is done with the frame. */
static int release(struct kmpi_link *link)
{
	struct kmpi_peer *peer = link->peer;

	while (link->tx_released != link->tx_acked) {
		struct kmpi_frame *frame =
			kmpi_list_first(&link->retained, struct kmpi_frame, list);

		if (!frame->is_sent)
			break;
		if (unlikely(is_still_queued(link, frame)))
			return -EPROTO;
		kmpi_list_remove(&frame->list);
		link->tx_released++;
		if (!frame->is_ordered)
			kmpi_stripe_acked(link, le32_to_cpu(frame->header.size));
		else if (!--link->ordered_retained && unlikely(peer->lead != peer->best))
			kmpi_peer_touch(peer);
		kmpi_frame_put(peer, frame, 0);
	}
	return 0;
}

void kmpi_link_sent(struct kmpi_link *link, struct kmpi_frame *frame)
{
	link->tx_position += kmpi_header_size(&frame->header) + kmpi_header_payload(&frame->header);
	if (frame == &link->control) {
		link->control_is_out = false;
		if (link->owes_ack || link->wants_ack || is_held_up(link) ||
		    link->report_stamp != link->peer->report_stamp)
			kmpi_peer_touch(link->peer);
		return;
	}
	frame->is_sent = true;
	frame->end = link->tx_position;
	if (link->ops->is_lossless)
		link->tx_acked++;
	if (unlikely(release(link)))
		kmpi_link_fail(link, -EPROTO);
}

noinline int kmpi_link_acked(struct kmpi_link *link, u32 count)
{
	if (count - link->tx_acked > link->tx_count - link->tx_acked)
		return -EPROTO;
	link->tx_acked = count;
	return release(link);
}

void kmpi_link_count(struct kmpi_link *link, const struct kmpi_header *header)
{
	link->rx_count += header->type >= KMPI_FRAME_DATA;
	link->rx_unannounced_bytes += kmpi_header_payload(header);
	if (header->flags & KMPI_FRAME_F_ACK_NOW ||
	    link->rx_count - link->rx_announced >= LAZY_ACK_FRAMES ||
	    link->rx_unannounced_bytes >= LAZY_ACK_BYTES) {
		link->owes_ack = true;
		kmpi_peer_touch(link->peer);
	}
}
