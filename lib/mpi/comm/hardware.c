// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Splitting a communicator by node, by the hardware that ranks are bound to, or by process set. */
#include "lib/mpi/frame/frame.h"

#include <glob.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/mpi/comm/create.h"
#include "lib/mpi/info/info.h"
#include "lib/mpi/session/session.h"

#define RESOURCE_KEY "mpi_hw_resource_type"
#define RESOURCE_PREFIX "hwloc://"

/* Named as hwloc names them, which is what programs pass. The largest comes first. */
static const struct resource {
	const char *name;
	const char *alias;
	const char *siblings; /* under a processor's sysfs folder: those that share the resource */
} resources[] = {
	{ RESOURCE_PREFIX "Machine", "mpi_shared_memory", NULL },
	{ RESOURCE_PREFIX "Package", "socket", "topology/package_cpus_list" },
	{ RESOURCE_PREFIX "NUMANode", "numa", "node[0-9]*/cpulist" },
	{ RESOURCE_PREFIX "L3Cache", "l3", "cache/index3/shared_cpu_list" },
	{ RESOURCE_PREFIX "L2Cache", "l2", "cache/index2/shared_cpu_list" },
	{ RESOURCE_PREFIX "L1Cache", "l1", "cache/index0/shared_cpu_list" },
	{ RESOURCE_PREFIX "Core", "core", "topology/core_cpus_list" },
	{ RESOURCE_PREFIX "PU", "hwthread", NULL },
	{ 0 },
};

/* An instance of a resource is known by its first processor. -1 if the system does not say. */
static long instance_of_cpu(const struct resource *resource, int cpu)
{
	char pattern[PATH_MAX], list[32];
	long first = -1;
	glob_t paths;
	FILE *file;

	if (!resource->siblings)
		return cpu;
	snprintf(pattern, sizeof(pattern), "/sys/devices/system/cpu/cpu%d/%s", cpu,
		 resource->siblings);
	file = glob(pattern, 0, NULL, &paths) ? NULL : fopen(paths.gl_pathv[0], "re");
	globfree(&paths);
	if (!file)
		return -1;
	if (fgets(list, sizeof(list), file))
		first = strtol(list, NULL, 10);
	fclose(file);
	return first;
}

/* The one instance that this process is bound within, or -1. */
static long bound_instance(const struct resource *resource)
{
	cpu_set_t allowed[8];
	long instance = -1;

	if (resource == resources)
		return 0;
	if (sched_getaffinity(0, sizeof(allowed), allowed))
		return -1;
	for (int cpu = 0; cpu < (int)sizeof(allowed) * CHAR_BIT; cpu++) {
		long found;

		if (!CPU_ISSET_S(cpu, sizeof(allowed), allowed))
			continue;
		found = instance_of_cpu(resource, cpu);
		if (found < 0 || (instance >= 0 && found != instance))
			return -1;
		instance = found;
	}
	return instance;
}

static int64_t color_of_resource(const struct resource *resource)
{
	int self = kmpi_comm_rank(kmpi_world(kmpi_mpi_context));
	int64_t node = kmpi_peer_node(kmpi_mpi_context, self);
	long instance = bound_instance(resource);

	return instance < 0 || node < 0 ? MPI_UNDEFINED : node << 32 | instance;
}

static int64_t color_of_hints(struct kmpi_mpi_info *info, bool takes_psets)
{
	char pset[MPI_MAX_INFO_VAL + 1];
	int first, size;

	for (const struct resource *resource = resources; resource->name; resource++)
		if (kmpi_mpi_info_has(info, RESOURCE_KEY, resource->name) ||
		    kmpi_mpi_info_has(info, RESOURCE_KEY,
				      resource->name + strlen(RESOURCE_PREFIX)) ||
		    kmpi_mpi_info_has(info, RESOURCE_KEY, resource->alias))
			return color_of_resource(resource);
	if (takes_psets && kmpi_mpi_info_get(info, "mpi_pset_name", pset) &&
	    kmpi_mpi_pset_find(pset, &first, &size))
		return first;
	return MPI_UNDEFINED;
}

/* Splits by the largest resource that leaves a smaller communicator, and tells `info` which. */
static int split_unguided(struct kmpi_mpi_comm *comm, int key, struct kmpi_mpi_info *info,
			  struct kmpi_mpi_comm **newcomm)
{
	const struct resource *resource = resources;
	struct kmpi_mpi_comm *willing;
	/* Ranks that passed MPI_UNDEFINED take part in this first split alone. */
	int error = kmpi_mpi_comm_split(comm, 0, key, &willing);

	*newcomm = NULL;
	if (!willing)
		return error;
	for (; resource->name; resource++) {
		error = kmpi_mpi_comm_split(willing, color_of_resource(resource), 0, newcomm);
		if (!*newcomm || (*newcomm)->size < comm->size)
			break;
		kmpi_mpi_comm_abandon(newcomm, MPI_SUCCESS);
	}
	kmpi_mpi_object_release(&willing->object);
	if (*newcomm && info)
		error = kmpi_mpi_info_set(info, RESOURCE_KEY, resource->name);
	return error ? kmpi_mpi_comm_abandon(newcomm, error) : MPI_SUCCESS;
}

static int split_by_type(struct kmpi_mpi_comm *comm, int split_type, int key,
			 struct kmpi_mpi_info *info, struct kmpi_mpi_comm **newcomm)
{
	switch (split_type) {
	case MPI_UNDEFINED:
		return kmpi_mpi_comm_split(comm, MPI_UNDEFINED, key, newcomm);
	case MPI_COMM_TYPE_SHARED:
		return kmpi_mpi_comm_split(comm, color_of_resource(resources), key, newcomm);
	case MPI_COMM_TYPE_HW_GUIDED:
		return kmpi_mpi_comm_split(comm, color_of_hints(info, false), key, newcomm);
	case MPI_COMM_TYPE_RESOURCE_GUIDED:
		return kmpi_mpi_comm_split(comm, color_of_hints(info, true), key, newcomm);
	case MPI_COMM_TYPE_HW_UNGUIDED:
		return split_unguided(comm, key, info, newcomm);
	default:
		return kmpi_mpi_error(MPI_ERR_ARG, "split_type is %d, which is unknown",
				      split_type);
	}
}

int kmpi_call_comm_split_type(struct kmpi_mpi_comm *comm, int split_type, int key,
			      struct kmpi_mpi_info *info, struct kmpi_mpi_comm **newcomm)
{
	int error = split_by_type(comm, split_type, key, info, newcomm);

	return error ? error : kmpi_mpi_comm_take_hints(newcomm, info);
}

int kmpi_call_get_hw_resource_info(struct kmpi_mpi_info **hw_info)
{
	int error = kmpi_mpi_info_create(hw_info);

	for (const struct resource *resource = resources; resource->name && !error; resource++)
		error = kmpi_mpi_info_set(*hw_info, resource->name,
					  bound_instance(resource) < 0 ? "false" : "true");
	return kmpi_mpi_info_finish(hw_info, error);
}
