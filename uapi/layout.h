/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Layouts: where the bytes of one element of a buffer lie.
 *
 * A description is the head, its shapes, and then each shape's table in the shapes' order, with
 * no gaps. A shape refers only to earlier ones, and the last is the element's. Nothing is empty.
 * Shapes carry their totals and tables their running sums, so a seek is one search per level.
 */
#ifndef KMPI_UAPI_LAYOUT_H
#define KMPI_UAPI_LAYOUT_H

#include <linux/types.h>

#define KMPI_LAYOUT_MAX_DEPTH 16

enum kmpi_shape_kind {
	KMPI_SHAPE_BLOCK, /* `size` contiguous bytes at offset 0; no table */
	KMPI_SHAPE_RUNS, /* a table of struct kmpi_run */
	KMPI_SHAPE_LOOPS, /* a table of struct kmpi_layout_loop */
};

/* Contiguous bytes. They are packed from the previous run's `end`, or from 0. */
struct kmpi_run {
	__s32 offset;
	__u32 end;
};

/* `count` copies of a shape, `stride` bytes apart. */
struct kmpi_layout_loop {
	__s64 offset;
	__u64 end;
	__u64 count;
	__s64 stride;
	__u64 shape;
};

struct kmpi_shape {
	__u64 size; /* packed bytes */
	__s64 low; /* the lowest offset that it touches */
	__s64 high; /* one past the highest */
	__u64 table; /* in bytes from the head */
	__u32 length; /* of the table, in entries */
	__u32 run_size; /* if all of its runs have one size; otherwise 0 */
	__u32 kind;
	__u32 depth; /* 1, or for loops 1 more than the deepest of their shapes */
};

/* One position-independent block of memory, aligned to 8 bytes, which this head opens. */
struct kmpi_layout {
	__u64 bytes; /* of the whole description, this head included */
	__u64 size; /* packed bytes in one element */
	__s64 extent; /* from one element to the next */
	__u64 shape_count;
	struct kmpi_shape shapes[];
};

static inline const struct kmpi_shape *kmpi_layout_root(const struct kmpi_layout *layout)
{
	return &layout->shapes[layout->shape_count - 1];
}

static inline const void *kmpi_shape_table(const struct kmpi_layout *layout,
					   const struct kmpi_shape *shape)
{
	return (const char *)layout + shape->table;
}

#endif
