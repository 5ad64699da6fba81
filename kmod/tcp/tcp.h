/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Links over TCP sockets that the library has connected and authenticated. */
#ifndef KMPI_TCP_H
#define KMPI_TCP_H

#include <net/tcp.h>

#include "kmod/context.h"
#include "kmod/engine/liveness.h"

/* The most frames in one transmission. */
#define KMPI_TCP_BATCH 256U

/* All but the source's signal belongs to the context's holder. */
struct kmpi_tcp {
	struct kmpi_source source;
	struct kmpi_link *link;
	struct socket *socket;

	/* Frames taken from the engine that the socket has yet to take whole */
	u32 first, count;
	u32 sent_bytes, spliced_bytes; /* of the first */
	bool is_blocked; /* until the socket has room */
	bool has_bytes_in_flight;
	bool is_short_of_memory;
	int send_error;
	struct kmpi_liveness liveness;
	struct kmpi_rx atomic_rx;

	void (*saved_data_ready)(struct sock *sk);
	void (*saved_write_space)(struct sock *sk);
	void (*saved_state_change)(struct sock *sk);
	void (*saved_error_report)(struct sock *sk);

	struct kmpi_frame *frames[KMPI_TCP_BATCH];
};

/* The caller is a thread of the owner's, and does not hold the context. */
long kmpi_tcp_adopt(struct kmpi_context *context, struct kmpi_adoption __user *argument);

/* Working memory that a context's links share for sending. */
int kmpi_tcp_alloc_scratch(struct kmpi_context *context);
void kmpi_tcp_free_scratch(struct kmpi_context *context);

void kmpi_tcp_transmit(struct kmpi_link *link);
/* In the owner's thread. Fails the link once the socket has ended and is read out. */
void kmpi_tcp_receive(struct kmpi_tcp *tcp);
/* Drops up to `size` unread bytes of a locked socket. */
void kmpi_tcp_consume(struct sock *sk, size_t size);
/* sk_data_ready */
void kmpi_tcp_data_ready(struct sock *sk);

#endif
