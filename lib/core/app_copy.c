// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Strided copy loops, each compiled for its block size. */
#include "lib/core/platform/app_copy.h"

#include <stdbool.h>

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
	else if (block == 2)
		move_blocks(gather, packed, spread, 2, 0, stride, count);
	else if (block == 1)
		move_blocks(gather, packed, spread, 1, 0, stride, count);
	else
		move_odd_blocks(gather, packed, spread, block, stride, count);
}

void kmpi_copy_gather(void *to, uintptr_t from, size_t block, int64_t stride, uint64_t count)
{
	move(true, to, from, block, stride, count);
}

void kmpi_copy_scatter(uintptr_t to, const void *from, size_t block, int64_t stride, uint64_t count)
{
	move(false, (char *)from, to, block, stride, count);
}
