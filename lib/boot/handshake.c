// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Signs and checks the messages of the handshake. */
#include "lib/boot/handshake.h"

#include <sodium.h>

static_assert(sizeof(struct kmpi_greeting) == 812, "the handshake's format has changed");

static void sign(const struct kmpi_handshake *handshake, const struct kmpi_greeting *greeting,
		 u8 signature[KMPI_SIGNATURE_BYTES])
{
	crypto_generichash_state state;

	crypto_generichash_init(&state, handshake->secret, crypto_generichash_KEYBYTES,
				KMPI_SIGNATURE_BYTES);
	crypto_generichash_update(&state, handshake->signature, KMPI_SIGNATURE_BYTES);
	crypto_generichash_update(&state, (const u8 *)greeting,
				  offsetof(struct kmpi_greeting, signature));
	crypto_generichash_final(&state, signature, KMPI_SIGNATURE_BYTES);
}

static void advance(struct kmpi_handshake *handshake, const struct kmpi_greeting *greeting)
{
	memcpy(handshake->signature, greeting->signature, KMPI_SIGNATURE_BYTES);
	handshake->step++;
}

void kmpi_handshake_write(struct kmpi_handshake *handshake, const struct kmpi_proposal *proposal,
			  struct kmpi_greeting *greeting)
{
	*greeting = (struct kmpi_greeting){
		.card = *handshake->card,
		.to = cpu_to_le32(handshake->peer),
		.step = cpu_to_le32(handshake->step),
	};
	if (proposal)
		greeting->proposal = *proposal;
	else
		randombytes_buf(greeting->nonce, sizeof(greeting->nonce));
	sign(handshake, greeting, greeting->signature);
	advance(handshake, greeting);
}

static bool is_expected(const struct kmpi_handshake *handshake,
			const struct kmpi_greeting *greeting)
{
	u32 from = le32_to_cpu(greeting->card.rank);

	return le32_to_cpu(greeting->step) == handshake->step &&
	       greeting->to == handshake->card->rank && greeting->to != greeting->card.rank &&
	       from < (u32)handshake->ranks &&
	       (handshake->peer < 0 || from == (u32)handshake->peer);
}

int kmpi_handshake_read(struct kmpi_handshake *handshake, const struct kmpi_greeting *greeting,
			size_t size)
{
	u8 signature[KMPI_SIGNATURE_BYTES];
	int error;

	if (size < sizeof(greeting->card.head))
		return -EAGAIN;
	if (size < sizeof(*greeting))
		return kmpi_card_check_head(&greeting->card.head) ?: -EAGAIN;
	error = kmpi_card_check(&greeting->card);
	if (error)
		return error;
	sign(handshake, greeting, signature);
	if (crypto_verify_32(signature, greeting->signature) || !is_expected(handshake, greeting))
		return -EACCES;
	if (greeting->proposal.verdict >= KMPI_VERDICT_COUNT)
		return -EBADMSG;
	handshake->peer = (int)le32_to_cpu(greeting->card.rank);
	advance(handshake, greeting);
	return 0;
}
