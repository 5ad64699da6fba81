/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A rank's card: who it is and where it listens. The launcher and the handshake both carry it. */
#ifndef KMPI_BOOT_CARD_H
#define KMPI_BOOT_CARD_H

#include "lib/boot/address.h"
#include "lib/boot/launcher.h"

#define KMPI_MAX_ADDRESSES 24
#define KMPI_HOST_MAX 72
#define KMPI_STACK_ID_BYTES 16

/* Every version of kmpi opens a card like this. */
struct kmpi_card_head {
	[[gnu::nonstring]] char magic[4];
	u8 version;
	u8 is_big_endian;
};

struct kmpi_card {
	struct kmpi_card_head head;
	u8 address_count;
	u8 transports;
	__le32 rank;
	__le32 node;
	u8 stack[KMPI_STACK_ID_BYTES]; /* equal for ranks that share a loopback interface */
	char host[KMPI_HOST_MAX];
	struct kmpi_address addresses[KMPI_MAX_ADDRESSES];
};

/* A card of this process, without addresses. */
void kmpi_card_init(struct kmpi_card *card, int rank, int node, unsigned int transports);

/*
 * These return -EBADMSG for what is no card, -EPROTONOSUPPORT for one of another wire version and
 * -EILSEQ for one of the other byte order. For the last two, kmpi_card_explain() has the words.
 */
int kmpi_card_check_head(const struct kmpi_card_head *head);
int kmpi_card_check(const struct kmpi_card *card);
int kmpi_card_parse(struct kmpi_card *card, const char *text);

void kmpi_card_format(const struct kmpi_card *card, char text[KMPI_LAUNCHER_VALUE_MAX]);
void kmpi_card_explain(const struct kmpi_card_head *head, char *text, size_t size);

static inline size_t kmpi_card_size(const struct kmpi_card *card)
{
	return offsetof(struct kmpi_card, addresses) +
	       card->address_count * sizeof(*card->addresses);
}

#endif
