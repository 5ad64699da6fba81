/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The frames on a link. docs/protocol.md tells how they are used. */
#ifndef KMPI_ENGINE_WIRE_H
#define KMPI_ENGINE_WIRE_H

#include "kmpi_platform.h"

#define KMPI_WIRE_VERSION 1
#define KMPI_MAX_PAYLOAD (4U << 20)

enum kmpi_frame_type {
	/* Uncounted: never retained or replayed. */
	KMPI_FRAME_ACK,
	KMPI_FRAME_REPORT,
	/* Counted, and free to take any link. */
	KMPI_FRAME_DATA,
	/* Counted, and ordered: they take the peer's lead link. */
	KMPI_FRAME_EAGER,
	KMPI_FRAME_MATCHED,
	KMPI_FRAME_CREDIT,
	KMPI_FRAME_CANCEL,
	KMPI_FRAME_GOODBYE,
	KMPI_FRAME_FINISHED,
	KMPI_FRAME_PUT,
	KMPI_FRAME_FLUSH,
	KMPI_FRAME_RESULT,
	/* Ordered, with a long header. */
	KMPI_FRAME_OFFER,
	KMPI_FRAME_GET,
	KMPI_FRAME_ATOMIC,
	KMPI_FRAME_TYPE_COUNT,
};

#define KMPI_FRAME_F_ACK_NOW 0x01 /* the sender is waiting for the link's ack */
#define KMPI_FRAME_F_SPOILED 0x02 /* the payload could not be read, and does not follow */
#define KMPI_FRAME_F_STARVED 0x04 /* offer: the sender wants more credit */
#define KMPI_FRAME_F_CANCELLED 0x08 /* matched: the offer was withdrawn instead */
#define KMPI_FRAME_F_REPLY 0x10 /* report: it answers one, and wants no answer */
#define KMPI_FRAME_F_WIDE 0x20 /* atomic: 8 bytes, not 4 */
#define KMPI_FRAME_F_REFUSED 0x40 /* result: the operation fell outside every window */
#define KMPI_FRAME_F_FETCHABLE 0x80 /* starved offer: the receiver may take it before a match */

struct kmpi_header {
	u8 type;
	u8 flags;
	u8 version;
	u8 atomic;
	__le32 size; /* of the payload */
	__le32 acked; /* counted frames received on this link, modulo 2^32 */
	__le32 handle;
	union {
		struct {
			__le64 tag;
			__le32 comm;
			__le32 source;
			__le64 length; /* offer only */
			__le64 address; /* offer only: where a link that can pull finds it, or 0 */
		} message;
		struct {
			__le64 length;
			__le32 reply; /* the handle for the fragments */
		} matched;
		struct {
			__le64 key;
			__le64 offset;
			__le64 operand; /* for a get, the length */
			__le64 compare;
		} window;
		struct {
			__le32 link;
			__le32 count;
		} report;
		__le64 offset; /* data */
		__le64 credit;
		__le64 value; /* result */
	};
};

#define KMPI_SHORT_HEADER 32U
#define KMPI_LONG_HEADER 48U

static inline u32 kmpi_header_size(const struct kmpi_header *header)
{
	return header->type >= KMPI_FRAME_OFFER ? KMPI_LONG_HEADER : KMPI_SHORT_HEADER;
}

/* The bytes that follow the header. */
static inline u32 kmpi_header_payload(const struct kmpi_header *header)
{
	return unlikely(header->flags & KMPI_FRAME_F_SPOILED) ? 0 : le32_to_cpu(header->size);
}

#endif
