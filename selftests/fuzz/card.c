// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Cards from the launcher: what parses is printed back the same, and can be paired.
 *
 * links: lib/boot/card.c lib/boot/address.c lib/boot/path.c lib/boot/pmi_line.c
 * libs: -lsodium
 */
#include <sodium.h>

#include "lib/boot/path.h"
#include "selftests/check.h"

static void try_card(const char *text)
{
	static struct kmpi_card own;
	struct kmpi_path paths[KMPI_MAX_ADDRESSES];
	char again[KMPI_LAUNCHER_VALUE_MAX];
	struct kmpi_card card;

	if (kmpi_card_parse(&card, text))
		return;
	kmpi_card_format(&card, again);
	CHECK_STR(again, text);
	CHECK(kmpi_paths_find(&own, &card, paths) <= card.address_count);
	own = card;
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	char text[2 * KMPI_LAUNCHER_VALUE_MAX] = {};
	struct kmpi_card card;

	size = min_t(size_t, size, KMPI_LAUNCHER_VALUE_MAX);
	memcpy(text, data, size);
	try_card(text);

	/* Text seldom decodes to a card, so the input also overwrites one, from its end. */
	kmpi_card_init(&card, 0, 0, 0);
	card.address_count = min_t(size_t, size / sizeof(*card.addresses), KMPI_MAX_ADDRESSES);
	size = min(size, kmpi_card_size(&card));
	memcpy((u8 *)&card + kmpi_card_size(&card) - size, data, size);
	sodium_bin2base64(text, sizeof(text), (u8 *)&card, min(kmpi_card_size(&card), sizeof(card)),
			  sodium_base64_VARIANT_URLSAFE_NO_PADDING);
	try_card(text);
	return 0;
}
