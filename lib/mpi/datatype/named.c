// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The named types. Fortran's have the sizes of gfortran's default kinds. */
#include "lib/mpi/frame/frame.h"

#include "lib/mpi/datatype/draft.h"
#include "lib/mpi/datatype/recipe.h"

#include <error.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

struct scalar {
	MPI_Datatype handle;
	const char *name;
	enum kmpi_mpi_family family;
	enum kmpi_element element;
	uint8_t size;
	uint8_t external_size;
};

struct pair {
	MPI_Datatype handle;
	const char *name;
	MPI_Datatype value;
	MPI_Datatype location;
	enum kmpi_element element;
};

#define SCALAR(handle, family, element, size, external_size) \
	{ handle, #handle, KMPI_MPI_FAMILY_##family, KMPI_##element, size, external_size }
#define PAIR(handle, value, location, element) { handle, #handle, value, location, KMPI_##element }
#define KMPI_NO_ELEMENT KMPI_ELEMENT_COUNT
#define KMPI_CHAR (CHAR_MIN ? KMPI_INT8 : KMPI_UINT8)

static_assert(sizeof(long) == 8 && sizeof(long double) == 16, "the table is for 64-bit Linux");

/* A type's place in these tables is its index, which ranks send each other. */
static const struct scalar scalars[] = {
	SCALAR(MPI_BYTE, BYTE, UINT8, 1, 1),
	SCALAR(MPI_PACKED, NONE, NO_ELEMENT, 1, 1),
	SCALAR(MPI_CHAR, CHARACTER, CHAR, 1, 1),
	SCALAR(MPI_WCHAR, NONE, UINT32, 4, 2),
	SCALAR(MPI_SIGNED_CHAR, C_INTEGER, INT8, 1, 1),
	SCALAR(MPI_UNSIGNED_CHAR, C_INTEGER, UINT8, 1, 1),
	SCALAR(MPI_SHORT, C_INTEGER, INT16, 2, 2),
	SCALAR(MPI_UNSIGNED_SHORT, C_INTEGER, UINT16, 2, 2),
	SCALAR(MPI_INT, C_INTEGER, INT32, 4, 4),
	SCALAR(MPI_UNSIGNED, C_INTEGER, UINT32, 4, 4),
	SCALAR(MPI_LONG, C_INTEGER, INT64, 8, 4),
	SCALAR(MPI_UNSIGNED_LONG, C_INTEGER, UINT64, 8, 4),
	SCALAR(MPI_LONG_LONG_INT, C_INTEGER, INT64, 8, 8),
	SCALAR(MPI_UNSIGNED_LONG_LONG, C_INTEGER, UINT64, 8, 8),
	SCALAR(MPI_INT8_T, C_INTEGER, INT8, 1, 1),
	SCALAR(MPI_INT16_T, C_INTEGER, INT16, 2, 2),
	SCALAR(MPI_INT32_T, C_INTEGER, INT32, 4, 4),
	SCALAR(MPI_INT64_T, C_INTEGER, INT64, 8, 8),
	SCALAR(MPI_UINT8_T, C_INTEGER, UINT8, 1, 1),
	SCALAR(MPI_UINT16_T, C_INTEGER, UINT16, 2, 2),
	SCALAR(MPI_UINT32_T, C_INTEGER, UINT32, 4, 4),
	SCALAR(MPI_UINT64_T, C_INTEGER, UINT64, 8, 8),
	SCALAR(MPI_AINT, MULTI_LANGUAGE, INT64, 8, 8),
	SCALAR(MPI_OFFSET, MULTI_LANGUAGE, INT64, 8, 8),
	SCALAR(MPI_COUNT, MULTI_LANGUAGE, INT64, 8, 8),
	SCALAR(MPI_FLOAT, FLOAT, FLOAT, 4, 4),
	SCALAR(MPI_DOUBLE, FLOAT, DOUBLE, 8, 8),
	SCALAR(MPI_LONG_DOUBLE, FLOAT, LONG_DOUBLE, 16, 16),
	SCALAR(MPI_C_BOOL, LOGICAL, UINT8, 1, 1),
	SCALAR(MPI_C_COMPLEX, COMPLEX, FLOAT_COMPLEX, 8, 8),
	SCALAR(MPI_C_DOUBLE_COMPLEX, COMPLEX, DOUBLE_COMPLEX, 16, 16),
	SCALAR(MPI_C_LONG_DOUBLE_COMPLEX, COMPLEX, LONG_DOUBLE_COMPLEX, 32, 32),
	SCALAR(MPI_CXX_BOOL, LOGICAL, UINT8, 1, 1),
	SCALAR(MPI_CXX_FLOAT_COMPLEX, COMPLEX, FLOAT_COMPLEX, 8, 8),
	SCALAR(MPI_CXX_DOUBLE_COMPLEX, COMPLEX, DOUBLE_COMPLEX, 16, 16),
	SCALAR(MPI_CXX_LONG_DOUBLE_COMPLEX, COMPLEX, LONG_DOUBLE_COMPLEX, 32, 32),
	SCALAR(MPI_CHARACTER, CHARACTER, CHAR, 1, 1),
	SCALAR(MPI_INTEGER, FORTRAN_INTEGER, INT32, 4, 4),
	SCALAR(MPI_INTEGER1, FORTRAN_INTEGER, INT8, 1, 1),
	SCALAR(MPI_INTEGER2, FORTRAN_INTEGER, INT16, 2, 2),
	SCALAR(MPI_INTEGER4, FORTRAN_INTEGER, INT32, 4, 4),
	SCALAR(MPI_INTEGER8, FORTRAN_INTEGER, INT64, 8, 8),
	SCALAR(MPI_INTEGER16, FORTRAN_INTEGER, INT128, 16, 16),
	SCALAR(MPI_LOGICAL, LOGICAL, INT32, 4, 4),
	SCALAR(MPI_LOGICAL1, LOGICAL, INT8, 1, 1),
	SCALAR(MPI_LOGICAL2, LOGICAL, INT16, 2, 2),
	SCALAR(MPI_LOGICAL4, LOGICAL, INT32, 4, 4),
	SCALAR(MPI_LOGICAL8, LOGICAL, INT64, 8, 8),
	SCALAR(MPI_LOGICAL16, LOGICAL, INT128, 16, 16),
	SCALAR(MPI_REAL, FLOAT, FLOAT, 4, 4),
	SCALAR(MPI_DOUBLE_PRECISION, FLOAT, DOUBLE, 8, 8),
	SCALAR(MPI_REAL2, FLOAT, NO_ELEMENT, 2, 2),
	SCALAR(MPI_REAL4, FLOAT, FLOAT, 4, 4),
	SCALAR(MPI_REAL8, FLOAT, DOUBLE, 8, 8),
	SCALAR(MPI_REAL16, FLOAT, QUAD, 16, 16),
	SCALAR(MPI_COMPLEX, COMPLEX, FLOAT_COMPLEX, 8, 8),
	SCALAR(MPI_DOUBLE_COMPLEX, COMPLEX, DOUBLE_COMPLEX, 16, 16),
	SCALAR(MPI_COMPLEX4, COMPLEX, NO_ELEMENT, 4, 4),
	SCALAR(MPI_COMPLEX8, COMPLEX, FLOAT_COMPLEX, 8, 8),
	SCALAR(MPI_COMPLEX16, COMPLEX, DOUBLE_COMPLEX, 16, 16),
	SCALAR(MPI_COMPLEX32, COMPLEX, QUAD_COMPLEX, 32, 32),
};

static const struct pair pairs[] = {
	PAIR(MPI_SHORT_INT, MPI_SHORT, MPI_INT, INT16_INT32),
	PAIR(MPI_2INT, MPI_INT, MPI_INT, INT32_INT32),
	PAIR(MPI_LONG_INT, MPI_LONG, MPI_INT, INT64_INT32),
	PAIR(MPI_FLOAT_INT, MPI_FLOAT, MPI_INT, FLOAT_INT32),
	PAIR(MPI_DOUBLE_INT, MPI_DOUBLE, MPI_INT, DOUBLE_INT32),
	PAIR(MPI_LONG_DOUBLE_INT, MPI_LONG_DOUBLE, MPI_INT, LONG_DOUBLE_INT32),
	PAIR(MPI_2INTEGER, MPI_INTEGER, MPI_INTEGER, INT32_INT32),
	PAIR(MPI_2REAL, MPI_REAL, MPI_REAL, FLOAT_FLOAT),
	PAIR(MPI_2DOUBLE_PRECISION, MPI_DOUBLE_PRECISION, MPI_DOUBLE_PRECISION, DOUBLE_DOUBLE),
};

#define SCALAR_COUNT (sizeof(scalars) / sizeof(*scalars))
#define PAIR_COUNT (sizeof(pairs) / sizeof(*pairs))

static struct kmpi_mpi_type named[SCALAR_COUNT + PAIR_COUNT];
static struct kmpi_mpi_part pair_parts[PAIR_COUNT][2];

struct kmpi_mpi_type *kmpi_mpi_type_named(unsigned int index)
{
	return index < SCALAR_COUNT + PAIR_COUNT ? &named[index] : NULL;
}

static void predefine(struct kmpi_mpi_type *type, struct kmpi_mpi_draft *draft, MPI_Datatype handle,
		      const char *name)
{
	if (kmpi_mpi_draft_finish(draft, type))
		error(EXIT_FAILURE, ENOMEM, "kmpi: cannot define %s", name);
	type->committed = true;
	type->basic = type;
	memccpy(type->name, name, '\0', sizeof(type->name) - 1);
	kmpi_mpi_object_predefine(&type->object, KMPI_MPI_TYPE, KMPI_MPI_NUMBER(handle));
}

static void define_scalar(struct kmpi_mpi_type *type, const struct scalar *row)
{
	struct kmpi_mpi_draft draft = {};

	type->family = row->family;
	type->element = row->element;
	type->scalar_size = row->family == KMPI_MPI_FAMILY_COMPLEX ? row->size / 2 : row->size;
	type->element_count = 1;
	type->external_size = row->external_size;
	kmpi_mpi_draft_add_bytes(&draft, row->size, MIN(type->scalar_size, alignof(long double)));
	predefine(type, &draft, row->handle, row->name);
}

static void define_pair(struct kmpi_mpi_type *type, const struct pair *row,
			struct kmpi_mpi_part *parts)
{
	struct kmpi_mpi_type *value = kmpi_mpi_type_find(row->value);
	struct kmpi_mpi_type *location = kmpi_mpi_type_find(row->location);
	struct kmpi_mpi_draft draft = { .is_struct = true };

	parts[0] = (struct kmpi_mpi_part){ value, 1 };
	parts[1] = (struct kmpi_mpi_part){ location, 1 };
	type->parts = parts;
	type->part_count = 2;
	type->family = KMPI_MPI_FAMILY_PAIR;
	type->element = row->element;
	kmpi_mpi_type_tally(type);
	kmpi_mpi_draft_add(&draft, value, 0, 1, 0);
	kmpi_mpi_draft_add(&draft, location, MAX(value->size, location->alignment), 1, 0);
	predefine(type, &draft, row->handle, row->name);
}

/* Old Fortran, and programs built for MPICH, may still mark bounds with the types that MPI 3 removed. */
static void define_markers(void)
{
	static struct kmpi_mpi_type lb = { .element = KMPI_NO_ELEMENT };
	static struct kmpi_mpi_type ub = { .element = KMPI_NO_ELEMENT };

	predefine(&lb, &(struct kmpi_mpi_draft){ .set_lb.is_known = true }, MPI_LB, "MPI_LB");
	predefine(&ub, &(struct kmpi_mpi_draft){ .set_ub.is_known = true }, MPI_UB, "MPI_UB");
}

__attribute__((constructor)) static void define_named_types(void)
{
	for (size_t i = 0; i < SCALAR_COUNT; i++)
		define_scalar(&named[i], &scalars[i]);
	for (size_t i = 0; i < PAIR_COUNT; i++)
		define_pair(&named[SCALAR_COUNT + i], &pairs[i], pair_parts[i]);
	for (size_t i = 0; i < SCALAR_COUNT + PAIR_COUNT; i++)
		named[i].index = i;
	define_markers();
}

int kmpi_call_type_get_value_index(struct kmpi_mpi_type *value_type,
				   struct kmpi_mpi_type *index_type,
				   struct kmpi_mpi_type **pair_type)
{
	*pair_type = NULL;
	for (size_t i = 0; i < PAIR_COUNT; i++) {
		if (pair_parts[i][0].type == value_type && pair_parts[i][1].type == index_type)
			*pair_type = &named[SCALAR_COUNT + i];
	}
	return MPI_SUCCESS;
}
