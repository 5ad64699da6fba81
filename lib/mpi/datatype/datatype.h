/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Datatypes. Apart from `committed`, the name and the attributes, a type never changes. */
#ifndef KMPI_MPI_DATATYPE_H
#define KMPI_MPI_DATATYPE_H

#include "lib/coll/reduction.h"
#include "lib/core/kmpi.h"
#include "lib/mpi/attr/attr.h"
#include "lib/mpi/frame/object.h"
#include "uapi/layout.h"

/* The standard's groups of predefined types, which decide the operations that apply. */
enum kmpi_mpi_family {
	KMPI_MPI_FAMILY_NONE, /* derived types, MPI_PACKED and MPI_WCHAR */
	KMPI_MPI_FAMILY_CHARACTER, /* MPI_CHAR and MPI_CHARACTER */
	KMPI_MPI_FAMILY_C_INTEGER,
	KMPI_MPI_FAMILY_FORTRAN_INTEGER,
	KMPI_MPI_FAMILY_MULTI_LANGUAGE, /* MPI_AINT, MPI_OFFSET and MPI_COUNT */
	KMPI_MPI_FAMILY_FLOAT,
	KMPI_MPI_FAMILY_COMPLEX,
	KMPI_MPI_FAMILY_LOGICAL,
	KMPI_MPI_FAMILY_BYTE,
	KMPI_MPI_FAMILY_PAIR,
};

/* One of the types that a type was made from, and how many of it one element holds. */
struct kmpi_mpi_part {
	struct kmpi_mpi_type *type;
	MPI_Count count;
};

struct kmpi_mpi_type {
	struct kmpi_mpi_object object;
	MPI_Count size;
	MPI_Count true_lb;
	bool committed;
	bool is_contiguous; /* any number of elements are one run, which starts at true_lb */
	bool is_one_run; /* one element is */
	bool has_set_lb; /* by resizing, here or in a part; it then overrides the data's own */
	bool has_set_ub; /* likewise, and the extent then takes no padding */
	/* NULL only if the size is 0. It holds no pointers, so its `bytes` can be sent to a peer. */
	const struct kmpi_layout *layout;
	MPI_Count true_extent;
	MPI_Count lb;
	MPI_Count extent;
	/* The named type that all of it is made of, where a pair counts as one; NULL if mixed. */
	struct kmpi_mpi_type *basic;

	/* Of named types only. */
	enum kmpi_mpi_family family;
	enum kmpi_element element; /* KMPI_ELEMENT_COUNT if no reduction loop fits */
	unsigned int scalar_size; /* the unit of byte order: half of a complex number */
	unsigned int index; /* below 256, and the same in both ABIs; see kmpi_mpi_type_named() */

	unsigned int alignment;
	MPI_Count element_count; /* as MPI_Get_elements counts them: a pair is two */
	MPI_Count external_size; /* in external32 */
	size_t nesting; /* the longest path through `parts` */
	size_t part_count;
	struct kmpi_mpi_part *parts;
	struct kmpi_mpi_recipe *recipe; /* the constructor's arguments; NULL for a named type */
	struct kmpi_mpi_type *next; /* among Fortran's kinds, or among those being freed */
	struct kmpi_mpi_attributes attributes;
	char name[MPI_MAX_OBJECT_NAME];
};

/* The named type with this `index`, or NULL. */
struct kmpi_mpi_type *kmpi_mpi_type_named(unsigned int index);

/* While the result has a layout and is in use, hold a reference to the type. */
static inline struct kmpi_data kmpi_mpi_data(const void *buffer, MPI_Count count,
					     const struct kmpi_mpi_type *type)
{
	struct kmpi_data data = { .base = (void *)buffer,
				  .size = (uint64_t)count * (uint64_t)type->size };

	/* The buffer may be MPI_BOTTOM, which takes no pointer arithmetic. */
	if (__builtin_expect(type->is_contiguous, 1) || !count || (count == 1 && type->is_one_run))
		data.base = (void *)((uintptr_t)buffer + (uintptr_t)type->true_lb);
	else
		data.layout = type->layout;
	return data;
}

/* The offsets that `count` elements touch, from `low` up to `high`. False if they overflow. */
bool kmpi_mpi_type_span(const struct kmpi_mpi_type *type, MPI_Count count, MPI_Count *low,
			MPI_Count *high);

#endif
