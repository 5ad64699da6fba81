// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Sends and receives whose type may have a layout, and whose peer may be MPI_PROC_NULL. */
#include "lib/mpi/pt2pt/pt2pt.h"

/* Even during a blocking call, another thread may free the type. */
static struct kmpi_mpi_object *hold_layout(const struct kmpi_data *data, struct kmpi_mpi_type *type)
{
	if (!data->layout)
		return NULL;
	kmpi_mpi_object_get(&type->object);
	return &type->object;
}

void kmpi_mpi_message_adopt(struct kmpi_request *request, const struct kmpi_mpi_comm *comm,
			    const struct kmpi_data *data, struct kmpi_mpi_type *type)
{
	struct kmpi_mpi_object *held = hold_layout(data, type);

	kmpi_mpi_request_adopt(request, held ? &kmpi_mpi_holding_ops : NULL, &comm->object, held);
}

int kmpi_mpi_send_general(const void *buf, MPI_Count count, struct kmpi_mpi_type *type, int dest,
			  int tag, struct kmpi_mpi_comm *comm, unsigned int flags)
{
	struct kmpi_data data = kmpi_mpi_data(buf, count, type);
	struct kmpi_mpi_object *held;
	int error;

	if (dest == MPI_PROC_NULL)
		return MPI_SUCCESS;
	held = hold_layout(&data, type);
	error = kmpi_send(comm->core, dest, tag, &data, flags);
	kmpi_mpi_object_put(held);
	return kmpi_mpi_message_result(comm, dest, error);
}

int kmpi_mpi_isend_general(const void *buf, MPI_Count count, struct kmpi_mpi_type *type, int dest,
			   int tag, struct kmpi_mpi_comm *comm, unsigned int flags,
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

int kmpi_mpi_recv_general(void *buf, MPI_Count count, struct kmpi_mpi_type *type, int source,
			  int tag, struct kmpi_mpi_comm *comm, MPI_Status *status)
{
	struct kmpi_data data = kmpi_mpi_data(buf, count, type);
	struct kmpi_mpi_object *held;
	int error;

	if (source == MPI_PROC_NULL) {
		kmpi_mpi_status_set(status, MPI_PROC_NULL, MPI_ANY_TAG, 0);
		return MPI_SUCCESS;
	}
	held = hold_layout(&data, type);
	error = kmpi_mpi_recv_data(&data, source, tag, comm, status);
	kmpi_mpi_object_put(held);
	return error;
}

int kmpi_mpi_irecv_general(void *buf, MPI_Count count, struct kmpi_mpi_type *type, int source,
			   int tag, struct kmpi_mpi_comm *comm, struct kmpi_request **request)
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
