/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Tells a dead TCP link from a slow or stopped peer, whose kernel still answers.
 *
 * After a transport has sent anything, it checks the link every KMPI_LIVENESS_PERIOD_MS until the
 * check returns false. Idle links need no timer and no heartbeat: the library turns keepalive on
 * for every socket, and a failed keepalive is an ordinary socket error.
 */
#ifndef KMPI_ENGINE_LIVENESS_H
#define KMPI_ENGINE_LIVENESS_H

#include "link.h"

#define KMPI_LIVENESS_PERIOD_MS 50

struct kmpi_tcp_sample {
	u32 unacked_segments;
	u32 unsent_bytes;
	u32 window_bytes;
	u32 segment_bytes;
	u32 unanswered_probes;
	u32 since_ack_ms;
	u32 round_trip_us;
};

/* From the struct tcp_info of <linux/tcp.h>, which tcp_get_info() or TCP_INFO has filled. */
#define KMPI_TCP_SAMPLE(info)                                                        \
	((struct kmpi_tcp_sample){ (info)->tcpi_unacked, (info)->tcpi_notsent_bytes, \
				   (info)->tcpi_snd_wnd, (info)->tcpi_snd_mss,       \
				   (info)->tcpi_probes, (info)->tcpi_last_ack_recv,  \
				   (info)->tcpi_rtt })

/* One for each link. Starts out zeroed. */
struct kmpi_liveness {
	u64 waiting_since_ns;
	bool has_warned_siblings;
};

/*
 * Call with the engine held, and flush it afterwards. A dead link fails with -ETIMEDOUT. Returns
 * whether the socket still holds bytes, and so must be checked again.
 */
bool kmpi_liveness_check(struct kmpi_liveness *liveness, struct kmpi_link *link,
			 const struct kmpi_tcp_sample *sample, u64 now_ns);

#endif
