// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Sharing fragments among rails by their measured speed: the bytes that a rail has had acked, over
 * the time for which it had any in flight. A rail is trusted with at most twice those bytes, so
 * one that looks fast at first, such as a shaper's burst makes it, cannot hold up a message.
 */
#include "internal.h"

/* The sample is halved when it spans this long. */
#define SAMPLE_NS (200 * NSEC_PER_MSEC)
/* A rail that was idle for this long is measured anew, or one bad moment would shut it out. */
#define STALE_NS (250 * NSEC_PER_MSEC)
#define FRAGMENTS_PER_SECOND 128
#define FIRST_RATE KMPI_MIB(1)
#define FARTHEST_BYTES (1ULL << 40)

static bool is_striped(const struct kmpi_link *link)
{
	return link->peer->bulk_links > 1 && link->config.flags & KMPI_LINK_F_BULK &&
	       link->config.priority == link->peer->bulk_priority;
}

static u64 rate_of(const struct kmpi_link *link)
{
	return link->rate ? link->rate : FIRST_RATE;
}

static u64 time_us(u64 bytes, u64 rate)
{
	return div64_u64(min_t(u64, bytes, FARTHEST_BYTES) * 1000000, rate);
}

/* It would finish after all rails together could finish everything, and after some other rail. */
static bool would_be_late(const struct kmpi_link *link, u32 size)
{
	u64 own_us = time_us(link->bytes_in_flight + size, rate_of(link));
	u64 bytes = link->peer->stream_bytes, rate = 0;
	bool other_is_sooner = false;

	kmpi_list_for_each(entry, &link->peer->links) {
		const struct kmpi_link *rail = container_of(entry, struct kmpi_link, list);

		if (!is_striped(rail))
			continue;
		bytes += rail->bytes_in_flight;
		rate += rate_of(rail);
		other_is_sooner |= time_us(rail->bytes_in_flight + size, rate_of(rail)) < own_us;
	}
	return other_is_sooner && own_us > time_us(bytes, rate);
}

static bool is_stale(const struct kmpi_link *link)
{
	return !link->bytes_in_flight && kmpi_clock_ns() - link->sample_start_ns > STALE_NS;
}

void kmpi_stripe_try_idle_rails(struct kmpi_peer *peer)
{
	kmpi_list_for_each(entry, &peer->links) {
		struct kmpi_link *link = container_of(entry, struct kmpi_link, list);

		if (is_striped(link) && !link->error && is_stale(link))
			link->ops->transmit(link);
	}
}

u32 kmpi_stripe_size(const struct kmpi_link *link)
{
	const struct kmpi_tunables *tunables = &link->peer->engine->tunables;
	u64 least = min_t(u64, tunables->min_fragment, tunables->max_fragment);
	u64 size = min_t(u64, link->rate / FRAGMENTS_PER_SECOND, link->sample_bytes);

	if (!is_striped(link))
		return tunables->max_fragment;
	if (is_stale(link))
		return least;
	if (link->bytes_in_flight > 2 * link->sample_bytes)
		return 0;
	size = min_t(u64, size, link->peer->stream_bytes / link->peer->bulk_links);
	size = min_t(u64, max_t(u64, size, least), tunables->max_fragment);
	return would_be_late(link, size) ? 0 : size;
}

void kmpi_stripe_sent(struct kmpi_link *link, u32 bytes)
{
	if (is_stale(link)) {
		link->sample_ns = 0;
		link->sample_bytes = 0;
	}
	if (!link->bytes_in_flight)
		link->sample_start_ns = kmpi_clock_ns();
	link->bytes_in_flight += bytes;
}

void kmpi_stripe_acked(struct kmpi_link *link, u32 bytes)
{
	u64 now = kmpi_clock_ns();

	link->bytes_in_flight -= bytes;
	link->sample_ns += now - link->sample_start_ns;
	link->sample_bytes += bytes;
	link->sample_start_ns = now;
	link->rate = div64_u64(min_t(u64, link->sample_bytes, FARTHEST_BYTES) * 1000000,
			       div64_u64(link->sample_ns, NSEC_PER_USEC) + 1);
	if (link->sample_ns >= SAMPLE_NS && link->sample_bytes >= link->bytes_in_flight) {
		link->sample_ns /= 2;
		link->sample_bytes /= 2;
	}
	if (is_striped(link) && !kmpi_list_is_empty(&link->peer->streams))
		kmpi_peer_touch(link->peer);
}
