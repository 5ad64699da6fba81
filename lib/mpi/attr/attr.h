/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Attributes of communicators, datatypes and windows, each of which has a field `attributes`.
 * These calls return MPI codes, and may run the user's callbacks.
 */
#ifndef KMPI_MPI_ATTR_H
#define KMPI_MPI_ATTR_H

#include "lib/mpi/frame/object.h"

/* Empty when zeroed. */
struct kmpi_mpi_attributes {
	struct kmpi_mpi_attribute *newest;
};

/* For a dup, once `to` is usable. On failure `to` is left with no attributes. */
int kmpi_mpi_attributes_copy(struct kmpi_mpi_object *from, struct kmpi_mpi_object *to);
/* For the user's free. Deletes the newest first; if a callback fails, the rest stay. */
int kmpi_mpi_attributes_clear(struct kmpi_mpi_object *object);

/* How a caller passes values, and how a key's callbacks are called. */
enum kmpi_mpi_language {
	KMPI_MPI_C, /* pointers */
	KMPI_MPI_FORTRAN, /* INTEGER(KIND=MPI_ADDRESS_KIND) */
	KMPI_MPI_FORTRAN_INTEGER, /* INTEGER, in the deprecated calls */
};

typedef void kmpi_mpi_any_function(void);

/* A NULL callback does nothing. `extra_state` is the value itself, in Fortran too. */
int kmpi_mpi_keyval_create(enum kmpi_mpi_kind kind, enum kmpi_mpi_language language,
			   kmpi_mpi_any_function *copy, kmpi_mpi_any_function *erase,
			   intptr_t extra_state, int *keyval);
int kmpi_mpi_keyval_free(enum kmpi_mpi_kind kind, int *keyval);
int kmpi_mpi_attribute_set(struct kmpi_mpi_object *object, int keyval,
			   enum kmpi_mpi_language language, intptr_t value);
/* C gets the address of a value that Fortran set, or of a predefined one. */
int kmpi_mpi_attribute_get(struct kmpi_mpi_object *object, int keyval,
			   enum kmpi_mpi_language language, intptr_t *value, int *found);
int kmpi_mpi_attribute_delete(struct kmpi_mpi_object *object, int keyval);

#endif
