// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The known data representations, and conversion to and from them. */
#include "lib/mpi/frame/frame.h"

#include "lib/mpi/datatype/external.h"
#include "lib/mpi/datatype/recipe.h"
#include "lib/mpi/datatype/signature.h"
#include "lib/mpi/io/datarep.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

/* Translation recurses, so it refuses what could overflow a small stack. */
#define MAX_NESTING 2048

static struct kmpi_mpi_datarep external32 = { .name = "external32" };
static struct kmpi_mpi_datarep internal = { "internal", .is_native = true, .next = &external32 };
static struct kmpi_mpi_datarep native = { "native", .is_native = true, .next = &internal };

static pthread_mutex_t datareps_lock = PTHREAD_MUTEX_INITIALIZER;
static struct kmpi_mpi_datarep *datareps = &native;

/* Fortran programs often spell the standard's names in capitals. */
static struct kmpi_mpi_datarep *find_locked(const char *name)
{
	struct kmpi_mpi_datarep *datarep = datareps;

	while (datarep && (datarep->extent ? strcmp : strcasecmp)(datarep->name, name) != 0)
		datarep = datarep->next;
	return datarep;
}

int kmpi_mpi_datarep_find(const char *name, const struct kmpi_mpi_datarep **datarep)
{
	pthread_mutex_lock(&datareps_lock);
	*datarep = find_locked(name);
	pthread_mutex_unlock(&datareps_lock);
	if (!*datarep)
		return kmpi_mpi_error(
			MPI_ERR_UNSUPPORTED_DATAREP,
			"datarep \"%s\" is not native, internal, external32 or registered", name);
	return MPI_SUCCESS;
}

int kmpi_call_register_datarep(const char *name, MPI_Datarep_conversion_function *read,
			       MPI_Datarep_conversion_function_c *read_large,
			       MPI_Datarep_conversion_function *write,
			       MPI_Datarep_conversion_function_c *write_large,
			       MPI_Datarep_extent_function *extent, void *extra_state)
{
	struct kmpi_mpi_datarep *datarep;
	bool is_taken;

	if (!*name || strlen(name) >= MPI_MAX_DATAREP_STRING)
		return kmpi_mpi_error(MPI_ERR_ARG, "datarep must have 1 to %d characters",
				      MPI_MAX_DATAREP_STRING - 1);
	if (!extent)
		return kmpi_mpi_error(MPI_ERR_ARG, "dtype_file_extent_fn is null");
	datarep = malloc(sizeof(*datarep));
	if (!datarep)
		return kmpi_mpi_errno(-ENOMEM);
	*datarep = (struct kmpi_mpi_datarep){ .extent = extent,
					      .convert = { read, write },
					      .convert_large = { read_large, write_large },
					      .extra_state = extra_state };
	memcpy(datarep->name, name, strlen(name) + 1);
	pthread_mutex_lock(&datareps_lock);
	is_taken = find_locked(name);
	if (!is_taken) {
		datarep->next = datareps;
		datareps = datarep;
	}
	pthread_mutex_unlock(&datareps_lock);
	if (!is_taken)
		return MPI_SUCCESS;
	free(datarep);
	return kmpi_mpi_error(MPI_ERR_DUP_DATAREP, "datarep \"%s\" exists already", name);
}

/* Makes a type that only the library holds. */
static int create_held(const struct kmpi_mpi_recipe *recipe, struct kmpi_mpi_type *const *parts,
		       size_t part_count, struct kmpi_mpi_type **type)
{
	int error = kmpi_mpi_type_create(recipe, parts, part_count, type);

	if (!error) {
		kmpi_mpi_object_get(&(*type)->object);
		kmpi_mpi_object_release(&(*type)->object);
	}
	return error;
}

/* A scalar in a file is so many bytes, which count as one. */
static int translate_scalar(const struct kmpi_mpi_datarep *datarep, struct kmpi_mpi_type *type,
			    struct kmpi_mpi_type **stored_type)
{
	struct kmpi_mpi_type *byte = kmpi_mpi_type_find(MPI_BYTE);
	MPI_Aint size = type->external_size;
	struct kmpi_mpi_recipe recipe = { MPI_COMBINER_CONTIGUOUS,
					  { { KMPI_MPI_INTEGERS, 1, { &size, .wide = true } } } };
	int error;

	if (datarep->extent &&
	    (datarep->extent(kmpi_mpi_type_handle(type), &size, datarep->extra_state) || size < 1))
		return kmpi_mpi_error(MPI_ERR_CONVERSION, "datarep \"%s\" gave no extent for %s",
				      datarep->name, type->name);
	error = create_held(&recipe, &byte, 1, stored_type);
	if (!error) {
		(*stored_type)->element_count = 1;
		(*stored_type)->part_count = 0;
	}
	return error;
}

static int join_pair(struct kmpi_mpi_type *const *parts, struct kmpi_mpi_type **stored_type)
{
	int count = 2, lengths[] = { 1, 1 };
	MPI_Count places[] = { 0, parts[0]->size };
	struct kmpi_mpi_recipe recipe = { MPI_COMBINER_STRUCT,
					  { { KMPI_MPI_INTEGERS, 1, { .values = &count } },
					    { KMPI_MPI_INTEGERS, 2, { .values = lengths } },
					    { KMPI_MPI_ADDRESSES, 2, { places, .wide = true } } } };

	return create_held(&recipe, parts, 2, stored_type);
}

/* The same constructor on the stored parts: what counts in elements scales, and bytes do not. */
static int translate_parts(const struct kmpi_mpi_datarep *datarep, struct kmpi_mpi_type *type,
			   struct kmpi_mpi_type **stored_type)
{
	struct kmpi_mpi_type **parts = calloc(type->part_count, sizeof(void *));
	int error = MPI_SUCCESS;

	if (!parts)
		return kmpi_mpi_errno(-ENOMEM);
	for (size_t i = 0; i < type->part_count && !error; i++)
		error = kmpi_mpi_datarep_translate(datarep, type->parts[i].type, &parts[i]);
	if (parts[0] && parts[type->part_count - 1])
		error = type->recipe ?
				create_held(type->recipe, parts, type->part_count, stored_type) :
				join_pair(parts, stored_type);
	for (size_t i = 0; i < type->part_count && parts[i]; i++)
		kmpi_mpi_object_put(&parts[i]->object);
	free(parts);
	return error;
}

int kmpi_mpi_datarep_translate(const struct kmpi_mpi_datarep *datarep, struct kmpi_mpi_type *type,
			       struct kmpi_mpi_type **stored_type)
{
	if (datarep->is_native || !type->size) {
		kmpi_mpi_object_get(&type->object);
		*stored_type = type;
		return MPI_SUCCESS;
	}
	if (type->nesting > MAX_NESTING)
		return kmpi_mpi_error(MPI_ERR_TYPE,
				      "datarep \"%s\" takes types nested up to %d deep",
				      datarep->name, MAX_NESTING);
	return type->part_count ? translate_parts(datarep, type, stored_type) :
				  translate_scalar(datarep, type, stored_type);
}

static MPI_Count scalars_in(const struct kmpi_mpi_type *type, MPI_Count bytes)
{
	return kmpi_mpi_signature_convert(type, &bytes, KMPI_MPI_BYTES, KMPI_MPI_SCALARS);
}

static MPI_Count bytes_of(const struct kmpi_mpi_type *type, MPI_Count scalars)
{
	return kmpi_mpi_signature_convert(type, &scalars, KMPI_MPI_SCALARS, KMPI_MPI_BYTES);
}

MPI_Count kmpi_mpi_datarep_native_bytes(const struct kmpi_mpi_conversion *conversion,
					MPI_Count stored_bytes)
{
	return bytes_of(conversion->type, scalars_in(conversion->stored_type, stored_bytes));
}

static int call_user(const struct kmpi_mpi_conversion *conversion, bool is_write, MPI_Count scalars)
{
	const struct kmpi_mpi_datarep *datarep = conversion->datarep;
	MPI_Datatype handle = kmpi_mpi_type_handle(conversion->type);
	int failure = 0;

	for (MPI_Count done = 0; done < scalars && !failure; done += INT_MAX) {
		char *stored = conversion->stored + bytes_of(conversion->stored_type, done);
		int count = (int)MIN(scalars - done, INT_MAX);

		if (datarep->convert[is_write])
			failure = datarep->convert[is_write](conversion->buffer, handle, count,
							     stored, done, datarep->extra_state);
		else
			failure = datarep->convert_large[is_write](conversion->buffer, handle,
								   count, stored, done,
								   datarep->extra_state);
	}
	if (failure)
		return kmpi_mpi_error(MPI_ERR_CONVERSION,
				      "the conversion of datarep \"%s\" returned %d", datarep->name,
				      failure);
	return MPI_SUCCESS;
}

static int copy_unconverted(const struct kmpi_mpi_conversion *conversion, bool is_write,
			    MPI_Count bytes)
{
	struct kmpi_data data =
		kmpi_mpi_data(conversion->buffer, conversion->count, conversion->type);

	if (conversion->type->size != conversion->stored_type->size)
		return kmpi_mpi_error(
			MPI_ERR_CONVERSION,
			"datarep \"%s\" changes sizes, but has no conversion function",
			conversion->datarep->name);
	if (is_write)
		kmpi_data_pack(&data, 0, conversion->stored, bytes);
	else
		kmpi_data_unpack(&data, 0, conversion->stored, bytes);
	return MPI_SUCCESS;
}

int kmpi_mpi_datarep_convert(const struct kmpi_mpi_conversion *conversion, bool is_write,
			     MPI_Count stored_bytes)
{
	const struct kmpi_mpi_datarep *datarep = conversion->datarep;

	if (datarep->convert[is_write] || datarep->convert_large[is_write])
		return call_user(conversion, is_write,
				 scalars_in(conversion->stored_type, stored_bytes));
	if (datarep != &external32)
		return copy_unconverted(conversion, is_write, stored_bytes);
	if (is_write)
		return kmpi_mpi_external_pack(conversion->buffer, conversion->count,
					      conversion->type, conversion->stored);
	return kmpi_mpi_external_unpack(conversion->buffer, conversion->count, conversion->type,
					conversion->stored, stored_bytes);
}
