/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Info objects, and the hints that other objects take from them. Any thread may call these at any
 * time, MPI_Init or not. Those that return an int give an MPI code.
 */
#ifndef KMPI_MPI_INFO_H
#define KMPI_MPI_INFO_H

#include "lib/mpi/frame/object.h"

/* Hand the result to the user, or give it up with kmpi_mpi_info_release(). */
int kmpi_mpi_info_create(struct kmpi_mpi_info **info);
/* Ignores NULL. */
void kmpi_mpi_info_release(struct kmpi_mpi_info *info);
/* Ends the making of an info object: gives it up if there was an error, and returns that. */
int kmpi_mpi_info_finish(struct kmpi_mpi_info **info, int error);
int kmpi_mpi_info_set(struct kmpi_mpi_info *info, const char *key, const char *value);
int kmpi_mpi_info_set_number(struct kmpi_mpi_info *info, const char *key, long long value);
/* Copies the value without the spaces around it. False if `info` is NULL or lacks the key. */
bool kmpi_mpi_info_get(struct kmpi_mpi_info *info, const char *key,
		       char value[MPI_MAX_INFO_VAL + 1]);
/* Whether the key has this value, in any case. `info` may be NULL. */
bool kmpi_mpi_info_has(struct kmpi_mpi_info *info, const char *key, const char *value);

/* A hint that some kind of object understands. A list of them ends with a NULL key. */
struct kmpi_mpi_hint {
	const char *key;
	const char *initial; /* NULL if it is absent until set */
	bool is_fixed; /* it only reports: the user cannot set it */
};

/* Copies the `known` hints from `given`, which may be NULL, into `*kept`, made on first need. */
int kmpi_mpi_hints_take(const struct kmpi_mpi_hint *known, struct kmpi_mpi_info *given,
			struct kmpi_mpi_info **kept);
/* A new info object with the value of each `known` hint. `kept` may be NULL. */
int kmpi_mpi_hints_report(const struct kmpi_mpi_hint *known, struct kmpi_mpi_info *kept,
			  struct kmpi_mpi_info **report);

/* Every kind of object reports the memory that it can work on. */
#define KMPI_MPI_MEMORY_KINDS_HINT { "mpi_memory_alloc_kinds", "mpi,system", true }

/* MPI's way to return a string of any length: `*room` goes in as the buffer's, out as needed. */
int kmpi_mpi_string_return(const char *text, char *buffer, int *room);
/* For MPI_*_set_name: cuts the name to fit, and drops trailing spaces. */
void kmpi_mpi_name_set(char name[MPI_MAX_OBJECT_NAME], const char *text);
/* For MPI_*_get_name. */
void kmpi_mpi_name_get(const char *name, char *text, int *length);

#endif
