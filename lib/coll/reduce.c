// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Reduce, allreduce and scans. */
#include "lib/coll/board.h"

/* From here on, moving fewer bytes matters more than taking fewer rounds. */
#define SLICED_ALLREDUCE_BYTES (64 * KMPI_KIB)
#define SLICED_REDUCE_BYTES (256 * KMPI_KIB)
#define CHAIN_LINK_BYTES (256 * KMPI_KIB)
#define MAX_DEPTH 32

/* Reduces two operands or more into `out`, which it returns. `spare` may start at `out`. */
static const char *combine_range(struct kmpi_schedule *schedule, char *out, char *spare,
				 const char *const *operands, int count, uint64_t size)
{
	const char *left = operands[0], *right = operands[count - 1];
	int lower = count / 2;

	if (lower > 1)
		left = combine_range(schedule, spare, spare, operands, lower, size);
	if (count - lower > 1) {
		char *above = lower > 1 ? spare + size : spare;

		right = combine_range(schedule, above, above, operands + lower, count - lower,
				      size);
	}
	kmpi_schedule_combine(schedule, out, left, right, size);
	return out;
}

void kmpi_combine_all(struct kmpi_schedule *schedule, char *out, const char *const *operands,
		      int count, uint64_t size)
{
	struct kmpi_scratch_mark mark = schedule->scratch.mark;
	int depth = MAX_DEPTH - 1 - __builtin_clz(2 * count - 1);

	if (count == 1) {
		kmpi_schedule_copy(schedule, kmpi_bytes(out, size), kmpi_bytes(operands[0], size));
		return;
	}
	if (count == 2) {
		kmpi_schedule_combine(schedule, out, operands[0], operands[1], size);
		return;
	}
	combine_range(schedule, out, kmpi_schedule_scratch(schedule, depth * size), operands, count,
		      size);
	schedule->scratch.mark = mark;
}

/* The ranges that hold this rank, from the whole party down to a pair. Returns their number. */
static int list_levels(const struct kmpi_party *party, struct kmpi_range *levels)
{
	struct kmpi_range range = kmpi_party_range(party);
	int count = 0;

	for (; range.size > 1;
	     range = kmpi_range_half(range, kmpi_range_is_upper(range, party->rank)))
		levels[count++] = range;
	return count;
}

static void combine_halves(struct kmpi_schedule *schedule, char *out, const char *own,
			   const char *other, bool is_upper, uint64_t size)
{
	kmpi_schedule_combine(schedule, out, is_upper ? other : own, is_upper ? own : other, size);
}

/* The rank in which a range's result ends up. */
static int collector(struct kmpi_range range, int root)
{
	return kmpi_range_has(range, root) ? root : range.first;
}

static void reduce_by_tree(struct kmpi_schedule *schedule, const struct kmpi_party *party,
			   struct kmpi_vector vector, int root)
{
	struct kmpi_range levels[MAX_DEPTH];
	char *other = NULL;

	for (int level = list_levels(party, levels); level-- > 0;) {
		bool is_upper = kmpi_range_is_upper(levels[level], party->rank);
		int target = collector(levels[level], root);

		if (target != party->rank) {
			kmpi_schedule_send_now(schedule, party, target,
					       kmpi_bytes(vector.in, vector.size));
			return;
		}
		if (!vector.out)
			vector.out = kmpi_schedule_scratch(schedule, vector.size);
		if (!other)
			other = kmpi_schedule_scratch(schedule, vector.size);
		kmpi_schedule_receive_now(
			schedule, party, collector(kmpi_range_half(levels[level], !is_upper), root),
			kmpi_bytes(other, vector.size));
		combine_halves(schedule, vector.out, vector.in, other, is_upper, vector.size);
		vector.in = vector.out;
	}
}

/* Gives each half of a range the other's result. An upper half may have one rank to spare. */
static void swap_halves(struct kmpi_schedule *schedule, const struct kmpi_party *party,
			struct kmpi_range range, struct kmpi_data own, char *other)
{
	bool is_upper = kmpi_range_is_upper(range, party->rank);
	struct kmpi_range near = kmpi_range_half(range, is_upper),
			  far = kmpi_range_half(range, !is_upper);
	int position = party->rank - near.first;

	kmpi_schedule_receive(schedule, party, far.first + position % far.size,
			      kmpi_bytes(other, own.size));
	for (; position < far.size; position += near.size)
		kmpi_schedule_send(schedule, party, far.first + position, own);
	kmpi_schedule_wait(schedule);
}

static void allreduce_by_doubling(struct kmpi_schedule *schedule, const struct kmpi_party *party,
				  struct kmpi_vector vector)
{
	char *other = kmpi_schedule_scratch(schedule, vector.size);
	struct kmpi_range levels[MAX_DEPTH];

	for (int level = list_levels(party, levels); level-- > 0;) {
		swap_halves(schedule, party, levels[level], kmpi_bytes(vector.in, vector.size),
			    other);
		combine_halves(schedule, vector.out, vector.in, other,
			       kmpi_range_is_upper(levels[level], party->rank), vector.size);
		vector.in = vector.out;
	}
}

/* Reduces this rank's operand with the others', which lie in `all` by rank. */
static void combine_with_others(struct kmpi_schedule *schedule, const struct kmpi_party *party,
				struct kmpi_vector vector, const char *all)
{
	const char *operands[KMPI_PARTNERS_AT_ONCE] = {};

	for (int rank = 0; rank < party->size; rank++)
		operands[rank] = rank == party->rank ? vector.in : all + rank * vector.size;
	kmpi_combine_all(schedule, vector.out, operands, party->size, vector.size);
}

static void allreduce_in_one_round(struct kmpi_schedule *schedule, const struct kmpi_party *party,
				   struct kmpi_vector vector)
{
	char *all = kmpi_schedule_scratch(schedule, party->size * vector.size);
	struct kmpi_blocks own = { .first = kmpi_bytes(vector.in, vector.size) };

	kmpi_exchange_with_each(schedule, party, &own,
				&(struct kmpi_blocks)KMPI_BYTES(all, vector.size));
	combine_with_others(schedule, party, vector, all);
}

static void reduce_by_star(struct kmpi_schedule *schedule, const struct kmpi_party *party,
			   struct kmpi_vector vector, int root)
{
	int centre = root == KMPI_EVERYONE ? 0 : root;

	if (party->rank == centre) {
		char *all = kmpi_schedule_scratch(schedule, party->size * vector.size);

		kmpi_receive_from_each(schedule, party,
				       &(struct kmpi_blocks)KMPI_BYTES(all, vector.size), centre);
		combine_with_others(schedule, party, vector, all);
	} else {
		kmpi_schedule_send_now(schedule, party, centre, kmpi_bytes(vector.in, vector.size));
	}
	if (root == KMPI_EVERYONE)
		kmpi_bcast_by_tree(schedule, party, kmpi_bytes(vector.out, vector.size), centre,
				   party->size);
}

static bool suits_slices(const struct kmpi_schedule *schedule, const struct kmpi_party *party,
			 uint64_t size, int root)
{
	if (size < party->size * schedule->reduction->element_size)
		return false;
	if (root == KMPI_EVERYONE)
		return size >= SLICED_ALLREDUCE_BYTES;
	return size >= SLICED_REDUCE_BYTES && party->size > 3 && !party->is_local;
}

void kmpi_reduce(struct kmpi_schedule *schedule, struct kmpi_party *party,
		 struct kmpi_vector vector, int root)
{
	if (party->size == 1) {
		kmpi_combine_all(schedule, vector.out, &vector.in, 1, vector.size);
		return;
	}
	if (kmpi_board_is_ready(schedule, party, vector.size) &&
	    kmpi_board_reduce(schedule, party->board, vector, root))
		return;
	if (suits_slices(schedule, party, vector.size, root))
		kmpi_reduce_by_slices(schedule, party, vector, root);
	else if (root == KMPI_EVERYONE && party->size <= KMPI_FEW_RANKS &&
		 vector.size <= KMPI_SHORT_BYTES)
		allreduce_in_one_round(schedule, party, vector);
	else if (kmpi_suits_star(party, vector.size))
		reduce_by_star(schedule, party, vector, root);
	else if (root != KMPI_EVERYONE)
		reduce_by_tree(schedule, party, vector, root);
	else
		allreduce_by_doubling(schedule, party, vector);
}

/* Wherever this rank is in an upper half, the lower half's result goes in front of its own. */
static void scan_by_doubling(struct kmpi_schedule *schedule, const struct kmpi_party *party,
			     struct kmpi_vector vector, bool is_exclusive)
{
	char *other = kmpi_schedule_scratch(schedule, vector.size);
	char *total = kmpi_schedule_scratch(schedule, vector.size);
	const char *prefix = is_exclusive ? NULL : vector.in, *own = vector.in;
	struct kmpi_range levels[MAX_DEPTH];

	for (int level = list_levels(party, levels); level-- > 0;) {
		bool is_upper = kmpi_range_is_upper(levels[level], party->rank);
		const char *operands[] = { other, prefix };

		swap_halves(schedule, party, levels[level], kmpi_bytes(own, vector.size), other);
		if (level)
			combine_halves(schedule, total, own, other, is_upper, vector.size);
		own = total;
		if (is_upper) {
			kmpi_combine_all(schedule, vector.out, operands, prefix ? 2 : 1,
					 vector.size);
			prefix = vector.out;
		}
	}
	if (prefix)
		kmpi_combine_all(schedule, vector.out, &prefix, 1, vector.size);
}

/* Takes the result of the ranks below from the previous rank, and hands it on with this one's. */
static void scan_link(struct kmpi_schedule *schedule, const struct kmpi_party *party,
		      struct kmpi_vector link, bool is_exclusive)
{
	bool is_last = party->rank == party->size - 1;
	const char *onward = link.in;

	if (party->rank) {
		bool lands_in_place = link.out != link.in;
		char *below =
			lands_in_place ? link.out : kmpi_schedule_scratch(schedule, link.size);
		char *sum = is_exclusive ? kmpi_schedule_scratch(schedule, link.size) : link.out;

		kmpi_schedule_receive_now(schedule, party, party->rank - 1,
					  kmpi_bytes(below, link.size));
		if (!is_exclusive || !is_last)
			kmpi_schedule_combine(schedule, sum, below, link.in, link.size);
		if (is_exclusive)
			kmpi_schedule_copy(schedule, kmpi_bytes(link.out, link.size),
					   kmpi_bytes(below, link.size));
		onward = sum;
	}
	if (!is_last)
		kmpi_schedule_send(schedule, party, party->rank + 1, kmpi_bytes(onward, link.size));
	if (!party->rank && !is_exclusive)
		kmpi_combine_all(schedule, link.out, &link.in, 1, link.size);
	kmpi_schedule_wait(schedule);
}

static void scan_by_chain(struct kmpi_schedule *schedule, const struct kmpi_party *party,
			  struct kmpi_vector vector, bool is_exclusive)
{
	uint64_t step = kmpi_whole_elements(schedule, CHAIN_LINK_BYTES);
	struct kmpi_scratch_mark mark = schedule->scratch.mark;

	for (uint64_t offset = 0; offset < vector.size; offset += step) {
		scan_link(schedule, party, kmpi_vector_part(vector, offset, step), is_exclusive);
		schedule->scratch.mark = mark;
	}
}

/* A chain does the least work and overlaps with the next call, but its last rank waits longest. */
static bool suits_chain(const struct kmpi_party *party, uint64_t size)
{
	return party->is_local || party->size <= KMPI_FEW_RANKS ||
	       size >= party->size * CHAIN_LINK_BYTES / 2;
}

void kmpi_scan(struct kmpi_schedule *schedule, struct kmpi_party *party, struct kmpi_vector vector,
	       bool is_exclusive)
{
	if (kmpi_board_is_ready(schedule, party, vector.size) &&
	    kmpi_board_scan(schedule, party->board, vector, is_exclusive))
		return;
	if (suits_chain(party, vector.size))
		scan_by_chain(schedule, party, vector, is_exclusive);
	else
		scan_by_doubling(schedule, party, vector, is_exclusive);
}
