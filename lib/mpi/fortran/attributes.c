// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Attributes, whose values Fortran passes as integers, and their predefined callbacks. */
#include "lib/mpi/fortran/bridge.h"
#include "lib/mpi/fortran/callbacks.h"

#define FAMILY(name, kind, class)       \
	{ kind,                         \
	  KMPI_MPI_FORTRAN,             \
	  class,                        \
	  "MPI_" name "_create_keyval", \
	  "MPI_" name "_set_attr",      \
	  "MPI_" name "_get_attr" }

static const struct kmpi_mpi_bridge_family comms = FAMILY("Comm", KMPI_MPI_COMM, MPI_ERR_COMM);
static const struct kmpi_mpi_bridge_family types = FAMILY("Type", KMPI_MPI_TYPE, MPI_ERR_TYPE);
static const struct kmpi_mpi_bridge_family wins = FAMILY("Win", KMPI_MPI_WIN, MPI_ERR_WIN);
static const struct kmpi_mpi_bridge_family deprecated = {
	.kind = KMPI_MPI_COMM,
	.language = KMPI_MPI_FORTRAN_INTEGER,
	.bad_handle_class = MPI_ERR_COMM,
	.create_call = "MPI_Keyval_create",
	.set_call = "MPI_Attr_put",
	.get_call = "MPI_Attr_get",
};

int kmpi_fortran_comm_create_keyval(void *copy, void *erase, int *keyval, const MPI_Aint *state)
{
	return kmpi_mpi_bridge_create_keyval(&comms, copy, erase, *state, keyval);
}

int kmpi_fortran_comm_set_attr(const MPI_Fint *comm, const int *keyval, const MPI_Aint *value)
{
	return kmpi_mpi_bridge_set(&comms, *comm, *keyval, *value);
}

int kmpi_fortran_comm_get_attr(const MPI_Fint *comm, const int *keyval, MPI_Aint *value, int *flag)
{
	return kmpi_mpi_bridge_get(&comms, *comm, *keyval, value, flag);
}

int kmpi_fortran_type_create_keyval(void *copy, void *erase, int *keyval, const MPI_Aint *state)
{
	return kmpi_mpi_bridge_create_keyval(&types, copy, erase, *state, keyval);
}

int kmpi_fortran_type_set_attr(const MPI_Fint *type, const int *keyval, const MPI_Aint *value)
{
	return kmpi_mpi_bridge_set(&types, *type, *keyval, *value);
}

int kmpi_fortran_type_get_attr(const MPI_Fint *type, const int *keyval, MPI_Aint *value, int *flag)
{
	return kmpi_mpi_bridge_get(&types, *type, *keyval, value, flag);
}

int kmpi_fortran_win_create_keyval(void *copy, void *erase, int *keyval, const MPI_Aint *state)
{
	return kmpi_mpi_bridge_create_keyval(&wins, copy, erase, *state, keyval);
}

int kmpi_fortran_win_set_attr(const MPI_Fint *win, const int *keyval, const MPI_Aint *value)
{
	return kmpi_mpi_bridge_set(&wins, *win, *keyval, *value);
}

int kmpi_fortran_win_get_attr(const MPI_Fint *win, const int *keyval, MPI_Aint *value, int *flag)
{
	return kmpi_mpi_bridge_get(&wins, *win, *keyval, value, flag);
}

int kmpi_fortran_keyval_create(void *copy, void *erase, int *keyval, const void *state)
{
	return kmpi_mpi_bridge_create_keyval(&deprecated, copy, erase, *(const MPI_Fint *)state,
					     keyval);
}

int kmpi_fortran_attr_put(const MPI_Fint *comm, const int *keyval, const MPI_Fint *value)
{
	return kmpi_mpi_bridge_set(&deprecated, *comm, *keyval, *value);
}

int kmpi_fortran_attr_get(const MPI_Fint *comm, const int *keyval, MPI_Fint *value, int *flag)
{
	intptr_t wide = 0;
	int error = kmpi_mpi_bridge_get(&deprecated, *comm, *keyval, &wide, flag);

	if (!error && *flag)
		*value = (MPI_Fint)wide;
	return error;
}

#pragma GCC visibility push(default)

void mpi_null_copy_fn_(void *owner, void *keyval, void *state, void *value, void *copy, int *flag,
		       int *error)
{
	*flag = false;
	*error = MPI_SUCCESS;
}

void mpi_null_delete_fn_(void *owner, void *keyval, void *value, void *state, int *error)
{
	*error = MPI_SUCCESS;
}

void mpi_dup_fn_(void *owner, void *keyval, void *state, const MPI_Fint *value, MPI_Fint *copy,
		 int *flag, int *error)
{
	*copy = *value;
	*flag = true;
	*error = MPI_SUCCESS;
}

void mpi_comm_dup_fn_(void *owner, void *keyval, void *state, const MPI_Aint *value, MPI_Aint *copy,
		      int *flag, int *error)
{
	*copy = *value;
	*flag = true;
	*error = MPI_SUCCESS;
}

#define ALIAS(name, target) typeof(target)(name) __attribute__((alias(#target)))

ALIAS(mpi_type_dup_fn_, mpi_comm_dup_fn_);
ALIAS(mpi_win_dup_fn_, mpi_comm_dup_fn_);
ALIAS(mpi_comm_null_copy_fn_, mpi_null_copy_fn_);
ALIAS(mpi_type_null_copy_fn_, mpi_null_copy_fn_);
ALIAS(mpi_win_null_copy_fn_, mpi_null_copy_fn_);
ALIAS(mpi_comm_null_delete_fn_, mpi_null_delete_fn_);
ALIAS(mpi_type_null_delete_fn_, mpi_null_delete_fn_);
ALIAS(mpi_win_null_delete_fn_, mpi_null_delete_fn_);

#pragma GCC visibility pop
