// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The classes, codes and strings that the user adds, numbered on from MPI_ERR_LASTCODE. */
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/mpi/error/codes.h"

#define FIRST_CODE (MPI_ERR_LASTCODE + 1)

/* A class is a code that is its own class. */
struct added {
	int class; /* 0 once removed */
	int member_count;
	char *text;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* Under the lock. */
static struct added *codes;
static int code_count;
static int capacity;
int kmpi_mpi_last_used_code = MPI_ERR_LASTCODE;

static struct added *find(int code)
{
	if (code < FIRST_CODE || code - FIRST_CODE >= code_count || !codes[code - FIRST_CODE].class)
		return NULL;
	return &codes[code - FIRST_CODE];
}

static bool is_class(int code)
{
	return find(code) && find(code)->class == code;
}

static int not_added(int code)
{
	return kmpi_mpi_error(MPI_ERR_ARG, "%d is not a value of this kind that the program added",
			      code);
}

static int append(int class, int *code)
{
	if (code_count == capacity) {
		struct added *grown = reallocarray(codes, 2 * (size_t)capacity + 8, sizeof(*codes));

		if (!grown)
			return kmpi_mpi_errno(-ENOMEM);
		codes = grown;
		capacity = 2 * capacity + 8;
	}
	*code = FIRST_CODE + code_count;
	codes[code_count++] = (struct added){ .class = class };
	return MPI_SUCCESS;
}

static int add_class(int *class)
{
	int error = append(FIRST_CODE + code_count, class);

	if (!error)
		kmpi_mpi_last_used_code = *class;
	return error;
}

static int add_code(int class, int *code)
{
	int error;

	if (!is_class(class) && (class == MPI_SUCCESS || !kmpi_mpi_class_text(class)))
		return kmpi_mpi_error(MPI_ERR_ARG, "errorclass is %d, which is no class", class);
	error = append(class, code);
	if (!error && find(class))
		find(class)->member_count++;
	return error;
}

static int set_text(int code, const char *text)
{
	struct added *added = find(code);
	char *copy;

	if (!added)
		return not_added(code);
	if (!text && !added->text)
		return kmpi_mpi_error(MPI_ERR_ARG, "code %d has no string", code);
	copy = text ? strndup(text, MPI_MAX_ERROR_STRING - 1) : NULL;
	if (text && !copy)
		return kmpi_mpi_errno(-ENOMEM);
	free(added->text);
	added->text = copy;
	return MPI_SUCCESS;
}

static int remove_code(int code, bool as_class)
{
	struct added *added = find(code);

	if (!added || is_class(code) != as_class)
		return not_added(code);
	if (added->text || added->member_count)
		return kmpi_mpi_error(MPI_ERR_ARG, "%d still has %s", code,
				      added->text ? "a string" : "codes");
	if (!as_class && find(added->class))
		find(added->class)->member_count--;
	added->class = 0;
	while (code_count && !codes[code_count - 1].class)
		code_count--;
	while (kmpi_mpi_last_used_code >= FIRST_CODE && !is_class(kmpi_mpi_last_used_code))
		kmpi_mpi_last_used_code--;
	return MPI_SUCCESS;
}

static int unlock_with(int result)
{
	pthread_mutex_unlock(&lock);
	return result;
}

int kmpi_mpi_added_class(int code)
{
	pthread_mutex_lock(&lock);
	return unlock_with(find(code) ? find(code)->class : -1);
}

bool kmpi_mpi_added_describe(int code, char text[MPI_MAX_ERROR_STRING])
{
	pthread_mutex_lock(&lock);
	if (find(code))
		snprintf(text, MPI_MAX_ERROR_STRING, "%s", find(code)->text ?: "");
	return unlock_with(!!find(code));
}

int kmpi_call_add_error_class(int *errorclass)
{
	pthread_mutex_lock(&lock);
	return unlock_with(add_class(errorclass));
}

int kmpi_call_add_error_code(int errorclass, int *errorcode)
{
	pthread_mutex_lock(&lock);
	return unlock_with(add_code(errorclass, errorcode));
}

int kmpi_call_add_error_string(int errorcode, const char *string)
{
	pthread_mutex_lock(&lock);
	return unlock_with(set_text(errorcode, string));
}

int kmpi_call_remove_error_class(int errorclass)
{
	pthread_mutex_lock(&lock);
	return unlock_with(remove_code(errorclass, true));
}

int kmpi_call_remove_error_code(int errorcode)
{
	pthread_mutex_lock(&lock);
	return unlock_with(remove_code(errorcode, false));
}

int kmpi_call_remove_error_string(int errorcode)
{
	pthread_mutex_lock(&lock);
	return unlock_with(set_text(errorcode, NULL));
}
