// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Groups, and the calls that make one from others. */
#include "lib/mpi/frame/frame.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lib/mpi/comm/group.h"

static struct kmpi_mpi_group empty_group = { .rank = MPI_UNDEFINED };

__attribute__((constructor)) static void predefine_empty_group(void)
{
	kmpi_mpi_object_predefine(&empty_group.object, KMPI_MPI_GROUP,
				  KMPI_MPI_NUMBER(MPI_GROUP_EMPTY));
}

static void destroy_group(struct kmpi_mpi_object *object)
{
	struct kmpi_mpi_group *group = (struct kmpi_mpi_group *)object;

	free(group->by_peer);
	free(group);
}

static int compare_by_peer(const void *one, const void *other, void *argument)
{
	const int *peers = argument;

	return peers[*(const int *)one] - peers[*(const int *)other];
}

static bool ascends(const int *values, int count)
{
	for (int i = 1; i < count; i++)
		if (values[i] < values[i - 1])
			return false;
	return true;
}

static int index_by_peer(struct kmpi_mpi_group *group)
{
	if (ascends(group->peers, group->size))
		return MPI_SUCCESS;
	group->by_peer = calloc(group->size, sizeof(*group->by_peer));
	if (!group->by_peer)
		return kmpi_mpi_errno(-ENOMEM);
	for (int rank = 0; rank < group->size; rank++)
		group->by_peer[rank] = rank;
	qsort_r(group->by_peer, group->size, sizeof(int), compare_by_peer, group->peers);
	return MPI_SUCCESS;
}

int kmpi_mpi_group_create(uint32_t session, const int *peers, int size,
			  struct kmpi_mpi_group **group)
{
	struct kmpi_mpi_group *made;
	int error;

	if (!size) {
		*group = &empty_group;
		return MPI_SUCCESS;
	}
	made = calloc(1, sizeof(*made) + size * sizeof(*peers));
	if (!made)
		return kmpi_mpi_errno(-ENOMEM);
	made->session = session;
	made->size = size;
	memcpy(made->peers, peers, size * sizeof(*peers));
	error = index_by_peer(made);
	if (!error)
		error = kmpi_mpi_object_init(&made->object, KMPI_MPI_GROUP, destroy_group);
	if (error) {
		destroy_group(&made->object);
		return error;
	}
	made->rank = kmpi_mpi_group_rank_of(made, kmpi_comm_rank(kmpi_world(kmpi_mpi_context)));
	*group = made;
	return MPI_SUCCESS;
}

int kmpi_mpi_group_of_range(uint32_t session, int first_peer, int size,
			    struct kmpi_mpi_group **group)
{
	int *peers = calloc(size, sizeof(*peers));
	int error;

	if (!peers)
		return kmpi_mpi_errno(-ENOMEM);
	for (int rank = 0; rank < size; rank++)
		peers[rank] = first_peer + rank;
	error = kmpi_mpi_group_create(session, peers, size, group);
	free(peers);
	return error;
}

struct kmpi_mpi_session *kmpi_mpi_group_session(const struct kmpi_mpi_group *group)
{
	return kmpi_mpi_object_find(KMPI_MPI_SESSION, group->session);
}

int kmpi_mpi_group_rank_of(const struct kmpi_mpi_group *group, int peer)
{
	int low = 0, high = group->size;

	if (peer < group->size && group->peers[peer] == peer)
		return peer;
	while (low < high) {
		int middle = low + (high - low) / 2;
		int rank = group->by_peer ? group->by_peer[middle] : middle;

		if (group->peers[rank] == peer)
			return rank;
		if (group->peers[rank] < peer)
			low = middle + 1;
		else
			high = middle;
	}
	return MPI_UNDEFINED;
}

static bool contains(const struct kmpi_mpi_group *group, int peer)
{
	return kmpi_mpi_group_rank_of(group, peer) != MPI_UNDEFINED;
}

int kmpi_mpi_group_compare(const struct kmpi_mpi_group *one, const struct kmpi_mpi_group *other)
{
	if (one->size != other->size)
		return MPI_UNEQUAL;
	if (one == other || !memcmp(one->peers, other->peers, one->size * sizeof(int)))
		return MPI_IDENT;
	for (int rank = 0; rank < one->size; rank++)
		if (!contains(other, one->peers[rank]))
			return MPI_UNEQUAL;
	return MPI_SIMILAR;
}

int kmpi_call_group_size(struct kmpi_mpi_group *group, int *size)
{
	*size = group->size;
	return MPI_SUCCESS;
}

int kmpi_call_group_rank(struct kmpi_mpi_group *group, int *rank)
{
	*rank = group->rank;
	return MPI_SUCCESS;
}

int kmpi_call_group_compare(struct kmpi_mpi_group *group1, struct kmpi_mpi_group *group2,
			    int *result)
{
	*result = kmpi_mpi_group_compare(group1, group2);
	return MPI_SUCCESS;
}

int kmpi_call_group_free(struct kmpi_mpi_group **group)
{
	kmpi_mpi_object_release(&(*group)->object);
	*group = NULL;
	return MPI_SUCCESS;
}

static int check_length(int n)
{
	return n < 0 ? kmpi_mpi_error(MPI_ERR_ARG, "n is %d, which is negative", n) : MPI_SUCCESS;
}

static int check_rank(const struct kmpi_mpi_group *group, long rank)
{
	if (rank < 0 || rank >= group->size)
		return kmpi_mpi_error(MPI_ERR_RANK, "rank %ld is not in a group of %d", rank,
				      group->size);
	return MPI_SUCCESS;
}

int kmpi_call_group_translate_ranks(struct kmpi_mpi_group *group1, int n, const int ranks1[],
				    struct kmpi_mpi_group *group2, int ranks2[])
{
	int error = check_length(n);

	for (int i = 0; i < n && !error; i++) {
		if (ranks1[i] == MPI_PROC_NULL) {
			ranks2[i] = MPI_PROC_NULL;
			continue;
		}
		error = check_rank(group1, ranks1[i]);
		if (!error)
			ranks2[i] = kmpi_mpi_group_rank_of(group2, group1->peers[ranks1[i]]);
	}
	return error;
}

/* All of `head`, then the members of `source` that are in `filter`, or else those that are not. */
static int combine(const struct kmpi_mpi_group *head, const struct kmpi_mpi_group *source,
		   const struct kmpi_mpi_group *filter, bool in_filter,
		   struct kmpi_mpi_group **newgroup)
{
	int *peers = calloc((size_t)head->size + source->size + 1, sizeof(*peers));
	int size = head->size, error;

	if (!peers)
		return kmpi_mpi_errno(-ENOMEM);
	memcpy(peers, head->peers, size * sizeof(*peers));
	for (int rank = 0; rank < source->size; rank++)
		if (contains(filter, source->peers[rank]) == in_filter)
			peers[size++] = source->peers[rank];
	error = kmpi_mpi_group_create(head->session ?: source->session, peers, size, newgroup);
	free(peers);
	return error;
}

int kmpi_call_group_union(struct kmpi_mpi_group *group1, struct kmpi_mpi_group *group2,
			  struct kmpi_mpi_group **newgroup)
{
	return combine(group1, group2, group1, false, newgroup);
}

int kmpi_call_group_intersection(struct kmpi_mpi_group *group1, struct kmpi_mpi_group *group2,
				 struct kmpi_mpi_group **newgroup)
{
	return combine(&empty_group, group1, group2, true, newgroup);
}

int kmpi_call_group_difference(struct kmpi_mpi_group *group1, struct kmpi_mpi_group *group2,
			       struct kmpi_mpi_group **newgroup)
{
	return combine(&empty_group, group1, group2, false, newgroup);
}

/* The members of a group that a call names, in the order that it names them. */
struct selection {
	const struct kmpi_mpi_group *group;
	int *peers;
	int size;
	bool *is_named; /* by rank */
};

static int select_rank(struct selection *selection, long rank)
{
	int error = check_rank(selection->group, rank);

	if (error)
		return error;
	if (selection->is_named[rank])
		return kmpi_mpi_error(MPI_ERR_RANK, "rank %ld is named twice", rank);
	selection->is_named[rank] = true;
	selection->peers[selection->size++] = selection->group->peers[rank];
	return MPI_SUCCESS;
}

static int select_range(struct selection *selection, const int range[3])
{
	long first = range[0], last = range[1], stride = range[2];
	int error = MPI_SUCCESS;

	if (!stride || (stride > 0 ? first > last : first < last))
		return kmpi_mpi_error(MPI_ERR_ARG, "a stride of %ld does not lead from %ld to %ld",
				      stride, first, last);
	for (long step = 0; step <= (last - first) / stride && !error; step++)
		error = select_rank(selection, first + step * stride);
	return error;
}

static void invert(struct selection *selection)
{
	selection->size = 0;
	for (int rank = 0; rank < selection->group->size; rank++)
		if (!selection->is_named[rank])
			selection->peers[selection->size++] = selection->group->peers[rank];
}

/* Takes `n` of either `ranks` or `ranges`. */
static int make_subgroup(const struct kmpi_mpi_group *group, int n, const int *ranks,
			 int ranges[][3], bool excludes, struct kmpi_mpi_group **newgroup)
{
	struct selection selection = { .group = group };
	int error = check_length(n);

	if (n > 0 && !ranks && !ranges)
		return kmpi_mpi_error(MPI_ERR_ARG, "the list of ranks is null");
	selection.peers = calloc(group->size + 1, sizeof(int) + sizeof(bool));
	if (!selection.peers)
		return kmpi_mpi_errno(-ENOMEM);
	selection.is_named = (bool *)(selection.peers + group->size);
	for (int i = 0; i < n && !error; i++)
		error = ranks ? select_rank(&selection, ranks[i]) :
				select_range(&selection, ranges[i]);
	if (excludes)
		invert(&selection);
	if (!error)
		error = kmpi_mpi_group_create(group->session, selection.peers, selection.size,
					      newgroup);
	free(selection.peers);
	return error;
}

int kmpi_call_group_incl(struct kmpi_mpi_group *group, int n, const int ranks[],
			 struct kmpi_mpi_group **newgroup)
{
	return make_subgroup(group, n, ranks, NULL, false, newgroup);
}

int kmpi_call_group_excl(struct kmpi_mpi_group *group, int n, const int ranks[],
			 struct kmpi_mpi_group **newgroup)
{
	return make_subgroup(group, n, ranks, NULL, true, newgroup);
}

int kmpi_call_group_range_incl(struct kmpi_mpi_group *group, int n, int ranges[][3],
			       struct kmpi_mpi_group **newgroup)
{
	return make_subgroup(group, n, NULL, ranges, false, newgroup);
}

int kmpi_call_group_range_excl(struct kmpi_mpi_group *group, int n, int ranges[][3],
			       struct kmpi_mpi_group **newgroup)
{
	return make_subgroup(group, n, NULL, ranges, true, newgroup);
}
