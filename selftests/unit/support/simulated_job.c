// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A job in one thread, for lib/coll. What plans never call is left undefined. */
#include "selftests/unit/support/simulated_job.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lib/coll/alarm.h"

struct kmpi_context {
	int rank;
	int node;
};

struct kmpi_comm {
	struct kmpi_context context;
};

struct message {
	struct kmpi_request request;
	struct kmpi_data data;
	uint64_t tag;
	struct message *next;
	kmpi_callback *callback;
	void *argument;
};

struct channel {
	struct message *sends, *receives;
};

static struct kmpi_comm comms[SIMULATED_RANKS];
static struct channel channels[SIMULATED_RANKS][SIMULATED_RANKS];
static int job_size, unmatched;
static bool is_job_crowded;

unsigned int kmpi_alarm_heard_count;

void simulated_job_init(int ranks, const int *node_of, bool is_crowded)
{
	is_job_crowded = is_crowded;
	job_size = ranks;
	for (int rank = 0; rank < ranks; rank++)
		comms[rank].context = (struct kmpi_context){ rank, node_of[rank] };
}

struct kmpi_comm *simulated_world(int rank)
{
	return &comms[rank];
}

static int enqueue(struct message **link, uint64_t tag, const struct kmpi_data *data,
		   struct kmpi_request **request)
{
	while (*link)
		link = &(*link)->next;
	*link = calloc(1, sizeof(**link));
	(*link)->data = *data;
	(*link)->tag = tag;
	*request = &(*link)->request;
	unmatched++;
	return 0;
}

int kmpi_isend(struct kmpi_comm *comm, int rank, uint64_t tag, const struct kmpi_data *data,
	       unsigned int flags, struct kmpi_request **request)
{
	return enqueue(&channels[comm->context.rank][rank].sends, tag, data, request);
}

int kmpi_irecv(struct kmpi_comm *comm, int source, uint64_t tag, const struct kmpi_data *data,
	       struct kmpi_request **request)
{
	return enqueue(&channels[source][comm->context.rank].receives, tag, data, request);
}

static void complete(struct message *message)
{
	message->request.done = 1;
	unmatched--;
	if (message->callback)
		message->callback(&message->request, message->argument);
}

/* The two sides of a collective's message always agree on its size. */
static bool deliver(int source, int target, struct simulated_traffic *traffic)
{
	struct channel *channel = &channels[source][target];
	struct message *send = channel->sends, *receive = channel->receives;

	if (!send || !receive)
		return false;
	channel->sends = send->next;
	channel->receives = receive->next;
	if (send->tag == receive->tag && send->data.size == receive->data.size)
		memcpy(receive->data.base, send->data.base, send->data.size);
	else
		receive->request.status.error = -EPROTO;
	traffic->bytes_sent[source] += send->data.size;
	traffic->messages_between_nodes += comms[source].context.node != comms[target].context.node;
	complete(send);
	complete(receive);
	return true;
}

bool simulated_job_run(struct simulated_traffic *traffic)
{
	int pairs = job_size * job_size;

	*traffic = (struct simulated_traffic){};
	for (bool moved = true; moved;) {
		int first = (int)(random() % pairs), step = random() % 2 ? 1 : pairs - 1;

		moved = false;
		for (int i = 0, pair = first; i < pairs; i++, pair = (pair + step) % pairs)
			moved |= deliver(pair / job_size, pair % job_size, traffic);
	}
	return !unmatched;
}

void kmpi_request_notify(struct kmpi_context *context, struct kmpi_request *request,
			 kmpi_callback *callback, void *argument)
{
	((struct message *)request)->callback = callback;
	((struct message *)request)->argument = argument;
}

void kmpi_request_free(struct kmpi_context *context, struct kmpi_request *request)
{
	free(request);
}

struct kmpi_comm *kmpi_world(struct kmpi_context *context)
{
	return &comms[context->rank];
}

struct kmpi_context *kmpi_comm_context(const struct kmpi_comm *comm)
{
	return (struct kmpi_context *)&comm->context;
}

int kmpi_comm_rank(const struct kmpi_comm *comm)
{
	return comm->context.rank;
}

int kmpi_comm_size(const struct kmpi_comm *comm)
{
	return job_size;
}

int kmpi_comm_peer(const struct kmpi_comm *comm, int rank)
{
	return rank;
}

int kmpi_peer_node(struct kmpi_context *context, int peer)
{
	return comms[peer].context.node;
}

bool kmpi_is_crowded(const struct kmpi_context *context)
{
	return is_job_crowded;
}

bool kmpi_peer_is_local(const struct kmpi_context *context, int peer)
{
	return comms[peer].context.node == context->node;
}

unsigned int kmpi_failure_count(const struct kmpi_context *context)
{
	return 0;
}

int kmpi_peer_watch(struct kmpi_context *context, int peer)
{
	return 0;
}

int kmpi_alarm_get(struct kmpi_context *context)
{
	return 0;
}

void kmpi_alarm_put(struct kmpi_context *context)
{
}

void kmpi_alarm_vigil_end(struct kmpi_context *context, struct kmpi_alarm_vigil *vigil)
{
}

void kmpi_enter(struct kmpi_context *context)
{
}

void kmpi_leave(struct kmpi_context *context)
{
}

void kmpi_task_start(struct kmpi_context *context, struct kmpi_task *task)
{
}
