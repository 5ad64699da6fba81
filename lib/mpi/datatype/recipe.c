// SPDX-License-Identifier: GPL-2.0 OR MIT
/* What each constructor means. */
#include "lib/mpi/frame/frame.h"

#include "lib/mpi/datatype/draft.h"
#include "lib/mpi/datatype/recipe.h"

#include <stdlib.h>
#include <sys/param.h>

/* Of `length` items along one dimension: `cycles` blocks `period` apart, and then a shorter one. */
struct selection {
	MPI_Count length;
	MPI_Count start;
	MPI_Count block;
	MPI_Count cycles;
	MPI_Count period;
	MPI_Count tail;
};

static MPI_Count scalar(const struct kmpi_mpi_type *type, int argument)
{
	return kmpi_mpi_recipe_value(type->recipe, argument, 0);
}

static void forget(struct kmpi_mpi_type *step)
{
	free((void *)step->layout);
	step->layout = NULL;
}

/* An intermediate type of `count` consecutive items, which the caller forgets. */
static int build_block(const struct kmpi_mpi_type *item, MPI_Count count,
		       struct kmpi_mpi_type *block)
{
	struct kmpi_mpi_draft draft = {};

	kmpi_mpi_draft_add(&draft, item, 0, count, item->extent);
	return kmpi_mpi_draft_finish(&draft, block);
}

static int build_vector(struct kmpi_mpi_type *type, MPI_Count unit)
{
	struct kmpi_mpi_draft draft = {};
	struct kmpi_mpi_type block = {};
	MPI_Count count = scalar(type, 0);
	int error = build_block(type->parts->type, count ? scalar(type, 1) : 0, &block);

	if (!error) {
		kmpi_mpi_draft_add(&draft, &block, 0, count,
				   kmpi_mpi_draft_multiply(&draft, scalar(type, 2), unit));
		error = kmpi_mpi_draft_finish(&draft, type);
	}
	forget(&block);
	return error;
}

/* Serves the indexed types and structs: one block length or many, one part or many. */
static int build_list(struct kmpi_mpi_type *type, MPI_Count unit)
{
	const struct kmpi_mpi_recipe *recipe = type->recipe;
	bool one_length = recipe->arguments[1].length == 1;
	struct kmpi_mpi_draft draft = { .is_struct = recipe->combiner == MPI_COMBINER_STRUCT };

	for (size_t i = 0; i < recipe->arguments[2].length; i++) {
		const struct kmpi_mpi_type *part = type->parts[type->part_count > 1 ? i : 0].type;
		MPI_Count length = kmpi_mpi_recipe_value(recipe, 1, one_length ? 0 : i);
		MPI_Count place = length ? kmpi_mpi_recipe_value(recipe, 2, i) : 0;

		kmpi_mpi_draft_add(&draft, part, kmpi_mpi_draft_multiply(&draft, place, unit),
				   length, part->extent);
	}
	return kmpi_mpi_draft_finish(&draft, type);
}

static int build_resized(struct kmpi_mpi_type *type)
{
	struct kmpi_mpi_draft draft = {};

	kmpi_mpi_draft_add(&draft, type->parts->type, 0, 1, 0);
	kmpi_mpi_draft_resize(&draft, scalar(type, 0), scalar(type, 1));
	return kmpi_mpi_draft_finish(&draft, type);
}

static int build_dimension(const struct kmpi_mpi_type *item, struct selection selection,
			   struct kmpi_mpi_type *row)
{
	struct kmpi_mpi_draft draft = {};
	struct kmpi_mpi_type block = {};
	MPI_Count extent = kmpi_mpi_draft_multiply(&draft, selection.length, item->extent);
	int error = build_block(item, selection.cycles ? selection.block : 0, &block);

	/* Whatever is selected lies within `length`, so only the extent can overflow. */
	if (!error && !draft.overflowed && selection.cycles)
		kmpi_mpi_draft_add(&draft, &block, selection.start * item->extent, selection.cycles,
				   selection.cycles > 1 ? selection.period * item->extent : 0);
	if (!error && !draft.overflowed && selection.tail)
		kmpi_mpi_draft_add(&draft, item,
				   (selection.start + selection.cycles * selection.period) *
					   item->extent,
				   selection.tail, item->extent);
	kmpi_mpi_draft_resize(&draft, 0, extent);
	error = error ?: kmpi_mpi_draft_finish(&draft, row);
	forget(&block);
	return error;
}

static struct selection select_subarray(const struct kmpi_mpi_recipe *recipe, size_t dimension)
{
	return (struct selection){ .length = kmpi_mpi_recipe_value(recipe, 1, dimension),
				   .block = kmpi_mpi_recipe_value(recipe, 2, dimension),
				   .start = kmpi_mpi_recipe_value(recipe, 3, dimension),
				   .cycles = 1 };
}

/* The grid of processes is in row-major order, whatever the array's. */
static MPI_Count grid_coordinate(const struct kmpi_mpi_recipe *recipe, size_t dimension)
{
	MPI_Count rank = kmpi_mpi_recipe_value(recipe, 1, 0);

	for (size_t i = dimension + 1; i < recipe->arguments[6].length; i++)
		rank /= kmpi_mpi_recipe_value(recipe, 6, i);
	return rank % kmpi_mpi_recipe_value(recipe, 6, dimension);
}

/* Every distribution is a cyclic one, with a block of its own. */
static struct selection select_darray(const struct kmpi_mpi_recipe *recipe, size_t dimension)
{
	MPI_Count length = kmpi_mpi_recipe_value(recipe, 3, dimension);
	MPI_Count distribution = kmpi_mpi_recipe_value(recipe, 4, dimension);
	MPI_Count block = kmpi_mpi_recipe_value(recipe, 5, dimension);
	MPI_Count processes = kmpi_mpi_recipe_value(recipe, 6, dimension);
	MPI_Count coordinate = grid_coordinate(recipe, dimension);
	struct selection selection = { .length = length };
	MPI_Count blocks;

	if (distribution == MPI_DISTRIBUTE_NONE)
		return (struct selection){ .length = length, .block = length, .cycles = 1 };
	if (block == MPI_DISTRIBUTE_DFLT_DARG && distribution == MPI_DISTRIBUTE_CYCLIC)
		block = 1;
	else if (block == MPI_DISTRIBUTE_DFLT_DARG)
		block = length ? (length - 1) / processes + 1 : 1;
	blocks = length / block;
	if (coordinate > blocks)
		return selection;
	selection.start = coordinate * block;
	selection.block = block;
	selection.cycles = blocks / processes + (coordinate < blocks % processes);
	selection.period = processes <= blocks ? processes * block : 0;
	selection.tail = coordinate == blocks % processes ? length % block : 0;
	return selection;
}

static int build_array(struct kmpi_mpi_type *type)
{
	const struct kmpi_mpi_recipe *recipe = type->recipe;
	bool is_subarray = recipe->combiner == MPI_COMBINER_SUBARRAY;
	size_t dimensions = scalar(type, is_subarray ? 0 : 2);
	bool is_fortran = scalar(type, is_subarray ? 4 : 7) == MPI_ORDER_FORTRAN;
	const struct kmpi_mpi_type *item = type->parts->type;
	struct kmpi_mpi_type rows[2] = {};
	int error = MPI_SUCCESS;

	for (size_t step = 0; step < dimensions && !error; step++) {
		size_t dimension = is_fortran ? step : dimensions - 1 - step;
		struct kmpi_mpi_type *row = step == dimensions - 1 ? type : &rows[step % 2];

		forget(row);
		error = build_dimension(item,
					is_subarray ? select_subarray(recipe, dimension) :
						      select_darray(recipe, dimension),
					row);
		item = row;
	}
	forget(&rows[0]);
	forget(&rows[1]);
	return error;
}

int kmpi_mpi_recipe_build(struct kmpi_mpi_type *type)
{
	switch (type->recipe->combiner) {
	case MPI_COMBINER_CONTIGUOUS:
		return build_block(type->parts->type, scalar(type, 0), type);
	case MPI_COMBINER_VECTOR:
		return build_vector(type, type->parts->type->extent);
	case MPI_COMBINER_HVECTOR:
		return build_vector(type, 1);
	case MPI_COMBINER_INDEXED:
	case MPI_COMBINER_INDEXED_BLOCK:
		return build_list(type, type->parts->type->extent);
	case MPI_COMBINER_HINDEXED:
	case MPI_COMBINER_HINDEXED_BLOCK:
	case MPI_COMBINER_STRUCT:
		return build_list(type, 1);
	case MPI_COMBINER_SUBARRAY:
	case MPI_COMBINER_DARRAY:
		return build_array(type);
	case MPI_COMBINER_RESIZED:
		return build_resized(type);
	default: /* a duplicate, or Fortran's name for a named type */
		return build_block(type->parts->type, 1, type);
	}
}
