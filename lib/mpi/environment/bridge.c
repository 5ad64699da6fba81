// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The MPI library's side of what Fortran cannot do through the C API. */
#include "lib/mpi/fortran/bridge.h"
#include "lib/mpi/frame/check.h"

static int finish(struct kmpi_mpi_object *object, int error, const char *call)
{
	return error ? kmpi_mpi_raise(object && object->kind != KMPI_MPI_TYPE ? object : NULL,
				      error, call) :
		       MPI_SUCCESS;
}

int kmpi_mpi_bridge_fail(int class, const char *message)
{
	return finish(NULL, kmpi_mpi_error(class, "%s", message), "a Fortran call");
}

struct kmpi_mpi_bridge_shape kmpi_mpi_bridge_shape(MPI_Fint handle)
{
	const struct kmpi_mpi_comm *comm = kmpi_mpi_object_find(KMPI_MPI_COMM, handle);
	struct kmpi_mpi_bridge_shape shape = { .peers = comm ? comm->peer_count : 0 };

	if (comm && comm->neighbors) {
		shape.in_degree = comm->neighbors->source_count;
		shape.out_degree = comm->neighbors->destination_count;
	}
	return shape;
}

int kmpi_mpi_bridge_create_keyval(const struct kmpi_mpi_bridge_family *family, void *copy,
				  void *erase, intptr_t extra_state, int *keyval)
{
	int error = kmpi_mpi_keyval_create(family->kind, family->language, copy, erase, extra_state,
					   keyval);

	return finish(NULL, error, family->create_call);
}

static int check(const struct kmpi_mpi_bridge_family *family, const struct kmpi_mpi_object *object)
{
	if (!kmpi_mpi_context)
		return kmpi_mpi_not_running();
	return object ? MPI_SUCCESS :
			kmpi_mpi_bad_handle(family->bad_handle_class, "the first argument", NULL);
}

int kmpi_mpi_bridge_set(const struct kmpi_mpi_bridge_family *family, MPI_Fint handle, int keyval,
			intptr_t value)
{
	struct kmpi_mpi_object *object = kmpi_mpi_object_find(family->kind, handle);
	int error = check(family, object);

	if (!error)
		error = kmpi_mpi_attribute_set(object, keyval, family->language, value);
	return finish(object, error, family->set_call);
}

/* In MPICH's ABI, a predefined key is odd in C, and in Fortran the even number after that. */
static int key_in_c(int keyval)
{
#ifndef MPI_ABI_VERSION
	if (keyval >> 30 == 1)
		return (keyval - 1) | 1;
#endif
	return keyval;
}

int kmpi_mpi_bridge_get(const struct kmpi_mpi_bridge_family *family, MPI_Fint handle, int keyval,
			intptr_t *value, int *found)
{
	struct kmpi_mpi_object *object = kmpi_mpi_object_find(family->kind, handle);
	int error = check(family, object);

	if (!error)
		error = kmpi_mpi_attribute_get(object, key_in_c(keyval), family->language, value,
					       found);
	return finish(object, error, family->get_call);
}
