/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Conversions for the generated functions that Fortran calls. A Fortran handle is the number of
 * the C one, and a status has the same layout in both languages.
 */
#ifndef KMPI_FORTRAN_GLUE_H
#define KMPI_FORTRAN_GLUE_H

#include <endian.h>
#include <stdlib.h>

#include "lib/mpi/fortran/callbacks.h"
#include "lib/mpi/fortran/section.h"
#include "lib/mpi/frame/object.h"

/* Operations and error handlers get the address of a C handle, and read its low half. */
static_assert(BYTE_ORDER == LITTLE_ENDIAN, "Fortran callbacks need a little-endian processor");

/* The common blocks of mpif.h, and the variables of mpi_f08. Only their addresses matter. */
#pragma GCC visibility push(default)
extern struct kmpi_fortran_common {
	MPI_Fint bottom;
	MPI_Fint in_place;
	MPI_Status status_ignore;
} mpipriv1_;
extern MPI_Fint mpipriv2_[MPI_F_STATUS_SIZE + 1];
extern MPI_Fint mpifcmb5_, mpifcmb9_, mpifcmba_;
extern MPI_Fint MPIR_F08_MPI_BOTTOM, MPIR_F08_MPI_IN_PLACE;
extern MPI_Status MPIR_F08_MPI_STATUS_IGNORE_OBJ, MPIR_F08_MPI_STATUSES_IGNORE_OBJ;
extern MPI_Fint f08_automatic __asm__("__mpi_f08_link_constants_MOD_mpi_buffer_automatic");
extern MPI_Fint f08_unweighted __asm__("__mpi_f08_link_constants_MOD_mpi_unweighted");
extern MPI_Fint f08_weights_empty __asm__("__mpi_f08_link_constants_MOD_mpi_weights_empty");
#pragma GCC visibility pop

static inline bool kmpi_fortran_is_in_place(const void *buffer)
{
	return buffer == &mpipriv1_.in_place || buffer == &MPIR_F08_MPI_IN_PLACE;
}

static inline void *kmpi_fortran_buffer(void *buffer)
{
	if (buffer == &mpipriv1_.bottom)
		return MPI_BOTTOM;
	if (buffer == &mpipriv1_.in_place)
		return MPI_IN_PLACE;
	return buffer == &mpifcmba_ ? MPI_BUFFER_AUTOMATIC : buffer;
}

static inline void *kmpi_fortran_f08_buffer(void *buffer)
{
	if (buffer == &MPIR_F08_MPI_BOTTOM)
		return MPI_BOTTOM;
	if (buffer == &MPIR_F08_MPI_IN_PLACE)
		return MPI_IN_PLACE;
	return buffer == &f08_automatic ? MPI_BUFFER_AUTOMATIC : buffer;
}

static inline struct kmpi_fortran_section
kmpi_fortran_section(const struct kmpi_fortran_array *array)
{
	return (struct kmpi_fortran_section){
		.base = kmpi_fortran_f08_buffer(array->base),
		.strided = kmpi_fortran_array_is_contiguous(array) ? NULL : array,
		.type = MPI_DATATYPE_NULL,
	};
}

static inline MPI_Status *kmpi_fortran_status(void *status)
{
	if (status == &mpipriv1_.status_ignore || status == mpipriv2_ ||
	    status == &MPIR_F08_MPI_STATUS_IGNORE_OBJ ||
	    status == &MPIR_F08_MPI_STATUSES_IGNORE_OBJ)
		return MPI_STATUS_IGNORE;
	return status;
}

int *kmpi_fortran_weight(int *weights);

/* The lengths of the collectives' arrays of types. They are 0 if the communicator is bad. */
int kmpi_fortran_peers(MPI_Fint comm);
int kmpi_fortran_degree(MPI_Fint comm, bool outgoing);

/* An array of handles at the width that C has. */
struct kmpi_fortran_handles {
	void *handles;
	size_t count;
	MPI_Request few[64];
};

/* Returns an MPI code, which it has raised. Whatever that is, call kmpi_fortran_handles_out(). */
int kmpi_fortran_handles_in(struct kmpi_fortran_handles *array, MPI_Fint *numbers, MPI_Count count);
/* `numbers` is NULL if the call only read them. */
void kmpi_fortran_handles_out(struct kmpi_fortran_handles *array, MPI_Fint *numbers);

/* These two return memory to free(), or else raise an error and store it. */
char *kmpi_fortran_string_in(const char *text, size_t length, bool keeps_indent, int *error);
char *kmpi_fortran_string_room(int length, int *error);
void kmpi_fortran_string_out(char *text, size_t length, const char *string);

#endif
