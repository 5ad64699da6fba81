// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Builds layouts. Neighbouring runs merge, nested loops that continue each other become one, short
 * loops unroll into tables of runs, and evenly spaced runs become loops.
 */
#include "lib/mpi/datatype/builder.h"

#include <errno.h>
#include <search.h>
#include <stdckdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* Up to this many entries cost less to copy into the parent than to enter at each walk. */
#define UNROLL_LIMIT 16
/* Keeps a table's offsets and sums within their 32 bits. */
#define RUN_LIMIT (INT64_C(1) << 30)

/* Copies of a shape of `layout`. */
struct copies {
	const struct kmpi_layout *layout;
	const struct kmpi_shape *shape;
	int64_t offset;
	uint64_t count;
	int64_t stride;
};

struct import {
	const struct kmpi_shape *original;
	uint64_t index;
};

static void *grow(struct kmpi_builder *builder, struct kmpi_builder_array *array, size_t bytes)
{
	if (builder->failed)
		return NULL;
	if (bytes > array->capacity - array->bytes) {
		size_t capacity = MAX(MAX(2 * array->capacity, array->bytes + bytes), 256);
		void *data = realloc(array->data, capacity);

		if (!data) {
			builder->failed = true;
			return NULL;
		}
		array->data = data;
		array->capacity = capacity;
	}
	array->bytes += bytes;
	return (char *)array->data + array->bytes - bytes;
}

static void append(struct kmpi_builder *builder, struct kmpi_builder_array *array, const void *data,
		   size_t bytes)
{
	void *room = bytes ? grow(builder, array, bytes) : NULL;

	if (room)
		memcpy(room, data, bytes);
}

static size_t table_bytes(const struct kmpi_shape *shape)
{
	return shape->length * (shape->kind == KMPI_SHAPE_RUNS ? sizeof(struct kmpi_run) :
								 sizeof(struct kmpi_layout_loop));
}

/* Until the build ends, `table` counts from the first table. Returns the shape's index. */
static uint64_t add_shape(struct kmpi_builder *builder, struct kmpi_shape shape, const void *table)
{
	shape.table = builder->tables.bytes;
	append(builder, &builder->tables, table, table_bytes(&shape));
	append(builder, &builder->shapes, &shape, sizeof(shape));
	return builder->shapes.bytes / sizeof(shape) - 1;
}

static uint64_t add_block_shape(struct kmpi_builder *builder, uint64_t size)
{
	struct kmpi_shape block = { .size = size, .high = (int64_t)size, .depth = 1 };
	const struct kmpi_shape *shapes = builder->shapes.data;
	size_t count = builder->shapes.bytes / sizeof(block);

	if (count && shapes[count - 1].kind == KMPI_SHAPE_BLOCK && shapes[count - 1].size == size)
		return count - 1;
	return add_shape(builder, block, NULL);
}

static int compare_imports(const void *one, const void *other)
{
	uintptr_t left = (uintptr_t)((const struct import *)one)->original;
	uintptr_t right = (uintptr_t)((const struct import *)other)->original;

	return (left > right) - (left < right);
}

/* Copies a shape and those below it, each only once. The layout's depth bounds the recursion. */
static uint64_t import_shape(struct kmpi_builder *builder, const struct kmpi_layout *layout,
			     const struct kmpi_shape *shape)
{
	struct import key = { .original = shape };
	struct import **known = tfind(&key, &builder->imported, compare_imports);
	struct kmpi_builder_array table = {};
	struct import *entry;

	if (known)
		return (*known)->index;
	if (shape->kind == KMPI_SHAPE_LOOPS) {
		append(builder, &table, kmpi_shape_table(layout, shape), table_bytes(shape));
		for (size_t i = 0; i < table.bytes / sizeof(struct kmpi_layout_loop); i++) {
			struct kmpi_layout_loop *loop = (struct kmpi_layout_loop *)table.data + i;

			loop->shape = import_shape(builder, layout, &layout->shapes[loop->shape]);
		}
	}
	key.index = add_shape(builder, *shape, table.data ?: kmpi_shape_table(layout, shape));
	free(table.data);
	entry = malloc(sizeof(*entry));
	if (entry)
		*entry = key;
	if (!entry || !tsearch(entry, &builder->imported, compare_imports)) {
		free(entry);
		builder->failed = true;
	}
	return key.index;
}

static void add_loop(struct kmpi_builder *builder, uint64_t shape, int64_t offset, uint64_t count,
		     int64_t stride)
{
	struct kmpi_layout_loop *loop = grow(builder, &builder->loops, sizeof(*loop));

	if (loop)
		*loop = (struct kmpi_layout_loop){
			.offset = offset, .count = count, .stride = stride, .shape = shape
		};
}

static struct kmpi_shape measure_runs(const struct kmpi_run *runs, uint32_t length, bool *even)
{
	struct kmpi_shape shape = { .low = INT64_MAX,
				    .high = INT64_MIN,
				    .length = length,
				    .run_size = runs[0].end,
				    .kind = KMPI_SHAPE_RUNS,
				    .depth = 1 };

	*even = true;
	for (uint32_t i = 0; i < length; i++) {
		int64_t size = runs[i].end - (int64_t)shape.size;

		if (size != shape.run_size)
			shape.run_size = 0;
		if (i > 1 && runs[i].offset - runs[i - 1].offset != runs[1].offset - runs[0].offset)
			*even = false;
		shape.low = MIN(shape.low, runs[i].offset);
		shape.high = MAX(shape.high, runs[i].offset + size);
		shape.size = runs[i].end;
	}
	return shape;
}

static void close_runs(struct kmpi_builder *builder)
{
	const struct kmpi_run *runs = builder->runs.data;
	uint32_t length = builder->runs.bytes / sizeof(*runs);
	struct kmpi_shape shape;
	bool even;

	if (!length)
		return;
	builder->runs.bytes = 0;
	shape = measure_runs(runs, length, &even);
	if (length == 1 || (even && shape.run_size && length > UNROLL_LIMIT))
		add_loop(builder, add_block_shape(builder, shape.run_size),
			 builder->runs_offset + runs[0].offset, length,
			 length == 1 ? 0 : runs[1].offset - runs[0].offset);
	else
		add_loop(builder, add_shape(builder, shape, runs), builder->runs_offset, 1, 0);
}

/* An origin may lie anywhere as long as the bytes do not, so offsets add modulo 2^64. */
static int64_t displace(int64_t offset, int64_t step, uint64_t steps)
{
	return (int64_t)((uint64_t)offset + (uint64_t)step * steps);
}

static bool is_near(int64_t offset, int64_t origin)
{
	int64_t distance;

	return !ckd_sub(&distance, offset, origin) && distance > -RUN_LIMIT && distance < RUN_LIMIT;
}

static uint32_t runs_end(const struct kmpi_builder *builder)
{
	const struct kmpi_run *runs = builder->runs.data;

	return builder->runs.bytes ? runs[builder->runs.bytes / sizeof(*runs) - 1].end : 0;
}

static void close_open_run(struct kmpi_builder *builder)
{
	int64_t offset = builder->open_offset;
	uint64_t size = builder->open_size;
	struct kmpi_run run, *room;

	if (!size)
		return;
	builder->open_size = 0;
	if (runs_end(builder) + size > RUN_LIMIT || !is_near(offset, builder->runs_offset))
		close_runs(builder);
	if (size > RUN_LIMIT) {
		add_loop(builder, add_block_shape(builder, size), offset, 1, 0);
		return;
	}
	if (!builder->runs.bytes)
		builder->runs_offset = is_near(offset, 0) ? 0 : offset;
	run.offset = (int32_t)(offset - builder->runs_offset);
	run.end = runs_end(builder) + size;
	room = grow(builder, &builder->runs, sizeof(run));
	if (room)
		*room = run;
}

void kmpi_builder_add_run(struct kmpi_builder *builder, int64_t offset, uint64_t size)
{
	if (!size)
		return;
	if (!builder->open_size ||
	    offset != displace(builder->open_offset, 1, builder->open_size)) {
		close_open_run(builder);
		builder->open_offset = offset;
	}
	builder->open_size += size;
}

static struct copies copies_of_loop(const struct kmpi_layout *layout,
				    const struct kmpi_layout_loop *loop, int64_t origin)
{
	return (struct copies){ .layout = layout,
				.shape = &layout->shapes[loop->shape],
				.offset = displace(origin, loop->offset, 1),
				.count = loop->count,
				.stride = loop->stride };
}

/* Folds a shape of one loop into the copies of it, if one loop can say both. */
static bool fold(struct copies *copies)
{
	const struct kmpi_layout_loop *loop = kmpi_shape_table(copies->layout, copies->shape);
	struct copies inner;
	int64_t span;

	if (copies->shape->kind != KMPI_SHAPE_LOOPS || copies->shape->length != 1)
		return false;
	inner = copies_of_loop(copies->layout, loop, copies->offset);
	if (inner.count == 1)
		inner.stride = copies->stride;
	else if (copies->count != 1 &&
		 (ckd_mul(&span, inner.count, inner.stride) || span != copies->stride))
		return false;
	inner.count *= copies->count;
	*copies = inner;
	return true;
}

static void unroll_leaf(struct kmpi_builder *builder, const struct copies *copies, int64_t origin)
{
	const struct kmpi_run *runs;

	if (copies->shape->kind == KMPI_SHAPE_BLOCK) {
		kmpi_builder_add_run(builder, origin, copies->shape->size);
		return;
	}
	runs = kmpi_shape_table(copies->layout, copies->shape);
	for (uint32_t i = 0; i < copies->shape->length; i++)
		kmpi_builder_add_run(builder, displace(origin, runs[i].offset, 1),
				     runs[i].end - (i ? runs[i - 1].end : 0));
}

static bool should_unroll(const struct copies *copies)
{
	const struct kmpi_shape *shape = copies->shape;

	if (shape->depth == KMPI_LAYOUT_MAX_DEPTH)
		return true;
	if (shape->kind == KMPI_SHAPE_LOOPS && copies->count > 1)
		return false;
	return copies->count <= UNROLL_LIMIT / MAX(shape->length, 1);
}

static void add_copies(struct kmpi_builder *builder, struct copies copies);

static void unroll(struct kmpi_builder *builder, const struct copies *copies)
{
	const struct kmpi_layout_loop *loops = kmpi_shape_table(copies->layout, copies->shape);

	for (uint64_t copy = 0; copy < copies->count && !builder->failed; copy++) {
		int64_t origin = displace(copies->offset, copies->stride, copy);

		if (copies->shape->kind != KMPI_SHAPE_LOOPS) {
			unroll_leaf(builder, copies, origin);
			continue;
		}
		for (uint32_t i = 0; i < copies->shape->length; i++)
			add_copies(builder, copies_of_loop(copies->layout, &loops[i], origin));
	}
}

static void add_copies(struct kmpi_builder *builder, struct copies copies)
{
	while (fold(&copies))
		;
	if (copies.shape->kind == KMPI_SHAPE_BLOCK &&
	    copies.stride == (int64_t)copies.shape->size) {
		kmpi_builder_add_run(builder, copies.offset, copies.count * copies.shape->size);
	} else if (should_unroll(&copies)) {
		unroll(builder, &copies);
	} else {
		close_open_run(builder);
		close_runs(builder);
		add_loop(builder, import_shape(builder, copies.layout, copies.shape), copies.offset,
			 copies.count, copies.stride);
	}
}

void kmpi_builder_add(struct kmpi_builder *builder, const struct kmpi_layout *part, int64_t offset,
		      uint64_t count, int64_t stride)
{
	if (part && count)
		add_copies(builder, (struct copies){ .layout = part,
						     .shape = kmpi_layout_root(part),
						     .offset = offset,
						     .count = count,
						     .stride = stride });
}

static void slice_copies(struct kmpi_builder *builder, struct copies copies, uint64_t from,
			 uint64_t to);

static uint64_t entry_end(const struct copies *copies, uint32_t index)
{
	const void *table = kmpi_shape_table(copies->layout, copies->shape);

	return copies->shape->kind == KMPI_SHAPE_RUNS ?
		       ((const struct kmpi_run *)table)[index].end :
		       ((const struct kmpi_layout_loop *)table)[index].end;
}

static uint32_t find_entry(const struct copies *copies, uint64_t offset)
{
	uint32_t first = 0;

	for (uint32_t length = copies->shape->length; length > 1; length -= length / 2) {
		if (entry_end(copies, first + length / 2 - 1) <= offset)
			first += length / 2;
	}
	return first;
}

/* Adds a part of one of the copies. */
static void slice_shape(struct kmpi_builder *builder, const struct copies *copies, uint64_t copy,
			uint64_t from, uint64_t to)
{
	const void *table = kmpi_shape_table(copies->layout, copies->shape);
	int64_t origin = displace(copies->offset, copies->stride, copy);
	const struct kmpi_layout_loop *loops = table;
	const struct kmpi_run *runs = table;

	if (copies->shape->kind == KMPI_SHAPE_BLOCK) {
		kmpi_builder_add_run(builder, displace(origin, 1, from), to - from);
		return;
	}
	for (uint32_t i = find_entry(copies, from); from < to; i++) {
		uint64_t start = i ? entry_end(copies, i - 1) : 0;
		uint64_t end = MIN(entry_end(copies, i), to);

		if (copies->shape->kind == KMPI_SHAPE_RUNS)
			kmpi_builder_add_run(builder,
					     displace(origin, 1, runs[i].offset + from - start),
					     end - from);
		else
			slice_copies(builder, copies_of_loop(copies->layout, &loops[i], origin),
				     from - start, end - start);
		from = end;
	}
}

static void slice_copies(struct kmpi_builder *builder, struct copies copies, uint64_t from,
			 uint64_t to)
{
	uint64_t size = copies.shape->size;
	uint64_t first = from / size, last = to / size;
	struct copies whole = copies;

	if (first == last) {
		slice_shape(builder, &copies, first, from % size, to % size);
		return;
	}
	if (from % size)
		slice_shape(builder, &copies, first++, from % size, size);
	whole.offset = displace(copies.offset, copies.stride, first);
	whole.count = last - first;
	if (whole.count)
		add_copies(builder, whole);
	slice_shape(builder, &copies, last, 0, to % size);
}

void kmpi_builder_add_slice(struct kmpi_builder *builder, const struct kmpi_layout *part,
			    int64_t offset, uint64_t from, uint64_t to)
{
	slice_copies(builder,
		     (struct copies){ .layout = part,
				      .shape = kmpi_layout_root(part),
				      .offset = offset,
				      .stride = part->extent },
		     from, to);
}

/* Makes the element's shape the last one. */
static void close_loops(struct kmpi_builder *builder)
{
	const struct kmpi_shape *shapes = builder->shapes.data;
	struct kmpi_layout_loop *loops = builder->loops.data;
	size_t length = builder->loops.bytes / sizeof(*loops);
	struct kmpi_shape root = {
		.low = INT64_MAX, .high = INT64_MIN, .length = length, .kind = KMPI_SHAPE_LOOPS
	};

	if (length == 1 && loops->count == 1 && !loops->offset)
		return;
	if (length > UINT32_MAX)
		builder->failed = true;
	for (struct kmpi_layout_loop *loop = loops; loop < loops + length; loop++) {
		const struct kmpi_shape *body = &shapes[loop->shape];
		int64_t low = displace(loop->offset, MIN(loop->stride, 0), loop->count - 1);
		int64_t high = displace(loop->offset, MAX(loop->stride, 0), loop->count - 1);

		root.size += loop->count * body->size;
		root.low = MIN(root.low, displace(low, body->low, 1));
		root.high = MAX(root.high, displace(high, body->high, 1));
		root.depth = MAX(root.depth, body->depth + 1);
		loop->end = root.size;
	}
	add_shape(builder, root, loops);
}

static struct kmpi_layout *assemble(const struct kmpi_builder *builder, int64_t extent)
{
	size_t head_bytes = sizeof(struct kmpi_layout) + builder->shapes.bytes;
	struct kmpi_layout *layout = malloc(head_bytes + builder->tables.bytes);

	if (!layout)
		return NULL;
	layout->bytes = head_bytes + builder->tables.bytes;
	layout->extent = extent;
	layout->shape_count = builder->shapes.bytes / sizeof(struct kmpi_shape);
	memcpy(layout->shapes, builder->shapes.data, builder->shapes.bytes);
	if (builder->tables.bytes)
		memcpy((char *)layout + head_bytes, builder->tables.data, builder->tables.bytes);
	for (uint64_t i = 0; i < layout->shape_count; i++)
		layout->shapes[i].table += head_bytes;
	layout->size = kmpi_layout_root(layout)->size;
	return layout;
}

int kmpi_builder_finish(struct kmpi_builder *builder, int64_t extent, struct kmpi_layout **layout)
{
	*layout = NULL;
	close_open_run(builder);
	close_runs(builder);
	if (!builder->failed && builder->loops.bytes)
		close_loops(builder);
	if (!builder->failed && builder->loops.bytes) {
		*layout = assemble(builder, extent);
		builder->failed = !*layout;
	}
	tdestroy(builder->imported, free);
	free(builder->runs.data);
	free(builder->loops.data);
	free(builder->shapes.data);
	free(builder->tables.data);
	return builder->failed ? -ENOMEM : 0;
}
