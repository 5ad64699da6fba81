// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Making and ending a connection. Each answerer has a listener of its own, which admits the one
 * caller that brings its token.
 */
#include <crypto/algapi.h>
#include <linux/random.h>
#include <net/ipv6.h>

#include "kmod/rdma/rdma.h"

#define RESOLVE_TIMEOUT_MS 2000
/* Four tries of 4.096 us * 2^15 each: the device gives a silent peer up after 540 ms. */
#define ACK_TIMEOUT_LOG 15
#define RETRIES 3

union endpoint {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

static struct sockaddr *fill_endpoint(union endpoint *endpoint, const u8 *address, __be16 port)
{
	struct in6_addr ip;

	memcpy(&ip, address, sizeof(ip));
	if (ipv6_addr_v4mapped(&ip))
		endpoint->v4 = (struct sockaddr_in){ AF_INET, port, { ip.s6_addr32[3] } };
	else
		endpoint->v6 = (struct sockaddr_in6){ AF_INET6, port, .sin6_addr = ip };
	return &endpoint->any;
}

static bool is_greeted(const struct kmpi_rdma *rdma, const struct rdma_cm_event *event)
{
	const struct rdma_conn_param *terms = &event->param.conn;

	return terms->private_data && terms->private_data_len >= sizeof(rdma->hello) &&
	       !crypto_memneq(terms->private_data, &rdma->hello, sizeof(rdma->hello));
}

static void tell(struct kmpi_rdma *rdma, enum kmpi_rdma_news news)
{
	set_bit(news, &rdma->news);
	kmpi_source_signal(&rdma->source);
}

/* An error refuses the caller, and destroys its id. */
static int admit(struct kmpi_rdma *rdma, struct rdma_cm_id *id, const struct rdma_cm_event *event)
{
	if (!is_greeted(rdma, event) || cmpxchg(&rdma->id, NULL, id))
		return -ECONNREFUSED;
	tell(rdma, KMPI_RDMA_REQUESTED);
	return 0;
}

static int error_of(enum rdma_cm_event_type event)
{
	switch (event) {
	case RDMA_CM_EVENT_REJECTED:
		return -ECONNREFUSED;
	case RDMA_CM_EVENT_DISCONNECTED:
	case RDMA_CM_EVENT_TIMEWAIT_EXIT:
		return -ECONNRESET;
	default:
		return -EHOSTUNREACH;
	}
}

static int handle_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct kmpi_rdma *rdma = id->context;

	if (!rdma)
		return 0;
	switch (event->event) {
	case RDMA_CM_EVENT_CONNECT_REQUEST:
		return admit(rdma, id, event);
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		tell(rdma, KMPI_RDMA_ADDRESS_RESOLVED);
		break;
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		tell(rdma, KMPI_RDMA_ROUTE_RESOLVED);
		break;
	case RDMA_CM_EVENT_ESTABLISHED:
		/* The greeting keeps a user from sending packets to some other service. */
		if (rdma->is_answerer || is_greeted(rdma, event))
			tell(rdma, KMPI_RDMA_ESTABLISHED);
		else
			kmpi_rdma_note_error(rdma, -EPROTO);
		break;
	case RDMA_CM_EVENT_DEVICE_REMOVAL:
		set_bit(KMPI_RDMA_DEVICE_REMOVED, &rdma->news);
		kmpi_rdma_note_error(rdma, -ENODEV);
		/* The removal waits until the id is destroyed, which a handler cannot do. */
		queue_work(system_unbound_wq, &rdma->removal);
		break;
	default:
		kmpi_rdma_note_error(rdma, error_of(event->event));
	}
	return 0;
}

/* Takes a free port on the device that has this address. */
static int bind_id(struct net *net, struct kmpi_rdma *rdma, const u8 *address,
		   struct rdma_cm_id **bound)
{
	struct rdma_cm_id *id = rdma_create_id(net, handle_event, rdma, RDMA_PS_TCP, IB_QPT_RC);
	union endpoint local;
	int error;

	if (IS_ERR(id))
		return PTR_ERR(id);
	error = rdma_bind_addr(id, fill_endpoint(&local, address, 0));
	if (!error && id->device) {
		*bound = id;
		return 0;
	}
	rdma_destroy_id(id);
	return error && error != -ENODEV ? error : -EADDRNOTAVAIL;
}

int kmpi_rdma_find_device(struct net *net, const u8 *address)
{
	struct rdma_cm_id *id = NULL;
	int error = bind_id(net, NULL, address, &id);

	if (!error)
		rdma_destroy_id(id);
	return error;
}

static void prepare_hello(struct kmpi_rdma *rdma, const struct kmpi_rdma_invitation *invitation)
{
	rdma->hello = (struct kmpi_rdma_hello){ .magic = "kmpi", .version = KMPI_WIRE_VERSION };
	memcpy(rdma->hello.token, invitation->token, sizeof(rdma->hello.token));
}

int kmpi_rdma_listen(struct kmpi_rdma *rdma, struct kmpi_rdma_request *request)
{
	struct kmpi_rdma_invitation *invitation = &request->invitation;
	int error;

	get_random_bytes(invitation->token, sizeof(invitation->token));
	memcpy(invitation->address, request->local, sizeof(invitation->address));
	prepare_hello(rdma, invitation);
	rdma->is_answerer = true;
	mutex_lock(&rdma->lock);
	error = bind_id(rdma->source.context->net, rdma, request->local, &rdma->listener);
	if (!error) {
		/* Both families keep the port in the same place. */
		invitation->port = ((union endpoint *)&rdma->listener->route.addr)->v4.sin_port;
		error = rdma_listen(rdma->listener, 1);
	}
	mutex_unlock(&rdma->lock);
	return error;
}

int kmpi_rdma_dial(struct kmpi_rdma *rdma, const struct kmpi_rdma_request *request)
{
	union endpoint remote;
	int error;

	fill_endpoint(&remote, request->invitation.address, request->invitation.port);
	prepare_hello(rdma, &request->invitation);
	mutex_lock(&rdma->lock);
	error = bind_id(rdma->source.context->net, rdma, request->local, &rdma->id);
	if (!error)
		error = rdma_set_ack_timeout(rdma->id, ACK_TIMEOUT_LOG);
	if (!error)
		error = rdma_resolve_addr(rdma->id, NULL, &remote.any, RESOLVE_TIMEOUT_MS);
	mutex_unlock(&rdma->lock);
	return error;
}

static void destroy_id(struct rdma_cm_id **id)
{
	if (*id)
		rdma_destroy_id(*id);
	*id = NULL;
}

/* Credits see to it that a receive is always posted, so nothing is retried for the lack of one. */
static struct rdma_conn_param terms_of(struct kmpi_rdma *rdma)
{
	return (struct rdma_conn_param){
		.private_data = &rdma->hello,
		.private_data_len = sizeof(rdma->hello),
		.retry_count = RETRIES,
	};
}

static int resolve_route(struct kmpi_rdma *rdma)
{
	return rdma_resolve_route(rdma->id, RESOLVE_TIMEOUT_MS);
}

static int send_request(struct kmpi_rdma *rdma)
{
	struct rdma_conn_param terms = terms_of(rdma);

	return rdma_connect(rdma->id, &terms);
}

static int send_answer(struct kmpi_rdma *rdma)
{
	struct rdma_conn_param terms = terms_of(rdma);
	int error = rdma_set_ack_timeout(rdma->id, ACK_TIMEOUT_LOG);

	if (error)
		return error;
	destroy_id(&rdma->listener);
	rdma_lock_handler(rdma->id);
	error = rdma_accept(rdma->id, &terms);
	rdma_unlock_handler(rdma->id);
	return error;
}

static int take_step(struct kmpi_rdma *rdma, int (*step)(struct kmpi_rdma *rdma))
{
	int error;

	mutex_lock(&rdma->lock);
	error = rdma->id ? step(rdma) : -ENODEV;
	mutex_unlock(&rdma->lock);
	return error;
}

static int prepare_queues(struct kmpi_rdma *rdma)
{
	int error = take_step(rdma, kmpi_rdma_queues_create);

	if (error)
		return error;
	kmpi_rdma_receives_grow(rdma, KMPI_RDMA_MIN_CREDITS);
	rdma->owed_credits = 0;
	rdma->credits = KMPI_RDMA_MIN_CREDITS;
	return rdma->receives.count == KMPI_RDMA_MIN_CREDITS ? 0 : -ENOMEM;
}

int kmpi_rdma_advance_connection(struct kmpi_rdma *rdma)
{
	int error = READ_ONCE(rdma->error);

	/* Even with an error, since frames may have come before it. */
	if (test_bit(KMPI_RDMA_ESTABLISHED, &rdma->news))
		return 0;
	if (error)
		return error;
	if (test_and_clear_bit(KMPI_RDMA_ADDRESS_RESOLVED, &rdma->news))
		error = take_step(rdma, resolve_route);
	else if (test_and_clear_bit(KMPI_RDMA_ROUTE_RESOLVED, &rdma->news))
		error = prepare_queues(rdma) ?: take_step(rdma, send_request);
	else if (test_and_clear_bit(KMPI_RDMA_REQUESTED, &rdma->news))
		error = prepare_queues(rdma) ?: take_step(rdma, send_answer);
	else if (test_bit(KMPI_RDMA_TIMER_EXPIRED, &rdma->news))
		error = -ETIMEDOUT;
	return error ?: -EINPROGRESS;
}

/* The listener goes first, so that it sets no id later; and the id last, as it holds the device. */
void kmpi_rdma_disconnect(struct kmpi_rdma *rdma)
{
	mutex_lock(&rdma->lock);
	destroy_id(&rdma->listener);
	kmpi_rdma_remains_keep(rdma);
	kmpi_rdma_queues_destroy(rdma);
	destroy_id(&rdma->id);
	mutex_unlock(&rdma->lock);
}
