// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * One-sided operations, and the bounds of a window.
 *
 * links: kmod/engine/[a-z]*.c lib/core/app_copy.c selftests/unit/engine/[a-z]*.c
 * libs: -Wl,--wrap=clock_gettime,--wrap=kmpi_layout_pack,--wrap=kmpi_layout_unpack
 */
#include "engine/fixture.h"

#define KEY 5

static struct call *expose(void *memory, u64 size)
{
	return call_start(b, (struct kmpi_op){ KMPI_OP_EXPOSE, .window.key = KEY },
			  (struct call_options){ size, .window = memory });
}

static struct call *reach(u8 code, u64 key, u64 offset, u64 size)
{
	return call_start(a, (struct kmpi_op){ code, .peer = 1, .window = { key, offset } },
			  (struct call_options){ size, .pattern = code == KMPI_OP_PUT });
}

TEST_F(engine, get_sees_the_put_before_it)
{
	static u8 memory[KMPI_MIB(1)];
	struct call *flushed, *got;

	expose(memory, sizeof(memory));

	reach(KMPI_OP_PUT, KEY, 1, sizeof(memory) - 1);
	flushed = reach(KMPI_OP_FLUSH, 0, 0, 0);
	got = reach(KMPI_OP_GET, KEY, 1, sizeof(memory) - 1);
	rig_settle();

	CHECK_DONE(flushed, 0);
	CHECK_RECEIVED(got, 1, sizeof(memory) - 1);
	CHECK_EQ(memory[0], 0);
}

TEST_F(engine, nothing_reaches_outside_a_window)
{
	static const struct {
		u64 key, offset, size;
	} ranges[] = { { KEY + 1, 0, 1 }, { KEY, 64, 1 },	   { KEY, 1, 64 },
		       { KEY, 65, 1 },	  { KEY, U64_MAX - 1, 1 }, { KEY, U64_MAX, 2 } };
	static u8 memory[64], zeros[64];

	expose(memory, sizeof(memory));
	for (size_t i = 0; i < ARRAY_SIZE(ranges); i++) {
		struct call *put =
			reach(KMPI_OP_PUT, ranges[i].key, ranges[i].offset, ranges[i].size);
		struct call *flushed = reach(KMPI_OP_FLUSH, 0, 0, 0);
		struct call *got =
			reach(KMPI_OP_GET, ranges[i].key, ranges[i].offset, ranges[i].size);

		rig_settle();

		CHECK_DONE(flushed, put->result.error ? 0 : -ERANGE);
		CHECK_DONE(got, -ERANGE);
		CHECK(!memcmp(memory, zeros, sizeof(memory)));
	}
}

TEST_F(engine, atomic_needs_an_aligned_word_inside_the_window)
{
	static const u64 offsets[] = { 4, 8, 16, U64_MAX - 7 };
	static u64 memory[2];

	expose(memory, 12);
	for (size_t i = 0; i < ARRAY_SIZE(offsets); i++) {
		struct call *call =
			start(a, (struct kmpi_op){ KMPI_OP_ATOMIC, 0, KMPI_OP_ATOMIC_SWAP, 8, 1,
						   .window = { KEY, offsets[i], U64_MAX } });

		rig_settle();

		CHECK_DONE(call, -ERANGE);
		CHECK(!memory[0] && !memory[1]);
	}
}

TEST_F(engine, atomics_return_the_old_value_and_leave_the_new)
{
	static const struct {
		u8 atomic;
		u32 compare, left;
	} cases[] = {
		{ KMPI_OP_ATOMIC_LOAD, 0, 6 },	       { KMPI_OP_ATOMIC_SWAP, 0, -3U },
		{ KMPI_OP_ATOMIC_COMPARE_SWAP, 5, 6 }, { KMPI_OP_ATOMIC_COMPARE_SWAP, 6, -3U },
		{ KMPI_OP_ATOMIC_ADD, 0, 3 },	       { KMPI_OP_ATOMIC_AND, 0, 4 },
		{ KMPI_OP_ATOMIC_OR, 0, -1U },	       { KMPI_OP_ATOMIC_XOR, 0, -5U },
		{ KMPI_OP_ATOMIC_MIN, 0, -3U },	       { KMPI_OP_ATOMIC_MAX, 0, 6 },
		{ KMPI_OP_ATOMIC_UNSIGNED_MIN, 0, 6 }, { KMPI_OP_ATOMIC_UNSIGNED_MAX, 0, -3U },
	};
	static u32 words[2];

	expose(words, sizeof(words));
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct call *call =
			start(a, (struct kmpi_op){ KMPI_OP_ATOMIC, 0, cases[i].atomic, 4, 1,
						   .window = { KEY, 0, -3ULL, cases[i].compare } });

		words[0] = 6;
		rig_settle();

		CHECK_DONE(call, 0);
		CHECK_EQ(call->result.tag, 6);
		CHECK_EQ(words[0], cases[i].left);
		CHECK_EQ(words[1], 0);
	}
}

TEST_F(engine, conceal_waits_for_a_get_in_progress_and_admits_no_other)
{
	static u8 memory[LONG];
	struct call *early, *late, *concealed;

	expose(memory, sizeof(memory));
	early = reach(KMPI_OP_GET, KEY, 0, LONG);
	while (!b->engine.stats.one_sided_served)
		CHECK(rig_step());
	concealed = start(b, (struct kmpi_op){ KMPI_OP_CONCEAL, .window.key = KEY });
	late = reach(KMPI_OP_GET, KEY, 0, 1);
	CHECK_PENDING(concealed);

	rig_settle();
	CHECK_DONE(concealed, 0);
	CHECK_DONE(early, 0);
	CHECK_DONE(late, -ERANGE);
}

TEST_F(engine, key_in_use_and_range_that_wraps_are_refused)
{
	static u8 memory[8];

	CHECK_EQ(expose(memory, U64_MAX)->result.error, -EINVAL);
	CHECK_OK(expose(memory, sizeof(memory))->result.error);
	CHECK_EQ(expose(memory, sizeof(memory))->result.error, -EINVAL);
}

TEST_HARNESS_MAIN
