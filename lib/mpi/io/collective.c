// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Collective transfers of small, interleaved pieces.
 *
 * In each round, consecutive windows of the file go to one aggregator each. A rank tells each
 * aggregator where its bytes lie in that window, as a layout, and its bytes then travel straight
 * to or from those places. Only bytes that some rank gave are written.
 */
#include "lib/mpi/frame/frame.h"

#include "lib/mpi/datatype/builder.h"
#include "lib/mpi/io/transfer.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* Pieces shorter than this are worth merging. */
#define LOCAL_PIECE_BYTES (32 << 10)
#define REMOTE_PIECE_BYTES (1 << 20)
/* So few ranks are faster if each reads the whole stretch from their page cache. */
#define MOST_LOCAL_READERS_ALONE 3
/* Looking up one piece costs about as much as marking this many bytes. */
#define BYTES_PER_LOOKUP 256
#define WINDOW_ALIGNMENT 4096

/* What the ranks learn of each other, each as a maximum. */
enum fact {
	NEGATED_LOW,
	HIGH,
	FILE_SIZE,
	HAS_SMALL_PIECES,
	CANNOT_MERGE,
	WINDOW_BYTES,
	AGGREGATOR_COUNT,
	FACTS,
};

/* Arrays with an entry for each rank. */
enum list {
	MY_LAYOUTS,
	THEIR_LAYOUTS,
	MY_BYTES,
	THEIR_BYTES,
	LISTS,
};

struct exchange {
	struct kmpi_mpi_transfer *transfer;
	struct kmpi_mpi_comm *comm;
	int aggregator_count;
	uint64_t window_bytes;
	uint64_t round_offset;
	uint64_t window_offset; /* of this rank's window */
	uint64_t planned; /* how many of this rank's bytes the rounds so far cover */
	struct kmpi_data *lists[LISTS];
	uint64_t *layout_sizes; /* this rank's, and then the other ranks' */
	uint64_t *followed; /* for writes: how many of each rank's bytes is_filled() has seen */
	char *window; /* NULL unless this rank aggregates */
	char *mask; /* for writes: which bytes of the window were given */
	int error;
};

static int run_collective(struct exchange *exchange, const struct kmpi_coll *call)
{
	return kmpi_mpi_errno(kmpi_coll_run(&exchange->comm->team, call));
}

/* Aggregators are spread evenly, and so over the nodes. */
static int aggregator_rank(const struct exchange *exchange, int index)
{
	return (int)((int64_t)index * exchange->comm->size / exchange->aggregator_count);
}

/* The layout of the packed bytes `from` up to `to`, relative to `origin`. NULL without memory. */
static struct kmpi_layout *slice(const struct kmpi_data *data, uint64_t origin, uint64_t from,
				 uint64_t to)
{
	int64_t offset = (int64_t)((uintptr_t)data->base - origin);
	struct kmpi_builder builder = {};
	struct kmpi_layout *layout;

	if (data->layout)
		kmpi_builder_add_slice(&builder, data->layout, offset, from, to);
	else
		kmpi_builder_add_run(&builder, offset + (int64_t)from, to - from);
	kmpi_builder_finish(&builder, 0, &layout);
	return layout;
}

/* Describes this rank's next bytes, up to `end`, for the aggregator of the window at `offset`. */
static int plan_window(struct exchange *exchange, int rank, uint64_t offset, uint64_t end)
{
	const struct kmpi_mpi_region *region = &exchange->transfer->region;
	const struct kmpi_data *memory = &exchange->transfer->memory;
	struct kmpi_data *bytes = &exchange->lists[MY_BYTES][rank];
	uint64_t first = exchange->planned;
	struct kmpi_layout *places;

	places = slice(&region->map, offset, region->start + first, region->start + end);
	if (!places)
		return kmpi_mpi_errno(-ENOMEM);
	exchange->lists[MY_LAYOUTS][rank] = (struct kmpi_data){ places, places->bytes, NULL };
	exchange->layout_sizes[rank] = places->bytes;
	exchange->planned = end;
	*bytes = (struct kmpi_data){ memory->base, end - first, NULL };
	if (!memory->layout) {
		bytes->base = (char *)memory->base + first;
		return MPI_SUCCESS;
	}
	bytes->layout = slice(memory, (uintptr_t)memory->base, first, end);
	return bytes->layout ? MPI_SUCCESS : kmpi_mpi_errno(-ENOMEM);
}

static void plan_round(struct exchange *exchange)
{
	for (int i = 0; i < exchange->aggregator_count; i++) {
		uint64_t offset = exchange->round_offset + i * exchange->window_bytes;
		uint64_t end = kmpi_mpi_region_below(&exchange->transfer->region,
						     offset + exchange->window_bytes);
		int rank = aggregator_rank(exchange, i);

		if (rank == exchange->comm->rank)
			exchange->window_offset = offset;
		if (end > exchange->planned && !exchange->error)
			exchange->error = plan_window(exchange, rank, offset, end);
	}
}

static void make_room_for_layouts(struct exchange *exchange)
{
	const uint64_t *sizes = exchange->layout_sizes + exchange->comm->size;

	for (int rank = 0; rank < exchange->comm->size && !exchange->error; rank++) {
		struct kmpi_data *room = &exchange->lists[THEIR_LAYOUTS][rank];

		if (!sizes[rank])
			continue;
		*room = (struct kmpi_data){ malloc(sizes[rank]), sizes[rank], NULL };
		if (!room->base)
			exchange->error = kmpi_mpi_errno(-ENOMEM);
	}
}

/* Points each rank's bytes into the window, and finds the part of it that they touch. */
static void place_in_window(struct exchange *exchange, uint64_t *low, uint64_t *high)
{
	*low = exchange->window_bytes;
	*high = 0;
	for (int rank = 0; rank < exchange->comm->size; rank++) {
		const struct kmpi_layout *layout = exchange->lists[THEIR_LAYOUTS][rank].base;

		if (!layout)
			continue;
		exchange->lists[THEIR_BYTES][rank] =
			(struct kmpi_data){ exchange->window, layout->size, layout };
		*low = MIN(*low, (uint64_t)kmpi_layout_root(layout)->low);
		*high = MAX(*high, (uint64_t)kmpi_layout_root(layout)->high);
	}
}

static int move_window(struct exchange *exchange, uint64_t low, uint64_t high)
{
	struct kmpi_mpi_transfer part = {
		.file = exchange->transfer->file,
		.is_write = exchange->transfer->is_write,
		.memory = { .base = exchange->window + low, .size = high - low },
		.region = { .map = { (void *)(uintptr_t)(exchange->window_offset + low), high - low,
				     NULL },
			    .size = high - low,
			    .is_ordered = true },
	};
	int error = kmpi_mpi_transfer_run(&part);

	if (!error && part.done < high - low)
		return kmpi_mpi_error(MPI_ERR_IO, "%s shrank while it was read", part.file->path);
	return error;
}

static void mark_given_bytes(struct exchange *exchange, uint64_t low, uint64_t high)
{
	char ones[8192];

	memset(ones, 1, sizeof(ones));
	memset(exchange->mask + low, 0, high - low);
	for (int rank = 0; rank < exchange->comm->size; rank++) {
		struct kmpi_data given = exchange->lists[THEIR_BYTES][rank];

		given.base = exchange->mask;
		for (uint64_t done = 0; done < given.size; done += sizeof(ones))
			kmpi_data_unpack(&given, done, ones, MIN(given.size - done, sizeof(ones)));
	}
}

static uint64_t find_mark(const char *mask, int mark, uint64_t from, uint64_t to)
{
	const char *found = memchr(mask + from, mark, to - from);

	return found ? (uint64_t)(found - mask) : to;
}

/* Whether long pieces leave no hole. It gives up once a mask would have been cheaper. */
static bool is_filled(struct exchange *exchange, uint64_t low, uint64_t high)
{
	uint64_t lookups = (high - low) / BYTES_PER_LOOKUP;
	int ranks = exchange->comm->size;

	if (exchange->transfer->file->view.mean_run < BYTES_PER_LOOKUP)
		return false;
	memset(exchange->followed, 0, ranks * sizeof(*exchange->followed));
	for (int rank = 0; low < high && lookups--; rank = (rank + 1) % ranks) {
		struct kmpi_data given = exchange->lists[THEIR_BYTES][rank];
		uint64_t *followed = &exchange->followed[rank], run;
		uintptr_t offset;

		if (*followed == given.size)
			continue;
		given.base = NULL;
		run = kmpi_data_run(&given, *followed, &offset);
		if (offset > low)
			continue;
		low = MAX(low, offset + run);
		*followed += run;
	}
	return low == high;
}

static int write_window(struct exchange *exchange, uint64_t low, uint64_t high)
{
	int error = MPI_SUCCESS;

	if (is_filled(exchange, low, high))
		return move_window(exchange, low, high);
	mark_given_bytes(exchange, low, high);
	while (low < high && !error) {
		uint64_t gap = find_mark(exchange->mask, 0, low, high);

		error = move_window(exchange, low, gap);
		low = find_mark(exchange->mask, 1, gap, high);
	}
	return error;
}

/* A failure of the file is kept for the next agreement, so that no rank is left waiting. */
static int move_round(struct exchange *exchange)
{
	struct kmpi_data **lists = exchange->lists;
	uint64_t low, high;
	int error;

	error = run_collective(exchange,
			       &KMPI_ALLTOALLV_OF(lists[MY_LAYOUTS], lists[THEIR_LAYOUTS]));
	if (error)
		return error;
	place_in_window(exchange, &low, &high);
	if (!exchange->transfer->is_write) {
		if (low < high)
			exchange->error = move_window(exchange, low, high);
		return run_collective(exchange,
				      &KMPI_ALLTOALLV_OF(lists[THEIR_BYTES], lists[MY_BYTES]));
	}
	error = run_collective(exchange, &KMPI_ALLTOALLV_OF(lists[MY_BYTES], lists[THEIR_BYTES]));
	if (!error && low < high)
		exchange->error = write_window(exchange, low, high);
	return error;
}

static void clear_round(struct exchange *exchange)
{
	size_t size = exchange->comm->size;

	for (size_t rank = 0; rank < size; rank++) {
		free(exchange->lists[MY_LAYOUTS][rank].base);
		free(exchange->lists[THEIR_LAYOUTS][rank].base);
		free((void *)exchange->lists[MY_BYTES][rank].layout);
	}
	memset(exchange->lists[0], 0, LISTS * size * sizeof(struct kmpi_data));
	memset(exchange->layout_sizes, 0, size * sizeof(uint64_t));
}

/* Runs a round, and finds the lowest offset that any rank still has, or else INT64_MAX. */
static int run_round(struct exchange *exchange, int64_t *next_offset)
{
	const struct kmpi_mpi_region *region = &exchange->transfer->region;
	uint64_t *sizes = exchange->layout_sizes;
	int64_t news[2] = { -INT64_MAX };
	int error;

	plan_round(exchange);
	error = run_collective(
		exchange, &KMPI_ALLTOALL_OF(sizes, sizes + exchange->comm->size, sizeof(*sizes)));
	if (!error) {
		make_room_for_layouts(exchange);
		if (exchange->planned < region->size)
			news[0] = -(int64_t)kmpi_mpi_region_offset(region, exchange->planned);
		news[1] = exchange->error != MPI_SUCCESS;
		error = kmpi_mpi_file_maximum(exchange->transfer->file, news, 2);
	}
	if (!error && !news[1])
		error = move_round(exchange);
	clear_round(exchange);
	*next_offset = news[1] ? INT64_MAX : -news[0];
	return error;
}

static bool allocate(struct exchange *exchange)
{
	size_t size = exchange->comm->size;
	bool aggregates = false;

	for (int i = 0; i < exchange->aggregator_count; i++)
		aggregates |= aggregator_rank(exchange, i) == exchange->comm->rank;
	if (aggregates)
		exchange->window = malloc(exchange->window_bytes << exchange->transfer->is_write);
	exchange->layout_sizes = calloc(3 * size, sizeof(uint64_t));
	exchange->lists[0] = calloc(LISTS * size, sizeof(struct kmpi_data));
	if (!exchange->layout_sizes || !exchange->lists[0] || (aggregates && !exchange->window))
		return false;
	for (int list = 1; list < LISTS; list++)
		exchange->lists[list] = exchange->lists[list - 1] + size;
	exchange->followed = exchange->layout_sizes + 2 * size;
	if (aggregates)
		exchange->mask = exchange->window + exchange->window_bytes;
	return true;
}

static int run_rounds(struct exchange *exchange, int64_t offset)
{
	struct kmpi_mpi_transfer *transfer = exchange->transfer;
	int error = MPI_SUCCESS;

	while (offset != INT64_MAX && !error) {
		exchange->round_offset = offset - offset % exchange->window_bytes;
		error = run_round(exchange, &offset);
	}
	error = error ?: kmpi_mpi_file_agree(transfer->file, exchange->error);
	transfer->done = error ? 0 : transfer->region.size;
	return error;
}

static void find_own_facts(const struct kmpi_mpi_transfer *transfer, int64_t *facts)
{
	const struct kmpi_mpi_region *region = &transfer->region;
	struct kmpi_mpi_file *file = transfer->file;
	MPI_Offset file_size = 0;

	facts[NEGATED_LOW] = -INT64_MAX;
	facts[WINDOW_BYTES] = (int64_t)file->window_bytes;
	facts[AGGREGATOR_COUNT] = file->aggregator_count;
	facts[CANNOT_MERGE] = !region->is_ordered || file->is_atomic;
	if (!region->size || facts[CANNOT_MERGE])
		return;
	facts[NEGATED_LOW] = -(int64_t)kmpi_mpi_region_offset(region, 0);
	facts[HIGH] = (int64_t)kmpi_mpi_region_offset(region, region->size - 1) + 1;
	facts[HAS_SMALL_PIECES] =
		facts[HIGH] + facts[NEGATED_LOW] > (int64_t)region->size &&
		file->view.mean_run < (file->is_local ? LOCAL_PIECE_BYTES : REMOTE_PIECE_BYTES);
	if (!transfer->is_write)
		facts[CANNOT_MERGE] = kmpi_call_file_get_size(file, &file_size) != MPI_SUCCESS;
	facts[FILE_SIZE] = file_size;
}

/* Merging pays if the ranks' pieces interleave, and for a local file leave few holes. */
static int merge(struct kmpi_mpi_transfer *transfer, const int64_t *facts, int64_t own_span)
{
	int64_t span = facts[HIGH] + facts[NEGATED_LOW];
	int count = (int)facts[AGGREGATOR_COUNT];
	uint64_t share = roundup(span / count + WINDOW_ALIGNMENT, WINDOW_ALIGNMENT);
	struct exchange exchange = { transfer, transfer->file->comm, count,
				     .window_bytes = MIN(share, (uint64_t)facts[WINDOW_BYTES]) };
	bool is_ready = allocate(&exchange);
	struct {
		double spans, bytes, failures;
	} sums = { (double)own_span, (double)transfer->region.size, !is_ready };
	int error = run_collective(
		&exchange, &KMPI_ALLREDUCE_OF(&sums, &sums, sizeof(sums), KMPI_SUM, KMPI_DOUBLE));

	if (!error && is_ready && !sums.failures && sums.spans > (double)span &&
	    (!transfer->file->is_local || sums.bytes >= 0.99 * (double)span)) {
		if (!transfer->is_write)
			transfer->region.size =
				kmpi_mpi_region_below(&transfer->region, facts[FILE_SIZE]);
		error = run_rounds(&exchange, -facts[NEGATED_LOW]);
	} else if (!error) {
		error = kmpi_mpi_transfer_run(transfer);
	}
	free(exchange.window);
	free(exchange.layout_sizes);
	free(exchange.lists[0]);
	return error;
}

static bool merging_never_pays(const struct kmpi_mpi_transfer *transfer)
{
	const struct kmpi_mpi_file *file = transfer->file;
	bool reads_locally = file->is_local && !transfer->is_write;

	return file->comm->size <= (reads_locally ? MOST_LOCAL_READERS_ALONE : 1);
}

int kmpi_mpi_transfer_run_together(struct kmpi_mpi_transfer *transfer)
{
	int64_t facts[FACTS] = {};
	int64_t own_span;
	int error;

	if (merging_never_pays(transfer))
		return kmpi_mpi_transfer_run(transfer);
	find_own_facts(transfer, facts);
	own_span = MAX(facts[HIGH] + facts[NEGATED_LOW], 0);
	error = kmpi_mpi_file_maximum(transfer->file, facts, FACTS);
	if (error)
		return error;
	if (facts[CANNOT_MERGE] || !facts[HAS_SMALL_PIECES])
		return kmpi_mpi_transfer_run(transfer);
	return merge(transfer, facts, own_span);
}
