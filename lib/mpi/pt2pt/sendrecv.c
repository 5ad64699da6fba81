// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Sending and receiving in one call. */
#include <errno.h>
#include <stdlib.h>

#include "lib/mpi/pt2pt/pt2pt.h"

/* Under kmpi_enter(), once its halves have started. */
struct exchange {
	struct kmpi_request *whole;
	struct kmpi_request *send;
	struct kmpi_request *receive;
	int pending;
	char copy[]; /* what a replacing call sends */
};

/* A receive must not outlive the call that failed. */
static void abandon(struct kmpi_request *receive)
{
	kmpi_call_cancel(&receive);
	kmpi_mpi_request_wait(receive, NULL);
}

int kmpi_call_sendrecv(const void *sendbuf, MPI_Count sendcount, struct kmpi_mpi_type *sendtype,
		       int dest, int sendtag, void *recvbuf, MPI_Count recvcount,
		       struct kmpi_mpi_type *recvtype, int source, int recvtag,
		       struct kmpi_mpi_comm *comm, MPI_Status *status)
{
	struct kmpi_request *receive;
	int error;

	error = kmpi_call_irecv(recvbuf, recvcount, recvtype, source, recvtag, comm, &receive);
	if (error)
		return error;
	error = kmpi_call_send(sendbuf, sendcount, sendtype, dest, sendtag, comm);
	if (!error)
		return kmpi_call_wait(&receive, status);
	/* The source may well be alive, and waiting for this very receive. */
	if (kmpi_mpi_error_class(error) == MPI_ERR_PROC_ABORTED)
		kmpi_mpi_request_wait(receive, status);
	else
		abandon(receive);
	return error;
}

static void half_done(struct kmpi_request *half, void *argument)
{
	struct exchange *exchange = argument;
	struct kmpi_request *whole = exchange->whole;

	if (--exchange->pending)
		return;
	whole->status = exchange->receive->status;
	whole->status.error = whole->status.error ?: exchange->send->status.error;
	kmpi_request_complete(kmpi_mpi_context, whole);
}

static int cancel_exchange(void *state)
{
	struct exchange *exchange = state;

	return kmpi_call_cancel(&exchange->receive);
}

static void release_exchange(void *state)
{
	struct exchange *exchange = state;

	if (exchange->send)
		kmpi_mpi_request_free(exchange->send);
	if (exchange->receive)
		kmpi_mpi_request_free(exchange->receive);
	free(exchange);
}

static const struct kmpi_mpi_request_ops exchange_ops = {
	.cancel = cancel_exchange,
	.release = release_exchange,
};

static struct exchange *create_exchange(struct kmpi_mpi_comm *comm, size_t copy_size)
{
	struct exchange *exchange = malloc(sizeof(*exchange) + copy_size);

	if (!exchange)
		return NULL;
	*exchange = (struct exchange){ .pending = 2 };
	if (!kmpi_mpi_request_create(&exchange_ops, &comm->object, exchange, &exchange->whole))
		return exchange;
	free(exchange);
	return NULL;
}

/* `error` tells how starting the receive, and then the send, went. */
static int join_halves(struct exchange *exchange, int error, struct kmpi_request **request)
{
	if (error) {
		if (exchange->receive)
			abandon(exchange->receive);
		exchange->receive = NULL;
		kmpi_request_complete(kmpi_mpi_context, exchange->whole);
		kmpi_mpi_request_free(exchange->whole);
		return error;
	}
	*request = exchange->whole;
	kmpi_request_notify(kmpi_mpi_context, exchange->send, half_done, exchange);
	kmpi_request_notify(kmpi_mpi_context, exchange->receive, half_done, exchange);
	return MPI_SUCCESS;
}

int kmpi_call_isendrecv(const void *sendbuf, MPI_Count sendcount, struct kmpi_mpi_type *sendtype,
			int dest, int sendtag, void *recvbuf, MPI_Count recvcount,
			struct kmpi_mpi_type *recvtype, int source, int recvtag,
			struct kmpi_mpi_comm *comm, struct kmpi_request **request)
{
	struct exchange *exchange = create_exchange(comm, 0);
	int error;

	if (!exchange)
		return kmpi_mpi_errno(-ENOMEM);
	error = kmpi_call_irecv(recvbuf, recvcount, recvtype, source, recvtag, comm,
				&exchange->receive);
	if (!error)
		error = kmpi_call_isend(sendbuf, sendcount, sendtype, dest, sendtag, comm,
					&exchange->send);
	return join_halves(exchange, error, request);
}

int kmpi_call_isendrecv_replace(void *buf, MPI_Count count, struct kmpi_mpi_type *datatype,
				int dest, int sendtag, int source, int recvtag,
				struct kmpi_mpi_comm *comm, struct kmpi_request **request)
{
	struct kmpi_data data = kmpi_mpi_data(buf, dest == MPI_PROC_NULL ? 0 : count, datatype);
	struct exchange *exchange = create_exchange(comm, data.size);
	int error;

	if (!exchange)
		return kmpi_mpi_errno(-ENOMEM);
	kmpi_data_pack(&data, 0, exchange->copy, data.size);
	error = kmpi_call_irecv(buf, count, datatype, source, recvtag, comm, &exchange->receive);
	if (!error)
		error = kmpi_call_isend(exchange->copy, (MPI_Count)data.size,
					kmpi_mpi_type_find(MPI_BYTE), dest, sendtag, comm,
					&exchange->send);
	return join_halves(exchange, error, request);
}

int kmpi_call_sendrecv_replace(void *buf, MPI_Count count, struct kmpi_mpi_type *datatype, int dest,
			       int sendtag, int source, int recvtag, struct kmpi_mpi_comm *comm,
			       MPI_Status *status)
{
	struct kmpi_request *request = NULL;

	return kmpi_call_isendrecv_replace(buf, count, datatype, dest, sendtag, source, recvtag, comm, &request) ?:
		       kmpi_mpi_request_wait(request, status);
}
