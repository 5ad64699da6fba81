// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The collectives among the neighbours of a topology. */
#include "lib/mpi/coll/invocation.h"

static void init_exchange(struct kmpi_mpi_invocation *invocation, struct kmpi_mpi_comm *comm)
{
	static const struct kmpi_neighbors none;

	kmpi_mpi_invocation_init(invocation, KMPI_NEIGHBOR_EXCHANGE, comm);
	invocation->call.neighbors = comm->neighbors ? comm->neighbors : &none;
	if (!comm->neighbors)
		kmpi_mpi_refuse(invocation,
				kmpi_mpi_error(MPI_ERR_TOPOLOGY, "comm has no topology"));
}

/* A side with no neighbours never looks at its buffer. */
static void set_side(struct kmpi_mpi_invocation *invocation, enum kmpi_mpi_side side,
		     const void *buffer, MPI_Count count, struct kmpi_mpi_type *type)
{
	const struct kmpi_neighbors *neighbors = invocation->call.neighbors;

	if (side == KMPI_MPI_SENT ? neighbors->destination_count : neighbors->source_count)
		kmpi_mpi_set_buffer(invocation, side, buffer, count, type);
}

int kmpi_call_neighbor_allgather(const void *sendbuf, MPI_Count sendcount,
				 struct kmpi_mpi_type *sendtype, void *recvbuf, MPI_Count recvcount,
				 struct kmpi_mpi_type *recvtype, struct kmpi_mpi_comm *comm,
				 struct kmpi_mpi_form form)
{
	struct kmpi_mpi_invocation invocation;

	init_exchange(&invocation, comm);
	set_side(&invocation, KMPI_MPI_SENT, sendbuf, sendcount, sendtype);
	invocation.call.send.stride = 0;
	set_side(&invocation, KMPI_MPI_RECEIVED, recvbuf, recvcount, recvtype);
	return kmpi_mpi_invoke(&invocation, form);
}

int kmpi_call_neighbor_allgatherv(const void *sendbuf, MPI_Count sendcount,
				  struct kmpi_mpi_type *sendtype, void *recvbuf,
				  struct kmpi_mpi_counts recvcounts, struct kmpi_mpi_counts displs,
				  struct kmpi_mpi_type *recvtype, struct kmpi_mpi_comm *comm,
				  struct kmpi_mpi_form form)
{
	struct kmpi_mpi_invocation invocation;
	struct kmpi_mpi_irregular receive = { recvbuf, recvcounts, displs, .type = recvtype };

	init_exchange(&invocation, comm);
	set_side(&invocation, KMPI_MPI_SENT, sendbuf, sendcount, sendtype);
	invocation.call.send.stride = 0;
	kmpi_mpi_set_blocks(&invocation, KMPI_MPI_RECEIVED, &receive,
			    invocation.call.neighbors->source_count);
	return kmpi_mpi_invoke(&invocation, form);
}

int kmpi_call_neighbor_alltoall(const void *sendbuf, MPI_Count sendcount,
				struct kmpi_mpi_type *sendtype, void *recvbuf, MPI_Count recvcount,
				struct kmpi_mpi_type *recvtype, struct kmpi_mpi_comm *comm,
				struct kmpi_mpi_form form)
{
	struct kmpi_mpi_invocation invocation;

	init_exchange(&invocation, comm);
	set_side(&invocation, KMPI_MPI_SENT, sendbuf, sendcount, sendtype);
	set_side(&invocation, KMPI_MPI_RECEIVED, recvbuf, recvcount, recvtype);
	return kmpi_mpi_invoke(&invocation, form);
}

static int exchange_irregular(const struct kmpi_mpi_irregular *send,
			      const struct kmpi_mpi_irregular *receive, struct kmpi_mpi_comm *comm,
			      struct kmpi_mpi_form form)
{
	struct kmpi_mpi_invocation invocation;

	init_exchange(&invocation, comm);
	kmpi_mpi_set_blocks(&invocation, KMPI_MPI_SENT, send,
			    invocation.call.neighbors->destination_count);
	kmpi_mpi_set_blocks(&invocation, KMPI_MPI_RECEIVED, receive,
			    invocation.call.neighbors->source_count);
	return kmpi_mpi_invoke(&invocation, form);
}

int kmpi_call_neighbor_alltoallv(const void *sendbuf, struct kmpi_mpi_counts sendcounts,
				 struct kmpi_mpi_counts sdispls, struct kmpi_mpi_type *sendtype,
				 void *recvbuf, struct kmpi_mpi_counts recvcounts,
				 struct kmpi_mpi_counts rdispls, struct kmpi_mpi_type *recvtype,
				 struct kmpi_mpi_comm *comm, struct kmpi_mpi_form form)
{
	struct kmpi_mpi_irregular send = { sendbuf, sendcounts, sdispls, .type = sendtype };
	struct kmpi_mpi_irregular receive = { recvbuf, recvcounts, rdispls, .type = recvtype };

	return exchange_irregular(&send, &receive, comm, form);
}

static struct kmpi_mpi_counts addresses(const MPI_Aint *values)
{
	return (struct kmpi_mpi_counts){ .values = (void *)values, .wide = true };
}

int kmpi_call_neighbor_alltoallw(const void *sendbuf, struct kmpi_mpi_counts sendcounts,
				 const MPI_Aint sdispls[], const MPI_Datatype sendtypes[],
				 void *recvbuf, struct kmpi_mpi_counts recvcounts,
				 const MPI_Aint rdispls[], const MPI_Datatype recvtypes[],
				 struct kmpi_mpi_comm *comm, struct kmpi_mpi_form form)
{
	struct kmpi_mpi_irregular send = { sendbuf, sendcounts, addresses(sdispls),
					   .types = sendtypes };
	struct kmpi_mpi_irregular receive = { recvbuf, recvcounts, addresses(rdispls),
					      .types = recvtypes };

	return exchange_irregular(&send, &receive, comm, form);
}
