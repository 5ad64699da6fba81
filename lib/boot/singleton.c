// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Stands in for the launcher when there is none: a job of one rank, which reads its own values. */
#include <envz.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "lib/boot/launcher_client.h"

static pthread_mutex_t values_lock = PTHREAD_MUTEX_INITIALIZER;
static char *values;
static size_t values_size;

static int singleton_join(struct kmpi_job *job, bool *can_rejoin)
{
	*job = (struct kmpi_job){ .size = 1 };
	*can_rejoin = true;
	return 0;
}

static void singleton_leave(void)
{
	free(values);
	values = NULL;
	values_size = 0;
}

static int singleton_put(const char *key, const char *value)
{
	int error;

	pthread_mutex_lock(&values_lock);
	error = envz_add(&values, &values_size, key, value);
	pthread_mutex_unlock(&values_lock);
	return -error;
}

static int singleton_get(int rank, const char *key, char value[KMPI_LAUNCHER_VALUE_MAX])
{
	const char *found;

	(void)rank;
	pthread_mutex_lock(&values_lock);
	found = envz_get(values, values_size, key);
	if (found)
		snprintf(value, KMPI_LAUNCHER_VALUE_MAX, "%s", found);
	pthread_mutex_unlock(&values_lock);
	return found ? 0 : -ENOENT;
}

static int singleton_barrier(void)
{
	return 0;
}

const struct kmpi_launcher_client kmpi_singleton_client = {
	.join = singleton_join,
	.leave = singleton_leave,
	.put = singleton_put,
	.get = singleton_get,
	.barrier = singleton_barrier,
};
