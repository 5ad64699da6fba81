/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The steps that the communicator constructors share. They return MPI codes. */
#ifndef KMPI_MPI_CREATE_H
#define KMPI_MPI_CREATE_H

#include "lib/mpi/comm/exchange.h"

/* Fills in and holds the groups. `remote_group` may be NULL. */
void kmpi_mpi_comm_set_groups(struct kmpi_mpi_comm *comm, struct kmpi_mpi_group *group,
			      struct kmpi_mpi_group *remote_group);
/* A communicator with a handle, which cannot carry messages until it is connected. */
int kmpi_mpi_comm_allocate(struct kmpi_mpi_group *group, struct kmpi_mpi_group *remote_group,
			   struct kmpi_mpi_errhandler *errhandler, struct kmpi_mpi_comm **comm);
int kmpi_mpi_comm_connect(struct kmpi_mpi_comm *comm, struct kmpi_mpi_side local,
			  struct kmpi_mpi_side remote);
/* Makes the groups, allocates and connects. An empty `remote` gives an intracommunicator. */
int kmpi_mpi_comm_assemble(struct kmpi_mpi_side local, struct kmpi_mpi_side remote,
			   uint32_t session, struct kmpi_mpi_errhandler *errhandler,
			   struct kmpi_mpi_comm **comm);
/* Undoes all of the above but the allocation. */
void kmpi_mpi_comm_exit(struct kmpi_mpi_comm *comm);

/* Keeps the offers of one color, in order of key and then of old rank. */
void kmpi_mpi_side_keep_color(struct kmpi_mpi_side *side, int64_t color);
/* MPI_Comm_split with a wider color. A negative one gives NULL. */
int kmpi_mpi_comm_split(struct kmpi_mpi_comm *comm, int64_t color, int key,
			struct kmpi_mpi_comm **newcomm);
/* The tag that stands for a user's string tag. */
int kmpi_mpi_name_tag(enum kmpi_mpi_purpose purpose, const char *name, uint64_t *tag);

/*
 * The last step of a constructor that takes hints; `*comm` and `info` may be NULL. On failure it
 * gives the communicator up.
 */
int kmpi_mpi_comm_take_hints(struct kmpi_mpi_comm **comm, struct kmpi_mpi_info *info);
/* Gives up a communicator that the user has yet to see, and returns `error`. */
int kmpi_mpi_comm_abandon(struct kmpi_mpi_comm **comm, int error);

#endif
