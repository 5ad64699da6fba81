// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Gives back the arguments that a type was made with. */
#include "lib/mpi/frame/frame.h"

#include "lib/mpi/datatype/recipe.h"

#include <limits.h>

struct envelope {
	MPI_Count lengths[KMPI_MPI_COLUMNS];
	MPI_Count type_count;
	int combiner;
};

static struct envelope envelope_of(const struct kmpi_mpi_type *type)
{
	struct envelope envelope = { .combiner = MPI_COMBINER_NAMED };

	if (!type->recipe)
		return envelope;
	envelope.combiner = type->recipe->combiner;
	/* The part of a Fortran kind is not an argument. */
	envelope.type_count = type->object.predefined ? 0 : (MPI_Count)type->part_count;
	for (int i = 0; i < KMPI_MPI_MAX_ARGUMENTS; i++) {
		const struct kmpi_mpi_argument *argument = &type->recipe->arguments[i];

		envelope.lengths[argument->column] += (MPI_Count)argument->length;
	}
	return envelope;
}

static int require_small(const struct envelope *envelope)
{
	if (envelope->lengths[KMPI_MPI_LARGE_COUNTS] ||
	    envelope->lengths[KMPI_MPI_INTEGERS] > INT_MAX)
		return kmpi_mpi_error(MPI_ERR_TYPE,
				      "the datatype has large counts: use this call's _c variant");
	return MPI_SUCCESS;
}

int kmpi_call_type_get_envelope_c(struct kmpi_mpi_type *datatype, MPI_Count *num_integers,
				  MPI_Count *num_addresses, MPI_Count *num_large_counts,
				  MPI_Count *num_datatypes, int *combiner)
{
	struct envelope envelope = envelope_of(datatype);

	*num_integers = envelope.lengths[KMPI_MPI_INTEGERS];
	*num_addresses = envelope.lengths[KMPI_MPI_ADDRESSES];
	*num_large_counts = envelope.lengths[KMPI_MPI_LARGE_COUNTS];
	*num_datatypes = envelope.type_count;
	*combiner = envelope.combiner;
	return MPI_SUCCESS;
}

int kmpi_call_type_get_envelope(struct kmpi_mpi_type *datatype, int *num_integers,
				int *num_addresses, int *num_datatypes, int *combiner)
{
	struct envelope envelope = envelope_of(datatype);

	*num_integers = (int)envelope.lengths[KMPI_MPI_INTEGERS];
	*num_addresses = (int)envelope.lengths[KMPI_MPI_ADDRESSES];
	*num_datatypes = (int)envelope.type_count;
	*combiner = envelope.combiner;
	return require_small(&envelope);
}

static void copy_column(const struct kmpi_mpi_recipe *recipe, enum kmpi_mpi_column column,
			struct kmpi_mpi_counts to)
{
	size_t next = 0;

	for (int i = 0; i < KMPI_MPI_MAX_ARGUMENTS; i++) {
		if (recipe->arguments[i].column != column)
			continue;
		for (size_t j = 0; j < recipe->arguments[i].length; j++)
			kmpi_mpi_count_set(to, next++, kmpi_mpi_recipe_value(recipe, i, j));
	}
}

int kmpi_call_type_get_contents_c(struct kmpi_mpi_type *datatype, MPI_Count max_integers,
				  MPI_Count max_addresses, MPI_Count max_large_counts,
				  MPI_Count max_datatypes, int *integers, MPI_Aint *addresses,
				  MPI_Count *large_counts, MPI_Datatype *datatypes)
{
	struct envelope envelope = envelope_of(datatype);

	if (!datatype->recipe)
		return kmpi_mpi_error(MPI_ERR_TYPE, "a named datatype has no contents");
	if (max_integers < envelope.lengths[KMPI_MPI_INTEGERS] ||
	    max_addresses < envelope.lengths[KMPI_MPI_ADDRESSES] ||
	    max_large_counts < envelope.lengths[KMPI_MPI_LARGE_COUNTS] ||
	    max_datatypes < envelope.type_count)
		return kmpi_mpi_error(MPI_ERR_ARG,
				      "an array is shorter than MPI_Type_get_envelope asks");
	copy_column(datatype->recipe, KMPI_MPI_INTEGERS,
		    (struct kmpi_mpi_counts){ .values = integers });
	copy_column(datatype->recipe, KMPI_MPI_ADDRESSES,
		    (struct kmpi_mpi_counts){ .values = addresses,
					      .wide = sizeof(MPI_Aint) == sizeof(MPI_Count) });
	copy_column(datatype->recipe, KMPI_MPI_LARGE_COUNTS,
		    (struct kmpi_mpi_counts){ .values = large_counts, .wide = true });
	for (MPI_Count i = 0; i < envelope.type_count; i++) {
		kmpi_mpi_object_lend(&datatype->parts[i].type->object);
		datatypes[i] = kmpi_mpi_type_handle(datatype->parts[i].type);
	}
	return MPI_SUCCESS;
}

int kmpi_call_type_get_contents(struct kmpi_mpi_type *datatype, int max_integers, int max_addresses,
				int max_datatypes, int *integers, MPI_Aint *addresses,
				MPI_Datatype *datatypes)
{
	struct envelope envelope = envelope_of(datatype);

	return require_small(&envelope) ?:
		       kmpi_call_type_get_contents_c(datatype, max_integers, max_addresses, 0,
						     max_datatypes, integers, addresses, NULL,
						     datatypes);
}
