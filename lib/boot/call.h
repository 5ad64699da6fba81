/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A call is a socket on which the handshake runs, made by either end. */
#ifndef KMPI_BOOT_CALL_H
#define KMPI_BOOT_CALL_H

#include "lib/boot/handshake.h"
#include "lib/core/loop.h"

struct kmpi_net;

struct kmpi_call {
	struct kmpi_net *net;
	struct kmpi_watch watch; /* its descriptor is -1 once a link has taken it */
	struct kmpi_handshake handshake;
	struct kmpi_greeting heard;
	size_t heard_bytes;
	bool is_incoming;
};

/* Options for a socket that is in its handshake. Accepted sockets inherit a listener's. */
void kmpi_call_prepare_socket(int fd, const struct kmpi_address *local);

/* Takes `fd`, even on failure. `peer` is -1 for a call that came in, and `ready` is the loop's. */
int kmpi_call_init(struct kmpi_call *call, struct kmpi_net *net, int fd, int peer,
		   void (*ready)(struct kmpi_watch *watch, u32 events));
void kmpi_call_exit(struct kmpi_call *call);

/* Sends the next message. -EAGAIN, with nothing done, while the socket is still connecting. */
int kmpi_call_say(struct kmpi_call *call, const struct kmpi_proposal *proposal);
/* As kmpi_handshake_read(), with the message in `heard`; or the socket's error. */
int kmpi_call_hear(struct kmpi_call *call);

/* Hands the socket over, with the options of a link. */
int kmpi_call_take_socket(struct kmpi_call *call, bool is_bulk);

#endif
