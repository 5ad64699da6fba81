// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Cards, and the paths between two of them.
 *
 * links: lib/boot/card.c lib/boot/address.c lib/boot/path.c lib/boot/pmi_line.c
 * libs: -lsodium
 */
#include "lib/boot/path.h"

#include <kselftest_harness.h>

static void add(struct kmpi_card *card, const char *text, u8 interface, u32 megabits)
{
	struct kmpi_address *address = &card->addresses[card->address_count++];

	*address = (struct kmpi_address){ .port = htons(5000),
					  .interface = interface,
					  .megabits = cpu_to_le32(megabits) };
	if (kmpi_address_parse(address, text))
		abort();
}

static const char *text_of(const struct kmpi_address *address)
{
	static char text[KMPI_ADDRESS_TEXT_MAX];

	return kmpi_address_format(address, text);
}

FIXTURE(cards)
{
	struct kmpi_card own, peer, parsed;
	struct kmpi_path paths[KMPI_MAX_ADDRESSES];
	char text[KMPI_LAUNCHER_VALUE_MAX];
};

FIXTURE_SETUP(cards)
{
	kmpi_card_init(&self->own, 0, 0, 7);
	kmpi_card_init(&self->peer, 5, 4, 7);
	self->peer.stack[0] ^= 1;
}

FIXTURE_TEARDOWN(cards)
{
}

TEST_F(cards, full_card_survives_the_launcher)
{
	while (self->peer.address_count < KMPI_MAX_ADDRESSES)
		add(&self->peer, "fd00::1/64", self->peer.address_count, 100000);

	kmpi_card_format(&self->peer, self->text);

	EXPECT_EQ(NULL, strpbrk(self->text, " =\n"));
	ASSERT_EQ(0, kmpi_card_parse(&self->parsed, self->text));
	EXPECT_EQ(0, memcmp(&self->parsed, &self->peer, sizeof(self->peer)));
}

TEST_F(cards, every_cut_card_is_refused)
{
	add(&self->peer, "10.0.0.2/24", 0, 0);
	kmpi_card_format(&self->peer, self->text);

	for (size_t length = strlen(self->text); length--;) {
		self->text[length] = '\0';
		EXPECT_EQ(-EBADMSG, kmpi_card_parse(&self->parsed, self->text));
	}
}

TEST_F(cards, other_version_is_named)
{
	self->peer.head.version = 200;
	kmpi_card_format(&self->peer, self->text);

	EXPECT_EQ(-EPROTONOSUPPORT, kmpi_card_parse(&self->parsed, self->text));
	kmpi_card_explain(&self->parsed.head, self->text, sizeof(self->text));
	EXPECT_NE(NULL, strstr(self->text, "wire version 200"));
}

TEST_F(cards, other_byte_order_is_named)
{
	self->peer.head.is_big_endian ^= 1;
	kmpi_card_format(&self->peer, self->text);

	EXPECT_EQ(-EILSEQ, kmpi_card_parse(&self->parsed, self->text));
	kmpi_card_explain(&self->parsed.head, self->text, sizeof(self->text));
	EXPECT_NE(NULL, strstr(self->text, "cannot mix byte orders"));
}

TEST_F(cards, host_cannot_hold_control_codes)
{
	self->peer.host[0] = '\033';

	EXPECT_EQ(-EBADMSG, kmpi_card_check(&self->peer));
}

TEST_F(cards, one_stack_has_one_path_over_loopback)
{
	memcpy(self->peer.stack, self->own.stack, sizeof(self->own.stack));
	add(&self->peer, "10.0.0.1/24", 0, 0);
	add(&self->peer, "127.0.0.1/8", 1, 0);

	ASSERT_EQ(1, kmpi_paths_find(&self->own, &self->peer, self->paths));
	EXPECT_STREQ("127.0.0.1", text_of(&self->paths[0].remote));
}

TEST_F(cards, addresses_that_lead_home_are_no_paths)
{
	add(&self->own, "172.17.0.1/16", 0, 0);
	add(&self->peer, "172.17.0.1/16", 0, 0);
	add(&self->peer, "127.0.0.2/8", 1, 0);
	add(&self->peer, "::1", 1, 0);

	EXPECT_EQ(0, kmpi_paths_find(&self->own, &self->peer, self->paths));
}

TEST_F(cards, fastest_direct_path_comes_first)
{
	add(&self->own, "10.0.0.1/24", 0, 1000);
	add(&self->own, "fd00:1::1/64", 1, 100000);
	add(&self->peer, "10.9.0.2/24", 0, 400000);
	add(&self->peer, "10.0.0.2/24", 1, 1000);
	add(&self->peer, "fd00:1::2/64", 2, 100000);

	ASSERT_EQ(3, kmpi_paths_find(&self->own, &self->peer, self->paths));
	EXPECT_STREQ("fd00:1::2", text_of(&self->paths[0].remote));
	EXPECT_STREQ("10.0.0.2", text_of(&self->paths[1].remote));
	EXPECT_FALSE(self->paths[2].is_direct);
}

TEST_F(cards, family_that_one_end_lacks_is_no_path)
{
	add(&self->own, "10.0.0.1/24", 0, 0);
	add(&self->peer, "fd00::2/64", 0, 0);

	EXPECT_EQ(0, kmpi_paths_find(&self->own, &self->peer, self->paths));
}

TEST_F(cards, interfaces_in_one_subnet_pair_off)
{
	add(&self->own, "10.0.0.1/23", 0, 0);
	add(&self->own, "10.0.1.1/23", 1, 0);
	add(&self->peer, "10.0.0.2/23", 0, 0);
	add(&self->peer, "10.0.1.2/23", 1, 0);

	ASSERT_EQ(2, kmpi_paths_find(&self->own, &self->peer, self->paths));
	EXPECT_STREQ("10.0.0.1", text_of(&self->paths[0].local));
	EXPECT_STREQ("10.0.1.1", text_of(&self->paths[1].local));
	EXPECT_TRUE(self->paths[1].needs_device);
}

TEST_HARNESS_MAIN
