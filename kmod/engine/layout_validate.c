// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Checks an untrusted layout in one pass: each shape's totals must follow from its table. */
#include "kmod/engine/layout.h"

static void widen(struct kmpi_shape *found, s64 low, s64 high)
{
	if (low < found->low)
		found->low = low;
	if (high > found->high)
		found->high = high;
}

static bool measure_runs(const struct kmpi_run *runs, u32 length, struct kmpi_shape *found)
{
	u32 start = 0;
	u32 i;

	found->run_size = runs[0].end;
	for (i = 0; i < length; i++) {
		u32 size = runs[i].end - start;

		if (runs[i].end <= start)
			return false;
		if (size != found->run_size)
			found->run_size = 0;
		widen(found, runs[i].offset, (s64)runs[i].offset + size);
		start = runs[i].end;
	}
	found->size = start;
	return true;
}

static bool measure_loop(const struct kmpi_layout_loop *loop, const struct kmpi_shape *body,
			 struct kmpi_shape *found)
{
	s64 reach, low, high;
	u64 size;

	if (!loop->count || loop->count > S64_MAX)
		return false;
	if (check_mul_overflow(loop->count, body->size, &size) ||
	    check_add_overflow(found->size, size, &found->size) || found->size != loop->end)
		return false;
	if (check_mul_overflow((s64)loop->count - 1, loop->stride, &reach) ||
	    check_add_overflow(loop->offset, body->low, &low) ||
	    check_add_overflow(loop->offset, body->high, &high))
		return false;
	if (reach < 0 ? check_add_overflow(low, reach, &low) :
			check_add_overflow(high, reach, &high))
		return false;
	widen(found, low, high);
	if (body->depth >= found->depth)
		found->depth = body->depth + 1;
	return true;
}

static bool measure_loops(const struct kmpi_layout *layout, u64 index, struct kmpi_shape *found)
{
	const struct kmpi_shape *shape = &layout->shapes[index];
	const struct kmpi_layout_loop *loops = kmpi_shape_table(layout, shape);
	u32 i;

	for (i = 0; i < shape->length; i++) {
		if (loops[i].shape >= index ||
		    !measure_loop(&loops[i], &layout->shapes[loops[i].shape], found))
			return false;
	}
	return true;
}

/* Steps `next` over the shape's table, which must start there and fit in the description. */
static bool claim_table(const struct kmpi_layout *layout, const struct kmpi_shape *shape,
			u64 entry_bytes, u64 *next)
{
	u64 bytes = shape->length * entry_bytes;

	if (!bytes || bytes > layout->bytes - *next)
		return false;
	*next += bytes;
	return true;
}

static bool measure(const struct kmpi_layout *layout, u64 index, u64 *next,
		    struct kmpi_shape *found)
{
	const struct kmpi_shape *shape = &layout->shapes[index];

	switch (shape->kind) {
	case KMPI_SHAPE_BLOCK:
		found->size = shape->size;
		widen(found, 0, (s64)shape->size);
		return !shape->length;
	case KMPI_SHAPE_RUNS:
		return claim_table(layout, shape, sizeof(struct kmpi_run), next) &&
		       measure_runs(kmpi_shape_table(layout, shape), shape->length, found);
	case KMPI_SHAPE_LOOPS:
		return claim_table(layout, shape, sizeof(struct kmpi_layout_loop), next) &&
		       measure_loops(layout, index, found);
	default:
		return false;
	}
}

static bool shape_is_valid(const struct kmpi_layout *layout, u64 index, u64 *next)
{
	const struct kmpi_shape *shape = &layout->shapes[index];
	struct kmpi_shape found = { .low = S64_MAX, .high = -S64_MAX - 1, .depth = 1 };

	if (!shape->size || shape->size > S64_MAX || shape->depth > KMPI_LAYOUT_MAX_DEPTH ||
	    shape->table != *next || !measure(layout, index, next, &found))
		return false;
	return found.size == shape->size && found.low == shape->low && found.high == shape->high &&
	       found.run_size == shape->run_size && found.depth == shape->depth;
}

int kmpi_layout_validate(const struct kmpi_layout *layout, u64 bytes)
{
	u64 next, i;

	if (bytes < sizeof(*layout) || layout->bytes != bytes || !layout->shape_count ||
	    layout->shape_count > (bytes - sizeof(*layout)) / sizeof(struct kmpi_shape))
		return -EINVAL;
	next = sizeof(*layout) + layout->shape_count * sizeof(struct kmpi_shape);
	for (i = 0; i < layout->shape_count; i++) {
		if (!shape_is_valid(layout, i, &next))
			return -EINVAL;
	}
	return next == bytes && layout->size == kmpi_layout_root(layout)->size ? 0 : -EINVAL;
}
