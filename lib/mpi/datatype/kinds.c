// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Types for Fortran's numeric kinds, chosen by size or by precision and range. */
#include "lib/mpi/frame/frame.h"

#include "lib/mpi/datatype/recipe.h"

#include <float.h>
#include <pthread.h>

struct integer_kind {
	int range;
	MPI_Datatype type;
};

struct real_kind {
	int precision;
	int range;
	MPI_Datatype real;
	MPI_Datatype complex;
};

/* Selection takes the first that is enough, as Fortran's does. */
static const struct integer_kind integer_kinds[] = {
	{ 2, MPI_INTEGER1 },  { 4, MPI_INTEGER2 },   { 9, MPI_INTEGER4 },
	{ 18, MPI_INTEGER8 }, { 38, MPI_INTEGER16 },
};

static const struct real_kind real_kinds[] = {
	{ 6, 37, MPI_REAL4, MPI_COMPLEX8 },
	{ 15, 307, MPI_REAL8, MPI_COMPLEX16 },
	{ LDBL_DIG, -LDBL_MIN_10_EXP, MPI_LONG_DOUBLE, MPI_C_LONG_DOUBLE_COMPLEX },
	{ 33, 4931, MPI_REAL16, MPI_COMPLEX32 },
};

#define INTEGER_KINDS (sizeof(integer_kinds) / sizeof(*integer_kinds))
#define REAL_KINDS (sizeof(real_kinds) / sizeof(*real_kinds))

/* These types are never freed, so the same request gets the same one. */
static pthread_mutex_t made_lock = PTHREAD_MUTEX_INITIALIZER;
static struct kmpi_mpi_type *made;

static struct kmpi_mpi_type *find_made(int combiner, const int *values, size_t length)
{
	for (struct kmpi_mpi_type *type = made; type; type = type->next) {
		if (type->recipe->combiner == combiner &&
		    kmpi_mpi_recipe_value(type->recipe, 0, 0) == values[0] &&
		    kmpi_mpi_recipe_value(type->recipe, 0, length - 1) == values[length - 1])
			return type;
	}
	return NULL;
}

static int make_kind(int combiner, int *values, size_t length, MPI_Datatype handle,
		     struct kmpi_mpi_type **type)
{
	struct kmpi_mpi_recipe recipe = { combiner,
					  { { KMPI_MPI_INTEGERS, length, { .values = values } } } };
	struct kmpi_mpi_type *named = kmpi_mpi_type_find(handle);
	int error = MPI_SUCCESS;

	pthread_mutex_lock(&made_lock);
	*type = find_made(combiner, values, length);
	if (!*type)
		error = kmpi_mpi_type_create(&recipe, &named, 1, type);
	if (!error && !(*type)->committed) {
		(*type)->committed = true;
		(*type)->object.predefined = true;
		(*type)->next = made;
		made = *type;
	}
	pthread_mutex_unlock(&made_lock);
	return error;
}

int kmpi_call_type_create_f90_integer(int r, struct kmpi_mpi_type **newtype)
{
	for (size_t i = 0; i < INTEGER_KINDS; i++) {
		if (r <= integer_kinds[i].range)
			return make_kind(MPI_COMBINER_F90_INTEGER, &r, 1, integer_kinds[i].type,
					 newtype);
	}
	return kmpi_mpi_error(MPI_ERR_ARG, "no integer has a range of %d digits", r);
}

static int make_real_kind(int combiner, int p, int r, struct kmpi_mpi_type **newtype)
{
	int values[] = { p, r };

	if (p == MPI_UNDEFINED && r == MPI_UNDEFINED)
		return kmpi_mpi_error(MPI_ERR_ARG, "p and r are both MPI_UNDEFINED");
	for (const struct real_kind *kind = real_kinds; kind < real_kinds + REAL_KINDS; kind++) {
		if (p <= kind->precision && r <= kind->range)
			return make_kind(combiner, values, 2,
					 combiner == MPI_COMBINER_F90_REAL ? kind->real :
									     kind->complex,
					 newtype);
	}
	return kmpi_mpi_error(MPI_ERR_ARG, "no real has precision %d and range %d", p, r);
}

int kmpi_call_type_create_f90_real(int p, int r, struct kmpi_mpi_type **newtype)
{
	return make_real_kind(MPI_COMBINER_F90_REAL, p, r, newtype);
}

int kmpi_call_type_create_f90_complex(int p, int r, struct kmpi_mpi_type **newtype)
{
	return make_real_kind(MPI_COMBINER_F90_COMPLEX, p, r, newtype);
}

int kmpi_call_type_match_size(int typeclass, int size, struct kmpi_mpi_type **datatype)
{
	static const struct {
		int typeclass;
		MPI_Datatype type;
	} sized[] = {
		{ MPI_TYPECLASS_INTEGER, MPI_INTEGER1 },  { MPI_TYPECLASS_INTEGER, MPI_INTEGER2 },
		{ MPI_TYPECLASS_INTEGER, MPI_INTEGER4 },  { MPI_TYPECLASS_INTEGER, MPI_INTEGER8 },
		{ MPI_TYPECLASS_INTEGER, MPI_INTEGER16 }, { MPI_TYPECLASS_REAL, MPI_REAL2 },
		{ MPI_TYPECLASS_REAL, MPI_REAL4 },	  { MPI_TYPECLASS_REAL, MPI_REAL8 },
		{ MPI_TYPECLASS_REAL, MPI_REAL16 },	  { MPI_TYPECLASS_COMPLEX, MPI_COMPLEX4 },
		{ MPI_TYPECLASS_COMPLEX, MPI_COMPLEX8 },  { MPI_TYPECLASS_COMPLEX, MPI_COMPLEX16 },
		{ MPI_TYPECLASS_COMPLEX, MPI_COMPLEX32 },
	};

	for (size_t i = 0; i < sizeof(sized) / sizeof(*sized); i++) {
		struct kmpi_mpi_type *type = kmpi_mpi_type_find(sized[i].type);

		if (sized[i].typeclass == typeclass && type->size == size) {
			*datatype = type;
			return MPI_SUCCESS;
		}
	}
	return kmpi_mpi_error(MPI_ERR_ARG, "typeclass %d has no type of %d bytes", typeclass, size);
}
