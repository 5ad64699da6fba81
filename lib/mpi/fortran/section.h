/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The buffers of mpi_f08, which may be sections of arrays, with gaps between their elements. */
#ifndef KMPI_FORTRAN_SECTION_H
#define KMPI_FORTRAN_SECTION_H

#include <mpi.h>
#include <stddef.h>

/* GNU Fortran's array descriptor, since version 8. */
struct kmpi_fortran_array {
	char *base;
	size_t offset;
	size_t element_size;
	int version;
	unsigned char rank;
	unsigned char type;
	short attribute;
	ptrdiff_t span; /* the bytes of one step of a stride */
	struct {
		ptrdiff_t stride;
		ptrdiff_t lower;
		ptrdiff_t upper;
	} dimensions[];
};

struct kmpi_fortran_section {
	void *base; /* what to pass to C */
	const struct kmpi_fortran_array *strided; /* NULL if it is contiguous */
	MPI_Datatype type;
};

__attribute__((pure)) bool kmpi_fortran_array_has_gaps(const struct kmpi_fortran_array *array);

/* Most buffers are scalars or plain vectors. */
static inline bool kmpi_fortran_array_is_contiguous(const struct kmpi_fortran_array *array)
{
	if (__builtin_expect(!array->rank ||
				     (array->rank == 1 && array->dimensions[0].stride == 1 &&
				      (size_t)array->span == array->element_size),
			     1))
		return true;
	return !kmpi_fortran_array_has_gaps(array);
}

/* Of these three, one is called for a strided section. They return a code that they have raised. */

/* For a blocking call: `base` becomes a contiguous copy. */
int kmpi_fortran_section_copy(struct kmpi_fortran_section *section);
/* For a nonblocking one: one `type` stands for `count` of `datatype`, laid out as the section is. */
int kmpi_fortran_section_describe(struct kmpi_fortran_section *section, MPI_Count count,
				  MPI_Fint datatype);
int kmpi_fortran_section_refuse(void);

void kmpi_fortran_section_release(struct kmpi_fortran_section *section, bool was_written);

static inline void kmpi_fortran_section_end(struct kmpi_fortran_section *section, bool was_written)
{
	if (section->strided)
		kmpi_fortran_section_release(section, was_written);
}

#endif
