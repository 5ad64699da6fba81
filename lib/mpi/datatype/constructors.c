// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The constructors: each checks its arguments and writes them down as a recipe. */
#include "lib/mpi/frame/frame.h"

#include "lib/mpi/datatype/recipe.h"

#include <errno.h>
#include <stdlib.h>

/* The _c constructors report their counts and addresses alike as large counts. */
static struct kmpi_mpi_argument array(enum kmpi_mpi_column column, struct kmpi_mpi_counts values,
				      size_t length)
{
	return (struct kmpi_mpi_argument){ values.large_call ? KMPI_MPI_LARGE_COUNTS : column,
					   length, values };
}

static struct kmpi_mpi_argument single(enum kmpi_mpi_column column, MPI_Count *value,
				       bool large_call)
{
	return array(column, (struct kmpi_mpi_counts){ value, true, large_call }, 1);
}

static struct kmpi_mpi_argument ints(const int *values, size_t length)
{
	return array(KMPI_MPI_INTEGERS, (struct kmpi_mpi_counts){ .values = (int *)values },
		     length);
}

int kmpi_call_type_contiguous(MPI_Count count, struct kmpi_mpi_type *oldtype,
			      struct kmpi_mpi_type **newtype, bool large_call)
{
	struct kmpi_mpi_recipe recipe = { MPI_COMBINER_CONTIGUOUS,
					  { single(KMPI_MPI_INTEGERS, &count, large_call) } };

	return kmpi_mpi_type_create(&recipe, &oldtype, 1, newtype);
}

int kmpi_call_type_vector(MPI_Count count, MPI_Count blocklength, MPI_Count stride,
			  struct kmpi_mpi_type *oldtype, struct kmpi_mpi_type **newtype,
			  bool large_call)
{
	struct kmpi_mpi_recipe recipe = { MPI_COMBINER_VECTOR,
					  { single(KMPI_MPI_INTEGERS, &count, large_call),
					    single(KMPI_MPI_INTEGERS, &blocklength, large_call),
					    single(KMPI_MPI_INTEGERS, &stride, large_call) } };

	return kmpi_mpi_type_create(&recipe, &oldtype, 1, newtype);
}

int kmpi_call_type_create_hvector(MPI_Count count, MPI_Count blocklength, MPI_Count stride,
				  struct kmpi_mpi_type *oldtype, struct kmpi_mpi_type **newtype,
				  bool large_call)
{
	struct kmpi_mpi_recipe recipe = { MPI_COMBINER_HVECTOR,
					  { single(KMPI_MPI_INTEGERS, &count, large_call),
					    single(KMPI_MPI_INTEGERS, &blocklength, large_call),
					    single(KMPI_MPI_ADDRESSES, &stride, large_call) } };

	return kmpi_mpi_type_create(&recipe, &oldtype, 1, newtype);
}

int kmpi_call_type_create_resized(struct kmpi_mpi_type *oldtype, MPI_Count lb, MPI_Count extent,
				  struct kmpi_mpi_type **newtype, bool large_call)
{
	struct kmpi_mpi_recipe recipe = { MPI_COMBINER_RESIZED,
					  { single(KMPI_MPI_ADDRESSES, &lb, large_call),
					    single(KMPI_MPI_ADDRESSES, &extent, large_call) } };

	return kmpi_mpi_type_create(&recipe, &oldtype, 1, newtype);
}

static int create_list(int combiner, struct kmpi_mpi_argument lengths,
		       struct kmpi_mpi_argument places, struct kmpi_mpi_type *const *parts,
		       struct kmpi_mpi_type **newtype)
{
	MPI_Count count = (MPI_Count)places.length;
	struct kmpi_mpi_recipe recipe = {
		combiner,
		{ single(KMPI_MPI_INTEGERS, &count, places.values.large_call), lengths, places }
	};

	for (size_t i = 0; i < lengths.length; i++) {
		if (kmpi_mpi_count_at(lengths.values, i) < 0)
			return kmpi_mpi_error(MPI_ERR_ARG, "array_of_blocklengths[%zu] is negative",
					      i);
	}
	return kmpi_mpi_type_create(&recipe, parts, combiner == MPI_COMBINER_STRUCT ? count : 1,
				    newtype);
}

int kmpi_call_type_indexed(MPI_Count count, struct kmpi_mpi_counts lengths,
			   struct kmpi_mpi_counts places, struct kmpi_mpi_type *oldtype,
			   struct kmpi_mpi_type **newtype)
{
	return create_list(MPI_COMBINER_INDEXED, array(KMPI_MPI_INTEGERS, lengths, count),
			   array(KMPI_MPI_INTEGERS, places, count), &oldtype, newtype);
}

int kmpi_call_type_create_hindexed(MPI_Count count, struct kmpi_mpi_counts lengths,
				   struct kmpi_mpi_counts places, struct kmpi_mpi_type *oldtype,
				   struct kmpi_mpi_type **newtype)
{
	return create_list(MPI_COMBINER_HINDEXED, array(KMPI_MPI_INTEGERS, lengths, count),
			   array(KMPI_MPI_ADDRESSES, places, count), &oldtype, newtype);
}

int kmpi_call_type_create_indexed_block(MPI_Count count, MPI_Count blocklength,
					struct kmpi_mpi_counts places,
					struct kmpi_mpi_type *oldtype,
					struct kmpi_mpi_type **newtype)
{
	return create_list(MPI_COMBINER_INDEXED_BLOCK,
			   single(KMPI_MPI_INTEGERS, &blocklength, places.large_call),
			   array(KMPI_MPI_INTEGERS, places, count), &oldtype, newtype);
}

int kmpi_call_type_create_hindexed_block(MPI_Count count, MPI_Count blocklength,
					 struct kmpi_mpi_counts places,
					 struct kmpi_mpi_type *oldtype,
					 struct kmpi_mpi_type **newtype)
{
	return create_list(MPI_COMBINER_HINDEXED_BLOCK,
			   single(KMPI_MPI_INTEGERS, &blocklength, places.large_call),
			   array(KMPI_MPI_ADDRESSES, places, count), &oldtype, newtype);
}

int kmpi_call_type_create_struct(MPI_Count count, struct kmpi_mpi_counts lengths,
				 struct kmpi_mpi_counts places, const MPI_Datatype *types,
				 struct kmpi_mpi_type **newtype)
{
	struct kmpi_mpi_type **parts = calloc((size_t)count + 1, sizeof(void *));
	int error = parts ? MPI_SUCCESS : kmpi_mpi_errno(-ENOMEM);

	for (MPI_Count i = 0; parts && i < count && !error; i++) {
		parts[i] = kmpi_mpi_type_find(types[i]);
		if (!parts[i])
			error = kmpi_mpi_error(MPI_ERR_TYPE, "array_of_types[%lld] is no datatype",
					       (long long)i);
	}
	if (!error)
		error = create_list(MPI_COMBINER_STRUCT, array(KMPI_MPI_INTEGERS, lengths, count),
				    array(KMPI_MPI_ADDRESSES, places, count), parts, newtype);
	free(parts);
	return error;
}

static int check_array(int ndims, int order)
{
	if (ndims < 1)
		return kmpi_mpi_error(MPI_ERR_ARG, "ndims is %d, but must be at least 1", ndims);
	if (order != MPI_ORDER_C && order != MPI_ORDER_FORTRAN)
		return kmpi_mpi_error(MPI_ERR_ARG,
				      "order is neither MPI_ORDER_C nor MPI_ORDER_FORTRAN");
	return MPI_SUCCESS;
}

int kmpi_call_type_create_subarray(int ndims, struct kmpi_mpi_counts sizes,
				   struct kmpi_mpi_counts subsizes, struct kmpi_mpi_counts starts,
				   int order, struct kmpi_mpi_type *oldtype,
				   struct kmpi_mpi_type **newtype)
{
	struct kmpi_mpi_recipe recipe = { MPI_COMBINER_SUBARRAY,
					  { ints(&ndims, 1), array(KMPI_MPI_INTEGERS, sizes, ndims),
					    array(KMPI_MPI_INTEGERS, subsizes, ndims),
					    array(KMPI_MPI_INTEGERS, starts, ndims),
					    ints(&order, 1) } };

	for (int i = 0; i < ndims; i++) {
		long long size = kmpi_mpi_count_at(sizes, i);
		long long subsize = kmpi_mpi_count_at(subsizes, i);
		long long start = kmpi_mpi_count_at(starts, i);

		if (subsize < 0 || subsize > size || start < 0 || start > size - subsize)
			return kmpi_mpi_error(
				MPI_ERR_ARG,
				"in dimension %d, subsize %lld from start %lld does not fit size %lld",
				i, subsize, start, size);
	}
	return check_array(ndims, order) ?: kmpi_mpi_type_create(&recipe, &oldtype, 1, newtype);
}

static int check_distribution(int dimension, MPI_Count gsize, int distribution, int darg, int psize)
{
	const char *fault = NULL;

	if (gsize < 0)
		fault = "the size is negative";
	else if (psize < 1)
		fault = "there are no processes";
	else if (distribution == MPI_DISTRIBUTE_NONE)
		fault = psize == 1 ? NULL : "MPI_DISTRIBUTE_NONE needs a single process";
	else if (distribution != MPI_DISTRIBUTE_BLOCK && distribution != MPI_DISTRIBUTE_CYCLIC)
		fault = "the distribution is unknown";
	else if (darg == MPI_DISTRIBUTE_DFLT_DARG)
		fault = NULL;
	else if (darg < 1)
		fault = "the distribution's argument is not positive";
	else if (distribution == MPI_DISTRIBUTE_BLOCK && (MPI_Count)darg * psize < gsize)
		fault = "the blocks do not cover the array";
	if (fault)
		return kmpi_mpi_error(MPI_ERR_ARG, "in dimension %d, %s", dimension, fault);
	return MPI_SUCCESS;
}

int kmpi_call_type_create_darray(int size, int rank, int ndims, struct kmpi_mpi_counts gsizes,
				 const int *distribs, const int *dargs, const int *psizes,
				 int order, struct kmpi_mpi_type *oldtype,
				 struct kmpi_mpi_type **newtype)
{
	struct kmpi_mpi_recipe recipe = { MPI_COMBINER_DARRAY,
					  { ints(&size, 1), ints(&rank, 1), ints(&ndims, 1),
					    array(KMPI_MPI_INTEGERS, gsizes, ndims),
					    ints(distribs, ndims), ints(dargs, ndims),
					    ints(psizes, ndims), ints(&order, 1) } };
	int error = check_array(ndims, order);
	MPI_Count grid = 1;

	for (int i = 0; i < ndims && !error && grid <= size; i++) {
		error = check_distribution(i, kmpi_mpi_count_at(gsizes, i), distribs[i], dargs[i],
					   psizes[i]);
		grid *= psizes[i];
	}
	if (error)
		return error;
	if (grid != size)
		return kmpi_mpi_error(MPI_ERR_ARG, "array_of_psizes does not multiply to size %d",
				      size);
	if (rank < 0 || rank >= size)
		return kmpi_mpi_error(MPI_ERR_RANK, "rank is %d, but size is %d", rank, size);
	return kmpi_mpi_type_create(&recipe, &oldtype, 1, newtype);
}
