// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The kinds of link that a call can become. */
#include "lib/boot/net_state.h"
#include "lib/core/ring.h"
#include "lib/link/tcp.h"
#include "lib/link/tcp_socket.h"

/*
 * Fragments that cross on one connection would contend for its sockets' locks. So the answerer of
 * a bulk link ranks it last, and sends on it only while it has no other.
 */
static int open_tcp(struct kmpi_call *call, struct kmpi_link_config *config)
{
	struct kmpi_context *context = call->net->context;
	bool is_bulk = config->flags & KMPI_LINK_F_BULK;
	int fd = kmpi_call_take_socket(call, is_bulk);

	config->priority =
		is_bulk && call->is_incoming ? 0 : context->settings.tunables.tcp_priority;
	if (!context->ring)
		return kmpi_tcp_adopt(call->net->tcp, fd, config);
	kmpi_socket_disown(fd);
	return kmpi_ring_adopt(context->ring, fd, config);
}

/* Where two nodes share a subnet, a way through a router is a last resort and no rail. */
static bool wants_bulk(const struct kmpi_line *line)
{
	if (!line->remote->wants_bulk)
		return false;
	if (line->path.is_direct)
		return true;
	kmpi_for_each_line(other, line->remote)
		if (other->path.is_direct && !other->error)
			return false;
	return true;
}

static bool wants_rdma_bulk(const struct kmpi_line *line)
{
	return wants_bulk(line) && kmpi_rdma_is_wanted(line);
}

/* TCP comes first: it carries the first messages while RDMA connects, and then stands by. */
const struct kmpi_link_kind kmpi_link_kinds[KMPI_KIND_COUNT] = {
	[KMPI_KIND_LEAD] = {
		.transport = KMPI_TRANSPORT_TCP,
		.open = open_tcp,
	},
	[KMPI_KIND_BULK] = {
		.transport = KMPI_TRANSPORT_TCP,
		.is_per_rail = true,
		.is_bulk = true,
		.is_one_way = true,
		.is_wanted = wants_bulk,
		.open = open_tcp,
	},
	[KMPI_KIND_RDMA_LEAD] = {
		.transport = KMPI_TRANSPORT_RDMA,
		.is_wanted = kmpi_rdma_is_wanted,
		.offer = kmpi_rdma_offer,
		.open = kmpi_rdma_open,
	},
	[KMPI_KIND_RDMA_BULK] = {
		.transport = KMPI_TRANSPORT_RDMA,
		.is_per_rail = true,
		.is_bulk = true,
		.is_wanted = wants_rdma_bulk,
		.offer = kmpi_rdma_offer,
		.open = kmpi_rdma_open,
	},
};
