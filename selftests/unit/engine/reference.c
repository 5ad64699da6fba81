// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The plain matcher, and the verdict on each operation. */
#include "reference.h"

#define WINDOW_KEY 0x77
#define NOT_YET 1 /* in place of an error */

enum letter_state {
	LETTER_SENT,
	LETTER_WAITING,
	LETTER_TAKEN,
	LETTER_MATCHED,
	LETTER_WITHDRAWN,
	LETTER_DROPPED,
};

/* A message. Its number is the pattern of its bytes. */
struct letter {
	struct kmpi_list queue, all;
	struct kmpi_envelope envelope;
	int to;
	u64 number, size;
	enum letter_state state;
	bool is_offer;
	u32 handle;
	u64 taken_as;
};

/* An operation that has yet to be judged. */
struct task {
	struct kmpi_list open, posted;
	struct kmpi_op op;
	int rank;
	struct call *call;
	struct letter *letter;
	int expected_error;
	u64 claim;
	bool has_claim, is_stolen;
};

/* From one node to another. */
struct direction {
	struct kmpi_list in_flight;
	struct letter *arriving;
	bool may_fail, is_gone;
	int gone_error;
	struct call *put, *flush, *get;
	u64 put_pattern;
};

struct window {
	u64 counter;
	u8 regions[RIG_NODES][REFERENCE_MAX_PUT];
};

struct side {
	struct kmpi_list posted, waiting, taken;
	struct direction to[RIG_NODES];
	struct window window;
	u64 counts_started, counts_done, sum_of_counts;
};

static struct {
	struct side sides[RIG_NODES];
	struct kmpi_list tasks, letters;
	u64 next_number, received;
} model;

static struct direction *direction(int from, int to)
{
	return &model.sides[from].to[to];
}

static bool matches(const struct kmpi_envelope *wanted, const struct kmpi_envelope *sent)
{
	bool any_tag =
		wanted->tag == KMPI_ENVELOPE_ANY_TAG && !(sent->tag & KMPI_ENVELOPE_PRIVATE_TAG);

	return wanted->comm == sent->comm && (any_tag || wanted->tag == sent->tag) &&
	       (wanted->source == KMPI_ENVELOPE_ANY_SOURCE || wanted->source == sent->source);
}

static void move(struct letter *letter, enum letter_state state)
{
	kmpi_list_remove(&letter->queue);
	letter->state = state;
	if (state == LETTER_WAITING)
		kmpi_list_append(&model.sides[letter->to].waiting, &letter->queue);
}

static void decide(struct task *task, int error)
{
	kmpi_list_remove(&task->posted);
	task->expected_error = error;
}

static void meet(struct task *task, struct letter *letter)
{
	decide(task, 0);
	task->letter = letter;
	if (task->op.code != KMPI_OP_PROBE)
		move(letter, LETTER_MATCHED);
	else if (task->op.flags & KMPI_OP_F_TAKE)
		move(letter, LETTER_TAKEN);
}

/* A message that was cut off comes again, and must be the same one. */
static void message_arrived(int from, int to, const struct kmpi_header *header)
{
	struct direction *way = direction(from, to);
	bool is_replay = way->arriving;
	struct letter *letter;

	CHECK(is_replay || !kmpi_list_is_empty(&way->in_flight));
	letter = is_replay ? way->arriving : kmpi_list_first(&way->in_flight, struct letter, queue);
	CHECK_EQ(le64_to_cpu(header->message.tag), letter->envelope.tag);
	CHECK_EQ(le32_to_cpu(header->message.comm), letter->envelope.comm);
	if (is_replay)
		return;
	way->arriving = letter;
	letter->is_offer = header->type == KMPI_FRAME_OFFER;
	letter->handle = le32_to_cpu(header->handle);
	move(letter, LETTER_WAITING);
	kmpi_list_for_each(entry, &model.sides[to].posted) {
		struct task *task = container_of(entry, struct task, posted);

		if (letter->state == LETTER_WAITING &&
		    matches(&task->op.envelope, &letter->envelope))
			meet(task, letter);
	}
}

/* When to read an offer ahead is the engine's own choice. It is then like an eager message. */
static const struct kmpi_message *read_ahead_as(const struct letter *letter)
{
	kmpi_list_for_each(entry, &rig.nodes[letter->to].engine.unexpected_order) {
		const struct kmpi_message *message =
			container_of(entry, struct kmpi_message, order);

		if (message->is_fetched && message->peer->rank == letter->envelope.source &&
		    message->remote_handle == letter->handle)
			return message;
	}
	return NULL;
}

static bool is_whole(const struct letter *letter)
{
	if (letter->is_offer)
		return read_ahead_as(letter) && !read_ahead_as(letter)->is_arriving;
	return letter != direction(letter->envelope.source, letter->to)->arriving;
}

static void cancel_arrived(int from, int to, u32 handle)
{
	kmpi_list_for_each(entry, &model.sides[to].waiting) {
		struct letter *letter = container_of(entry, struct letter, queue);

		if (letter->envelope.source == from && letter->is_offer &&
		    letter->handle == handle && !read_ahead_as(letter))
			move(letter, LETTER_WITHDRAWN);
	}
}

static bool is_message(const struct packet *packet)
{
	return packet->header.type == KMPI_FRAME_EAGER || packet->header.type == KMPI_FRAME_OFFER;
}

static void header_arrived(struct end *end, const struct packet *packet)
{
	if (is_message(packet))
		message_arrived(end->node->rank, end->config.peer, &packet->header);
	else if (packet->header.type == KMPI_FRAME_CANCEL)
		cancel_arrived(end->node->rank, end->config.peer,
			       le32_to_cpu(packet->header.handle));
}

static void frame_arrived(struct end *end, const struct packet *packet)
{
	if (is_message(packet))
		direction(end->node->rank, end->config.peer)->arriving = NULL;
}

static void event_came(struct node *node, const struct kmpi_event *event)
{
	struct direction *way = direction(node->rank, event->peer);

	if (event->kind != KMPI_EVENT_PEER_GONE)
		return;
	CHECK(way->may_fail && !way->is_gone);
	way->is_gone = true;
	way->gone_error = event->error;
	direction(event->peer, node->rank)->arriving = NULL;
	kmpi_list_for_each(entry, &model.sides[node->rank].posted) {
		struct task *task = container_of(entry, struct task, posted);

		if (task->op.peer == event->peer)
			decide(task, -EHOSTUNREACH);
	}
}

/* An operation that finds no memory for its peer has done nothing, and can be started again. */
static struct call *start(int rank, struct kmpi_op op, struct call_options options)
{
	for (;;) {
		struct call *call = call_start(&rig.nodes[rank], op, options);

		if (!call_is_done(call) || call->result.error != -ENOMEM)
			return call;
		CHECK(rig.allocations.strikes);
		call_free(call);
	}
}

void reference_start(void)
{
	memset(&model, 0, sizeof(model));
	kmpi_list_init(&model.tasks);
	kmpi_list_init(&model.letters);
	rig.observer = (struct observer){ header_arrived, frame_arrived, event_came };
	for (int rank = 0; rank < rig.node_count; rank++) {
		struct kmpi_op expose = { .code = KMPI_OP_EXPOSE, .window.key = WINDOW_KEY };
		struct side *side = &model.sides[rank];

		kmpi_list_init(&side->posted);
		kmpi_list_init(&side->waiting);
		kmpi_list_init(&side->taken);
		for (int to = 0; to < RIG_NODES; to++)
			kmpi_list_init(&side->to[to].in_flight);
		call_free(start(rank, expose,
				(struct call_options){ .window = &side->window,
						       .size = sizeof(side->window) }));
	}
}

static struct task *add_task(int rank, struct kmpi_op op)
{
	struct task *task = malloc(sizeof(*task));

	CHECK(task);
	*task = (struct task){ .op = op, .rank = rank, .expected_error = NOT_YET };
	kmpi_list_init(&task->posted);
	kmpi_list_append(&model.tasks, &task->open);
	return task;
}

static struct call_options options_for(u64 size, u64 pattern, u32 flags)
{
	return (struct call_options){ size, pattern, .is_strided = flags & REFERENCE_F_STRIDED };
}

static struct letter *write_letter(int to, struct kmpi_envelope envelope, u64 size)
{
	struct letter *letter = malloc(sizeof(*letter));

	CHECK(letter);
	*letter = (struct letter){
		.envelope = envelope, .to = to, .number = ++model.next_number, .size = size
	};
	kmpi_list_append(&model.letters, &letter->all);
	kmpi_list_append(&direction(envelope.source, to)->in_flight, &letter->queue);
	return letter;
}

void reference_send(int from, int to, u32 comm, u64 tag, u64 size, u32 flags)
{
	struct kmpi_op op = { KMPI_OP_SEND, (u8)flags, .peer = to,
			      .envelope = { tag, comm, from } };
	struct letter *letter = write_letter(to, op.envelope, size);
	struct call_options options = options_for(size, letter->number, flags);
	struct task *task;

	if (flags & REFERENCE_F_NOW && !op.flags &&
	    !node_send_now(&rig.nodes[from], to, op.envelope, options))
		return;
	task = add_task(from, op);
	task->letter = letter;
	task->call = start(from, op, options);
	if (call_is_done(task->call))
		move(letter, LETTER_DROPPED);
}

static struct letter *find_waiting(int rank, const struct kmpi_envelope *wanted)
{
	kmpi_list_for_each(entry, &model.sides[rank].waiting)
		if (matches(wanted, &container_of(entry, struct letter, queue)->envelope))
			return container_of(entry, struct letter, queue);
	return NULL;
}

static void post(int rank, u8 code, struct kmpi_envelope wanted, u64 room, u32 flags)
{
	struct kmpi_op op = { code, (u8)flags, .peer = wanted.source, .envelope = wanted };
	struct call_options options = options_for(room, 0, flags);
	struct letter *letter = find_waiting(rank, &wanted);
	struct task *task = add_task(rank, op);

	if (letter)
		meet(task, letter);
	else if (op.peer >= 0 && direction(rank, op.peer)->is_gone)
		decide(task, -EHOSTUNREACH);
	else if (flags & KMPI_OP_F_NOWAIT)
		decide(task, -EAGAIN);
	else
		kmpi_list_append(&model.sides[rank].posted, &task->posted);
	task->has_claim = flags & REFERENCE_F_CLAIM && op.peer < 0;
	options.claim = task->has_claim ? &task->claim : NULL;
	task->call = start(rank, op, options);
}

void reference_receive(int rank, struct kmpi_envelope wanted, u64 room, u32 flags)
{
	post(rank, KMPI_OP_RECEIVE, wanted, room, flags);
}

void reference_probe(int rank, struct kmpi_envelope wanted, u32 flags)
{
	post(rank, KMPI_OP_PROBE, wanted, 0, flags);
}

void reference_receive_taken(int rank, u64 room, u32 flags)
{
	struct kmpi_op op = { .code = KMPI_OP_RECEIVE_MESSAGE };
	struct letter *letter;
	struct task *task;

	if (kmpi_list_is_empty(&model.sides[rank].taken))
		return;
	letter = kmpi_list_first(&model.sides[rank].taken, struct letter, queue);
	op.message = letter->taken_as;
	task = add_task(rank, op);
	meet(task, letter);
	task->call = start(rank, op, options_for(room, 0, flags));
}

static struct task *pick(u64 choice)
{
	struct kmpi_list *entry = model.tasks.next;
	u64 count = 0;

	kmpi_list_for_each(each, &model.tasks)
		count++;
	if (!count)
		return NULL;
	for (choice %= count; choice; choice--)
		entry = entry->next;
	return container_of(entry, struct task, open);
}

static void cancel(struct task *task)
{
	if (call_is_done(task->call))
		return;
	if (!kmpi_list_is_empty(&task->posted) || task->is_stolen)
		decide(task, -ECANCELED);
	call_cancel(task->call);
	if (task->op.code == KMPI_OP_SEND && call_is_done(task->call)) {
		CHECK_EQ(task->letter->state, LETTER_SENT);
		move(task->letter, LETTER_WITHDRAWN);
	}
}

void reference_cancel(u64 choice)
{
	struct task *task = pick(choice);

	if (task)
		cancel(task);
}

void reference_steal_claim(u64 choice)
{
	struct task *task = pick(choice);

	if (!task || !task->has_claim || kmpi_list_is_empty(&task->posted))
		return;
	CHECK(kmpi_word_swap(&task->claim, 0, 1));
	task->is_stolen = true;
	decide(task, -EALREADY);
}

void reference_drop_comm(int rank, u32 comm)
{
	struct kmpi_op op = { .code = KMPI_OP_DROP_COMM, .envelope.comm = comm };

	kmpi_list_for_each(entry, &model.sides[rank].waiting) {
		struct letter *letter = container_of(entry, struct letter, queue);

		if (letter->envelope.comm == comm && is_whole(letter))
			move(letter, LETTER_DROPPED);
	}
	call_free(start(rank, op, (struct call_options){}));
}

void reference_put_and_get(int from, int to, u64 size, u32 flags)
{
	struct direction *way = direction(from, to);
	struct kmpi_op op = { .peer = to,
			      .window = { WINDOW_KEY, offsetof(struct window, regions) +
							      from * REFERENCE_MAX_PUT } };

	if (way->put)
		return;
	way->put_pattern = ++model.next_number;
	op.code = KMPI_OP_PUT;
	way->put = start(from, op, options_for(size, way->put_pattern, flags));
	op.code = KMPI_OP_FLUSH;
	way->flush = start(from, op, options_for(0, 0, 0));
	op.code = KMPI_OP_GET;
	way->get = start(from, op, options_for(size, 0, flags));
}

static void start_task(int rank, struct kmpi_op op)
{
	struct task *task = add_task(rank, op);

	task->call = start(rank, op, options_for(0, 0, 0));
}

void reference_count(int from, int to)
{
	model.sides[to].counts_started++;
	start_task(from, (struct kmpi_op){ KMPI_OP_ATOMIC, 0, KMPI_OP_ATOMIC_ADD, 8, to,
					   .window = { WINDOW_KEY, .operand = 1 } });
}

static void part(int rank, struct kmpi_op op)
{
	direction(rank, op.peer)->may_fail = true;
	direction(op.peer, rank)->may_fail = true;
	start_task(rank, op);
}

void reference_close(int rank, int peer, u32 flags)
{
	part(rank, (struct kmpi_op){ KMPI_OP_CLOSE_PEER, flags, .peer = peer });
}

void reference_fail(int rank, int peer)
{
	part(rank, (struct kmpi_op){ KMPI_OP_FAIL_PEER, .peer = peer });
}

/* Whether the test itself has given cause for the call's error. */
static bool is_excused(const struct call *call, int peer)
{
	int error = call->result.error;

	if (error == -EFAULT || error == -ERANGE)
		return rig.copies.strikes;
	return error == -EHOSTUNREACH && direction(call->node->rank, peer)->may_fail;
}

static void judge_send(const struct task *task)
{
	enum letter_state state = task->letter->state;
	int error = task->call->result.error;

	if (is_excused(task->call, task->op.peer) ||
	    (error == -ECANCELED && direction(task->rank, task->op.peer)->is_gone))
		return;
	CHECK_EQ(error, state == LETTER_WITHDRAWN ? -ECANCELED : 0);
	if (!error && task->op.flags & KMPI_OP_F_SYNC)
		CHECK_EQ(state, LETTER_MATCHED);
}

static void judge_probe(const struct task *task)
{
	CHECK_OK(task->call->result.error);
	CHECK_EQ(task->call->result.size, task->letter->size);
	if (!(task->op.flags & KMPI_OP_F_TAKE))
		return;
	task->letter->taken_as = task->call->result.message;
	kmpi_list_append(&model.sides[task->rank].taken, &task->letter->queue);
}

static void judge_receive(const struct task *task)
{
	const struct letter *letter = task->letter;
	const struct call *call = task->call;

	if (!letter) {
		CHECK_EQ(call->result.error, task->expected_error);
		return;
	}
	CHECK_EQ(call->result.tag, letter->envelope.tag);
	CHECK_EQ(call->result.source, letter->envelope.source);
	CHECK_EQ(task->claim, task->has_claim);
	if (task->op.code == KMPI_OP_PROBE) {
		judge_probe(task);
	} else if (!is_excused(call, letter->envelope.source)) {
		CHECK_EQ(call->result.error, letter->size > call->size ? -EMSGSIZE : 0);
		CHECK_EQ(call->result.size, min(letter->size, call->size));
		CHECK(call_holds(call, letter->number, call->result.size));
		model.received++;
	}
}

static void judge_other(const struct task *task)
{
	if (is_excused(task->call, task->op.peer))
		return;
	CHECK_OK(task->call->result.error);
	if (task->op.code == KMPI_OP_ATOMIC) {
		model.sides[task->op.peer].counts_done++;
		model.sides[task->op.peer].sum_of_counts += task->call->result.tag;
	}
}

static bool is_receive(const struct task *task)
{
	return task->op.code == KMPI_OP_RECEIVE || task->op.code == KMPI_OP_PROBE ||
	       task->op.code == KMPI_OP_RECEIVE_MESSAGE;
}

static void judge(struct task *task)
{
	if (task->op.code == KMPI_OP_SEND)
		judge_send(task);
	else if (is_receive(task))
		judge_receive(task);
	else
		judge_other(task);
	call_free(task->call);
	kmpi_list_remove(&task->open);
	free(task);
}

static void judge_round(struct direction *way, int to)
{
	struct call *calls[] = { way->put, way->flush, way->get };
	bool has_failed = false;

	if (!way->put || !call_is_done(way->put) || !call_is_done(way->flush) ||
	    !call_is_done(way->get))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(calls); i++) {
		CHECK(!calls[i]->result.error || is_excused(calls[i], to));
		has_failed |= calls[i]->result.error != 0;
	}
	CHECK(has_failed || call_holds(way->get, way->put_pattern, way->get->size));
	for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
		call_free(calls[i]);
	way->put = NULL;
}

void reference_check(void)
{
	kmpi_list_for_each(entry, &model.tasks)
		if (call_is_done(container_of(entry, struct task, open)->call))
			judge(container_of(entry, struct task, open));
	for (int from = 0; from < rig.node_count; from++)
		for (int to = 0; to < rig.node_count; to++)
			judge_round(direction(from, to), to);
}

static bool is_unmatched_offer(const struct letter *letter)
{
	return letter->is_offer &&
	       (letter->state == LETTER_WAITING || letter->state == LETTER_TAKEN);
}

static bool has_unmatched_offer(int from, int to)
{
	kmpi_list_for_each(entry, &model.letters) {
		const struct letter *letter = container_of(entry, struct letter, all);

		if (letter->envelope.source == from && letter->to == to &&
		    is_unmatched_offer(letter))
			return true;
	}
	return false;
}

static bool has_reason_to_wait(const struct task *task)
{
	if (is_receive(task))
		return !kmpi_list_is_empty(&task->posted) || task->expected_error == -EALREADY;
	if (direction(task->rank, task->op.peer)->is_gone)
		return false;
	if (task->op.code == KMPI_OP_SEND)
		return is_unmatched_offer(task->letter);
	return task->op.code == KMPI_OP_CLOSE_PEER && !(task->op.flags & KMPI_OP_F_ABANDON) &&
	       has_unmatched_offer(task->rank, task->op.peer);
}

void reference_check_at_rest(void)
{
	rig_heal();
	reference_check();
	kmpi_list_for_each(entry, &model.tasks) {
		const struct task *task = container_of(entry, struct task, open);

		if (!has_reason_to_wait(task))
			check_fail(__FILE__, __LINE__,
				   "operation %d of %d with %d hangs in state %d", task->op.code,
				   task->rank, task->op.peer, task->call->work->state);
	}
	for (int from = 0; from < rig.node_count; from++) {
		for (int to = 0; to < rig.node_count; to++) {
			const struct direction *way = direction(from, to);

			CHECK(!way->put);
			/* Only a failure may lose messages. A goodbye does not. */
			if (!way->gone_error && !direction(to, from)->gone_error)
				CHECK(kmpi_list_is_empty(&way->in_flight) && !way->arriving);
		}
	}
}

static void receive_the_rest(int rank)
{
	struct side *side = &model.sides[rank];

	while (!kmpi_list_is_empty(&side->waiting)) {
		struct letter *letter = kmpi_list_first(&side->waiting, struct letter, queue);

		reference_receive(rank, letter->envelope, letter->size, 0);
	}
	while (!kmpi_list_is_empty(&side->taken))
		reference_receive_taken(rank, REFERENCE_MAX_PUT, 0);
}

/* Each addition returns the count before it, so one that is lost or repeated spoils the sum. */
static void check_emptiness(int rank)
{
	const struct kmpi_engine *engine = &rig.nodes[rank].engine;
	const struct side *side = &model.sides[rank];
	u64 counter = side->window.counter;

	CHECK(counter >= side->counts_done && counter <= side->counts_started);
	if (counter == side->counts_done)
		CHECK_EQ(side->sum_of_counts, counter * (counter - 1) / 2);
	CHECK_EQ(engine->stats.protocol_errors, 0);
	CHECK_EQ(engine->frames.in_use + engine->messages.in_use + engine->works.in_use, 0);
	CHECK_EQ(engine->copied_bytes, 0);
}

/* With all received and acked, what one end may send and what the other allows must agree. */
static void check_credit(int from, int to)
{
	const struct kmpi_peer *sender = rig.nodes[from].engine.peers[to];
	const struct kmpi_peer *receiver = rig.nodes[to].engine.peers[from];

	if (!sender || !receiver || direction(from, to)->may_fail)
		return;
	CHECK_EQ(receiver->held, 0);
	CHECK_EQ(sender->credit, kmpi_credit_left(receiver));
	CHECK_EQ(sender->stream_bytes + sender->envelopes, 0);
}

void reference_finish(void)
{
	reference_check_at_rest();
	kmpi_list_for_each(entry, &model.tasks)
		if (is_receive(container_of(entry, struct task, open)))
			cancel(container_of(entry, struct task, open));
	for (int rank = 0; rank < rig.node_count; rank++)
		receive_the_rest(rank);
	reference_check_at_rest();
	CHECK(kmpi_list_is_empty(&model.tasks));
	for (int rank = 0; rank < rig.node_count; rank++)
		kmpi_engine_tick(&rig.nodes[rank].engine);
	rig_heal();
	for (int rank = 0; rank < rig.node_count; rank++) {
		check_emptiness(rank);
		for (int to = 0; to < rig.node_count; to++)
			check_credit(rank, to);
	}
	rig_stop();
	kmpi_list_for_each(entry, &model.letters)
		free(container_of(entry, struct letter, all));
}

u64 reference_received(void)
{
	return model.received;
}
