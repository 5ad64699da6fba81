// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The attributes that every communicator and window has. */
#include "lib/mpi/frame/frame.h"

#include "lib/mpi/attr/keyval.h"
#include "lib/mpi/rma/window.h"

static int program_index, universe_size;

static int describe_job(void)
{
	program_index = kmpi_program_index(kmpi_mpi_context);
	universe_size = kmpi_comm_size(kmpi_world(kmpi_mpi_context));
	return MPI_SUCCESS;
}

KMPI_MPI_HOOK(job_attributes, KMPI_MPI_STAGE_BASE, describe_job, NULL)

static const int *comm_integer(int keyval)
{
	static const int largest_tag = KMPI_MPI_TAG_UB, host = MPI_PROC_NULL;
	static const int rank_with_io = MPI_ANY_SOURCE, clock_is_global = false;

	switch (keyval) {
	case MPI_TAG_UB:
		return &largest_tag;
	case MPI_HOST:
		return &host;
	case MPI_IO:
		return &rank_with_io;
	case MPI_WTIME_IS_GLOBAL:
		return &clock_is_global;
	case MPI_APPNUM:
		return &program_index;
	case MPI_UNIVERSE_SIZE:
		return &universe_size;
	case MPI_LASTUSEDCODE:
		return &kmpi_mpi_last_used_code;
	default:
		return NULL;
	}
}

static const int *window_integer(const struct kmpi_mpi_win *win, int keyval)
{
	static const int model = MPI_WIN_UNIFIED;

	switch (keyval) {
	case MPI_WIN_DISP_UNIT:
		return &win->disp_unit;
	case MPI_WIN_CREATE_FLAVOR:
		return &win->flavor;
	case MPI_WIN_MODEL:
		return &model;
	default:
		return NULL;
	}
}

bool kmpi_mpi_attribute_get_predefined(struct kmpi_mpi_object *object, int keyval,
				       enum kmpi_mpi_language language, intptr_t *value)
{
	const int *integer = object->kind == KMPI_MPI_COMM ? comm_integer(keyval) : NULL;

	if (object->kind == KMPI_MPI_WIN) {
		const struct kmpi_mpi_win *win = (struct kmpi_mpi_win *)object;

		if (keyval == MPI_WIN_BASE) {
			*value = (intptr_t)win->base;
			return true;
		}
		if (keyval == MPI_WIN_SIZE) {
			*value = language == KMPI_MPI_C ? (intptr_t)&win->size : win->size;
			return true;
		}
		integer = window_integer(win, keyval);
	}
	if (integer)
		*value = language == KMPI_MPI_C ? (intptr_t)integer : *integer;
	return integer;
}
