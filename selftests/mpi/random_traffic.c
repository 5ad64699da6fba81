// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Checked random traffic among all ranks. Every rank derives each round's messages from the seed,
 * so a receiver knows which one must come next, and its every byte.
 *
 *   --seed N       (1)
 *   --rounds N     (60), or else
 *   --seconds N    which also checks that the heap is no larger in the second half than in the first
 *   --threads N    each with a communicator of its own (1)
 *   --reset-ms N   each rank resets one of its own TCP connections about this often
 *
 * test: ranks=1,3 on=shm,tcp,mpich
 * test: ranks=3 on=shm,tcp args="--seed 2 --threads 3 --rounds 20"
 * test: ranks=3 on=tcp args="--seed 3 --reset-ms 20 --rounds 100"
 * test: ranks=3 on=shm,tcp KMPI_FREE_LIST_MAX=4 KMPI_EAGER_LIMIT=100 KMPI_MAX_FRAGMENT=4096
 * test: ranks=4 on=guest args="--rounds 12"
 */
#include <getopt.h>
#include <malloc.h>
#include <mpi.h>
#include <netinet/in.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/socket.h>

#include "selftests/check.h"

#define MAX_PER_PAIR 6
#define TAGS 3
#define UNUSED_TAG TAGS
#define MAX_WORDS (1 << 15)
#define STRIDE 2
#define MAX_THREADS 16
#define MAX_DESCRIPTOR 128
/* Free lists keep their high-water mark, which a later round may still raise by this much. */
#define HEAP_SLACK_BYTES (4 << 20)

static struct {
	uint64_t seed, rounds, seconds, threads, reset_ms;
} options = { .seed = 1, .rounds = 60, .threads = 1 };

static int rank, size;
static MPI_Datatype strided_word;

struct slot {
	uint64_t *words;
	int stride, tag;
	uint64_t count;
};

struct stream {
	MPI_Comm comm;
	uint64_t round_key, state;
	struct slot *out, *in;
	MPI_Request *sends, *receives;
	bool (*has_come)[MAX_PER_PAIR];
	int send_count;
	uint64_t index, messages, resets;
	double next_reset;
};

struct message {
	uint64_t key, count;
	int tag;
};

static uint64_t mix(uint64_t a, uint64_t b)
{
	uint64_t value = (a ^ a >> 29) * 0x9e3779b97f4a7c15 + b + 1;

	value = (value ^ value >> 31) * 0xbf58476d1ce4e5b9;
	return value ^ value >> 32;
}

/* For choices that the other ranks need not know. */
static int below(struct stream *stream, int bound)
{
	return (int)(mix(stream->state++, rank) % bound);
}

static uint64_t pair_key(const struct stream *stream, int from, int to)
{
	return mix(mix(stream->round_key, from), to);
}

static int count_between(const struct stream *stream, int from, int to)
{
	return (int)(pair_key(stream, from, to) % (MAX_PER_PAIR + 1));
}

static struct message message_at(const struct stream *stream, int from, int to, int index)
{
	uint64_t key = mix(pair_key(stream, from, to), index);

	return (struct message){ key, mix(key, 1) % MAX_WORDS >> mix(key, 2) % 16,
				 (int)(mix(key, 3) % TAGS) };
}

static MPI_Datatype prepare(struct stream *stream, struct slot *slot)
{
	slot->stride = below(stream, 4) ? 1 : STRIDE;
	return slot->stride == 1 ? MPI_UINT64_T : strided_word;
}

static void send_one(struct stream *stream, int to, struct message message)
{
	MPI_Request *request = &stream->sends[stream->send_count];
	struct slot *slot = &stream->out[stream->send_count++];
	MPI_Datatype type = prepare(stream, slot);
	int mode = below(stream, 5), count = (int)message.count;

	slot->count = message.count;
	for (uint64_t i = 0; i < message.count; i++)
		slot->words[i * slot->stride] = message.key * (i + 1);
	*request = MPI_REQUEST_NULL;
	if (!mode)
		MPI_Issend(slot->words, count, type, to, message.tag, stream->comm, request);
	else if (mode == 1 && count < 100)
		MPI_Send(slot->words, count, type, to, message.tag, stream->comm);
	else
		MPI_Isend(slot->words, count, type, to, message.tag, stream->comm, request);
}

static void send_all(struct stream *stream)
{
	stream->send_count = 0;
	for (int index = 0; index < MAX_PER_PAIR; index++)
		for (int to = 0; to < size; to++)
			if (index < count_between(stream, rank, to))
				send_one(stream, to, message_at(stream, rank, to, index));
}

/* A buffer is spoilt as soon as it is free, which a late read or replay would show. */
static void finish_sends(struct stream *stream)
{
	for (int left = stream->send_count, index; left; left--) {
		struct slot *slot;

		MPI_Waitany(stream->send_count, stream->sends, &index, MPI_STATUS_IGNORE);
		if (index == MPI_UNDEFINED)
			return;
		slot = &stream->out[index];
		memset(slot->words, 0xee, slot->count * slot->stride * sizeof(uint64_t));
	}
}

/* Call in posting order: the message is then its source's first that the slot's tag admits. */
static void check_slot(struct stream *stream, const struct slot *slot, const MPI_Status *status)
{
	int from = status->MPI_SOURCE, index = 0, count;
	struct message message;

	CHECK(from >= 0 && from < size);
	for (;; index++) {
		CHECK(index < count_between(stream, from, rank));
		message = message_at(stream, from, rank, index);
		if (!stream->has_come[from][index] &&
		    (slot->tag == MPI_ANY_TAG || slot->tag == message.tag))
			break;
	}
	stream->has_come[from][index] = true;
	stream->messages++;
	MPI_Get_count(status, MPI_UINT64_T, &count);
	CHECK_EQ(status->MPI_TAG, message.tag);
	CHECK_EQ(count, message.count);
	for (uint64_t i = 0; i < message.count; i++)
		CHECK_EQ(slot->words[i * slot->stride], message.key * (i + 1));
}

static void post(struct stream *stream, int index, int source, int tag)
{
	struct slot *slot = &stream->in[index];

	slot->tag = tag;
	MPI_Irecv(slot->words, MAX_WORDS, prepare(stream, slot), source, tag, stream->comm,
		  &stream->receives[index]);
}

/* All receives of a tag have the same wildcards, or one could take another's only message. */
static int post_all(struct stream *stream)
{
	bool any_tag = !below(stream, 3);
	int any_source_tags = below(stream, 1 << TAGS), count = 0;

	for (int from = size - 1; from >= 0; from--) {
		for (int index = count_between(stream, from, rank); index--;) {
			int tag = message_at(stream, from, rank, index).tag;
			bool any_source = any_source_tags >> (any_tag ? 0 : tag) & 1;

			post(stream, count++, any_source ? MPI_ANY_SOURCE : from,
			     any_tag ? MPI_ANY_TAG : tag);
		}
	}
	return count;
}

static void exchange_posted(struct stream *stream)
{
	bool sends_first = below(stream, 2);
	MPI_Status status;
	int count;

	if (sends_first)
		send_all(stream);
	count = post_all(stream);
	if (!sends_first)
		send_all(stream);
	for (int i = 0; i < count; i++) {
		MPI_Wait(&stream->receives[i], &status);
		check_slot(stream, &stream->in[i], &status);
	}
}

/* Returns whether the receive matched in spite of the cancel. */
static bool race_cancel(struct stream *stream, int tag, MPI_Status *status)
{
	int is_cancelled;

	post(stream, 0, MPI_ANY_SOURCE, tag);
	MPI_Cancel(&stream->receives[0]);
	MPI_Wait(&stream->receives[0], status);
	MPI_Test_cancelled(status, &is_cancelled);
	return !is_cancelled;
}

static void receive_next(struct stream *stream, MPI_Status *status)
{
	struct slot *slot = &stream->in[0];
	int way = below(stream, 3);
	MPI_Message message;

	if (!way && race_cancel(stream, MPI_ANY_TAG, status))
		return;
	slot->tag = MPI_ANY_TAG;
	if (way == 1) {
		MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, stream->comm, &message, status);
		MPI_Mrecv(slot->words, MAX_WORDS, prepare(stream, slot), &message, status);
		return;
	}
	MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, stream->comm, status);
	MPI_Recv(slot->words, MAX_WORDS, prepare(stream, slot), status->MPI_SOURCE, status->MPI_TAG,
		 stream->comm, status);
}

static void exchange_one_by_one(struct stream *stream)
{
	MPI_Status status;

	send_all(stream);
	CHECK(!race_cancel(stream, UNUSED_TAG, &status));
	for (int from = 0; from < size; from++) {
		for (int left = count_between(stream, from, rank); left; left--) {
			receive_next(stream, &status);
			check_slot(stream, &stream->in[0], &status);
		}
	}
}

/* Connecting to no address sends a reset. */
static void reset_a_connection(struct stream *stream)
{
	const struct sockaddr nowhere = { .sa_family = AF_UNSPEC };
	int chosen = -1, seen = 0;

	for (int fd = 3; fd < MAX_DESCRIPTOR; fd++) {
		struct sockaddr_storage peer = {};
		socklen_t length = sizeof(peer);

		if (!getpeername(fd, (struct sockaddr *)&peer, &length) &&
		    peer.ss_family != AF_UNIX && !below(stream, ++seen))
			chosen = fd;
	}
	if (chosen >= 0 && !connect(chosen, &nowhere, sizeof(nowhere)))
		stream->resets++;
}

static void run_round(struct stream *stream, uint64_t round)
{
	stream->round_key = mix(mix(options.seed, stream->index), round);
	memset(stream->has_come, 0, size * sizeof(*stream->has_come));
	if (options.reset_ms && MPI_Wtime() > stream->next_reset) {
		reset_a_connection(stream);
		stream->next_reset = MPI_Wtime() + (double)options.reset_ms / 1e3;
	}
	if (below(stream, 3))
		exchange_posted(stream);
	else
		exchange_one_by_one(stream);
	finish_sends(stream);
	if (stream->round_key % 8 == 0) {
		MPI_Comm old = stream->comm;

		MPI_Comm_dup(old, &stream->comm);
		MPI_Comm_free(&old);
	}
}

/* The agreement also keeps one round's messages from the wildcards of the round before. */
static bool goes_on(struct stream *stream, uint64_t round, double elapsed)
{
	int wants_more =
		options.seconds ? elapsed < (double)options.seconds : round < options.rounds;

	MPI_Allreduce(MPI_IN_PLACE, &wants_more, 1, MPI_INT, MPI_LAND, stream->comm);
	return wants_more;
}

static void *run_stream(void *argument)
{
	struct stream *stream = argument;
	double start = MPI_Wtime();
	size_t heap_peaks[2] = {};

	for (uint64_t round = 0; goes_on(stream, round, MPI_Wtime() - start); round++) {
		int half = 2 * (MPI_Wtime() - start) > (double)options.seconds;

		run_round(stream, round);
		if (options.seconds && round % 64 == 0) {
			struct mallinfo2 heap = mallinfo2();

			if (heap.uordblks + heap.hblkhd > heap_peaks[half])
				heap_peaks[half] = heap.uordblks + heap.hblkhd;
		}
	}
	if (options.seconds && !stream->index) {
		printf("rank %d: the heap peaked at %zu KiB in the first half, %zu in the second\n",
		       rank, heap_peaks[0] >> 10, heap_peaks[1] >> 10);
		CHECK(heap_peaks[1] < heap_peaks[0] + HEAP_SLACK_BYTES);
	}
	return NULL;
}

static void open_stream(struct stream *stream, uint64_t index)
{
	size_t slots = (size_t)size * MAX_PER_PAIR, slot_words = (size_t)MAX_WORDS * STRIDE;
	uint64_t *words = malloc(2 * slots * slot_words * sizeof(*words));

	*stream = (struct stream){
		.index = index,
		.state = mix(options.seed, index),
		.out = calloc(2 * slots, sizeof(struct slot)),
		.sends = calloc(2 * slots, sizeof(MPI_Request)),
		.has_come = calloc(size, sizeof(*stream->has_come)),
	};
	CHECK(words && stream->out && stream->sends && stream->has_come);
	stream->in = stream->out + slots;
	stream->receives = stream->sends + slots;
	for (size_t i = 0; i < 2 * slots; i++)
		stream->out[i].words = words + i * slot_words;
	MPI_Comm_dup(MPI_COMM_WORLD, &stream->comm);
}

static void close_stream(struct stream *stream)
{
	MPI_Comm_free(&stream->comm);
	free(stream->out[0].words);
	free(stream->out);
	free(stream->sends);
	free(stream->has_come);
}

static void read_options(int argc, char **argv)
{
	static const struct option names[] = { { "seed", required_argument, NULL, 0 },
					       { "rounds", required_argument, NULL, 0 },
					       { "seconds", required_argument, NULL, 0 },
					       { "threads", required_argument, NULL, 0 },
					       { "reset-ms", required_argument, NULL, 0 },
					       { 0 } };
	uint64_t *values[] = { &options.seed, &options.rounds, &options.seconds, &options.threads,
			       &options.reset_ms };

	for (int index, result; (result = getopt_long(argc, argv, "", names, &index)) != -1;) {
		CHECK_OK(result);
		*values[index] = strtoull(optarg, NULL, 0);
	}
	CHECK(optind == argc && options.threads && options.threads <= MAX_THREADS);
}

int main(int argc, char **argv)
{
	static struct stream streams[MAX_THREADS];
	static pthread_t threads[MAX_THREADS];
	uint64_t totals[2] = {};
	int provided;

	read_options(argc, argv);
	MPI_Init_thread(NULL, NULL, options.threads > 1 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE,
			&provided);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	MPI_Type_create_resized(MPI_UINT64_T, 0, STRIDE * sizeof(uint64_t), &strided_word);
	MPI_Type_commit(&strided_word);
	for (uint64_t i = 0; i < options.threads; i++)
		open_stream(&streams[i], i);
	for (uint64_t i = 1; i < options.threads; i++)
		CHECK_OK(pthread_create(&threads[i], NULL, run_stream, &streams[i]));
	run_stream(&streams[0]);
	for (uint64_t i = 0; i < options.threads; i++) {
		if (i)
			pthread_join(threads[i], NULL);
		totals[0] += streams[i].messages;
		totals[1] += streams[i].resets;
		close_stream(&streams[i]);
	}
	MPI_Allreduce(MPI_IN_PLACE, totals, 2, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
	if (!rank)
		printf("seed %ju: %ju messages checked, %ju connections reset\n", options.seed,
		       totals[0], totals[1]);
	CHECK(totals[0] && (totals[1] || !options.reset_ms));
	MPI_Type_free(&strided_word);
	return MPI_Finalize();
}
