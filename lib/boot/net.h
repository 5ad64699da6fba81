/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Reaching peers on other nodes: cards, connections and their return after a failure. A finished
 * connection becomes a link of the module when context->ring is set, or else of context->engine.
 * Every call is made with the context held.
 */
#ifndef KMPI_BOOT_NET_H
#define KMPI_BOOT_NET_H

#include "kmod/engine/engine.h"

struct kmpi_context;
struct kmpi_net;
struct kmpi_record;

/* Listens, and publishes this rank's card; a barrier follows. On failure it has printed a line. */
int kmpi_net_create(struct kmpi_context *context, struct kmpi_net **net);
/* After that barrier: refuses a job of mixed versions or byte orders, and prints why. */
int kmpi_net_check(struct kmpi_net *net);
/* The engines have closed their links by now. */
void kmpi_net_destroy(struct kmpi_net *net);

/* From now on keeps the peer connected, or gives it up through kmpi_route_fail(). */
void kmpi_net_connect(struct kmpi_net *net, int peer);
/* An event of either engine about a remote peer. The caller is not inside an engine. */
void kmpi_net_event(struct kmpi_net *net, const struct kmpi_event *event);
/* Reads the embedded links, at every progress step. Returns 0 when nothing happened. */
int kmpi_net_poll(struct kmpi_net *net);
/* Comes before the last step ahead of a sleep on the loop. */
void kmpi_net_prepare_sleep(struct kmpi_net *net);
/* Whether so much waits for the network that a wait would spin for nothing. */
bool kmpi_net_is_backlogged(const struct kmpi_net *net);

/* From the peer's card: its context->node_name, and its host. */
int kmpi_net_node(struct kmpi_net *net, int peer);
const char *kmpi_net_host(struct kmpi_net *net, int peer);
/* The addresses in use, for KMPI_VERBOSE. */
void kmpi_net_describe(struct kmpi_net *net, char *text, size_t size);
/* For kmpictl: fills a record for each of the peer's links that fits, and returns their number. */
u32 kmpi_net_list_rails(struct kmpi_net *net, int peer, struct kmpi_record *records, u32 room);

#endif
