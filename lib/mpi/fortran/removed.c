// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The calls that MPI-3 removed, which many Fortran programs still make. Unlike their successors,
 * they take addresses and displacements as default integers.
 */
#include "lib/mpi/fortran/bridge.h"
#include "lib/mpi/fortran/glue.h"

#define TYPE(number) KMPI_MPI_HANDLE(MPI_Datatype, number)
#define EXPORT(name)                                                                           \
	__attribute__((visibility("default"), weak, alias(#name))) typeof(name) mpi_##name##_, \
		pmpi_##name##_

/* Generated from the table. */
void pmpi_comm_create_errhandler_(void *function, MPI_Fint *errhandler, int *error);
void pmpi_comm_get_errhandler_(MPI_Fint *comm, MPI_Fint *errhandler, int *error);
void pmpi_comm_set_errhandler_(MPI_Fint *comm, MPI_Fint *errhandler, int *error);
void pmpi_type_create_hvector_(int *count, int *length, MPI_Aint *stride, MPI_Fint *old,
			       MPI_Fint *type, int *error);
void pmpi_type_create_hindexed_(int *count, int *lengths, MPI_Aint *displacements, MPI_Fint *old,
				MPI_Fint *type, int *error);
void pmpi_type_create_struct_(int *count, int *lengths, MPI_Aint *displacements, MPI_Fint *old,
			      MPI_Fint *type, int *error);

static void errhandler_create(void *function, MPI_Fint *errhandler, int *error)
{
	pmpi_comm_create_errhandler_(function, errhandler, error);
}

static void errhandler_get(MPI_Fint *comm, MPI_Fint *errhandler, int *error)
{
	pmpi_comm_get_errhandler_(comm, errhandler, error);
}

static void errhandler_set(MPI_Fint *comm, MPI_Fint *errhandler, int *error)
{
	pmpi_comm_set_errhandler_(comm, errhandler, error);
}

/* The low half of an address: differences between nearby ones come out right. */
static void address(void *location, int *result, int *error)
{
	*result = (int)(uintptr_t)kmpi_fortran_buffer(location);
	*error = MPI_SUCCESS;
}

static int bound(MPI_Fint type, bool adds_lower, bool adds_extent, int *result)
{
	MPI_Aint lower, extent, sum;
	int error = MPI_Type_get_extent(TYPE(type), &lower, &extent);

	if (error)
		return error;
	sum = (adds_lower ? lower : 0) + (adds_extent ? extent : 0);
	*result = (int)sum;
	if (*result != sum)
		return kmpi_mpi_bridge_fail(
			MPI_ERR_VALUE_TOO_LARGE,
			"the bound does not fit an INTEGER: use MPI_Type_get_extent");
	return MPI_SUCCESS;
}

static void type_extent(const MPI_Fint *type, int *result, int *error)
{
	*error = bound(*type, false, true, result);
}

static void type_lb(const MPI_Fint *type, int *result, int *error)
{
	*error = bound(*type, true, false, result);
}

static void type_ub(const MPI_Fint *type, int *result, int *error)
{
	*error = bound(*type, true, true, result);
}

static void type_hvector(int *count, int *length, const int *stride, MPI_Fint *old, MPI_Fint *type,
			 int *error)
{
	pmpi_type_create_hvector_(count, length, &(MPI_Aint){ *stride }, old, type, error);
}

static void construct(typeof(pmpi_type_create_struct_) *successor, int *count, int *lengths,
		      const int *displacements, MPI_Fint *old, MPI_Fint *type, int *error)
{
	MPI_Aint *wide = calloc(*count > 0 ? *count : 1, sizeof(*wide));

	if (!wide) {
		*error = kmpi_mpi_bridge_fail(MPI_ERR_NO_MEM, "out of memory");
		return;
	}
	for (int i = 0; i < *count; i++)
		wide[i] = displacements[i];
	successor(count, lengths, wide, old, type, error);
	free(wide);
}

static void type_hindexed(int *count, int *lengths, const int *displacements, MPI_Fint *old,
			  MPI_Fint *type, int *error)
{
	construct(pmpi_type_create_hindexed_, count, lengths, displacements, old, type, error);
}

static void type_struct(int *count, int *lengths, const int *displacements, MPI_Fint *old,
			MPI_Fint *type, int *error)
{
	construct(pmpi_type_create_struct_, count, lengths, displacements, old, type, error);
}

EXPORT(address);
EXPORT(errhandler_create);
EXPORT(errhandler_get);
EXPORT(errhandler_set);
EXPORT(type_extent);
EXPORT(type_hindexed);
EXPORT(type_hvector);
EXPORT(type_lb);
EXPORT(type_struct);
EXPORT(type_ub);
