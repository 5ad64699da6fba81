/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Engines in one process, joined by cables that move only when told to. A work and its buffer are
 * freed as it completes, so that ASan sees any later touch. The clock is a fake.
 *
 * A test that uses this carries the `links:` and `libs:` lines of engine_match.c.
 */
#ifndef KMPI_SELFTESTS_RIG_H
#define KMPI_SELFTESTS_RIG_H

#include "kmod/engine/internal.h"
#include "selftests/check.h"

#define RIG_NODES 4
#define RIG_JUNK 0xa5 /* fills what the engine allocates. No payload holds it */
#define RIG_BLANK 0xcc /* fills a buffer that has yet to be written */
#define END_MAX_UNREPORTED 16

struct node {
	struct kmpi_engine engine;
	int rank;
	u32 events[KMPI_EVENT_PEER_GONE + 1];
	struct kmpi_event last_event;
	u64 allocated_bytes, largest_allocation;
};

/* An operation, before and after it completes. */
struct call {
	struct node *node;
	struct kmpi_work *work; /* NULL once done */
	struct kmpi_result result;
	u8 *memory; /* the buffer; once done, a packed copy of it */
	u64 size;
	struct kmpi_list all;
};

struct call_options {
	u64 size;
	u64 pattern; /* fills the buffer, unless 0 */
	bool is_strided; /* only such buffers meet rig.copies */
	void *window; /* memory of the test's own, in place of a buffer */
	u64 *claim;
};

/* A frame on its way. */
struct packet {
	struct kmpi_list list;
	struct kmpi_header header;
	struct kmpi_buffer source;
	u64 offset;
	bool is_borrowed; /* as with zero copy, the payload is read again when it arrives */
	u32 size, delivered;
	u8 bytes[];
};

/* One end of a cable, and the packets that it has sent. */
struct end {
	struct node *node;
	struct end *other;
	struct kmpi_link *link; /* NULL until adopted, and once closed */
	struct kmpi_link_config config;
	bool is_lossless, is_closed, is_cut;
	int close_error;

	struct kmpi_list packets;
	u32 packet_count, window;
	bool reports_late; /* frames are reported as sent only by end_report() */
	bool lands_directly;
	u32 unreported_count;
	struct kmpi_frame *unreported[END_MAX_UNREPORTED];
	struct kmpi_list pulls;
	bool pulls_fail;
	struct kmpi_list all;
};

/* Counts attempts, and fails those from `first` to `last`. */
struct fault {
	u64 count, first, last, strikes;
};

struct observer {
	void (*header_arrived)(struct end *from, const struct packet *packet);
	void (*frame_arrived)(struct end *from, const struct packet *packet);
	void (*event)(struct node *node, const struct kmpi_event *event);
};

struct rig {
	struct node nodes[RIG_NODES];
	int node_count;
	struct kmpi_list calls, ends;
	struct fault allocations, copies;
	struct observer observer;
	u32 next_link_id;
	u32 piece_bytes; /* what rig_step() delivers; 0 for half a header or half a payload */
	u64 now_ns;
	bool is_being_killed;
};

extern struct rig rig;

/* rig.c */

struct kmpi_tunables rig_defaults(void);
/* Short limits, so that a few hundred bytes take every path. */
struct kmpi_tunables rig_miniature(void);
/* The job has `ranks` ranks, which sets the first credit. Only `node_count` of them exist. */
void rig_start(int node_count, u32 ranks, const struct kmpi_tunables *tunables);
/* Ends the engines, and checks that every call has completed and that nothing has leaked. */
void rig_stop(void);
bool fault_strikes(struct fault *fault);
/* Fails `count` attempts, of which the `nth` from now is the first. */
void fault_arm(struct fault *fault, u64 nth, u64 count);
/* The next number below `bound` from a seeded state. */
u64 rig_random(u64 *state, u64 bound);

struct call *call_start(struct node *node, struct kmpi_op op, struct call_options options);
void call_cancel(struct call *call);
void call_free(struct call *call);
/* Whether the buffer of a call that is done holds `size` bytes of the pattern, and no more. */
bool call_holds(const struct call *call, u64 pattern, u64 size);
int node_send_now(struct node *node, int peer, struct kmpi_envelope envelope,
		  struct call_options options);

static inline bool call_is_done(const struct call *call)
{
	return !call->work;
}

static inline u8 pattern_byte(u64 pattern, u64 offset)
{
	return (pattern * 29 + (pattern >> 7) + offset * 3 + (offset >> 7)) & 0x7f;
}

/* cable.c. A cable is named by the end at its first node. */

/* Neither engine knows of it until end_adopt(). */
struct end *cable_lay(struct node *a, struct node *b, u32 flags, u32 priority);
struct end *cable_add(struct node *a, struct node *b, u32 flags);
struct end *cable_add_lossless(struct node *a, struct node *b);
/* Loses all that is on its way or follows, and tells neither end. */
void cable_cut(struct end *end);
void cables_free(void);

int end_adopt(struct end *end);
/* The transport sees an error, and the engine is flushed. */
void end_fail(struct end *end);
void end_report(struct end *end);
void end_pull(struct end *end);
bool end_can_deliver(const struct end *end);
/* Offers the other end up to `most` bytes of the oldest packet, and flushes nothing. */
void end_deliver(struct end *end, u32 most);
/* Hands the oldest packet to a test that plays the other engine itself. NULL if there is none. */
struct packet *end_take(struct end *end);

void rig_flush(void);
/* Flushes, and then moves one piece on the next cable in turn. Returns its sender, or NULL. */
struct end *rig_step(void);
/* Steps until nothing moves. No engine gets a tick. */
void rig_settle(void);
/* Does what the library would about dead cables and peers. Returns whether there was any. */
bool rig_repair(void);
void rig_heal(void);

#endif
