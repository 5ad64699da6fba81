// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The handshake's messages between two ends in one process.
 *
 * links: lib/boot/handshake.c lib/boot/card.c
 * libs: -lsodium
 */
#include "lib/boot/handshake.h"

#include <kselftest_harness.h>

static const u8 secret[32] = { 1 }, other_secret[32] = { 2 };

FIXTURE(call)
{
	struct kmpi_card cards[2];
	struct kmpi_handshake dialer, answerer;
	struct kmpi_greeting said[KMPI_STEP_COUNT];
};

FIXTURE_SETUP(call)
{
	kmpi_card_init(&self->cards[0], 3, 0, 7);
	kmpi_card_init(&self->cards[1], 1, 0, 7);
	self->dialer = (struct kmpi_handshake){ secret, &self->cards[0], .ranks = 4, .peer = 1 };
	self->answerer = (struct kmpi_handshake){ secret, &self->cards[1], .ranks = 4, .peer = -1 };
}

FIXTURE_TEARDOWN(call)
{
}

/* Writes the message of this step, and returns the end that is to read it. */
static struct kmpi_handshake *speak(FIXTURE_DATA(call) * self, int step)
{
	const struct kmpi_proposal proposal = { .link = cpu_to_le32(7) };

	kmpi_handshake_write(step % 2 ? &self->answerer : &self->dialer,
			     step >= KMPI_STEP_REQUEST ? &proposal : NULL, &self->said[step]);
	return step % 2 ? &self->dialer : &self->answerer;
}

static int pass(FIXTURE_DATA(call) * self, int step)
{
	return kmpi_handshake_read(speak(self, step), &self->said[step], sizeof(*self->said));
}

TEST_F(call, messages_may_come_a_byte_at_a_time)
{
	for (int step = 0; step < KMPI_STEP_COUNT; step++) {
		struct kmpi_handshake *reader = speak(self, step);

		for (size_t size = 0; size < sizeof(*self->said); size++)
			ASSERT_EQ(-EAGAIN, kmpi_handshake_read(reader, &self->said[step], size));
		ASSERT_EQ(0, kmpi_handshake_read(reader, &self->said[step], sizeof(*self->said)));
	}

	EXPECT_EQ(3, self->answerer.peer);
}

TEST_F(call, no_byte_can_be_changed)
{
	for (int step = 0; step < KMPI_STEP_COUNT; step++) {
		struct kmpi_handshake *reader = speak(self, step);

		for (size_t i = 0; i < sizeof(*self->said); i++) {
			struct kmpi_greeting changed = self->said[step];

			((u8 *)&changed)[i] ^= 1 << i % 8;
			ASSERT_GT(0, kmpi_handshake_read(reader, &changed, sizeof(changed)));
		}
		ASSERT_EQ(0, kmpi_handshake_read(reader, &self->said[step], sizeof(*self->said)));
	}
}

TEST_F(call, another_job_is_refused)
{
	self->dialer.secret = other_secret;

	EXPECT_EQ(-EACCES, pass(self, KMPI_STEP_HELLO));
}

TEST_F(call, call_for_another_rank_is_refused)
{
	self->dialer.peer = 2;

	EXPECT_EQ(-EACCES, pass(self, KMPI_STEP_HELLO));
}

TEST_F(call, rank_outside_the_job_is_refused)
{
	self->answerer.ranks = 3;

	EXPECT_EQ(-EACCES, pass(self, KMPI_STEP_HELLO));
}

TEST_F(call, recorded_call_cannot_be_played_again)
{
	struct kmpi_handshake fresh = self->answerer;
	struct kmpi_greeting challenge;

	for (int step = 0; step < KMPI_STEP_COUNT; step++)
		ASSERT_EQ(0, pass(self, step));

	ASSERT_EQ(0, kmpi_handshake_read(&fresh, &self->said[KMPI_STEP_HELLO], sizeof(challenge)));
	kmpi_handshake_write(&fresh, NULL, &challenge);

	EXPECT_EQ(-EACCES,
		  kmpi_handshake_read(&fresh, &self->said[KMPI_STEP_REQUEST], sizeof(challenge)));
}

TEST_F(call, other_version_shows_in_the_first_bytes)
{
	self->cards[0].head.version++;

	EXPECT_EQ(-EPROTONOSUPPORT, kmpi_handshake_read(speak(self, KMPI_STEP_HELLO), self->said,
							sizeof(struct kmpi_card_head)));
}

TEST_HARNESS_MAIN
