// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Who makes progress: the worker while the application computes, and threads that wait, sleep and
 * take over from each other.
 */
#include <poll.h>
#include <pthread.h>

#include "selftests/core/support/job.h"

#define THREADS 4
#define ROUNDS 150
#define LARGE (3 * MIB + 1)
#define LATE_MS 400

static uint8_t out[LARGE], in[LARGE];

static void compute_until_done(struct kmpi_request *request)
{
	while (!kmpi_request_is_done(request))
		continue;
	finish(request);
}

static void exchange_while_computing(size_t size, unsigned int flags)
{
	struct kmpi_data data = paint(out, size, size + rank), room = bytes_at(in, size);
	struct kmpi_request *send, *receive;

	CHECK_OK(kmpi_irecv(world, !rank, 1, &room, &receive));
	CHECK_OK(kmpi_isend(world, !rank, 1, &data, flags, &send));
	compute_until_done(send);
	compute_until_done(receive);
	CHECK(is_painted(in, size, size + !rank));
}

static void note_call(struct kmpi_request *request, void *calls)
{
	__atomic_fetch_add((int *)calls, 1, __ATOMIC_RELEASE);
}

static void call_back_while_computing(void)
{
	struct kmpi_data nothing = {};
	struct kmpi_request *receive;
	static int calls;

	CHECK_OK(kmpi_irecv(world, !rank, 2, &nothing, &receive));
	kmpi_request_notify(context, receive, note_call, &calls);
	kmpi_request_free(context, receive);
	CHECK_OK(kmpi_send(world, !rank, 2, &nothing, 0));
	while (!__atomic_load_n(&calls, __ATOMIC_ACQUIRE))
		continue;
	meet(!rank);
	CHECK_EQ(calls, 1);
}

/* A busy machine only makes the wait longer and its share of the processor smaller. */
static void sleep_through_long_wait(void)
{
	double began = seconds_on(CLOCK_MONOTONIC), used = seconds_on(CLOCK_PROCESS_CPUTIME_ID);

	meet(!rank);
	if (rank == 1)
		poll(NULL, 0, LATE_MS);
	meet(!rank);
	used = seconds_on(CLOCK_PROCESS_CPUTIME_ID) - used;
	CHECK(used < (seconds_on(CLOCK_MONOTONIC) - began) / 2);
}

/* Pauses let the others fall asleep, so that the one who watches for them keeps changing. */
static void *play_ping_pong(void *argument)
{
	uint64_t lane = *(uint64_t *)argument, tag = 10 + lane;
	size_t size = lane ? lane * lane * 12 : 300 * KIB;
	uint8_t *ball = malloc(size);

	for (uint64_t round = 0; round < ROUNDS / (lane ? 1 : 10); round++) {
		struct kmpi_data data = bytes_at(ball, size);

		if (round % 2 != (uint64_t)rank) {
			CHECK_OK(kmpi_recv(world, !rank, tag, &data, NULL));
			CHECK(is_painted(ball, size, round + tag));
			continue;
		}
		if ((round + lane) % 25 == 0)
			poll(NULL, 0, 5);
		paint(ball, size, round + tag);
		CHECK_OK(kmpi_send(world, !rank, tag, &data, round % 3 ? 0 : KMPI_SYNC));
	}
	free(ball);
	return NULL;
}

static void share_between_threads(void)
{
	pthread_t threads[THREADS];
	uint64_t lanes[THREADS];

	for (int i = 0; i < THREADS; i++) {
		lanes[i] = i;
		CHECK_OK(pthread_create(&threads[i], NULL, play_ping_pong, &lanes[i]));
	}
	for (int i = 0; i < THREADS; i++)
		CHECK_OK(pthread_join(threads[i], NULL));
}

int main(void)
{
	join();
	exchange_while_computing(LARGE, 0);
	exchange_while_computing(100 * KIB, 0);
	exchange_while_computing(8, KMPI_SYNC);
	exchange_while_computing(8, 0);
	call_back_while_computing();
	sleep_through_long_wait();
	share_between_threads();
	return kmpi_finalize(context);
}
