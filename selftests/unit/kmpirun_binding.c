// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Binding, on a made-up node of two sockets with four cores of two threads each.
 * Real jobs' claims on processors must not count, so a list here stands in for bind().
 *
 * links: tools/kmpirun/binding.c lib/boot/pmi_line.c
 * libs: -lhwloc -Wl,--wrap=bind
 */
#include <kselftest_harness.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "tools/kmpirun/binding.h"

int __wrap_bind(int fd, const struct sockaddr_un *address, socklen_t size)
{
	static struct sockaddr_un taken[16];
	static size_t count;

	for (size_t i = 0; i < count; i++) {
		if (!memcmp(&taken[i], address, size))
			return -1;
	}
	taken[count++] = *address;
	return 0;
}

/* Each rank's processors, when those from `first` to `last` are allowed. */
static const char *bound(const char *policy, int first, int last, int rank_count)
{
	static char result[256];
	struct cpu_mask allowed = {}, *masks;
	size_t used = 0;

	setenv("HWLOC_SYNTHETIC", "package:2 core:4 pu:2", 1);
	for (int cpu = first; cpu <= last; cpu++)
		CPU_SET(cpu, allowed.sets);
	masks = binding_choose(policy, &allowed, rank_count);
	if (!masks)
		return "unbound";
	for (int rank = 0; rank < rank_count; rank++) {
		char *cpus = binding_describe(&masks[rank]);

		used += snprintf(result + used, sizeof(result) - used, "%s%s", rank ? " " : "",
				 cpus);
		free(cpus);
	}
	free(masks);
	return result;
}

TEST(ranks_share_out_all_the_cores)
{
	EXPECT_STREQ("0-7 8-15", bound(NULL, 0, 15, 2));
	EXPECT_STREQ("0-3 4-9 10-15", bound(NULL, 0, 15, 3));
	EXPECT_STREQ("0-1 2-3 4-5 6-7 8-9 10-11 12-13 14-15", bound(NULL, 0, 15, 8));
}

TEST(shares_stay_within_the_cpuset)
{
	EXPECT_STREQ("5-7 8-10", bound(NULL, 5, 10, 2));
}

TEST(more_ranks_than_cores_stay_unbound)
{
	EXPECT_STREQ("unbound", bound(NULL, 0, 15, 9));
	EXPECT_STREQ("unbound", bound(NULL, 0, 15, 17));
	EXPECT_STREQ("unbound", bound("none", 0, 15, 2));
}

TEST(a_policy_overrides_the_shares)
{
	EXPECT_STREQ("0-7 8-15 0-7", bound("socket", 0, 15, 3));
	EXPECT_STREQ("12 13", bound("hwthread", 12, 15, 2));
	EXPECT_STREQ("8-11 12-15", bound("Core:2", 8, 15, 2));
}

TEST(a_second_job_takes_other_cores)
{
	EXPECT_STREQ("4-5 6-7", bound("core", 4, 11, 2));
	EXPECT_STREQ("8-9 10-11", bound("core:overload-allowed", 4, 11, 2));
}

TEST_HARNESS_MAIN
