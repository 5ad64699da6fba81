// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The attributes that users set. Callbacks run with no lock held and may change the very list
 * that is being walked, so no pointer into a list is kept across one.
 */
#include "lib/mpi/frame/frame.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#include "lib/mpi/attr/keyval.h"
#include "lib/mpi/comm/comm.h"
#include "lib/mpi/datatype/datatype.h"
#include "lib/mpi/rma/window.h"

struct kmpi_mpi_attribute {
	struct kmpi_mpi_attribute *older;
	struct kmpi_mpi_keyval *key; /* held */
	enum kmpi_mpi_language language; /* of the call that set it */
	intptr_t value;
	int integer; /* the value again, for C to point at */
};

/* Guards every list. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static struct kmpi_mpi_attribute **list_of(struct kmpi_mpi_object *object)
{
	if (object->kind == KMPI_MPI_COMM)
		return &((struct kmpi_mpi_comm *)object)->attributes.newest;
	if (object->kind == KMPI_MPI_TYPE)
		return &((struct kmpi_mpi_type *)object)->attributes.newest;
	return &((struct kmpi_mpi_win *)object)->attributes.newest;
}

/* Where the list links to this key's attribute, or else where it ends. */
static struct kmpi_mpi_attribute **find_link(struct kmpi_mpi_object *object,
					     const struct kmpi_mpi_keyval *key)
{
	struct kmpi_mpi_attribute **link = list_of(object);

	while (*link && (*link)->key != key)
		link = &(*link)->older;
	return link;
}

static intptr_t value_in(const struct kmpi_mpi_attribute *attribute,
			 enum kmpi_mpi_language language)
{
	if (language != KMPI_MPI_C || attribute->language == KMPI_MPI_C)
		return attribute->value;
	if (attribute->language == KMPI_MPI_FORTRAN_INTEGER)
		return (intptr_t)&attribute->integer;
	return (intptr_t)&attribute->value;
}

static bool read_value(struct kmpi_mpi_object *object, const struct kmpi_mpi_keyval *key,
		       enum kmpi_mpi_language language, intptr_t *value)
{
	const struct kmpi_mpi_attribute *attribute;

	pthread_mutex_lock(&lock);
	attribute = *find_link(object, key);
	if (attribute)
		*value = value_in(attribute, language);
	pthread_mutex_unlock(&lock);
	return attribute;
}

static int write_value(struct kmpi_mpi_object *object, struct kmpi_mpi_keyval *key,
		       enum kmpi_mpi_language language, intptr_t value)
{
	struct kmpi_mpi_attribute *attribute;

	pthread_mutex_lock(&lock);
	attribute = *find_link(object, key);
	if (!attribute) {
		attribute = malloc(sizeof(*attribute));
		if (!attribute) {
			pthread_mutex_unlock(&lock);
			return kmpi_mpi_errno(-ENOMEM);
		}
		kmpi_mpi_object_get(&key->object);
		attribute->key = key;
		attribute->older = *list_of(object);
		*list_of(object) = attribute;
	}
	attribute->language = language;
	attribute->value = value;
	attribute->integer = (int)value;
	pthread_mutex_unlock(&lock);
	return MPI_SUCCESS;
}

static void forget(struct kmpi_mpi_object *object, struct kmpi_mpi_keyval *key)
{
	struct kmpi_mpi_attribute **link, *attribute;

	pthread_mutex_lock(&lock);
	link = find_link(object, key);
	attribute = *link;
	if (attribute)
		*link = attribute->older;
	pthread_mutex_unlock(&lock);
	if (attribute)
		kmpi_mpi_object_put(&key->object);
	free(attribute);
}

/* Tells the key's callback that the present value, if there is one, is about to go. */
static int announce_deletion(struct kmpi_mpi_object *object, const struct kmpi_mpi_keyval *key)
{
	intptr_t value;

	if (!read_value(object, key, key->language, &value))
		return MPI_SUCCESS;
	return kmpi_mpi_keyval_call_erase(key, object, value);
}

static int delete_attribute(struct kmpi_mpi_object *object, struct kmpi_mpi_keyval *key)
{
	int error;

	kmpi_mpi_object_get(&key->object);
	error = announce_deletion(object, key);
	if (!error)
		forget(object, key);
	kmpi_mpi_object_put(&key->object);
	return error;
}

int kmpi_mpi_attribute_set(struct kmpi_mpi_object *object, int keyval,
			   enum kmpi_mpi_language language, intptr_t value)
{
	struct kmpi_mpi_keyval *key;
	int error = kmpi_mpi_keyval_find(object->kind, keyval, &key);

	if (error)
		return error;
	kmpi_mpi_object_get(&key->object);
	error = announce_deletion(object, key);
	if (!error)
		error = write_value(object, key, language, value);
	kmpi_mpi_object_put(&key->object);
	return error;
}

int kmpi_mpi_attribute_get(struct kmpi_mpi_object *object, int keyval,
			   enum kmpi_mpi_language language, intptr_t *value, int *found)
{
	struct kmpi_mpi_keyval *key;
	int error;

	if (kmpi_mpi_attribute_get_predefined(object, keyval, language, value)) {
		*found = true;
		return MPI_SUCCESS;
	}
	error = kmpi_mpi_keyval_find(object->kind, keyval, &key);
	if (!error)
		*found = read_value(object, key, language, value);
	return error;
}

int kmpi_mpi_attribute_delete(struct kmpi_mpi_object *object, int keyval)
{
	struct kmpi_mpi_keyval *key;
	int error = kmpi_mpi_keyval_find(object->kind, keyval, &key);

	return error ? error : delete_attribute(object, key);
}

static struct kmpi_mpi_keyval *newest_key(struct kmpi_mpi_object *object)
{
	struct kmpi_mpi_keyval *key;

	pthread_mutex_lock(&lock);
	key = *list_of(object) ? (*list_of(object))->key : NULL;
	pthread_mutex_unlock(&lock);
	return key;
}

int kmpi_mpi_attributes_clear(struct kmpi_mpi_object *object)
{
	int error = MPI_SUCCESS;

	for (struct kmpi_mpi_keyval *key; !error && (key = newest_key(object));)
		error = delete_attribute(object, key);
	return error;
}

/* Copies the list, holding its keys. Returns the length, or -1 for want of memory. */
static long take_snapshot(struct kmpi_mpi_object *object, struct kmpi_mpi_attribute **snapshot)
{
	const struct kmpi_mpi_attribute *attribute;
	long count = 0;

	pthread_mutex_lock(&lock);
	for (attribute = *list_of(object); attribute; attribute = attribute->older)
		count++;
	*snapshot = count ? calloc(count, sizeof(**snapshot)) : NULL;
	if (count && !*snapshot)
		count = -1;
	attribute = *list_of(object);
	for (long i = count - 1; i >= 0 && attribute; i--, attribute = attribute->older) {
		(*snapshot)[i] = *attribute;
		kmpi_mpi_object_get(&attribute->key->object);
	}
	pthread_mutex_unlock(&lock);
	return count;
}

static int copy_attribute(struct kmpi_mpi_object *from, struct kmpi_mpi_object *to,
			  const struct kmpi_mpi_attribute *attribute)
{
	struct kmpi_mpi_keyval *key = attribute->key;
	intptr_t value, copy;
	int is_copied, error;

	if (!read_value(from, key, key->language, &value))
		return MPI_SUCCESS;
	error = kmpi_mpi_keyval_call_copy(key, from, value, &copy, &is_copied);
	if (error || !is_copied)
		return error;
	/* An unchanged value keeps its language: C may have been shown the original's address. */
	if (copy == value)
		return write_value(to, key, attribute->language, attribute->value);
	return write_value(to, key, key->language, copy);
}

int kmpi_mpi_attributes_copy(struct kmpi_mpi_object *from, struct kmpi_mpi_object *to)
{
	struct kmpi_mpi_attribute *snapshot;
	long count = take_snapshot(from, &snapshot);
	int error = count < 0 ? kmpi_mpi_errno(-ENOMEM) : MPI_SUCCESS;

	for (long i = 0; i < count; i++) {
		if (!error)
			error = copy_attribute(from, to, &snapshot[i]);
		kmpi_mpi_object_put(&snapshot[i].key->object);
	}
	free(snapshot);
	while (error && kmpi_mpi_attributes_clear(to))
		forget(to, newest_key(to));
	return error;
}
