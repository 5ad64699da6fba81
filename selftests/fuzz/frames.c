// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The input is a program that plays a hostile peer, and also the application of the engine that it
 * talks to. The engine must stay within its buffers and its budget, show nobody its own memory,
 * complete every operation once, leak nothing, and keep serving an honest peer.
 *
 * test: args="-len_control=0 -max_len=1000"
 * links: kmod/engine/[a-z]*.c lib/core/app_copy.c selftests/unit/engine/cable.c
 * links: selftests/unit/engine/rig.c
 * libs: -Wl,--wrap=clock_gettime,--wrap=kmpi_layout_pack,--wrap=kmpi_layout_unpack
 */
#include "selftests/unit/engine/rig.h"

#define HOSTILE_RANK 2
#define LINKS 4
#define CALLS 16
#define WINDOW_BYTES 300
#define MAX_STEPS 400
#define HONEST_COMM 0x600d
#define HONEST_BYTES 500

static struct node *const victim = &rig.nodes[0], *const honest = &rig.nodes[1];
static struct node hostile = { .rank = HOSTILE_RANK };

static struct {
	const u8 *next, *end;
	struct end *links[LINKS];
	struct call *calls[CALLS];
	u64 claims[CALLS];
	u32 call_count;
	u8 *window;
} run;

/* Never RIG_JUNK, so that such a byte can only have come from the engine's memory. */
static u8 take(void)
{
	u8 byte = run.next < run.end ? *run.next++ : 0;

	return byte == RIG_JUNK ? 0 : byte;
}

/* Mostly small, as valid fields are, but able to reach every edge. */
static u64 take_number(void)
{
	u8 kind = take();
	u64 value;

	if (kind < 0x80)
		return kind;
	value = take();
	if (kind < 0xd0)
		return value + (kind & 3) * 256;
	/* A header that is fed in mid-payload lands in a buffer, so it must hold no RIG_JUNK either. */
	if (kind < 0xe0)
		return (u8)~value == RIG_JUNK ? U64_MAX : ~value;
	return (1ULL << value % 64) + (kind & 7) - 4;
}

static struct end *take_link(void)
{
	struct end *end = run.links[take() % LINKS];

	return end && end->link ? end : NULL;
}

static void add_link(void)
{
	u8 choice = take();
	struct end *end = cable_lay(victim, &hostile, choice >> 2 & 1, choice >> 3 & 1);

	if (choice & 0x80)
		end->config.id = take_number();
	end->window = choice & 0x10 ? 1 : U32_MAX;
	end->reports_late = choice & 0x20;
	if (!end_adopt(end))
		run.links[choice % LINKS] = end;
}

static void feed_payload(struct end *end)
{
	static const u8 zeros[1024];
	u8 choice = take();
	u32 left = end->link->rx_is_open ? end->link->rx.size - end->link->rx.done : 0;
	u32 size = min_t(u32, left, choice & 1 ? choice >> 2 : sizeof(zeros));
	struct kmpi_buffer direct;

	if (choice & 2 && size && kmpi_link_direct(end->link, &direct)) {
		size = min_t(u64, size, direct.size);
		kmpi_link_landed(end->link, size, kmpi_buffer_write(&direct, 0, zeros, size));
	} else {
		kmpi_link_feed(end->link, zeros, size);
	}
}

static void feed_frame(struct end *end)
{
	struct {
		struct kmpi_header header;
		u8 more[200];
	} frame = { .header.version = KMPI_WIRE_VERSION };
	struct kmpi_header *header = &frame.header;
	u8 choice = take(), fields = take();
	u64 words[4] = {};
	size_t size;

	header->type = choice & 15;
	header->acked = cpu_to_le32(choice & 0x10 ? end->link->tx_count : end->link->tx_acked);
	header->flags = fields & 0x80 ? take() : 0;
	header->atomic = header->type == KMPI_FRAME_ATOMIC ? take() : 0;
	header->size = cpu_to_le32(fields & 0x40 ? take_number() : 0);
	header->handle = cpu_to_le32(fields & 0x20 ? take_number() : 0);
	for (int i = 0; i < 4; i++)
		words[i] = cpu_to_le64(fields & 1 << i ? take_number() : 0);
	memcpy(&header->message, words, sizeof(words));
	if (header->type == KMPI_FRAME_REPORT)
		header->report.count = cpu_to_le32(take_number());
	size = kmpi_header_size(header);
	memset((u8 *)&frame + size, 0, sizeof(frame) - size);
	if (choice & 0x20)
		size += min_t(u32, kmpi_header_payload(header), sizeof(frame.more));
	kmpi_link_feed(end->link, &frame, size);
}

static void feed_bytes(struct end *end)
{
	u8 bytes[64], size = take() % sizeof(bytes);

	for (u8 i = 0; i < size; i++)
		bytes[i] = take();
	kmpi_link_feed(end->link, bytes, size);
}

static bool has_junk(const u8 *bytes, u64 size, u32 in_a_row)
{
	for (u32 seen = 0; size; size--, bytes++) {
		seen = *bytes == RIG_JUNK ? seen + 1 : 0;
		if (seen == in_a_row)
			return true;
	}
	return false;
}

/* Atomics can make any value, so what comes from the window is not judged. */
static void read_link(struct end *end)
{
	end_report(end);
	for (struct packet *packet; (packet = end_take(end)); free(packet)) {
		CHECK_EQ(packet->header.version, KMPI_WIRE_VERSION);
		if (packet->header.type != KMPI_FRAME_RESULT &&
		    packet->header.type != KMPI_FRAME_DATA)
			CHECK(!has_junk(packet->bytes, packet->size, 4));
	}
}

static struct kmpi_op take_op(u8 choice)
{
	struct kmpi_op op = { .code = take() % (KMPI_OP_COUNT + 1), .peer = HOSTILE_RANK };

	op.flags = choice & 15;
	op.width = choice & 1 ? 4 : 8;
	op.envelope.tag = take_number();
	op.envelope.comm = choice >> 4 & 1;
	if (choice & 0x20 && (op.code == KMPI_OP_RECEIVE || op.code == KMPI_OP_PROBE ||
			      op.code == KMPI_OP_FAIL_PEER))
		op.peer = op.envelope.source = KMPI_ENVELOPE_ANY_SOURCE;
	return op;
}

static void submit(void)
{
	u8 choice = take();
	struct kmpi_op op = take_op(choice);
	struct call_options options = { .size = take_number() % 1024, .is_strided = choice & 0x40 };
	u32 slot = run.call_count++ % CALLS;

	if (op.code == KMPI_OP_EXPOSE)
		options = (struct call_options){ WINDOW_BYTES, .window = run.window };
	if (op.code == KMPI_OP_SEND && choice & 0x80 &&
	    !node_send_now(victim, op.peer, op.envelope, options))
		return;
	if (choice & 0x80)
		options.claim = &run.claims[slot];
	run.calls[slot] = call_start(victim, op, options);
}

static void act_on_link(u8 action, struct end *end)
{
	if (action < 6)
		feed_frame(end);
	else if (action == 6)
		feed_payload(end);
	else if (action == 7)
		feed_bytes(end);
	else if (action == 8)
		read_link(end);
	else
		kmpi_link_fail(end->link, -ECONNRESET);
}

static void act(u8 action)
{
	struct call *call;
	struct end *end;

	if (action < 10) {
		end = take_link();
		if (end)
			act_on_link(action, end);
	} else if (action == 10) {
		add_link();
	} else if (action == 11) {
		call = run.calls[take() % CALLS];
		if (call)
			call_cancel(call);
	} else if (action == 12) {
		u8 choice = take();

		fault_arm(choice & 1 ? &rig.copies : &rig.allocations, 1 + choice / 2 % 4, 1);
		if (choice & 8)
			kmpi_engine_tick(&victim->engine);
	} else {
		submit();
	}
}

static void check_honest_peer(void)
{
	struct kmpi_op op = { KMPI_OP_RECEIVE, .peer = 1, .envelope = { 1, HONEST_COMM, 1 } };
	struct call *received =
		call_start(victim, op, (struct call_options){ .size = HONEST_BYTES });

	/* The ranks of a job are trusted to name themselves in their envelopes. */
	if (call_is_done(received) || received->work->state != KMPI_WORK_POSTED)
		return;
	rig.allocations.last = 0;
	cable_add(victim, honest, 0);
	op.code = KMPI_OP_SEND;
	op.peer = victim->rank;
	call_start(honest, op, (struct call_options){ HONEST_BYTES, .pattern = 1 });
	rig_settle();
	CHECK(call_holds(received, 1, HONEST_BYTES));
}

static void start(void)
{
	struct kmpi_tunables tunables = rig_miniature();
	u8 choice = take();

	tunables.free_list_max = choice & 1 ? 2 : tunables.free_list_max;
	tunables.send_budget = choice & 2 ? 0 : tunables.send_budget;
	tunables.max_envelopes = choice & 4 ? 3 : tunables.max_envelopes;
	tunables.receive_budget = KMPI_MIB(16) + (choice & 8 ? 0 : KMPI_KIB(512));
	rig_start(2, choice & 16 ? 4096 : 512, &tunables);
	run.window = calloc(1, WINDOW_BYTES);
	add_link();
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	memset(&run, 0, sizeof(run));
	run.next = data;
	run.end = data + size;
	start();
	for (int steps = 0; run.next < run.end && steps < MAX_STEPS; steps++) {
		u8 choice = take();

		act(choice & 15);
		if (!(choice & 0x10))
			kmpi_engine_flush(&victim->engine);
		rig.now_ns += NSEC_PER_MSEC * (choice >> 5);
		CHECK(victim->allocated_bytes < KMPI_MIB(2));
	}
	check_honest_peer();
	kmpi_list_for_each(entry, &rig.calls) {
		const struct call *call = container_of(entry, struct call, all);

		CHECK(!call_is_done(call) || !call->memory ||
		      !has_junk(call->memory, call->size, 1));
	}
	rig_stop();
	free(run.window);
	return 0;
}
