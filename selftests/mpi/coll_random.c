// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Random collectives against a plain model: every kind and form, on intra- and intercommunicators,
 * with gaps in the datatypes and between the blocks. Arguments: rounds, longest block, seed.
 *
 * test: ranks=1,2,3,7 on=shm,mpich timeout=180 args="500 90000"
 * test: ranks=11 on=shm,tcp timeout=180 args="200 30000"
 * test: ranks=3 on=tcp timeout=180 args="200 400000"
 * test: ranks=5 on=guest args="60 10000"
 * test: ranks=2,5 on=shm timeout=180 TEST_PROCESSORS=1 args="200 90000 2"
 * test: ranks=3,7 on=shm timeout=180 TEST_PROCESSORS=8 args="300 90000 3"
 * links: selftests/mpi/support/processors.c
 */
#include <mpi.h>
#include <stdint.h>

#include "selftests/check.h"

#define MAX_RANKS 128
#define AT_ONCE 4
#define GAP 0xa5a5a5a5U

enum kind {
	BARRIER,
	BCAST,
	GATHER,
	SCATTER,
	ALLGATHER,
	ALLTOALL,
	REDUCE,
	ALLREDUCE,
	REDUCE_SCATTER,
	SCAN,
	EXSCAN,
	KINDS
};
enum form {
	BLOCKING,
	NONBLOCKING,
	PERSISTENT,
	FORMS
};

/* An element is the map x -> scale * x + shift, so that composing them does not commute. */
struct element {
	uint32_t scale, shift;
};

/* Where an element's two words lie, in words. */
static struct shape {
	int scale, shift, extent;
	MPI_Datatype type;
} shapes[] = {
	{ 0, 1, .extent = 2 }, { 2, 3, .extent = 2 }, { 3, 1, .extent = 5 }, { 0, 1, .extent = 3 }
};

#define SHAPES (int)(sizeof(shapes) / sizeof(*shapes))

struct buffer {
	const struct shape *shape;
	int counts[MAX_RANKS], displacements[MAX_RANKS], byte_displacements[MAX_RANKS];
	MPI_Datatype types[MAX_RANKS];
	size_t words;
	uint32_t *memory;
};

struct trial {
	int number;
	enum kind kind;
	enum form form;
	bool is_irregular, has_types, in_place, is_inter;
	MPI_Comm comm;
	MPI_Op op;
	int rank, size, peers;
	int root; /* as this rank passes it */
	bool is_root, is_member;
	int count;
	uint32_t salt;
	struct buffer send, receive;
	MPI_Request request;
};

static uint64_t seed = 1, state;
static int longest = 1000, world_rank;
static MPI_Op compose_op, add_op;
static MPI_Comm comms[4];
static int comm_count;

static uint32_t mix(uint64_t value)
{
	value = (value ^ value >> 31) * UINT64_C(0x9e3779b97f4a7c15);
	return (uint32_t)((value ^ value >> 29) * UINT64_C(0xbf58476d1ce4e5b9) >> 32);
}

/* Every rank draws the same numbers. */
static int draw(int limit)
{
	return (int)(mix(++state + (seed << 32)) % (uint32_t)limit);
}

static struct element combined(MPI_Op op, struct element left, struct element right)
{
	if (op == compose_op)
		return (struct element){ left.scale * right.scale,
					 left.shift * right.scale + right.shift };
	return (struct element){ left.scale + right.scale, left.shift + right.shift };
}

static struct element load(const struct shape *shape, const uint32_t *memory, size_t index)
{
	memory += index * shape->extent;
	return (struct element){ memory[shape->scale], memory[shape->shift] };
}

static void store(const struct shape *shape, uint32_t *memory, size_t index, struct element value)
{
	memory[index * shape->extent + shape->scale] = value.scale;
	memory[index * shape->extent + shape->shift] = value.shift;
}

static void apply(MPI_Op op, const void *in, void *inout, int count, MPI_Datatype type)
{
	const struct shape *shape = shapes;

	while (shape->type != type)
		shape++;
	for (int i = 0; i < count; i++)
		store(shape, inout, i, combined(op, load(shape, in, i), load(shape, inout, i)));
}

static void compose(void *in, void *inout, int *count, MPI_Datatype *type)
{
	apply(compose_op, in, inout, *count, *type);
}

static void add(void *in, void *inout, int *count, MPI_Datatype *type)
{
	apply(add_op, in, inout, *count, *type);
}

static bool reduces(const struct trial *trial)
{
	return trial->kind >= REDUCE;
}

static struct element value_of(const struct trial *trial, int source, int target, int index)
{
	uint32_t base = (trial->salt + source * 977U + target * 7919U + index) * 2654435761U;

	return (struct element){ base | 1, base >> 7 };
}

/* Symmetric, as an alltoall in place requires. */
static int count_between(const struct trial *trial, int one, int other)
{
	uint32_t number = mix((uint64_t)trial->number << 32 | (one + 1U) * (other + 1U));

	if (!trial->is_irregular)
		return trial->count;
	return number % 4 ? (int)(number / 4 % (trial->count + 1U)) : 0;
}

static int block_count(const struct trial *trial, int source, int target)
{
	if (trial->kind == ALLTOALL)
		return count_between(trial, source, target);
	return count_between(
		trial, trial->kind == GATHER || trial->kind == ALLGATHER ? source : target, 0);
}

/* Irregular blocks lie in reverse order with room between them, except in a reduction. */
static void allocate(const struct trial *trial, struct buffer *buffer, int blocks)
{
	bool is_scattered = trial->is_irregular && !reduces(trial) && blocks > 1;
	int end = 0;

	for (int i = 0; i < blocks; i++) {
		int block = is_scattered ? blocks - 1 - i : i;

		buffer->displacements[block] = end;
		buffer->byte_displacements[block] = end * buffer->shape->extent * 4;
		buffer->types[block] = buffer->shape->type;
		end += buffer->counts[block] + is_scattered;
	}
	buffer->words = (size_t)(end + 2) * buffer->shape->extent;
	buffer->memory = malloc(buffer->words * sizeof(uint32_t));
	CHECK(buffer->memory);
}

static int blocks_sent(const struct trial *trial)
{
	if (trial->kind == REDUCE_SCATTER)
		return trial->size;
	return trial->kind == ALLTOALL || trial->kind == SCATTER ? trial->peers : 1;
}

static int blocks_received(const struct trial *trial)
{
	return trial->kind == ALLTOALL || trial->kind == GATHER || trial->kind == ALLGATHER ?
		       trial->peers :
		       1;
}

/* On an intercommunicator, both groups must scatter the same total. */
static int scattered_count(const struct trial *trial, int rank)
{
	if (!trial->is_inter)
		return count_between(trial, rank, 0);
	return trial->count / 8 * trial->peers + (trial->is_irregular && rank == 0);
}

static void allocate_buffers(struct trial *trial)
{
	bool scatters = trial->kind == REDUCE_SCATTER;

	for (int i = 0; i < blocks_sent(trial); i++)
		trial->send.counts[i] =
			scatters ? scattered_count(trial, i) : block_count(trial, trial->rank, i);
	for (int i = 0; i < blocks_received(trial); i++)
		trial->receive.counts[i] = scatters ? scattered_count(trial, trial->rank) :
						      block_count(trial, i, trial->rank);
	allocate(trial, &trial->send, blocks_sent(trial));
	allocate(trial, &trial->receive, blocks_received(trial));
}

static void draw_root(struct trial *trial)
{
	int number = draw(MAX_RANKS * MAX_RANKS);
	bool is_rooted = trial->kind == BCAST || trial->kind == GATHER || trial->kind == SCATTER ||
			 trial->kind == REDUCE;

	trial->root = number % trial->peers;
	trial->is_root = !is_rooted || (!trial->is_inter && trial->root == trial->rank);
	trial->is_member = true;
	if (is_rooted && trial->is_inter && (world_rank % 3 == 0) == (number / MAX_RANKS % 2)) {
		trial->is_root = number % trial->size == trial->rank;
		trial->is_member = false;
		trial->root = trial->is_root ? MPI_ROOT : MPI_PROC_NULL;
	}
}

static int draw_count(void)
{
	int limit = longest;

	for (int halvings = draw(18); halvings > 0 && limit > 2; halvings--)
		limit /= 2;
	return draw(limit + 1);
}

static void draw_trial(struct trial *trial, int number)
{
	int is_inter;

	*trial = (struct trial){ .number = number, .comm = comms[draw(comm_count)] };
	CHECK_OK(MPI_Comm_rank(trial->comm, &trial->rank));
	CHECK_OK(MPI_Comm_size(trial->comm, &trial->size));
	CHECK_OK(MPI_Comm_test_inter(trial->comm, &is_inter));
	trial->is_inter = is_inter;
	trial->peers = trial->size;
	if (is_inter)
		CHECK_OK(MPI_Comm_remote_size(trial->comm, &trial->peers));
	trial->kind = draw(is_inter ? SCAN : KINDS);
	trial->form = draw(2) ? BLOCKING : NONBLOCKING + draw(2);
	trial->is_irregular = draw(2) && ((trial->kind >= GATHER && trial->kind <= ALLTOALL) ||
					  trial->kind == REDUCE_SCATTER);
	trial->has_types = draw(2);
	trial->op = (MPI_Op[]){ MPI_SUM, add_op, compose_op }[draw(3)];
	trial->count = draw_count();
	draw_root(trial);
	trial->in_place = draw(3) == 0 && !is_inter && trial->is_root && trial->kind > BCAST;
	trial->send.shape = &shapes[draw(2) ? draw(SHAPES) : 0];
	trial->receive.shape = &shapes[(draw(SHAPES) + world_rank) % SHAPES];
	if (reduces(trial))
		trial->receive.shape = trial->send.shape;
	allocate_buffers(trial);
}

static void fill_block(const struct trial *trial, const struct buffer *buffer, int block,
		       int source, int target)
{
	for (int i = 0; i < buffer->counts[block]; i++) {
		int place = buffer->displacements[block] + i;

		store(buffer->shape, buffer->memory, place,
		      reduces(trial) ? value_of(trial, source, 0, place) :
				       value_of(trial, source, target, i));
	}
}

/* A reduce-scatter in place has its input and its result in the longer buffer. */
static struct buffer *result_buffer(struct trial *trial)
{
	return trial->in_place && trial->kind == REDUCE_SCATTER ? &trial->send : &trial->receive;
}

static void fill(struct trial *trial)
{
	trial->salt = mix(trial->salt + trial->number);
	memset(trial->send.memory, GAP & 0xff, trial->send.words * sizeof(uint32_t));
	memset(trial->receive.memory, GAP & 0xff, trial->receive.words * sizeof(uint32_t));
	for (int i = 0; i < blocks_sent(trial); i++)
		fill_block(trial, &trial->send, i, trial->kind == SCATTER ? 0 : trial->rank, i);
	if (trial->kind == BCAST && trial->is_root)
		fill_block(trial, &trial->receive, 0, 0, 0);
	if (!trial->in_place || trial->kind == SCATTER || trial->kind == REDUCE_SCATTER)
		return;
	if (trial->kind != ALLTOALL)
		fill_block(trial, &trial->receive, reduces(trial) ? 0 : trial->rank, trial->rank,
			   0);
	for (int i = 0; trial->kind == ALLTOALL && i < trial->peers; i++)
		fill_block(trial, &trial->receive, i, trial->rank, i);
}

static struct element expected(const struct trial *trial, int block, int index)
{
	int sources = trial->kind >= SCAN ? trial->rank + (trial->kind == SCAN) : trial->peers;
	struct element result;

	if (!reduces(trial))
		return value_of(trial, block,
				trial->kind == ALLTOALL || trial->kind == SCATTER ? trial->rank : 0,
				index);
	if (trial->kind == REDUCE_SCATTER)
		index += trial->send.displacements[trial->rank];
	result = value_of(trial, 0, 0, index);
	for (int source = 1; source < sources; source++)
		result = combined(trial->op, result, value_of(trial, source, 0, index));
	return result;
}

static bool gets_result(const struct trial *trial)
{
	switch (trial->kind) {
	case BARRIER:
		return false;
	case BCAST:
		return trial->is_root || trial->is_member;
	case SCATTER:
		return trial->is_member && !trial->in_place;
	case EXSCAN:
		return trial->rank > 0;
	default:
		return trial->is_root;
	}
}

static void fail(const struct trial *trial, const char *what, size_t block, size_t index)
{
	check_fail(
		__FILE__, __LINE__,
		"%s %zu, %zu: seed %llu, trial %d, kind %d, form %d, count %d, irregular %d, in place %d, inter %d, size %d",
		what, block, index, (unsigned long long)seed, trial->number, trial->kind,
		trial->form, trial->count, trial->is_irregular, trial->in_place, trial->is_inter,
		trial->size);
}

/* Wipes each element that it has checked, after which only gaps may be left. */
static void verify(struct trial *trial)
{
	const struct buffer *layout = &trial->receive;
	uint32_t *memory = result_buffer(trial)->memory;

	for (int block = 0; gets_result(trial) && block < blocks_received(trial); block++) {
		for (int i = 0; i < layout->counts[block]; i++) {
			int place = layout->displacements[block] + i;
			struct element found = load(layout->shape, memory, place),
				       wanted = expected(trial, block, i);

			if (found.scale != wanted.scale || found.shift != wanted.shift)
				fail(trial, "wrong element", block, i);
			store(layout->shape, memory, place, (struct element){ GAP, GAP });
		}
	}
	if (trial->in_place && trial->kind == EXSCAN && trial->rank == 0)
		return;
	for (size_t word = 0; word < layout->words; word++) {
		if (layout->memory[word] != GAP)
			fail(trial, "stray write", 0, word);
	}
}

#define CALL(name, iname, ...)                                            \
	(t->form == BLOCKING	? MPI_##name(__VA_ARGS__) :               \
	 t->form == NONBLOCKING ? MPI_##iname(__VA_ARGS__, &t->request) : \
				  MPI_##name##_init(__VA_ARGS__, MPI_INFO_NULL, &t->request))
#define ONE(buffer) (buffer)->counts[0], (buffer)->shape->type
#define MANY(buffer) (buffer)->counts, (buffer)->displacements, (buffer)->shape->type
#define TYPED(buffer) (buffer)->counts, (buffer)->byte_displacements, (buffer)->types

static int call_regular(struct trial *t, void *from, void *to)
{
	const struct buffer *s = &t->send, *r = &t->receive;

	switch (t->kind) {
	case BARRIER:
		return CALL(Barrier, Ibarrier, t->comm);
	case BCAST:
		return CALL(Bcast, Ibcast, to, ONE(r), t->root, t->comm);
	case GATHER:
		return CALL(Gather, Igather, from, ONE(s), to, ONE(r), t->root, t->comm);
	case SCATTER:
		return CALL(Scatter, Iscatter, from, ONE(s), to, ONE(r), t->root, t->comm);
	case ALLGATHER:
		return CALL(Allgather, Iallgather, from, ONE(s), to, ONE(r), t->comm);
	default:
		return CALL(Alltoall, Ialltoall, from, ONE(s), to, ONE(r), t->comm);
	}
}

static int call_irregular(struct trial *t, void *from, void *to)
{
	const struct buffer *s = &t->send, *r = &t->receive;

	if (t->kind == GATHER)
		return CALL(Gatherv, Igatherv, from, ONE(s), to, MANY(r), t->root, t->comm);
	if (t->kind == SCATTER)
		return CALL(Scatterv, Iscatterv, from, MANY(s), to, ONE(r), t->root, t->comm);
	if (t->kind == ALLGATHER)
		return CALL(Allgatherv, Iallgatherv, from, ONE(s), to, MANY(r), t->comm);
	if (t->has_types)
		return CALL(Alltoallw, Ialltoallw, from, TYPED(s), to, TYPED(r), t->comm);
	return CALL(Alltoallv, Ialltoallv, from, MANY(s), to, MANY(r), t->comm);
}

static int call_reduction(struct trial *t, void *from, void *to)
{
	const struct buffer *r = &t->receive;

	if (t->kind == REDUCE)
		return CALL(Reduce, Ireduce, from, to, ONE(r), t->op, t->root, t->comm);
	if (t->kind == ALLREDUCE)
		return CALL(Allreduce, Iallreduce, from, to, ONE(r), t->op, t->comm);
	if (t->kind == SCAN)
		return CALL(Scan, Iscan, from, to, ONE(r), t->op, t->comm);
	if (t->kind == EXSCAN)
		return CALL(Exscan, Iexscan, from, to, ONE(r), t->op, t->comm);
	if (t->is_irregular)
		return CALL(Reduce_scatter, Ireduce_scatter, from, to, t->send.counts,
			    r->shape->type, t->op, t->comm);
	return CALL(Reduce_scatter_block, Ireduce_scatter_block, from, to, ONE(r), t->op, t->comm);
}

static void begin(struct trial *trial)
{
	void *from = trial->send.memory, *to = result_buffer(trial)->memory;

	if (trial->in_place)
		*(trial->kind == SCATTER ? &to : &from) = MPI_IN_PLACE;
	trial->request = MPI_REQUEST_NULL;
	fill(trial);
	if (reduces(trial))
		CHECK_OK(call_reduction(trial, from, to));
	else if (trial->is_irregular)
		CHECK_OK(call_irregular(trial, from, to));
	else
		CHECK_OK(call_regular(trial, from, to));
}

/* Each rank goes through the trials in an order of its own. */
static void run_requests(struct trial *trials, bool is_repeat)
{
	MPI_Request requests[AT_ONCE];
	MPI_Status statuses[AT_ONCE];

	for (int i = 0; i < AT_ONCE; i++) {
		struct trial *trial = &trials[(i + world_rank) % AT_ONCE];

		if (trial->form == PERSISTENT && is_repeat)
			fill(trial);
		if (trial->form == PERSISTENT)
			CHECK_OK(MPI_Start(&trial->request));
		requests[i] =
			trial->form == PERSISTENT || !is_repeat ? trial->request : MPI_REQUEST_NULL;
	}
	CHECK_OK(MPI_Waitall(AT_ONCE, requests, statuses));
	for (int i = 0; i < AT_ONCE; i++) {
		if (trials[i].form == PERSISTENT || !is_repeat)
			verify(&trials[i]);
	}
}

static void run_batch(int first)
{
	static struct trial trials[AT_ONCE];

	for (int i = 0; i < AT_ONCE; i++) {
		draw_trial(&trials[i], first + i);
		begin(&trials[i]);
	}
	run_requests(trials, false);
	run_requests(trials, true);
	for (int i = 0; i < AT_ONCE; i++) {
		if (trials[i].form == PERSISTENT)
			CHECK_OK(MPI_Request_free(&trials[i].request));
		free(trials[i].send.memory);
		free(trials[i].receive.memory);
	}
}

static void create_shape(struct shape *shape)
{
	MPI_Datatype words;

	CHECK_OK(MPI_Type_create_indexed_block(2, 1, (int[]){ shape->scale, shape->shift },
					       MPI_UINT32_T, &words));
	CHECK_OK(MPI_Type_create_resized(words, 0, (MPI_Aint)shape->extent * 4, &shape->type));
	CHECK_OK(MPI_Type_commit(&shape->type));
	CHECK_OK(MPI_Type_free(&words));
}

/* The world; its ranks shuffled, which mixes nodes up; a third of it and the rest; those joined. */
static void create_comms(int size)
{
	comms[0] = MPI_COMM_WORLD;
	CHECK_OK(MPI_Comm_split(MPI_COMM_WORLD, 0, (int)(mix(world_rank + seed) >> 1), &comms[1]));
	CHECK_OK(MPI_Comm_split(MPI_COMM_WORLD, world_rank % 3 == 0, 0, &comms[2]));
	comm_count = size > 1 ? 4 : 3;
	if (size > 1)
		CHECK_OK(MPI_Intercomm_create(comms[2], 0, MPI_COMM_WORLD, world_rank % 3 == 0, 0,
					      &comms[3]));
}

int main(int argc, char **argv)
{
	long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 100;
	int size;

	longest = argc > 2 ? (int)strtol(argv[2], NULL, 10) : longest;
	seed = argc > 3 ? strtoull(argv[3], NULL, 10) : seed;
	CHECK_OK(MPI_Init(&argc, &argv));
	CHECK_OK(MPI_Comm_rank(MPI_COMM_WORLD, &world_rank));
	CHECK_OK(MPI_Comm_size(MPI_COMM_WORLD, &size));
	CHECK(size <= MAX_RANKS);
	for (int i = 0; i < SHAPES; i++)
		create_shape(&shapes[i]);
	CHECK_OK(MPI_Op_create(compose, 0, &compose_op));
	CHECK_OK(MPI_Op_create(add, 1, &add_op));
	create_comms(size);

	for (int first = 0; first < rounds; first += AT_ONCE)
		run_batch(first);

	for (int i = 1; i < comm_count; i++)
		CHECK_OK(MPI_Comm_free(&comms[i]));
	CHECK_OK(MPI_Finalize());
	return 0;
}
