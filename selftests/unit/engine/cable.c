// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Mock links, lossy like TCP or lossless like shared memory, and what keeps them moving. */
#include "rig.h"

#define PULL_LIMIT 300
#define STEP_NS (50 * NSEC_PER_USEC)
/* Far above what any test needs, so that a livelock ends in a message. */
#define MAX_STEPS 100000000

static struct packet *oldest(const struct end *end)
{
	return kmpi_list_first(&end->packets, struct packet, list);
}

static int load(struct packet *packet)
{
	u32 header_size = kmpi_header_size(&packet->header);

	memcpy(packet->bytes, &packet->header, header_size);
	return kmpi_buffer_read(&packet->source, packet->offset, packet->bytes + header_size,
				packet->size - header_size);
}

/* NULL if the payload cannot be read. */
static struct packet *send_packet(struct end *end, const struct kmpi_header *header,
				  const struct kmpi_buffer *source, u64 offset)
{
	u32 size = kmpi_header_size(header) + kmpi_header_payload(header);
	struct packet *packet = malloc(sizeof(*packet) + size);

	CHECK(packet);
	*packet = (struct packet){ .source = *source, .offset = offset, .size = size };
	memcpy(&packet->header, header, kmpi_header_size(header));
	if (load(packet)) {
		free(packet);
		return NULL;
	}
	kmpi_list_append(&end->packets, &packet->list);
	end->packet_count++;
	return packet;
}

static void send_frame(struct end *end, struct kmpi_frame *frame)
{
	struct packet *packet = send_packet(end, &frame->header, &frame->payload, frame->offset);

	if (!packet) {
		kmpi_frame_spoil(frame);
		packet = send_packet(end, &frame->header, &frame->payload, frame->offset);
	}
	CHECK(packet);
	packet->is_borrowed = !end->is_lossless && kmpi_header_payload(&frame->header);
}

static bool is_full(const struct end *end)
{
	return end->packet_count >= end->window || end->unreported_count == END_MAX_UNREPORTED;
}

void end_report(struct end *end)
{
	if (end->unreported_count == END_MAX_UNREPORTED)
		kmpi_link_wake(end->link);
	for (u32 i = 0; i < end->unreported_count; i++)
		kmpi_link_sent(end->link, end->unreported[i]);
	end->unreported_count = 0;
}

static void transmit(struct kmpi_link *link)
{
	struct end *end = link->transport;

	while (!is_full(end)) {
		struct kmpi_frame *frame = kmpi_link_next(link);

		if (!frame)
			return;
		send_frame(end, frame);
		end->unreported[end->unreported_count++] = frame;
		if (!end->reports_late)
			end_report(end);
	}
}

static bool inject(struct kmpi_link *link, const struct kmpi_envelope *envelope,
		   const struct kmpi_buffer *payload)
{
	struct end *end = link->transport;
	struct kmpi_header header;

	kmpi_header_eager(&header, envelope, payload->size);
	return !is_full(end) && send_packet(end, &header, payload, 0);
}

static void pull(struct kmpi_link *link, struct kmpi_work *work)
{
	kmpi_list_append(&((struct end *)link->transport)->pulls, &work->queue);
}

void end_pull(struct end *end)
{
	bool fails = end->pulls_fail || end->is_closed || end->other->is_closed;

	kmpi_list_for_each(entry, &end->pulls) {
		struct kmpi_work *work = container_of(entry, struct kmpi_work, queue);

		kmpi_list_remove(entry);
		if (!fails)
			memcpy((void *)(uintptr_t)work->buffer.address,
			       (void *)(uintptr_t)work->remote_address, work->length);
		kmpi_link_pulled(end->link, work, fails ? -EIO : 0);
	}
}

static void close_end(struct kmpi_link *link, int error)
{
	struct end *end = link->transport;

	CHECK(end->link == link);
	end->is_closed = true;
	end->close_error = error;
	end_pull(end);
	end->link = NULL;
	end->unreported_count = 0;
	kmpi_list_for_each(entry, &end->packets)
		container_of(entry, struct packet, list)->is_borrowed = false;
}

int end_adopt(struct end *end)
{
	static const struct kmpi_link_ops lossy = { .transmit = transmit, .close = close_end };
	static const struct kmpi_link_ops lossless = {
		.transmit = transmit,
		.close = close_end,
		.is_lossless = true,
		.inject = inject,
		.pull = pull,
	};
	int error = kmpi_link_add(&end->node->engine, &end->config,
				  end->is_lossless ? &lossless : &lossy, end, &end->link);

	end->is_closed = error;
	if (!error && end->is_lossless)
		end->link->pull_limit = PULL_LIMIT;
	return error;
}

static struct end *make_end(struct node *node, struct kmpi_link_config config)
{
	struct end *end = malloc(sizeof(*end));

	CHECK(end);
	*end = (struct end){ .node = node, .config = config, .window = U32_MAX };
	kmpi_list_init(&end->packets);
	kmpi_list_init(&end->pulls);
	kmpi_list_append(&rig.ends, &end->all);
	return end;
}

struct end *cable_lay(struct node *a, struct node *b, u32 flags, u32 priority)
{
	u32 id = (rig.next_link_id += 2) + (a->rank > b->rank);
	struct end *end = make_end(a, (struct kmpi_link_config){ b->rank, id, flags, priority });

	end->other = make_end(b, (struct kmpi_link_config){ a->rank, id, flags, priority });
	end->other->other = end;
	return end;
}

struct end *cable_add(struct node *a, struct node *b, u32 flags)
{
	struct end *end = cable_lay(a, b, flags, 0);

	CHECK_OK(end_adopt(end));
	CHECK_OK(end_adopt(end->other));
	return end;
}

struct end *cable_add_lossless(struct node *a, struct node *b)
{
	struct end *end = cable_lay(a, b, 0, 0);

	end->is_lossless = true;
	end->other->is_lossless = true;
	CHECK_OK(end_adopt(end));
	CHECK_OK(end_adopt(end->other));
	return end;
}

void cable_cut(struct end *end)
{
	end->is_cut = true;
	end->other->is_cut = true;
}

static void free_end(struct end *end)
{
	CHECK(!end->link);
	kmpi_list_for_each(entry, &end->packets)
		free(container_of(entry, struct packet, list));
	kmpi_list_remove(&end->all);
	free(end);
}

void cables_free(void)
{
	kmpi_list_for_each(entry, &rig.ends)
		free_end(container_of(entry, struct end, all));
}

void end_fail(struct end *end)
{
	if (end->link)
		kmpi_link_fail(end->link, -ECONNRESET);
	else
		end->is_closed = true;
	kmpi_engine_flush(&end->node->engine);
}

struct packet *end_take(struct end *end)
{
	struct packet *packet;

	if (!end->packet_count)
		return NULL;
	packet = oldest(end);
	if (end->link && is_full(end))
		kmpi_link_wake(end->link);
	kmpi_list_remove(&packet->list);
	end->packet_count--;
	return packet;
}

bool end_can_deliver(const struct end *end)
{
	return end->packet_count && !end->is_cut && end->other->link && !end->other->link->error;
}

static u32 land(struct kmpi_link *link, const u8 *bytes, u32 size)
{
	struct kmpi_buffer direct;
	bool fails;

	size = min_t(u64, size, kmpi_link_direct(link, &direct));
	if (!size)
		return 0;
	fails = !direct.local && fault_strikes(&rig.copies);
	if (!fails)
		kmpi_buffer_write(&direct, 0, bytes, size);
	kmpi_link_landed(link, size, fails ? -EFAULT : 0);
	return size;
}

static void load_again(struct packet *packet)
{
	struct fault copies = rig.copies;

	rig.copies.last = 0;
	load(packet);
	rig.copies = copies;
}

void end_deliver(struct end *end, u32 most)
{
	struct packet *packet = oldest(end);
	u32 header_size = kmpi_header_size(&packet->header), before = packet->delivered;
	u32 size = min_t(u32, most, packet->size - before), taken = 0;

	if (!before && packet->is_borrowed)
		load_again(packet);
	if (end->other->lands_directly)
		taken = land(end->other->link, packet->bytes + before, size);
	if (!taken)
		taken = kmpi_link_feed(end->other->link, packet->bytes + before, size);
	packet->delivered += taken;
	if (before < header_size && packet->delivered >= header_size && rig.observer.header_arrived)
		rig.observer.header_arrived(end, packet);
	if (packet->delivered < packet->size)
		return;
	if (rig.observer.frame_arrived)
		rig.observer.frame_arrived(end, packet);
	free(end_take(end));
}

void rig_flush(void)
{
	for (int rank = 0; rank < rig.node_count; rank++)
		kmpi_engine_flush(&rig.nodes[rank].engine);
}

static u32 next_piece(const struct packet *packet)
{
	u32 header_size = kmpi_header_size(&packet->header);

	if (rig.piece_bytes)
		return rig.piece_bytes;
	if (packet->delivered >= header_size)
		return (packet->size - header_size + 1) / 2;
	return min_t(u32, header_size / 2, header_size - packet->delivered);
}

static bool step_end(struct end *end)
{
	if (end_can_deliver(end))
		end_deliver(end, next_piece(oldest(end)));
	else if (end->unreported_count)
		end_report(end);
	else if (!kmpi_list_is_empty(&end->pulls))
		end_pull(end);
	else
		return false;
	return true;
}

struct end *rig_step(void)
{
	rig_flush();
	rig.now_ns += STEP_NS;
	kmpi_list_for_each(entry, &rig.ends) {
		struct end *end = container_of(entry, struct end, all);

		if (step_end(end)) {
			kmpi_list_remove(entry);
			kmpi_list_append(&rig.ends, entry);
			return end;
		}
	}
	return NULL;
}

void rig_settle(void)
{
	for (u64 steps = 0; rig_step(); steps++)
		CHECK(steps < MAX_STEPS);
}

static bool repair_end(struct end *end)
{
	if (!end->link && !end->is_closed)
		end_adopt(end);
	else if (end->link && (end->is_cut || end->other->is_closed))
		end_fail(end);
	else
		return false;
	return true;
}

static bool repair_peer(struct node *node, struct node *other)
{
	struct kmpi_peer *peer = node->engine.peers[other->rank];
	struct kmpi_peer *mirror = other->engine.peers[node->rank];

	if (!peer || peer->state != KMPI_PEER_OPEN || peer->link_count)
		return false;
	if (mirror && mirror->state != KMPI_PEER_OPEN)
		kmpi_peer_fail(peer, -ECONNREFUSED);
	else
		cable_lay(node, other, 0, 0);
	return true;
}

bool rig_repair(void)
{
	bool has_repaired = false;

	kmpi_list_for_each(entry, &rig.ends)
		has_repaired |= repair_end(container_of(entry, struct end, all));
	for (int a = 0; a < rig.node_count && !has_repaired; a++)
		for (int b = 0; b < rig.node_count; b++)
			has_repaired |= a != b && repair_peer(&rig.nodes[a], &rig.nodes[b]);
	return has_repaired;
}

static bool tick_if_short_of_memory(void)
{
	bool has_ticked = false;

	for (int rank = 0; rank < rig.node_count; rank++) {
		if (!rig.nodes[rank].engine.is_short_of_memory)
			continue;
		kmpi_engine_tick(&rig.nodes[rank].engine);
		has_ticked = true;
	}
	return has_ticked;
}

void rig_heal(void)
{
	do
		rig_settle();
	while (tick_if_short_of_memory() || rig_repair());
}
