// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The collectives that move data. */
#include "lib/mpi/coll/invocation.h"

static bool has_own_buffer(struct kmpi_mpi_invocation *invocation, unsigned int role,
			   const void *buffer)
{
	if (!(role & KMPI_MPI_IS_MEMBER))
		return false;
	return !(role & KMPI_MPI_IS_ROOT) || !kmpi_mpi_is_in_place(invocation, buffer);
}

int kmpi_call_barrier(struct kmpi_mpi_comm *comm, struct kmpi_mpi_form form)
{
	struct kmpi_mpi_invocation invocation;

	kmpi_mpi_invocation_init(&invocation, KMPI_BARRIER, comm);
	return kmpi_mpi_invoke(&invocation, form);
}

int kmpi_call_bcast(void *buffer, MPI_Count count, struct kmpi_mpi_type *datatype, int root,
		    struct kmpi_mpi_comm *comm, struct kmpi_mpi_form form)
{
	struct kmpi_mpi_invocation invocation;

	kmpi_mpi_invocation_init(&invocation, KMPI_BCAST, comm);
	if (kmpi_mpi_set_root(&invocation, root))
		kmpi_mpi_set_buffer(&invocation, KMPI_MPI_RECEIVED, buffer, count, datatype);
	return kmpi_mpi_invoke(&invocation, form);
}

int kmpi_call_gather(const void *sendbuf, MPI_Count sendcount, struct kmpi_mpi_type *sendtype,
		     void *recvbuf, MPI_Count recvcount, struct kmpi_mpi_type *recvtype, int root,
		     struct kmpi_mpi_comm *comm, struct kmpi_mpi_form form)
{
	struct kmpi_mpi_invocation invocation;
	unsigned int role;

	kmpi_mpi_invocation_init(&invocation, KMPI_GATHER, comm);
	role = kmpi_mpi_set_root(&invocation, root);
	if (has_own_buffer(&invocation, role, sendbuf))
		kmpi_mpi_set_buffer(&invocation, KMPI_MPI_SENT, sendbuf, sendcount, sendtype);
	if (role & KMPI_MPI_IS_ROOT)
		kmpi_mpi_set_buffer(&invocation, KMPI_MPI_RECEIVED, recvbuf, recvcount, recvtype);
	return kmpi_mpi_invoke(&invocation, form);
}

int kmpi_call_gatherv(const void *sendbuf, MPI_Count sendcount, struct kmpi_mpi_type *sendtype,
		      void *recvbuf, struct kmpi_mpi_counts recvcounts,
		      struct kmpi_mpi_counts displs, struct kmpi_mpi_type *recvtype, int root,
		      struct kmpi_mpi_comm *comm, struct kmpi_mpi_form form)
{
	struct kmpi_mpi_invocation invocation;
	struct kmpi_mpi_irregular receive = { recvbuf, recvcounts, displs, .type = recvtype };
	unsigned int role;

	kmpi_mpi_invocation_init(&invocation, KMPI_GATHER, comm);
	invocation.call.is_irregular = true;
	role = kmpi_mpi_set_root(&invocation, root);
	if (has_own_buffer(&invocation, role, sendbuf))
		kmpi_mpi_set_buffer(&invocation, KMPI_MPI_SENT, sendbuf, sendcount, sendtype);
	if (role & KMPI_MPI_IS_ROOT)
		kmpi_mpi_set_blocks(&invocation, KMPI_MPI_RECEIVED, &receive, comm->peer_count);
	return kmpi_mpi_invoke(&invocation, form);
}

int kmpi_call_scatter(const void *sendbuf, MPI_Count sendcount, struct kmpi_mpi_type *sendtype,
		      void *recvbuf, MPI_Count recvcount, struct kmpi_mpi_type *recvtype, int root,
		      struct kmpi_mpi_comm *comm, struct kmpi_mpi_form form)
{
	struct kmpi_mpi_invocation invocation;
	unsigned int role;

	kmpi_mpi_invocation_init(&invocation, KMPI_SCATTER, comm);
	role = kmpi_mpi_set_root(&invocation, root);
	if (role & KMPI_MPI_IS_ROOT)
		kmpi_mpi_set_buffer(&invocation, KMPI_MPI_SENT, sendbuf, sendcount, sendtype);
	if (has_own_buffer(&invocation, role, recvbuf))
		kmpi_mpi_set_buffer(&invocation, KMPI_MPI_RECEIVED, recvbuf, recvcount, recvtype);
	return kmpi_mpi_invoke(&invocation, form);
}

int kmpi_call_scatterv(const void *sendbuf, struct kmpi_mpi_counts sendcounts,
		       struct kmpi_mpi_counts displs, struct kmpi_mpi_type *sendtype, void *recvbuf,
		       MPI_Count recvcount, struct kmpi_mpi_type *recvtype, int root,
		       struct kmpi_mpi_comm *comm, struct kmpi_mpi_form form)
{
	struct kmpi_mpi_invocation invocation;
	struct kmpi_mpi_irregular send = { sendbuf, sendcounts, displs, .type = sendtype };
	unsigned int role;

	kmpi_mpi_invocation_init(&invocation, KMPI_SCATTER, comm);
	invocation.call.is_irregular = true;
	role = kmpi_mpi_set_root(&invocation, root);
	if (role & KMPI_MPI_IS_ROOT)
		kmpi_mpi_set_blocks(&invocation, KMPI_MPI_SENT, &send, comm->peer_count);
	if (has_own_buffer(&invocation, role, recvbuf))
		kmpi_mpi_set_buffer(&invocation, KMPI_MPI_RECEIVED, recvbuf, recvcount, recvtype);
	return kmpi_mpi_invoke(&invocation, form);
}

int kmpi_call_allgather(const void *sendbuf, MPI_Count sendcount, struct kmpi_mpi_type *sendtype,
			void *recvbuf, MPI_Count recvcount, struct kmpi_mpi_type *recvtype,
			struct kmpi_mpi_comm *comm, struct kmpi_mpi_form form)
{
	struct kmpi_mpi_invocation invocation;

	kmpi_mpi_invocation_init(&invocation, KMPI_ALLGATHER, comm);
	if (!kmpi_mpi_is_in_place(&invocation, sendbuf))
		kmpi_mpi_set_buffer(&invocation, KMPI_MPI_SENT, sendbuf, sendcount, sendtype);
	kmpi_mpi_set_buffer(&invocation, KMPI_MPI_RECEIVED, recvbuf, recvcount, recvtype);
	return kmpi_mpi_invoke(&invocation, form);
}

int kmpi_call_allgatherv(const void *sendbuf, MPI_Count sendcount, struct kmpi_mpi_type *sendtype,
			 void *recvbuf, struct kmpi_mpi_counts recvcounts,
			 struct kmpi_mpi_counts displs, struct kmpi_mpi_type *recvtype,
			 struct kmpi_mpi_comm *comm, struct kmpi_mpi_form form)
{
	struct kmpi_mpi_invocation invocation;
	struct kmpi_mpi_irregular receive = { recvbuf, recvcounts, displs, .type = recvtype };

	kmpi_mpi_invocation_init(&invocation, KMPI_ALLGATHER, comm);
	if (!kmpi_mpi_is_in_place(&invocation, sendbuf))
		kmpi_mpi_set_buffer(&invocation, KMPI_MPI_SENT, sendbuf, sendcount, sendtype);
	kmpi_mpi_set_blocks(&invocation, KMPI_MPI_RECEIVED, &receive, comm->peer_count);
	return kmpi_mpi_invoke(&invocation, form);
}

int kmpi_call_alltoall(const void *sendbuf, MPI_Count sendcount, struct kmpi_mpi_type *sendtype,
		       void *recvbuf, MPI_Count recvcount, struct kmpi_mpi_type *recvtype,
		       struct kmpi_mpi_comm *comm, struct kmpi_mpi_form form)
{
	struct kmpi_mpi_invocation invocation;

	kmpi_mpi_invocation_init(&invocation, KMPI_ALLTOALL, comm);
	if (!kmpi_mpi_is_in_place(&invocation, sendbuf))
		kmpi_mpi_set_buffer(&invocation, KMPI_MPI_SENT, sendbuf, sendcount, sendtype);
	kmpi_mpi_set_buffer(&invocation, KMPI_MPI_RECEIVED, recvbuf, recvcount, recvtype);
	kmpi_mpi_refuse_alias(&invocation, sendbuf, recvbuf);
	return kmpi_mpi_invoke(&invocation, form);
}

static int alltoall_irregular(const struct kmpi_mpi_irregular *send,
			      const struct kmpi_mpi_irregular *receive, struct kmpi_mpi_comm *comm,
			      struct kmpi_mpi_form form)
{
	struct kmpi_mpi_invocation invocation;

	kmpi_mpi_invocation_init(&invocation, KMPI_ALLTOALL, comm);
	if (!kmpi_mpi_is_in_place(&invocation, send->buffer))
		kmpi_mpi_set_blocks(&invocation, KMPI_MPI_SENT, send, comm->peer_count);
	kmpi_mpi_set_blocks(&invocation, KMPI_MPI_RECEIVED, receive, comm->peer_count);
	return kmpi_mpi_invoke(&invocation, form);
}

int kmpi_call_alltoallv(const void *sendbuf, struct kmpi_mpi_counts sendcounts,
			struct kmpi_mpi_counts sdispls, struct kmpi_mpi_type *sendtype,
			void *recvbuf, struct kmpi_mpi_counts recvcounts,
			struct kmpi_mpi_counts rdispls, struct kmpi_mpi_type *recvtype,
			struct kmpi_mpi_comm *comm, struct kmpi_mpi_form form)
{
	struct kmpi_mpi_irregular send = { sendbuf, sendcounts, sdispls, .type = sendtype };
	struct kmpi_mpi_irregular receive = { recvbuf, recvcounts, rdispls, .type = recvtype };

	return alltoall_irregular(&send, &receive, comm, form);
}

int kmpi_call_alltoallw(const void *sendbuf, struct kmpi_mpi_counts sendcounts,
			struct kmpi_mpi_counts sdispls, const MPI_Datatype sendtypes[],
			void *recvbuf, struct kmpi_mpi_counts recvcounts,
			struct kmpi_mpi_counts rdispls, const MPI_Datatype recvtypes[],
			struct kmpi_mpi_comm *comm, struct kmpi_mpi_form form)
{
	struct kmpi_mpi_irregular send = { sendbuf, sendcounts, sdispls, .types = sendtypes };
	struct kmpi_mpi_irregular receive = { recvbuf, recvcounts, rdispls, .types = recvtypes };

	return alltoall_irregular(&send, &receive, comm, form);
}
