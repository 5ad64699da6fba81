// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Fortran's special addresses, strings and arrays of handles. */
#include <string.h>

#include "lib/mpi/fortran/bridge.h"
#include "lib/mpi/fortran/glue.h"

/* As the compiler aligns a common block. */
#define COMMON __attribute__((aligned(32)))

COMMON struct kmpi_fortran_common mpipriv1_;
COMMON MPI_Fint mpipriv2_[MPI_F_STATUS_SIZE + 1];
COMMON MPI_Fint mpifcmb5_, mpifcmb9_, mpifcmba_;

__attribute__((constructor)) static void publish_ignored_statuses(void)
{
	MPI_F_STATUS_IGNORE = (MPI_Fint *)&mpipriv1_.status_ignore;
	MPI_F_STATUSES_IGNORE = mpipriv2_;
}

/* The compiler cannot see that these do nothing, and that is their purpose. */
#pragma GCC visibility push(default)
void mpi_f_sync_reg_(void *buffer)
{
}

void mpi_f_sync_reg_f08ts_(void *buffer) __attribute__((alias("mpi_f_sync_reg_")));
#pragma GCC visibility pop

int *kmpi_fortran_weight(int *weights)
{
	if (weights == &mpifcmb5_ || weights == &f08_unweighted)
		return MPI_UNWEIGHTED;
	return weights == &mpifcmb9_ || weights == &f08_weights_empty ? MPI_WEIGHTS_EMPTY : weights;
}

int kmpi_fortran_peers(MPI_Fint comm)
{
	return kmpi_mpi_bridge_shape(comm).peers;
}

int kmpi_fortran_degree(MPI_Fint comm, bool outgoing)
{
	struct kmpi_mpi_bridge_shape shape = kmpi_mpi_bridge_shape(comm);

	return outgoing ? shape.out_degree : shape.in_degree;
}

int kmpi_fortran_handles_in(struct kmpi_fortran_handles *array, MPI_Fint *numbers, MPI_Count count)
{
	MPI_Request *handles = array->few;

	array->handles = numbers;
	array->count = 0;
	if (sizeof(MPI_Request) == sizeof(MPI_Fint) || count <= 0)
		return MPI_SUCCESS;
	if ((size_t)count > sizeof(array->few) / sizeof(MPI_Request))
		handles = reallocarray(NULL, count, sizeof(MPI_Request));
	if (!handles)
		return kmpi_mpi_bridge_fail(MPI_ERR_NO_MEM, "out of memory");
	for (MPI_Count i = 0; i < count; i++)
		handles[i] = KMPI_MPI_HANDLE(MPI_Request, numbers[i]);
	array->handles = handles;
	array->count = count;
	return MPI_SUCCESS;
}

void kmpi_fortran_handles_out(struct kmpi_fortran_handles *array, MPI_Fint *numbers)
{
	const MPI_Request *handles = array->handles;

	for (size_t i = 0; numbers && i < array->count; i++)
		numbers[i] = (MPI_Fint)KMPI_MPI_NUMBER(handles[i]);
	if (array->count && handles != array->few)
		free(array->handles);
}

static char *require(char *memory, int *error)
{
	if (!memory)
		*error = kmpi_mpi_bridge_fail(MPI_ERR_NO_MEM, "out of memory");
	return memory;
}

char *kmpi_fortran_string_in(const char *text, size_t length, bool keeps_indent, int *error)
{
	while (length && text[length - 1] == ' ')
		length--;
	for (; !keeps_indent && length && *text == ' '; text++)
		length--;
	return require(strndup(text, length), error);
}

char *kmpi_fortran_string_room(int length, int *error)
{
	return require(calloc(length > 0 ? (size_t)length + 1 : 1, 1), error);
}

void kmpi_fortran_string_out(char *text, size_t length, const char *string)
{
	size_t used = strnlen(string, length);

	memcpy(text, string, used);
	memset(text + used, ' ', length - used);
}
