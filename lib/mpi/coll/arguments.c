// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Checking the arguments of collectives, and turning buffers into blocks. */
#include "lib/mpi/coll/invocation.h"

#include <errno.h>

struct names {
	const char *buffer, *count, *type, *counts, *displacements, *types;
};

static const struct names moved[KMPI_MPI_SIDES] = {
	{ "sendbuf", "sendcount", "sendtype", "sendcounts", "the send displacements", "sendtypes" },
	{ "recvbuf", "recvcount", "recvtype", "recvcounts", "the receive displacements",
	  "recvtypes" },
};
static const struct names reduced[KMPI_MPI_SIDES] = {
	{ "sendbuf", "count", .type = "datatype" },
	{ "recvbuf", "count", .type = "datatype" },
};
static const struct names scattered[KMPI_MPI_SIDES] = {
	{ "sendbuf", "recvcount", "datatype", .counts = "recvcounts" },
	{ "recvbuf", "recvcount", .type = "datatype" },
};
static const struct names broadcast = { "buffer", "count", .type = "datatype" };

static inline const struct names *names_of(enum kmpi_coll_kind kind, enum kmpi_mpi_side side)
{
	if (kind == KMPI_BCAST)
		return &broadcast;
	if (kind == KMPI_REDUCE_SCATTER)
		return &scattered[side];
	return kind >= KMPI_REDUCE && kind <= KMPI_EXSCAN ? &reduced[side] : &moved[side];
}

void kmpi_mpi_refuse(struct kmpi_mpi_invocation *invocation, int code)
{
	if (!invocation->error)
		invocation->error = code;
}

unsigned int kmpi_mpi_set_root(struct kmpi_mpi_invocation *invocation, int root)
{
	const struct kmpi_mpi_comm *comm = invocation->comm;
	bool is_inter = kmpi_mpi_comm_is_inter(comm);

	if (root >= 0 && root < comm->peer_count) {
		invocation->call.root = root;
		return KMPI_MPI_IS_MEMBER |
		       (!is_inter && root == comm->rank ? KMPI_MPI_IS_ROOT : 0);
	}
	if (is_inter && (root == MPI_ROOT || root == MPI_PROC_NULL)) {
		invocation->call.root = root == MPI_ROOT ? KMPI_ROOT_HERE : KMPI_ROOT_BESIDE;
		return root == MPI_ROOT ? KMPI_MPI_IS_ROOT : 0;
	}
	kmpi_mpi_refuse(invocation,
			kmpi_mpi_error(MPI_ERR_ROOT, "root is %d, but the ranks are 0 to %d", root,
				       comm->peer_count - 1));
	return 0;
}

bool kmpi_mpi_is_in_place(struct kmpi_mpi_invocation *invocation, const void *buffer)
{
	invocation->call.in_place =
		buffer == MPI_IN_PLACE && !kmpi_mpi_comm_is_inter(invocation->comm);
	return invocation->call.in_place;
}

static inline int check_block(const char *buffer_name, const void *buffer, const char *count_name,
			      MPI_Count count, const char *type_name,
			      const struct kmpi_mpi_type *type)
{
	if (count < 0)
		return kmpi_mpi_bad_count(count_name, count);
	if (!type)
		return kmpi_mpi_bad_handle(MPI_ERR_TYPE, type_name, NULL);
	if (!type->committed)
		return kmpi_mpi_uncommitted(type_name);
	if (kmpi_mpi_overflows(count, type))
		return kmpi_mpi_huge_count(count_name, count);
	if (kmpi_mpi_lacks_buffer(buffer, count, type))
		return kmpi_mpi_bad_buffer(buffer_name, buffer);
	return MPI_SUCCESS;
}

static struct kmpi_blocks *blocks_of(struct kmpi_mpi_invocation *invocation,
				     enum kmpi_mpi_side side)
{
	return side == KMPI_MPI_SENT ? &invocation->call.send : &invocation->call.receive;
}

void kmpi_mpi_set_buffer(struct kmpi_mpi_invocation *invocation, enum kmpi_mpi_side side,
			 const void *buffer, MPI_Count count, struct kmpi_mpi_type *type)
{
	struct kmpi_blocks *blocks = blocks_of(invocation, side);
	const struct names *name = names_of(invocation->call.kind, side);
	int error = check_block(name->buffer, buffer, name->count, count, name->type, type);

	if (error) {
		kmpi_mpi_refuse(invocation, error);
		return;
	}
	blocks->first = kmpi_mpi_data(buffer, count, type);
	blocks->stride = count * type->extent;
	invocation->types[side].type = type;
}

static int check_arrays(const struct names *name, const struct kmpi_mpi_irregular *blocks)
{
	if (!blocks->counts.values)
		return kmpi_mpi_null_argument(name->counts);
	if (!blocks->displacements.values && !blocks->is_in_a_row)
		return kmpi_mpi_null_argument(name->displacements);
	if (!blocks->type && !blocks->types)
		return kmpi_mpi_bad_handle(MPI_ERR_TYPE, name->type, NULL);
	return MPI_SUCCESS;
}

static int describe_blocks(const struct names *name, const struct kmpi_mpi_irregular *blocks,
			   int count, struct kmpi_data *each)
{
	MPI_Count before = 0;

	for (int i = 0; i < count; i++) {
		const struct kmpi_mpi_type *type =
			blocks->types ? kmpi_mpi_type_find(blocks->types[i]) : blocks->type;
		MPI_Count elements = kmpi_mpi_count_at(blocks->counts, i);
		MPI_Count place =
			blocks->is_in_a_row ? before : kmpi_mpi_count_at(blocks->displacements, i);
		const void *start;
		int error;

		each[i] = (struct kmpi_data){};
		if (!elements)
			continue;
		start = (void *)((uintptr_t)blocks->buffer +
				 place * (blocks->type ? blocks->type->extent : 1));
		/* Displacements from MPI_BOTTOM are addresses. */
		error = check_block(name->buffer, blocks->buffer ? blocks->buffer : start,
				    name->counts, elements,
				    blocks->types ? name->types : name->type, type);
		if (error)
			return error;
		each[i] = kmpi_mpi_data(start, elements, type);
		before += elements;
	}
	return MPI_SUCCESS;
}

void kmpi_mpi_set_blocks(struct kmpi_mpi_invocation *invocation, enum kmpi_mpi_side side,
			 const struct kmpi_mpi_irregular *blocks, int count)
{
	struct kmpi_data *each =
		kmpi_scratch_take(kmpi_mpi_context, &invocation->scratch, count * sizeof(*each));
	const struct names *name = names_of(invocation->call.kind, side);
	int error = count ? check_arrays(name, blocks) : MPI_SUCCESS;

	if (!error)
		error = each ? describe_blocks(name, blocks, count, each) : kmpi_mpi_errno(-ENOMEM);
	if (error) {
		kmpi_mpi_refuse(invocation, error);
		return;
	}
	invocation->call.is_irregular = true;
	blocks_of(invocation, side)->each = each;
	invocation->types[side] = (struct kmpi_mpi_used_types){ blocks->type, blocks->types,
								blocks->types ? count : 0 };
}

void kmpi_mpi_set_op(struct kmpi_mpi_invocation *invocation, struct kmpi_mpi_op *op,
		     struct kmpi_mpi_type *type)
{
	if (invocation->error)
		return;
	invocation->error = kmpi_mpi_reducer_init(&invocation->reducer, op, type);
	invocation->has_reducer = !invocation->error;
}

void kmpi_mpi_refuse_alias(struct kmpi_mpi_invocation *invocation, const void *sendbuf,
			   const void *recvbuf)
{
	if (sendbuf == recvbuf && sendbuf && invocation->call.receive.first.size)
		kmpi_mpi_refuse(
			invocation,
			kmpi_mpi_error(MPI_ERR_BUFFER,
				       "sendbuf and recvbuf are the same; use MPI_IN_PLACE"));
}
