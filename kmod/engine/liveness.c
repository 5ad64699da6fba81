// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The rule by which both TCP links suspect a connection. Suspicion only starts a failover. */
#include "liveness.h"

/*
 * Long enough for TCP to repair one lost packet. Short enough that an idle sibling, whose time
 * starts only with the warning, also fails over within a second.
 */
#define DEAD_AFTER_NS (400 * NSEC_PER_MSEC)
#define ROUND_TRIPS_ALLOWED 3
/* Just over TCP's delay of an ack. */
#define WARN_AFTER_NS (45 * NSEC_PER_MSEC)
/* A live peer may ignore a probe, since Linux answers at most two a second. */
#define PROBES_ALLOWED 3

/* Unsent bytes that fit the window mean that the local stack cannot send: the route is gone. */
static bool expects_ack(const struct kmpi_tcp_sample *sample)
{
	if (!sample->window_bytes)
		return false;
	return sample->unacked_segments ||
	       (sample->unsent_bytes &&
		sample->window_bytes >= min(sample->unsent_bytes, sample->segment_bytes));
}

void kmpi_link_warn_siblings(struct kmpi_link *link)
{
	kmpi_list_for_each(entry, &link->peer->links) {
		struct kmpi_link *sibling = container_of(entry, struct kmpi_link, list);

		if (sibling != link && !sibling->error)
			kmpi_link_ping(sibling);
	}
}

static u64 measure_silence_ns(struct kmpi_liveness *liveness, const struct kmpi_tcp_sample *sample,
			      u64 now_ns)
{
	if (!expects_ack(sample)) {
		liveness->waiting_since_ns = 0;
		return 0;
	}
	if (!liveness->waiting_since_ns)
		liveness->waiting_since_ns = now_ns;
	return min_t(u64, now_ns - liveness->waiting_since_ns,
		     (u64)sample->since_ack_ms * NSEC_PER_MSEC);
}

bool kmpi_liveness_check(struct kmpi_liveness *liveness, struct kmpi_link *link,
			 const struct kmpi_tcp_sample *sample, u64 now_ns)
{
	u64 round_trip_ns = (u64)sample->round_trip_us * NSEC_PER_USEC;
	u64 silence_ns = measure_silence_ns(liveness, sample, now_ns);
	bool is_suspect = silence_ns > WARN_AFTER_NS + round_trip_ns;

	if (link->error)
		return false;
	if (silence_ns >= DEAD_AFTER_NS + ROUND_TRIPS_ALLOWED * round_trip_ns ||
	    sample->unanswered_probes > PROBES_ALLOWED) {
		kmpi_link_fail(link, -ETIMEDOUT);
		return false;
	}
	if (is_suspect && !liveness->has_warned_siblings)
		kmpi_link_warn_siblings(link);
	liveness->has_warned_siblings = is_suspect;
	return sample->unacked_segments || sample->unsent_bytes;
}
