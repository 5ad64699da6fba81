// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Random one-sided operations, on every flavor of window and in every kind of epoch, against a
 * model. Each origin has areas of its own in the next rank's window, and uses each once an epoch.
 * The arguments are the number of epochs of each kind, and the seed.
 *
 * test: ranks=3,2,1 on=shm,tcp,mpich args=12
 * test: ranks=2 on=6.12 args=1
 */
#include "selftests/mpi/support/windows.h"

#define AREAS 4
#define AREA_INTS 90000

enum epoch {
	FENCE,
	POST_START,
	LOCK,
	LOCK_ALL,
	EPOCHS
};
enum operation {
	PUT,
	GET,
	ACCUMULATE,
	GET_ACCUMULATE,
	FETCH_AND_OP,
	COMPARE_AND_SWAP,
	OPERATIONS
};

/* `count` ints, which lie at `places` in a buffer. */
struct shape {
	MPI_Datatype type;
	int repeats;
	int places[AREA_INTS / 3];
};

static struct area {
	int model[AREA_INTS];
	int operand[AREA_INTS];
	int result[AREA_INTS];
	int expected[AREA_INTS];
	int compare;
	MPI_Request request;
} areas[AREAS];

static unsigned int seed;

static int draw(int limit)
{
	return rand_r(&seed) % limit;
}

static void draw_shape(struct shape *shape, int count)
{
	int kind = draw(4);

	for (int i = 0; i < count; i++)
		shape->places[i] = kind < 2 ? i : kind == 2 ? 2 * i : 3 * (count - 1 - i) + draw(3);
	shape->repeats = kind == 3 ? 1 : count;
	if (kind == 3)
		MPI_Type_create_indexed_block(count, 1, shape->places, MPI_INT, &shape->type);
	else
		MPI_Type_create_resized(MPI_INT, 0, kind == 2 ? 8 : 4, &shape->type);
	MPI_Type_commit(&shape->type);
}

static int apply(MPI_Op op, int old, int operand)
{
	if (op == MPI_SUM)
		return old + operand;
	if (op == MPI_MIN)
		return old < operand ? old : operand;
	if (op == MPI_BXOR)
		return old ^ operand;
	return op == MPI_REPLACE ? operand : old;
}

static MPI_Op draw_op(enum operation operation)
{
	const MPI_Op ops[] = { MPI_SUM, MPI_MIN, MPI_BXOR, MPI_REPLACE, MPI_NO_OP };

	if (operation == PUT || operation == GET)
		return operation == PUT ? MPI_REPLACE : MPI_NO_OP;
	return ops[draw(operation == ACCUMULATE ? 4 : 5)];
}

static void act_on_one(struct area *area, enum operation operation, int target, MPI_Aint start,
		       MPI_Win win)
{
	int index = draw(8), *model = &area->model[index];
	MPI_Aint place = start + index * (MPI_Aint)sizeof(int);
	MPI_Op op = draw_op(operation);

	area->operand[0] = draw(1000) - 500;
	area->expected[0] = *model;
	if (operation == FETCH_AND_OP) {
		*model = apply(op, *model, area->operand[0]);
		MPI_Fetch_and_op(area->operand, area->result, MPI_INT, target, place, op, win);
		return;
	}
	area->compare = *model + draw(2);
	if (area->compare == *model)
		*model = area->operand[0];
	MPI_Compare_and_swap(area->operand, &area->compare, area->result, MPI_INT, target, place,
			     win);
}

/* Passes the request only to the form that takes one. */
#define EITHER_FORM(plain, with_request, request, ...) \
	((request) ? with_request(__VA_ARGS__, request) : plain(__VA_ARGS__))

static void act_on_many(struct area *area, enum operation operation, int target, MPI_Aint start,
			MPI_Win win, MPI_Request *request)
{
	static struct shape near, far;
	int count = 1 + draw(draw(3) ? 1 << draw(11) : AREA_INTS / 3);
	MPI_Op op = draw_op(operation);

	draw_shape(&near, count);
	draw_shape(&far, count);
	for (int i = 0; i < count; i++) {
		int *model = &area->model[far.places[i]];

		area->operand[near.places[i]] = draw(1000) - 500;
		if (operation == GET || operation == GET_ACCUMULATE)
			area->expected[near.places[i]] = *model;
		*model = apply(op, *model, area->operand[near.places[i]]);
	}
	if (operation == PUT)
		EITHER_FORM(MPI_Put, MPI_Rput, request, area->operand, near.repeats, near.type,
			    target, start, far.repeats, far.type, win);
	else if (operation == GET)
		EITHER_FORM(MPI_Get, MPI_Rget, request, area->result, near.repeats, near.type,
			    target, start, far.repeats, far.type, win);
	else if (operation == ACCUMULATE)
		EITHER_FORM(MPI_Accumulate, MPI_Raccumulate, request, area->operand, near.repeats,
			    near.type, target, start, far.repeats, far.type, op, win);
	else
		EITHER_FORM(MPI_Get_accumulate, MPI_Rget_accumulate, request, area->operand,
			    near.repeats, near.type, area->result, near.repeats, near.type, target,
			    start, far.repeats, far.type, op, win);
	MPI_Type_free(&near.type);
	MPI_Type_free(&far.type);
}

static void check_result(const struct area *area)
{
	CHECK_OK(memcmp(area->result, area->expected, sizeof(area->result)));
}

static void act_on_areas(const struct window *window, int target, bool may_use_requests)
{
	for (int i = 0; i < AREAS; i++) {
		struct area *area = &areas[i];
		MPI_Aint start = window->starts[target] + i * (MPI_Aint)sizeof(area->model);
		enum operation operation = draw(OPERATIONS);

		area->request = MPI_REQUEST_NULL;
		if (operation >= FETCH_AND_OP)
			act_on_one(area, operation, target, start, window->win);
		else
			act_on_many(area, operation, target, start, window->win,
				    may_use_requests && draw(2) ? &area->request : NULL);
	}
	for (int i = 0; i < AREAS; i++) {
		if (areas[i].request == MPI_REQUEST_NULL)
			continue;
		/* NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker): it does not know MPI_Rput */
		MPI_Wait(&areas[i].request, MPI_STATUS_IGNORE);
		check_result(&areas[i]);
	}
}

static MPI_Group group_of(int member)
{
	MPI_Group world, group;

	MPI_Comm_group(MPI_COMM_WORLD, &world);
	MPI_Group_incl(world, 1, &member, &group);
	MPI_Group_free(&world);
	return group;
}

static void run_post_start(const struct window *window, int target)
{
	MPI_Group origins = group_of((rank + size - 1) % size), targets = group_of(target);

	MPI_Win_post(origins, 0, window->win);
	MPI_Win_start(targets, 0, window->win);
	MPI_Group_free(&origins);
	MPI_Group_free(&targets);
	act_on_areas(window, target, false);
	MPI_Win_complete(window->win);
	MPI_Win_wait(window->win);
}

static void run_epoch(const struct window *window, enum epoch epoch)
{
	int target = (rank + 1) % size;

	if (epoch == FENCE) {
		MPI_Win_fence(MPI_MODE_NOPRECEDE, window->win);
		act_on_areas(window, target, false);
		MPI_Win_fence(MPI_MODE_NOSUCCEED, window->win);
	} else if (epoch == POST_START) {
		run_post_start(window, target);
	} else if (epoch == LOCK) {
		MPI_Win_lock(draw(2) ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE, target, 0,
			     window->win);
		act_on_areas(window, target, true);
		MPI_Win_unlock(target, window->win);
	} else {
		MPI_Win_lock_all(draw(2) ? MPI_MODE_NOCHECK : 0, window->win);
		act_on_areas(window, target, true);
		MPI_Win_flush(target, window->win);
		act_on_areas(window, target, true);
		MPI_Win_unlock_all(window->win);
	}
	for (int i = 0; i < AREAS; i++)
		check_result(&areas[i]);
}

static int checksum(const int *values)
{
	unsigned int sum = 0;

	for (int i = 0; i < AREA_INTS; i++)
		sum = sum * 31 + values[i];
	return (int)sum;
}

static void check_memory(const struct window *window)
{
	int models[AREAS], expected[AREAS];

	for (int i = 0; i < AREAS; i++)
		models[i] = checksum(areas[i].model);
	MPI_Sendrecv(models, AREAS, MPI_INT, (rank + 1) % size, 0, expected, AREAS, MPI_INT,
		     (rank + size - 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	MPI_Win_sync(window->win);
	for (size_t i = 0; i < AREAS; i++)
		CHECK_EQ(checksum((int *)window->memory + i * AREA_INTS), expected[i]);
	MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
	long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 1;

	join_job(MPI_THREAD_SINGLE);
	seed = (argc > 2 ? strtoul(argv[2], NULL, 10) : 1) * MAX_RANKS + rank;
	printf("rank %d has seed %u\n", rank, seed);
	for (enum flavor flavor = 0; flavor < FLAVORS; flavor++) {
		struct window window = open_window(flavor, AREAS * sizeof(areas->model));

		memset(areas, 0, sizeof(areas));
		for (enum epoch epoch = 0; epoch < EPOCHS; epoch++) {
			for (long round = 0; round < rounds; round++)
				run_epoch(&window, epoch);
			check_memory(&window);
		}
		close_window(&window);
	}
	return MPI_Finalize();
}
