// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Communicators made from a part of another, or from a group. */
#include "lib/mpi/frame/frame.h"

#include <errno.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#include "lib/mpi/comm/create.h"

static int compare_offers(const void *left, const void *right)
{
	const struct kmpi_mpi_offer *one = left, *other = right;

	if (one->key != other->key)
		return one->key < other->key ? -1 : 1;
	return one->color < other->color ? -1 : 1;
}

void kmpi_mpi_side_keep_color(struct kmpi_mpi_side *side, int64_t color)
{
	int kept = 0;

	for (int rank = 0; rank < side->size; rank++) {
		if (side->offers[rank].color != color)
			continue;
		side->offers[kept] = side->offers[rank];
		/* The color has served, and now breaks ties. */
		side->offers[kept++].color = rank;
	}
	side->size = kept;
	qsort(side->offers, kept, sizeof(*side->offers), compare_offers);
}

int kmpi_mpi_comm_split(struct kmpi_mpi_comm *comm, int64_t color, int key,
			struct kmpi_mpi_comm **newcomm)
{
	struct kmpi_mpi_exchange exchange;
	struct kmpi_mpi_side local, remote;
	int error;

	*newcomm = NULL;
	kmpi_mpi_exchange_among(&exchange, comm);
	error = kmpi_mpi_exchange_run(&exchange, color, key);
	if (!error && color >= 0) {
		kmpi_mpi_exchange_sides(&exchange, &local, &remote);
		kmpi_mpi_side_keep_color(&local, color);
		kmpi_mpi_side_keep_color(&remote, color);
		if (remote.size || !kmpi_mpi_comm_is_inter(comm))
			error = kmpi_mpi_comm_assemble(local, remote, comm->group->session,
						       comm->object.errhandler, newcomm);
	}
	free(exchange.offers);
	return error;
}

int kmpi_call_comm_split(struct kmpi_mpi_comm *comm, int color, int key,
			 struct kmpi_mpi_comm **newcomm)
{
	if (color < 0 && color != MPI_UNDEFINED)
		return kmpi_mpi_error(MPI_ERR_ARG, "color is %d, which is negative", color);
	return kmpi_mpi_comm_split(comm, color, key, newcomm);
}

/* With `ranks`, also gives each member's rank in the communicator. */
static int require_subgroup(const struct kmpi_mpi_comm *comm, const struct kmpi_mpi_group *group,
			    int *ranks)
{
	for (int i = 0; i < group->size; i++) {
		int rank = kmpi_mpi_group_rank_of(comm->group, group->peers[i]);

		if (rank == MPI_UNDEFINED)
			return kmpi_mpi_error(MPI_ERR_GROUP, "rank %d of group is not in comm", i);
		if (ranks)
			ranks[i] = rank;
	}
	return MPI_SUCCESS;
}

int kmpi_call_comm_create(struct kmpi_mpi_comm *comm, struct kmpi_mpi_group *group,
			  struct kmpi_mpi_comm **newcomm)
{
	int error = require_subgroup(comm, group, NULL);

	if (error)
		return error;
	if (group->rank == MPI_UNDEFINED)
		return kmpi_mpi_comm_split(comm, MPI_UNDEFINED, 0, newcomm);
	/* Ranks of an intracommunicator may pass disjoint groups. */
	return kmpi_mpi_comm_split(comm, kmpi_mpi_comm_is_inter(comm) ? 0 : group->peers[0],
				   group->rank, newcomm);
}

static uint64_t hash_of(const void *bytes, size_t size)
{
	static const unsigned char key[crypto_shorthash_KEYBYTES];
	uint64_t hash;

	crypto_shorthash((unsigned char *)&hash, bytes, size, key);
	return hash;
}

/* A group with a dead member leaves messages behind, and its survivors may try the same tag next. */
static uint64_t tag_of_group(const struct kmpi_mpi_group *group, uint64_t tag)
{
	return tag ^
	       (hash_of(group->peers, group->size * sizeof(*group->peers)) & KMPI_MPI_TAG_NUMBER);
}

/* The group's members are these `ranks` of `channel`. */
static int create_among(struct kmpi_mpi_group *group, struct kmpi_comm *channel, const int *ranks,
			uint64_t tag, struct kmpi_mpi_errhandler *errhandler,
			struct kmpi_mpi_comm **newcomm)
{
	struct kmpi_mpi_exchange exchange = {
		.channels = { channel },
		.first_size = group->size,
		.ranks = ranks,
		.size = group->size,
		.index = group->rank,
		.tag = tag_of_group(group, tag),
	};
	struct kmpi_mpi_side local, remote;
	int error;

	*newcomm = NULL;
	if (group->rank == MPI_UNDEFINED)
		return MPI_SUCCESS;
	error = kmpi_mpi_exchange_run(&exchange, 0, 0);
	if (!error) {
		kmpi_mpi_exchange_sides(&exchange, &local, &remote);
		error = kmpi_mpi_comm_assemble(local, remote, group->session, errhandler, newcomm);
	}
	free(exchange.offers);
	return error;
}

int kmpi_call_comm_create_group(struct kmpi_mpi_comm *comm, struct kmpi_mpi_group *group, int tag,
				struct kmpi_mpi_comm **newcomm)
{
	int error = kmpi_mpi_comm_require_intra(comm);
	int *ranks;

	if (error)
		return error;
	ranks = calloc(group->size + 1, sizeof(*ranks));
	if (!ranks)
		return kmpi_mpi_errno(-ENOMEM);
	error = require_subgroup(comm, group, ranks);
	if (!error)
		error = create_among(group, comm->core, ranks,
				     kmpi_mpi_tag_for(KMPI_MPI_FOR_SUBGROUP, tag),
				     comm->object.errhandler, newcomm);
	free(ranks);
	return error;
}

int kmpi_mpi_name_tag(enum kmpi_mpi_purpose purpose, const char *name, uint64_t *tag)
{
	size_t length = strnlen(name, MPI_MAX_STRINGTAG_LEN + 1);

	if (length > MPI_MAX_STRINGTAG_LEN)
		return kmpi_mpi_error(MPI_ERR_ARG, "stringtag is longer than %d characters",
				      MPI_MAX_STRINGTAG_LEN);
	*tag = kmpi_mpi_tag_for(purpose, hash_of(name, length));
	return MPI_SUCCESS;
}

int kmpi_call_comm_create_from_group(struct kmpi_mpi_group *group, const char *stringtag,
				     struct kmpi_mpi_info *info,
				     struct kmpi_mpi_errhandler *errhandler,
				     struct kmpi_mpi_comm **newcomm)
{
	uint64_t tag = 0;
	int error = kmpi_mpi_errhandler_check(errhandler, KMPI_MPI_COMM) ?:
			    kmpi_mpi_name_tag(KMPI_MPI_FOR_NAMED_GROUP, stringtag, &tag);

	if (!error)
		error = create_among(group, kmpi_world(kmpi_mpi_context), group->peers, tag,
				     errhandler, newcomm);
	return error ? error : kmpi_mpi_comm_take_hints(newcomm, info);
}
