// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Makes, checks and encodes cards. */
#include "lib/boot/card.h"

#include <ctype.h>
#include <fcntl.h>
#include <sodium.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "kmod/engine/wire.h"
#include "uapi/ops.h"

#define ENCODING sodium_base64_VARIANT_URLSAFE_NO_PADDING

static_assert(sodium_base64_ENCODED_LEN(sizeof(struct kmpi_card), ENCODING) <=
		      KMPI_LAUNCHER_VALUE_MAX,
	      "a card must fit one value of the launcher's");

static const struct kmpi_card_head own_head = {
	.magic = { 'k', 'm', 'p', 'i' },
	.version = KMPI_WIRE_VERSION,
	.is_big_endian = BYTE_ORDER == BIG_ENDIAN,
};

/* Without /proc, the host's name has to do. */
static void identify_stack(struct kmpi_card *card)
{
	int fd = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
	struct {
		char boot[KMPI_HOST_MAX];
		u64 namespace;
	} identity = {};
	struct stat status;

	if (fd < 0 || read(fd, identity.boot, sizeof(identity.boot)) <= 0)
		memcpy(identity.boot, card->host, sizeof(card->host));
	if (fd >= 0)
		close(fd);
	if (!stat("/proc/self/ns/net", &status))
		identity.namespace = status.st_ino;
	crypto_generichash(card->stack, sizeof(card->stack), (u8 *)&identity, sizeof(identity),
			   NULL, 0);
}

static bool is_printable(char letter)
{
	return isascii(letter) && isprint(letter);
}

void kmpi_card_init(struct kmpi_card *card, int rank, int node, unsigned int transports)
{
	*card = (struct kmpi_card){
		.head = own_head,
		.transports = transports,
		.rank = cpu_to_le32(rank),
		.node = cpu_to_le32(node),
	};
	gethostname(card->host, sizeof(card->host) - 1);
	for (char *letter = card->host; *letter; letter++)
		if (!is_printable(*letter))
			*letter = '?';
	identify_stack(card);
}

int kmpi_card_check_head(const struct kmpi_card_head *head)
{
	if (memcmp(head->magic, own_head.magic, sizeof(head->magic)) != 0)
		return -EBADMSG;
	if (head->version != own_head.version)
		return -EPROTONOSUPPORT;
	return head->is_big_endian == own_head.is_big_endian ? 0 : -EILSEQ;
}

int kmpi_card_check(const struct kmpi_card *card)
{
	int error = kmpi_card_check_head(&card->head);

	if (error)
		return error;
	if (card->address_count > KMPI_MAX_ADDRESSES || le32_to_cpu(card->rank) >= KMPI_MAX_RANKS ||
	    le32_to_cpu(card->node) >= KMPI_MAX_RANKS || card->host[KMPI_HOST_MAX - 1])
		return -EBADMSG;
	for (const char *letter = card->host; *letter; letter++)
		if (!is_printable(*letter))
			return -EBADMSG;
	for (int i = 0; i < card->address_count; i++)
		if (card->addresses[i].prefix > KMPI_ADDRESS_BITS || !card->addresses[i].port)
			return -EBADMSG;
	return 0;
}

int kmpi_card_parse(struct kmpi_card *card, const char *text)
{
	u8 bytes[KMPI_LAUNCHER_VALUE_MAX] = {};
	size_t size;

	if (sodium_base642bin(bytes, sizeof(bytes), text, strlen(text), NULL, &size, NULL,
			      ENCODING) ||
	    size < sizeof(card->head))
		return -EBADMSG;
	memcpy(card, bytes, sizeof(*card));
	return kmpi_card_check(card) ?: size == kmpi_card_size(card) ? 0 : -EBADMSG;
}

void kmpi_card_format(const struct kmpi_card *card, char text[KMPI_LAUNCHER_VALUE_MAX])
{
	sodium_bin2base64(text, KMPI_LAUNCHER_VALUE_MAX, (const u8 *)card, kmpi_card_size(card),
			  ENCODING);
}

void kmpi_card_explain(const struct kmpi_card_head *head, char *text, size_t size)
{
	if (head->version != own_head.version)
		snprintf(text, size,
			 "it has wire version %d and this rank %d; use one kmpi on every node",
			 head->version, own_head.version);
	else
		snprintf(text, size, "it is %s-endian, and a job cannot mix byte orders",
			 head->is_big_endian ? "big" : "little");
}
