/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the engine can be asked to do, and what it answers, wherever it runs. */
#ifndef KMPI_UAPI_OPS_H
#define KMPI_UAPI_OPS_H

#include <linux/types.h>

#define KMPI_MAX_RANKS (1 << 20)

#define KMPI_ENVELOPE_ANY_SOURCE (-1)
#define KMPI_ENVELOPE_ANY_TAG (~0ULL)
/* The wildcard tag does not match a tag with this bit. */
#define KMPI_ENVELOPE_PRIVATE_TAG (1ULL << 63)

struct kmpi_envelope {
	__u64 tag;
	__u32 comm;
	__s32 source;
};

enum kmpi_opcode {
	KMPI_OP_SEND,
	KMPI_OP_RECEIVE, /* `peer` is -1 exactly when any source will do */
	KMPI_OP_PROBE,
	KMPI_OP_RECEIVE_MESSAGE,
	KMPI_OP_DROP_COMM, /* forgets the unexpected messages of envelope.comm */
	KMPI_OP_CLOSE_PEER,
	KMPI_OP_FAIL_PEER, /* with -1, fails the receives for any source on envelope.comm */
	KMPI_OP_EXPOSE, /* offers the operation's contiguous buffer under window.key */
	KMPI_OP_CONCEAL,
	KMPI_OP_PUT,
	KMPI_OP_GET,
	KMPI_OP_ATOMIC,
	KMPI_OP_FLUSH,
	KMPI_OP_COUNT,
};

#define KMPI_OP_F_SYNC 0x01 /* send: complete only once matched */
#define KMPI_OP_F_NOWAIT 0x02 /* probe: -EAGAIN when there is no message */
#define KMPI_OP_F_TAKE 0x04 /* probe: set the message aside */
#define KMPI_OP_F_ABANDON 0x08 /* close: do not wait for sends to be matched */

/* The order of enum kmpi_atomic_op in kmpi.h. */
enum kmpi_op_atomic {
	KMPI_OP_ATOMIC_LOAD,
	KMPI_OP_ATOMIC_SWAP,
	KMPI_OP_ATOMIC_COMPARE_SWAP,
	KMPI_OP_ATOMIC_ADD,
	KMPI_OP_ATOMIC_AND,
	KMPI_OP_ATOMIC_OR,
	KMPI_OP_ATOMIC_XOR,
	KMPI_OP_ATOMIC_MIN,
	KMPI_OP_ATOMIC_MAX,
	KMPI_OP_ATOMIC_UNSIGNED_MIN,
	KMPI_OP_ATOMIC_UNSIGNED_MAX,
	KMPI_OP_ATOMIC_COUNT,
};

struct kmpi_op {
	__u8 code;
	__u8 flags;
	__u8 atomic;
	__u8 width;
	__s32 peer;
	union {
		struct kmpi_envelope envelope;
		__u64 message; /* from the result of a probe that took it */
		struct {
			__u64 key;
			__u64 offset;
			__u64 operand;
			__u64 compare;
		} window;
	};
};

/*
 * Errors: -EINVAL, -EMSGSIZE, -ECANCELED, -EAGAIN, -EFAULT, -ENOMEM, -ERANGE, -EHOSTUNREACH (the
 * peer failed or left), -EALREADY (the other engine won the claim).
 */
struct kmpi_result {
	__u64 tag; /* for an atomic, the old value */
	__u64 size;
	__s32 source;
	__s32 error;
	__u64 message;
};

/* What the engine tells the library, which makes every connection. */
enum kmpi_event_kind {
	KMPI_EVENT_LINK_DOWN, /* the link is fenced; its frames wait for another */
	KMPI_EVENT_WANT_BULK, /* fragments are flowing, and the peer has no link for them */
	KMPI_EVENT_PEER_GONE, /* all its links are closed; `error` is 0 after a goodbye */
	KMPI_EVENT_LINK_UP, /* only for a link that the module connects by itself */
};

struct kmpi_event {
	__u32 kind;
	__s32 peer;
	__u32 link;
	__s32 error;
};

/* A link that carries only fragments, so that envelopes never queue behind them. */
#define KMPI_LINK_F_BULK 0x1

struct kmpi_link_config {
	__s32 peer;
	/* The same at both ends. The low bit tells which end chose it; each end's ids increase. */
	__u32 id;
	__u32 flags;
	__u32 priority; /* of each kind, only the links of the highest priority are used */
};

#endif
