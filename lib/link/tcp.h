/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The embedded engine's TCP links. Every call is made with the context held. */
#ifndef KMPI_LINK_TCP_H
#define KMPI_LINK_TCP_H

#include "kmod/engine/engine.h"
#include "lib/core/loop.h"

struct kmpi_tcp;

/* Returns NULL when memory is short. */
struct kmpi_tcp *kmpi_tcp_create(struct kmpi_engine *engine, struct kmpi_loop *loop);
/* The engine has closed every link. Waits a moment for their last bytes to be taken. */
void kmpi_tcp_destroy(struct kmpi_tcp *tcp);

/* Makes a link of a connected, authenticated socket, which is closed on failure. */
int kmpi_tcp_adopt(struct kmpi_tcp *tcp, int fd, const struct kmpi_link_config *config);
/* Reads what has come, sooner than the loop alone would. Returns 0 when nothing happened. */
int kmpi_tcp_poll(struct kmpi_tcp *tcp, bool has_sleeper);
/* Polling may take a link out of the loop, so this comes before any sleep on the loop. */
void kmpi_tcp_rejoin_loop(struct kmpi_tcp *tcp);
/* Whether so much waits for the network that a wait would spin for nothing. */
bool kmpi_tcp_is_backlogged(const struct kmpi_tcp *tcp);

#endif
