// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Probes, and receiving the messages that matched probes set aside. */
#include <errno.h>
#include <stdlib.h>

#include "lib/mpi/pt2pt/pt2pt.h"

struct kmpi_mpi_message {
	struct kmpi_mpi_object object;
	struct kmpi_mpi_comm *comm; /* held, or the message would go with it */
	uint64_t id;
};

static struct kmpi_mpi_message no_proc;

__attribute__((constructor)) static void predefine_no_proc(void)
{
	kmpi_mpi_object_predefine(&no_proc.object, KMPI_MPI_MESSAGE,
				  KMPI_MPI_NUMBER(MPI_MESSAGE_NO_PROC));
}

/* Waits unless there is a `flag` to report with. */
static int probe(int source, int tag, struct kmpi_mpi_comm *comm, int *flag, uint64_t *id,
		 MPI_Status *status)
{
	struct kmpi_status found = { .source = MPI_PROC_NULL, .tag = MPI_ANY_TAG };
	int error = 0;

	if (source != MPI_PROC_NULL)
		error = kmpi_probe(comm->core, kmpi_mpi_core_source(source), kmpi_mpi_core_tag(tag),
				   flag ? KMPI_NOWAIT : 0, &found, id);
	if (flag)
		*flag = !error;
	if (!error)
		kmpi_mpi_status_from(status, &found);
	return error == -EAGAIN ? MPI_SUCCESS : kmpi_mpi_message_result(comm, source, error);
}

int kmpi_call_probe(int source, int tag, struct kmpi_mpi_comm *comm, MPI_Status *status)
{
	return probe(source, tag, comm, NULL, NULL, status);
}

int kmpi_call_iprobe(int source, int tag, struct kmpi_mpi_comm *comm, int *flag, MPI_Status *status)
{
	return probe(source, tag, comm, flag, NULL, status);
}

static void destroy_message(struct kmpi_mpi_object *object)
{
	struct kmpi_mpi_message *message = (struct kmpi_mpi_message *)object;

	kmpi_mpi_object_put(&message->comm->object);
	free(message);
}

static int create_message(struct kmpi_mpi_comm *comm, uint64_t id,
			  struct kmpi_mpi_message **created)
{
	struct kmpi_mpi_message *message = malloc(sizeof(*message));
	int error;

	if (!message)
		return kmpi_mpi_errno(-ENOMEM);
	*message = (struct kmpi_mpi_message){ .comm = comm, .id = id };
	error = kmpi_mpi_object_init(&message->object, KMPI_MPI_MESSAGE, destroy_message);
	if (error) {
		free(message);
		return error;
	}
	kmpi_mpi_object_get(&comm->object);
	*created = message;
	return MPI_SUCCESS;
}

int kmpi_call_improbe(int source, int tag, struct kmpi_mpi_comm *comm, int *flag,
		      struct kmpi_mpi_message **message, MPI_Status *status)
{
	uint64_t id = 0;
	int error = probe(source, tag, comm, flag, &id, status);

	if (error || (flag && !*flag))
		return error;
	if (source != MPI_PROC_NULL)
		return create_message(comm, id, message);
	*message = &no_proc;
	return MPI_SUCCESS;
}

int kmpi_call_mprobe(int source, int tag, struct kmpi_mpi_comm *comm,
		     struct kmpi_mpi_message **message, MPI_Status *status)
{
	return kmpi_call_improbe(source, tag, comm, NULL, message, status);
}

static int receive_message(void *buf, MPI_Count count, struct kmpi_mpi_type *type,
			   const struct kmpi_mpi_message *message, struct kmpi_request **request)
{
	struct kmpi_data data = kmpi_mpi_data(buf, count, type);
	int error;

	if (message == &no_proc)
		return kmpi_mpi_request_create_from(MPI_PROC_NULL, request);
	error = kmpi_mpi_errno(kmpi_irecv_message(kmpi_mpi_context, message->id, &data, request));
	if (error)
		kmpi_mpi_blame(&message->comm->object, error);
	else
		kmpi_mpi_message_adopt(*request, message->comm, &data, type);
	return error;
}

int kmpi_call_imrecv(void *buf, MPI_Count count, struct kmpi_mpi_type *datatype,
		     struct kmpi_mpi_message **message, struct kmpi_request **request)
{
	int error = receive_message(buf, count, datatype, *message, request);

	if (error)
		return error;
	kmpi_mpi_object_release(&(*message)->object);
	*message = NULL;
	return MPI_SUCCESS;
}

int kmpi_call_mrecv(void *buf, MPI_Count count, struct kmpi_mpi_type *datatype,
		    struct kmpi_mpi_message **message, MPI_Status *status)
{
	struct kmpi_request *request = NULL;

	return kmpi_call_imrecv(buf, count, datatype, message, &request) ?:
		       kmpi_call_wait(&request, status);
}
