// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The rows of kmpi.h. Each has the name of the MPI row that does the same. */
#include <kmpi.h>
#include <stdint.h>

#include "tools/bench/harness.h"

enum {
	DATA,
	ACK,
	MAXIMUM
};

static struct kmpi_context *context;
static struct kmpi_comm *world;
static struct kmpi_target target;
static uint64_t own_key;

static void send_bytes(int to, uint64_t tag, void *bytes, size_t size, unsigned int flags)
{
	require(!kmpi_send(world, to, tag, &(struct kmpi_data){ bytes, size, NULL }, flags),
		"kmpi_send");
}

static void receive_bytes(int from, uint64_t tag, void *bytes, size_t size)
{
	require(!kmpi_recv(world, from, tag, &(struct kmpi_data){ bytes, size, NULL }, NULL),
		"kmpi_recv");
}

static void finish(struct kmpi_request **requests, int count)
{
	require(!kmpi_wait_all(context, requests, count), "kmpi_wait_all");
	kmpi_request_free_all(context, requests, count);
}

void job_start(bool is_threaded)
{
	require(!kmpi_init(&context), "kmpi_init");
	world = kmpi_world(context);
	rank = kmpi_comm_rank(world);
	ranks = kmpi_comm_size(world);
}

void job_end(void)
{
	require(!kmpi_finalize(context), "kmpi_finalize");
}

double job_maximum(double value)
{
	if (rank) {
		send_bytes(0, MAXIMUM, &value, sizeof(value), 0);
		receive_bytes(0, MAXIMUM, &value, sizeof(value));
		return value;
	}
	for (int other = 1; other < ranks; other++) {
		double theirs;

		receive_bytes(other, MAXIMUM, &theirs, sizeof(theirs));
		value = theirs > value ? theirs : value;
	}
	for (int other = 1; other < ranks; other++)
		send_bytes(other, MAXIMUM, &value, sizeof(value), 0);
	return value;
}

enum {
	STANDARD,
	SYNCHRONOUS,
	ANY_SOURCE,
	PROBED
};

static void take(size_t size)
{
	struct kmpi_status status;

	if (variant == PROBED)
		require(!kmpi_probe(world, partner, DATA, 0, &status, NULL), "kmpi_probe");
	if (variant == ANY_SOURCE)
		receive_bytes(KMPI_ANY_SOURCE, DATA, in, size);
	else
		receive_bytes(partner, DATA, in, size);
}

static long ping_pong(size_t size, long rounds)
{
	for (long round = 0; round < rounds; round++) {
		if (rank)
			take(size);
		send_bytes(partner, DATA, out, size, variant == SYNCHRONOUS ? KMPI_SYNC : 0);
		if (!rank)
			take(size);
	}
	return 2 * rounds;
}

void job_greet(void)
{
	ping_pong(0, 1);
}

static long stream(size_t size, long rounds)
{
	struct kmpi_request *requests[WINDOW];
	int window = window_for(size);

	for (long round = 0; round < rounds; round++) {
		for (int i = 0; i < window; i++) {
			struct kmpi_data data = { (rank ? in : out) + i * size, size, NULL };

			require(!(rank ? kmpi_irecv(world, partner, DATA, &data, &requests[i]) :
					 kmpi_isend(world, partner, DATA, &data, 0, &requests[i])),
				"starting a message");
		}
		finish(requests, window);
		if (rank)
			send_bytes(partner, ACK, NULL, 0, 0);
		else
			receive_bytes(partner, ACK, NULL, 0);
	}
	return rounds * window;
}

static long cancel(size_t size, long rounds)
{
	for (long round = 0; round < rounds; round++) {
		struct kmpi_request *request;

		require(!kmpi_irecv(world, partner, DATA, &(struct kmpi_data){ in, size, NULL },
				    &request),
			"kmpi_irecv");
		kmpi_cancel(context, request);
		require(kmpi_wait(context, request), "kmpi_cancel");
		kmpi_request_free(context, request);
	}
	return rounds;
}

static void expose(size_t size)
{
	require(!kmpi_window_expose(context, in, size, &own_key), "kmpi_window_expose");
	target.peer = partner;
	if (rank == ranks - 1)
		send_bytes(0, DATA, &own_key, sizeof(own_key), 0);
	if (rank == 0)
		receive_bytes(partner, DATA, &target.key, sizeof(target.key));
}

static void conceal(void)
{
	require(!kmpi_window_conceal(context, own_key), "kmpi_window_conceal");
}

enum {
	PUT,
	GET,
	FETCH_AND_ADD
};

static long access_window(size_t size, long rounds)
{
	struct kmpi_data data = { out, size, NULL };

	for (long round = 0; round < rounds && !rank; round++) {
		struct kmpi_request *requests[2] = { NULL, NULL };
		int error;

		if (variant == PUT)
			error = kmpi_put(context, &target, &data, &requests[0]) ||
				kmpi_flush(context, partner, &requests[1]);
		else if (variant == GET)
			error = kmpi_get(context, &target, &data, &requests[0]);
		else
			error = kmpi_atomic(context, &target, KMPI_ATOMIC_ADD, 8, 1, 0,
					    &requests[0]);
		require(!error, "a one-sided operation");
		finish(requests, 2);
	}
	return rounds;
}

#define IN_WINDOW(kind) \
	.run = access_window, .variant = (kind), .set_up = expose, .tear_down = conceal

static const struct row rows[] = {
	{ "send", PAIR, "", .run = ping_pong },
	{ "ssend", PAIR, "", .run = ping_pong, .variant = SYNCHRONOUS },
	{ "any-source", PAIR, "", .run = ping_pong, .variant = ANY_SOURCE },
	{ "probe", PAIR, "", .run = ping_pong, .variant = PROBED },
	{ "stream", PAIR, "", .run = stream, .blocks = WINDOW },
	{ "cancel", PAIR, "", .run = cancel },
	{ "put", PAIR, "", IN_WINDOW(PUT) },
	{ "get", PAIR, "", IN_WINDOW(GET) },
	{ "fetch-and-op", PAIR, "", IN_WINDOW(FETCH_AND_ADD) },
	{ 0 },
};

const struct row *const tables[] = { rows, NULL };
