/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the files of the embedded TCP link share. */
#ifndef KMPI_LINK_TCP_STATE_H
#define KMPI_LINK_TCP_STATE_H

#include "kmod/engine/liveness.h"
#include "lib/link/tcp.h"
#include "lib/link/tcp_splice.h"

/* Payloads tend to be powers of two, and their headers should fit as well. */
#define KMPI_TCP_STAGE_BYTES KMPI_KIB(68)
/* After this much in either direction, other links and the application get a turn. */
#define KMPI_TCP_TURN_BYTES KMPI_KIB(512)
#define KMPI_TCP_MAX_FRAMES 256

struct kmpi_tcp_link {
	struct kmpi_tcp *tcp;
	struct kmpi_link *link; /* NULL once closed */
	struct kmpi_watch watch;
	bool is_bulk;
	u32 events; /* that the loop watches for; 0 while it is out of the loop */

	/* Receiving */
	bool expects_large;
	u8 *unfed; /* bytes that the engine had no memory for */
	size_t unfed_bytes;

	/* Sending */
	bool must_wait; /* for the loop: the socket is full, or the link has had its turn */
	bool is_broken;
	bool is_corked;
	u32 frame_count;
	u64 written; /* of the first frame */
	u64 unwritten; /* of all frames */
	struct kmpi_frame *frames[KMPI_TCP_MAX_FRAMES];

	struct kmpi_liveness liveness;
	struct kmpi_list list; /* among the busy, or once closed the lingering */
};

struct kmpi_tcp {
	struct kmpi_engine *engine;
	struct kmpi_loop *loop;
	u32 link_count;
	u64 polls;
	u64 loop_needed_at_poll, hot_heard_at_poll;
	struct kmpi_tcp_link *hot;
	u32 hot_streak; /* reads that it has answered, while nobody slept */
	struct kmpi_tcp_link *streaming; /* the link that wrote a fragment last */
	struct kmpi_list busy; /* links that the timer visits */
	struct kmpi_list lingering;
	struct kmpi_timer timer;
	struct kmpi_splicer splicer;
	/* No byte stays here between calls, so all links share them. */
	u8 send_stage[KMPI_TCP_STAGE_BYTES];
	u8 receive_stage[KMPI_TCP_STAGE_BYTES];
};

/* Writes until the link is idle, broken or must wait. Returns whether it had any frame. */
bool kmpi_tcp_send(struct kmpi_tcp_link *connection);
/* Returns whether anything came. */
bool kmpi_tcp_receive(struct kmpi_tcp_link *connection);

#endif
