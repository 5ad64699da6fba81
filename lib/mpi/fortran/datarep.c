// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Data representations whose conversions are Fortran's. */
#include "lib/mpi/fortran/glue.h"
#include "lib/mpi/fortran/bridge.h"

/* One with a default INTEGER for the count reads its low half. */
typedef void conversion(void *user_buffer, MPI_Fint *type, MPI_Count *count, void *file_buffer,
			MPI_Offset *position, MPI_Aint *state, int *error);

/* It lasts as long as the representation does, which is for good. */
struct procedures {
	conversion *read;
	conversion *write;
	void (*extent)(MPI_Fint *type, MPI_Aint *extent, MPI_Aint *state, int *error);
	MPI_Aint state;
};

/* Only its address matters. */
#pragma GCC visibility push(default)
void mpi_conversion_fn_null_(void)
{
}

void mpi_conversion_fn_null_c_(void) __attribute__((alias("mpi_conversion_fn_null_")));
/* Where MPICH's mpi_f08 has them. */
void f08_null(void) __asm__("__mpi_f08_callbacks_MOD_mpi_conversion_fn_null")
	__attribute__((alias("mpi_conversion_fn_null_")));
void f08_null_c(void) __asm__("__mpi_f08_callbacks_MOD_mpi_conversion_fn_null_c")
	__attribute__((alias("mpi_conversion_fn_null_")));
#pragma GCC visibility pop

/* A program has an address of its own for each name that it uses. */
static bool is_null(const void *procedure)
{
	return procedure == mpi_conversion_fn_null_ || procedure == mpi_conversion_fn_null_c_ ||
	       procedure == f08_null || procedure == f08_null_c;
}

static int convert(conversion *procedure, MPI_Aint state, void *user_buffer, MPI_Datatype type,
		   MPI_Count count, void *file_buffer, MPI_Offset position)
{
	MPI_Fint number = (MPI_Fint)KMPI_MPI_NUMBER(type);
	int error = MPI_SUCCESS;

	procedure(user_buffer, &number, &count, file_buffer, &position, &state, &error);
	return error;
}

static int call_read(void *user_buffer, MPI_Datatype type, int count, void *file_buffer,
		     MPI_Offset position, void *argument)
{
	const struct procedures *procedures = argument;

	return convert(procedures->read, procedures->state, user_buffer, type, count, file_buffer,
		       position);
}

static int call_write(void *user_buffer, MPI_Datatype type, int count, void *file_buffer,
		      MPI_Offset position, void *argument)
{
	const struct procedures *procedures = argument;

	return convert(procedures->write, procedures->state, user_buffer, type, count, file_buffer,
		       position);
}

static int call_extent(MPI_Datatype type, MPI_Aint *extent, void *argument)
{
	struct procedures *procedures = argument;
	MPI_Fint number = (MPI_Fint)KMPI_MPI_NUMBER(type);
	int error = MPI_SUCCESS;

	procedures->extent(&number, extent, &procedures->state, &error);
	return error;
}

int kmpi_fortran_register_datarep(const char *datarep, void *read, void *write, void *extent,
				  const MPI_Aint *state, size_t datarep_length)
{
	struct procedures *procedures = malloc(sizeof(*procedures));
	int error = MPI_SUCCESS;
	char *name;

	if (!procedures)
		return kmpi_mpi_bridge_fail(MPI_ERR_NO_MEM, "out of memory");
	*procedures = (struct procedures){ read, write, extent, *state };
	name = kmpi_fortran_string_in(datarep, datarep_length, false, &error);
	if (!error)
		error = MPI_Register_datarep(name, is_null(read) ? NULL : call_read,
					     is_null(write) ? NULL : call_write, call_extent,
					     procedures);
	free(name);
	if (error)
		free(procedures);
	return error; /* NOLINT(clang-analyzer-unix.Malloc): the representation keeps it */
}
