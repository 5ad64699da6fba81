/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Builds a layout out of copies of other layouts, in the form that is fastest to walk. */
#ifndef KMPI_MPI_BUILDER_H
#define KMPI_MPI_BUILDER_H

#include <stddef.h>
#include <stdint.h>

#include "uapi/layout.h"

struct kmpi_builder_array {
	void *data;
	size_t bytes;
	size_t capacity;
};

/* Starts out zeroed. Bytes move from the open run to `runs`, and from there to `loops`. */
struct kmpi_builder {
	int64_t open_offset;
	uint64_t open_size;
	int64_t runs_offset;
	struct kmpi_builder_array runs;
	struct kmpi_builder_array loops;
	struct kmpi_builder_array shapes;
	struct kmpi_builder_array tables;
	void *imported; /* a tsearch() tree of the shapes that were copied from other layouts */
	bool failed;
};

/* The caller sees to it that sizes and offsets stay within 63 bits. */
void kmpi_builder_add_run(struct kmpi_builder *builder, int64_t offset, uint64_t size);
/* Adds `count` copies of `part`, which is NULL if empty and must live until the build ends. */
void kmpi_builder_add(struct kmpi_builder *builder, const struct kmpi_layout *part, int64_t offset,
		      uint64_t count, int64_t stride);
/* Adds the packed bytes `from` up to `to` of consecutive elements, the first at `offset`. */
void kmpi_builder_add_slice(struct kmpi_builder *builder, const struct kmpi_layout *part,
			    int64_t offset, uint64_t from, uint64_t to);
/* Ends the build. `layout` is to be free()d, and NULL if nothing was added. Can be -ENOMEM. */
int kmpi_builder_finish(struct kmpi_builder *builder, int64_t extent, struct kmpi_layout **layout);

#endif
