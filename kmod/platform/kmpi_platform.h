/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The engine's platform in the kernel. The library has a header of the same name. */
#ifndef KMPI_PLATFORM_H
#define KMPI_PLATFORM_H

#include <asm/byteorder.h>
#include <linux/atomic.h>
#include <linux/errno.h>
#include <linux/kernel.h>
#include <linux/ktime.h>
#include <linux/math64.h>
#include <linux/minmax.h>
#include <linux/nospec.h>
#include <linux/overflow.h>
#include <linux/siphash.h>
#include <linux/string.h>
#include <linux/types.h>

static inline u64 kmpi_clock_ns(void)
{
	return ktime_get_ns();
}

static inline u32 kmpi_hash(const u64 secret[2], u64 a, u64 b)
{
	const siphash_key_t key = { { secret[0], secret[1] } };

	return siphash_2u64(a, b, &key);
}

/* One try at a word that another engine may change too. Returns whether it was swapped. */
static inline bool kmpi_word_swap(u64 *word, u64 expected, u64 value)
{
	return cmpxchg64(word, expected, value) == expected;
}

/* KASAN offers modules no way to mark the free entries of a list. */
static inline void kmpi_poison(void *memory, size_t size)
{
}

static inline void kmpi_unpoison(void *memory, size_t size)
{
}

/* Copies to and from the calling process. They may sleep, and return 0 or -EFAULT. */
int kmpi_app_read(void *to, u64 address, size_t size);
int kmpi_app_write(u64 address, const void *from, size_t size);
/* The same for `count` blocks that lie `stride` bytes apart. */
int kmpi_app_gather(void *to, u64 address, size_t block, s64 stride, u64 count);
int kmpi_app_scatter(u64 address, const void *from, size_t block, s64 stride, u64 count);

#endif
