// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * What kmpirun -preload puts in LD_AUDIT: it answers the loader's search for an MPI library with
 * kmpi's own, whatever the program's RPATH says. Unlike LD_PRELOAD it loads nothing into programs
 * that use no MPI, and keeps the order of libraries, on which profiling tools rely.
 */
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <string.h>

#define EXPORTED __attribute__((visibility("default")))
#define OPEN_MPI_LIBRARY "libmpi.so.40"

static const struct {
	const char *stem;
	const char *version;
	const char *folder;
} libraries[] = {
	{ "libmpi.so", ".12", "mpich/" },     { "libmpich.so", ".12", "mpich/" },
	{ "libmpifort.so", ".12", "mpich/" }, { "libmpichfort.so", ".12", "mpich/" },
	{ "libmpi_abi.so", ".1", "" },
};

/* Takes "libmpi.so", "libmpi.so.12" and "libmpi.so.12.4.2". */
static int names_library(const char *file, const char *stem, const char *version)
{
	if (strncmp(file, stem, strlen(stem)) != 0)
		return 0;
	file += strlen(stem);
	if (!*file)
		return 1;
	if (strncmp(file, version, strlen(version)) != 0)
		return 0;
	file += strlen(version);
	return !*file || *file == '.';
}

EXPORTED unsigned int la_version(unsigned int version)
{
	return version < LAV_CURRENT ? version : LAV_CURRENT;
}

/* The loader holds its lock, and copies the answer. */
EXPORTED char *la_objsearch(const char *name, uintptr_t *cookie, unsigned int flag)
{
	static char path[PATH_MAX];
	const char *file = basename(name);
	Dl_info self;

	if (flag != LA_SER_ORIG)
		return (char *)name;
	if (!strcmp(file, OPEN_MPI_LIBRARY)) {
		fprintf(stderr,
			"kmpi: -preload runs programs built for MPICH, but this one needs Open MPI's %s; rebuild it with kmpicc\n",
			file);
		return NULL;
	}
	for (size_t i = 0; i < sizeof(libraries) / sizeof(*libraries); i++) {
		if (!names_library(file, libraries[i].stem, libraries[i].version) ||
		    !dladdr(path, &self))
			continue;
		snprintf(path, sizeof(path), "%.*s%s%s%s",
			 (int)(basename(self.dli_fname) - self.dli_fname), self.dli_fname,
			 libraries[i].folder, libraries[i].stem, libraries[i].version);
		return path;
	}
	return (char *)name;
}
