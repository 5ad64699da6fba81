/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Attribute keys, and calling their callbacks in the language that made them. */
#ifndef KMPI_MPI_KEYVAL_H
#define KMPI_MPI_KEYVAL_H

#include "lib/mpi/attr/attr.h"

/* Each attribute holds its key, which so stays usable after the user has freed it. */
struct kmpi_mpi_keyval {
	struct kmpi_mpi_object object;
	enum kmpi_mpi_kind owner_kind;
	enum kmpi_mpi_language language;
	kmpi_mpi_any_function *copy;
	kmpi_mpi_any_function *erase;
	intptr_t extra_state;
	bool is_freed;
};

/* These return MPI codes. */
int kmpi_mpi_keyval_find(enum kmpi_mpi_kind kind, int keyval, struct kmpi_mpi_keyval **key);
int kmpi_mpi_keyval_call_copy(const struct kmpi_mpi_keyval *key, struct kmpi_mpi_object *owner,
			      intptr_t value, intptr_t *copy, int *is_copied);
int kmpi_mpi_keyval_call_erase(const struct kmpi_mpi_keyval *key, struct kmpi_mpi_object *owner,
			       intptr_t value);

/* False unless `keyval` is predefined for this kind of object. */
bool kmpi_mpi_attribute_get_predefined(struct kmpi_mpi_object *object, int keyval,
				       enum kmpi_mpi_language language, intptr_t *value);

#endif
