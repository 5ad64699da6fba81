// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Info objects: keys in the order that they were first set, each with a value. */
#include "lib/mpi/frame/frame.h"

#include <ctype.h>
#include <errno.h>
#include <pthread.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/mpi/info/info.h"

struct pair {
	const char *key;
	char *value;
};

struct kmpi_mpi_info {
	struct kmpi_mpi_object object;
	/* Under `lock`: */
	struct pair **pairs;
	int count;
	int capacity;
	void *by_key; /* the same pairs, for tsearch() */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct kmpi_mpi_info environment;

__attribute__((constructor)) static void predefine_environment(void)
{
	kmpi_mpi_object_predefine(&environment.object, KMPI_MPI_INFO,
				  KMPI_MPI_NUMBER(MPI_INFO_ENV));
}

static int compare_keys(const void *one, const void *other)
{
	return strcmp(((const struct pair *)one)->key, ((const struct pair *)other)->key);
}

static struct pair *find_pair(const struct kmpi_mpi_info *info, const char *key)
{
	struct pair *const *found = tfind(&(struct pair){ key, NULL }, &info->by_key, compare_keys);

	return found ? *found : NULL;
}

static struct pair *add_pair(struct kmpi_mpi_info *info, const char *key)
{
	size_t key_bytes = strlen(key) + 1;
	struct pair *pair;

	if (info->count == info->capacity) {
		int capacity = 2 * info->capacity + 8;
		struct pair **grown = reallocarray(info->pairs, capacity, sizeof(struct pair *));

		if (!grown)
			return NULL;
		info->pairs = grown;
		info->capacity = capacity;
	}
	pair = calloc(1, sizeof(*pair) + key_bytes);
	if (!pair)
		return NULL;
	pair->key = memcpy(pair + 1, key, key_bytes);
	if (!tsearch(pair, &info->by_key, compare_keys)) {
		free(pair);
		return NULL;
	}
	info->pairs[info->count++] = pair;
	return pair;
}

static void destroy_pair(void *argument)
{
	struct pair *pair = argument;

	free(pair->value);
	free(pair);
}

static void remove_pair(struct kmpi_mpi_info *info, struct pair *pair)
{
	int kept = 0;

	for (int i = 0; i < info->count; i++)
		if (info->pairs[i] != pair)
			info->pairs[kept++] = info->pairs[i];
	info->count = kept;
	tdelete(pair, &info->by_key, compare_keys);
	destroy_pair(pair);
}

static int set_locked(struct kmpi_mpi_info *info, const char *key, const char *value)
{
	struct pair *pair = find_pair(info, key);
	char *copy = strdup(value);

	if (copy && !pair)
		pair = add_pair(info, key);
	if (!copy || !pair) {
		free(copy);
		return kmpi_mpi_errno(-ENOMEM);
	}
	free(pair->value);
	pair->value = copy;
	return MPI_SUCCESS;
}

static void destroy_info(struct kmpi_mpi_object *object)
{
	struct kmpi_mpi_info *info = (struct kmpi_mpi_info *)object;

	tdestroy(info->by_key, destroy_pair);
	free(info->pairs);
	free(info);
}

int kmpi_mpi_info_create(struct kmpi_mpi_info **info)
{
	struct kmpi_mpi_info *made = calloc(1, sizeof(*made));
	int error;

	*info = NULL;
	if (!made)
		return kmpi_mpi_errno(-ENOMEM);
	error = kmpi_mpi_object_init(&made->object, KMPI_MPI_INFO, destroy_info);
	if (error)
		free(made);
	else
		*info = made;
	return error;
}

void kmpi_mpi_info_release(struct kmpi_mpi_info *info)
{
	if (info)
		kmpi_mpi_object_release(&info->object);
}

int kmpi_mpi_info_finish(struct kmpi_mpi_info **info, int error)
{
	if (error) {
		kmpi_mpi_info_release(*info);
		*info = NULL;
	}
	return error;
}

int kmpi_mpi_info_set(struct kmpi_mpi_info *info, const char *key, const char *value)
{
	int error;

	pthread_mutex_lock(&lock);
	error = set_locked(info, key, value);
	pthread_mutex_unlock(&lock);
	return error;
}

int kmpi_mpi_info_set_number(struct kmpi_mpi_info *info, const char *key, long long value)
{
	char text[24];

	snprintf(text, sizeof(text), "%lld", value);
	return kmpi_mpi_info_set(info, key, text);
}

static bool copy_value(struct kmpi_mpi_info *info, const char *key,
		       char value[MPI_MAX_INFO_VAL + 1])
{
	const struct pair *pair;

	pthread_mutex_lock(&lock);
	pair = find_pair(info, key);
	if (pair)
		snprintf(value, MPI_MAX_INFO_VAL + 1, "%s", pair->value);
	pthread_mutex_unlock(&lock);
	return pair;
}

bool kmpi_mpi_info_get(struct kmpi_mpi_info *info, const char *key,
		       char value[MPI_MAX_INFO_VAL + 1])
{
	size_t start = 0, end;

	if (!info || !copy_value(info, key, value))
		return false;
	while (isspace((unsigned char)value[start]))
		start++;
	end = strlen(value);
	while (end > start && isspace((unsigned char)value[end - 1]))
		end--;
	memmove(value, value + start, end - start);
	value[end - start] = '\0';
	return true;
}

bool kmpi_mpi_info_has(struct kmpi_mpi_info *info, const char *key, const char *value)
{
	char found[MPI_MAX_INFO_VAL + 1];

	return kmpi_mpi_info_get(info, key, found) && !strcasecmp(found, value);
}

int kmpi_call_info_create(struct kmpi_mpi_info **info)
{
	return kmpi_mpi_info_create(info);
}

int kmpi_call_info_free(struct kmpi_mpi_info **info)
{
	if (*info == &environment)
		return kmpi_mpi_error(MPI_ERR_INFO, "MPI_INFO_ENV cannot be freed");
	kmpi_mpi_info_release(*info);
	*info = NULL;
	return MPI_SUCCESS;
}

int kmpi_call_info_dup(struct kmpi_mpi_info *info, struct kmpi_mpi_info **newinfo)
{
	int error = kmpi_mpi_info_create(newinfo);

	if (!*newinfo)
		return error;
	pthread_mutex_lock(&lock);
	for (int i = 0; i < info->count && !error; i++)
		error = set_locked(*newinfo, info->pairs[i]->key, info->pairs[i]->value);
	pthread_mutex_unlock(&lock);
	return kmpi_mpi_info_finish(newinfo, error);
}

/* With its terminator, a key always fits a buffer of MPI_MAX_INFO_KEY. */
static int check_key(const char *key)
{
	if (!*key || strnlen(key, MPI_MAX_INFO_KEY) == MPI_MAX_INFO_KEY)
		return kmpi_mpi_error(MPI_ERR_INFO_KEY, "key must have 1 to %d characters",
				      MPI_MAX_INFO_KEY - 1);
	return MPI_SUCCESS;
}

int kmpi_call_info_set(struct kmpi_mpi_info *info, const char *key, const char *value)
{
	int error = check_key(key);

	if (error)
		return error;
	if (strnlen(value, MPI_MAX_INFO_VAL + 1) > MPI_MAX_INFO_VAL)
		return kmpi_mpi_error(MPI_ERR_INFO_VALUE, "value is longer than %d characters",
				      MPI_MAX_INFO_VAL);
	return kmpi_mpi_info_set(info, key, value);
}

int kmpi_call_info_delete(struct kmpi_mpi_info *info, const char *key)
{
	struct pair *pair;
	int error = check_key(key);

	if (error)
		return error;
	pthread_mutex_lock(&lock);
	pair = find_pair(info, key);
	if (pair)
		remove_pair(info, pair);
	else
		error = kmpi_mpi_error(MPI_ERR_INFO_NOKEY, "info has no key \"%s\"", key);
	pthread_mutex_unlock(&lock);
	return error;
}

int kmpi_call_info_get_string(struct kmpi_mpi_info *info, const char *key, int *buflen, char *value,
			      int *flag)
{
	char found[MPI_MAX_INFO_VAL + 1];
	int error = check_key(key);

	if (error)
		return error;
	*flag = copy_value(info, key, found);
	return *flag ? kmpi_mpi_string_return(found, value, buflen) : MPI_SUCCESS;
}

int kmpi_call_info_get(struct kmpi_mpi_info *info, const char *key, int valuelen, char *value,
		       int *flag)
{
	int room = (valuelen < MPI_MAX_INFO_VAL ? valuelen : MPI_MAX_INFO_VAL) + 1;

	if (valuelen < 0)
		return kmpi_mpi_error(MPI_ERR_ARG, "valuelen is %d, which is negative", valuelen);
	return kmpi_call_info_get_string(info, key, &room, value, flag);
}

int kmpi_call_info_get_valuelen(struct kmpi_mpi_info *info, const char *key, int *valuelen,
				int *flag)
{
	int room = 0;
	int error = kmpi_call_info_get_string(info, key, &room, NULL, flag);

	if (room)
		*valuelen = room - 1;
	return error;
}

int kmpi_call_info_get_nkeys(struct kmpi_mpi_info *info, int *nkeys)
{
	pthread_mutex_lock(&lock);
	*nkeys = info->count;
	pthread_mutex_unlock(&lock);
	return MPI_SUCCESS;
}

int kmpi_call_info_get_nthkey(struct kmpi_mpi_info *info, int n, char *key)
{
	int room = MPI_MAX_INFO_KEY, error;

	pthread_mutex_lock(&lock);
	if (n < 0 || n >= info->count)
		error = kmpi_mpi_error(MPI_ERR_ARG, "n is %d, but info has %d keys", n,
				       info->count);
	else
		error = kmpi_mpi_string_return(info->pairs[n]->key, key, &room);
	pthread_mutex_unlock(&lock);
	return error;
}
