// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Partitioned communication. The two sides pair up in the order of their init calls: the sender
 * announces a channel of its own choice under the user's tag. Each round is then one message on
 * that channel, sent when its last partition is ready.
 */
#include <errno.h>
#include <stdckdint.h>
#include <stdlib.h>
#include <string.h>

#include "lib/mpi/frame/check.h"
#include "lib/mpi/pt2pt/pt2pt.h"

#define ANNOUNCEMENT_TAGS (UINT64_C(6) << 61)
#define CHANNEL_TAGS (ANNOUNCEMENT_TAGS | UINT64_C(1) << 60)

/* Under kmpi_enter(). */
struct partitioned {
	struct kmpi_data data;
	struct kmpi_mpi_type *type;
	struct kmpi_mpi_comm *comm;
	int rank;
	int tag;
	bool is_send;
	bool is_released;
	uint64_t channel;
	struct kmpi_request *announcement; /* NULL once it is done */
	int announcement_error;
	struct kmpi_request *round; /* NULL unless its message has yet to start */
	int partitions;
	int unready;
	bool is_ready[];
};

static void destroy(struct partitioned *side)
{
	kmpi_mpi_object_put(&side->type->object);
	kmpi_mpi_object_put(&side->comm->object);
	free(side);
}

static void message_done(struct kmpi_request *message, void *argument)
{
	struct kmpi_request *round = argument;

	round->status.size = message->status.size;
	round->status.error = message->status.error;
	kmpi_request_complete(kmpi_mpi_context, round);
}

static int start_message(const struct partitioned *side, struct kmpi_request **message)
{
	if (side->announcement_error)
		return side->announcement_error;
	if (side->is_send)
		return kmpi_isend(side->comm->core, side->rank, side->channel, &side->data, 0,
				  message);
	return kmpi_irecv(side->comm->core, side->rank, side->channel, &side->data, message);
}

static void advance(struct partitioned *side)
{
	struct kmpi_request *round = side->round, *message;

	if (!round || (side->is_send ? side->unready : !!side->announcement))
		return;
	side->round = NULL;
	if (side->rank != MPI_PROC_NULL)
		round->status.error = start_message(side, &message);
	if (side->rank == MPI_PROC_NULL || round->status.error) {
		kmpi_request_complete(kmpi_mpi_context, round);
		return;
	}
	kmpi_request_notify(kmpi_mpi_context, message, message_done, round);
	kmpi_request_free(kmpi_mpi_context, message);
}

static void announced(struct kmpi_request *announcement, void *argument)
{
	struct partitioned *side = argument;

	side->announcement_error = announcement->status.error;
	side->announcement = NULL;
	kmpi_request_free(kmpi_mpi_context, announcement);
	if (side->is_released)
		destroy(side);
	else
		advance(side);
}

static int announce(struct partitioned *side)
{
	static uint64_t channel_count;
	struct kmpi_data channel = { .base = &side->channel, .size = sizeof(side->channel) };
	uint64_t tag = ANNOUNCEMENT_TAGS | (uint64_t)side->tag;
	int error;

	if (side->rank == MPI_PROC_NULL)
		return MPI_SUCCESS;
	side->channel = CHANNEL_TAGS | __atomic_add_fetch(&channel_count, 1, __ATOMIC_RELAXED);
	if (side->is_send)
		error = kmpi_isend(side->comm->core, side->rank, tag, &channel, 0,
				   &side->announcement);
	else
		error = kmpi_irecv(side->comm->core, side->rank, tag, &channel,
				   &side->announcement);
	if (!error)
		kmpi_request_notify(kmpi_mpi_context, side->announcement, announced, side);
	return kmpi_mpi_message_result(side->comm, side->rank, error);
}

static int start_round(void *state, struct kmpi_request **round)
{
	static const struct kmpi_mpi_request_ops uncancellable;
	struct partitioned *side = state;
	int error = kmpi_mpi_request_create(&uncancellable, NULL, NULL, round);

	if (error)
		return error;
	(*round)->status.source = side->rank;
	(*round)->status.tag = side->rank == MPI_PROC_NULL ? MPI_ANY_TAG : side->tag;
	kmpi_enter(kmpi_mpi_context);
	side->round = *round;
	side->unready = side->partitions;
	memset(side->is_ready, 0, side->partitions);
	advance(side);
	kmpi_leave(kmpi_mpi_context);
	return MPI_SUCCESS;
}

/* An unused receive still takes its announcement, or a later one would pair with the wrong send. */
static void release_side(void *state)
{
	struct partitioned *side = state;

	kmpi_enter(kmpi_mpi_context);
	side->is_released = true;
	if (!side->announcement)
		destroy(side);
	kmpi_leave(kmpi_mpi_context);
}

static const struct kmpi_mpi_request_ops partitioned_ops = {
	.start = start_round,
	.release = release_side,
};

static int create(const struct partitioned *model, const void *buf, MPI_Count count,
		  struct kmpi_request **request)
{
	struct partitioned *side;
	int error;

	if (model->partitions < 0)
		return kmpi_mpi_error(MPI_ERR_ARG, "partitions is %d, but must not be negative",
				      model->partitions);
	if (count < 0 || ckd_mul(&count, count, model->partitions))
		return kmpi_mpi_error(MPI_ERR_COUNT, "count is negative or too large");
	side = malloc(sizeof(*side) + model->partitions);
	if (!side)
		return kmpi_mpi_errno(-ENOMEM);
	*side = *model;
	side->data = kmpi_mpi_data(buf, count, side->type);
	kmpi_mpi_object_get(&side->type->object);
	kmpi_mpi_object_get(&side->comm->object);
	error = announce(side) ?:
				 kmpi_mpi_request_create(&partitioned_ops, &side->comm->object, side,
							 request);
	if (error)
		release_side(side);
	return error;
}

int kmpi_call_psend_init(const void *buf, int partitions, MPI_Count count,
			 struct kmpi_mpi_type *datatype, int dest, int tag,
			 struct kmpi_mpi_comm *comm, struct kmpi_mpi_info *info,
			 struct kmpi_request **request)
{
	struct partitioned model = {
		.type = datatype,
		.comm = comm,
		.rank = dest,
		.tag = tag,
		.partitions = partitions,
		.is_send = true,
	};

	return create(&model, buf, count, request);
}

int kmpi_call_precv_init(void *buf, int partitions, MPI_Count count, struct kmpi_mpi_type *datatype,
			 int source, int tag, struct kmpi_mpi_comm *comm,
			 struct kmpi_mpi_info *info, struct kmpi_request **request)
{
	struct partitioned model = {
		.type = datatype,
		.comm = comm,
		.rank = source,
		.tag = tag,
		.partitions = partitions,
	};

	return create(&model, buf, count, request);
}

static int check_partition(const struct kmpi_request *request, bool is_send, int partition)
{
	const struct partitioned *side = request->user[KMPI_MPI_REQUEST_STATE];

	if (kmpi_mpi_request_ops(request) != &partitioned_ops || side->is_send != is_send)
		return kmpi_mpi_error(MPI_ERR_REQUEST, "request is not a partitioned %s",
				      is_send ? "send" : "receive");
	if (partition < 0 || partition >= side->partitions)
		return kmpi_mpi_error(MPI_ERR_ARG, "partition is %d, but the request has %d",
				      partition, side->partitions);
	return MPI_SUCCESS;
}

static int mark_ready(struct partitioned *side, int partition)
{
	if (!side->round || side->is_ready[partition])
		return kmpi_mpi_error(
			MPI_ERR_REQUEST,
			"partition %d is ready already, or the request is not started", partition);
	side->is_ready[partition] = true;
	side->unready--;
	advance(side);
	return MPI_SUCCESS;
}

int kmpi_call_pready(int partition, struct kmpi_request *request)
{
	int error;

	kmpi_enter(kmpi_mpi_context);
	error = check_partition(request, true, partition) ?:
			mark_ready(request->user[KMPI_MPI_REQUEST_STATE], partition);
	kmpi_leave(kmpi_mpi_context);
	return kmpi_mpi_request_fault(request, error);
}

int kmpi_call_pready_range(int partition_low, int partition_high, struct kmpi_request *request)
{
	int error = check_partition(request, true, partition_high);

	if (!error && partition_low > partition_high)
		error = kmpi_mpi_error(MPI_ERR_ARG, "partition_low is %d, above partition_high",
				       partition_low);
	kmpi_mpi_request_fault(request, error);
	for (int partition = partition_low; partition <= partition_high && !error; partition++)
		error = kmpi_call_pready(partition, request);
	return error;
}

int kmpi_call_pready_list(int length, const int array_of_partitions[], struct kmpi_request *request)
{
	int error = MPI_SUCCESS;

	if (length < 0)
		return kmpi_mpi_request_fault(request, kmpi_mpi_bad_count("length", length));
	for (int i = 0; i < length && !error; i++)
		error = kmpi_call_pready(array_of_partitions[i], request);
	return error;
}

int kmpi_call_parrived(struct kmpi_request *request, int partition, int *flag)
{
	const struct kmpi_request *round = kmpi_mpi_request_work(request);
	int error = request ? check_partition(request, false, partition) : MPI_SUCCESS;

	if (error)
		return kmpi_mpi_request_fault(request, error);
	*flag = !round || kmpi_mpi_request_poll(round);
	return round && *flag ? kmpi_mpi_request_report(request, NULL) : MPI_SUCCESS;
}
