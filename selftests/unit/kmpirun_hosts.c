// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Host lists as people type them, and the placement of ranks on them.
 *
 * links: tools/kmpirun/hosts.c tools/kmpirun/placement.c lib/boot/pmi_line.c
 */
#include <kselftest_harness.h>

#include "tools/kmpirun/placement.h"

/* The list as "a:2 b:1 ", or the complaint. */
static const char *parsed(const char *text)
{
	static char result[512];
	struct host_list list = {};
	char *complaint = host_list_parse(&list, text, strlen(text));
	size_t used = 0;

	snprintf(result, sizeof(result), "%s", complaint ?: "");
	for (int i = 0; !complaint && i < list.count; i++)
		used += snprintf(result + used, sizeof(result) - used, "%s:%d ", list.hosts[i].name,
				 list.hosts[i].slots);
	free(complaint);
	host_list_clear(&list);
	return result;
}

/* Each rank's host, for hosts with names of one letter. */
static const char *placed(const char *hosts, int rank_count, int ranks_per_node)
{
	static char result[64];
	struct program program = { .rank_count = rank_count };
	struct options options = { .programs = &program,
				   .program_count = 1,
				   .ranks_per_node = ranks_per_node };
	struct placement placement;

	free(host_list_parse(&program.hosts, hosts, strlen(hosts)));
	placement_init(&placement, &options);
	memset(result, 0, sizeof(result));
	for (int rank = 0; rank < placement.size; rank++)
		result[rank] = *placement.nodes.hosts[placement.node_of_rank[rank]].name;
	free(placement.node_of_rank);
	host_list_clear(&placement.nodes);
	host_list_clear(&program.hosts);
	return result;
}

TEST(every_spelling_means_the_same)
{
	static const char *const spellings[] = {
		"a:4,b",
		"a:4, b:1,",
		"a : 4\nb",
		"a: 4\n\n\tb\n",
		"a 4\nb 1\n",
		"a slots=4\nb slots=1\n",
		"A SLOTS = 4 max_slots=8\r\nB\r\n",
		"a:4 binding=user:0,1,2-3,b",
		"a\tcpu=4\rb\r",
		"\xef\xbb\xbf# nodes\na:4 ifhn=10.0.0.1 # big, new\n#c:2\nb#small",
	};

	for (size_t i = 0; i < sizeof(spellings) / sizeof(*spellings); i++)
		EXPECT_STREQ("a:4 b:1 ", parsed(spellings[i]));
}

TEST(addresses_and_users_survive)
{
	EXPECT_STREQ("10.0.0.1:2 ::1:1 fd00::2:3 Me@a:1 ",
		     parsed("10.0.0.1:2,::1,[fd00::2]:3,Me@A"));
}

TEST(a_mistake_is_named_with_its_line)
{
	EXPECT_STREQ("line 2: 'four' is not a number of slots", parsed("a\nb:four"));
	EXPECT_STREQ("line 1: '0' is not a number of slots", parsed("a slots=0"));
	EXPECT_STREQ("line 1: '2' is a second number of slots for one host", parsed("a:1 slots=2"));
	EXPECT_STREQ("line 2: '4' is a number of slots with no host before it", parsed("a\n4"));
	EXPECT_STREQ("line 1: '$(id)' is not a host name", parsed("$(id)"));
	EXPECT_STREQ("line 1: '-v' is not a host name", parsed("-v"));
	EXPECT_STREQ("it names no host", parsed("# none\n"));
	EXPECT_NE(NULL, strstr(parsed("a solts=2"), "'solts' is not a setting"));
}

TEST(slurm_counts_expand)
{
	struct host_list list = {};

	ASSERT_EQ(0, host_list_parse_slurm(&list, "2(x3),1"));

	ASSERT_EQ(4, list.count);
	EXPECT_EQ(2, list.hosts[2].slots);
	EXPECT_EQ(1, list.hosts[3].slots);
	EXPECT_NE(0, host_list_parse_slurm(&list, "2(x3"));
	host_list_clear(&list);
}

TEST(ranks_are_dealt_by_slots)
{
	EXPECT_STREQ("abab", placed("a,b", 4, 0));
	EXPECT_STREQ("aab", placed("a:2,b", 0, 0));
	EXPECT_STREQ("aabaa", placed("a:2,b", 5, 0));
	EXPECT_STREQ("aabb", placed("a\na\nb\nb", 0, 0));
}

TEST(ranks_per_node_overrides_slots_and_repeats)
{
	EXPECT_STREQ("aaabbb", placed("a:8,a,b", 0, 3));
	EXPECT_STREQ("aba", placed("a:8,b:8", 3, 1));
}

TEST_HARNESS_MAIN
