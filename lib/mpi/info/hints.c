// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The hints and names that objects keep, and the strings that calls return. */
#include "lib/mpi/frame/frame.h"

#include <stdio.h>
#include <string.h>

#include "lib/mpi/info/info.h"

int kmpi_mpi_hints_take(const struct kmpi_mpi_hint *known, struct kmpi_mpi_info *given,
			struct kmpi_mpi_info **kept)
{
	char value[MPI_MAX_INFO_VAL + 1];
	int error = MPI_SUCCESS;

	for (; known->key && !error; known++) {
		if (known->is_fixed || !kmpi_mpi_info_get(given, known->key, value))
			continue;
		if (!*kept)
			error = kmpi_mpi_info_create(kept);
		if (!error)
			error = kmpi_mpi_info_set(*kept, known->key, value);
	}
	return error;
}

int kmpi_mpi_hints_report(const struct kmpi_mpi_hint *known, struct kmpi_mpi_info *kept,
			  struct kmpi_mpi_info **report)
{
	char value[MPI_MAX_INFO_VAL + 1];
	int error = kmpi_mpi_info_create(report);

	for (; known->key && !error; known++) {
		if (kmpi_mpi_info_get(kept, known->key, value))
			error = kmpi_mpi_info_set(*report, known->key, value);
		else if (known->initial)
			error = kmpi_mpi_info_set(*report, known->key, known->initial);
	}
	return kmpi_mpi_info_finish(report, error);
}

int kmpi_mpi_string_return(const char *text, char *buffer, int *room)
{
	if (*room < 0)
		return kmpi_mpi_error(MPI_ERR_ARG, "the string's length is %d", *room);
	if (*room && !buffer)
		return kmpi_mpi_error(MPI_ERR_ARG, "the string is null, but its length is not 0");
	*room = snprintf(buffer, *room, "%s", text) + 1;
	return MPI_SUCCESS;
}

void kmpi_mpi_name_set(char name[MPI_MAX_OBJECT_NAME], const char *text)
{
	size_t length = strnlen(text, MPI_MAX_OBJECT_NAME - 1);

	while (length && text[length - 1] == ' ')
		length--;
	memcpy(name, text, length);
	name[length] = '\0';
}

void kmpi_mpi_name_get(const char *name, char *text, int *length)
{
	*length = snprintf(text, MPI_MAX_OBJECT_NAME, "%s", name);
}
