// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Versions, the clock, the host's name and memory. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <time.h>

#include "lib/mpi/frame/frame.h"
#include "lib/mpi/info/info.h"

#define CACHE_LINE 64

int kmpi_call_get_version(int *version, int *subversion)
{
	*version = MPI_VERSION;
	*subversion = MPI_SUBVERSION;
	return MPI_SUCCESS;
}

int kmpi_call_get_library_version(char *version, int *resultlen)
{
	*resultlen = snprintf(version, MPI_MAX_LIBRARY_VERSION_STRING, "kmpi %s", KMPI_RELEASE);
	return MPI_SUCCESS;
}

int kmpi_call_get_processor_name(char *name, int *resultlen)
{
	struct utsname system;

	uname(&system);
	*resultlen = snprintf(name, MPI_MAX_PROCESSOR_NAME, "%s", system.nodename);
	return MPI_SUCCESS;
}

static double seconds(struct timespec time)
{
	return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

double kmpi_call_wtime(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return seconds(now);
}

double kmpi_call_wtick(void)
{
	struct timespec resolution;

	clock_getres(CLOCK_MONOTONIC, &resolution);
	return seconds(resolution);
}

/* It exists for profilers to intercept. */
int kmpi_call_pcontrol(int level)
{
	return MPI_SUCCESS;
}

int kmpi_call_alloc_mem(MPI_Aint size, struct kmpi_mpi_info *info, void *baseptr)
{
	char value[MPI_MAX_INFO_VAL + 1];
	size_t alignment = CACHE_LINE;

	if (size < 0)
		return kmpi_mpi_error(MPI_ERR_ARG, "size is %ld, but must not be negative", size);
	if (kmpi_mpi_info_get(info, "mpi_minimum_memory_alignment", value)) {
		size_t wanted = strtoul(value, NULL, 10);

		if (wanted > alignment && !(wanted & (wanted - 1)))
			alignment = wanted;
	}
	if (posix_memalign(baseptr, alignment, size))
		return kmpi_mpi_error(MPI_ERR_NO_MEM, "cannot allocate %ld bytes", size);
	return MPI_SUCCESS;
}

int kmpi_call_free_mem(void *base)
{
	free(base);
	return MPI_SUCCESS;
}
