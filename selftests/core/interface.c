// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The calls of kmpi.h, as its manual describes them.
 *
 * test: ranks=3
 */
#include "selftests/core/support/job.h"

static int next, previous;

static void refuse_bad_arguments(void)
{
	struct kmpi_data nothing = {};
	struct kmpi_request *request;
	struct kmpi_status status;

	CHECK_EQ(kmpi_send(world, ranks, 0, &nothing, 0), -EINVAL);
	CHECK_EQ(kmpi_send(world, -1, 0, &nothing, 0), -EINVAL);
	CHECK_EQ(kmpi_send(world, next, KMPI_ANY_TAG, &nothing, 0), -EINVAL);
	CHECK_EQ(kmpi_isend(world, next, 0, &nothing, 0x80, &request), -EINVAL);
	CHECK_EQ(kmpi_recv(world, ranks, 0, &nothing, NULL), -EINVAL);
	CHECK_EQ(kmpi_irecv(world, -2, 0, &nothing, &request), -EINVAL);
	CHECK_EQ(kmpi_probe(world, previous, 0, KMPI_NOWAIT, &status, NULL), -EAGAIN);
	CHECK_EQ(kmpi_flush(context, ranks, &request), -EINVAL);
	CHECK(!kmpi_request_find(context, 0));
	CHECK(!kmpi_request_find(context, UINT32_MAX));
}

static void keep_start_of_long_message(void)
{
	uint8_t out[100], in[41] = {};
	struct kmpi_data data = paint(out, sizeof(out), rank), room = bytes_at(in, 40);
	struct kmpi_status status;

	CHECK_OK(kmpi_send(world, next, 1, &data, 0));
	CHECK_EQ(kmpi_recv(world, previous, 1, &room, &status), -EMSGSIZE);
	CHECK_EQ(status.size, 40);
	CHECK(is_painted(in, 40, previous));
	CHECK_EQ(in[40], 0);
}

static void hide_private_tags_and_cancel(void)
{
	struct kmpi_data nothing = {};
	struct kmpi_request *request;
	uint32_t id;

	CHECK_OK(kmpi_irecv(world, KMPI_ANY_SOURCE, KMPI_ANY_TAG, &nothing, &request));
	id = request->id;
	CHECK(kmpi_request_find(context, id) == request);
	CHECK_OK(kmpi_send(world, next, KMPI_TAG_PRIVATE | 2, &nothing, 0));
	CHECK_OK(kmpi_recv(world, previous, KMPI_TAG_PRIVATE | 2, &nothing, NULL));
	kmpi_cancel(context, request);
	CHECK_EQ(kmpi_wait(context, request), -ECANCELED);
	kmpi_request_free(context, request);
	CHECK(!kmpi_request_find(context, id));
	CHECK_OK(kmpi_send(world, previous, KMPI_TAG_PRIVATE | 3, &nothing, 0));
	CHECK_OK(kmpi_recv(world, next, KMPI_TAG_PRIVATE | 3, &nothing, NULL));
}

static void set_message_aside(void)
{
	int first = 1, second = 2, got = 0;
	struct kmpi_data room = bytes_at(&got, sizeof(got));
	struct kmpi_request *request;
	struct kmpi_status status;
	uint64_t message;

	CHECK_OK(kmpi_send(world, next, 4, &(struct kmpi_data){ &first, sizeof(int), NULL }, 0));
	CHECK_OK(kmpi_send(world, next, 4, &(struct kmpi_data){ &second, sizeof(int), NULL }, 0));
	CHECK_OK(kmpi_probe(world, KMPI_ANY_SOURCE, 4, 0, &status, &message));
	CHECK_EQ(status.source, previous);
	CHECK_EQ(status.size, sizeof(int));
	CHECK_OK(kmpi_recv(world, previous, 4, &room, NULL));
	CHECK_EQ(got, second);
	CHECK_OK(kmpi_irecv_message(context, message, &room, &request));
	finish(request);
	CHECK_EQ(got, first);
}

/* Each rank has another id, and the ranks are numbered backwards. */
static void make_communicator(void)
{
	struct kmpi_member members[3];
	struct kmpi_data nothing = {};
	struct kmpi_status status;
	struct kmpi_comm *comm;
	uint32_t id = 0;

	for (int i = 0; i <= rank; i++)
		id = kmpi_comm_new_id(context);
	for (int peer = 0; peer < ranks; peer++)
		CHECK_OK(
			kmpi_send(world, peer, 5, &(struct kmpi_data){ &id, sizeof(id), NULL }, 0));
	for (int peer = 0; peer < ranks; peer++) {
		struct kmpi_data room = bytes_at(&members[2 - peer].id, sizeof(id));

		members[2 - peer].peer = peer;
		CHECK_OK(kmpi_recv(world, peer, 5, &room, NULL));
	}
	CHECK_OK(kmpi_comm_create(context, id, 2 - rank, members, ranks, &comm));
	CHECK_OK(kmpi_send(comm, 2 - next, 6, &nothing, 0));
	CHECK_OK(kmpi_recv(comm, KMPI_ANY_SOURCE, KMPI_ANY_TAG, &nothing, &status));
	CHECK_EQ(kmpi_comm_peer(comm, status.source), previous);
	kmpi_comm_destroy(comm);
}

static void talk_on_after_peer_leaves(void)
{
	struct kmpi_data nothing = {};

	if (rank == 2) {
		CHECK_OK(kmpi_recv(world, 0, 7, &nothing, NULL));
		CHECK_OK(kmpi_send(world, 0, 7, &nothing, 0));
		CHECK_OK(kmpi_peer_disconnect(context, 0));
	} else if (rank == 0) {
		CHECK_OK(kmpi_send(world, 2, 7, &nothing, 0));
		CHECK_EQ(kmpi_recv(world, 2, 8, &nothing, NULL), -EHOSTUNREACH);
		CHECK_OK(kmpi_recv(world, 2, 7, &nothing, NULL));
		CHECK(kmpi_peer_failure(context, 2));
		CHECK(!kmpi_peer_failure(context, 1));
	}
	if (rank == 1) {
		meet(0);
		meet(2);
	} else {
		meet(1);
	}
}

int main(void)
{
	join();
	CHECK_EQ(ranks, 3);
	next = (rank + 1) % ranks;
	previous = (rank + ranks - 1) % ranks;
	refuse_bad_arguments();
	keep_start_of_long_message();
	hide_private_tags_and_cancel();
	set_message_aside();
	make_communicator();
	talk_on_after_peer_leaves();
	return kmpi_finalize(context);
}
