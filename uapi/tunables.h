/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Every tunable, declared once. A row yields the sysfs file, the module parameter, the
 * KMPI_<NAME> override for one job, and the manual's row.
 */
#ifndef KMPI_UAPI_TUNABLES_H
#define KMPI_UAPI_TUNABLES_H

#include <linux/types.h>

enum kmpi_tunable_scope {
	KMPI_SCOPE_JOB, /* a job may choose any value in range */
	KMPI_SCOPE_LIMIT, /* it protects the node: in the module, a job may only lower it */
};

#define KMPI_KIB(n) ((n) * 1024ULL)
#define KMPI_MIB(n) (KMPI_KIB(n) * 1024)

/* X(name, scope, lowest, highest, default, meaning) */
/* clang-format off */
#define KMPI_TUNABLES(X) \
	X(eager_limit, JOB, 0, KMPI_MIB(1), KMPI_KIB(64), \
	  "Bytes of a message that cross the network before it is matched") \
	X(min_fragment, JOB, KMPI_KIB(1), KMPI_MIB(4), KMPI_KIB(16), \
	  "Smallest fragment in bytes, used on slow rails") \
	X(max_fragment, JOB, KMPI_KIB(1), KMPI_MIB(4), KMPI_MIB(1), \
	  "Largest fragment in bytes") \
	X(splice_threshold, JOB, 1, KMPI_MIB(4096), KMPI_KIB(32), \
	  "Bytes from which the module sends a message from the application's pages") \
	X(free_list_initial, JOB, 0, 4096, 32, \
	  "Requests, envelopes and frames allocated at the start") \
	X(free_list_increment, JOB, 1, 4096, 32, \
	  "Entries by which a free list grows") \
	X(free_list_max, LIMIT, 1, 1 << 22, 1 << 16, \
	  "Frames in flight; further operations queue in order") \
	X(receive_budget, LIMIT, KMPI_MIB(16), KMPI_MIB(4096), KMPI_MIB(64), \
	  "Bytes of unexpected messages that peers get credit for") \
	X(send_budget, LIMIT, 0, KMPI_MIB(4096), KMPI_MIB(32), \
	  "Bytes of sends that are copied because the peer gave no credit") \
	X(max_envelopes, LIMIT, 1024, 1 << 30, 1 << 23, \
	  "Unexpected messages from one peer, past which that peer fails") \
	X(max_links, LIMIT, 1, 1 << 22, 1 << 16, \
	  "Links that the module holds for one rank") \
	X(user_contexts, LIMIT, 1, 1 << 16, 1024, \
	  "Ranks of one user that the module serves on a node") \
	X(user_memory_percent, LIMIT, 1, 100, 50, \
	  "Percent of the node's memory that the module may use for one user") \
	X(poll_us, JOB, 0, 10000000, 1000, \
	  "Microseconds that a wait spins before it sleeps") \
	X(peer_timeout, JOB, 1, 86400, 30, \
	  "Seconds without a link, after which a peer fails") \
	X(tcp_priority, JOB, 0, 100, 10, \
	  "Priority of TCP links; the highest that reaches a peer is used") \
	X(rdma_priority, JOB, 0, 100, 20, \
	  "Priority of RDMA links")
/* clang-format on */

#define KMPI_TUNABLE_FIELD(name, ...) __u64 name;

struct kmpi_tunables {
	KMPI_TUNABLES(KMPI_TUNABLE_FIELD)
};

#define KMPI_TUNABLE_COUNT (sizeof(struct kmpi_tunables) / sizeof(__u64))

#endif
