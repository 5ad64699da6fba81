// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The layout walker. It keeps one level for each loop between the element and the current leaf,
 * which is a block or a table of runs. Addresses wrap; the platform's copies judge them.
 */
#include "kmod/engine/layout.h"

struct level {
	const struct kmpi_layout_loop *loop;
	u64 base; /* of the shape that holds the loop */
	u64 copy; /* which of the loop's copies the walk is in */
};

struct walk {
	const struct kmpi_layout *layout;
	struct level *top;
	struct kmpi_layout_loop elements; /* the endless loop at the bottom of the stack */
	struct level levels[KMPI_LAYOUT_MAX_DEPTH];
};

static const struct kmpi_shape *shape_of(const struct walk *walk, const struct level *level)
{
	return &walk->layout->shapes[level->loop->shape];
}

static u64 address_of(const struct level *level)
{
	return level->base + (u64)level->loop->offset + level->copy * (u64)level->loop->stride;
}

static u32 find_loop(const struct kmpi_layout_loop *loops, u32 length, u64 offset)
{
	u32 first = 0;

	for (; length > 1; length -= length / 2) {
		if (loops[first + length / 2 - 1].end <= offset)
			first += length / 2;
	}
	return first;
}

static u32 find_run(const struct kmpi_run *runs, u32 length, u64 offset)
{
	u32 first = 0;

	for (; length > 1; length -= length / 2) {
		if (runs[first + length / 2 - 1].end <= offset)
			first += length / 2;
	}
	return first;
}

static u32 run_start(const struct kmpi_run *runs, u32 index)
{
	return index ? runs[index - 1].end : 0;
}

/* Goes down to the leaf that holds `offset` of the top level's loop. Returns the offset in it. */
static u64 seek(struct walk *walk, u64 offset)
{
	for (;;) {
		struct level *top = walk->top;
		const struct kmpi_shape *shape = shape_of(walk, top);
		const struct kmpi_layout_loop *loops;
		u32 index;

		if (offset >= shape->size) {
			/* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): no shape is empty */
			top->copy = div64_u64(offset, shape->size);
			offset -= top->copy * shape->size;
		}
		if (shape->kind != KMPI_SHAPE_LOOPS)
			return offset;
		loops = kmpi_shape_table(walk->layout, shape);
		index = offset ? find_loop(loops, shape->length, offset) : 0;
		if (index)
			offset -= loops[index - 1].end;
		*++walk->top = (struct level){ .loop = &loops[index], .base = address_of(top) };
	}
}

static u64 start_walk(struct walk *walk, const struct kmpi_layout *layout, u64 base, u64 offset)
{
	walk->layout = layout;
	walk->elements = (struct kmpi_layout_loop){
		.count = ~0ULL,
		.stride = layout->extent,
		.shape = layout->shape_count - 1,
	};
	walk->top = walk->levels;
	*walk->top = (struct level){ .loop = &walk->elements, .base = base };
	return seek(walk, offset);
}

/* Leaves the top level's loop, which is finished, for the start of the next leaf. */
static void advance(struct walk *walk)
{
	while (walk->top != walk->levels) {
		struct level *top = walk->top;

		if (top->loop->end != shape_of(walk, top - 1)->size) {
			top->loop++;
			top->copy = 0;
			break;
		}
		walk->top = --top;
		if (++top->copy != top->loop->count)
			break;
	}
	seek(walk, 0);
}

/* From here on, inlining compiles the loops once for each direction and run size. */
static __always_inline int move(bool pack, u8 *packed, u64 address, size_t size)
{
	return pack ? kmpi_app_read(packed, address, size) : kmpi_app_write(address, packed, size);
}

/* Moves `count` copies of whole runs. `start` is where the first is packed in its table. */
struct sweep {
	const struct kmpi_run *runs;
	u32 length;
	u32 start;
	u64 address;
	s64 stride;
	u64 count;
};

static __always_inline int sweep_sized(bool pack, u8 *packed, struct sweep sweep, u32 run_size)
{
	for (; sweep.count; sweep.count--, sweep.address += (u64)sweep.stride) {
		u32 start = sweep.start;
		u32 i;

		for (i = 0; i < sweep.length; i++) {
			struct kmpi_run run = sweep.runs[i];
			size_t size = run_size ? run_size : run.end - start;

			if (move(pack, packed, sweep.address + (u64)run.offset, size))
				return -EFAULT;
			packed += size;
			start = run.end;
		}
	}
	return 0;
}

static __always_inline int sweep_runs(bool pack, u8 *packed, struct sweep sweep, u32 run_size)
{
	switch (run_size) {
	case 4:
		return sweep_sized(pack, packed, sweep, 4);
	case 8:
		return sweep_sized(pack, packed, sweep, 8);
	case 16:
		return sweep_sized(pack, packed, sweep, 16);
	case 24:
		return sweep_sized(pack, packed, sweep, 24);
	default:
		return sweep_sized(pack, packed, sweep, 0);
	}
}

/* Moves bytes `from` up to `to` of the one copy of the leaf that the walk is in. */
static __always_inline int move_part(bool pack, u8 *packed, const struct walk *walk, u64 from,
				     u64 to)
{
	const struct kmpi_shape *shape = shape_of(walk, walk->top);
	const struct kmpi_run *runs = kmpi_shape_table(walk->layout, shape);
	struct sweep middle = { .address = address_of(walk->top), .count = 1 };
	u32 first, last, tail;
	u64 head;

	if (shape->kind == KMPI_SHAPE_BLOCK)
		return move(pack, packed, middle.address + from, to - from);
	first = find_run(runs, shape->length, from);
	last = find_run(runs, shape->length, to - 1);
	head = middle.address + (u64)runs[first].offset + from - run_start(runs, first);
	if (first == last)
		return move(pack, packed, head, to - from);
	middle.runs = &runs[first + 1];
	middle.length = last - first - 1;
	middle.start = runs[first].end;
	tail = runs[last - 1].end;
	if (move(pack, packed, head, middle.start - from) ||
	    sweep_runs(pack, packed + (middle.start - from), middle, shape->run_size))
		return -EFAULT;
	return move(pack, packed + (tail - from), middle.address + (u64)runs[last].offset,
		    to - tail);
}

/* Moves `count` whole copies of the leaf. */
static __always_inline int move_copies(bool pack, u8 *packed, const struct walk *walk, u64 count)
{
	const struct kmpi_shape *shape = shape_of(walk, walk->top);
	struct sweep all = {
		.runs = kmpi_shape_table(walk->layout, shape),
		.length = shape->length,
		.address = address_of(walk->top),
		.stride = walk->top->loop->stride,
		.count = count,
	};

	if (shape->length > 1)
		return sweep_runs(pack, packed, all, shape->run_size);
	all.address += (u64)shape->low;
	return pack ? kmpi_app_gather(packed, all.address, shape->size, all.stride, count) :
		      kmpi_app_scatter(all.address, packed, shape->size, all.stride, count);
}

/* How many of the top loop's remaining copies fit in `size` bytes, if possible without dividing. */
static u64 copies_that_fit(const struct level *top, u64 copy_size, u64 size)
{
	u64 count = top->loop->count - top->copy;
	u64 bytes;

	if (check_mul_overflow(count, copy_size, &bytes) || bytes > size)
		return size / copy_size;
	return count;
}

static __always_inline int transfer(bool pack, const struct kmpi_layout *layout, u64 base,
				    u64 offset, u8 *packed, u64 size)
{
	struct walk walk;

	offset = start_walk(&walk, layout, base, offset);
	while (size) {
		u64 copy_size = shape_of(&walk, walk.top)->size;
		u64 count = 1;
		u64 bytes;
		int error;

		if (offset || size < copy_size) {
			bytes = min(size, copy_size - offset);
			error = move_part(pack, packed, &walk, offset, offset + bytes);
			offset = 0;
		} else {
			count = copies_that_fit(walk.top, copy_size, size);
			bytes = count * copy_size;
			error = move_copies(pack, packed, &walk, count);
		}
		if (error)
			return error;
		packed += bytes;
		size -= bytes;
		walk.top->copy += count;
		if (size && walk.top->copy == walk.top->loop->count)
			advance(&walk);
	}
	return 0;
}

int kmpi_layout_pack(const struct kmpi_layout *layout, u64 base, u64 offset, void *to, u64 size)
{
	return transfer(true, layout, base, offset, to, size);
}

int kmpi_layout_unpack(const struct kmpi_layout *layout, u64 base, u64 offset, const void *from,
		       u64 size)
{
	return transfer(false, layout, base, offset, (u8 *)from, size);
}

u64 kmpi_layout_run(const struct kmpi_layout *layout, u64 base, u64 offset, u64 *address)
{
	const struct kmpi_shape *shape;
	const struct kmpi_run *runs;
	struct walk walk;
	u32 index;

	offset = start_walk(&walk, layout, base, offset);
	shape = shape_of(&walk, walk.top);
	*address = address_of(walk.top) + offset;
	if (shape->kind == KMPI_SHAPE_BLOCK)
		return shape->size - offset;
	runs = kmpi_shape_table(layout, shape);
	index = find_run(runs, shape->length, offset);
	*address += (u64)runs[index].offset - run_start(runs, index);
	return runs[index].end - offset;
}
