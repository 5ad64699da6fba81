/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What crosses an RDMA connection, around the engine's frames. docs/rdma.md tells how it is used. */
#ifndef KMPI_RDMA_WIRE_H
#define KMPI_RDMA_WIRE_H

#include <linux/sizes.h>
#include <linux/types.h>

#include "uapi/rdma.h"

#define KMPI_RDMA_PACKET_BYTES SZ_16K
/* The receives that an end keeps posted. It starts with the fewest, which need no announcing. */
#define KMPI_RDMA_MIN_CREDITS 4U
#define KMPI_RDMA_MAX_CREDITS 32U
/* The fragments that an end may have announced and not yet sent. */
#define KMPI_RDMA_TRANSFERS 4U

/* The private data of a request to connect, and of its answer. */
struct kmpi_rdma_hello {
	char magic[7];
	u8 version;
	u8 token[KMPI_RDMA_TOKEN_BYTES];
};

enum kmpi_rdma_packet_kind {
	KMPI_RDMA_STREAM, /* the next bytes of whole frames, if any */
	KMPI_RDMA_ANNOUNCE, /* the header of a long fragment */
	KMPI_RDMA_GRANT, /* where the first bytes of the next announced fragment may be written */
	KMPI_RDMA_PAYLOAD, /* what was not written of the oldest granted fragment, or part of that */
};

#define KMPI_RDMA_F_HUNGRY 0x01 /* the sender is running out of credits */

struct kmpi_rdma_head {
	u8 kind;
	u8 flags;
	__le16 credits; /* receives posted since the last packet */
	__le32 written; /* in a fragment's first payload packet */
	__le32 number; /* of packets sent before it, modulo 2^32 */
	__le32 size; /* of the body */
};

struct kmpi_rdma_grant {
	__le64 address;
	__le32 key;
	__le32 size; /* 0 when the buffer cannot be registered */
};

#define KMPI_RDMA_BODY_BYTES (KMPI_RDMA_PACKET_BYTES - (u32)sizeof(struct kmpi_rdma_head))

#endif
