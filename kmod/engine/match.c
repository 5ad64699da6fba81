// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Finding the receive for a message, and the message for a receive, without walking a queue. */
#include "internal.h"

#define ALL_CLASSES ((1U << KMPI_CLASS_COUNT) - 1)
#define WHOLE_COMM (KMPI_CLASS_ANY_SOURCE | KMPI_CLASS_ANY_TAG)
/* In that class, messages that no wildcard may match are filed under a source that is none. */
#define PRIVATE_SOURCE (-2)

/*
 * The first use of a wildcard class files every waiting message under it. Past this many, all
 * classes are kept up, so that this never takes long.
 */
#define MAX_UNFILED_MESSAGES 16384
/*
 * Most messages are for the oldest receive, so receives are filed only when one is not, or when
 * there are too many to file at once.
 */
#define MAX_UNFILED_RECEIVES 256

static inline struct kmpi_key key_in_class(u64 tag, u32 comm, s32 source, unsigned int kind)
{
	if (kind & KMPI_CLASS_ANY_SOURCE)
		source = KMPI_ENVELOPE_ANY_SOURCE;
	if (kind & KMPI_CLASS_ANY_TAG)
		tag = KMPI_ENVELOPE_ANY_TAG;
	return (struct kmpi_key){ (u64)comm << 32 | (u32)source, tag };
}

static inline struct kmpi_key key_of(const struct kmpi_envelope *envelope, unsigned int kind)
{
	return key_in_class(envelope->tag, envelope->comm, envelope->source, kind);
}

static inline unsigned int class_of(const struct kmpi_envelope *wanted)
{
	return (wanted->source == KMPI_ENVELOPE_ANY_SOURCE ? KMPI_CLASS_ANY_SOURCE : 0) |
	       (wanted->tag == KMPI_ENVELOPE_ANY_TAG ? KMPI_CLASS_ANY_TAG : 0);
}

static inline bool class_can_match(unsigned int kind, u64 tag)
{
	return !(kind & KMPI_CLASS_ANY_TAG) || !(tag & KMPI_ENVELOPE_PRIVATE_TAG);
}

static noinline void file_receive(struct kmpi_engine *engine)
{
	struct kmpi_work *work = kmpi_list_first(engine->last_filed, struct kmpi_work, queue);

	engine->last_filed = &work->queue;
	engine->unfiled_count--;
	engine->posted_count[class_of(&work->op.envelope)]++;
	work->stamp = ++engine->last_stamp;
	kmpi_table_insert(engine, &engine->posted, &work->node, key_of(&work->op.envelope, 0));
}

static noinline void unfile_receive(struct kmpi_engine *engine, struct kmpi_work *work)
{
	if (engine->last_filed == &work->queue)
		engine->last_filed = work->queue.prev;
	engine->posted_count[class_of(&work->op.envelope)]--;
	kmpi_table_remove(&engine->posted, &work->node);
}

__always_inline void kmpi_match_post(struct kmpi_engine *engine, struct kmpi_work *work)
{
	work->state = KMPI_WORK_POSTED;
	work->stamp = 0;
	kmpi_list_append(&engine->posted_order, &work->queue);
	if (unlikely(++engine->unfiled_count > MAX_UNFILED_RECEIVES))
		file_receive(engine);
}

__always_inline void kmpi_match_unpost(struct kmpi_engine *engine, struct kmpi_work *work)
{
	work->state = KMPI_WORK_LOOSE;
	if (work->stamp)
		unfile_receive(engine, work);
	else
		engine->unfiled_count--;
	kmpi_list_remove(&work->queue);
}

static noinline struct kmpi_work *look_up_receive(struct kmpi_engine *engine, u64 tag, u32 comm,
						  s32 source)
{
	struct kmpi_work *oldest = NULL;

	while (engine->unfiled_count)
		file_receive(engine);
	for (unsigned int kind = 0; kind < KMPI_CLASS_COUNT; kind++) {
		struct kmpi_node *node;
		struct kmpi_work *work;

		if (!engine->posted_count[kind] || !class_can_match(kind, tag))
			continue;
		node = kmpi_table_find(engine, &engine->posted,
				       key_in_class(tag, comm, source, kind));
		if (!node)
			continue;
		work = container_of(node, struct kmpi_work, node);
		if (!oldest || work->stamp < oldest->stamp)
			oldest = work;
	}
	return oldest;
}

static inline bool matches(const struct kmpi_envelope *wanted, u64 tag, u32 comm, s32 source)
{
	return wanted->comm == comm &&
	       (wanted->source == source || wanted->source == KMPI_ENVELOPE_ANY_SOURCE) &&
	       (wanted->tag == tag ||
		(wanted->tag == KMPI_ENVELOPE_ANY_TAG && class_can_match(KMPI_CLASS_ANY_TAG, tag)));
}

__always_inline struct kmpi_work *kmpi_match_posted(struct kmpi_engine *engine, u64 tag, u32 comm,
						    s32 source)
{
	struct kmpi_work *first = kmpi_list_first(&engine->posted_order, struct kmpi_work, queue);

	if (kmpi_list_is_empty(&engine->posted_order))
		return NULL;
	engine->stats.entries_examined++;
	if (likely(matches(&first->op.envelope, tag, comm, source)))
		return first;
	return look_up_receive(engine, tag, comm, source);
}

struct kmpi_envelope kmpi_message_envelope(const struct kmpi_message *message)
{
	const struct kmpi_key *key = &message->nodes[0].key;

	return (struct kmpi_envelope){ key->low, key->high >> 32, (s32)(u32)key->high };
}

static struct kmpi_key private_key(u32 comm)
{
	return key_in_class(0, comm, PRIVATE_SOURCE, KMPI_CLASS_ANY_TAG);
}

static void file_under(struct kmpi_engine *engine, struct kmpi_message *message,
		       const struct kmpi_envelope *envelope, unsigned int classes)
{
	for (unsigned int kind = 0; classes >> kind; kind++) {
		bool can_match = class_can_match(kind, envelope->tag);

		if (!(classes & 1U << kind) || (!can_match && kind != WHOLE_COMM))
			continue;
		message->classes |= 1U << kind;
		kmpi_table_insert(engine, &engine->unexpected, &message->nodes[kind],
				  can_match ? key_of(envelope, kind) : private_key(envelope->comm));
	}
}

static noinline void open_classes(struct kmpi_engine *engine, unsigned int classes)
{
	classes &= ~engine->classes;
	engine->classes |= classes;
	kmpi_list_for_each(entry, &engine->unexpected_order) {
		struct kmpi_message *message = container_of(entry, struct kmpi_message, order);
		struct kmpi_envelope envelope = kmpi_message_envelope(message);

		file_under(engine, message, &envelope, classes);
	}
}

static inline u32 *comm_tally(struct kmpi_engine *engine, u32 comm)
{
	return &engine->unexpected_by_comm[comm % ARRAY_SIZE(engine->unexpected_by_comm)];
}

void kmpi_match_store(struct kmpi_engine *engine, struct kmpi_message *message,
		      const struct kmpi_envelope *envelope)
{
	if (unlikely(engine->unexpected_count++ >= MAX_UNFILED_MESSAGES) &&
	    engine->classes != ALL_CLASSES)
		open_classes(engine, ALL_CLASSES);
	++*comm_tally(engine, envelope->comm);
	message->classes = 0;
	kmpi_list_append(&engine->unexpected_order, &message->order);
	file_under(engine, message, envelope, engine->classes);
}

void kmpi_match_unstore(struct kmpi_engine *engine, struct kmpi_message *message)
{
	/* A class that was needed once must not slow every later message. */
	if (!--engine->unexpected_count)
		engine->classes = 1;
	--*comm_tally(engine, kmpi_message_envelope(message).comm);
	kmpi_list_remove(&message->order);
	for (unsigned int kind = 0; message->classes >> kind; kind++)
		if (message->classes & 1U << kind)
			kmpi_table_remove(&engine->unexpected, &message->nodes[kind]);
}

struct kmpi_message *kmpi_match_stored(struct kmpi_engine *engine,
				       const struct kmpi_envelope *wanted)
{
	unsigned int kind = class_of(wanted);
	struct kmpi_node *node;

	if (!*comm_tally(engine, wanted->comm) || wanted->source == PRIVATE_SOURCE)
		return NULL;
	if (unlikely(!(engine->classes & 1U << kind)))
		open_classes(engine, 1U << kind);
	node = kmpi_table_find(engine, &engine->unexpected, key_of(wanted, 0));
	return node ? container_of(node - kind, struct kmpi_message, nodes[0]) : NULL;
}

static void visit_equals(struct kmpi_engine *engine, struct kmpi_key key, kmpi_visitor *visit)
{
	struct kmpi_node *node = kmpi_table_find(engine, &engine->unexpected, key);
	const struct kmpi_list *last = node ? node->equals.prev : NULL;

	while (node) {
		struct kmpi_message *message =
			container_of(node, struct kmpi_message, nodes[WHOLE_COMM]);

		node = &node->equals == last ?
			       NULL :
			       kmpi_list_first(&node->equals, struct kmpi_node, equals);
		visit(engine, message);
		kmpi_host_pause();
	}
}

void kmpi_match_visit_comm(struct kmpi_engine *engine, u32 comm, kmpi_visitor *visit)
{
	if (!*comm_tally(engine, comm))
		return;
	if (!(engine->classes & 1U << WHOLE_COMM))
		open_classes(engine, 1U << WHOLE_COMM);
	visit_equals(engine, key_in_class(0, comm, 0, WHOLE_COMM), visit);
	visit_equals(engine, private_key(comm), visit);
}
