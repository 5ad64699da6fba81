/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Every counter, declared once. Each engine keeps a set, and the module sums them in sysfs. */
#ifndef KMPI_UAPI_STATS_H
#define KMPI_UAPI_STATS_H

#include <linux/types.h>

/* X(name, meaning) */
/* clang-format off */
#define KMPI_STATS(X) \
	X(messages_sent, "Messages sent") \
	X(messages_matched, "Messages matched with a receive") \
	X(messages_unexpected, "Messages that came before their receive") \
	X(messages_starved, "Messages announced without payload, for lack of credit") \
	X(match_acks, "Acks sent for matched long or synchronous messages") \
	X(link_acks, "Frames sent only to ack others") \
	X(fragments_sent, "Fragments sent") \
	X(entries_examined, "Hash entries examined by lookups") \
	X(bytes_copied, "Payload bytes that kmpi copied to send them over TCP") \
	X(bytes_spliced, "Payload bytes sent over TCP from the application's pages") \
	X(bytes_rdma, "Payload bytes sent over RDMA") \
	X(bytes_rdma_direct, "Of those, the bytes written straight between application pages") \
	X(doorbells, "Calls that drove the module") \
	X(transmissions, "Writes of one or more frames to the module's sockets") \
	X(frames_on_arrival, "Frames that the module handled as they arrived, with no call") \
	X(one_sided_served, "Puts, gets and atomics served for peers") \
	X(failovers, "Links that died") \
	X(frames_replayed, "Frames sent again after their link died") \
	X(protocol_errors, "Malformed frames") \
	X(peers_failed, "Peers given up")
/* clang-format on */

#define KMPI_STAT_FIELD(name, meaning) __u64 name;

struct kmpi_stats {
	KMPI_STATS(KMPI_STAT_FIELD)
};

#define KMPI_STAT_COUNT (sizeof(struct kmpi_stats) / sizeof(__u64))

#endif
