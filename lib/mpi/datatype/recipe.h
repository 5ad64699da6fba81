/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A derived type keeps its constructor's arguments. It is built from them, and decoded to them. */
#ifndef KMPI_MPI_RECIPE_H
#define KMPI_MPI_RECIPE_H

#include "lib/mpi/datatype/datatype.h"
#include "lib/mpi/frame/counts.h"

/* The arrays of MPI_Type_get_contents. */
enum kmpi_mpi_column {
	KMPI_MPI_INTEGERS,
	KMPI_MPI_ADDRESSES,
	KMPI_MPI_LARGE_COUNTS,
	KMPI_MPI_COLUMNS,
};

/* As many as MPI_Type_create_darray has. */
#define KMPI_MPI_MAX_ARGUMENTS 8

struct kmpi_mpi_argument {
	enum kmpi_mpi_column column;
	size_t length;
	struct kmpi_mpi_counts values;
};

/* The arguments other than types, in the constructor's order. Unused ones are zero. */
struct kmpi_mpi_recipe {
	int combiner;
	struct kmpi_mpi_argument arguments[KMPI_MPI_MAX_ARGUMENTS];
};

static inline MPI_Count kmpi_mpi_recipe_value(const struct kmpi_mpi_recipe *recipe, int argument,
					      size_t index)
{
	return kmpi_mpi_count_at(recipe->arguments[argument].values, index);
}

/* Makes a type from arguments that have been checked. It copies the recipe and holds `parts`. */
int kmpi_mpi_type_create(const struct kmpi_mpi_recipe *recipe, struct kmpi_mpi_type *const *parts,
			 size_t part_count, struct kmpi_mpi_type **type);
/* Gives a type with a recipe and parts its size, bounds and layout. */
int kmpi_mpi_recipe_build(struct kmpi_mpi_type *type);
/* Sums up what follows from the type's parts and their counts. */
void kmpi_mpi_type_tally(struct kmpi_mpi_type *type);

#endif
