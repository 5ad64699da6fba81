// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Traffic between two ranks, for the network's tests. Rank 0 prints the figures, one a line.
 *
 *   traffic random SEED FILE   checked messages both ways, until FILE exists
 *   traffic stream SECONDS N   large messages one way, N at a time
 *   traffic plain SECONDS IP   the same on a bare socket, to rank 1 at that IPv4 address
 *   traffic behind MIB         small round trips beside one transfer
 *   traffic first              the first round trip
 */
#include <arpa/inet.h>
#include <time.h>

#include "lib/core/kmpi.h"
#include "selftests/check.h"
#include "uapi/layout.h"

#define WINDOW 8
#define MAX_WORDS_LOG2 15
#define MAX_STRIDE 3
#define SLOT_WORDS (MAX_STRIDE << MAX_WORDS_LOG2)
#define STREAM_BYTES (1 << 20)
#define MAX_STREAM_WINDOW 16
#define CONTROL_TAG KMPI_TAG_PRIVATE
#define EXIT_PEER_FAILED 3
#define NOTABLE_STALL_S 0.8

static struct kmpi_context *context;
static struct kmpi_comm *world;
static int rank, peer;
static double last_progress, longest_stall;

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void report(const char *name, double value)
{
	if (!rank)
		printf("%s %.0f\n", name, value);
	fflush(stdout);
}

static void succeed(int error)
{
	const char *failure = error ? kmpi_peer_failure(context, peer) : NULL;

	if (failure) {
		printf("%s\n", failure);
		report("failed_after_ms", (now() - last_progress) * 1e3);
		fflush(stdout);
		_exit(EXIT_PEER_FAILED);
	}
	CHECK_OK(error);
}

/* By the wall clock, as the faults are logged. */
static void note_stall(double seconds)
{
	struct timespec time;

	clock_gettime(CLOCK_REALTIME, &time);
	if (!rank)
		printf("%.3f stall of %.0f ms begins\n",
		       (double)time.tv_sec + (double)time.tv_nsec / 1e9 - seconds, seconds * 1e3);
}

static struct kmpi_status finish(struct kmpi_request *request)
{
	struct kmpi_status status;
	double time;

	succeed(kmpi_wait(context, request));
	status = request->status;
	kmpi_request_free(context, request);
	time = now();
	if (time - last_progress > NOTABLE_STALL_S)
		note_stall(time - last_progress);
	if (time - last_progress > longest_stall)
		longest_stall = time - last_progress;
	last_progress = time;
	return status;
}

/* A round trip that gives both ranks rank 0's value. */
static bool agree(bool value)
{
	const struct kmpi_data data = { &value, sizeof(value), NULL };

	if (!rank)
		succeed(kmpi_send(world, peer, CONTROL_TAG, &data, 0));
	succeed(kmpi_recv(world, peer, CONTROL_TAG, &data, NULL));
	if (rank)
		succeed(kmpi_send(world, peer, CONTROL_TAG, &data, 0));
	return value;
}

static uint64_t mix(uint64_t value)
{
	value = (value ^ value >> 31) * 0x9e3779b97f4a7c15 + 1;
	value = (value ^ value >> 29) * 0xbf58476d1ce4e5b9;
	return value ^ value >> 32;
}

static struct kmpi_layout *make_strided(void)
{
	size_t bytes = sizeof(struct kmpi_layout) + sizeof(struct kmpi_shape);
	struct kmpi_layout *layout = malloc(bytes);

	CHECK(layout);
	*layout = (struct kmpi_layout){ bytes, 8, 8L * MAX_STRIDE, 1 };
	layout->shapes[0] = (struct kmpi_shape){ .size = 8, .high = 8, .table = bytes, .depth = 1 };
	return layout;
}

/* Both ends derive a message from its key. Each chooses its own stride. */
struct message {
	uint64_t key, words, stride;
	struct kmpi_request *request;
	uint64_t buffer[SLOT_WORDS];
};

static struct kmpi_data prepare(struct message *message, uint64_t key)
{
	static struct kmpi_layout *strided;
	bool is_strided = mix(key + rank + 2) % 4 == 0;

	strided = strided ?: make_strided();
	message->key = key;
	message->words = mix(key) % (1 << MAX_WORDS_LOG2) >> (key % 2 ? mix(key + 1) % 16 : 0);
	message->stride = is_strided ? MAX_STRIDE : 1;
	return (struct kmpi_data){ message->buffer, message->words * 8,
				   is_strided ? strided : NULL };
}

static void start_send(struct message *message, uint64_t seed, uint64_t number)
{
	struct kmpi_data data = prepare(message, mix(seed + rank) ^ mix(number));

	for (uint64_t i = 0; i < message->words; i++)
		message->buffer[i * message->stride] = message->key * (i + 1);
	succeed(kmpi_isend(world, peer, number, &data, message->key % 5 ? 0 : KMPI_SYNC,
			   &message->request));
}

static void start_receive(struct message *message, uint64_t seed, uint64_t number)
{
	struct kmpi_data data = prepare(message, mix(seed + peer) ^ mix(number));

	succeed(kmpi_irecv(world, peer, KMPI_ANY_TAG, &data, &message->request));
}

static void check_receive(struct message *message, uint64_t number)
{
	struct kmpi_status status = finish(message->request);

	CHECK_EQ(status.tag, number);
	CHECK_EQ(status.size, message->words * 8);
	for (uint64_t i = 0; i < message->words; i++)
		CHECK_EQ(message->buffer[i * message->stride], message->key * (i + 1));
}

/* A send's buffer is spoilt as soon as it is free, which a late read or replay would show. */
static void exchange_window(uint64_t seed, uint64_t first)
{
	static struct message out[WINDOW], in[WINDOW];

	for (int i = 0; i < WINDOW; i++) {
		start_send(&out[i], seed, first + i);
		start_receive(&in[i], seed, first + i);
	}
	for (int i = 0; i < WINDOW; i++) {
		finish(out[i].request);
		memset(out[i].buffer, 0xee, out[i].words * out[i].stride * 8);
		check_receive(&in[i], first + i);
	}
}

static void run_random(uint64_t seed, const char *stop_file)
{
	struct kmpi_variable counter;
	uint64_t number = 0;

	agree(true);
	report("started", 1);
	do {
		exchange_window(seed, number);
		number += WINDOW;
	} while (!agree(!access(stop_file, F_OK)));
	report("messages", 2 * (double)number);
	report("longest_stall_ms", longest_stall * 1e3);
	for (unsigned int i = 0; !kmpi_counter_get(context, i, &counter); i++)
		report(counter.name, (double)counter.value);
}

static struct kmpi_request *start_one_way(void *buffer, uint64_t bytes)
{
	const struct kmpi_data data = { buffer, bytes, NULL };
	struct kmpi_request *request;

	succeed(rank ? kmpi_irecv(world, peer, 0, &data, &request) :
		       kmpi_isend(world, peer, 0, &data, 0, &request));
	return request;
}

/* Returns the bytes a second. The receiver cannot know the end, so an empty message tells it. */
static double stream_for(double seconds, int window)
{
	static char buffers[MAX_STREAM_WINDOW][STREAM_BYTES];
	struct kmpi_request *requests[MAX_STREAM_WINDOW];
	double start = now(), bytes = 0;
	uint64_t sent[MAX_STREAM_WINDOW];
	int open = window;

	CHECK(window > 0 && window <= MAX_STREAM_WINDOW);
	for (int i = 0; i < window; i++) {
		sent[i] = STREAM_BYTES;
		requests[i] = start_one_way(buffers[i], STREAM_BYTES);
	}
	for (int i = 0; open; i = (i + 1) % window) {
		bool is_over = now() - start > seconds;
		uint64_t received = finish(requests[i]).size, size = rank ? received : sent[i];

		bytes += (double)size;
		if (!size) {
			open--;
			continue;
		}
		sent[i] = !rank && is_over ? 0 : STREAM_BYTES;
		requests[i] = start_one_way(buffers[i], sent[i]);
	}
	agree(true);
	return bytes / (now() - start);
}

static void run_stream(double seconds, int window)
{
	stream_for(0, window);
	report("kbit_per_s", stream_for(seconds, window) * 8 / 1e3);
}

static int connect_plainly(const char *ip)
{
	struct sockaddr_in name = { .sin_family = AF_INET };
	const struct kmpi_data data = { &name, sizeof(name), NULL };
	int fd = socket(AF_INET, SOCK_STREAM, 0);
	socklen_t size = sizeof(name);

	if (!rank) {
		succeed(kmpi_recv(world, peer, CONTROL_TAG, &data, NULL));
		CHECK_OK(connect(fd, (struct sockaddr *)&name, size));
		return fd;
	}
	CHECK_EQ(inet_pton(AF_INET, ip, &name.sin_addr), 1);
	CHECK_OK(bind(fd, (struct sockaddr *)&name, size));
	CHECK_OK(listen(fd, 1));
	CHECK_OK(getsockname(fd, (struct sockaddr *)&name, &size));
	succeed(kmpi_send(world, peer, CONTROL_TAG, &data, 0));
	return accept(fd, NULL, NULL);
}

static void run_plain(double seconds, const char *ip)
{
	static char buffer[STREAM_BYTES];
	int fd = connect_plainly(ip);
	double start = now(), bytes = 0;

	for (; !rank && now() - start < seconds; bytes += sizeof(buffer))
		CHECK_EQ(send(fd, buffer, sizeof(buffer), 0), sizeof(buffer));
	while (rank && recv(fd, buffer, sizeof(buffer), 0) > 0)
		continue;
	close(fd);
	agree(true);
	report("kbit_per_s", bytes / (now() - start) * 8 / 1e3);
}

static void run_behind(uint64_t bytes)
{
	char *buffer = malloc(bytes);
	struct kmpi_request *request;
	double start, worst = 0, trips = 0;
	bool is_done = false;

	CHECK(buffer);
	memset(buffer, 1, bytes);
	stream_for(0, 1);
	start = now();
	request = start_one_way(buffer, bytes);
	while (!is_done) {
		double before = now(), taken;

		is_done = agree(kmpi_request_is_done(request));
		taken = now() - before;
		worst = taken > worst ? taken : worst;
		trips++;
	}
	report("transfer_us", (now() - start) * 1e6);
	report("mean_trip_us", (now() - start) * 1e6 / trips);
	report("worst_trip_us", worst * 1e6);
	finish(request);
	free(buffer);
}

int main(int argc, char **argv)
{
	CHECK(argc > 1);
	CHECK_OK(kmpi_init(&context));
	world = kmpi_world(context);
	CHECK_EQ(kmpi_comm_size(world), 2);
	rank = kmpi_comm_rank(world);
	peer = !rank;
	printf("pid_of_%d %d\n", rank, getpid());
	fflush(stdout);
	last_progress = now();
	if (!strcmp(argv[1], "random") && argc == 4) {
		run_random(strtoull(argv[2], NULL, 0) << 1, argv[3]);
	} else if (!strcmp(argv[1], "stream") && argc == 4) {
		run_stream(strtod(argv[2], NULL), (int)strtol(argv[3], NULL, 0));
	} else if (!strcmp(argv[1], "plain") && argc == 4) {
		run_plain(strtod(argv[2], NULL), argv[3]);
	} else if (!strcmp(argv[1], "behind") && argc == 3) {
		run_behind(strtoull(argv[2], NULL, 0) << 20);
	} else {
		CHECK_STR(argv[1], "first");
		agree(true);
		report("first_trip_ms", (now() - last_progress) * 1e3);
	}
	return kmpi_finalize(context);
}
