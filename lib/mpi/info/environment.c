// SPDX-License-Identifier: GPL-2.0 OR MIT
/* MPI_INFO_ENV and MPI_Info_create_env: how this process was started. */
#include "lib/mpi/frame/frame.h"

#include <argz.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "lib/mpi/info/info.h"

/* Fortran and MPI_Init(NULL, NULL) have no argv to pass, so the kernel is asked. */
static const char *read_arguments(char *line, size_t room)
{
	FILE *file = fopen("/proc/self/cmdline", "re");
	size_t length = 0, command_bytes;

	if (file) {
		length = fread(line, 1, room - 1, file);
		fclose(file);
	}
	line[length] = '\0';
	command_bytes = strlen(line) + 1;
	if (command_bytes >= length)
		return "";
	argz_stringify(line + command_bytes, length - command_bytes, ' ');
	return line + command_bytes;
}

static int describe_process(struct kmpi_mpi_info *info)
{
	char line[PATH_MAX + MPI_MAX_INFO_VAL], folder[PATH_MAX];
	struct utsname system = {};
	const char *const pairs[][2] = {
		{ "command", program_invocation_name },
		{ "argv", read_arguments(line, sizeof(line)) },
		{ "host", system.nodename },
		{ "arch", system.machine },
		{ "wdir", getcwd(folder, sizeof(folder)) },
	};
	int error = MPI_SUCCESS;

	uname(&system);
	for (size_t i = 0; i < sizeof(pairs) / sizeof(*pairs) && !error; i++)
		if (pairs[i][1] && *pairs[i][1])
			error = kmpi_mpi_info_set(info, pairs[i][0], pairs[i][1]);
	return error;
}

int kmpi_call_info_create_env(int argc, char *argv[], struct kmpi_mpi_info **info)
{
	int error = kmpi_mpi_info_create(info);

	if (!error)
		error = describe_process(*info);
	return kmpi_mpi_info_finish(info, error);
}

static int describe_job(void)
{
	struct kmpi_mpi_info *info = kmpi_mpi_info_find(MPI_INFO_ENV);
	int error = describe_process(info);

	if (error)
		return error;
	return kmpi_mpi_info_set_number(info, "maxprocs",
					kmpi_comm_size(kmpi_world(kmpi_mpi_context)));
}

KMPI_MPI_HOOK(environment, KMPI_MPI_STAGE_BASE, describe_job, NULL)
