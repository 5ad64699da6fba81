// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The shared file pointer and the lock of atomic mode, which live in rank 0's memory. */
#include "lib/mpi/frame/frame.h"

#include "lib/mpi/io/file.h"

#include <sys/param.h>
#include <unistd.h>

#define LONGEST_BACKOFF_US 2000

static int act_on(struct kmpi_mpi_file *file, const uint64_t *word, enum kmpi_atomic_op op,
		  uint64_t operand, uint64_t *old)
{
	struct kmpi_target target = { .peer = file->comm->group->peers[0],
				      .key = file->words_key,
				      .offset = (const char *)word - (const char *)&file->words };
	struct kmpi_request *request;
	int error = kmpi_atomic(kmpi_mpi_context, &target, op, sizeof(*word), operand, 0, &request);

	if (!error) {
		error = kmpi_wait(kmpi_mpi_context, request);
		*old = request->status.tag;
		kmpi_request_free(kmpi_mpi_context, request);
	}
	return kmpi_mpi_errno(error);
}

static uint64_t *pointer_of(struct kmpi_mpi_file *file)
{
	return &file->words.pointers[file->pointer_index];
}

int kmpi_mpi_shared_advance(struct kmpi_mpi_file *file, MPI_Offset etypes, MPI_Offset *position)
{
	uint64_t old = 0;
	int error = act_on(file, pointer_of(file), KMPI_ATOMIC_ADD, etypes, &old);

	*position = (MPI_Offset)old;
	return error;
}

int kmpi_mpi_shared_advance_ordered(struct kmpi_mpi_file *file, MPI_Offset etypes,
				    MPI_Offset *position)
{
	struct kmpi_mpi_comm *comm = file->comm;
	MPI_Offset through_me = 0, first = 0;
	struct kmpi_coll scan =
		KMPI_ALLREDUCE_OF(&etypes, &through_me, sizeof(etypes), KMPI_SUM, KMPI_INT64);
	int last = comm->size - 1;
	int error, failure = MPI_SUCCESS;

	scan.kind = KMPI_SCAN;
	error = kmpi_mpi_errno(kmpi_coll_run(&comm->team, &scan));
	if (error)
		return error;
	if (comm->rank == last)
		failure = kmpi_mpi_shared_advance(file, through_me, &first);
	if (failure)
		first = -1;
	error = kmpi_mpi_errno(
		kmpi_coll_run(&comm->team, &KMPI_BCAST_OF(&first, sizeof(first), last)));
	*position = first + through_me - etypes;
	if (!failure && !error && first < 0)
		return kmpi_mpi_error(MPI_ERR_IO, "the shared pointer of %s is out of reach",
				      file->path);
	return failure ?: error;
}

int kmpi_call_file_get_position_shared(struct kmpi_mpi_file *fh, MPI_Offset *offset)
{
	return kmpi_mpi_shared_advance(fh, 0, offset);
}

/* The first agreement ends the earlier accesses, and the second holds back the later ones. */
int kmpi_call_file_seek_shared(struct kmpi_mpi_file *fh, MPI_Offset offset, int whence)
{
	int error = kmpi_mpi_file_agree(fh, kmpi_mpi_file_require_seekable(fh));
	MPI_Offset position;

	if (error)
		return error;
	if (fh->comm->rank == 0) {
		position = (MPI_Offset)__atomic_load_n(pointer_of(fh), __ATOMIC_SEQ_CST);
		error = kmpi_mpi_file_seek_target(fh, position, offset, whence, &position);
		if (!error)
			__atomic_store_n(pointer_of(fh), position, __ATOMIC_SEQ_CST);
	}
	return kmpi_mpi_file_agree(fh, error);
}

int kmpi_mpi_shared_lock(struct kmpi_mpi_file *file)
{
	uint64_t me = file->comm->group->peers[file->comm->rank] + 1;

	for (unsigned int pause_us = 16;; pause_us = MIN(2 * pause_us, LONGEST_BACKOFF_US)) {
		uint64_t holder = 0;
		int error =
			act_on(file, &file->words.holder, KMPI_ATOMIC_COMPARE_SWAP, me, &holder);
		const char *failure;

		if (error || !holder)
			return error;
		kmpi_peer_watch(kmpi_mpi_context, (int)holder - 1);
		failure = kmpi_peer_failure(kmpi_mpi_context, (int)holder - 1);
		if (failure)
			return kmpi_mpi_error(MPI_ERR_IO, "%s stays locked: %s", file->path,
					      failure);
		usleep(pause_us);
	}
}

int kmpi_mpi_shared_unlock(struct kmpi_mpi_file *file)
{
	uint64_t holder;

	return act_on(file, &file->words.holder, KMPI_ATOMIC_SWAP, 0, &holder);
}
