// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Opening, pacing and closing the way to each peer, and keeping the cause when one fails. */
#include "lib/core/route.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/boot/net.h"
#include "lib/core/owner.h"
#include "lib/link/shm.h"

/* Blocking sends are batched only once they look like a stream, since no wait need follow them. */
#define BLOCKING_BURST_START 16
#define BURST_SENDS 256
#define BURST_BYTES KMPI_KIB(128)

int kmpi_routes_init(struct kmpi_context *context)
{
	context->routes = calloc(context->job.size, sizeof(*context->routes));
	context->burst = 1;
	kmpi_list_init(&context->lookouts.list);
	return context->routes ? 0 : -ENOMEM;
}

void kmpi_routes_exit(struct kmpi_context *context)
{
	for (int peer = 0; peer < context->job.size; peer++)
		free(context->routes[peer].failure);
	free(context->routes);
	free(context->events);
}

int kmpi_route_open(struct kmpi_context *context, int peer)
{
	struct kmpi_route *route = &context->routes[peer];
	int error = 0;

	route->is_open = true;
	if (route->is_gone)
		return 0;
	if (route->is_local)
		error = kmpi_shm_connect(context->shm, route->slot);
	else
		kmpi_net_connect(context->net, peer);
	route->is_open = !error;
	return error;
}

void kmpi_route_linked(struct kmpi_context *context, int peer)
{
	context->routes[peer].is_linked = true;
}

void kmpi_route_pace(struct kmpi_context *context, struct kmpi_route *route, u64 bytes,
		     bool is_blocking)
{
	if (route->burst != context->burst) {
		route->burst = context->burst;
		route->burst_sends = 0;
	}
	route->burst_bytes += min(bytes, BURST_BYTES);
	route->burst_sends++;
	if (route->burst_sends > (is_blocking ? BLOCKING_BURST_START : 1) &&
	    route->burst_sends % BURST_SENDS && route->burst_bytes < BURST_BYTES) {
		kmpi_defer(context);
		return;
	}
	route->burst_bytes = 0;
	kmpi_send_deferred(context);
}

void kmpi_route_start(struct kmpi_context *context, struct kmpi_call *call, bool is_blocking)
{
	struct kmpi_route *route = &context->routes[call->work.op.peer];

	call->work.claim = NULL;
	kmpi_route_queue(context, call, kmpi_route_is_in_module(context, route));
	if (route->is_local)
		kmpi_engine_flush(&context->engine);
	else
		kmpi_route_pace(context, route, call->work.buffer.size, is_blocking);
	if (!is_blocking)
		kmpi_call_urge(context, call);
}

static struct kmpi_call *submit_op(struct kmpi_context *context, const struct kmpi_op *op,
				   const struct kmpi_buffer *buffer, bool to_module)
{
	struct kmpi_call *call = kmpi_call_get(context);

	if (!call)
		return NULL;
	call->work.op = *op;
	call->work.buffer = buffer ? *buffer : (struct kmpi_buffer){};
	call->work.claim = NULL;
	kmpi_route_submit(context, call, to_module);
	return call;
}

int kmpi_route_order(struct kmpi_context *context, const struct kmpi_op *op, bool to_module)
{
	struct kmpi_call *call = submit_op(context, op, NULL, to_module);

	if (!call)
		return -ENOMEM;
	kmpi_call_put(context, call);
	if (kmpi_engine_needs_flush(&context->engine))
		kmpi_defer(context);
	return 0;
}

int kmpi_route_run(struct kmpi_context *context, const struct kmpi_op *op,
		   const struct kmpi_buffer *buffer, bool to_module)
{
	struct kmpi_call *call = submit_op(context, op, buffer, to_module);
	int error;

	if (!call)
		return -ENOMEM;
	kmpi_wait_for(context, &call->request);
	error = call->request.status.error;
	kmpi_call_put(context, call);
	return error;
}

static void note_failure(struct kmpi_context *context, int peer, const char *cause)
{
	struct kmpi_route *route = &context->routes[peer];
	char own_host[HOST_NAME_MAX + 1] = "";
	const char *host = own_host;

	if (route->failure)
		return;
	if (route->is_local || !context->net)
		gethostname(own_host, sizeof(own_host) - 1);
	else
		host = kmpi_net_host(context->net, peer);
	if (asprintf(&route->failure, "rank %d on %s %s%s", peer, host,
		     cause ? "failed: " : "has left", cause ? cause : "") < 0)
		route->failure = NULL;
}

void kmpi_route_fail(struct kmpi_context *context, int peer, const char *cause)
{
	struct kmpi_op op = { .code = KMPI_OP_FAIL_PEER, .peer = peer };

	note_failure(context, peer, cause);
	if (kmpi_route_order(context, &op,
			     kmpi_route_is_in_module(context, &context->routes[peer]))) {
		kmpi_say("rank %d: out of memory while giving up rank %d", context->job.rank, peer);
		kmpi_launcher_abort(1);
	}
}

static const char *cause_of(int error)
{
	switch (error) {
	case 0:
	case -ESHUTDOWN:
		return NULL;
	case -ECONNRESET:
		return "its process ended";
	case -EPROTO:
		return "it sent malformed frames";
	case -ENOBUFS:
		return "more of its messages waited here than max_envelopes allows";
	case -EMLINK:
		return "too many of its links died without an answer";
	default:
		return strerror(-error);
	}
}

static void queue_event(struct kmpi_context *context, const struct kmpi_event *event)
{
	if (context->event_count == context->event_room) {
		context->event_room = 2 * context->event_room + 16;
		context->events =
			reallocarray(context->events, context->event_room, sizeof(*event));
	}
	if (!context->events) {
		kmpi_say("rank %d: out of memory for a link's event", context->job.rank);
		kmpi_launcher_abort(1);
	}
	context->events[context->event_count++] = *event;
}

void kmpi_task_on_failure(struct kmpi_context *context, struct kmpi_task *task)
{
	kmpi_hold(context);
	context->failure_task = task;
	kmpi_drop(context);
}

static void start_failure_task(struct kmpi_context *context)
{
	if (!context->failure_task || context->is_leaving)
		return;
	kmpi_task_start(context, context->failure_task);
	context->failure_task = NULL;
}

void kmpi_host_event(struct kmpi_engine *engine, const struct kmpi_event *event)
{
	struct kmpi_context *context = container_of(engine, struct kmpi_context, engine);
	struct kmpi_route *route = &context->routes[event->peer];

	if (event->kind == KMPI_EVENT_PEER_GONE && !route->is_gone) {
		route->is_gone = true;
		if (!context->is_leaving)
			note_failure(context, event->peer, cause_of(event->error));
		kmpi_poke(&context->failures, context->failures + !context->is_leaving);
		kmpi_lookouts_alert(context);
		start_failure_task(context);
	}
	if (!route->is_local)
		queue_event(context, event);
}

int kmpi_route_run_events(struct kmpi_context *context)
{
	u32 count;

	for (count = 0; count < context->event_count; count++) {
		struct kmpi_event event = context->events[count];

		kmpi_net_event(context->net, &event);
	}
	context->event_count = 0;
	return (int)count;
}

static bool needs_goodbye(const struct kmpi_route *route)
{
	return (route->is_open || route->is_linked) && !route->is_gone;
}

static struct kmpi_op close_op(int peer, u8 flags)
{
	return (struct kmpi_op){ .code = KMPI_OP_CLOSE_PEER, .flags = flags, .peer = peer };
}

struct closing {
	const struct kmpi_context *context;
	int next, end;
};

static bool all_are_gone(void *argument)
{
	struct closing *closing = argument;

	while (closing->next < closing->end &&
	       !needs_goodbye(&closing->context->routes[closing->next]))
		closing->next++;
	return closing->next == closing->end;
}

void kmpi_routes_close(struct kmpi_context *context)
{
	struct closing closing = { context, 0, context->job.size };

	for (int peer = 0; peer < context->job.size; peer++) {
		struct kmpi_route *route = &context->routes[peer];
		struct kmpi_op op = close_op(peer, KMPI_OP_F_ABANDON);

		if (needs_goodbye(route) &&
		    kmpi_route_order(context, &op, kmpi_route_is_in_module(context, route)))
			route->is_gone = true;
	}
	kmpi_wait_until(context, all_are_gone, &closing);
}

static bool is_rank(const struct kmpi_context *context, int peer)
{
	return peer >= 0 && peer < context->job.size;
}

int kmpi_peer_disconnect(struct kmpi_context *context, int peer)
{
	struct kmpi_op op = close_op(peer, 0);
	int error;

	if (!is_rank(context, peer))
		return -EINVAL;
	kmpi_hold(context);
	error = kmpi_route_run(context, &op, NULL,
			       kmpi_route_is_in_module(context, &context->routes[peer]));
	kmpi_drop(context);
	return error;
}

int kmpi_peer_watch(struct kmpi_context *context, int peer)
{
	int error;

	if (!is_rank(context, peer))
		return -EINVAL;
	kmpi_hold(context);
	error = kmpi_route_ready(context, peer);
	kmpi_drop(context);
	return error;
}

bool kmpi_peer_is_local(const struct kmpi_context *context, int peer)
{
	return is_rank(context, peer) && context->routes[peer].is_local;
}

int kmpi_peer_node(struct kmpi_context *context, int peer)
{
	int node;

	if (!is_rank(context, peer))
		return -EINVAL;
	if (context->routes[peer].is_local)
		return context->node_name;
	kmpi_hold(context);
	node = kmpi_net_node(context->net, peer);
	kmpi_drop(context);
	return node;
}

const char *kmpi_peer_failure(struct kmpi_context *context, int peer)
{
	const char *failure = NULL;

	kmpi_hold(context);
	if (is_rank(context, peer) && context->routes[peer].is_gone)
		failure = context->routes[peer].failure ?: "the peer is gone";
	kmpi_drop(context);
	return failure;
}

unsigned int kmpi_failure_count(const struct kmpi_context *context)
{
	return kmpi_peek(&context->failures);
}
