// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Array sections, as contiguous copies or as datatypes. */
#include <string.h>

#include "lib/mpi/fortran/bridge.h"
#include "lib/mpi/fortran/glue.h"

#define MAX_RANK 15

/* It is not positive for an empty array, or for the last dimension of an assumed-size one. */
static ptrdiff_t extent(const struct kmpi_fortran_array *array, int dimension)
{
	return array->dimensions[dimension].upper - array->dimensions[dimension].lower + 1;
}

static ptrdiff_t stride(const struct kmpi_fortran_array *array, int dimension)
{
	return array->dimensions[dimension].stride *
	       (array->span ?: (ptrdiff_t)array->element_size);
}

/* How many elements the first dimensions hold. */
static ptrdiff_t elements(const struct kmpi_fortran_array *array, int dimensions)
{
	ptrdiff_t count = 1;

	for (int i = 0; i < dimensions; i++)
		count *= extent(array, i);
	return count;
}

bool kmpi_fortran_array_has_gaps(const struct kmpi_fortran_array *array)
{
	ptrdiff_t size = (ptrdiff_t)array->element_size;
	bool has_gaps = false;

	for (int i = 0; i < array->rank; i++) {
		if (extent(array, i) <= 0)
			return false;
		has_gaps |= extent(array, i) > 1 && stride(array, i) != size;
		size *= extent(array, i);
	}
	return has_gaps && size;
}

static void copy_elements(const struct kmpi_fortran_array *array, char *packed, bool unpacks)
{
	ptrdiff_t index[MAX_RANK] = {};
	char *element = array->base;

	for (ptrdiff_t left = elements(array, array->rank); left; left--) {
		memcpy(unpacks ? element : packed, unpacks ? packed : element, array->element_size);
		packed += array->element_size;
		for (int i = 0; i < array->rank; i++) {
			if (++index[i] < extent(array, i)) {
				element += stride(array, i);
				break;
			}
			element -= (index[i] - 1) * stride(array, i);
			index[i] = 0;
		}
	}
}

int kmpi_fortran_section_copy(struct kmpi_fortran_section *section)
{
	const struct kmpi_fortran_array *array = section->strided;
	char *packed = reallocarray(NULL, elements(array, array->rank), array->element_size);

	if (!packed)
		return kmpi_mpi_bridge_fail(MPI_ERR_NO_MEM, "no memory to copy an array section");
	copy_elements(array, packed, false);
	section->base = packed;
	return MPI_SUCCESS;
}

int kmpi_fortran_section_refuse(void)
{
	return kmpi_mpi_bridge_fail(MPI_ERR_BUFFER, "this call needs a contiguous buffer");
}

static void free_types(MPI_Datatype *types, int count)
{
	while (count--)
		PMPI_Type_free(&types[count]);
}

/*
 * The first `count` elements are some whole slices of the last dimension, then some of the one
 * before it, and so on. A slice of dimension 0 is `element`.
 */
static int describe_elements(const struct kmpi_fortran_array *array, MPI_Count count,
			     MPI_Datatype element, MPI_Datatype *type)
{
	MPI_Datatype slices[MAX_RANK] = { element }, parts[MAX_RANK];
	MPI_Count ones[MAX_RANK], offsets[MAX_RANK], offset = 0;
	int slice_count = 1, part_count = 0, error = MPI_SUCCESS;

	for (int i = 0; !error && i + 1 < array->rank; i++) {
		error = PMPI_Type_create_hvector_c(extent(array, i), 1, stride(array, i), slices[i],
						   &slices[i + 1]);
		slice_count += !error;
	}
	for (int i = array->rank - 1; !error && i >= 0; i--) {
		MPI_Count whole = count / elements(array, i);

		ones[part_count] = 1;
		offsets[part_count] = offset;
		error = PMPI_Type_create_hvector_c(whole, 1, stride(array, i), slices[i],
						   &parts[part_count]);
		part_count += !error;
		count %= elements(array, i);
		offset += whole * stride(array, i);
	}
	if (!error)
		error = PMPI_Type_create_struct_c(part_count, ones, offsets, parts, type);
	free_types(parts, part_count);
	free_types(slices, slice_count);
	return error ?: PMPI_Type_commit(type);
}

int kmpi_fortran_section_describe(struct kmpi_fortran_section *section, MPI_Count count,
				  MPI_Fint datatype)
{
	const struct kmpi_fortran_array *array = section->strided;
	MPI_Count lower, size, element_size = (MPI_Count)array->element_size, per_element;
	MPI_Datatype type = KMPI_MPI_HANDLE(MPI_Datatype, datatype), element;
	int error = PMPI_Type_get_extent_c(type, &lower, &size);

	if (error)
		return error;
	per_element = size > 0 && element_size % size == 0 ? element_size / size : 0;
	if (!per_element || count % per_element)
		return kmpi_mpi_bridge_fail(MPI_ERR_TYPE,
					    "the data must be whole elements of the array section");
	if (count < 0 || count / per_element > elements(array, array->rank))
		return kmpi_mpi_bridge_fail(MPI_ERR_COUNT, "count does not fit the array section");
	return PMPI_Type_contiguous_c(per_element, type, &element) ?:
		       describe_elements(array, count / per_element, element, &section->type);
}

void kmpi_fortran_section_release(struct kmpi_fortran_section *section, bool was_written)
{
	if (section->type != MPI_DATATYPE_NULL)
		PMPI_Type_free(&section->type);
	if (section->base == section->strided->base)
		return;
	if (was_written)
		copy_elements(section->strided, section->base, true);
	free(section->base);
}
