// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Fails each allocation, copy and pin of a short job in turn. An error or a retry must follow.
 *
 * test: on=debug
 * links: selftests/guest/support/ends.c
 */
#include "selftests/guest/support/fixture.h"

#define HOOKS "/sys/kernel/debug/kmpi/"
#define ROOM KMPI_KIB(160)

static const u64 sizes[] = { 8, 1000, 20000, ROOM };
static u8 *from, *to;

static bool connect_ends(void)
{
	pair.links_made = 0;
	pair.reconnects = true;
	if (end_try_open(a, 0, NULL))
		return false;
	if (!end_try_open(b, 1, NULL)) {
		/* With no link yet, the first poll makes one. */
		a->links_down = 1;
		return true;
	}
	end_close(a);
	return false;
}

/* An operation that never started has no other half to wait for. */
static void transfer(u32 id, u64 size, bool is_expected)
{
	int send_error;

	memset(to, 0, size);
	if (is_expected)
		end_receive(b, id, to, size);
	end_poll(b);
	end_send(a, id, from, size);
	for (int i = 0; i < 3; i++)
		pair_poll(&pair);
	if (!is_expected)
		end_receive(b, id, to, size);
	end_poll(b);
	if (b->operations[id].result.error == -ENOMEM)
		end_receive(b, id, to, size);
	send_error = pair_wait(&pair, a, id);
	if (send_error == -ENOMEM) {
		end_send(a, id, from, size);
		send_error = pair_wait(&pair, a, id);
	}
	CHECK(!send_error || send_error == -EFAULT);
	if (pair_wait(&pair, b, id))
		CHECK_EQ(b->operations[id].result.error, -EFAULT);
	else
		CHECK_OK(memcmp(from, to, size));
}

static void run_job(void)
{
	if (!connect_ends())
		return;
	end_send_inline(a, 4000, 0, "early", 6);
	for (u32 i = 0; i < 2 * ARRAY_SIZE(sizes); i++)
		transfer(100 * i, sizes[i / 2], i % 2);
	end_receive(b, 4000, to, 6);
	if (!pair_wait(&pair, b, 4000))
		CHECK_STR((char *)to, "early");
	pair_close(&pair);
}

/* Returns how many steps the job has. */
static int fail_each(const char *hook)
{
	u64 memory_bytes = read_number(SYSFS "stats/memory_bytes"), pins = pinned_pages();

	from = map_bytes(ROOM, 1);
	to = map_bytes(ROOM, 0);
	for (int step = 1;; step++) {
		char text[16];
		u64 unreached;

		snprintf(text, sizeof(text), "%d", step);
		write_text(hook, text);
		run_job();
		unreached = read_number(hook);
		write_text(hook, "0");
		CHECK_EQ(read_number(SYSFS "stats/memory_bytes"), memory_bytes);
		CHECK_EQ(pinned_pages(), pins);
		if (unreached) {
			printf("# %s: %d steps failed in turn\n", hook, step - 1);
			return step - 1;
		}
	}
}

TEST(each_allocation_may_fail)
{
	EXPECT_GT(fail_each(HOOKS "fail_alloc"), 20);
}

TEST(each_copy_may_fail)
{
	EXPECT_GT(fail_each(HOOKS "fail_copy"), 10);
}

TEST(each_pin_may_fail)
{
	EXPECT_GT(fail_each(HOOKS "fail_pin"), 2);
}

TEST_HARNESS_MAIN
