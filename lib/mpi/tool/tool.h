/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the parts of the tool interface share. Calls return MPI_SUCCESS or an MPI_T_ERR_ code. */
#ifndef KMPI_MPI_TOOL_H
#define KMPI_MPI_TOOL_H

#include "lib/mpi/frame/frame.h"

/* kmpi_tunable_get() or kmpi_counter_get() */
typedef int kmpi_mpi_variable_getter(struct kmpi_context *context, unsigned int index,
				     struct kmpi_variable *variable);

/* What every variable says of itself. Any pointer may be NULL. */
struct kmpi_mpi_variable_info {
	char *name;
	int *name_room;
	char *meaning;
	int *meaning_room;
	int *verbosity;
	struct kmpi_mpi_type **type;
	MPI_T_enum *enumeration;
	int *binding;
};

/* Returns `code` if the interface is initialized. */
int kmpi_mpi_tool_answer(int code);
int kmpi_mpi_variable_count(kmpi_mpi_variable_getter *get, int *count);
int kmpi_mpi_variable_find(kmpi_mpi_variable_getter *get, const char *name, int *index);
int kmpi_mpi_variable_describe(kmpi_mpi_variable_getter *get, int index,
			       const struct kmpi_mpi_variable_info *info);
/* MPI_T's way to return a string: `*room` goes in as the buffer's, and out as what was used. */
void kmpi_mpi_tool_string(const char *text, char *buffer, int *room);
/* For the last MPI_T_finalize. */
void kmpi_mpi_tool_free_sessions(void);

static inline void kmpi_mpi_tool_set(int *optional, int value)
{
	if (optional)
		*optional = value;
}

#endif
