// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Attribute keys, and calling their callbacks in the language that made them. */
#include "lib/mpi/frame/frame.h"

#include <errno.h>
#include <stdlib.h>

#include "lib/mpi/attr/keyval.h"

/* Handles of every kind are passed alike, so a communicator's callback types stand for all. */
typedef void fortran_copy(int *owner, int *keyval, void *extra_state, void *value, void *copy,
			  int *flag, int *error);
typedef void fortran_erase(int *owner, int *keyval, void *value, void *extra_state, int *error);

/* A Fortran argument of either width. */
union fortran_value {
	intptr_t address;
	int integer;
};

static void destroy_keyval(struct kmpi_mpi_object *object)
{
	free(object);
}

int kmpi_mpi_keyval_create(enum kmpi_mpi_kind kind, enum kmpi_mpi_language language,
			   kmpi_mpi_any_function *copy, kmpi_mpi_any_function *erase,
			   intptr_t extra_state, int *keyval)
{
	struct kmpi_mpi_keyval *key = malloc(sizeof(*key));
	int error;

	if (!key)
		return kmpi_mpi_errno(-ENOMEM);
	*key = (struct kmpi_mpi_keyval){
		.owner_kind = kind,
		.language = language,
		.copy = copy,
		.erase = erase,
		.extra_state = extra_state,
	};
	error = kmpi_mpi_object_init(&key->object, KMPI_MPI_KEYVAL, destroy_keyval);
	if (error)
		free(key);
	else
		*keyval = (int)key->object.handle;
	return error;
}

int kmpi_mpi_keyval_find(enum kmpi_mpi_kind kind, int keyval, struct kmpi_mpi_keyval **key)
{
	*key = kmpi_mpi_object_find(KMPI_MPI_KEYVAL, keyval);
	if (!*key)
		return kmpi_mpi_error(MPI_ERR_KEYVAL, "keyval %#x is predefined, freed or invalid",
				      keyval);
	if ((*key)->owner_kind != kind)
		return kmpi_mpi_error(MPI_ERR_KEYVAL, "keyval belongs to another kind of object");
	return MPI_SUCCESS;
}

/* Libraries free a key from its own delete callback, once for each attribute. */
int kmpi_mpi_keyval_free(enum kmpi_mpi_kind kind, int *keyval)
{
	struct kmpi_mpi_keyval *key;
	int error = kmpi_mpi_keyval_find(kind, *keyval, &key);

	if (error)
		return error;
	if (!__atomic_exchange_n(&key->is_freed, true, __ATOMIC_RELAXED))
		kmpi_mpi_object_release(&key->object);
	*keyval = MPI_KEYVAL_INVALID;
	return MPI_SUCCESS;
}

static union fortran_value to_fortran(const struct kmpi_mpi_keyval *key, intptr_t value)
{
	union fortran_value converted = { .address = value };

	if (key->language == KMPI_MPI_FORTRAN_INTEGER)
		converted.integer = (int)value;
	return converted;
}

static int call_fortran_copy(const struct kmpi_mpi_keyval *key, int owner, intptr_t value,
			     intptr_t *copy, int *is_copied)
{
	union fortran_value state = to_fortran(key, key->extra_state);
	union fortran_value in = to_fortran(key, value), out = {};
	int keyval = (int)key->object.handle, error = MPI_SUCCESS;

	((fortran_copy *)key->copy)(&owner, &keyval, &state, &in, &out, is_copied, &error);
	*copy = key->language == KMPI_MPI_FORTRAN_INTEGER ? out.integer : out.address;
	return error;
}

static int call_fortran_erase(const struct kmpi_mpi_keyval *key, int owner, intptr_t value)
{
	union fortran_value state = to_fortran(key, key->extra_state), in = to_fortran(key, value);
	int keyval = (int)key->object.handle, error = MPI_SUCCESS;

	((fortran_erase *)key->erase)(&owner, &keyval, &in, &state, &error);
	return error;
}

/* NOLINTBEGIN(performance-no-int-to-ptr) */

int kmpi_mpi_keyval_call_copy(const struct kmpi_mpi_keyval *key, struct kmpi_mpi_object *owner,
			      intptr_t value, intptr_t *copy, int *is_copied)
{
	MPI_Comm_copy_attr_function *function = (MPI_Comm_copy_attr_function *)key->copy;

	*copy = value;
	*is_copied = function == MPI_COMM_DUP_FN;
	if (!function || *is_copied)
		return MPI_SUCCESS;
	if (key->language != KMPI_MPI_C)
		return call_fortran_copy(key, (int)owner->handle, value, copy, is_copied);
	return function(KMPI_MPI_HANDLE(MPI_Comm, owner->handle), (int)key->object.handle,
			(void *)key->extra_state, (void *)value, copy, is_copied);
}

int kmpi_mpi_keyval_call_erase(const struct kmpi_mpi_keyval *key, struct kmpi_mpi_object *owner,
			       intptr_t value)
{
	MPI_Comm_delete_attr_function *function = (MPI_Comm_delete_attr_function *)key->erase;

	if (!function)
		return MPI_SUCCESS;
	if (key->language != KMPI_MPI_C)
		return call_fortran_erase(key, (int)owner->handle, value);
	return function(KMPI_MPI_HANDLE(MPI_Comm, owner->handle), (int)key->object.handle,
			(void *)value, (void *)key->extra_state);
}

/* NOLINTEND(performance-no-int-to-ptr) */
