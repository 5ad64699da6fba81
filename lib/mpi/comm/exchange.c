// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Bruck's allgather of offers. Until the end, offers[i] is that of the participant i places on.
 * A participant that met an error goes on with empty messages, so that all of them fail. One that
 * learns of a participant's death stops, since the survivors that it waits for may never come.
 */
#include "lib/mpi/frame/frame.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "lib/coll/alarm.h"
#include "lib/mpi/comm/exchange.h"

enum {
	RECEIVE,
	SEND
};

void kmpi_mpi_exchange_among(struct kmpi_mpi_exchange *exchange, struct kmpi_mpi_comm *comm)
{
	bool is_inter = kmpi_mpi_comm_is_inter(comm);
	bool is_second = is_inter && comm->group->peers[0] > comm->remote_group->peers[0];

	*exchange = (struct kmpi_mpi_exchange){
		.first_size = is_second ? comm->peer_count : comm->size,
		.size = comm->size + (is_inter ? comm->peer_count : 0),
		.index = comm->rank + (is_second ? comm->peer_count : 0),
		.tag = kmpi_mpi_tag_for(KMPI_MPI_FOR_OFFSPRING, comm->offspring++),
	};
	exchange->channels[is_second] = comm->team.comm;
	exchange->channels[!is_second] = comm->team.remote;
}

void kmpi_mpi_exchange_sides(const struct kmpi_mpi_exchange *exchange, struct kmpi_mpi_side *local,
			     struct kmpi_mpi_side *remote)
{
	struct kmpi_mpi_side sides[2] = {
		{ exchange->offers, exchange->first_size },
		{ exchange->offers + exchange->first_size, exchange->size - exchange->first_size },
	};
	bool is_second = exchange->index >= exchange->first_size;

	*local = sides[is_second];
	*remote = sides[!is_second];
}

/* The channel that reaches the participant this many places on, and its rank there. */
static struct kmpi_comm *route(const struct kmpi_mpi_exchange *exchange, long places, int *rank)
{
	int index = (int)((exchange->index + exchange->size + places) % exchange->size);

	if (exchange->ranks) {
		*rank = exchange->ranks[index];
		return exchange->channels[0];
	}
	*rank = index < exchange->first_size ? index : index - exchange->first_size;
	return exchange->channels[index >= exchange->first_size];
}

static void note_error(struct kmpi_mpi_exchange *exchange, int error)
{
	if (!exchange->error)
		exchange->error = error;
}

static size_t round_bytes(const struct kmpi_mpi_exchange *exchange)
{
	return MIN(exchange->known, exchange->size - exchange->known) * sizeof(*exchange->offers);
}

static void start_round(struct kmpi_mpi_exchange *exchange)
{
	struct kmpi_data in = { exchange->offers + exchange->known, round_bytes(exchange), NULL };
	struct kmpi_data out = { exchange->offers, exchange->error ? 0 : in.size, NULL };
	int source, destination;
	struct kmpi_comm *from = route(exchange, exchange->known, &source);
	struct kmpi_comm *to = route(exchange, -exchange->known, &destination);

	note_error(exchange,
		   kmpi_isend(to, destination, exchange->tag, &out, 0, &exchange->requests[SEND]));
	note_error(exchange,
		   kmpi_irecv(from, source, exchange->tag, &in, &exchange->requests[RECEIVE]));
}

static bool round_is_done(const struct kmpi_mpi_exchange *exchange)
{
	for (int i = RECEIVE; i <= SEND; i++)
		if (exchange->requests[i] && !kmpi_request_is_done(exchange->requests[i]))
			return false;
	return true;
}

static void end_round(struct kmpi_mpi_exchange *exchange)
{
	for (int i = RECEIVE; i <= SEND; i++) {
		struct kmpi_request *request = exchange->requests[i];

		if (!request)
			continue;
		note_error(exchange, request->status.error);
		if (i == RECEIVE && request->status.size != round_bytes(exchange))
			note_error(exchange, -EHOSTUNREACH);
		kmpi_request_free(kmpi_mpi_context, request);
		exchange->requests[i] = NULL;
	}
	exchange->known *= 2;
}

static bool has_dead_participant(struct kmpi_mpi_exchange *exchange)
{
	unsigned int failures = kmpi_alarm_failure_count(kmpi_mpi_context);

	if (failures == exchange->known_failures)
		return exchange->is_doomed;
	exchange->known_failures = failures;
	for (int places = 1; places < exchange->size && !exchange->is_doomed; places++) {
		int rank;
		struct kmpi_comm *channel = route(exchange, places, &rank);

		exchange->is_doomed =
			kmpi_alarm_check(kmpi_mpi_context, kmpi_comm_peer(channel, rank));
	}
	return exchange->is_doomed;
}

static void cancel_round(struct kmpi_mpi_exchange *exchange)
{
	note_error(exchange, -EHOSTUNREACH);
	exchange->is_cancelled = true;
	for (int i = RECEIVE; i <= SEND; i++)
		if (exchange->requests[i])
			kmpi_cancel(kmpi_mpi_context, exchange->requests[i]);
}

static bool can_advance(void *argument)
{
	struct kmpi_mpi_exchange *exchange = argument;

	return round_is_done(exchange) ||
	       (!exchange->is_cancelled && has_dead_participant(exchange));
}

static void reverse(struct kmpi_mpi_offer *offers, int count)
{
	for (int low = 0, high = count - 1; low < high; low++, high--) {
		struct kmpi_mpi_offer kept = offers[low];

		offers[low] = offers[high];
		offers[high] = kept;
	}
}

static void rotate_into_order(struct kmpi_mpi_exchange *exchange)
{
	reverse(exchange->offers, exchange->size);
	reverse(exchange->offers, exchange->index);
	reverse(exchange->offers + exchange->index, exchange->size - exchange->index);
}

int kmpi_mpi_exchange_start(struct kmpi_mpi_exchange *exchange, int64_t color, int key)
{
	exchange->offers = calloc(exchange->size, sizeof(*exchange->offers));
	if (!exchange->offers)
		return kmpi_mpi_errno(-ENOMEM);
	exchange->offers[0] = (struct kmpi_mpi_offer){
		.color = color,
		.key = key,
		.peer = kmpi_comm_rank(kmpi_world(kmpi_mpi_context)),
		.id = kmpi_comm_new_id(kmpi_mpi_context),
		.remote_id = kmpi_comm_new_id(kmpi_mpi_context),
	};
	exchange->known = 1;
	if (exchange->size > 1)
		start_round(exchange);
	return MPI_SUCCESS;
}

bool kmpi_mpi_exchange_advance(struct kmpi_mpi_exchange *exchange)
{
	while (exchange->known < exchange->size) {
		if (!can_advance(exchange))
			return false;
		if (!round_is_done(exchange)) {
			cancel_round(exchange);
			continue;
		}
		end_round(exchange);
		if (exchange->is_cancelled)
			break;
		if (exchange->known < exchange->size)
			start_round(exchange);
		else
			rotate_into_order(exchange);
	}
	return true;
}

int kmpi_mpi_exchange_run(struct kmpi_mpi_exchange *exchange, int64_t color, int key)
{
	int error = kmpi_mpi_exchange_start(exchange, color, key);

	if (error)
		return error;
	kmpi_enter(kmpi_mpi_context);
	while (!kmpi_mpi_exchange_advance(exchange))
		kmpi_alarm_wait(kmpi_mpi_context, -1, can_advance, exchange);
	kmpi_leave(kmpi_mpi_context);
	return kmpi_mpi_errno(exchange->error);
}
