// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Sending. Frames are copied into packets, as a stream. A long fragment is announced instead, and
 * once the receiver has granted its buffer, it is written there from the application's pages.
 */
#include "kmod/rdma/rdma.h"
#include "kmod/trace.h"

/* Below this, a copy costs less than a registration and a round trip. */
#define MIN_DIRECT_BYTES SZ_64K

static bool is_contiguous_in_application(const struct kmpi_buffer *buffer)
{
	return !buffer->local && !buffer->layout;
}

static bool is_direct(const struct kmpi_rdma *rdma, const struct kmpi_frame *frame)
{
	u32 size = kmpi_header_payload(&frame->header);

	return frame->header.type == KMPI_FRAME_DATA && size >= MIN_DIRECT_BYTES &&
	       is_contiguous_in_application(&frame->payload) && rdma->region_pages &&
	       PFN_UP(size) < rdma->source.context->memlock_pages;
}

static void finish_frame(struct kmpi_rdma *rdma, struct kmpi_frame *frame)
{
	rdma->source.context->engine.stats.bytes_rdma += kmpi_header_payload(&frame->header);
	if (frame->header.type == KMPI_FRAME_ACK || frame->header.type == KMPI_FRAME_MATCHED)
		trace_kmpi_ack(rdma->link, &frame->header);
	kmpi_link_sent(rdma->link, frame);
}

/* Copies as much of the payload as fits, from `done` on. Returns the bytes, or -EFAULT. */
static int add_payload(struct kmpi_rdma_packet *packet, struct kmpi_frame *frame, u32 done)
{
	u32 size = min(kmpi_header_payload(&frame->header) - done,
		       KMPI_RDMA_BODY_BYTES - packet->size);

	if (kmpi_buffer_read(&frame->payload, frame->offset + done,
			     kmpi_rdma_body(packet) + packet->size, size)) {
		kmpi_frame_spoil(frame);
		return -EFAULT;
	}
	packet->size += size;
	return size;
}

/* Each of the fill functions returns whether it has put the packet to use. */

static bool fill_grant(struct kmpi_rdma *rdma, struct kmpi_rdma_packet *packet)
{
	struct kmpi_rdma_inbound *inbound = &rdma->inbound[rdma->in.granted % KMPI_RDMA_TRANSFERS];
	struct kmpi_rdma_grant *grant = (void *)kmpi_rdma_body(packet);
	struct kmpi_rx *rx = &inbound->rx;

	if (rdma->in.granted == rdma->in.announced)
		return false;
	if (is_contiguous_in_application(&rx->sink) && rx->keep)
		inbound->region = kmpi_rdma_region_get(rdma, rx->sink.address + rx->offset,
						       rx->keep, DMA_FROM_DEVICE);
	if (inbound->region)
		inbound->region->work = kmpi_work_hold(rx->work);
	*grant = inbound->region ? inbound->region->grant : (struct kmpi_rdma_grant){};
	packet->head->kind = KMPI_RDMA_GRANT;
	packet->size = sizeof(*grant);
	packet->region = inbound->region;
	rdma->in.granted++;
	return true;
}

static void write_ahead(struct kmpi_rdma *rdma, struct kmpi_rdma_packet *packet,
			struct kmpi_rdma_outbound *outbound)
{
	const struct kmpi_frame *frame = outbound->frame;
	u32 size = min(kmpi_header_payload(&frame->header), le32_to_cpu(outbound->grant.size));

	if (size)
		packet->region = kmpi_rdma_region_get(rdma, frame->payload.address + frame->offset,
						      size, DMA_TO_DEVICE);
	if (!packet->region)
		return;
	rdma->writing_regions++;
	packet->region->work = kmpi_work_hold(frame->work);
	packet->region->grant = outbound->grant;
	outbound->done = packet->region->size;
	packet->head->written = cpu_to_le32(outbound->done);
	rdma->source.context->engine.stats.bytes_rdma_direct += outbound->done;
}

static bool fill_payload(struct kmpi_rdma *rdma, struct kmpi_rdma_packet *packet)
{
	struct kmpi_rdma_outbound *outbound =
		&rdma->outbound[rdma->out.finished % KMPI_RDMA_TRANSFERS];
	int added;

	if (rdma->out.finished == rdma->out.granted || rdma->writing_regions == KMPI_RDMA_TRANSFERS)
		return false;
	packet->head->kind = KMPI_RDMA_PAYLOAD;
	if (!outbound->done)
		write_ahead(rdma, packet, outbound);
	added = add_payload(packet, outbound->frame, outbound->done);
	if (unlikely(added < 0)) {
		/* Too late to tell the peer on this link: the replay will. */
		kmpi_link_fail(rdma->link, added);
		return true;
	}
	outbound->done += added;
	if (outbound->done == kmpi_header_payload(&outbound->frame->header)) {
		rdma->out.finished++;
		finish_frame(rdma, outbound->frame);
	}
	return true;
}

static bool fill_announcement(struct kmpi_rdma *rdma, struct kmpi_rdma_packet *packet)
{
	if (rdma->out.announced - rdma->out.finished == KMPI_RDMA_TRANSFERS)
		return false;
	rdma->outbound[rdma->out.announced++ % KMPI_RDMA_TRANSFERS] =
		(struct kmpi_rdma_outbound){ .frame = rdma->frame };
	packet->head->kind = KMPI_RDMA_ANNOUNCE;
	packet->size = KMPI_SHORT_HEADER;
	memcpy(kmpi_rdma_body(packet), &rdma->frame->header, KMPI_SHORT_HEADER);
	rdma->frame = NULL;
	return true;
}

/* The header is copied last, since a payload that cannot be read changes it. */
static void start_frame(struct kmpi_rdma *rdma, struct kmpi_rdma_packet *packet)
{
	u32 header_size = kmpi_header_size(&rdma->frame->header);
	u8 *header = kmpi_rdma_body(packet) + packet->size;

	packet->size += header_size;
	rdma->frame_bytes = header_size + max(add_payload(packet, rdma->frame, 0), 0);
	memcpy(header, &rdma->frame->header, header_size);
}

static void stream_frame(struct kmpi_rdma *rdma, struct kmpi_rdma_packet *packet)
{
	struct kmpi_frame *frame = rdma->frame;
	u32 header_size = kmpi_header_size(&frame->header);

	if (!rdma->frame_bytes) {
		start_frame(rdma, packet);
	} else {
		int added = add_payload(packet, frame, rdma->frame_bytes - header_size);

		if (unlikely(added < 0)) {
			kmpi_link_fail(rdma->link, added);
			return;
		}
		rdma->frame_bytes += added;
	}
	if (rdma->frame_bytes < header_size + kmpi_header_payload(&frame->header))
		return;
	rdma->frame = NULL;
	rdma->frame_bytes = 0;
	finish_frame(rdma, frame);
}

static bool fill_frames(struct kmpi_rdma *rdma, struct kmpi_rdma_packet *packet)
{
	while (packet->size <= KMPI_RDMA_BODY_BYTES - KMPI_LONG_HEADER && !rdma->link->error) {
		if (!rdma->frame)
			rdma->frame = kmpi_link_next(rdma->link);
		if (!rdma->frame)
			break;
		if (is_direct(rdma, rdma->frame))
			return packet->size || fill_announcement(rdma, packet);
		/* The peer counts frames as they end, so none may pass an announced one. */
		if (rdma->frame->header.type >= KMPI_FRAME_DATA &&
		    rdma->out.announced != rdma->out.finished)
			break;
		stream_frame(rdma, packet);
	}
	return packet->size;
}

/* An empty packet returns credits once half are owed, so that two ends never trade them for ever. */
static bool fill(struct kmpi_rdma *rdma, struct kmpi_rdma_packet *packet)
{
	*packet->head = (struct kmpi_rdma_head){ .kind = KMPI_RDMA_STREAM };
	return fill_grant(rdma, packet) || fill_payload(rdma, packet) ||
	       fill_frames(rdma, packet) || 2 * rdma->owed_credits >= rdma->receives.count;
}

/* The last credit is kept for a packet that returns some, or both ends could be left with none. */
static bool has_credit(const struct kmpi_rdma *rdma)
{
	return rdma->credits > 1 || (rdma->credits && rdma->owed_credits);
}

static void send_packet(struct kmpi_rdma *rdma, struct kmpi_rdma_packet *packet)
{
	if (--rdma->credits <= 1)
		packet->head->flags = KMPI_RDMA_F_HUNGRY;
	packet->head->credits = cpu_to_le16(rdma->owed_credits);
	rdma->owed_credits = 0;
	rdma->has_sent = true;
	kmpi_rdma_packet_send(rdma, packet);
	kmpi_progress_note_activity(rdma->source.context);
}

void kmpi_rdma_transmit(struct kmpi_link *link)
{
	struct kmpi_rdma *rdma = link->transport;

	rdma->lacks_packet = false;
	while (has_credit(rdma)) {
		struct kmpi_rdma_packet *packet = kmpi_rdma_packet_get(rdma);

		if (!packet) {
			rdma->lacks_packet = true;
			kmpi_progress_note_activity(rdma->source.context);
			break;
		}
		if (!fill(rdma, packet) || link->error) {
			kmpi_rdma_packet_put(rdma, packet);
			break;
		}
		send_packet(rdma, packet);
	}
	if (rdma->lacks_packet || rdma->busy_regions)
		kmpi_rdma_arm(rdma);
}
