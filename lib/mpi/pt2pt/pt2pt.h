/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Plain sends and receives, inline so that an entry point calls straight into kmpi.h. */
#ifndef KMPI_MPI_PT2PT_H
#define KMPI_MPI_PT2PT_H

#include "lib/mpi/comm/comm.h"
#include "lib/mpi/datatype/datatype.h"
#include "lib/mpi/request/request.h"

static inline int kmpi_mpi_core_source(int source)
{
	return source == MPI_ANY_SOURCE ? KMPI_ANY_SOURCE : source;
}

static inline uint64_t kmpi_mpi_core_tag(int tag)
{
	return tag == MPI_ANY_TAG ? KMPI_ANY_TAG : (uint64_t)tag;
}

static inline int kmpi_mpi_message_result(const struct kmpi_mpi_comm *comm, int rank, int error)
{
	return error ? kmpi_mpi_message_error(comm, rank, error) : MPI_SUCCESS;
}

/* The user may free a type while its layout is still in use. */
void kmpi_mpi_message_adopt(struct kmpi_request *request, const struct kmpi_mpi_comm *comm,
			    const struct kmpi_data *data, struct kmpi_mpi_type *type);

/* These four take any message. */
int kmpi_mpi_send_general(const void *buf, MPI_Count count, struct kmpi_mpi_type *type, int dest,
			  int tag, struct kmpi_mpi_comm *comm, unsigned int flags);
int kmpi_mpi_isend_general(const void *buf, MPI_Count count, struct kmpi_mpi_type *type, int dest,
			   int tag, struct kmpi_mpi_comm *comm, unsigned int flags,
			   struct kmpi_request **request);
int kmpi_mpi_recv_general(void *buf, MPI_Count count, struct kmpi_mpi_type *type, int source,
			  int tag, struct kmpi_mpi_comm *comm, MPI_Status *status);
int kmpi_mpi_irecv_general(void *buf, MPI_Count count, struct kmpi_mpi_type *type, int source,
			   int tag, struct kmpi_mpi_comm *comm, struct kmpi_request **request);

/* A plain message has a peer, and no layout to hold. */
static inline bool kmpi_mpi_is_plain(const struct kmpi_mpi_type *type, int rank)
{
	return __builtin_expect(type->is_contiguous && rank != MPI_PROC_NULL, 1);
}

/* The other words of a new request are zero. */
static inline int kmpi_mpi_plain_started(struct kmpi_request **request,
					 const struct kmpi_mpi_comm *comm, int rank, int error)
{
	if (error)
		return kmpi_mpi_message_error(comm, rank, error);
	kmpi_mpi_request_set_owner(*request, &comm->object);
	return MPI_SUCCESS;
}

static inline int kmpi_mpi_send(const void *buf, MPI_Count count, struct kmpi_mpi_type *type,
				int dest, int tag, struct kmpi_mpi_comm *comm, unsigned int flags)
{
	struct kmpi_data data;

	if (!kmpi_mpi_is_plain(type, dest))
		return kmpi_mpi_send_general(buf, count, type, dest, tag, comm, flags);
	data = kmpi_mpi_data(buf, count, type);
	return kmpi_mpi_message_result(comm, dest, kmpi_send(comm->core, dest, tag, &data, flags));
}

static inline int kmpi_mpi_isend(const void *buf, MPI_Count count, struct kmpi_mpi_type *type,
				 int dest, int tag, struct kmpi_mpi_comm *comm, unsigned int flags,
				 struct kmpi_request **request)
{
	struct kmpi_data data;

	if (!kmpi_mpi_is_plain(type, dest))
		return kmpi_mpi_isend_general(buf, count, type, dest, tag, comm, flags, request);
	data = kmpi_mpi_data(buf, count, type);
	return kmpi_mpi_plain_started(request, comm, dest,
				      kmpi_isend(comm->core, dest, tag, &data, flags, request));
}

static inline int kmpi_call_send(const void *buf, MPI_Count count, struct kmpi_mpi_type *type,
				 int dest, int tag, struct kmpi_mpi_comm *comm)
{
	return kmpi_mpi_send(buf, count, type, dest, tag, comm, 0);
}

static inline int kmpi_call_ssend(const void *buf, MPI_Count count, struct kmpi_mpi_type *type,
				  int dest, int tag, struct kmpi_mpi_comm *comm)
{
	return kmpi_mpi_send(buf, count, type, dest, tag, comm, KMPI_SYNC);
}

static inline int kmpi_call_isend(const void *buf, MPI_Count count, struct kmpi_mpi_type *type,
				  int dest, int tag, struct kmpi_mpi_comm *comm,
				  struct kmpi_request **request)
{
	return kmpi_mpi_isend(buf, count, type, dest, tag, comm, 0, request);
}

static inline int kmpi_call_issend(const void *buf, MPI_Count count, struct kmpi_mpi_type *type,
				   int dest, int tag, struct kmpi_mpi_comm *comm,
				   struct kmpi_request **request)
{
	return kmpi_mpi_isend(buf, count, type, dest, tag, comm, KMPI_SYNC, request);
}

static inline int kmpi_mpi_recv_data(const struct kmpi_data *data, int source, int tag,
				     struct kmpi_mpi_comm *comm, MPI_Status *status)
{
	struct kmpi_status result = { .source = source };
	int error = kmpi_recv(comm->core, kmpi_mpi_core_source(source), kmpi_mpi_core_tag(tag),
			      data, &result);

	kmpi_mpi_status_from(status, &result);
	return kmpi_mpi_message_result(comm, result.source, error);
}

static inline int kmpi_call_recv(void *buf, MPI_Count count, struct kmpi_mpi_type *type, int source,
				 int tag, struct kmpi_mpi_comm *comm, MPI_Status *status)
{
	struct kmpi_data data;

	if (!kmpi_mpi_is_plain(type, source))
		return kmpi_mpi_recv_general(buf, count, type, source, tag, comm, status);
	data = kmpi_mpi_data(buf, count, type);
	return kmpi_mpi_recv_data(&data, source, tag, comm, status);
}

static inline int kmpi_call_irecv(void *buf, MPI_Count count, struct kmpi_mpi_type *type,
				  int source, int tag, struct kmpi_mpi_comm *comm,
				  struct kmpi_request **request)
{
	struct kmpi_data data;
	int error;

	if (!kmpi_mpi_is_plain(type, source))
		return kmpi_mpi_irecv_general(buf, count, type, source, tag, comm, request);
	data = kmpi_mpi_data(buf, count, type);
	error = kmpi_irecv(comm->core, kmpi_mpi_core_source(source), kmpi_mpi_core_tag(tag), &data,
			   request);
	return kmpi_mpi_plain_started(request, comm, source, error);
}

#endif
