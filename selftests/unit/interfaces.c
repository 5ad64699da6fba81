// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * KMPI_INTERFACES and KMPI_PORTS, against a node that is made up.
 *
 * links: lib/boot/interfaces.c lib/boot/address.c lib/boot/pmi_line.c
 */
#include "lib/boot/interfaces.h"

#include <kselftest_harness.h>

#define PLUGGED (IFF_UP | IFF_RUNNING)

static const struct {
	char *name;
	const char *address, *mask;
	unsigned int flags;
} node[] = {
	{ "lo", "127.0.0.1", "255.0.0.0", PLUGGED },
	{ "docker0", "172.17.0.1", "255.255.0.0", IFF_UP },
	{ "net0", "10.0.0.1", "255.255.255.0", PLUGGED },
	{ "net0:1", "10.0.0.9", "255.255.255.0", PLUGGED },
	{ "net1", "10.0.17.1", "255.255.240.0", PLUGGED },
	{ "net2", "10.0.2.1", "255.255.255.0", 0 },
	{ "net1", "fe80::1", "ffff:ffff:ffff:ffff::", PLUGGED },
	{ "net1", "fd00::1", "ffff:ffff:ffff:ffff::", PLUGGED },
};

static char said[512];

static struct sockaddr *to_sockaddr(const char *text, union kmpi_sockaddr *name)
{
	struct kmpi_address address = {};

	kmpi_address_parse(&address, text);
	kmpi_address_export(&address, name);
	return &name->any;
}

/* The chosen addresses, or else the complaint. */
static const char *choose(const char *setting)
{
	union kmpi_sockaddr names[ARRAY_SIZE(node)][2];
	struct ifaddrs all[ARRAY_SIZE(node) + 1] = {};
	char text[KMPI_ADDRESS_TEXT_MAX];
	struct kmpi_interfaces chosen;
	size_t used = 0;

	for (size_t i = 0; i < ARRAY_SIZE(node); i++)
		all[i] = (struct ifaddrs){ .ifa_next = &all[i + 1],
					   .ifa_name = node[i].name,
					   .ifa_flags = node[i].flags,
					   .ifa_addr = to_sockaddr(node[i].address, &names[i][0]),
					   .ifa_netmask = to_sockaddr(node[i].mask, &names[i][1]) };
	if (kmpi_interfaces_choose(&chosen, all, setting, said))
		return said;
	for (int i = 0; i < chosen.address_count; i++)
		used += snprintf(said + used, sizeof(said) - used, "%s%s", i ? " " : "",
				 kmpi_address_format(&chosen.addresses[i], text));
	return said;
}

TEST(default_is_all_that_is_up_with_the_unplugged_last)
{
	EXPECT_STREQ("127.0.0.1 10.0.0.1 10.0.17.1 fd00::1 172.17.0.1", choose(NULL));
	EXPECT_STREQ("127.0.0.1 10.0.0.1 10.0.17.1 fd00::1 172.17.0.1", choose(" "));
}

TEST(names_patterns_and_blocks_select)
{
	EXPECT_STREQ("10.0.17.1 fd00::1", choose("net1"));
	EXPECT_STREQ("10.0.0.1 10.0.17.1 fd00::1", choose("net*"));
	EXPECT_STREQ("10.0.17.1", choose("10.0.16.0/20"));
	EXPECT_STREQ("10.0.0.9", choose("10.0.0.9"));
	EXPECT_STREQ("fd00::1", choose("::/0"));
	EXPECT_STREQ("127.0.0.1 10.0.0.1", choose(" NET0 ,, lo\r\n"));
}

TEST(caret_excludes_all_that_follows)
{
	EXPECT_STREQ("10.0.0.1 10.0.17.1 fd00::1", choose("^lo,docker0"));
	EXPECT_STREQ("10.0.0.1 10.0.17.1 fd00::1", choose("^ lo, ^172.16.0.0/12"));
	EXPECT_STREQ("10.0.17.1", choose("net1,^::/0"));
}

TEST(bad_interfaces_are_named)
{
	EXPECT_NE(NULL, strstr(choose("nte0"), "KMPI_INTERFACES=nte0 matches no interface"));
	EXPECT_NE(NULL, strstr(choose("net2"), "that is up"));
	EXPECT_NE(NULL, strstr(choose("lo,10.0.0.0/33"), "\"10.0.0.0/33\" is neither"));
	EXPECT_NE(NULL, strstr(choose("10.0.0"), "\"10.0.0\" is neither"));
}

TEST(ports_are_a_range_or_one)
{
	struct kmpi_ports ports;

	ASSERT_EQ(0, kmpi_ports_parse(&ports, " 5000 - 5010\r\n", said));
	EXPECT_EQ(5000, ports.first);
	EXPECT_EQ(5010, ports.last);
	ASSERT_EQ(0, kmpi_ports_parse(&ports, "65535", said));
	EXPECT_EQ(65535, ports.last);
	ASSERT_EQ(0, kmpi_ports_parse(&ports, "", said));
	EXPECT_EQ(0, ports.last);
}

TEST(bad_ports_are_named)
{
	static const char *const bad[] = { "0", "9-8", "1-65536", "5000-", "-5", "ssh", "1-2-3" };
	struct kmpi_ports ports;

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		EXPECT_EQ(-EINVAL, kmpi_ports_parse(&ports, bad[i], said));
		EXPECT_NE(NULL, strstr(said, bad[i]));
	}
}

TEST_HARNESS_MAIN
