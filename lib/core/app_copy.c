// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Strided copy loops, each compiled for its block size. */
#include "lib/core/platform/app_copy.h"

#define INLINE static inline __attribute__((always_inline))

/* With a `width`, a block is copied as two ends of that many bytes. */
INLINE void move_blocks(bool gather, char *packed, uintptr_t spread, size_t block, size_t width,
			int64_t stride, uint64_t count)
{
#pragma GCC unroll 4
	for (; count; count--, packed += block, spread += stride) {
		char *to = gather ? packed : (char *)spread;
		const char *from = gather ? (char *)spread : packed;

		if (width)
			kmpi_copy_ends(to, from, block, width);
		else
			memcpy(to, from, block);
	}
}

INLINE void move_odd_blocks(bool gather, char *packed, uintptr_t spread, size_t block,
			    int64_t stride, uint64_t count)
{
	if (block > 128)
		move_blocks(gather, packed, spread, block, 0, stride, count);
	else if (block > 64)
		move_blocks(gather, packed, spread, block, 64, stride, count);
	else if (block > 32)
		move_blocks(gather, packed, spread, block, 32, stride, count);
	else if (block > 16)
		move_blocks(gather, packed, spread, block, 16, stride, count);
	else if (block > 8)
		move_blocks(gather, packed, spread, block, 8, stride, count);
	else if (block > 4)
		move_blocks(gather, packed, spread, block, 4, stride, count);
	else if (block > 2)
		move_blocks(gather, packed, spread, block, 2, stride, count);
}

INLINE void move(bool gather, char *packed, uintptr_t spread, size_t block, int64_t stride,
		 uint64_t count)
{
	if (block == 8)
		move_blocks(gather, packed, spread, 8, 0, stride, count);
	else if (block == 4)
		move_blocks(gather, packed, spread, 4, 0, stride, count);
	else if (block == 16)
		move_blocks(gather, packed, spread, 16, 0, stride, count);
	else if (block == 12)
		move_blocks(gather, packed, spread, 12, 0, stride, count);
	else if (block == 24)
		move_blocks(gather, packed, spread, 24, 0, stride, count);
	else if (block == 2)
		move_blocks(gather, packed, spread, 2, 0, stride, count);
	else if (block == 1)
		move_blocks(gather, packed, spread, 1, 0, stride, count);
	else
		move_odd_blocks(gather, packed, spread, block, stride, count);
}

typedef uint32_t four_words __attribute__((vector_size(16)));
typedef uint64_t two_words __attribute__((vector_size(16)));

INLINE uint32_t load32(uintptr_t address)
{
	uint32_t value;

	memcpy(&value, (const void *)address, sizeof(value));
	return value;
}

INLINE uint64_t load64(uintptr_t address)
{
	uint64_t value;

	memcpy(&value, (const void *)address, sizeof(value));
	return value;
}

/* Processors load more words a cycle than they store, so words are joined before they are stored. */
INLINE void gather_fours(char *to, uintptr_t from, size_t block, int64_t stride, uint64_t fours)
{
	for (; fours; fours--, to += 4 * block, from += 4 * (uint64_t)stride) {
		uintptr_t second = from + stride, third = second + stride, fourth = third + stride;

		if (block == 4) {
			four_words all = { load32(from), load32(second), load32(third),
					   load32(fourth) };

			memcpy(to, &all, sizeof(all));
		} else {
			two_words front = { load64(from), load64(second) };
			two_words back = { load64(third), load64(fourth) };

			memcpy(to, &front, sizeof(front));
			memcpy(to + sizeof(front), &back, sizeof(back));
		}
	}
}

void kmpi_copy_gather(void *to, uintptr_t from, size_t block, int64_t stride, uint64_t count)
{
	uint64_t done = block == 8 || block == 4 ? count & ~UINT64_C(3) : 0;

	if (block == 8)
		gather_fours(to, from, 8, stride, done / 4);
	else if (block == 4)
		gather_fours(to, from, 4, stride, done / 4);
	move(true, (char *)to + done * block, from + done * stride, block, stride, count - done);
}

void kmpi_copy_scatter(uintptr_t to, const void *from, size_t block, int64_t stride, uint64_t count)
{
	move(false, (char *)from, to, block, stride, count);
}
