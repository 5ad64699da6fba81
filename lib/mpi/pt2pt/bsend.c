// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Buffered sends. The copies live on the heap, and the attached buffer only sets their budget, so
 * a buffer that is large enough for its messages is never too fragmented for them.
 */
#include <errno.h>
#include <stdlib.h>

#include "lib/mpi/pt2pt/bsend.h"
#include "lib/mpi/pt2pt/pt2pt.h"
#include "lib/mpi/session/session.h"

/* Waits for the copies that were made before it. */
struct flush {
	struct flush *next;
	struct kmpi_request *request;
	uint64_t serial;
	uint64_t pending;
};

/* Under kmpi_enter(), as are the pointers to it. */
struct kmpi_mpi_bsend {
	void *address;
	uint64_t size;
	uint64_t used;
	uint64_t pending;
	uint64_t next_serial;
	struct flush *flushes;
	int error; /* of a send that failed after its call; the next flush reports it */
};

struct copy {
	struct kmpi_mpi_bsend *bsend;
	uint64_t serial;
	uint64_t size;
	char bytes[];
};

struct kmpi_mpi_bsend *kmpi_mpi_process_bsend;

static void complete_flush(struct kmpi_mpi_bsend *bsend, struct kmpi_request *request)
{
	request->status.error = bsend->error;
	bsend->error = 0;
	kmpi_request_complete(kmpi_mpi_context, request);
}

static void copy_sent(struct kmpi_request *request, void *argument)
{
	struct copy *copy = argument;
	struct kmpi_mpi_bsend *bsend = copy->bsend;

	bsend->used -= copy->size;
	bsend->pending--;
	bsend->error = bsend->error ?: request->status.error;
	for (struct flush **link = &bsend->flushes; *link;) {
		struct flush *flush = *link;

		if (copy->serial >= flush->serial || --flush->pending) {
			link = &flush->next;
			continue;
		}
		*link = flush->next;
		complete_flush(bsend, flush->request);
		free(flush);
	}
	free(copy);
}

static struct kmpi_mpi_bsend *buffer_for(const struct kmpi_mpi_comm *comm)
{
	const struct kmpi_mpi_session *session = kmpi_mpi_group_session(comm->group);

	if (comm->bsend)
		return comm->bsend;
	return session && session->bsend ? session->bsend : kmpi_mpi_process_bsend;
}

static bool has_room(const struct kmpi_mpi_bsend *bsend, uint64_t size)
{
	return bsend->address == MPI_BUFFER_AUTOMATIC || size <= bsend->size - bsend->used;
}

static int send_copy(const struct kmpi_data *data, int dest, int tag, struct kmpi_mpi_comm *comm)
{
	struct kmpi_mpi_bsend *bsend = buffer_for(comm);
	struct kmpi_request *request;
	struct copy *copy;
	int error;

	if (!bsend)
		return kmpi_mpi_error(MPI_ERR_BUFFER,
				      "no buffer is attached: see MPI_Buffer_attach");
	if (!has_room(bsend, data->size))
		return -ENOBUFS;
	copy = malloc(sizeof(*copy) + data->size);
	if (!copy)
		return kmpi_mpi_errno(-ENOMEM);
	*copy = (struct copy){ .bsend = bsend, .serial = bsend->next_serial++, .size = data->size };
	kmpi_data_pack(data, 0, copy->bytes, data->size);
	error = kmpi_isend(comm->core, dest, tag,
			   &(struct kmpi_data){ .base = copy->bytes, .size = data->size }, 0,
			   &request);
	if (error) {
		free(copy);
		return kmpi_mpi_message_error(comm, dest, error);
	}
	bsend->used += data->size;
	bsend->pending++;
	if (kmpi_request_is_done(request))
		copy_sent(request, copy);
	else
		kmpi_request_notify(kmpi_mpi_context, request, copy_sent, copy);
	kmpi_request_free(kmpi_mpi_context, request);
	return MPI_SUCCESS;
}

/*
 * A program may reuse the room of a message as soon as it knows that the message was received,
 * which can be before the acknowledgement is here. So a full buffer gets a moment to drain.
 */
#define DRAIN_SECONDS 0.5

int kmpi_call_bsend(const void *buf, MPI_Count count, struct kmpi_mpi_type *datatype, int dest,
		    int tag, struct kmpi_mpi_comm *comm)
{
	struct kmpi_data data = kmpi_mpi_data(buf, count, datatype);
	double deadline = 0;

	while (dest != MPI_PROC_NULL) {
		bool can_drain;
		int error;

		kmpi_enter(kmpi_mpi_context);
		error = send_copy(&data, dest, tag, comm);
		can_drain = error == -ENOBUFS && data.size <= buffer_for(comm)->size;
		kmpi_leave(kmpi_mpi_context);
		if (error != -ENOBUFS)
			return error;
		deadline = deadline ?: kmpi_call_wtime() + DRAIN_SECONDS;
		if (!can_drain || kmpi_call_wtime() > deadline)
			return kmpi_mpi_error(MPI_ERR_BUFFER,
					      "the attached buffer has no room for %lu bytes",
					      data.size);
		kmpi_progress(kmpi_mpi_context);
	}
	return MPI_SUCCESS;
}

int kmpi_call_ibsend(const void *buf, MPI_Count count, struct kmpi_mpi_type *datatype, int dest,
		     int tag, struct kmpi_mpi_comm *comm, struct kmpi_request **request)
{
	return kmpi_call_bsend(buf, count, datatype, dest, tag, comm) ?:
		       kmpi_mpi_request_create_done(request);
}

static int attach(struct kmpi_mpi_bsend **slot, void *address, MPI_Count size)
{
	struct kmpi_mpi_bsend *bsend, *none = NULL;

	if (address == MPI_BUFFER_AUTOMATIC)
		size = 0;
	if (size < 0)
		return kmpi_mpi_error(MPI_ERR_ARG, "size is %lld, but must not be negative",
				      (long long)size);
	if (!address && size)
		return kmpi_mpi_error(MPI_ERR_BUFFER, "buffer is a null pointer");
	bsend = malloc(sizeof(*bsend));
	if (!bsend)
		return kmpi_mpi_errno(-ENOMEM);
	*bsend = (struct kmpi_mpi_bsend){ .address = address, .size = size };
	if (__atomic_compare_exchange_n(slot, &none, bsend, false, __ATOMIC_RELEASE,
					__ATOMIC_RELAXED))
		return MPI_SUCCESS;
	free(bsend);
	return kmpi_mpi_error(MPI_ERR_BUFFER, "a buffer is attached already");
}

static int start_flush(struct kmpi_mpi_bsend *bsend, const struct kmpi_mpi_object *owner,
		       struct kmpi_request **request)
{
	static const struct kmpi_mpi_request_ops uncancellable;
	struct flush *flush;

	if (!bsend)
		return kmpi_mpi_request_create_done(request);
	flush = malloc(sizeof(*flush));
	if (!flush || kmpi_mpi_request_create(&uncancellable, owner, NULL, request)) {
		free(flush);
		return kmpi_mpi_errno(-ENOMEM);
	}
	kmpi_enter(kmpi_mpi_context);
	*flush = (struct flush){ bsend->flushes, *request, bsend->next_serial, bsend->pending };
	if (flush->pending) {
		bsend->flushes = flush;
	} else {
		complete_flush(bsend, *request);
		free(flush);
	}
	kmpi_leave(kmpi_mpi_context);
	return MPI_SUCCESS;
}

static int flush(struct kmpi_mpi_bsend *bsend)
{
	struct kmpi_request *request = NULL;

	return start_flush(bsend, NULL, &request) ?: kmpi_mpi_request_wait(request, NULL);
}

static bool is_drained(void *bsend)
{
	return !((struct kmpi_mpi_bsend *)bsend)->pending;
}

/* With none attached it gives a null buffer, which libraries that swap in their own rely on. */
static int detach(struct kmpi_mpi_bsend **slot, void **address, MPI_Count *size)
{
	struct kmpi_mpi_bsend *bsend;
	int error;

	kmpi_enter(kmpi_mpi_context);
	bsend = *slot;
	*slot = NULL;
	kmpi_leave(kmpi_mpi_context);
	*address = bsend ? bsend->address : NULL;
	*size = bsend ? (MPI_Count)bsend->size : 0;
	if (!bsend)
		return MPI_SUCCESS;
	kmpi_wait_until(kmpi_mpi_context, is_drained, bsend);
	error = bsend->error;
	free(bsend);
	return kmpi_mpi_errno(error);
}

void kmpi_mpi_bsend_release(struct kmpi_mpi_bsend **bsend)
{
	MPI_Count size;
	void *address;

	if (*bsend)
		detach(bsend, &address, &size);
}

int kmpi_call_buffer_attach(void *buffer, MPI_Count size)
{
	return attach(&kmpi_mpi_process_bsend, buffer, size);
}

int kmpi_call_buffer_detach(void *buffer_addr, MPI_Count *size)
{
	return detach(&kmpi_mpi_process_bsend, buffer_addr, size);
}

int kmpi_call_buffer_flush(void)
{
	return flush(kmpi_mpi_process_bsend);
}

int kmpi_call_buffer_iflush(struct kmpi_request **request)
{
	return start_flush(kmpi_mpi_process_bsend, NULL, request);
}

int kmpi_call_comm_attach_buffer(struct kmpi_mpi_comm *comm, void *buffer, MPI_Count size)
{
	return attach(&comm->bsend, buffer, size);
}

int kmpi_call_comm_detach_buffer(struct kmpi_mpi_comm *comm, void *buffer_addr, MPI_Count *size)
{
	return detach(&comm->bsend, buffer_addr, size);
}

int kmpi_call_comm_flush_buffer(struct kmpi_mpi_comm *comm)
{
	return flush(comm->bsend);
}

int kmpi_call_comm_iflush_buffer(struct kmpi_mpi_comm *comm, struct kmpi_request **request)
{
	return start_flush(comm->bsend, &comm->object, request);
}

int kmpi_call_session_attach_buffer(struct kmpi_mpi_session *session, void *buffer, MPI_Count size)
{
	return attach(&session->bsend, buffer, size);
}

int kmpi_call_session_detach_buffer(struct kmpi_mpi_session *session, void *buffer_addr,
				    MPI_Count *size)
{
	return detach(&session->bsend, buffer_addr, size);
}

int kmpi_call_session_flush_buffer(struct kmpi_mpi_session *session)
{
	return flush(session->bsend);
}

int kmpi_call_session_iflush_buffer(struct kmpi_mpi_session *session, struct kmpi_request **request)
{
	return start_flush(session->bsend, &session->object, request);
}
