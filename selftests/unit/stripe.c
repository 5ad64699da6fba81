// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Striping over two made-up rails, on a fake clock.
 *
 * links: kmod/engine/stripe.c
 * libs: -Wl,--wrap=clock_gettime
 */
#include "kmod/engine/internal.h"

/* After the platform, whose ARRAY_SIZE it would otherwise clash with. */
#include <kselftest_harness.h>

#define RAILS 2
#define QUEUE 4096
#define MBIT (1000000 / 8)
#define MESSAGE_BYTES KMPI_MIB(1)

struct rail {
	struct kmpi_link link;
	u64 bytes_per_s, delay_ns;
	u64 burst_bytes; /* that pass at once */
	u64 free_ns, carried;
	u32 head, tail;
	struct {
		u64 acked_ns;
		u32 bytes;
	} queue[QUEUE];
};

static u64 now_ns = NSEC_PER_SEC;
static struct kmpi_engine engine;
static struct kmpi_peer peer;
static struct rail rails[RAILS];

int __wrap_clock_gettime(clockid_t clock, struct timespec *time);
int __wrap_clock_gettime(clockid_t clock, struct timespec *time)
{
	*time = (struct timespec){ now_ns / NSEC_PER_SEC, now_ns % NSEC_PER_SEC };
	return 0;
}

static void fill(struct kmpi_link *link)
{
	struct rail *rail = container_of(link, struct rail, link);
	u64 size;

	while ((size = min_t(u64, kmpi_stripe_size(&rail->link), peer.stream_bytes))) {
		u64 free_bytes = min(size, rail->burst_bytes);

		rail->burst_bytes -= free_bytes;
		rail->free_ns = max(rail->free_ns, now_ns) +
				(size - free_bytes) * NSEC_PER_SEC / rail->bytes_per_s;
		rail->queue[rail->tail % QUEUE].acked_ns = rail->free_ns + rail->delay_ns;
		rail->queue[rail->tail++ % QUEUE].bytes = size;
		rail->carried += size;
		peer.stream_bytes -= size;
		kmpi_stripe_sent(&rail->link, size);
	}
}

static const struct kmpi_link_ops rail_ops = { .transmit = fill };

static void lay_rails(u64 first_mbit, u64 second_mbit, u64 delay_ns)
{
	engine.tunables.min_fragment = KMPI_KIB(16);
	engine.tunables.max_fragment = KMPI_KIB(512);
	peer = (struct kmpi_peer){ .engine = &engine, .bulk_links = RAILS };
	kmpi_list_init(&peer.links);
	kmpi_list_init(&peer.streams);
	for (int i = 0; i < RAILS; i++) {
		rails[i] =
			(struct rail){ .link = { .peer = &peer, .config.flags = KMPI_LINK_F_BULK },
				       .bytes_per_s = (i ? second_mbit : first_mbit) * MBIT,
				       .delay_ns = delay_ns };
		rails[i].link.ops = &rail_ops;
		kmpi_list_append(&peer.links, &rails[i].link.list);
	}
}

static u64 next_ack_ns(const struct rail *rail)
{
	return rail->head == rail->tail ? U64_MAX : rail->queue[rail->head % QUEUE].acked_ns;
}

/* Sends messages one after another. Returns Mbit/s, or 0 if no rail would take the next bytes. */
static u64 carry(int messages, u64 bytes)
{
	u64 start_ns = now_ns;

	for (int i = 0; i < messages; i++) {
		for (peer.stream_bytes = bytes;;) {
			struct rail *rail;

			kmpi_stripe_try_idle_rails(&peer);
			fill(&rails[0].link);
			fill(&rails[1].link);
			rail = &rails[next_ack_ns(&rails[1]) < next_ack_ns(&rails[0])];
			if (rail->head == rail->tail)
				break;
			now_ns = next_ack_ns(rail);
			kmpi_stripe_acked(&rail->link, rail->queue[rail->head++ % QUEUE].bytes);
		}
		if (peer.stream_bytes)
			return 0;
	}
	return messages * bytes * NSEC_PER_USEC * 8 / (now_ns - start_ns);
}

TEST(any_two_rails_give_their_sum)
{
	static const u64 mbits[] = { 10, 40, 1000, 10000, 100000 };

	for (size_t i = 0; i < ARRAY_SIZE(mbits) * ARRAY_SIZE(mbits); i++) {
		u64 first = mbits[i / ARRAY_SIZE(mbits)], second = mbits[i % ARRAY_SIZE(mbits)];

		lay_rails(first, second, 5 * NSEC_PER_USEC);
		carry(1, 16 * MESSAGE_BYTES);

		EXPECT_GE(carry(2000, 4 * MESSAGE_BYTES), (first + second) * 9 / 10)
		TH_LOG("rails of %d and %d Mbit/s", (int)first, (int)second);
	}
}

TEST(distant_rails_are_filled)
{
	lay_rails(1000, 1000, 150 * NSEC_PER_MSEC);

	EXPECT_GE(carry(1, 8192 * MESSAGE_BYTES), 1800);
}

TEST(burst_of_a_slow_rail_costs_one_message_little)
{
	lay_rails(10, 40, 50 * NSEC_PER_USEC);
	rails[0].burst_bytes = KMPI_KIB(32);

	EXPECT_GE(carry(1, MESSAGE_BYTES), 35);
	EXPECT_GE(carry(1, MESSAGE_BYTES), 45);
}

TEST(rail_that_was_slow_once_is_used_again)
{
	lay_rails(1, 1000, 50 * NSEC_PER_USEC);
	carry(10, MESSAGE_BYTES);
	rails[0].bytes_per_s = rails[1].bytes_per_s;
	carry(100, MESSAGE_BYTES);

	EXPECT_GE(carry(100, MESSAGE_BYTES), 1800);
}

TEST(rail_that_returns_beside_a_fast_one_gets_its_share)
{
	for (u64 mbits = 1000; mbits <= 100000; mbits *= 10) {
		lay_rails(mbits, mbits, 5 * NSEC_PER_USEC);
		carry(500, MESSAGE_BYTES);
		rails[1].link.rate = 0;
		rails[1].link.sample_start_ns = 0;
		carry(500, MESSAGE_BYTES);

		EXPECT_GE(carry(500, MESSAGE_BYTES), mbits * 17 / 10);
	}
}

TEST_HARNESS_MAIN
