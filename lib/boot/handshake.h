/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The four messages that open a connection, apart from any socket. docs/network.md has the format.
 * Each is signed together with the signature before it, so that after the two nonces nothing
 * that was recorded earlier can pass.
 */
#ifndef KMPI_BOOT_HANDSHAKE_H
#define KMPI_BOOT_HANDSHAKE_H

#include "lib/boot/card.h"

#define KMPI_NONCE_BYTES 16
#define KMPI_SIGNATURE_BYTES 32
#define KMPI_TERMS_BYTES 64

enum kmpi_step {
	KMPI_STEP_HELLO, /* from the dialer */
	KMPI_STEP_CHALLENGE,
	KMPI_STEP_REQUEST, /* from the dialer */
	KMPI_STEP_VERDICT,
	KMPI_STEP_COUNT,
};

enum kmpi_verdict {
	KMPI_VERDICT_ACCEPTED,
	KMPI_VERDICT_CROSSED, /* the answerer's own call makes this link */
	KMPI_VERDICT_UNABLE, /* not now, or not this kind */
	KMPI_VERDICT_GONE, /* the answerer is done with the dialer */
	KMPI_VERDICT_COUNT,
};

/* What a request and its verdict say. */
struct kmpi_proposal {
	u8 kind;
	u8 interface; /* the dialer's */
	u8 verdict;
	u8 reserved;
	__le32 link;
	__le32 newest_link; /* the highest id of the answerer's choosing that the dialer took */
	u8 terms[KMPI_TERMS_BYTES]; /* the kind's own */
};

struct kmpi_greeting {
	struct kmpi_card card; /* the sender's */
	__le32 to;
	__le32 step;
	u8 nonce[KMPI_NONCE_BYTES];
	struct kmpi_proposal proposal;
	u8 signature[KMPI_SIGNATURE_BYTES];
};

/* An answerer starts with `peer` at -1. The other fields that are not set start as zero. */
struct kmpi_handshake {
	const u8 *secret;
	const struct kmpi_card *card;
	int ranks;
	int peer;
	enum kmpi_step step; /* the next, in either direction */
	u8 signature[KMPI_SIGNATURE_BYTES]; /* the last */
};

/* Makes the next message. `proposal` is NULL in the first two steps. */
void kmpi_handshake_write(struct kmpi_handshake *handshake, const struct kmpi_proposal *proposal,
			  struct kmpi_greeting *greeting);
/*
 * Judges the first `size` bytes of the next message. Returns 0 once it is whole and right, -EAGAIN
 * while it may yet be, an error of kmpi_card_check(), or -EACCES when another job or rank sent it.
 */
int kmpi_handshake_read(struct kmpi_handshake *handshake, const struct kmpi_greeting *greeting,
			size_t size);

#endif
