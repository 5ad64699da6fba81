// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Finds RDMA devices by their IP addresses, and has the module listen and connect on them. */
#include "lib/boot/rdma.h"

#include "lib/boot/net_state.h"
#include "lib/core/ring.h"
#include "uapi/rdma.h"

#define FIRST_BACKOFF_NS (50 * NSEC_PER_MSEC)
#define MAX_BACKOFF_NS NSEC_PER_SEC
/* For a line that has never carried RDMA, to a peer that TCP can serve. */
#define MAX_HOPELESS_BACKOFF_NS (16 * NSEC_PER_SEC)
/* Lets another rail take a dead link's place, since this one may still be the first to answer. */
#define GIVE_WAY_NS (200 * NSEC_PER_MSEC)

static_assert(sizeof(struct kmpi_rdma_invitation) <= KMPI_TERMS_BYTES, "a verdict carries it");

static int command(const struct kmpi_net *net, enum kmpi_rdma_command code,
		   const struct kmpi_address *local, struct kmpi_rdma_request *request)
{
	if (!local)
		return -EADDRNOTAVAIL;
	memcpy(request->local, &local->ip, sizeof(request->local));
	request->config.priority = net->context->settings.tunables.rdma_priority;
	return kmpi_ring_call_rdma(net->context->ring, code, request);
}

/* Returns NULL, or why there is no device. */
static const char *probe_addresses(struct kmpi_net *net)
{
	if (!net->context->ring)
		return "RDMA needs the module; run modprobe kmpi_rdma, and see KMPI_ENGINE";
	for (int i = 0; i < net->card.address_count; i++) {
		struct kmpi_rdma_request request = {};
		int error = command(net, KMPI_RDMA_PROBE, &net->card.addresses[i], &request);

		if (error == -ENODEV)
			return "the RDMA module is not loaded; run modprobe kmpi_rdma";
		net->rdma_addresses |= (u32)!error << i;
	}
	if (!net->rdma_addresses)
		return "none of its addresses has an RDMA device; see rdma link, and KMPI_INTERFACES";
	return NULL;
}

int kmpi_rdma_find_devices(struct kmpi_net *net)
{
	const char *why = net->card.transports & KMPI_TRANSPORT_RDMA ? probe_addresses(net) : NULL;

	if (!why)
		return 0;
	net->card.transports &= ~KMPI_TRANSPORT_RDMA;
	if (net->card.transports & KMPI_TRANSPORT_TCP)
		return 0;
	kmpi_say("KMPI_TRANSPORTS leaves rank %d on %s only RDMA, but %s", net->context->job.rank,
		 net->card.host, why);
	return -ENODEV;
}

/* Within one network stack any device will do, and the loopback interface has none. */
static const struct kmpi_address *find_local(const struct kmpi_net *net,
					     const struct kmpi_path *path)
{
	bool is_own_stack = kmpi_address_equals(&path->local, &path->remote);

	for (int i = 0; i < net->card.address_count; i++)
		if (net->rdma_addresses & 1U << i &&
		    (is_own_stack || kmpi_address_equals(&net->card.addresses[i], &path->local)))
			return &net->card.addresses[i];
	return NULL;
}

static struct kmpi_path path_of(const struct kmpi_call *call)
{
	struct kmpi_path path = {};
	union kmpi_sockaddr name;
	socklen_t size = sizeof(name);

	if (!getsockname(call->watch.fd, &name.any, &size))
		kmpi_address_import(&path.local, &name.any);
	if (!getpeername(call->watch.fd, &name.any, &size))
		kmpi_address_import(&path.remote, &name.any);
	return path;
}

bool kmpi_rdma_is_wanted(const struct kmpi_line *line)
{
	return find_local(line->remote->net, &line->path) && kmpi_clock_ns() >= line->rdma.next_ns;
}

static void note_attempt(struct kmpi_line *line)
{
	struct kmpi_rdma_attempts *attempts = &line->rdma;
	bool is_hopeless =
		!attempts->has_succeeded && line->remote->transports & KMPI_TRANSPORT_TCP;
	u64 limit_ns = is_hopeless ? MAX_HOPELESS_BACKOFF_NS : MAX_BACKOFF_NS;

	attempts->backoff_ns = min(max(attempts->backoff_ns * 2, FIRST_BACKOFF_NS), limit_ns);
	attempts->next_ns = kmpi_clock_ns() + attempts->backoff_ns;
}

void kmpi_rdma_note_success(struct kmpi_remote *remote, u8 interface)
{
	kmpi_for_each_line(line, remote)
		if (line->path.local.interface == interface)
			line->rdma = (struct kmpi_rdma_attempts){ .has_succeeded = true };
}

void kmpi_rdma_note_failure(struct kmpi_remote *remote, u8 interface)
{
	kmpi_for_each_line(line, remote)
		if (line->path.local.interface == interface)
			line->rdma.next_ns =
				kmpi_clock_ns() + max(line->rdma.backoff_ns, GIVE_WAY_NS);
}

static int invite(const struct kmpi_net *net, const struct kmpi_path *path,
		  const struct kmpi_link_config *config, u8 terms[KMPI_TERMS_BYTES])
{
	struct kmpi_rdma_request request = { .config = *config };
	int error = command(net, KMPI_RDMA_LISTEN, find_local(net, path), &request);

	if (!error)
		memcpy(terms, &request.invitation, sizeof(request.invitation));
	return error;
}

/* The dialer has no terms, but makes sure that its device is still there. */
int kmpi_rdma_offer(struct kmpi_call *call, const struct kmpi_link_config *config, const u8 *asked,
		    u8 terms[KMPI_TERMS_BYTES])
{
	struct kmpi_path path = path_of(call);
	struct kmpi_rdma_request request = {};

	if (asked)
		return invite(call->net, &path, config, terms);
	kmpi_for_each_line(line, call->net->remotes[config->peer])
		if (kmpi_address_equals(&line->path.remote, &path.remote))
			note_attempt(line);
	return command(call->net, KMPI_RDMA_PROBE, find_local(call->net, &path), &request);
}

int kmpi_rdma_open(struct kmpi_call *call, struct kmpi_link_config *config)
{
	struct kmpi_rdma_request request = { .config = *config };
	struct kmpi_path path = path_of(call);

	/* The answerer has been listening since its offer. */
	if (call->is_incoming)
		return 0;
	memcpy(&request.invitation, call->heard.proposal.terms, sizeof(request.invitation));
	return command(call->net, KMPI_RDMA_CONNECT, find_local(call->net, &path), &request);
}
