// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The tool interface's enumerations, events and their sources. The standard leaves it to each
 * library which of them exist, and kmpi has none: so no index, name or handle is valid.
 */
#include "lib/mpi/tool/tool.h"

int kmpi_call_t_enum_get_info(MPI_T_enum enumtype, int *num, char *name, int *name_len)
{
	return kmpi_mpi_tool_answer(MPI_T_ERR_INVALID_HANDLE);
}

int kmpi_call_t_enum_get_item(MPI_T_enum enumtype, int index, int *value, char *name, int *name_len)
{
	return kmpi_mpi_tool_answer(MPI_T_ERR_INVALID_HANDLE);
}

int kmpi_call_t_event_callback_get_info(MPI_T_event_registration event_registration,
					MPI_T_cb_safety cb_safety, struct kmpi_mpi_info **info_used)
{
	return kmpi_mpi_tool_answer(MPI_T_ERR_INVALID_HANDLE);
}

int kmpi_call_t_event_callback_set_info(MPI_T_event_registration event_registration,
					MPI_T_cb_safety cb_safety, struct kmpi_mpi_info *info)
{
	return kmpi_mpi_tool_answer(MPI_T_ERR_INVALID_HANDLE);
}

int kmpi_call_t_event_copy(MPI_T_event_instance event_instance, void *buffer)
{
	return kmpi_mpi_tool_answer(MPI_T_ERR_INVALID_HANDLE);
}

int kmpi_call_t_event_get_index(const char *name, int *event_index)
{
	return kmpi_mpi_tool_answer(MPI_T_ERR_INVALID_NAME);
}

int kmpi_call_t_event_get_info(int event_index, char *name, int *name_len, int *verbosity,
			       MPI_Datatype array_of_datatypes[], MPI_Aint array_of_displacements[],
			       int *num_elements, MPI_T_enum *enumtype, struct kmpi_mpi_info **info,
			       char *desc, int *desc_len, int *bind)
{
	return kmpi_mpi_tool_answer(MPI_T_ERR_INVALID_INDEX);
}

int kmpi_call_t_event_get_num(int *num_events)
{
	*num_events = 0;
	return kmpi_mpi_tool_answer(MPI_SUCCESS);
}

int kmpi_call_t_event_get_source(MPI_T_event_instance event_instance, int *source_index)
{
	return kmpi_mpi_tool_answer(MPI_T_ERR_INVALID_HANDLE);
}

int kmpi_call_t_event_get_timestamp(MPI_T_event_instance event_instance, MPI_Count *event_timestamp)
{
	return kmpi_mpi_tool_answer(MPI_T_ERR_INVALID_HANDLE);
}

int kmpi_call_t_event_handle_alloc(int event_index, void *obj_handle, struct kmpi_mpi_info *info,
				   MPI_T_event_registration *event_registration)
{
	return kmpi_mpi_tool_answer(MPI_T_ERR_INVALID_INDEX);
}

int kmpi_call_t_event_handle_free(MPI_T_event_registration event_registration, void *user_data,
				  MPI_T_event_free_cb_function *free_cb_function)
{
	return kmpi_mpi_tool_answer(MPI_T_ERR_INVALID_HANDLE);
}

int kmpi_call_t_event_handle_get_info(MPI_T_event_registration event_registration,
				      struct kmpi_mpi_info **info_used)
{
	return kmpi_mpi_tool_answer(MPI_T_ERR_INVALID_HANDLE);
}

int kmpi_call_t_event_handle_set_info(MPI_T_event_registration event_registration,
				      struct kmpi_mpi_info *info)
{
	return kmpi_mpi_tool_answer(MPI_T_ERR_INVALID_HANDLE);
}

int kmpi_call_t_event_read(MPI_T_event_instance event_instance, int element_index, void *buffer)
{
	return kmpi_mpi_tool_answer(MPI_T_ERR_INVALID_HANDLE);
}

int kmpi_call_t_event_register_callback(MPI_T_event_registration event_registration,
					MPI_T_cb_safety cb_safety, struct kmpi_mpi_info *info,
					void *user_data, MPI_T_event_cb_function *event_cb_function)
{
	return kmpi_mpi_tool_answer(MPI_T_ERR_INVALID_HANDLE);
}

int kmpi_call_t_event_set_dropped_handler(MPI_T_event_registration event_registration,
					  MPI_T_event_dropped_cb_function *dropped_cb_function)
{
	return kmpi_mpi_tool_answer(MPI_T_ERR_INVALID_HANDLE);
}

int kmpi_call_t_source_get_info(int source_index, char *name, int *name_len, char *desc,
				int *desc_len, MPI_T_source_order *ordering,
				MPI_Count *ticks_per_second, MPI_Count *max_ticks,
				struct kmpi_mpi_info **info)
{
	return kmpi_mpi_tool_answer(MPI_T_ERR_INVALID_INDEX);
}

int kmpi_call_t_source_get_num(int *num_sources)
{
	*num_sources = 0;
	return kmpi_mpi_tool_answer(MPI_SUCCESS);
}

int kmpi_call_t_source_get_timestamp(int source_index, MPI_Count *timestamp)
{
	return kmpi_mpi_tool_answer(MPI_T_ERR_INVALID_INDEX);
}
