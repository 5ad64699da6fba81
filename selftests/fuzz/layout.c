// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The input is a program that builds a layout and then damages it. What is built must be valid, and
 * whatever is valid must stay within the bounds that it declares.
 *
 * links: kmod/engine/layout.c kmod/engine/layout_validate.c lib/core/app_copy.c
 * links: lib/mpi/datatype/builder.c
 */
#include "kmod/engine/layout.h"
#include "lib/mpi/datatype/builder.h"
#include "selftests/check.h"

#define MOST_LAYOUTS 20
#define LARGEST_SIZE (1 << 22)
#define LARGEST_SPAN (1 << 20)
#define PIECE_BYTES 512

struct input {
	const u8 *next;
	const u8 *end;
};

static u8 take(struct input *input)
{
	return input->next < input->end ? *input->next++ : 0;
}

static s64 take_signed(struct input *input)
{
	return (s64)take(input) - 128;
}

static u64 take_wide(struct input *input, int bytes)
{
	u64 value = 0;

	while (bytes--)
		value = value << 8 | take(input);
	return value;
}

static struct kmpi_layout *build(struct input *input, struct kmpi_layout **earlier, int count)
{
	struct kmpi_builder builder = {};
	struct kmpi_layout *layout;
	u64 size = 0;

	for (int entries = take(input) % 24 + 1; entries; entries--) {
		int choice = take(input) % (count + 1);
		const struct kmpi_layout *part = choice ? earlier[count - choice] : NULL;
		s64 offset = take_signed(input);
		u64 copies = take(input) + 1;

		if (part && size + copies * part->size <= LARGEST_SIZE) {
			kmpi_builder_add(&builder, part, offset, copies, take_signed(input));
			size += copies * part->size;
		} else {
			kmpi_builder_add_run(&builder, offset, copies);
		}
	}
	CHECK_OK(kmpi_builder_finish(&builder, 0, &layout));
	CHECK_OK(kmpi_layout_validate(layout, layout->bytes));
	return layout;
}

static void walk(const struct kmpi_layout *layout, u64 offset)
{
	const struct kmpi_shape *root = kmpi_layout_root(layout);
	u64 span = (u64)root->high - (u64)root->low;
	u64 size = min(layout->size - offset, (u64)PIECE_BYTES);
	u8 packed[PIECE_BYTES], *memory;
	u64 address, base;
	u64 run = kmpi_layout_run(layout, 0, offset, &address);

	CHECK(run && run <= span && address - (u64)root->low <= span - run);
	if (span > LARGEST_SPAN)
		return;
	memory = malloc(span);
	for (u64 i = 0; i < span; i++)
		memory[i] = i % 251;
	base = (uintptr_t)memory - (u64)root->low;
	CHECK_OK(kmpi_layout_pack(layout, base, offset, packed, size));
	for (u64 i = 0; i < size; i++) {
		kmpi_layout_run(layout, 0, offset + i, &address);
		CHECK_EQ(packed[i], (address - (u64)root->low) % 251);
	}
	CHECK_OK(kmpi_layout_unpack(layout, base, offset, packed, size));
	free(memory);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct input input = { data, data + size };
	struct kmpi_layout *layouts[MOST_LAYOUTS], *last = NULL;
	int count = take(&input) % MOST_LAYOUTS + 1;
	u64 offset = take_wide(&input, 3);
	u64 bytes;

	for (int i = 0; i < count; i++)
		last = layouts[i] = build(&input, layouts, i);
	bytes = last->bytes;
	while (input.next < input.end) {
		u64 place = take_wide(&input, 2) % bytes;

		((u8 *)last)[place] = take(&input);
	}
	if (!kmpi_layout_validate(last, bytes))
		walk(last, offset % last->size);
	for (int i = 0; i < count; i++)
		free(layouts[i]);
	return 0;
}
