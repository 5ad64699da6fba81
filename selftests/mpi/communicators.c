// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Groups, and every way to make a communicator.
 *
 * test: ranks=5,2,1 on=shm,tcp,mpich
 */
#include <pthread.h>

#include "selftests/mpi/support/objects.h"

#define THREADS 3

static MPI_Group world;

static void check_members(MPI_Group group, int count, const int *expected)
{
	int found;

	CHECK_OK(MPI_Group_size(group, &found));
	CHECK_EQ(found, count);
	for (int i = 0; i < count; i++) {
		CHECK_OK(MPI_Group_translate_ranks(group, 1, &i, world, &found));
		CHECK_EQ(found, expected[i]);
		CHECK_OK(MPI_Group_translate_ranks(world, 1, &expected[i], group, &found));
		CHECK_EQ(found, i);
	}
	CHECK_OK(MPI_Group_free(&group));
}

static void groups_keep_the_standards_order(void)
{
	MPI_Group one, other, made;

	CHECK_OK(MPI_Group_incl(world, 3, (int[]){ 3, 0, 4 }, &one));
	CHECK_OK(MPI_Group_range_incl(world, 1, (int[][3]){ { 4, 0, -2 } }, &other));

	CHECK_OK(MPI_Group_union(one, other, &made));
	check_members(made, 4, (int[]){ 3, 0, 4, 2 });
	CHECK_OK(MPI_Group_intersection(other, one, &made));
	check_members(made, 2, (int[]){ 4, 0 });
	CHECK_OK(MPI_Group_difference(one, other, &made));
	check_members(made, 1, (int[]){ 3 });
	CHECK_OK(MPI_Group_range_excl(world, 1, (int[][3]){ { 1, 4, 2 } }, &made));
	check_members(made, 3, (int[]){ 0, 2, 4 });
	CHECK_OK(MPI_Group_difference(one, world, &made));
	CHECK(made == MPI_GROUP_EMPTY);
	check_members(one, 3, (int[]){ 3, 0, 4 });
	check_members(other, 3, (int[]){ 4, 2, 0 });
}

static int comparison(MPI_Comm one, MPI_Comm other)
{
	int result = -1;

	CHECK_OK(MPI_Comm_compare(one, other, &result));
	return result;
}

static void dup_has_its_own_messages(void)
{
	int next = (rank + 1) % size, first = 1, second = 2, got;
	MPI_Request sends[2];
	MPI_Comm copy;

	CHECK_OK(MPI_Comm_dup(MPI_COMM_WORLD, &copy));
	MPI_Isend(&first, 1, MPI_INT, next, 0, MPI_COMM_WORLD, &sends[0]);
	MPI_Isend(&second, 1, MPI_INT, next, 0, copy, &sends[1]);

	CHECK_OK(MPI_Recv(&got, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, copy, MPI_STATUS_IGNORE));
	CHECK_EQ(got, second);
	CHECK_OK(MPI_Recv(&got, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
	CHECK_EQ(got, first);
	CHECK_EQ(comparison(copy, MPI_COMM_WORLD), MPI_CONGRUENT);
	MPI_Waitall(2, sends, MPI_STATUSES_IGNORE);
	CHECK_OK(MPI_Comm_disconnect(&copy));
	CHECK(copy == MPI_COMM_NULL);
}

/* Every rank draws all of the colors and keys, and so knows the answer. */
static void split_orders_by_key_then_rank(unsigned int seed)
{
	int colors[size], keys[size], before = 0, members = 0, sum = 0;
	MPI_Comm part;

	for (int i = 0; i < size; i++) {
		colors[i] = rand_r(&seed) % 4 ? rand_r(&seed) % 2 : MPI_UNDEFINED;
		keys[i] = rand_r(&seed) % 3 - 1;
	}
	for (int i = 0; i < size; i++) {
		if (colors[i] != colors[rank])
			continue;
		before += keys[i] < keys[rank] || (keys[i] == keys[rank] && i < rank);
		members++;
		sum += i;
	}

	CHECK_OK(MPI_Comm_split(MPI_COMM_WORLD, colors[rank], keys[rank], &part));

	CHECK_EQ(part == MPI_COMM_NULL, colors[rank] == MPI_UNDEFINED);
	if (part == MPI_COMM_NULL)
		return;
	CHECK_EQ(rank_in(part), before);
	CHECK_EQ(size_of(part), members);
	CHECK_EQ(sum_over(part, rank), sum);
	CHECK_OK(MPI_Comm_free(&part));
}

static void create_follows_the_group(void)
{
	MPI_Comm made[3];
	MPI_Group backwards;

	CHECK_OK(MPI_Group_range_incl(world, 1, (int[][3]){ { size - 1, 0, -2 } }, &backwards));

	CHECK_OK(MPI_Comm_create(MPI_COMM_WORLD, backwards, &made[0]));
	CHECK_OK(MPI_Comm_create_group(MPI_COMM_WORLD, backwards, 7, &made[1]));
	CHECK_OK(MPI_Comm_create_from_group(backwards, "test", MPI_INFO_NULL, MPI_ERRORS_RETURN,
					    &made[2]));

	for (int i = 0; i < 3; i++) {
		CHECK_EQ(made[i] == MPI_COMM_NULL, (size - 1 - rank) % 2);
		if (made[i] == MPI_COMM_NULL)
			continue;
		CHECK_EQ(rank_in(made[i]), (size - 1 - rank) / 2);
		CHECK_EQ(sum_over(made[i], 1), (size + 1) / 2);
		CHECK_OK(MPI_Comm_free(&made[i]));
	}
	CHECK_OK(MPI_Group_free(&backwards));
}

static void idups_finish_in_any_order_after_the_parent_is_freed(void)
{
	MPI_Request requests[2];
	MPI_Comm parent, copies[2];

	CHECK_OK(MPI_Comm_dup(MPI_COMM_WORLD, &parent));
	for (int i = 0; i < 2; i++)
		CHECK_OK(MPI_Comm_idup(parent, &copies[i], &requests[i]));
	CHECK_OK(MPI_Comm_free(&parent));

	/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it does not know MPI_Comm_idup */
	CHECK_OK(MPI_Wait(&requests[rank % 2], MPI_STATUS_IGNORE));
	CHECK_OK(MPI_Wait(&requests[1 - rank % 2], MPI_STATUS_IGNORE));
	/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

	for (int i = 0; i < 2; i++) {
		CHECK_EQ(sum_over(copies[i], i + 1), (i + 1) * size);
		CHECK_OK(MPI_Comm_free(&copies[i]));
	}
}

/* The even ranks face the odd ones. */
static void check_intercomm(MPI_Comm inter)
{
	int odd = rank % 2, others = (size + odd) / 2, found;
	MPI_Comm copy, merged, leaders;

	CHECK_OK(MPI_Comm_dup(inter, &copy));
	CHECK_OK(MPI_Intercomm_merge(copy, !odd, &merged));
	CHECK_OK(MPI_Comm_split(inter, rank < 2 ? 0 : 1 + odd, 0, &leaders));

	CHECK_OK(MPI_Comm_remote_size(copy, &found));
	CHECK_EQ(found, others);
	CHECK_EQ(sum_over(copy, 1), others);
	CHECK_EQ(rank_in(merged), rank / 2 + (odd ? 0 : others));
	CHECK_EQ(comparison(merged, MPI_COMM_WORLD), MPI_SIMILAR);
	CHECK_EQ(leaders == MPI_COMM_NULL, rank >= 2);
	if (rank < 2) {
		CHECK_EQ(sum_over(leaders, rank), 1 - rank);
		CHECK_OK(MPI_Comm_free(&leaders));
	}
	CHECK_OK(MPI_Comm_free(&merged));
	CHECK_OK(MPI_Comm_free(&copy));
	CHECK_OK(MPI_Comm_free(&inter));
}

static void intercomms_join_two_groups(void)
{
	MPI_Group own, other;
	MPI_Comm half, inter;

	CHECK_OK(MPI_Comm_split(MPI_COMM_WORLD, rank % 2, 0, &half));
	CHECK_OK(MPI_Comm_group(half, &own));
	CHECK_OK(MPI_Group_difference(world, own, &other));

	CHECK_OK(MPI_Intercomm_create(half, 0, rank < 2 ? MPI_COMM_WORLD : MPI_COMM_NULL,
				      1 - rank % 2, 3, &inter));
	check_intercomm(inter);
	CHECK_OK(MPI_Intercomm_create_from_groups(own, 0, other, 0, "halves", MPI_INFO_NULL,
						  MPI_ERRORS_RETURN, &inter));
	check_intercomm(inter);
	CHECK_CLASS(MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, size, 3, &inter), MPI_ERR_RANK);

	CHECK_OK(MPI_Comm_free(&half));
	CHECK_OK(MPI_Group_free(&own));
	CHECK_OK(MPI_Group_free(&other));
}

static void shared_memory_is_a_hardware_resource(void)
{
	MPI_Comm node, guided;
	MPI_Info info;

	MPI_Info_create(&info);
	MPI_Info_set(info, "mpi_hw_resource_type", " MPI_Shared_Memory ");

	CHECK_OK(
		MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node));
	CHECK_OK(MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_HW_GUIDED, 0, info, &guided));

	CHECK_EQ(comparison(node, guided), MPI_CONGRUENT);
	CHECK_OK(MPI_Comm_free(&node));
	CHECK_OK(MPI_Comm_free(&guided));
	MPI_Info_free(&info);
}

static void *replace_repeatedly(void *argument)
{
	MPI_Comm *comm = argument, next;

	for (int i = 0; i < 5; i++) {
		CHECK_OK(MPI_Comm_split(*comm, 0, -rank_in(*comm), &next));
		CHECK_OK(MPI_Comm_free(comm));
		*comm = next;
	}
	CHECK_EQ(rank_in(*comm), size - 1 - rank);
	CHECK_EQ(sum_over(*comm, 1), size);
	CHECK_OK(MPI_Comm_free(comm));
	return NULL;
}

static void threads_create_at_once(void)
{
	pthread_t threads[THREADS];
	MPI_Comm comms[THREADS];

	for (int i = 0; i < THREADS; i++) {
		CHECK_OK(MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]));
		CHECK_OK(pthread_create(&threads[i], NULL, replace_repeatedly, &comms[i]));
	}
	for (int i = 0; i < THREADS; i++)
		CHECK_OK(pthread_join(threads[i], NULL));
}

static void bad_arguments_are_refused(void)
{
	MPI_Comm comm = MPI_COMM_WORLD;
	MPI_Group group;
	int found;

	CHECK_CLASS(MPI_Group_incl(world, 2, (int[]){ 0, 0 }, &group), MPI_ERR_RANK);
	CHECK_CLASS(MPI_Group_excl(world, 1, &size, &group), MPI_ERR_RANK);
	CHECK_CLASS(MPI_Group_range_incl(world, 1, (int[][3]){ { 0, 0, 0 } }, &group), MPI_ERR_ARG);
	CHECK_CLASS(MPI_Comm_free(&comm), MPI_ERR_COMM);
	CHECK_CLASS(MPI_Comm_split(MPI_COMM_WORLD, -5, 0, &comm), MPI_ERR_ARG);
	CHECK_CLASS(MPI_Comm_remote_size(MPI_COMM_WORLD, &found), MPI_ERR_COMM);
	if (size > 1)
		CHECK_CLASS(MPI_Comm_create(MPI_COMM_SELF, world, &comm), MPI_ERR_GROUP);
}

int main(void)
{
	join_job(MPI_THREAD_MULTIPLE);
	return_errors();
	CHECK_OK(MPI_Comm_group(MPI_COMM_WORLD, &world));
	if (size == 5)
		groups_keep_the_standards_order();
	dup_has_its_own_messages();
	for (unsigned int seed = 1; seed <= 8; seed++)
		split_orders_by_key_then_rank(seed);
	create_follows_the_group();
	idups_finish_in_any_order_after_the_parent_is_freed();
	if (size > 1)
		intercomms_join_two_groups();
	shared_memory_is_a_hardware_resource();
	threads_create_at_once();
	bad_arguments_are_refused();
	CHECK_OK(MPI_Group_free(&world));
	return MPI_Finalize();
}
