// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Rank 0 serves a file to the other ranks, from one io_uring loop that waits for both the disk and
 * messages. Each client asks for a chunk at a time, and prints the size and sum of what it got.
 *
 *	kmpirun -n 4 file_server FILE
 *
 * libs: -luring -lkmpi
 */
#include <err.h>
#include <fcntl.h>
#include <kmpi.h>
#include <liburing.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>

#define CHUNK_BYTES 65536

/* What a completion is for. Any other value is the rank whose chunk has been read. */
#define MESSAGES 0
#define DOORBELL UINT64_MAX

struct client {
	struct kmpi_request *question; /* NULL while its chunk is being read */
	uint64_t offset;
	char chunk[CHUNK_BYTES];
};

static struct kmpi_context *context;
static struct kmpi_comm *world;
static struct io_uring uring;
static struct client *clients;
static int file, events;

static int check(int result, const char *what)
{
	if (result < 0)
		errx(EXIT_FAILURE, "%s: %s", what, strerror(-result));
	return result;
}

static struct io_uring_sqe *next_entry(uint64_t purpose)
{
	struct io_uring_sqe *entry = io_uring_get_sqe(&uring);

	io_uring_sqe_set_data64(entry, purpose);
	return entry;
}

static void await_question(int rank)
{
	struct client *client = &clients[rank];
	struct kmpi_data data = { .base = &client->offset, .size = sizeof(client->offset) };

	check(kmpi_irecv(world, rank, 0, &data, &client->question), "receiving");
	kmpi_request_signal(context, client->question);
}

static void read_what_was_asked(void)
{
	eventfd_t count;

	eventfd_read(events, &count);
	io_uring_prep_poll_add(next_entry(MESSAGES), events, POLLIN);
	for (int rank = 1; rank < kmpi_comm_size(world); rank++) {
		struct client *client = &clients[rank];

		if (!client->question || !kmpi_request_is_done(client->question))
			continue;
		check(client->question->status.error, "receiving");
		kmpi_request_free(context, client->question);
		client->question = NULL;
		io_uring_prep_read(next_entry(rank), file, client->chunk, CHUNK_BYTES,
				   client->offset);
	}
}

/* The chunk is not read into again until the client, having received it, asks for the next. */
static void answer(int rank, int size)
{
	struct kmpi_data data = { .base = clients[rank].chunk, .size = size };
	struct kmpi_request *send;

	check(kmpi_isend(world, rank, 0, &data, 0, &send), "sending");
	kmpi_request_free(context, send);
	if (size)
		await_question(rank);
}

/* What kmpi has queued then leaves with the loop's own system call. */
static void queue_doorbell(void)
{
	struct io_uring_sqe *entry;
	uint32_t command;
	int fd;

	if (kmpi_doorbell_get(context, &fd, &command))
		return;
	entry = next_entry(DOORBELL);
	io_uring_prep_rw(IORING_OP_URING_CMD, entry, fd, NULL, 0, 0);
	entry->cmd_op = command;
}

static void run_loop(int unfinished)
{
	while (unfinished) {
		struct io_uring_cqe *completion;
		uint64_t purpose;
		int result;

		check(io_uring_submit(&uring), "io_uring");
		check(io_uring_wait_cqe(&uring, &completion), "io_uring");
		purpose = io_uring_cqe_get_data64(completion);
		result = check(completion->res, "serving");
		io_uring_cqe_seen(&uring, completion);
		if (purpose == MESSAGES) {
			read_what_was_asked();
		} else if (purpose != DOORBELL) {
			answer((int)purpose, result);
			queue_doorbell();
			unfinished -= !result;
		}
	}
}

static void serve(const char *path, int ranks)
{
	file = open(path, O_RDONLY);
	clients = calloc(ranks, sizeof(*clients));
	if (file < 0 || !clients)
		err(EXIT_FAILURE, "%s", path);
	events = check(kmpi_event_fd(context), "kmpi_event_fd");
	check(io_uring_queue_init(ranks, &uring, 0), "io_uring");
	for (int rank = 1; rank < ranks; rank++)
		await_question(rank);
	read_what_was_asked();
	run_loop(ranks - 1);
	io_uring_queue_exit(&uring);
}

static void fetch(void)
{
	static unsigned char chunk[CHUNK_BYTES];
	unsigned long long sum = 0;
	uint64_t offset = 0;
	struct kmpi_data question = { .base = &offset, .size = sizeof(offset) };
	struct kmpi_data reply = { .base = chunk, .size = sizeof(chunk) };
	struct kmpi_status status;

	do {
		check(kmpi_send(world, 0, 0, &question, 0), "sending");
		check(kmpi_recv(world, 0, 0, &reply, &status), "receiving");
		for (uint64_t i = 0; i < status.size; i++)
			sum += chunk[i];
		offset += status.size;
	} while (status.size);
	printf("rank %d: %llu bytes, sum %llu\n", kmpi_comm_rank(world), (unsigned long long)offset,
	       sum);
}

int main(int argc, char **argv)
{
	if (argc != 2)
		errx(EXIT_FAILURE, "usage: file_server FILE");
	check(kmpi_init(&context), "kmpi_init");
	world = kmpi_world(context);
	if (kmpi_comm_rank(world))
		fetch();
	else
		serve(argv[1], kmpi_comm_size(world));
	return check(kmpi_finalize(context), "kmpi_finalize");
}
