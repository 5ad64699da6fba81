// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The job, and the rows of point-to-point communication. */
#include "tools/bench/mpi/rows.h"

#include <pthread.h>
#include <stdlib.h>

#define THREADS 4
#define QUEUE_DEPTH 4096
#define BYTES(buffer) buffer, (int)size, MPI_BYTE

enum {
	DATA,
	ACK,
	FIRST_THREAD_TAG
};

const struct row *const tables[] = { message_rows, datatype_rows, collective_rows,
				     object_rows,  window_rows,	  file_rows,
				     NULL };

static MPI_Request requests[QUEUE_DEPTH];
static MPI_Status statuses[QUEUE_DEPTH];

void job_start(bool is_threaded)
{
	int wanted = is_threaded ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, provided;

	MPI_Init_thread(NULL, NULL, wanted, &provided);
	require(provided >= wanted, "getting MPI_THREAD_MULTIPLE");
	MPI_Comm_rank(WORLD, &rank);
	MPI_Comm_size(WORLD, &ranks);
}

void job_end(void)
{
	MPI_Finalize();
}

double job_maximum(double value)
{
	MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, WORLD);
	return value;
}

enum {
	STANDARD,
	SYNCHRONOUS,
	BUFFERED,
	ANY_SOURCE,
	ANY_TAG,
	PROBED,
	MATCH_PROBED,
	PERSISTENT
};

static void give(size_t size)
{
	if (variant == SYNCHRONOUS) {
		MPI_Ssend(BYTES(out), partner, DATA, WORLD);
	} else if (variant == BUFFERED) {
		MPI_Bsend(BYTES(out), partner, DATA, WORLD);
	} else if (variant == PERSISTENT) {
		MPI_Start(&requests[0]);
		MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
	} else {
		MPI_Send(BYTES(out), partner, DATA, WORLD);
	}
}

static void take(size_t size)
{
	MPI_Message message;

	if (variant == PROBED)
		MPI_Probe(partner, DATA, WORLD, statuses);
	if (variant == MATCH_PROBED) {
		MPI_Mprobe(partner, DATA, WORLD, &message, statuses);
		MPI_Mrecv(BYTES(in), &message, statuses);
	} else if (variant == PERSISTENT) {
		MPI_Start(&requests[1]);
		MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
	} else {
		MPI_Recv(BYTES(in), variant == ANY_SOURCE ? MPI_ANY_SOURCE : partner,
			 variant == ANY_TAG ? MPI_ANY_TAG : DATA, WORLD, MPI_STATUS_IGNORE);
	}
}

static long ping_pong(size_t size, long rounds)
{
	for (long round = 0; round < rounds; round++) {
		if (rank)
			take(size);
		give(size);
		if (!rank)
			take(size);
	}
	return 2 * rounds;
}

void job_greet(void)
{
	ping_pong(0, 1);
}

static void attach_buffer(size_t size)
{
	size_t room = 2 * (size + MPI_BSEND_OVERHEAD);

	MPI_Buffer_attach(malloc(room), (int)room);
}

static void detach_buffer(void)
{
	void *buffer;
	int size;

	MPI_Buffer_detach(&buffer, &size);
	free(buffer);
}

static void create_requests(size_t size)
{
	MPI_Send_init(BYTES(out), partner, DATA, WORLD, &requests[0]);
	MPI_Recv_init(BYTES(in), partner, DATA, WORLD, &requests[1]);
}

static void free_requests(void)
{
	MPI_Request_free(&requests[0]);
	MPI_Request_free(&requests[1]);
}

static void acknowledge(int tag)
{
	if (rank)
		MPI_Send(NULL, 0, MPI_BYTE, partner, tag, WORLD);
	else
		MPI_Recv(NULL, 0, MPI_BYTE, partner, tag, WORLD, MPI_STATUS_IGNORE);
}

/* Each rank posts its next receive before it sends, so the other's ready send finds it. */
static long ready_ping_pong(size_t size, long rounds)
{
	if (rank)
		MPI_Irecv(BYTES(in), partner, DATA, WORLD, requests);
	acknowledge(ACK);
	for (long round = 0; round < rounds; round++) {
		if (rank)
			MPI_Wait(requests, MPI_STATUS_IGNORE);
		if (!rank || round + 1 < rounds)
			MPI_Irecv(BYTES(in), partner, DATA, WORLD, requests);
		MPI_Rsend(BYTES(out), partner, DATA, WORLD);
		if (!rank)
			MPI_Wait(requests, MPI_STATUS_IGNORE);
	}
	return 2 * rounds;
}

static long exchange(size_t size, long rounds)
{
	for (long round = 0; round < rounds; round++)
		MPI_Sendrecv(BYTES(out), partner, DATA, BYTES(in), partner, DATA, WORLD,
			     MPI_STATUS_IGNORE);
	return rounds;
}

/* Counts only the time inside MPI, while there is enough work to hide the transfer. */
static long overlap(size_t size, long rounds)
{
	for (long round = 0; round < rounds; round++) {
		MPI_Irecv(BYTES(in), partner, DATA, WORLD, &requests[0]);
		MPI_Isend(BYTES(out), partner, DATA, WORLD, &requests[1]);
		compute(100 + (double)size / 1000);
		MPI_Waitall(2, requests, statuses);
	}
	return rounds;
}

struct stream {
	pthread_t thread;
	size_t size;
	long rounds;
	int index;
};

static void *run_stream(void *argument)
{
	const struct stream *stream = argument;
	int window = window_for(stream->size), tag = FIRST_THREAD_TAG + stream->index;
	size_t size = stream->size, first = (size_t)stream->index * window;

	for (long round = 0; round < stream->rounds; round++) {
		for (size_t i = first; i < first + window; i++) {
			if (rank)
				MPI_Irecv(BYTES(in + i * size), partner, tag, WORLD, &requests[i]);
			else
				MPI_Isend(BYTES(out + i * size), partner, tag, WORLD, &requests[i]);
		}
		MPI_Waitall(window, &requests[first], &statuses[first]);
		acknowledge(tag);
	}
	return NULL;
}

static long stream(size_t size, long rounds)
{
	run_stream(&(struct stream){ .size = size, .rounds = rounds });
	return rounds * window_for(size);
}

static long threaded_stream(size_t size, long rounds)
{
	struct stream streams[THREADS];

	for (int i = 0; i < THREADS; i++) {
		streams[i] = (struct stream){ .size = size, .rounds = rounds, .index = i };
		require(!pthread_create(&streams[i].thread, NULL, run_stream, &streams[i]),
			"pthread_create");
	}
	for (int i = 0; i < THREADS; i++)
		pthread_join(streams[i].thread, NULL);
	return rounds * window_for(size) * THREADS;
}

/* Messages meet their receives in the worst order for a list. */
static long deep_queue(size_t size, long rounds)
{
	for (long round = 0; round < rounds; round++) {
		for (int i = 0; i < QUEUE_DEPTH && rank; i++)
			MPI_Irecv(BYTES(in + i * size), partner, FIRST_THREAD_TAG + i, WORLD,
				  &requests[i]);
		acknowledge(ACK);
		for (int i = 0; i < QUEUE_DEPTH && !rank; i++)
			MPI_Isend(BYTES(out), partner, FIRST_THREAD_TAG + QUEUE_DEPTH - 1 - i,
				  WORLD, &requests[i]);
		MPI_Waitall(QUEUE_DEPTH, requests, statuses);
	}
	return rounds * QUEUE_DEPTH;
}

static long cancel(size_t size, long rounds)
{
	for (long round = 0; round < rounds; round++) {
		MPI_Irecv(BYTES(in), partner, DATA, WORLD, requests);
		MPI_Cancel(requests);
		MPI_Wait(requests, MPI_STATUS_IGNORE);
	}
	return rounds;
}

static long probe_in_vain(size_t size, long rounds)
{
	int found;

	for (long round = 0; round < rounds; round++)
		MPI_Iprobe(MPI_ANY_SOURCE, DATA, WORLD, &found, statuses);
	return rounds;
}

const struct row message_rows[] = {
	{ "send", PAIR, "0,8,4096,65536,4194304", .run = ping_pong },
	{ "ssend", PAIR, SMALL_AND_LARGE, .run = ping_pong, .variant = SYNCHRONOUS },
	{ "rsend", PAIR, SMALL_AND_LARGE, .run = ready_ping_pong },
	{ "bsend", PAIR, SMALL_AND_LARGE, ping_pong, BUFFERED, 0, attach_buffer, detach_buffer },
	{ "persistent", PAIR, SMALL_AND_LARGE, ping_pong, PERSISTENT, 0, create_requests,
	  free_requests },
	{ "any-source", PAIR, "8,1048576", .run = ping_pong, .variant = ANY_SOURCE },
	{ "any-tag", PAIR, "8", .run = ping_pong, .variant = ANY_TAG },
	{ "probe", PAIR, SMALL_AND_LARGE, .run = ping_pong, .variant = PROBED },
	{ "mprobe", PAIR, SMALL_AND_LARGE, .run = ping_pong, .variant = MATCH_PROBED },
	{ "sendrecv", PAIR, SMALL_AND_LARGE, .run = exchange },
	{ "overlap", PAIR, "1048576", .run = overlap },
	{ "stream", PAIR, "8,4096,1048576", .run = stream, .blocks = WINDOW },
	{ "threads", THREADED_PAIR, "8,4096", .run = threaded_stream, .blocks = THREADS * WINDOW },
	{ "deep-queue", PAIR, "8", .run = deep_queue, .blocks = QUEUE_DEPTH },
	{ "cancel", PAIR, "8", .run = cancel },
	{ "iprobe", PAIR, "0", .run = probe_in_vain },
	{ 0 },
};
