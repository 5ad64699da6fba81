/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Looking into running jobs. A rank's state is an array of records, which the module gives over
 * generic netlink and the library over a Unix socket. A reader skips kinds that it does not know.
 */
#ifndef KMPI_UAPI_NETLINK_H
#define KMPI_UAPI_NETLINK_H

#include "uapi/ops.h"

#define KMPI_GENL_NAME "kmpi"
#define KMPI_INSPECT_VERSION 1

enum kmpi_genl_command {
	KMPI_CMD_UNSPEC,
	/*
	 * A dump of the caller's contexts in its network namespace, or with CAP_SYS_ADMIN of all
	 * there. A context takes several messages, between which it runs on.
	 */
	KMPI_CMD_DESCRIBE,
};

enum kmpi_genl_attribute {
	KMPI_A_UNSPEC,
	KMPI_A_PID, /* u32 */
	KMPI_A_UID, /* u32 */
	KMPI_A_RECORDS, /* struct kmpi_record[]; absent if the context stayed busy */
	KMPI_A_COUNT,
};

/*
 * A rank listens on a stream socket whose abstract name is this and UID-JOB-RANK-RANDOM, where JOB
 * and RANDOM are in hex. It sends its own user, and root, one byte and a memfd of records.
 */
#define KMPI_INSPECT_SOCKET "kmpi-inspect-"

/* Of each queue, only this many of the oldest entries are described. */
#define KMPI_INSPECT_OLDEST 8

enum kmpi_record_kind {
	KMPI_RECORD_RANK = 1, /* the library's first record */
	KMPI_RECORD_WAIT, /* `message`: an operation that the application is blocked on */
	KMPI_RECORD_WAIT_FOR_PEER, /* the application is blocked on `peer`, but not on a message */
	KMPI_RECORD_QUEUES,
	KMPI_RECORD_POSTED, /* `message` */
	KMPI_RECORD_UNEXPECTED, /* `message` */
	KMPI_RECORD_SEND, /* `message`: one that no receive has matched */
	KMPI_RECORD_COUNTER,
	KMPI_RECORD_PEER, /* `connection` */
	KMPI_RECORD_LINK, /* `link`, of the peer before it */
	KMPI_RECORD_RAIL, /* `rail`: from the library, for a link of either engine */
};

#define KMPI_RECORD_F_MODULE 0x01 /* rank: the module serves its remote peers */
#define KMPI_RECORD_F_WAITING 0x02 /* rank */
#define KMPI_RECORD_F_SEND 0x04 /* wait */
#define KMPI_RECORD_F_GONE 0x08 /* peer */
#define KMPI_RECORD_F_SHM 0x10 /* link */
#define KMPI_RECORD_F_RDMA 0x20 /* link */
#define KMPI_RECORD_F_BULK 0x40 /* link */
#define KMPI_RECORD_F_LEAVING 0x80 /* rank: it waits for the others to finalize */

struct kmpi_record {
	__u16 kind;
	__u16 flags;
	__s32 peer; /* a rank in the job; -1 for any */
	union {
		struct {
			__u32 version;
			__u32 size;
			__u64 waiting_ms;
		} rank;
		struct {
			struct kmpi_envelope envelope;
			__u64 size;
		} message;
		struct {
			__u64 posted, unexpected, sends;
		} queues;
		struct {
			__u64 index; /* in KMPI_STATS */
			__u64 value;
		} counter;
		struct {
			__s32 error;
			__u32 failovers;
		} connection;
		struct {
			__u64 id, bytes_sent, bytes_received, bytes_per_second;
		} link;
		struct {
			__u64 link;
			char interface[16]; /* this node's */
		} rail;
		__u64 words[4];
	};
};

#endif
