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

static inline void kmpi_mpi_status_set_proc_null(MPI_Status *status)
{
	kmpi_mpi_status_set(status, MPI_PROC_NULL, MPI_ANY_TAG, 0);
}

/* The user may free a type while its layout is still in use. */
static inline void kmpi_mpi_message_adopt(struct kmpi_request *request,
					  const struct kmpi_mpi_comm *comm,
					  const struct kmpi_data *data, struct kmpi_mpi_type *type)
{
	kmpi_mpi_request_adopt(request, NULL, &comm->object, NULL);
	if (data->layout) {
		kmpi_mpi_object_get(&type->object);
		kmpi_mpi_request_adopt(request, &kmpi_mpi_holding_ops, &comm->object, type);
	}
}

/* Another thread may free the type during a blocking call. */
static inline struct kmpi_mpi_object *kmpi_mpi_layout_get(const struct kmpi_data *data,
							  struct kmpi_mpi_type *type)
{
	if (!data->layout)
		return NULL;
	kmpi_mpi_object_get(&type->object);
	return &type->object;
}

static inline int kmpi_mpi_send(const void *buf, MPI_Count count, struct kmpi_mpi_type *type,
				int dest, int tag, struct kmpi_mpi_comm *comm, unsigned int flags)
{
	struct kmpi_data data = kmpi_mpi_data(buf, count, type);
	struct kmpi_mpi_object *held;
	int error;

	if (dest == MPI_PROC_NULL)
		return MPI_SUCCESS;
	held = kmpi_mpi_layout_get(&data, type);
	error = kmpi_send(comm->core, dest, tag, &data, flags);
	if (held)
		kmpi_mpi_object_put(held);
	return kmpi_mpi_message_result(comm, dest, error);
}

static inline int kmpi_mpi_isend(const void *buf, MPI_Count count, struct kmpi_mpi_type *type,
				 int dest, int tag, struct kmpi_mpi_comm *comm, unsigned int flags,
				 struct kmpi_request **request)
{
	struct kmpi_data data = kmpi_mpi_data(buf, count, type);
	int error;

	if (dest == MPI_PROC_NULL)
		return kmpi_mpi_request_create_from(MPI_PROC_NULL, request);
	error = kmpi_isend(comm->core, dest, tag, &data, flags, request);
	if (!error)
		kmpi_mpi_message_adopt(*request, comm, &data, type);
	return kmpi_mpi_message_result(comm, dest, error);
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

static inline int kmpi_call_recv(void *buf, MPI_Count count, struct kmpi_mpi_type *type, int source,
				 int tag, struct kmpi_mpi_comm *comm, MPI_Status *status)
{
	struct kmpi_data data = kmpi_mpi_data(buf, count, type);
	struct kmpi_status result = { .source = source };
	struct kmpi_mpi_object *held;
	int error;

	if (source == MPI_PROC_NULL) {
		kmpi_mpi_status_set_proc_null(status);
		return MPI_SUCCESS;
	}
	held = kmpi_mpi_layout_get(&data, type);
	error = kmpi_recv(comm->core, kmpi_mpi_core_source(source), kmpi_mpi_core_tag(tag), &data,
			  &result);
	if (held)
		kmpi_mpi_object_put(held);
	kmpi_mpi_status_from(status, &result);
	return kmpi_mpi_message_result(comm, result.source, error);
}

static inline int kmpi_call_irecv(void *buf, MPI_Count count, struct kmpi_mpi_type *type,
				  int source, int tag, struct kmpi_mpi_comm *comm,
				  struct kmpi_request **request)
{
	struct kmpi_data data = kmpi_mpi_data(buf, count, type);
	int error;

	if (source == MPI_PROC_NULL)
		return kmpi_mpi_request_create_from(MPI_PROC_NULL, request);
	error = kmpi_irecv(comm->core, kmpi_mpi_core_source(source), kmpi_mpi_core_tag(tag), &data,
			   request);
	if (!error)
		kmpi_mpi_message_adopt(*request, comm, &data, type);
	return kmpi_mpi_message_result(comm, source, error);
}

#endif
