// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Binds ranks through hwloc. By default the ranks share out all the cores that kmpirun may use, so
 * that threads have room and a second job spreads over the node just as the first does.
 */
#include "tools/kmpirun/binding.h"

#include <hwloc.h>
#include <hwloc/glibc-sched.h>
#include <stddef.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "lib/boot/pmi_line.h"
#include "tools/kmpirun/memory.h"
#include "tools/kmpirun/options.h"

struct policy {
	bool is_none;
	hwloc_obj_type_t type;
	int width; /* objects a rank; 0 for an equal share */
};

/* The allowed processors of each object of one type, in the topology's order. */
struct units {
	struct cpu_mask *masks;
	int count;
};

static struct policy parse_policy(const char *text)
{
	struct policy policy = { .type = HWLOC_OBJ_CORE, .width = text ? 1 : 0 };
	const char *colon = text ? strchr(text, ':') : NULL;
	char name[16];

	if (!text)
		return policy;
	snprintf(name, sizeof(name), "%.*s", (int)strcspn(text, ":"), text);
	/* Open MPI's qualifiers, such as "overload-allowed", leave the width alone. */
	if (colon)
		kmpi_parse_int(colon + 1, &policy.width);
	if (!strcasecmp(name, "none"))
		policy.is_none = true;
	else if (!strcasecmp(name, "hwthread"))
		policy.type = HWLOC_OBJ_PU;
	else if (hwloc_type_sscanf(name, &policy.type, NULL, 0))
		policy.width = 0;
	if (policy.width < 1 ||
	    !(hwloc_obj_type_is_normal(policy.type) || policy.type == HWLOC_OBJ_NUMANODE))
		errx(EXIT_USAGE,
		     "-bind-to takes none, hwthread, core, l3cache, numa or socket, not '%s'",
		     text);
	return policy;
}

void binding_check(const char *policy)
{
	parse_policy(policy);
}

static int count_cpus(const struct cpu_mask *mask)
{
	return CPU_COUNT_S(sizeof(*mask), mask->sets);
}

/* Plugins, caches and a visit to every processor are most of what a load would cost. */
static hwloc_topology_t load_topology(hwloc_obj_type_t type)
{
	hwloc_topology_t topology;

	setenv("HWLOC_PLUGINS_PATH", "", 1);
	if (hwloc_topology_init(&topology))
		return NULL;
	hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
	hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED |
						   HWLOC_TOPOLOGY_FLAG_NO_DISTANCES |
						   HWLOC_TOPOLOGY_FLAG_NO_MEMATTRS |
						   HWLOC_TOPOLOGY_FLAG_NO_CPUKINDS);
	hwloc_topology_set_all_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_NONE);
	hwloc_topology_set_type_filter(topology, HWLOC_OBJ_PACKAGE, HWLOC_TYPE_FILTER_KEEP_ALL);
	hwloc_topology_set_type_filter(topology, type, HWLOC_TYPE_FILTER_KEEP_ALL);
	if (!hwloc_topology_load(topology))
		return topology;
	hwloc_topology_destroy(topology);
	return NULL;
}

static struct units find_units(hwloc_obj_type_t type, const struct cpu_mask *allowed)
{
	hwloc_topology_t topology = load_topology(type);
	struct units units = {};
	hwloc_obj_t object = NULL;

	units.masks = allocated(calloc(count_cpus(allowed) + 1, sizeof(*units.masks)));
	if (!topology)
		return units;
	while ((object = hwloc_get_next_obj_by_type(topology, type, object)) &&
	       units.count < count_cpus(allowed)) {
		struct cpu_mask *mask = &units.masks[units.count];

		hwloc_cpuset_to_glibc_sched_affinity(topology, object->cpuset, mask->sets,
						     sizeof(*mask));
		CPU_AND_S(sizeof(*mask), mask->sets, mask->sets, allowed->sets);
		units.count += count_cpus(mask) > 0;
	}
	hwloc_topology_destroy(topology);
	return units;
}

/* A claim is a name in the abstract socket space, which lasts exactly as long as this kmpirun. */
static bool claim(const struct cpu_mask *mask)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	char *cpus = binding_describe(mask);

	snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1, "kmpirun-cpus-%s", cpus);
	free(cpus);
	if (fd >= 0 && !bind(fd, (struct sockaddr *)&address, sizeof(address)))
		return true;
	if (fd >= 0)
		close(fd);
	return false;
}

/* Moves up to `wanted` units that no other job has to the front. */
static void prefer_unclaimed(struct units *units, long long wanted)
{
	for (int i = 0, claimed = 0; i < units->count && claimed < wanted; i++) {
		struct cpu_mask mask = units->masks[i];

		if (!claim(&mask))
			continue;
		units->masks[i] = units->masks[claimed];
		units->masks[claimed++] = mask;
	}
}

static struct cpu_mask *deal(const struct units *units, int width, int rank_count)
{
	struct cpu_mask *masks = allocated(calloc(rank_count, sizeof(*masks)));
	long long total = width ? (long long)width * rank_count : units->count;

	for (int rank = 0; rank < rank_count; rank++) {
		struct cpu_mask *mask = &masks[rank];

		for (long long i = total * rank / rank_count; i < total * (rank + 1) / rank_count;
		     i++)
			CPU_OR_S(sizeof(*mask), mask->sets, mask->sets,
				 units->masks[i % units->count].sets);
	}
	return masks;
}

struct cpu_mask *binding_choose(const char *text, const struct cpu_mask *allowed, int rank_count)
{
	struct policy policy = parse_policy(text);
	struct cpu_mask *masks = NULL;
	struct units units;

	if (policy.is_none || (!text && (rank_count == 1 || rank_count > count_cpus(allowed))))
		return NULL;
	units = find_units(policy.type, allowed);
	if (text && !units.count)
		errx(EXIT_USAGE, "-bind-to %s: this node shows no such thing", text);
	if (policy.width > units.count)
		policy.width = units.count;
	if (text)
		prefer_unclaimed(&units, (long long)policy.width * rank_count);
	if (text || rank_count <= units.count)
		masks = deal(&units, policy.width, rank_count);
	free(units.masks);
	return masks;
}

char *binding_describe(const struct cpu_mask *mask)
{
	hwloc_bitmap_t bitmap = allocated(hwloc_bitmap_alloc());
	char *text = NULL;

	hwloc_cpuset_from_glibc_sched_affinity(NULL, bitmap, mask->sets, sizeof(*mask));
	hwloc_bitmap_list_asprintf(&text, bitmap);
	hwloc_bitmap_free(bitmap);
	return allocated(text);
}
