// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Control variables: the tunables, which KMPI_ variables set before the job starts. */
#include "lib/mpi/tool/tool.h"

#include <string.h>

#include "uapi/tunables.h"

/* A handle has no state, and is the address of its variable's byte here. */
static char handles[KMPI_TUNABLE_COUNT];

static uintptr_t index_of(MPI_T_cvar_handle handle)
{
	return (uintptr_t)handle - (uintptr_t)handles;
}

static int check_handle(MPI_T_cvar_handle handle)
{
	return kmpi_mpi_tool_answer(index_of(handle) < sizeof(handles) ? MPI_SUCCESS :
									 MPI_T_ERR_INVALID_HANDLE);
}

int kmpi_call_t_cvar_get_num(int *num_cvar)
{
	return kmpi_mpi_variable_count(kmpi_tunable_get, num_cvar);
}

int kmpi_call_t_cvar_get_index(const char *name, int *cvar_index)
{
	return kmpi_mpi_variable_find(kmpi_tunable_get, name, cvar_index);
}

int kmpi_call_t_cvar_get_info(int cvar_index, char *name, int *name_len, int *verbosity,
			      struct kmpi_mpi_type **datatype, MPI_T_enum *enumtype, char *desc,
			      int *desc_len, int *bind, int *scope)
{
	const struct kmpi_mpi_variable_info info = {
		name, name_len, desc, desc_len, verbosity, datatype, enumtype, bind,
	};

	kmpi_mpi_tool_set(scope, MPI_T_SCOPE_READONLY);
	return kmpi_mpi_variable_describe(kmpi_tunable_get, cvar_index, &info);
}

int kmpi_call_t_cvar_handle_alloc(int cvar_index, void *obj_handle, MPI_T_cvar_handle *handle,
				  int *count)
{
	if ((size_t)cvar_index >= sizeof(handles))
		return kmpi_mpi_tool_answer(MPI_T_ERR_INVALID_INDEX);
	*handle = (MPI_T_cvar_handle)&handles[cvar_index];
	*count = 1;
	return kmpi_mpi_tool_answer(MPI_SUCCESS);
}

int kmpi_call_t_cvar_handle_free(MPI_T_cvar_handle *handle)
{
	int error = check_handle(*handle);

	if (!error)
		*handle = MPI_T_CVAR_HANDLE_NULL;
	return error;
}

int kmpi_call_t_cvar_read(MPI_T_cvar_handle handle, void *buf)
{
	struct kmpi_variable variable;
	int error = check_handle(handle);

	if (error)
		return error;
	if (!buf || kmpi_tunable_get(kmpi_mpi_context, index_of(handle), &variable))
		return MPI_T_ERR_INVALID;
	memcpy(buf, &variable.value, sizeof(variable.value));
	return MPI_SUCCESS;
}

int kmpi_call_t_cvar_write(MPI_T_cvar_handle handle, const void *buf)
{
	return check_handle(handle) ?: MPI_T_ERR_CVAR_SET_NEVER;
}
