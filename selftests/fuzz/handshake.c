// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * A handshake whose messages are changed on the way, or before they are signed. The input picks
 * the step, and is a list of a place and a mask for each change.
 *
 * links: lib/boot/handshake.c lib/boot/card.c
 * libs: -lsodium
 */
#include "lib/boot/handshake.h"
#include "selftests/check.h"

#define RANKS 4

static const u8 secret[32] = { 1 };

static void change(void *object, size_t bytes, const u8 *data, size_t size)
{
	for (; size >= 3; data += 3, size -= 3)
		((u8 *)object)[(data[0] << 8 | data[1]) % bytes] ^= data[2];
}

static void change_on_the_way(struct kmpi_handshake reader, const struct kmpi_greeting *original,
			      const u8 *data, size_t size)
{
	struct kmpi_greeting greeting = *original;
	bool is_same;

	change(&greeting, sizeof(greeting), data, size);
	is_same = !memcmp((u8 *)&greeting, (const u8 *)original, sizeof(greeting));
	CHECK(kmpi_handshake_read(&reader, &greeting, size % sizeof(greeting)) < 0);
	CHECK_EQ(!kmpi_handshake_read(&reader, &greeting, sizeof(greeting)), is_same);
}

static void change_before_signing(struct kmpi_handshake writer, struct kmpi_handshake reader,
				  const u8 *data, size_t size)
{
	struct {
		struct kmpi_card card;
		struct kmpi_proposal proposal;
	} parts = { .card = *writer.card };
	struct kmpi_greeting greeting;

	change(&parts, sizeof(parts), data, size);
	writer.card = &parts.card;
	kmpi_handshake_write(&writer, &parts.proposal, &greeting);
	if (kmpi_handshake_read(&reader, &greeting, sizeof(greeting)))
		return;
	CHECK(reader.peer >= 0 && reader.peer < RANKS);
	CHECK(greeting.card.address_count <= KMPI_MAX_ADDRESSES);
	CHECK(strnlen(greeting.card.host, KMPI_HOST_MAX) < KMPI_HOST_MAX);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	static struct kmpi_card cards[2];
	struct kmpi_handshake ends[2] = { { secret, &cards[0], .ranks = RANKS, .peer = 1 },
					  { secret, &cards[1], .ranks = RANKS, .peer = -1 } };
	struct kmpi_greeting greeting;

	for (int rank = 0; rank < 2; rank++)
		if (!cards[rank].head.version)
			kmpi_card_init(&cards[rank], rank, 0, 0);
	for (int step = 0; size && step <= data[0] % KMPI_STEP_COUNT; step++) {
		struct kmpi_handshake *writer = &ends[step % 2], *reader = &ends[!(step % 2)];

		change_before_signing(*writer, *reader, data + 1, size - 1);
		kmpi_handshake_write(writer, NULL, &greeting);
		change_on_the_way(*reader, &greeting, data + 1, size - 1);
		CHECK_OK(kmpi_handshake_read(reader, &greeting, sizeof(greeting)));
	}
	return 0;
}
