/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Calls that are no mere conversion, because they store Fortran's procedures or values. For a row
 * that is declared here, the generated function passes its arguments on as they are.
 */
#ifndef KMPI_FORTRAN_CALLBACKS_H
#define KMPI_FORTRAN_CALLBACKS_H

#include <mpi.h>
#include <stddef.h>

int kmpi_fortran_comm_create_keyval(void *copy, void *erase, int *keyval, const MPI_Aint *state);
int kmpi_fortran_comm_set_attr(const MPI_Fint *comm, const int *keyval, const MPI_Aint *value);
int kmpi_fortran_comm_get_attr(const MPI_Fint *comm, const int *keyval, MPI_Aint *value, int *flag);
int kmpi_fortran_type_create_keyval(void *copy, void *erase, int *keyval, const MPI_Aint *state);
int kmpi_fortran_type_set_attr(const MPI_Fint *type, const int *keyval, const MPI_Aint *value);
int kmpi_fortran_type_get_attr(const MPI_Fint *type, const int *keyval, MPI_Aint *value, int *flag);
int kmpi_fortran_win_create_keyval(void *copy, void *erase, int *keyval, const MPI_Aint *state);
int kmpi_fortran_win_set_attr(const MPI_Fint *win, const int *keyval, const MPI_Aint *value);
int kmpi_fortran_win_get_attr(const MPI_Fint *win, const int *keyval, MPI_Aint *value, int *flag);
int kmpi_fortran_keyval_create(void *copy, void *erase, int *keyval, const void *state);
int kmpi_fortran_attr_put(const MPI_Fint *comm, const int *keyval, const MPI_Fint *value);
int kmpi_fortran_attr_get(const MPI_Fint *comm, const int *keyval, MPI_Fint *value, int *flag);
int kmpi_fortran_grequest_start(void *query, void *release, void *cancel, MPI_Aint *state,
				MPI_Fint *request);
int kmpi_fortran_register_datarep(const char *datarep, void *read, void *write, void *extent,
				  const MPI_Aint *state, size_t datarep_length);

#endif
