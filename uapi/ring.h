/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * /dev/kmpi: its rings and its ioctls.
 *
 * The ordering contract
 *
 * Positions count up for ever, modulo 2^32, and each has one writer. A producer fills an entry and
 * its inline bytes, and then stores the tail with release; the consumer loads the tail with acquire
 * before it reads them. A consumer finishes reading, and then stores the head with release; the
 * producer loads the head with acquire before it reuses the room.
 *
 * Only a doorbell consumes descriptors. The module also posts completions as packets arrive, and
 * sets `needs_doorbell` when it has work that only the owner's own thread can do.
 *
 * To sleep, store 1 in `wants_wakeup`, issue a full fence, check `completion_tail` and
 * `needs_doorbell`, and then poll the device. The module stores to one of those two, issues a full
 * fence, and checks `wants_wakeup`. So one side always sees the other's store.
 *
 * The owner can rewrite any of this memory at any moment. The module keeps its own positions
 * privately, reads each of the owner's words once, and checks a descriptor only after copying it.
 */
#ifndef KMPI_UAPI_RING_H
#define KMPI_UAPI_RING_H

#include <linux/ioctl.h>
#include <linux/types.h>

#include "uapi/ops.h"
#include "uapi/stats.h"
#include "uapi/tunables.h"

#define KMPI_DEVICE "/dev/kmpi"
#define KMPI_UAPI_VERSION 1

#define KMPI_DESCRIPTORS 512U
#define KMPI_COMPLETIONS 1024U
/* Inline payloads lie in these areas, each in one piece. */
#define KMPI_SEND_AREA (64U << 10)
#define KMPI_RECEIVE_AREA (128U << 10)
#define KMPI_MAX_INLINE_SEND 1024U
#define KMPI_MAX_INLINE_RECEIVE 8192U
#define KMPI_MAX_ID (1U << 27)

enum kmpi_descriptor_kind {
	/* Starts `op`, which gets one completion. No other operation in progress has its id. */
	KMPI_DESCRIPTOR_START,
	/* A standard send that gets no completion. `address` is an offset into the send area. */
	KMPI_DESCRIPTOR_SEND_INLINE,
	/* Asks that operation `id` be withdrawn, and does nothing if it has completed. */
	KMPI_DESCRIPTOR_CANCEL,
};

/* A receive or probe that is posted to the library's engine too: see kmpi_work.claim. */
#define KMPI_DESCRIPTOR_F_CLAIM 0x1

struct kmpi_descriptor {
	__u16 kind;
	__u16 flags;
	__u32 id; /* below KMPI_MAX_ID; memory grows with the ids in use, so keep them dense */
	struct kmpi_op op;
	__u64 address;
	__u64 size;
	__u64 layout; /* the address of a struct kmpi_layout, which is copied; or 0 */
	__u64 layout_bytes;
	__u64 claim_value;
	__u32 claim_chunk;
	__u32 claim_index;
};

enum kmpi_completion_kind {
	KMPI_COMPLETION_RESULT,
	KMPI_COMPLETION_EVENT,
};

struct kmpi_completion {
	__u32 kind;
	__u32 id;
	/* With a size, the buffer is untouched: its bytes wait at this position of the area. */
	__u32 inline_position;
	__u32 inline_size;
	union {
		struct kmpi_result result;
		struct kmpi_event event;
	};
};

/* Mapped at offset 0. Each group of words has a cache line to itself. */
struct kmpi_rings {
	/* The owner writes these. */
	__u32 descriptor_tail;
	__u32 completion_head;
	__u32 receive_area_head;
	__u32 padding0[29];
	__u32 wants_wakeup;
	__u32 padding1[31];

	/* The module writes these. */
	__u32 descriptor_head; /* inline bytes are consumed with their descriptor */
	__u32 held_sends; /* inline sends that await credit: add no more until this is 0 */
	__u32 padding2[30];
	__u32 completion_tail;
	__u32 needs_doorbell;
	__u32 padding3[30];

	struct kmpi_descriptor descriptors[KMPI_DESCRIPTORS];
	struct kmpi_completion completions[KMPI_COMPLETIONS];
	__u8 send_area[KMPI_SEND_AREA];
	__u8 receive_area[KMPI_RECEIVE_AREA];
};

/* Where a payload goes in an area of `area_size` whose next free position is `tail`. */
static inline __u32 kmpi_area_place(__u32 tail, __u32 size, __u32 area_size)
{
	__u32 position = (tail + 7) & ~7U;
	__u32 room = area_size - position % area_size;

	return size <= room ? position : position + room;
}

/* Claim words come in zeroed chunks, each twice the size of the last. Mapping one creates it. */
#define KMPI_CLAIM_CHUNKS 15U
#define KMPI_CLAIM_WORDS(chunk) (8192U << (chunk))
#define KMPI_CLAIM_OFFSET(chunk) (((chunk) + 1ULL) << 32)

struct kmpi_setup {
	__u32 ranks;
	__u32 wire_version;
	__u64 overridden; /* a bit for each tunable, in the table's order, that the job sets */
	struct kmpi_tunables tunables; /* on return, those in force */
};

struct kmpi_adoption {
	/* A connected TCP socket that nothing else refers to. Becomes -1 if the module closed it. */
	__s32 fd;
	__u32 reserved;
	struct kmpi_link_config config;
};

enum kmpi_provider_kind {
	KMPI_PROVIDER_RDMA,
	KMPI_PROVIDER_COUNT,
};

/* A request to a module that provides another kind of link. -ENODEV when it is not loaded. */
struct kmpi_provider_call {
	__u32 kind;
	__u32 command;
	__u64 argument;
};

#define KMPI_IOC_TYPE 0xB8
/* Returns KMPI_UAPI_VERSION. */
#define KMPI_IOC_VERSION _IO(KMPI_IOC_TYPE, 0x40)
/* Once, before all that follows. The calling process is the owner, and others get -EPERM. */
#define KMPI_IOC_SETUP _IOWR(KMPI_IOC_TYPE, 0x41, struct kmpi_setup)
/* Consumes descriptors and makes a bounded step of progress. Also an io_uring command. */
#define KMPI_IOC_DOORBELL _IO(KMPI_IOC_TYPE, 0x42)
#define KMPI_IOC_ADOPT _IOWR(KMPI_IOC_TYPE, 0x43, struct kmpi_adoption)
#define KMPI_IOC_STATS _IOR(KMPI_IOC_TYPE, 0x44, struct kmpi_stats)
#define KMPI_IOC_PROVIDER _IOW(KMPI_IOC_TYPE, 0x45, struct kmpi_provider_call)

#endif
