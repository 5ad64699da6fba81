// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Layouts: validation, and the builder and walker against a list of every byte's offset.
 *
 * links: kmod/engine/layout.c kmod/engine/layout_validate.c lib/core/app_copy.c
 * links: lib/mpi/datatype/builder.c
 */
#include "kmod/engine/layout.h"
#include "lib/mpi/datatype/builder.h"

#include <kselftest_harness.h>

#define MOST_BYTES 6000
#define REACH (1 << 20)

/* A layout, and what it must mean. */
struct model {
	struct kmpi_layout *layout;
	s64 extent;
	u64 size;
	s64 offsets[MOST_BYTES];
};

static u8 memory[2 * REACH];

static s64 between(s64 low, s64 high)
{
	return low + random() % (high - low + 1);
}

static s64 offset_of(const struct model *model, u64 byte)
{
	return (s64)(byte / model->size) * model->extent + model->offsets[byte % model->size];
}

static void add_run(struct kmpi_builder *builder, struct model *model, s64 offset, s64 size)
{
	if (model->size + size > MOST_BYTES)
		return;
	kmpi_builder_add_run(builder, offset, size);
	for (s64 i = 0; i < size; i++)
		model->offsets[model->size++] = offset + i;
}

static void add_copies(struct kmpi_builder *builder, struct model *model, const struct model *part)
{
	s64 count = min(between(1, random() % 2 ? 3 : 40),
			(s64)((MOST_BYTES - model->size) / part->size));
	s64 stride = random() % 3 ? between(-60, 60) : (s64)min(part->size, 60ULL);
	s64 offset = random() % 2 ? between(-100, 100) : 0;

	kmpi_builder_add(builder, part->layout, offset, count, stride);
	for (s64 copy = 0; copy < count; copy++) {
		for (u64 i = 0; i < part->size; i++)
			model->offsets[model->size++] = offset + copy * stride + part->offsets[i];
	}
}

static void add_runs(struct kmpi_builder *builder, struct model *model)
{
	static const s64 sizes[] = { 1, 2, 3, 4, 7, 8, 12, 16, 24, 32, 50, 100, 200 };
	s64 size = sizes[random() % ARRAY_SIZE(sizes)];
	bool is_even = random() % 2, is_equal = random() % 2;

	for (s64 count = random() % 2 ? 1 : between(1, 30), i = 0; i < count; i++)
		add_run(builder, model, is_even ? 2 * i * size : between(-300, 300),
			is_equal ? size : between(1, 40));
}

static void free_model(struct model *model)
{
	free(model->layout);
	free(model);
}

static struct model *random_model(int depth)
{
	struct model *model = calloc(1, sizeof(*model));
	struct model *parts[2] = { NULL };
	struct kmpi_builder builder = {};

	for (int i = 0; depth && i < 2; i++)
		parts[i] = random_model((int)between(i ? 0 : depth - 1, depth - 1));
	for (s64 entries = random() % 2 ? 1 : between(1, 5); entries; entries--) {
		if (depth && random() % 4)
			add_copies(&builder, model, parts[random() % 4 == 0]);
		else
			add_runs(&builder, model);
	}
	model->extent = between(-500, 500);
	kmpi_builder_finish(&builder, model->extent, &model->layout);
	for (int i = 0; depth && i < 2; i++)
		free_model(parts[i]);
	return model;
}

static bool packs_right(const struct model *model, u64 from, u64 size)
{
	u8 *packed = malloc(size);
	bool is_right =
		!kmpi_layout_pack(model->layout, (uintptr_t)&memory[REACH], from, packed, size);

	for (u64 i = 0; i < size; i++)
		is_right &= packed[i] == memory[REACH + offset_of(model, from + i)];
	free(packed);
	return is_right;
}

static bool unpacks_right(const struct model *model, u64 from, u64 size)
{
	const struct kmpi_shape *root = kmpi_layout_root(model->layout);
	s64 margin = 8 * llabs(model->extent);
	s64 low = root->low - margin;
	size_t span = root->high + margin - low;
	u8 *found = calloc(span, 1), *expected = calloc(span, 1);
	bool is_right =
		!kmpi_layout_unpack(model->layout, (uintptr_t)found - low, from, memory, size);

	for (u64 i = 0; i < size; i++)
		expected[offset_of(model, from + i) - low] = memory[i];
	is_right &= !memcmp(found, expected, span);
	free(found);
	free(expected);
	return is_right;
}

static bool has_runs_of(const struct kmpi_layout *layout, const struct model *model, u64 from,
			u64 size)
{
	for (u64 done = 0; done < size;) {
		u64 address, run = kmpi_layout_run(layout, 0, done, &address);

		for (; run && done < size; run--, done++) {
			if ((s64)address++ != offset_of(model, from + done))
				return false;
		}
	}
	return true;
}

static bool slices_right(const struct model *model, u64 from, u64 size)
{
	struct kmpi_builder builder = {};
	struct kmpi_layout *slice;
	bool is_right;

	kmpi_builder_add_slice(&builder, model->layout, 0, from, from + size);
	kmpi_builder_finish(&builder, 0, &slice);
	is_right = !kmpi_layout_validate(slice, slice->bytes) && slice->size == size &&
		   has_runs_of(slice, model, from, size);
	free(slice);
	return is_right;
}

TEST(random_layouts_match_their_models)
{
	for (size_t i = 0; i < sizeof(memory); i++)
		memory[i] = random();

	for (unsigned int seed = 1; seed <= 600; seed++) {
		struct model *model;

		srandom(seed);
		model = random_model((int)(seed % 6));
		ASSERT_EQ(0, kmpi_layout_validate(model->layout, model->layout->bytes))
		TH_LOG("seed %u", seed);
		ASSERT_TRUE(has_runs_of(model->layout, model, 0, 2 * model->size))
		TH_LOG("seed %u", seed);
		for (int piece = 0; piece < 6; piece++) {
			u64 from = piece ? between(0, 3 * (s64)model->size) : 0;
			u64 size = between(1, piece % 2 ? 3 : 3 * (s64)model->size);

			ASSERT_TRUE(packs_right(model, from, size) &&
				    unpacks_right(model, from, size) &&
				    slices_right(model, from, size))
			TH_LOG("seed %u, %llu bytes from %llu", seed, size, from);
		}
		free_model(model);
	}
}

static struct kmpi_layout *block(u64 size)
{
	struct kmpi_builder builder = {};
	struct kmpi_layout *layout;

	kmpi_builder_add_run(&builder, 0, size);
	kmpi_builder_finish(&builder, (s64)size, &layout);
	return layout;
}

/* Frees `part`. */
static struct kmpi_layout *repeat(struct kmpi_layout *part, u64 count, s64 stride)
{
	struct kmpi_builder builder = {};
	struct kmpi_layout *layout;

	kmpi_builder_add(&builder, part, 0, count, stride);
	kmpi_builder_finish(&builder, (s64)count * stride, &layout);
	free(part);
	return layout;
}

TEST(loops_that_continue_each_other_become_one)
{
	struct kmpi_layout *layout = repeat(repeat(repeat(block(8), 4, 8), 100, 64), 50, 6400);
	const struct kmpi_layout_loop *loop = kmpi_shape_table(layout, kmpi_layout_root(layout));

	EXPECT_EQ(2, layout->shape_count);
	EXPECT_EQ(32, layout->shapes[0].size);
	EXPECT_EQ(5000, loop->count);
	free(layout);
}

TEST(nesting_past_the_depth_limit_is_unrolled)
{
	struct kmpi_layout *layout = block(1);
	s64 stride = 1;
	u64 address;

	for (int level = 0; level < 26; level++) {
		stride *= 3;
		layout = repeat(layout, 2, stride);
	}

	EXPECT_EQ(0, kmpi_layout_validate(layout, layout->bytes));
	EXPECT_EQ(KMPI_LAYOUT_MAX_DEPTH, kmpi_layout_root(layout)->depth);
	EXPECT_EQ(1, kmpi_layout_run(layout, 0, (1 << 25) + 2, &address));
	EXPECT_EQ(stride + 9, address);
	free(layout);
}

TEST(runs_may_be_long_and_far_apart)
{
	struct kmpi_builder builder = {};
	struct kmpi_layout *layout;
	u64 address;

	kmpi_builder_add_run(&builder, 1LL << 46, 4);
	kmpi_builder_add_run(&builder, -(1LL << 40), 4);
	kmpi_builder_add_run(&builder, 16, 5ULL << 32);
	kmpi_builder_finish(&builder, 0, &layout);

	EXPECT_EQ(0, kmpi_layout_validate(layout, layout->bytes));
	EXPECT_EQ(3, kmpi_layout_run(layout, 0, 5, &address));
	EXPECT_EQ(1 - (1LL << 40), (s64)address);
	EXPECT_EQ(1ULL << 32, kmpi_layout_run(layout, 0, 8 + (4ULL << 32), &address));
	EXPECT_EQ(16 + (4ULL << 32), address);
	free(layout);
}

FIXTURE(column)
{
	struct kmpi_layout *layout;
	struct kmpi_layout_loop *loop;
};

FIXTURE_SETUP(column)
{
	self->layout = repeat(block(8), 100, 64);
	self->loop =
		(struct kmpi_layout_loop *)kmpi_shape_table(self->layout, &self->layout->shapes[1]);
	ASSERT_EQ(0, kmpi_layout_validate(self->layout, self->layout->bytes));
}

FIXTURE_TEARDOWN(column)
{
	free(self->layout);
}

TEST_F(column, validate_refuses_a_cycle)
{
	self->loop->shape = 1;

	EXPECT_EQ(-EINVAL, kmpi_layout_validate(self->layout, self->layout->bytes));
}

TEST_F(column, validate_refuses_a_count_whose_size_wraps)
{
	self->loop->count += 1ULL << 61;

	EXPECT_EQ(-EINVAL, kmpi_layout_validate(self->layout, self->layout->bytes));
}

TEST_F(column, validate_refuses_every_truncation)
{
	int accepted = 0;

	for (u64 bytes = self->layout->bytes; bytes-- > 1;) {
		struct kmpi_layout *cut = malloc(bytes);

		self->layout->bytes = bytes;
		memcpy(cut, self->layout, bytes);
		accepted += kmpi_layout_validate(cut, bytes) != -EINVAL;
		free(cut);
	}

	EXPECT_EQ(0, accepted);
}

TEST_F(column, validate_notices_any_flipped_bit_outside_the_extent)
{
	u8 *bytes = (u8 *)self->layout;
	u64 size = self->layout->bytes;
	int accepted = 0;

	for (u64 bit = 0; bit < 8 * size; bit++) {
		if (bit / 64 == offsetof(struct kmpi_layout, extent) / 8)
			continue;
		bytes[bit / 8] ^= 1 << bit % 8;
		accepted += kmpi_layout_validate(self->layout, size) != -EINVAL;
		bytes[bit / 8] ^= 1 << bit % 8;
	}

	EXPECT_EQ(0, accepted);
}

TEST_HARNESS_MAIN
