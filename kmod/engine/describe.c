// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Describes queues, counters and peers. The work does not grow with the length of a queue. */
#include "describe.h"

#include "internal.h"

/* How far to look among all transfers for sends that are still unmatched. */
#define TRANSFERS_EXAMINED 4096

enum {
	CURSOR_QUEUES,
	CURSOR_COUNTERS,
	CURSOR_FIRST_PEER
};

_Static_assert(1 + 3 * KMPI_INSPECT_OLDEST <= KMPI_DESCRIBE_BATCH, "the queues fill one batch");
_Static_assert(KMPI_STAT_COUNT <= KMPI_DESCRIBE_BATCH, "the counters fill one batch");

struct batch {
	struct kmpi_record *records;
	u32 count;
};

static struct kmpi_record *add(struct batch *batch, enum kmpi_record_kind kind, s32 peer)
{
	struct kmpi_record *record = &batch->records[batch->count++];

	memset(record, 0, sizeof(*record));
	record->kind = kind;
	record->peer = peer;
	return record;
}

static void add_work(struct batch *batch, enum kmpi_record_kind kind, const struct kmpi_work *work)
{
	struct kmpi_record *record = add(batch, kind, work->op.peer);

	record->message.envelope = work->op.envelope;
	record->message.size = work->buffer.size;
}

static void add_posted(struct batch *batch, struct kmpi_engine *engine)
{
	u32 end = batch->count + KMPI_INSPECT_OLDEST;

	kmpi_list_for_each(entry, &engine->posted_order) {
		if (batch->count == end)
			return;
		add_work(batch, KMPI_RECORD_POSTED, container_of(entry, struct kmpi_work, queue));
	}
}

static void add_unexpected(struct batch *batch, struct kmpi_engine *engine)
{
	u32 end = batch->count + KMPI_INSPECT_OLDEST;

	kmpi_list_for_each(entry, &engine->unexpected_order) {
		const struct kmpi_message *message =
			container_of(entry, struct kmpi_message, order);
		struct kmpi_record *record;

		if (batch->count == end)
			return;
		record = add(batch, KMPI_RECORD_UNEXPECTED, message->peer->rank);
		record->message.envelope = kmpi_message_envelope(message);
		record->message.size = message->length;
	}
}

static bool is_unmatched_send(const struct kmpi_work *work)
{
	return !work->is_inbound && work->op.code == KMPI_OP_SEND &&
	       (work->state == KMPI_WORK_OFFERED ||
		(work->state == KMPI_WORK_ATTACHED && !work->handle));
}

/* Returns how many sends are open, matched or not. */
static u64 add_sends(struct batch *batch, struct kmpi_engine *engine)
{
	u32 end = batch->count + KMPI_INSPECT_OLDEST, examined = 0;
	u64 open = 0;

	kmpi_list_for_each(peer_entry, &engine->peer_list) {
		struct kmpi_peer *peer = container_of(peer_entry, struct kmpi_peer, all);

		open += peer->sends_open;
		kmpi_list_for_each(entry, &peer->transfers) {
			struct kmpi_work *work = container_of(entry, struct kmpi_work, transfer);

			if (batch->count == end || examined++ >= TRANSFERS_EXAMINED)
				break;
			if (is_unmatched_send(work))
				add_work(batch, KMPI_RECORD_SEND, work);
		}
	}
	return open;
}

static void add_queues(struct batch *batch, struct kmpi_engine *engine)
{
	struct kmpi_record *record = add(batch, KMPI_RECORD_QUEUES, -1);

	record->queues.posted = engine->unfiled_count;
	for (u32 i = 0; i < KMPI_CLASS_COUNT; i++)
		record->queues.posted += engine->posted_count[i];
	record->queues.unexpected = engine->unexpected_count;
	add_posted(batch, engine);
	add_unexpected(batch, engine);
	record->queues.sends = add_sends(batch, engine);
}

static void add_counters(struct batch *batch, const struct kmpi_engine *engine)
{
	for (u32 i = 0; i < KMPI_STAT_COUNT; i++) {
		struct kmpi_record *record = add(batch, KMPI_RECORD_COUNTER, -1);

		record->counter.index = i;
		record->counter.value = ((const u64 *)&engine->stats)[i];
	}
}

static void add_peer(struct batch *batch, struct kmpi_peer *peer)
{
	struct kmpi_record *record = add(batch, KMPI_RECORD_PEER, peer->rank);

	record->flags = peer->state == KMPI_PEER_OPEN ? 0 : KMPI_RECORD_F_GONE;
	record->connection.error = peer->error;
	record->connection.failovers = peer->failovers;
	kmpi_list_for_each(entry, &peer->links) {
		const struct kmpi_link *link = container_of(entry, struct kmpi_link, list);

		if (batch->count == KMPI_DESCRIBE_BATCH)
			return;
		record = add(batch, KMPI_RECORD_LINK, peer->rank);
		record->flags = (link->ops->is_lossless ? KMPI_RECORD_F_SHM : 0) |
				(link->ops->is_rdma ? KMPI_RECORD_F_RDMA : 0) |
				(link->config.flags & KMPI_LINK_F_BULK ? KMPI_RECORD_F_BULK : 0);
		record->link.id = link->config.id;
		record->link.bytes_sent = link->bytes_sent;
		record->link.bytes_received = link->bytes_received;
		record->link.bytes_per_second = link->rate;
	}
}

static void add_peers(struct batch *batch, struct kmpi_engine *engine, u32 *cursor)
{
	for (; *cursor - CURSOR_FIRST_PEER < engine->ranks; ++*cursor) {
		struct kmpi_peer *peer = engine->peers[*cursor - CURSOR_FIRST_PEER];

		if (!peer)
			continue;
		if (batch->count && batch->count + 1 + peer->link_count > KMPI_DESCRIBE_BATCH)
			return;
		add_peer(batch, peer);
	}
}

u32 kmpi_engine_describe(struct kmpi_engine *engine, u32 *cursor, struct kmpi_record *records)
{
	struct batch batch = { .records = records };

	if (*cursor >= CURSOR_FIRST_PEER)
		add_peers(&batch, engine, cursor);
	else if ((*cursor)++ == CURSOR_QUEUES)
		add_queues(&batch, engine);
	else
		add_counters(&batch, engine);
	return batch.count;
}
