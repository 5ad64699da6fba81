// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The dead-link rule, on made-up samples and a fake clock.
 *
 * links: kmod/engine/liveness.c
 */
#include "kmod/engine/liveness.h"

#include <kselftest_harness.h>

#define NEVER (-1)

void kmpi_link_fail(struct kmpi_link *link, int error)
{
	link->error = error;
}

void kmpi_link_ping(struct kmpi_link *link)
{
	link->wants_ack = true;
}

FIXTURE(rule)
{
	struct kmpi_peer peer;
	struct kmpi_link link, sibling;
	struct kmpi_liveness liveness;
	struct kmpi_tcp_sample sample;
};

FIXTURE_SETUP(rule)
{
	kmpi_list_init(&self->peer.links);
	kmpi_list_append(&self->peer.links, &self->link.list);
	kmpi_list_append(&self->peer.links, &self->sibling.list);
	self->link.peer = &self->peer;
	self->sample = (struct kmpi_tcp_sample){ .window_bytes = 65536, .segment_bytes = 1448 };
}

FIXTURE_TEARDOWN(rule)
{
}

/* Milliseconds from the first check to the link's death, watched for two minutes. */
static int time_of_death(FIXTURE_DATA(rule) * self, bool acks_come)
{
	for (int ms = 0; ms < 120000; ms += KMPI_LIVENESS_PERIOD_MS) {
		self->sample.since_ack_ms = acks_come ? 10 : 60000 + ms;
		kmpi_liveness_check(&self->liveness, &self->link, &self->sample,
				    NSEC_PER_SEC + ms * NSEC_PER_MSEC);
		if (self->link.error)
			return ms;
	}
	return NEVER;
}

TEST_F(rule, idle_link_needs_no_more_checks)
{
	EXPECT_FALSE(kmpi_liveness_check(&self->liveness, &self->link, &self->sample, 1));
	EXPECT_EQ(NEVER, time_of_death(self, false));
}

TEST_F(rule, silence_counts_from_the_send_and_warns_siblings)
{
	self->sample.unacked_segments = 1;

	EXPECT_EQ(400, time_of_death(self, false));
	EXPECT_EQ(-ETIMEDOUT, self->link.error);
	EXPECT_TRUE(self->sibling.wants_ack);
}

TEST_F(rule, long_round_trips_get_more_time)
{
	self->sample.unacked_segments = 1;
	self->sample.round_trip_us = 300000;

	EXPECT_EQ(1300, time_of_death(self, false));
}

TEST_F(rule, slow_link_lives)
{
	self->sample.unacked_segments = 100;

	EXPECT_EQ(NEVER, time_of_death(self, true));
	EXPECT_FALSE(self->sibling.wants_ack);
}

TEST_F(rule, lost_route_is_death)
{
	self->sample.unsent_bytes = 40;

	EXPECT_EQ(400, time_of_death(self, false));
}

TEST_F(rule, stopped_peer_lives)
{
	self->sample.unsent_bytes = 1 << 20;
	self->sample.window_bytes = 0;
	self->sample.unanswered_probes = 1;

	EXPECT_EQ(NEVER, time_of_death(self, false));
}

TEST_F(rule, closed_window_dies_by_its_probes)
{
	self->sample.unsent_bytes = 1 << 20;
	self->sample.window_bytes = 0;
	self->sample.unanswered_probes = 4;

	EXPECT_EQ(0, time_of_death(self, false));
}

TEST_HARNESS_MAIN
