// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * A rank that publishes the card of another kind of machine: `foreign version` or `foreign order`.
 * It stands in for the encoder that the card passes through.
 */
#include <dlfcn.h>
#include <sodium.h>

#include "lib/boot/card.h"
#include "lib/core/kmpi.h"
#include "selftests/check.h"

static const char *difference;

__attribute__((visibility("default"))) char *sodium_bin2base64(char *const text, const size_t room,
							       const unsigned char *const bytes,
							       const size_t size, const int variant)
{
	typeof(sodium_bin2base64) *encode = dlsym(RTLD_NEXT, "sodium_bin2base64");
	struct kmpi_card card = {};

	CHECK(size <= sizeof(card));
	memcpy(&card, bytes, size);
	card.head.version += !strcmp(difference, "version");
	card.head.is_big_endian ^= !strcmp(difference, "order");
	return encode(text, room, (unsigned char *)&card, size, variant);
}

int main(int argc, char **argv)
{
	struct kmpi_context *context;

	CHECK_EQ(argc, 2);
	difference = argv[1];
	return kmpi_init(&context) || kmpi_finalize(context);
}
