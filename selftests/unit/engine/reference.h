/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Starts operations on the rig, and judges them by a plain matcher that walks lists. It watches
 * the cables, so it knows the order of arrivals, and sees any message that is lost, repeated or
 * overtaken.
 */
#ifndef KMPI_SELFTESTS_REFERENCE_H
#define KMPI_SELFTESTS_REFERENCE_H

#include "rig.h"

#define REFERENCE_MAX_PUT 1000
/* Beside the operation's own flags */
#define REFERENCE_F_STRIDED 0x100
#define REFERENCE_F_NOW 0x200 /* send: try kmpi_engine_send_now() first */
#define REFERENCE_F_CLAIM 0x400 /* receive or probe: as if another engine had it too */

/* Call after rig_start(). Exposes a window on each node. */
void reference_start(void);
/* Settles the rig, receives every message that is left, checks everything, and stops the rig. */
void reference_finish(void);

void reference_send(int from, int to, u32 comm, u64 tag, u64 size, u32 flags);
void reference_receive(int rank, struct kmpi_envelope wanted, u64 room, u32 flags);
void reference_probe(int rank, struct kmpi_envelope wanted, u32 flags);
/* Receives the oldest message that a probe has set aside, if there is one. */
void reference_receive_taken(int rank, u64 room, u32 flags);
/* These pick one of the operations in progress by `choice`. */
void reference_cancel(u64 choice);
void reference_steal_claim(u64 choice);
void reference_drop_comm(int rank, u32 comm);
/* Puts, flushes and gets back, unless the last such round between the two is still going. */
void reference_put_and_get(int from, int to, u64 size, u32 flags);
void reference_count(int from, int to);
void reference_close(int rank, int peer, u32 flags);
void reference_fail(int rank, int peer);

/* Checks what has completed since the last time. */
void reference_check(void);
/* Heals the rig, and then checks also that nothing is left that could have completed. */
void reference_check_at_rest(void);
/* How many messages have been received with their bytes intact. */
u64 reference_received(void);

#endif
