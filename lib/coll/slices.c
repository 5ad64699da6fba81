// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Long vectors: recursive halving and doubling, for any number of ranks.
 *
 * The ranks of a range share its result, in equal slices. The two halves of a range take its
 * slices in turn, so a rank's slice lies within the one that it had in its half, or nearly so if
 * the halves differ in size. Each rank thus moves about twice the vector, however many there are.
 */
#include "lib/coll/algorithms.h"

struct slicing {
	struct kmpi_schedule *schedule;
	const struct kmpi_party *party;
	uint64_t element_size;
	uint64_t count;
	int full_rank; /* one that has the whole vector already, or -1 */
};

struct span {
	uint64_t start;
	uint64_t end;
};

static int position_of(struct kmpi_range range, int rank)
{
	bool is_upper = kmpi_range_is_upper(range, rank);

	return range.size == 1 ?
		       0 :
		       2 * position_of(kmpi_range_half(range, is_upper), rank) + !is_upper;
}

static int rank_at(struct kmpi_range range, int position)
{
	for (; range.size > 1; position /= 2)
		range = kmpi_range_half(range, position % 2 == 0);
	return range.first;
}

static struct span slice_at(const struct slicing *slicing, struct kmpi_range range, int position)
{
	return (struct span){ slicing->count * position / range.size * slicing->element_size,
			      slicing->count * (position + 1) / range.size *
				      slicing->element_size };
}

static struct span slice_of(const struct slicing *slicing, struct kmpi_range range, int rank)
{
	return slice_at(slicing, range, position_of(range, rank));
}

static struct kmpi_data bytes_of(const char *vector, struct span span)
{
	return kmpi_bytes(vector + span.start, span.end > span.start ? span.end - span.start : 0);
}

/* Sends each part of `span` to, or receives it from, the other rank whose slice of `range` it is. */
static void trade(const struct slicing *slicing, struct kmpi_range range, struct span span,
		  const char *vector, bool sends)
{
	int position = (int)(span.start / slicing->element_size * range.size / slicing->count);

	for (; position < range.size; position++) {
		struct span slice = slice_at(slicing, range, position);
		struct span part = { KMPI_MAX_OF(slice.start, span.start),
				     KMPI_MIN_OF(slice.end, span.end) };
		int rank = rank_at(range, position);

		if (slice.start >= span.end)
			return;
		if (rank == slicing->party->rank ||
		    slicing->full_rank == (sends ? rank : slicing->party->rank))
			continue;
		if (sends)
			kmpi_schedule_send(slicing->schedule, slicing->party, rank,
					   bytes_of(vector, part));
		else
			kmpi_schedule_receive(slicing->schedule, slicing->party, rank,
					      bytes_of(vector, part));
	}
}

/* Leaves this rank's slice of the range's result in `vector.out`. */
static void halve(const struct slicing *slicing, struct kmpi_range range, struct kmpi_vector vector,
		  char *spare)
{
	int rank = slicing->party->rank;
	bool is_upper = kmpi_range_is_upper(range, rank);
	struct kmpi_range near = kmpi_range_half(range, is_upper);
	struct span slice = slice_of(slicing, range, rank);
	const char *own = near.size > 1 ? vector.out : vector.in;
	char *other = own == vector.out ? spare : vector.out;

	if (near.size > 1)
		halve(slicing, near, vector, spare);
	trade(slicing, near, slice, vector.out, false);
	trade(slicing, kmpi_range_half(range, !is_upper), slice, other, false);
	trade(slicing, range, slice_of(slicing, near, rank), own, true);
	kmpi_schedule_wait(slicing->schedule);
	kmpi_schedule_combine(slicing->schedule, vector.out + slice.start,
			      (is_upper ? other : own) + slice.start,
			      (is_upper ? own : other) + slice.start, slice.end - slice.start);
}

/* From a slice at each rank to the whole vector at all. */
static void spread(const struct slicing *slicing, char *vector)
{
	struct kmpi_range range = kmpi_party_range(slicing->party);
	int rank = slicing->party->rank;

	while (range.size > 1) {
		struct kmpi_range near = kmpi_range_half(range, kmpi_range_is_upper(range, rank));
		struct span slice = slice_of(slicing, range, rank);

		trade(slicing, range, slice_of(slicing, near, rank), vector, false);
		trade(slicing, kmpi_range_half(range, false), slice, vector, true);
		trade(slicing, kmpi_range_half(range, true), slice, vector, true);
		kmpi_schedule_wait(slicing->schedule);
		range = near;
	}
}

/* Moves every slice between its rank and the root. */
static void trade_with_root(const struct slicing *slicing, char *vector, int root, bool root_sends)
{
	const struct kmpi_party *party = slicing->party;
	struct kmpi_range all = kmpi_party_range(party);
	struct kmpi_data own = bytes_of(vector, slice_of(slicing, all, party->rank));

	if (party->rank == root)
		trade(slicing, all, (struct span){ 0, slicing->count * slicing->element_size },
		      vector, root_sends);
	else if (root_sends)
		kmpi_schedule_receive(slicing->schedule, party, root, own);
	else
		kmpi_schedule_send(slicing->schedule, party, root, own);
	kmpi_schedule_wait(slicing->schedule);
}

void kmpi_reduce_by_slices(struct kmpi_schedule *schedule, const struct kmpi_party *party,
			   struct kmpi_vector vector, int root)
{
	uint64_t element_size = schedule->reduction->element_size;
	struct slicing slicing = { schedule, party, element_size, vector.size / element_size, -1 };

	if (!vector.out)
		vector.out = kmpi_schedule_scratch(schedule, vector.size);
	halve(&slicing, kmpi_party_range(party), vector,
	      kmpi_schedule_scratch(schedule, vector.size));
	if (root == KMPI_EVERYONE)
		spread(&slicing, vector.out);
	else
		trade_with_root(&slicing, vector.out, root, false);
}

void kmpi_bcast_by_slices(struct kmpi_schedule *schedule, const struct kmpi_party *party,
			  char *bytes, uint64_t size, int root)
{
	struct slicing slicing = { schedule, party, 1, size, root };

	trade_with_root(&slicing, bytes, root, true);
	spread(&slicing, bytes);
}
