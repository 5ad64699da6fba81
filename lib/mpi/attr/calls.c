// SPDX-License-Identifier: GPL-2.0 OR MIT
/* C's attribute calls, which differ only in the kind of object. */
#include "lib/mpi/frame/frame.h"

#include "lib/mpi/attr/attr.h"

/* Every object starts with its head. */
#define HEAD(owner) ((struct kmpi_mpi_object *)(owner))

#define CREATE_KEYVAL(kind, copy, erase, extra_state, keyval)                     \
	kmpi_mpi_keyval_create(kind, KMPI_MPI_C, (kmpi_mpi_any_function *)(copy), \
			       (kmpi_mpi_any_function *)(erase), (intptr_t)(extra_state), keyval)

int kmpi_call_comm_create_keyval(MPI_Comm_copy_attr_function *comm_copy_attr_fn,
				 MPI_Comm_delete_attr_function *comm_delete_attr_fn,
				 int *comm_keyval, void *extra_state)
{
	return CREATE_KEYVAL(KMPI_MPI_COMM, comm_copy_attr_fn, comm_delete_attr_fn, extra_state,
			     comm_keyval);
}

int kmpi_call_comm_free_keyval(int *comm_keyval)
{
	return kmpi_mpi_keyval_free(KMPI_MPI_COMM, comm_keyval);
}

int kmpi_call_comm_set_attr(struct kmpi_mpi_comm *comm, int comm_keyval, void *attribute_val)
{
	return kmpi_mpi_attribute_set(HEAD(comm), comm_keyval, KMPI_MPI_C, (intptr_t)attribute_val);
}

int kmpi_call_comm_get_attr(struct kmpi_mpi_comm *comm, int comm_keyval, void *attribute_val,
			    int *flag)
{
	return kmpi_mpi_attribute_get(HEAD(comm), comm_keyval, KMPI_MPI_C, attribute_val, flag);
}

int kmpi_call_comm_delete_attr(struct kmpi_mpi_comm *comm, int comm_keyval)
{
	return kmpi_mpi_attribute_delete(HEAD(comm), comm_keyval);
}

int kmpi_call_type_create_keyval(MPI_Type_copy_attr_function *type_copy_attr_fn,
				 MPI_Type_delete_attr_function *type_delete_attr_fn,
				 int *type_keyval, void *extra_state)
{
	return CREATE_KEYVAL(KMPI_MPI_TYPE, type_copy_attr_fn, type_delete_attr_fn, extra_state,
			     type_keyval);
}

int kmpi_call_type_free_keyval(int *type_keyval)
{
	return kmpi_mpi_keyval_free(KMPI_MPI_TYPE, type_keyval);
}

int kmpi_call_type_set_attr(struct kmpi_mpi_type *datatype, int type_keyval, void *attribute_val)
{
	return kmpi_mpi_attribute_set(HEAD(datatype), type_keyval, KMPI_MPI_C,
				      (intptr_t)attribute_val);
}

int kmpi_call_type_get_attr(struct kmpi_mpi_type *datatype, int type_keyval, void *attribute_val,
			    int *flag)
{
	return kmpi_mpi_attribute_get(HEAD(datatype), type_keyval, KMPI_MPI_C, attribute_val, flag);
}

int kmpi_call_type_delete_attr(struct kmpi_mpi_type *datatype, int type_keyval)
{
	return kmpi_mpi_attribute_delete(HEAD(datatype), type_keyval);
}

int kmpi_call_win_create_keyval(MPI_Win_copy_attr_function *win_copy_attr_fn,
				MPI_Win_delete_attr_function *win_delete_attr_fn, int *win_keyval,
				void *extra_state)
{
	return CREATE_KEYVAL(KMPI_MPI_WIN, win_copy_attr_fn, win_delete_attr_fn, extra_state,
			     win_keyval);
}

int kmpi_call_win_free_keyval(int *win_keyval)
{
	return kmpi_mpi_keyval_free(KMPI_MPI_WIN, win_keyval);
}

int kmpi_call_win_set_attr(struct kmpi_mpi_win *win, int win_keyval, void *attribute_val)
{
	return kmpi_mpi_attribute_set(HEAD(win), win_keyval, KMPI_MPI_C, (intptr_t)attribute_val);
}

int kmpi_call_win_get_attr(struct kmpi_mpi_win *win, int win_keyval, void *attribute_val, int *flag)
{
	return kmpi_mpi_attribute_get(HEAD(win), win_keyval, KMPI_MPI_C, attribute_val, flag);
}

int kmpi_call_win_delete_attr(struct kmpi_mpi_win *win, int win_keyval)
{
	return kmpi_mpi_attribute_delete(HEAD(win), win_keyval);
}
