// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The collectives that reduce. */
#include "lib/mpi/coll/invocation.h"

#include <limits.h>

static const void *find_input(struct kmpi_mpi_invocation *invocation, const void *sendbuf,
			      const void *recvbuf)
{
	return kmpi_mpi_is_in_place(invocation, sendbuf) ? recvbuf : sendbuf;
}

/* For a rank that both contributes and gets a result. */
static void set_operands(struct kmpi_mpi_invocation *invocation, const void *sendbuf, void *recvbuf,
			 MPI_Count count, struct kmpi_mpi_type *type)
{
	kmpi_mpi_set_buffer(invocation, KMPI_MPI_RECEIVED, recvbuf, count, type);
	kmpi_mpi_set_buffer(invocation, KMPI_MPI_SENT, find_input(invocation, sendbuf, recvbuf),
			    count, type);
	/* Programs do reduce one number onto itself, and it does no harm. */
	if (count > 1 || invocation->call.kind != KMPI_ALLREDUCE)
		kmpi_mpi_refuse_alias(invocation, sendbuf, recvbuf);
}

int kmpi_call_reduce(const void *sendbuf, void *recvbuf, MPI_Count count,
		     struct kmpi_mpi_type *datatype, struct kmpi_mpi_op *op, int root,
		     struct kmpi_mpi_comm *comm, struct kmpi_mpi_form form)
{
	struct kmpi_mpi_invocation invocation;
	unsigned int role;

	kmpi_mpi_invocation_init(&invocation, KMPI_REDUCE, comm);
	role = kmpi_mpi_set_root(&invocation, root);
	if (role == (KMPI_MPI_IS_ROOT | KMPI_MPI_IS_MEMBER))
		set_operands(&invocation, sendbuf, recvbuf, count, datatype);
	else if (role == KMPI_MPI_IS_ROOT)
		kmpi_mpi_set_buffer(&invocation, KMPI_MPI_RECEIVED, recvbuf, count, datatype);
	else if (role)
		kmpi_mpi_set_buffer(&invocation, KMPI_MPI_SENT, sendbuf, count, datatype);
	if (role)
		kmpi_mpi_set_op(&invocation, op, datatype);
	return kmpi_mpi_invoke(&invocation, form);
}

/* Most calls reduce a few numbers, and would spend longer on an invocation than on each other. */
static bool is_plain(const void *sendbuf, const void *recvbuf, MPI_Count count,
		     const struct kmpi_mpi_type *type, const struct kmpi_mpi_op *op)
{
	return type == type->basic && type->is_contiguous && op->code != KMPI_MPI_USER_OP &&
	       count <= INT_MAX && sendbuf && recvbuf && recvbuf != MPI_IN_PLACE &&
	       sendbuf != recvbuf;
}

static int allreduce_plain(const void *sendbuf, void *recvbuf, MPI_Count count,
			   const struct kmpi_mpi_type *type, const struct kmpi_mpi_op *op,
			   struct kmpi_mpi_comm *comm)
{
	enum kmpi_element element;
	int error = kmpi_mpi_op_element(op, type, &element);

	if (error)
		return error;
	return kmpi_mpi_errno(kmpi_coll_allreduce(
		&comm->team, sendbuf == MPI_IN_PLACE ? recvbuf : sendbuf, recvbuf,
		count * type->size, kmpi_reduction_find(op->code, element)));
}

int kmpi_call_allreduce(const void *sendbuf, void *recvbuf, MPI_Count count,
			struct kmpi_mpi_type *datatype, struct kmpi_mpi_op *op,
			struct kmpi_mpi_comm *comm, struct kmpi_mpi_form form)
{
	struct kmpi_mpi_invocation invocation;

	if (!form.request && !kmpi_mpi_comm_is_inter(comm) &&
	    is_plain(sendbuf, recvbuf, count, datatype, op))
		return allreduce_plain(sendbuf, recvbuf, count, datatype, op, comm);
	kmpi_mpi_invocation_init(&invocation, KMPI_ALLREDUCE, comm);
	set_operands(&invocation, sendbuf, recvbuf, count, datatype);
	kmpi_mpi_set_op(&invocation, op, datatype);
	return kmpi_mpi_invoke(&invocation, form);
}

int kmpi_call_scan(const void *sendbuf, void *recvbuf, MPI_Count count,
		   struct kmpi_mpi_type *datatype, struct kmpi_mpi_op *op,
		   struct kmpi_mpi_comm *comm, struct kmpi_mpi_form form)
{
	struct kmpi_mpi_invocation invocation;

	kmpi_mpi_invocation_init(&invocation, KMPI_SCAN, comm);
	kmpi_mpi_refuse(&invocation, kmpi_mpi_comm_require_intra(comm));
	set_operands(&invocation, sendbuf, recvbuf, count, datatype);
	kmpi_mpi_set_op(&invocation, op, datatype);
	return kmpi_mpi_invoke(&invocation, form);
}

int kmpi_call_exscan(const void *sendbuf, void *recvbuf, MPI_Count count,
		     struct kmpi_mpi_type *datatype, struct kmpi_mpi_op *op,
		     struct kmpi_mpi_comm *comm, struct kmpi_mpi_form form)
{
	struct kmpi_mpi_invocation invocation;

	kmpi_mpi_invocation_init(&invocation, KMPI_EXSCAN, comm);
	kmpi_mpi_refuse(&invocation, kmpi_mpi_comm_require_intra(comm));
	if (comm->rank)
		set_operands(&invocation, sendbuf, recvbuf, count, datatype);
	else
		kmpi_mpi_set_buffer(&invocation, KMPI_MPI_SENT,
				    find_input(&invocation, sendbuf, recvbuf), count, datatype);
	kmpi_mpi_set_op(&invocation, op, datatype);
	return kmpi_mpi_invoke(&invocation, form);
}

/* The first block also stands for the whole row of them, so it needs the layout that they would. */
static void set_row(struct kmpi_mpi_invocation *invocation, const void *input,
		    const struct kmpi_mpi_type *type)
{
	struct kmpi_data row = kmpi_mpi_data(input, 2, type);

	row.size = invocation->call.send.first.size;
	invocation->call.send.first = row;
}

int kmpi_call_reduce_scatter_block(const void *sendbuf, void *recvbuf, MPI_Count recvcount,
				   struct kmpi_mpi_type *datatype, struct kmpi_mpi_op *op,
				   struct kmpi_mpi_comm *comm, struct kmpi_mpi_form form)
{
	struct kmpi_mpi_invocation invocation;

	kmpi_mpi_invocation_init(&invocation, KMPI_REDUCE_SCATTER, comm);
	set_operands(&invocation, sendbuf, recvbuf, recvcount, datatype);
	set_row(&invocation, find_input(&invocation, sendbuf, recvbuf), datatype);
	kmpi_mpi_set_op(&invocation, op, datatype);
	return kmpi_mpi_invoke(&invocation, form);
}

int kmpi_call_reduce_scatter(const void *sendbuf, void *recvbuf, struct kmpi_mpi_counts recvcounts,
			     struct kmpi_mpi_type *datatype, struct kmpi_mpi_op *op,
			     struct kmpi_mpi_comm *comm, struct kmpi_mpi_form form)
{
	struct kmpi_mpi_invocation invocation;
	struct kmpi_mpi_irregular send = { .counts = recvcounts,
					   .type = datatype,
					   .is_in_a_row = true };

	kmpi_mpi_invocation_init(&invocation, KMPI_REDUCE_SCATTER, comm);
	send.buffer = find_input(&invocation, sendbuf, recvbuf);
	if (!recvcounts.values)
		return kmpi_mpi_null_argument("recvcounts");
	kmpi_mpi_set_buffer(&invocation, KMPI_MPI_RECEIVED, recvbuf,
			    kmpi_mpi_count_at(recvcounts, comm->rank), datatype);
	kmpi_mpi_set_blocks(&invocation, KMPI_MPI_SENT, &send, comm->size);
	kmpi_mpi_refuse_alias(&invocation, sendbuf, recvbuf);
	set_row(&invocation, send.buffer, datatype);
	kmpi_mpi_set_op(&invocation, op, datatype);
	return kmpi_mpi_invoke(&invocation, form);
}
