// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The life of a derived type, and what can be asked of any type. */
#include "lib/mpi/frame/frame.h"

#include "lib/mpi/datatype/recipe.h"
#include "lib/mpi/info/info.h"

#include <errno.h>
#include <stdckdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static void free_type(struct kmpi_mpi_type *type)
{
	for (size_t i = 0; i < type->part_count; i++)
		kmpi_mpi_object_put(&type->parts[i].type->object);
	free((void *)type->layout);
	free(type);
}

/* Parts that lose their last reference queue up, so that no nesting can overflow the stack. */
static void destroy(struct kmpi_mpi_object *object)
{
	static thread_local struct kmpi_mpi_type *unused;
	static thread_local bool is_freeing;
	struct kmpi_mpi_type *type = (struct kmpi_mpi_type *)object;

	type->next = unused;
	unused = type;
	if (is_freeing)
		return;
	is_freeing = true;
	while (unused) {
		type = unused;
		unused = type->next;
		free_type(type);
	}
	is_freeing = false;
}

static size_t argument_bytes(const struct kmpi_mpi_argument *argument)
{
	return argument->length * (argument->values.wide ? sizeof(MPI_Count) : sizeof(int));
}

/* The type, its recipe, its parts and its arguments are one allocation. */
static struct kmpi_mpi_type *allocate(const struct kmpi_mpi_recipe *recipe, size_t part_count)
{
	size_t bytes = sizeof(struct kmpi_mpi_type) + sizeof(*recipe) +
		       part_count * sizeof(struct kmpi_mpi_part);
	struct kmpi_mpi_type *type;
	char *next;

	for (int i = 0; i < KMPI_MPI_MAX_ARGUMENTS; i++)
		bytes += roundup(argument_bytes(&recipe->arguments[i]), sizeof(MPI_Count));
	type = malloc(bytes);
	if (!type)
		return NULL;
	*type = (struct kmpi_mpi_type){ .element = KMPI_ELEMENT_COUNT,
					.part_count = part_count,
					.recipe = (struct kmpi_mpi_recipe *)(type + 1) };
	*type->recipe = *recipe;
	type->parts = (struct kmpi_mpi_part *)(type->recipe + 1);
	next = (char *)(type->parts + part_count);
	for (int i = 0; i < KMPI_MPI_MAX_ARGUMENTS; i++) {
		struct kmpi_mpi_argument *argument = &type->recipe->arguments[i];

		if (argument->length)
			argument->values.values =
				memcpy(next, argument->values.values, argument_bytes(argument));
		next += roundup(argument_bytes(argument), sizeof(MPI_Count));
	}
	return type;
}

static void count_parts(struct kmpi_mpi_type *type)
{
	for (size_t i = 0; i < type->part_count; i++) {
		struct kmpi_mpi_part *part = &type->parts[i];

		if (!part->type->size)
			part->count = 0;
		else if (type->recipe->combiner == MPI_COMBINER_STRUCT)
			part->count = kmpi_mpi_recipe_value(type->recipe, 1, i);
		else
			part->count = type->size / part->type->size;
	}
}

void kmpi_mpi_type_tally(struct kmpi_mpi_type *type)
{
	bool is_first = true;

	/* An empty type is made of its first part, so that reducing nothing is no error. */
	type->basic = type->part_count ? type->parts->type->basic : NULL;
	for (size_t i = 0; i < type->part_count; i++) {
		const struct kmpi_mpi_part *part = &type->parts[i];

		type->nesting = MAX(type->nesting, part->type->nesting + 1);
		if (!part->count)
			continue;
		type->element_count += part->count * part->type->element_count;
		type->external_size += part->count * part->type->external_size;
		type->basic =
			is_first || type->basic == part->type->basic ? part->type->basic : NULL;
		is_first = false;
	}
}

int kmpi_mpi_type_create(const struct kmpi_mpi_recipe *recipe, struct kmpi_mpi_type *const *parts,
			 size_t part_count, struct kmpi_mpi_type **created)
{
	struct kmpi_mpi_type *type = allocate(recipe, part_count);
	int error;

	if (!type)
		return kmpi_mpi_errno(-ENOMEM);
	for (size_t i = 0; i < part_count; i++) {
		type->parts[i].type = parts[i];
		kmpi_mpi_object_get(&parts[i]->object);
	}
	error = kmpi_mpi_recipe_build(type) ?:
			kmpi_mpi_object_init(&type->object, KMPI_MPI_TYPE, destroy);
	if (error) {
		free_type(type);
		return error;
	}
	count_parts(type);
	kmpi_mpi_type_tally(type);
	*created = type;
	return MPI_SUCCESS;
}

int kmpi_call_type_dup(struct kmpi_mpi_type *oldtype, struct kmpi_mpi_type **newtype)
{
	struct kmpi_mpi_recipe recipe = { .combiner = MPI_COMBINER_DUP };
	struct kmpi_mpi_type *type = NULL;
	int error = kmpi_mpi_type_create(&recipe, &oldtype, 1, &type);

	if (!type)
		return error;
	type->committed = oldtype->committed;
	error = kmpi_mpi_attributes_copy(&oldtype->object, &type->object);
	if (error)
		kmpi_mpi_object_release(&type->object);
	else
		*newtype = type;
	return error;
}

int kmpi_call_type_commit(struct kmpi_mpi_type **datatype)
{
	if (!(*datatype)->committed)
		(*datatype)->committed = true;
	return MPI_SUCCESS;
}

int kmpi_call_type_free(struct kmpi_mpi_type **datatype)
{
	struct kmpi_mpi_object *object = &(*datatype)->object;
	uint32_t handles = __atomic_load_n(&object->user_references, __ATOMIC_RELAXED);

	if (object->predefined)
		return kmpi_mpi_error(MPI_ERR_TYPE, "a predefined datatype cannot be freed");
	if (!handles)
		return kmpi_mpi_error(MPI_ERR_TYPE, "the datatype was freed before");
	/* Decoding lends out the same object, whose attributes stay for its last holder. */
	if (handles == 1) {
		int error = kmpi_mpi_attributes_clear(object);

		if (error)
			return error;
	}
	kmpi_mpi_object_release(object);
	*datatype = NULL;
	return MPI_SUCCESS;
}

bool kmpi_mpi_type_span(const struct kmpi_mpi_type *type, MPI_Count count, MPI_Count *low,
			MPI_Count *high)
{
	MPI_Count last;

	*low = *high = 0;
	if (!count || !type->size)
		return true;
	return !ckd_mul(&last, count - 1, type->extent) &&
	       !ckd_add(low, type->true_lb, MIN(last, 0)) &&
	       !ckd_add(high, type->true_lb + type->true_extent, MAX(last, 0));
}

int kmpi_call_type_size(struct kmpi_mpi_type *datatype, MPI_Count *size)
{
	*size = datatype->size;
	return MPI_SUCCESS;
}

int kmpi_call_type_get_extent(struct kmpi_mpi_type *datatype, MPI_Count *lb, MPI_Count *extent)
{
	*lb = datatype->lb;
	*extent = datatype->extent;
	return MPI_SUCCESS;
}

int kmpi_call_type_get_true_extent(struct kmpi_mpi_type *datatype, MPI_Count *true_lb,
				   MPI_Count *true_extent)
{
	*true_lb = datatype->true_lb;
	*true_extent = datatype->true_extent;
	return MPI_SUCCESS;
}

int kmpi_call_type_set_name(struct kmpi_mpi_type *datatype, const char *type_name)
{
	kmpi_mpi_name_set(datatype->name, type_name);
	return MPI_SUCCESS;
}

int kmpi_call_type_get_name(struct kmpi_mpi_type *datatype, char *type_name, int *resultlen)
{
	kmpi_mpi_name_get(datatype ? datatype->name : "MPI_DATATYPE_NULL", type_name, resultlen);
	return MPI_SUCCESS;
}

int kmpi_call_get_address(const void *location, MPI_Aint *address)
{
	*address = (MPI_Aint)location;
	return MPI_SUCCESS;
}

MPI_Aint kmpi_call_aint_add(MPI_Aint base, MPI_Aint disp)
{
	return (MPI_Aint)((uintptr_t)base + (uintptr_t)disp);
}

MPI_Aint kmpi_call_aint_diff(MPI_Aint addr1, MPI_Aint addr2)
{
	return (MPI_Aint)((uintptr_t)addr1 - (uintptr_t)addr2);
}

/* Removed in MPI 3, but still in old programs. */

int kmpi_call_type_extent(struct kmpi_mpi_type *datatype, MPI_Aint *extent)
{
	*extent = datatype->extent;
	return MPI_SUCCESS;
}

int kmpi_call_type_lb(struct kmpi_mpi_type *datatype, MPI_Aint *displacement)
{
	*displacement = datatype->lb;
	return MPI_SUCCESS;
}

int kmpi_call_type_ub(struct kmpi_mpi_type *datatype, MPI_Aint *displacement)
{
	*displacement = datatype->lb + datatype->extent;
	return MPI_SUCCESS;
}
