// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Checking the packets that have arrived, and passing their contents to the engine. */
#include "kmod/rdma/rdma.h"

/* The take functions return -ENOMEM for a packet that is to be offered again, or -EPROTO. */

static int take_stream(struct kmpi_rdma *rdma, struct kmpi_rdma_packet *packet)
{
	packet->taken += kmpi_link_feed(rdma->link, kmpi_rdma_body(packet) + packet->taken,
					packet->size - packet->taken);
	return packet->taken < packet->size ? -ENOMEM : 0;
}

static int take_announcement(struct kmpi_rdma *rdma, const struct kmpi_rdma_packet *packet)
{
	struct kmpi_rx *rx = &rdma->inbound[rdma->in.announced % KMPI_RDMA_TRANSFERS].rx;
	int error;

	if (packet->size != KMPI_SHORT_HEADER ||
	    rdma->in.announced - rdma->in.finished == KMPI_RDMA_TRANSFERS)
		return -EPROTO;
	memcpy(&rx->header, kmpi_rdma_body(packet), KMPI_SHORT_HEADER);
	if (rx->header.type != KMPI_FRAME_DATA || !kmpi_header_payload(&rx->header))
		return -EPROTO;
	error = kmpi_rx_begin(rdma->link, rx);
	if (!error)
		rdma->in.announced++;
	return error;
}

static int take_grant(struct kmpi_rdma *rdma, const struct kmpi_rdma_packet *packet)
{
	struct kmpi_rdma_grant *grant =
		&rdma->outbound[rdma->out.granted % KMPI_RDMA_TRANSFERS].grant;

	if (packet->size != sizeof(*grant) || rdma->out.granted == rdma->out.announced)
		return -EPROTO;
	memcpy(grant, kmpi_rdma_body(packet), sizeof(*grant));
	rdma->out.granted++;
	return 0;
}

static int end_write(struct kmpi_rdma *rdma, struct kmpi_rdma_inbound *inbound)
{
	if (!kmpi_rdma_lock_queues(rdma))
		return -ENODEV;
	kmpi_rdma_region_invalidate(rdma, inbound->region);
	mutex_unlock(&rdma->lock);
	inbound->region = NULL;
	return 0;
}

static int take_payload(struct kmpi_rdma *rdma, const struct kmpi_rdma_packet *packet)
{
	struct kmpi_rdma_inbound *inbound = &rdma->inbound[rdma->in.finished % KMPI_RDMA_TRANSFERS];
	u32 written = le32_to_cpu(packet->head->written);
	struct kmpi_rx *rx = &inbound->rx;

	if (rdma->in.finished == rdma->in.granted ||
	    written > (inbound->region ? inbound->region->size : 0) ||
	    written + packet->size > rx->size - rx->done)
		return -EPROTO;
	if (inbound->region && end_write(rdma, inbound))
		return -ENODEV;
	rx->done += written;
	kmpi_rx_copy(rx, kmpi_rdma_body(packet), packet->size);
	if (rx->done == rx->size) {
		rdma->in.finished++;
		kmpi_rx_end(rdma->link, rx);
	}
	return 0;
}

static int take_body(struct kmpi_rdma *rdma, struct kmpi_rdma_packet *packet)
{
	switch (packet->head->kind) {
	case KMPI_RDMA_STREAM:
		return take_stream(rdma, packet);
	case KMPI_RDMA_ANNOUNCE:
		return take_announcement(rdma, packet);
	case KMPI_RDMA_GRANT:
		return take_grant(rdma, packet);
	case KMPI_RDMA_PAYLOAD:
		return take_payload(rdma, packet);
	default:
		return -EPROTO;
	}
}

static int take_packet(struct kmpi_rdma *rdma, struct kmpi_rdma_packet *packet)
{
	struct kmpi_rdma_head head = *packet->head;
	u32 credits = rdma->credits + le16_to_cpu(head.credits);
	int error = credits > KMPI_RDMA_MAX_CREDITS ? -EPROTO : take_body(rdma, packet);

	if (error)
		return error;
	rdma->credits = credits;
	kmpi_rdma_packet_recycle(rdma, packet);
	if (head.flags & KMPI_RDMA_F_HUNGRY)
		kmpi_rdma_receives_grow(rdma, 2 * rdma->receives.count);
	return 0;
}

void kmpi_rdma_receive(struct kmpi_rdma *rdma)
{
	int error = 0;

	if (!list_empty(&rdma->arrived_packets))
		kmpi_progress_note_activity(rdma->source.context);
	while (!error && !rdma->link->error && !list_empty(&rdma->arrived_packets))
		error = take_packet(rdma, list_first_entry(&rdma->arrived_packets,
							   struct kmpi_rdma_packet, queue));
	if (likely(!error) || error == -ENOMEM || rdma->link->error)
		return;
	rdma->source.context->engine.stats.protocol_errors += error == -EPROTO;
	kmpi_link_fail(rdma->link, error);
}
